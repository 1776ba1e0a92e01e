"""What each team runs in each flavor, how much of that is stranded, and what it waits for.

A Pod is *stranded* if it runs on a Node or a card that is out of service. It may go on for days, but no other Pod can
have its place when it ends.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from admission.desired.flavors import Capacity, capacity
from admission.inventory.capacity import Inventory
from admission.inventory.holdings import Claim
from admission.inventory.pods import Pod
from admission.inventory.snapshot import Key, Snapshot
from admission.inventory.sources import LOCAL_QUEUES, RESOURCE_CLAIMS, WORKLOADS
from admission.inventory.workloads import Assignment, Workload


@dataclass(slots=True)
class Load:
    used: Counter[str] = field(default_factory=Counter)
    stranded: Counter[str] = field(default_factory=Counter)
    waiting: list[Counter[str]] = field(default_factory=list)
    """What its waiting Workloads need, once for each size, the most urgent first."""


Loads = Mapping[str, Mapping[str, Load]]
"""By ClusterQueue and flavor."""


class Admitted(NamedTuple):
    """A Workload that has quota reserved."""

    key: Key
    workload: Workload
    pods: Mapping[Key, Pod]
    """Those that have not ended, and are not bound to a Node that has gone."""
    stranded: Mapping[Assignment, int]
    """The number of Pods, where there are any."""


# Several reconcilers, or checks, ask the same of one Snapshot. So these three remember their last answer.
@lru_cache(maxsize=1)
def capacity_of(snapshot: Snapshot) -> Capacity:
    return capacity(snapshot.inventory, snapshot.context)


@lru_cache(maxsize=1)
def admitted(snapshot: Snapshot) -> list[Admitted]:
    inventory = snapshot.inventory
    reserving = {key: workload for key, workload in snapshot.items(WORKLOADS).items() if workload.assignments}
    keys = {(key[0], name): key for key, workload in reserving.items() for name in (key[1], *workload.aliases)}
    existing = {each.node.name for each in inventory.nodes}
    pods_of: dict[Key, dict[Key, Pod]] = defaultdict(dict)
    for (namespace, pod_name), pod in snapshot.pods.items():
        key = next((keys[namespace, name] for name in pod.names if (namespace, name) in keys), None)
        if key and pod.pod_set and (not pod.node or pod.node in existing):
            pods_of[key][namespace, pod_name] = pod
    in_service = {name for flavor in capacity_of(snapshot).flavors for name in flavor.in_service}
    spoilt = _on_spoilt_cards(snapshot.all(RESOURCE_CLAIMS), inventory)

    def stranded(assignment: Assignment, its_pods: Mapping[Key, Pod]) -> int:
        out = others = 0
        for pod in its_pods.values():
            if pod.pod_set != assignment.pod_set:
                continue
            if pod.node and (pod.node not in in_service or pod.uid in spoilt):
                out += 1
            elif not pod.is_terminating:
                others += 1
        # A Pod's successor takes its quota over, so a Pod that lingers on a dead Node holds none.
        return max(0, min(out, assignment.pods - others))

    return [
        Admitted(key, each, pods_of[key], {a: count for a in each.assignments if (count := stranded(a, pods_of[key]))})
        for key, each in reserving.items()
    ]


def _on_spoilt_cards(claims: Iterable[Claim], inventory: Inventory) -> set[str]:
    """The UIDs of the Pods whose devices the driver has tainted."""
    gpus = (gpu for each in inventory.nodes for gpu in each.gpus if gpu.taint)
    spoilt = {(gpu.pool, device.name) for gpu in gpus for device in {*gpu.devices} - {*gpu.usable}}
    if not spoilt:
        return set()
    return {uid for claim in claims if any(each[1:] in spoilt for each in claim.devices) for uid in claim.consumers}


@lru_cache(maxsize=1)
def loads_of(snapshot: Snapshot) -> Loads:
    workloads = snapshot.items(WORKLOADS)
    local_queues = {key: each.cluster_queue for key, each in snapshot.items(LOCAL_QUEUES).items()}
    loads: dict[str, dict[str, Load]] = defaultdict(lambda: defaultdict(Load))
    alike: Counter[tuple[str, Assignment]] = Counter()
    for each in admitted(snapshot):
        queue = each.workload.cluster_queue
        alike.update((queue, assignment) for assignment in each.workload.assignments)
        for assignment, pods in each.stranded.items():
            loads[queue][assignment.flavor].stranded += assignment.of(pods)
    for (queue, assignment), count in alike.items():
        loads[queue][assignment.flavor].used += assignment.of(assignment.pods * count)
    waiting = sorted(((key, each) for key, each in workloads.items() if each.short_in), key=lambda e: -e[1].priority)
    sizes = ((local_queues.get((key[0], each.local_queue), ""), each.short_in, each.needs) for key, each in waiting)
    for queue, flavors, needs in dict.fromkeys(sizes):
        for flavor in flavors:
            loads[queue][flavor].waiting.append(Counter(dict(needs)))
    return loads
