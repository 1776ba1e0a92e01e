"""ClusterQueues, joined with their flavors, LocalQueues and AdmissionChecks."""

from collections import defaultdict
from dataclasses import dataclass

from admission.cluster.reader import ADMISSION_CHECKS, CLUSTER_QUEUES, LOCAL_QUEUES, RESOURCE_FLAVORS
from admission.doctor.snapshot import Snapshot
from handlers.core.facts import ADMISSION_CHECK, CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import MULTIKUEUE, NVIDIA_SLICE
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, text


@dataclass(frozen=True, slots=True)
class Flavor:
    """As one ClusterQueue uses it."""

    name: str
    node_labels: Json
    is_topology_aware: bool
    usable: frozenset[str]
    """The resources of which the queue has some in this flavor, or may borrow some."""


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    covered: frozenset[str]
    flavors: tuple[Flavor, ...]
    local_queues: tuple[tuple[str, str], ...]
    """Each by its namespace and name."""
    namespace_selector: Json | None
    """None selects no namespace."""
    dispatches: bool
    """Whether MultiKueue runs its jobs on workers."""
    inactive: str
    """Kueue's reason, if it admits nothing."""

    def flavors_with(self, resources: set[str]) -> list[Flavor]:
        return [flavor for flavor in self.flavors if resources & flavor.usable]

    @property
    def counts(self) -> set[str]:
        """What the reservation counts for it, beside GB."""
        return {name for name in self.covered if name in COMPUTE_RESOURCES or name.startswith(NVIDIA_SLICE)}


def read_queues(snapshot: Snapshot) -> list[Queue]:
    cluster_queues = snapshot.list(CLUSTER_QUEUES)
    flavors = {name_of(flavor): flavor for flavor in snapshot.list(RESOURCE_FLAVORS)}
    dispatchers = {name_of(c) for c in snapshot.list(ADMISSION_CHECKS) if ADMISSION_CHECK.digest(c) == MULTIKUEUE}
    local_queues = defaultdict(list)
    for local in snapshot.list(LOCAL_QUEUES):
        local_queues[LOCAL_QUEUE.digest(local)].append((namespace_of(local), name_of(local)))

    def read(queue: Json) -> Queue:
        name, digest = name_of(queue), CLUSTER_QUEUE.digest(queue)
        can_borrow = bool(text(queue, "spec", "cohortName") or text(queue, "spec", "cohort"))  # the second is v1beta1
        quotas = [each for group in items(queue, "spec", "resourceGroups") for each in items(group, "flavors")]
        used = tuple(_flavor(each, flavors.get(text(each, "name"), {}), can_borrow) for each in quotas)
        dispatches = not dispatchers.isdisjoint(digest.checks)
        selector = dig(queue, "spec", "namespaceSelector")
        return Queue(name, digest.covered, used, tuple(local_queues[name]), selector, dispatches, _inactive(queue))

    return [read(queue) for queue in cluster_queues]


def _flavor(quotas: Json, flavor: Json, can_borrow: bool) -> Flavor:
    usable = frozenset(
        text(quota, "name")
        for quota in items(quotas, "resources")
        if parse_quantity(dig(quota, "nominalQuota"))
        or (can_borrow and parse_quantity(dig(quota, "borrowingLimit")) != 0)
    )
    is_topology_aware = bool(text(flavor, "spec", "topologyName"))
    return Flavor(text(quotas, "name"), RESOURCE_FLAVOR.digest(flavor), is_topology_aware, usable)


def _inactive(queue: Json) -> str:
    for condition in items(queue, "status", "conditions"):
        if (dig(condition, "type"), dig(condition, "status")) == ("Active", "False"):
            return text(condition, "message") or "it is not active"
    return ""
