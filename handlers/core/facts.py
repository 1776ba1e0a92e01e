"""What the rules may ask about the cluster, and the little of each object that they need."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from handlers.core.found_cards import FOUND_CARDS, Models, read_cards
from handlers.core.gpu_nodes import GPU_NODES, GpuNodes, read_gpu_nodes
from handlers.core.node_summary import ANY_NODE, NodeGroup, read_summary
from handlers.gpu.profile import is_slice
from handlers.kube.names import GPU_MEMORY, NODE_SUMMARY, WHOLE_GPU
from handlers.kube.objects import has_ended, is_being_deleted, is_true
from handlers.kube.quantity import parse_quantity
from handlers.kube.quotas import QuotaTree, read_member
from handlers.kube.selectors import could_select
from handlers.kube.taints import untolerated
from handlers.kube.unstructured import Json, dig, items, mapping, text

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, eq=False)
class Source(Generic[T]):
    """One kind of cluster object. `digest` reduces an object to the fact that is kept; it never gives None."""

    kind: str
    group: str
    versions: tuple[str, ...]
    """The API versions that can be read, with the preferred one first."""
    plural: str
    namespaced: bool
    digest: Callable[[Json], T]

    def keeping(self, digest: Callable[[Json], U]) -> "Source[U]":
        """The same kind of object, with another digest."""
        return Source(self.kind, self.group, self.versions, self.plural, self.namespaced, digest)


@dataclass(frozen=True, eq=False)
class Listing(Source[Any]):
    """Stands for all the objects of a source, in one namespace or in all. Its fact is their digests, by key."""

    of: Source[Any]


@dataclass(frozen=True, eq=False)
class Current(Source[T]):
    """A source that each review reads anew, since the object may have changed just before."""


class FactMissing(Exception):
    """Raised by Facts that would have to ask the API server. Fetch the object and decide again."""

    def __init__(self, source: Source[Any], namespace: str, name: str) -> None:
        super().__init__(f"{source.kind} {name!r} is not known yet")
        self.source, self.namespace, self.name = source, namespace, name


class Facts(Protocol):
    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        """The object's digest, or None if it does not exist. `namespace` is "" for a cluster-wide object."""


def every(facts: Facts | None, source: Source[T], namespace: str = "") -> Mapping[tuple[str, str], T]:
    """By namespace and name. Facts that cannot list objects have none."""
    found = None if facts is None else facts.get(_listing(source), namespace, "")
    return found or {}


@cache
def _listing(of: Source[Any]) -> Listing:
    return Listing(of.kind, of.group, of.versions, of.plural, of.namespaced, of.digest, of)


def _check_names(queue: Json) -> tuple[str, ...]:
    strategy = items(queue, "spec", "admissionChecksStrategy", "admissionChecks")
    names = [dig(rule, "name") for rule in strategy] + items(queue, "spec", "admissionChecks")  # v1beta1
    return tuple(name for name in names if isinstance(name, str))


class Coverage(NamedTuple):
    flavor: str
    covered: frozenset[str]
    nominal: frozenset[str]
    """The resources of which the queue has some of its own."""


class ClusterQueue(NamedTuple):
    checks: tuple[str, ...] = ()
    """The names of its AdmissionChecks."""
    covered: frozenset[str] = frozenset()
    quotas: tuple[Coverage, ...] = ()


_shared = lru_cache(maxsize=256)(lambda names: names)  # most queues list the same resources


def _cluster_queue(queue: Json) -> ClusterQueue:
    covered, quotas = frozenset[str](), []
    for group in items(queue, "spec", "resourceGroups"):
        names = _shared(frozenset(name for name in items(group, "coveredResources") if isinstance(name, str)))
        covered |= names
        for flavor in items(group, "flavors"):
            own = (
                text(each, "name") for each in items(flavor, "resources") if parse_quantity(dig(each, "nominalQuota"))
            )
            quotas.append(Coverage(text(flavor, "name"), names, _shared(frozenset(own))))
    return ClusterQueue(_check_names(queue), _shared(covered), tuple(quotas))


class ResourceFlavor(NamedTuple):
    labels: Json
    nodes: tuple[NodeGroup, ...] = ()
    """Its Nodes, from its Node summary. Empty if nothing is known of them."""
    has_cards: bool = False
    """Whether it has a Node summary at all, even the admin's `any`."""
    taints: tuple[Json, ...] = ()
    """The taints that a Workload must tolerate itself."""
    models: Models | None = None
    """The GPU models that the controller has found on its Nodes. None if it has seen no Node with GPUs."""
    takes_any_node: bool = False
    """Whether the admin says that Nodes unlike today's may come."""
    gpu_nodes: tuple[GpuNodes, ...] = ()

    def is_selected_by(self, pod_spec: Json) -> bool:
        """As Kueue judges it, by the flavor's labels alone."""
        return could_select(pod_spec, {key: [value] for key, value in self.labels.items()}.get)


def _resource_flavor(flavor: Json) -> ResourceFlavor:
    summary = text(flavor, "metadata", "annotations", NODE_SUMMARY)
    taints = untolerated(items(flavor, "spec", "nodeTaints"), items(flavor, "spec", "tolerations"))
    models = read_cards(text(flavor, "metadata", "annotations", FOUND_CARDS))
    labels = mapping(flavor, "spec", "nodeLabels")
    gpu_nodes = read_gpu_nodes(text(flavor, "metadata", "annotations", GPU_NODES))
    return ResourceFlavor(labels, read_summary(summary), bool(summary), taints, models, summary == ANY_NODE, gpu_nodes)


class Workload(NamedTuple):
    pod_sets: list[Json]
    flavors: dict[str, Json]
    """While it holds quota, its flavors by pod set and resource."""
    owners: tuple[str, ...] = ()
    """By UID."""


def _workload(workload: Json) -> Workload:
    assignments = () if is_true(workload, "Finished") else items(workload, "status", "admission", "podSetAssignments")
    flavors = {text(each, "name"): mapping(each, "flavors") for each in assignments}
    owners = tuple(text(each, "uid") for each in items(workload, "metadata", "ownerReferences"))
    return Workload(items(workload, "spec", "podSets"), flavors, owners)


class TrainingRuntime(NamedTuple):
    is_flux: bool
    is_xgboost: bool
    whole_gpus_in: frozenset[str]
    """Which of `limits` and `requests` give its `node` container whole GPUs."""
    has_slices: bool
    """In any of its containers."""
    claims: tuple[Json, ...]
    """The entries of its Pods' `resourceClaims`."""


def _training_runtime(runtime: Json) -> TrainingRuntime:
    sections, has_slices, claims = set(), False, []
    for job in items(runtime, "spec", "template", "spec", "replicatedJobs"):
        step = text(job, "template", "metadata", "labels", "trainer.kubeflow.org/trainjob-ancestor-step")
        spec = mapping(job, "template", "spec", "template", "spec")
        claims += [each for each in items(spec, "resourceClaims") if isinstance(each, dict)]
        for container in (*items(spec, "initContainers"), *items(spec, "containers")):
            is_node = text(container, "name") == "node" and (step == "trainer" or text(job, "name") == "node")
            for section in ("limits", "requests"):
                names = [name for name, n in mapping(container, "resources", section).items() if parse_quantity(n)]
                has_slices = has_slices or GPU_MEMORY in names or any(map(is_slice, names))
                if is_node and WHOLE_GPU in names:
                    sections.add(section)
    is_flux, is_xgboost = (dig(runtime, "spec", "mlPolicy", policy) is not None for policy in ("flux", "xgboost"))
    return TrainingRuntime(is_flux, is_xgboost, frozenset(sections), has_slices, tuple(claims))


def _default_requests(limit_range: Json) -> Json:
    limits = items(limit_range, "spec", "limits")
    return next((mapping(each, "defaultRequest") for each in limits if text(each, "type") == "Container"), {})


LIMIT_RANGE = Source("LimitRange", "", ("v1",), "limitranges", True, _default_requests)
_TRAINER = ("trainer.kubeflow.org", ("v1alpha1",))
TRAINING_RUNTIME = Source("TrainingRuntime", *_TRAINER, "trainingruntimes", True, _training_runtime)
CLUSTER_TRAINING_RUNTIME = Source(
    "ClusterTrainingRuntime", *_TRAINER, "clustertrainingruntimes", False, _training_runtime
)

_KUEUE = ("kueue.x-k8s.io", ("v1beta2", "v1beta1"))

LOCAL_QUEUE = Source("LocalQueue", *_KUEUE, "localqueues", True, lambda o: text(o, "spec", "clusterQueue"))
CLUSTER_QUEUE = Source("ClusterQueue", *_KUEUE, "clusterqueues", False, _cluster_queue)
QUEUE_QUOTA = CLUSTER_QUEUE.keeping(read_member)
"""Apart from CLUSTER_QUEUE, since it changes with every job that starts or ends."""
COHORT_QUOTA = Source("Cohort", *_KUEUE, "cohorts", False, read_member)
QUOTAS = CLUSTER_QUEUE.keeping(lambda o: QuotaTree({text(o, "metadata", "name"): read_member(o)}, {}))
"""Those around a ClusterQueue. Facts that can list objects answer with the other queues and the Cohorts too."""
ADMISSION_CHECK = Source(
    "AdmissionCheck", *_KUEUE, "admissionchecks", False, lambda o: text(o, "spec", "controllerName")
)
RESOURCE_FLAVOR = Source("ResourceFlavor", *_KUEUE, "resourceflavors", False, _resource_flavor)
ALL_FLAVORS = RESOURCE_FLAVOR.keeping(_resource_flavor)
"""Stands in FactMissing for the whole list, from which the GPU models come."""
WORKLOAD = Source("Workload", *_KUEUE, "workloads", True, _workload)
NAMESPACE = Source("Namespace", "", ("v1",), "namespaces", False, lambda o: mapping(o, "metadata", "labels"))
CLAIM_TEMPLATE = Source(
    "ResourceClaimTemplate",
    "resource.k8s.io",
    ("v1",),
    "resourceclaimtemplates",
    True,
    lambda o: mapping(o, "spec"),
)
RESOURCE_CLAIM = Source(
    "ResourceClaim", "resource.k8s.io", ("v1",), "resourceclaims", True, lambda o: {"spec": mapping(o, "spec")}
)
"""In the shape of a template's `spec`."""
DEVICE_CLASS = Source(
    "DeviceClass",
    "resource.k8s.io",
    ("v1",),
    "deviceclasses",
    False,
    lambda o: tuple(text(each, "cel", "expression") for each in items(o, "spec", "selectors")),
)
CLUSTER_POLICY = Source(
    "ClusterPolicy", "nvidia.com", ("v1",), "clusterpolicies", False, lambda o: text(o, "status", "namespace")
)
"""The namespace in which NVIDIA's GPU Operator is installed."""
RUNTIME_CLASS = Source(
    "RuntimeClass",
    "node.k8s.io",
    ("v1",),
    "runtimeclasses",
    False,
    lambda o: mapping(o, "overhead", "podFixed"),
)
PACKED_PODS = Source("Pod", "", ("v1",), "pods", True, lambda o: 0 if is_being_deleted(o) or has_ended(o) else 1)
"""How many live Pods have the name that is asked for as their label `slicetoll.io/packed`. It is never remembered."""
SOURCES: tuple[Source[Any], ...] = (
    LOCAL_QUEUE,
    CLUSTER_QUEUE,
    ADMISSION_CHECK,
    CLAIM_TEMPLATE,
    RUNTIME_CLASS,
    LIMIT_RANGE,
    TRAINING_RUNTIME,
    CLUSTER_TRAINING_RUNTIME,
    RESOURCE_FLAVOR,
    WORKLOAD,
    NAMESPACE,
    COHORT_QUOTA,
    RESOURCE_CLAIM,
    DEVICE_CLASS,
    CLUSTER_POLICY,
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
        if isinstance(source, Listing):
            kind = source.group, source.kind
            found = (each for each in self._objects.items() if each[0][:2] == kind and namespace in ("", each[0][2]))
            return cast(T, {key[2:]: source.digest(obj) for key, obj in found})
        obj = self._objects.get((source.group, source.kind, namespace, name))
        if obj is not None and source is QUOTAS:
            return cast(T, QuotaTree(self._all(QUEUE_QUOTA), self._all(COHORT_QUOTA)))
        return None if obj is None else source.digest(obj)

    def _all(self, source: Source[T]) -> dict[str, T]:
        kind = source.group, source.kind
        return {key[3]: source.digest(obj) for key, obj in self._objects.items() if key[:2] == kind}
