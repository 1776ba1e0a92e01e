"""What a ClusterQueue covers, joined with its flavors, LocalQueues, cohort and AdmissionChecks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from admission.inventory.teams import StoredQueue, read_queue
from handlers.core.facts import ADMISSION_CHECK, CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import MULTIKUEUE, NVIDIA_SLICE, PROVISIONING
from handlers.kube.objects import cohort_of, condition, name_of, namespace_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, text


@dataclass(frozen=True, slots=True)
class FlavorQuotas:
    """One flavor, as one ClusterQueue uses it."""

    name: str
    node_labels: Json
    is_topology_aware: bool
    nominal: Mapping[str, int | Fraction]
    usable: frozenset[str]
    """The resources of which the queue has some in this flavor, or may borrow some."""
    runs_elsewhere: bool
    """Whether this quota stands for another cluster's cards, or for Nodes that are made to order."""

    def bars(self, resource: str) -> bool:
        return resource in self.nominal and resource not in self.usable


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    cohort: str
    covered: frozenset[str]
    groups: Sequence[Sequence[FlavorQuotas]]
    """Its resource groups. Kueue picks a flavor in each by itself."""
    local_queues: tuple[tuple[str, str], ...]
    """Each by its namespace and name."""
    namespace_selector: Json | None
    """None selects no namespace."""
    dispatches: bool
    """Whether MultiKueue runs its jobs on workers."""
    provisions: bool
    """Whether an AdmissionCheck asks an autoscaler for Nodes."""
    inactive: str
    """Kueue's reason, if it admits nothing."""

    @property
    def flavors(self) -> list[FlavorQuotas]:
        return [flavor for group in self.groups for flavor in group]

    def flavors_with(self, resources: set[str]) -> list[FlavorQuotas]:
        return [flavor for flavor in self.flavors if resources & flavor.usable]

    @property
    def counts(self) -> set[str]:
        """What the reservation counts for it, beside GB."""
        return {name for name in self.covered if name in COMPUTE_RESOURCES or name.startswith(NVIDIA_SLICE)}


def read_queues(
    cluster_queues: Sequence[Json],
    flavors: Iterable[Json] = (),
    local_queues: Iterable[Json] = (),
    checks: Iterable[Json] = (),
    cohorts: Sequence[Json] = (),
) -> list[Queue]:
    by_name = {name_of(flavor): flavor for flavor in flavors}
    controllers = {name_of(check): ADMISSION_CHECK.digest(check) for check in checks}
    leading_to = defaultdict(list)
    for local in local_queues:
        leading_to[LOCAL_QUEUE.digest(local)].append((namespace_of(local), name_of(local)))
    # A cohort may have a parent, so anything that a member of any cohort has is taken to be on loan.
    lenders = [*cohorts, *filter(cohort_of, cluster_queues)]
    lent = {
        (f["name"], name) for each in lenders for g in _groups(each) for f in g for name, n in _nominal(f).items() if n
    }

    def quotas(listed: Json, stored: StoredQueue) -> FlavorQuotas:
        name, nominal = text(listed, "name"), _nominal(listed)
        may_borrow = {r["name"] for r in items(listed, "resources") if parse_quantity(r.get("borrowingLimit")) != 0}
        usable = (
            r for r, amount in nominal.items() if amount or (stored.cohort and r in may_borrow and (name, r) in lent)
        )
        flavor = by_name.get(name, {})
        is_topology_aware = bool(text(flavor, "spec", "topologyName"))
        labels, runs_elsewhere = RESOURCE_FLAVOR.digest(flavor).labels, stored.runs_elsewhere(name, controllers)
        return FlavorQuotas(name, labels, is_topology_aware, nominal, frozenset(usable), runs_elsewhere)

    def read(queue: Json) -> Queue:
        stored, active = read_queue(queue), condition(queue, "Active")
        return Queue(
            name=name_of(queue),
            cohort=stored.cohort,
            covered=CLUSTER_QUEUE.digest(queue).covered,
            groups=[[quotas(each, stored) for each in group] for group in _groups(queue)],
            local_queues=tuple(leading_to[name_of(queue)]),
            namespace_selector=dig(queue, "spec", "namespaceSelector"),
            dispatches=MULTIKUEUE in map(controllers.get, stored.checks),
            provisions=PROVISIONING in map(controllers.get, stored.checks),
            inactive=text(active, "message") or "it is not active" if active.get("status") == "False" else "",
        )

    return [read(queue) for queue in cluster_queues]


def _groups(queue: Json) -> list[list[Json]]:
    return [items(group, "flavors") for group in items(queue, "spec", "resourceGroups")]


def _nominal(listed: Json) -> dict[str, int | Fraction]:
    return {each["name"]: parse_quantity(each.get("nominalQuota")) or 0 for each in items(listed, "resources")}
