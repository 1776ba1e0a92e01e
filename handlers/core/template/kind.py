"""How a workload kind is declared."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from handlers.core.template.fallback_lists import find_lists
from handlers.core.template.template import Layout, Template, containers_in
from handlers.kube.names import MULTIKUEUE, RUNTIME_CLASS, SCHEDULER
from handlers.kube.patch import Cursor, TooMany
from handlers.kube.unstructured import Json, Keys, dig, text

MOST_TEMPLATES, MOST_CONTAINERS = 256, 2048
"""In one object. Kueue itself admits no more than 18 pod sets."""


def keys(path: str) -> Keys:
    return tuple(path.split(".")) if path else ()


class Part(Protocol):
    """Some of a kind's templates."""

    metadata: Keys | None
    """The pattern of the maps that hold their annotations. None if that depends on the object."""

    def locate(self, workload: Cursor) -> Iterable[Template]: ...


class PodTemplates:
    """Ordinary pod templates: one at `template` in each map that matches the pattern `at`."""

    def __init__(
        self,
        at: str,
        template: str,
        *,
        name: str | Callable[[Cursor], str],
        count: Callable[[Json], int | None],
        fields: Mapping[str, Keys] | None = None,
        also_compared: tuple[str, ...] = (),
        view: type[Template] = Template,
    ) -> None:
        spec = (*keys(template), "spec")
        self.at, self.view = keys(at), view
        self.metadata: Keys | None = (*keys(at), *keys(template), "metadata")
        self._many = "*" in self.at
        self.layout = Layout(
            name=(lambda _: name) if isinstance(name, str) else name,
            count=count,
            metadata=(*keys(template), "metadata"),
            spec=spec,
            shape=((*spec, "containers"), (*spec, "initContainers"), *map(keys, also_compared)),
            fields={SCHEDULER: (*spec, SCHEDULER), RUNTIME_CLASS: (*spec, RUNTIME_CLASS), **(fields or {})},
        )

    def locate(self, workload: Cursor) -> Iterator[Template]:
        for cursor in workload.find(self.at) if self._many else [workload.at(self.at)]:
            if cursor and (spec := cursor.at(self.layout.spec)):
                yield self.view(cursor, self.layout, containers_in(spec), workload)


@dataclass(frozen=True, slots=True)
class ManagedBy:
    path: Keys
    native: str | None
    """The value that names the kind's own controller."""


@dataclass(frozen=True, slots=True)
class Kind:
    api_version: str
    name: str
    plural: str
    parts: tuple[Part, ...]
    suspend: Keys | None = None
    """None where Kueue gates each Pod instead."""
    managed_by: ManagedBy | None = None
    frozen: bool = False
    """Whether the API server, the operator or Kueue refuses to change a stored template's resources."""
    elastic: Literal["gated", "through-child"] | None = None
    """Whether Kueue can resize it in place: by gating its templates, or those of the cluster that it makes."""
    cluster: Keys | None = None
    """The Ray cluster's spec."""
    stage: Literal["template", "pod", "reservation", "claim", "unqueued"] = "template"
    """A workload holds templates. A Pod is given the slices. Kueue's Workload reserves the quota. A ResourceClaim
    from a placeholder is filled. And a kind that Kueue does not know is only checked for asking outside a queue."""
    workload_per_pod: bool = False
    """Whether Kueue makes a Workload from each Pod, and none from the template."""
    keeps_workload: bool = False
    """Whether Kueue makes its Workloads once, and holds its templates' requests and runtime class immutable."""
    hides_claims: bool = False
    """Whether Kueue leaves its templates' claims out of its Workload."""
    workload_name: Callable[[Json], str] | None = None
    """The name of the Workload that Kueue keeps for it even while it has no replicas."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def route(self) -> str:
        return f"/mutate-{self.name.lower()}"

    @property
    def pod_metadata(self) -> list[Keys]:
        return [part.metadata for part in self.parts if part.metadata is not None]

    @property
    def makes_cluster(self) -> bool:
        """Whether its Pods belong to a RayCluster of its making, to which KubeRay passes no new count."""
        return self.cluster not in (None, ("spec",))

    def autoscales(self, obj: Json) -> bool:
        return self.cluster is not None and dig(obj, *self.cluster, "enableInTreeAutoscaling") is True

    def is_dispatched(self, obj: Json) -> bool:
        """Whether MultiKueue runs the job on a worker cluster."""
        return self.managed_by is not None and dig(obj, *self.managed_by.path) == MULTIKUEUE

    def templates(self, workload: Cursor) -> list[Template]:
        """Raises TooMany."""
        found, containers = [], 0
        for part in self.parts:
            for template in part.locate(workload):
                found.append(template)
                containers += len(template.containers)
                if len(found) > MOST_TEMPLATES:
                    raise TooMany(workload.path("spec"), MOST_TEMPLATES, "pod templates")
                if containers > MOST_CONTAINERS:
                    raise TooMany(workload.path("spec"), MOST_CONTAINERS, "containers")
        if lists := find_lists(workload, ("metadata",)):
            for template in found:
                template.inherited = template.inherited or lists
        return found

    def templates_of(self, obj: Json) -> list[Template]:
        """For reading: nobody collects the operations. An object with too many has none."""
        try:
            return self.templates(Cursor(obj, "", []))
        except TooMany:
            return []


class Registry:
    """Every kind that slicetoll serves. Routes, webhook rules and the docs' table all come from here."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._kinds = {(kind.api_version, kind.name): kind for kind in kinds}

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._kinds.values())

    def find(self, api_version: str, name: str) -> Kind | None:
        return self._kinds.get((api_version, name))

    def of(self, obj: Any) -> Kind | None:
        """The kind of an object or of an owner reference."""
        try:
            return self._kinds.get((obj["apiVersion"], obj["kind"]))
        except (KeyError, TypeError):
            return None

    def is_parent(self, owner: Any) -> bool:
        """Whether Kueue accounts for an object through this owner. A CronJob's Jobs stand for themselves."""
        kind = None if owner is None else self.of(owner)
        return kind is not None and kind.stage != "unqueued"


def number(data: Json, *path: str, default: int | None = 1) -> int | None:
    """A count, or None where it is malformed: that is for the API server to reject."""
    value = dig(data, *path)
    if value is None:
        return default
    return value if type(value) is int and 0 <= value < 2**31 else None


def replicas(group: Json) -> int | None:
    return number(group, "replicas")


def product(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first * second


def map_key(cursor: Cursor) -> str:
    """Names a pod set after its key in a map of roles, as Kueue does."""
    return cursor.pointer.rpartition("/")[2].lower()


def named_by(key: str) -> Callable[[Cursor], str]:
    return lambda cursor: text(cursor.data, key).lower() or map_key(cursor)
