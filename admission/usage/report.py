"""Who holds what, by team. A team is a namespace.

What is used and borrowed is Kueue's own count, from the queues' status. Only what waits is added up from Workloads,
and what is outside any queue from Pods. None stands for what the account may not see.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from admission.inventory.holdings import Allocated, holding
from admission.inventory.teams import read_queue, terms_in_force
from admission.inventory.workloads import by_name, is_waiting, requested
from handlers import Context
from handlers.gpu.compute import COMPUTE
from handlers.kube.objects import namespace_of
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, items, text

Amounts = dict[tuple[str, str], int]
"""By flavor and resource."""


class Use(Struct):
    used: int
    quota: int | None
    borrowed: int | None


class Row(Struct, rename="camel"):
    cluster_queue: str
    flavor: str
    gb: Use
    compute: Use | None
    """None where the queue does not count it."""
    shared: bool
    """Whether other teams use this ClusterQueue too. The quota and what is borrowed are then those of them all."""
    min: int | None = None
    max: int | None = None
    lend: int | None = None
    """These three are in GB, and None unless the queue's annotations give them."""
    stranded: int = 0
    """The GB of the quota that is held on Nodes which are out of service."""


class Waiting(Struct):
    workloads: int = 0
    gb: int = 0


class Outside(Struct):
    pods: int = 0
    gb: int = 0
    compute: int = 0


class Team(Struct, rename="camel"):
    namespace: str
    flavors: list[Row] = field(default_factory=list)
    waiting: Waiting | None = None
    outside_queues: Outside | None = None


class Tally:
    """Takes Workloads and Pods one at a time, so that none has to be kept."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.waiting: dict[str, Waiting] = defaultdict(Waiting)
        self.outside: dict[str, Outside] = defaultdict(Outside)

    def add_workload(self, workload: Json) -> None:
        if is_waiting(workload):
            waiting = self.waiting[namespace_of(workload)]
            waiting.workloads += 1
            waiting.gb += requested(workload, self._context.settings.quota_resource, self._context)

    def add_unqueued_pod(self, pod: Json, allocated: Allocated) -> None:
        if (held := holding(pod, allocated, self._context)).slices:
            outside = self.outside[namespace_of(pod)]
            outside.pods += 1
            outside.gb += held.gb
            outside.compute += held.compute


def rows_by_team(local_queues: Sequence[Json], cluster_queues: Sequence[Json], quota: str) -> dict[str, list[Row]]:
    used: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for local in local_queues:
        key = namespace_of(local), text(local, "spec", "clusterQueue")
        used[key].update(_amounts(items(local, "status", "flavorsReservation"), "total"))
    queues, users = by_name(cluster_queues), Counter(target for _, target in used)
    rows: dict[str, list[Row]] = defaultdict(list)
    for (namespace, target), amounts in sorted(used.items()):
        rows[namespace] += _rows(target, queues.get(target), amounts, users[target] > 1, quota)
    return rows


def _rows(target: str, queue: Json | None, used: Amounts, has_other_users: bool, quota: str) -> Iterable[Row]:
    flavors = [flavor for group in items(queue, "spec", "resourceGroups") for flavor in items(group, "flavors")]
    reservation = items(queue, "status", "flavorsReservation")
    nominal, borrowed = _amounts(flavors, "nominalQuota"), _amounts(reservation, "borrowed")
    total, known = _amounts(reservation, "total"), nominal | used

    def use(key: tuple[str, str]) -> Use:
        return Use(used.get(key, 0), *((nominal.get(key, 0), borrowed.get(key, 0)) if queue else (None, None)))

    stored = read_queue(queue) if queue else None
    terms = terms_in_force(stored) if stored and stored.is_followed else None
    for flavor, resource in known:
        gb = use((flavor, resource))
        bounds = terms.of(flavor)[1:] if terms else (None, None, None)
        if resource == quota and (gb.used or gb.quota != 0 or bounds[0]):
            compute = use((flavor, COMPUTE)) if (flavor, COMPUTE) in known else None
            is_shared = has_other_users or total.get((flavor, quota), 0) > gb.used
            yield Row(target, flavor, gb, compute, is_shared, *bounds, stored.stranded(flavor)[quota] if stored else 0)


def _amounts(flavors: Sequence[Json], key: str) -> Amounts:
    return {
        (flavor["name"], each["name"]): parse_whole(each.get(key)) or 0
        for flavor in flavors
        for each in items(flavor, "resources")
    }
