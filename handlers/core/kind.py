"""How a workload kind is declared."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from handlers.core.fallback_lists import find_lists
from handlers.core.template import Layout, Template, containers_in
from handlers.kube.names import RUNTIME_CLASS, SCHEDULER
from handlers.kube.patch import Node
from handlers.kube.unstructured import Json, Keys, dig, text


def keys(path: str) -> Keys:
    return tuple(path.split(".")) if path else ()


class Part(Protocol):
    """Some of a kind's templates."""

    def locate(self, workload: Node) -> list[Template]: ...


class PodTemplates:
    """Ordinary pod templates: one at `template` in each map that matches the pattern `at`."""

    def __init__(
        self,
        at: str,
        template: str,
        *,
        name: str | Callable[[Node], str],
        count: Callable[[Json], int | None],
        fields: Mapping[str, Keys] | None = None,
        also_compared: tuple[str, ...] = (),
        view: type[Template] = Template,
    ) -> None:
        spec = (*keys(template), "spec")
        self.at, self.view = keys(at), view
        self._many = "*" in self.at
        self.layout = Layout(
            name=(lambda _: name) if isinstance(name, str) else name,
            count=count,
            metadata=(*keys(template), "metadata"),
            spec=spec,
            shape=((*spec, "containers"), (*spec, "initContainers"), *map(keys, also_compared)),
            fields={SCHEDULER: (*spec, SCHEDULER), RUNTIME_CLASS: (*spec, RUNTIME_CLASS), **(fields or {})},
        )

    def locate(self, workload: Node) -> list[Template]:
        found = []
        for node in workload.find(self.at) if self._many else [workload.at(self.at)]:
            if node and (spec := node.at(self.layout.spec)):
                found.append(self.view(node, self.layout, containers_in(spec), workload))
        return found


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
    stage: Literal["template", "pod", "reservation"] = "template"
    """A workload holds templates. A Pod is given the slices. Kueue's Workload reserves the quota."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def route(self) -> str:
        return f"/mutate-{self.name.lower()}"

    def templates(self, workload: Node) -> list[Template]:
        found = []
        for part in self.parts:
            found += part.locate(workload)
        if lists := find_lists(workload, ("metadata",)):
            for template in found:
                template.inherited = template.inherited or lists
        return found

    def templates_of(self, obj: Json) -> list[Template]:
        """For reading: nobody collects the operations."""
        return self.templates(Node(obj, "", []))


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


def map_key(node: Node) -> str:
    """Names a pod set after its key in a map of roles, as Kueue does."""
    return node.pointer.rpartition("/")[2].lower()


def named_by(key: str) -> Callable[[Node], str]:
    return lambda node: text(node.data, key).lower() or map_key(node)
