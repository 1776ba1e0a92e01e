"""What must be done to Workloads, where quota alone cannot keep Kueue from a needless stop or a needless wait.

Kueue chooses whom to preempt by priority and age, and cannot know that a stranded Workload frees nothing usable. So
such a Workload has the highest priority for as long as it is stranded.

Kueue also sees quota come free before we can take it away, as when a stranded Pod ends or a Node goes. What it admits
on that quota cannot start, and makes its team a borrower. So it goes back to the queue, unless that loses work.

From 0.19, Kueue does not queue the Workload of a single Pod again after a preemption, since it deletes that Pod. But it
spares one that is still behind its gate, which would then wait for ever.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from admission.desired.loads import Admitted, Loads
from admission.inventory.nodes import time_of
from admission.inventory.pods import Pod
from admission.inventory.queues import StoredQueue, roots_of
from admission.inventory.snapshot import Key
from admission.inventory.workloads import Workload

HIGHEST_PRIORITY = 2**31 - 1
_JUST_ADMITTED = timedelta(seconds=30)
"""For so long, the Pods of a Workload that did find a place have no work to lose."""


def priorities(
    workloads: Mapping[Key, Workload], running: Iterable[Admitted], teams: Collection[str]
) -> dict[Key, tuple[int, int | None]]:
    """For each Workload that needs another priority: that one, and its own if it is to get that back."""
    stranded = {
        each.key
        for each in running
        if each.stranded and each.workload.cluster_queue in teams and not each.workload.is_stopping
    }
    changes: dict[Key, tuple[int, int | None]] = {}
    for key, workload in workloads.items():
        is_raised = workload.priority == HIGHEST_PRIORITY
        if key in stranded and not is_raised:
            changes[key] = HIGHEST_PRIORITY, workload.priority
        elif key not in stranded and workload.own_priority is not None:
            changes[key] = workload.own_priority if is_raised else workload.priority, None
    return changes


def dropped(workloads: Mapping[Key, Workload], pods: Mapping[Key, Pod]) -> list[Key]:
    """The Workloads with slices that Kueue will not queue again, though their Pod still waits."""
    found = []
    for key, each in workloads.items():
        pod = pods.get((key[0], each.owner[1])) if each.is_dropped and each.waits_for_gb else None
        if pod and pod.uid in each.aliases and not pod.node and not pod.is_terminating:
            found.append(key)
    return found


def to_requeue(
    running: Sequence[Admitted], loads: Loads, queues: Sequence[StoredQueue], teams: Collection[str], now: datetime
) -> dict[Key, str]:
    """The Workloads to requeue, each with its overdrawn flavor. Borrowers go first, then the least urgent."""
    books = _Books(queues, loads)
    if not books.is_overdrawn:
        return {}
    running = [each for each in running if each.workload.cluster_queue in books.cluster_queues]
    for each in running:
        if each.workload.is_stopping:
            books.release(each.workload)

    def order(each: Admitted) -> tuple[bool, int, str, Key]:
        return books.is_borrowing(each.workload), -each.workload.priority, each.workload.reserved_at, each.key

    candidates = [each for each in running if each.workload.cluster_queue in teams and _can_be_requeued(each)]
    chosen = {}
    for each in sorted(candidates, key=order, reverse=True):
        if flavor := _lost_flavor(each, books, now):
            chosen[each.key] = flavor
            books.release(each.workload)
    return chosen


class _Books:
    """The quota and the usage of each tree of cohorts, by flavor."""

    def __init__(self, queues: Sequence[StoredQueue], loads: Loads) -> None:
        self.cluster_queues = {queue.name: queue for queue in queues if queue.kind == "ClusterQueue"}
        self._roots, self._loads = roots_of(queues), loads
        self._quota: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._used: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for queue in queues:
            for flavor in queue.quotas:
                self._quota[self._roots[queue.subject], flavor] += queue.nominal(flavor)
        for name in self.cluster_queues:
            for flavor, load in loads.get(name, {}).items():
                self._used[self._key(name, flavor)] += load.used

    @property
    def is_overdrawn(self) -> bool:
        return any(used - self._quota[key] for key, used in self._used.items())

    def quota(self, cluster_queue: str, flavor: str) -> Counter[str]:
        return self._quota[self._key(cluster_queue, flavor)]

    def excess(self, cluster_queue: str, flavor: str) -> Counter[str]:
        return self._used[self._key(cluster_queue, flavor)] - self.quota(cluster_queue, flavor)

    def is_borrowing(self, workload: Workload) -> bool:
        queue, loads = self.cluster_queues[workload.cluster_queue], self._loads[workload.cluster_queue]
        return any(loads[each.flavor].used - queue.nominal(each.flavor) for each in workload.assignments)

    def release(self, workload: Workload) -> None:
        for each in workload.assignments:
            self._used[self._key(workload.cluster_queue, each.flavor)] -= each.of(each.pods)

    def _key(self, cluster_queue: str, flavor: str) -> tuple[str, str]:
        return self._roots[self.cluster_queues[cluster_queue].subject], flavor


def _lost_flavor(admitted: Admitted, books: _Books, now: datetime) -> str:
    """The overdrawn flavor in which one of its Pods finds no Node, if requeuing it would lose no work."""
    workload, pods = admitted.workload, admitted.pods.values()
    runs = any(pod.node and not pod.is_terminating for pod in pods)
    has_work = runs and now - time_of(workload.reserved_at) > _JUST_ADMITTED
    for each in workload.assignments:
        is_stuck = any(pod.refusal and pod.pod_set == each.pod_set for pod in pods)
        is_over = bool(books.excess(workload.cluster_queue, each.flavor) & each.of(each.pods))
        # With no quota at all, the flavor has no Node, and the rest of the Workload runs in vain.
        if is_stuck and is_over and not (has_work and books.quota(workload.cluster_queue, each.flavor)):
            return each.flavor
    return ""


def _can_be_requeued(each: Admitted) -> bool:
    """Kueue deletes the Pods of a Workload that it evicts, which would be the end of a plain Pod."""
    is_stuck = any(pod.refusal for pod in each.pods.values())
    return is_stuck and not each.workload.is_stopping and all(pod.is_replaceable for pod in each.pods.values())
