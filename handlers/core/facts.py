"""What the rules may ask about the cluster, and the little of each object that they need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from handlers.kube.unstructured import Json, dig, items, mapping, text

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Source(Generic[T]):
    """One kind of cluster object. `digest` reduces an object to the fact that is kept; it never gives None."""

    kind: str
    group: str
    versions: tuple[str, ...]
    """Best first."""
    plural: str
    namespaced: bool
    digest: Callable[[Json], T]


class FactMissing(Exception):
    """Raised by Facts that would have to ask the API server. Fetch the object and decide again."""

    def __init__(self, source: Source[Any], namespace: str, name: str) -> None:
        super().__init__(f"{source.kind} {name!r} is not known yet")
        self.source, self.namespace, self.name = source, namespace, name


class Facts(Protocol):
    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        """The object's digest, or None if it does not exist. `namespace` is "" for a cluster-wide object."""


def _check_names(queue: Json) -> tuple[str, ...]:
    strategy = items(queue, "spec", "admissionChecksStrategy", "admissionChecks")
    names = [dig(rule, "name") for rule in strategy] + items(queue, "spec", "admissionChecks")  # v1beta1
    return tuple(name for name in names if isinstance(name, str))


_KUEUE = ("kueue.x-k8s.io", ("v1beta2", "v1beta1"))

LOCAL_QUEUE = Source("LocalQueue", *_KUEUE, "localqueues", True, lambda o: text(o, "spec", "clusterQueue"))
CLUSTER_QUEUE = Source("ClusterQueue", *_KUEUE, "clusterqueues", False, _check_names)
ADMISSION_CHECK = Source(
    "AdmissionCheck", *_KUEUE, "admissionchecks", False, lambda o: text(o, "spec", "controllerName")
)
CLAIM_TEMPLATE = Source(
    "ResourceClaimTemplate",
    "resource.k8s.io",
    ("v1",),
    "resourceclaimtemplates",
    True,
    lambda o: mapping(o, "spec", "spec"),
)
RUNTIME_CLASS = Source(
    "RuntimeClass",
    "node.k8s.io",
    ("v1",),
    "runtimeclasses",
    False,
    lambda o: mapping(o, "overhead", "podFixed"),
)
SOURCES: tuple[Source[Any], ...] = (
    LOCAL_QUEUE,
    CLUSTER_QUEUE,
    ADMISSION_CHECK,
    CLAIM_TEMPLATE,
    RUNTIME_CLASS,
)


class StaticFacts:
    """A cluster that holds the given objects and nothing else. Objects of other kinds are ignored."""

    def __init__(self, objects: Iterable[Json] = (), namespace: str = "default") -> None:
        sources = {(source.group, source.kind): source for source in SOURCES}
        self._facts: dict[tuple[Source[Any], str, str], Any] = {}
        for obj in objects:
            if source := sources.get((text(obj, "apiVersion").partition("/")[0], text(obj, "kind"))):
                home = (text(obj, "metadata", "namespace") or namespace) if source.namespaced else ""
                self._facts[source, home, text(obj, "metadata", "name")] = source.digest(obj)

    def __len__(self) -> int:
        return len(self._facts)

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        return self._facts.get((source, namespace, name))
