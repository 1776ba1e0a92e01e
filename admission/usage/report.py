"""Who holds what, by team. A team is a namespace.

What is used and borrowed is Kueue's own count, from the queues' status. What waits is added up from Workloads and
Pods, and what is outside any queue from Pods. None stands for what the account may not see.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct, field

from admission.inventory.queues import Reservation, StoredQueue, terms_in_force
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import LOCAL_QUEUES, PODS, RESOURCE_CLAIMS, UNPLACED, WORKLOADS
from handlers.gpu.compute import COMPUTE
from handlers.kube.quotas import FlavorResource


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


class TeamUsage(Struct, rename="camel"):
    namespace: str
    flavors: list[Row] = field(default_factory=list)
    waiting: Waiting | None = None
    outside_queues: Outside | None = None


def usage_by_team(snapshot: Snapshot) -> list[TeamUsage]:
    rows, waiting, outside = _rows_by_team(snapshot), _waiting(snapshot), _outside(snapshot)
    has_workloads, has_pods = snapshot.has(WORKLOADS), snapshot.has(PODS)
    return [
        TeamUsage(name, rows[name], waiting[name] if has_workloads else None, outside[name] if has_pods else None)
        for name in sorted({*rows, *waiting, *outside})
    ]


def _waiting(snapshot: Snapshot) -> dict[str, Waiting]:
    found: dict[str, Waiting] = defaultdict(Waiting)
    for (namespace, _), workload in snapshot.known(WORKLOADS).items():
        if workload.waits_for_gb is not None:
            found[namespace].workloads += 1
            found[namespace].gb += workload.waits_for_gb
    unplaced = [pod for pod in snapshot.known(UNPLACED).values() if pod and pod.refusal and not pod.is_terminating]
    for holder in {pod.holder for pod in unplaced}:
        found[holder.namespace].workloads += 1
    for pod in unplaced:
        found[pod.holder.namespace].gb += sum(profile.gb for profile in pod.slices)
    return found


def _outside(snapshot: Snapshot) -> dict[str, Outside]:
    found: dict[str, Outside] = defaultdict(Outside)
    allocated = snapshot.allocated if snapshot.has_inventory and snapshot.has(RESOURCE_CLAIMS) else {}
    for (namespace, _), pod in snapshot.pods.items() if snapshot.has(PODS) else ():
        slices = [each.profile for each in allocated.get(pod.uid, ())] or pod.slices
        if slices and pod.node and not pod.is_admitted:
            found[namespace].pods += 1
            found[namespace].gb += sum(profile.gb for profile in slices)
            found[namespace].compute += sum(profile.compute for profile in slices)
    return found


def _rows_by_team(snapshot: Snapshot) -> dict[str, list[Row]]:
    used: dict[tuple[str, str], Counter[FlavorResource]] = defaultdict(Counter)
    for (namespace, _), local in snapshot.items(LOCAL_QUEUES).items():
        used[namespace, local.cluster_queue].update({key: each.total for key, each in local.reserved.items()})
    users, rows = Counter(target for _, target in used), defaultdict[str, list[Row]](list)
    for (namespace, target), amounts in sorted(used.items()):
        queue = snapshot.visible_queues.get(target)
        rows[namespace] += _rows(target, queue, amounts, users[target] > 1, snapshot.settings.quota_resource)
    return rows


def _rows(
    target: str, queue: StoredQueue | None, used: Counter[FlavorResource], has_other_users: bool, quota: str
) -> Iterable[Row]:
    def use(key: FlavorResource) -> Use:
        if not queue:
            return Use(used[key], None, None)
        return Use(used[key], queue.nominal(key[0])[key[1]], queue.reserved.get(key, Reservation()).borrowed)

    listed = [(flavor, name) for flavor, quotas in queue.quotas.items() for name in quotas] if queue else []
    known = dict.fromkeys([*listed, *used])
    terms = terms_in_force(queue) if queue and queue.is_followed else None
    for flavor in (flavor for flavor, resource in known if resource == quota):
        gb = use((flavor, quota))
        bounds = terms.of(flavor)[1:] if terms else (None, None, None)
        if gb.used or gb.quota != 0 or bounds[0]:
            compute = use((flavor, COMPUTE)) if (flavor, COMPUTE) in known else None
            total = queue.reserved.get((flavor, quota), Reservation()).total if queue else 0
            stranded = queue.stranded(flavor)[quota] if queue else 0
            yield Row(target, flavor, gb, compute, has_other_users or total > gb.used, *bounds, stranded)
