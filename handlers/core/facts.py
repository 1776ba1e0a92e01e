"""What the rules may ask about the cluster, and the little of each object that they need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from sys import intern
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from handlers.kube.names import WHOLE_GPU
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


class ClusterQueue(NamedTuple):
    checks: tuple[str, ...]
    """The names of its AdmissionChecks."""
    covered: frozenset[str]
    whole_gpu_flavors: tuple[str, ...]
    """The flavors in which it has quota for whole GPUs."""


def _cluster_queue(queue: Json) -> ClusterQueue:
    covered, flavors = set(), []
    for group in items(queue, "spec", "resourceGroups"):
        names = {intern(name) for name in items(group, "coveredResources") if isinstance(name, str)}
        covered |= names
        flavors += [text(flavor, "name") for flavor in items(group, "flavors") if WHOLE_GPU in names]
    return ClusterQueue(_check_names(queue), frozenset(covered), tuple(flavors))


_KUEUE = ("kueue.x-k8s.io", ("v1beta2", "v1beta1"))

LOCAL_QUEUE = Source("LocalQueue", *_KUEUE, "localqueues", True, lambda o: text(o, "spec", "clusterQueue"))
CLUSTER_QUEUE = Source("ClusterQueue", *_KUEUE, "clusterqueues", False, _cluster_queue)
ADMISSION_CHECK = Source(
    "AdmissionCheck", *_KUEUE, "admissionchecks", False, lambda o: text(o, "spec", "controllerName")
)
RESOURCE_FLAVOR = Source(
    "ResourceFlavor", *_KUEUE, "resourceflavors", False, lambda o: mapping(o, "spec", "nodeLabels")
)
WORKLOAD = Source("Workload", *_KUEUE, "workloads", True, lambda o: text(o, "metadata", "name"))
NAMESPACE = Source("Namespace", "", ("v1",), "namespaces", False, lambda o: mapping(o, "metadata", "labels"))
CLAIM_TEMPLATE = Source(
    "ResourceClaimTemplate",
    "resource.k8s.io",
    ("v1",),
    "resourceclaimtemplates",
    True,
    lambda o: mapping(o, "spec"),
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
    RESOURCE_FLAVOR,
    WORKLOAD,
    NAMESPACE,
)


class StaticFacts:
    """A cluster that holds the given objects and nothing else. Its length counts those of the kinds in SOURCES."""

    def __init__(self, objects: Iterable[Json] = (), namespace: str = "default") -> None:
        cluster_wide = {(source.group, source.kind) for source in SOURCES if not source.namespaced}
        self._objects: dict[tuple[str, str, str, str], Json] = {}
        for obj in objects:
            kind = text(obj, "apiVersion").rpartition("/")[0], text(obj, "kind")
            home = "" if kind in cluster_wide else text(obj, "metadata", "namespace") or namespace
            self._objects[*kind, home, text(obj, "metadata", "name")] = obj
        known = {(source.group, source.kind) for source in SOURCES}
        self._length = sum(key[:2] in known for key in self._objects)

    def __len__(self) -> int:
        return self._length

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        obj = self._objects.get((source.group, source.kind, namespace, name))
        return None if obj is None else source.digest(obj)
