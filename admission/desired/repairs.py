"""What must be done to Workloads, where quota alone cannot keep Kueue from a needless stop or a needless wait.

Kueue chooses whom to preempt by priority and age, and cannot know that a stranded Workload frees nothing usable. So
such a Workload has the highest priority for as long as it is stranded.

Kueue also sees quota come free before we can take it away, as when a stranded Pod ends or a Node goes. What it admits
on that quota cannot start, and makes its team a borrower. So it goes back to the queue, unless that loses work.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from admission.desired.loads import Admitted, Key, Loads
from admission.inventory.admissions import Workload
from admission.inventory.nodes import time_of
from admission.inventory.teams import StoredQueue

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


def to_requeue(
    running: Sequence[Admitted], loads: Loads, queues: Sequence[StoredQueue], teams: Collection[str], now: datetime
) -> dict[Key, str]:
    """Each with the flavor in which its cohort holds more than it has. Borrowers go first, then the least urgent."""
    roots = _roots(queues)
    by_name = {queue.name: queue for queue in queues if queue.kind == "ClusterQueue"}
    quota: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    used: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for queue in queues:
        for flavor in queue.quotas:
            quota[roots[queue.subject], flavor] += queue.nominal(flavor)
    for name, queue in by_name.items():
        for flavor, load in loads.get(name, {}).items():
            used[roots[queue.subject], flavor] += load.used
    if not any(used[key] - quota[key] for key in used):
        return {}

    def release(each: Admitted) -> None:
        for assignment in each.workload.assignments:
            used[roots[by_name[each.workload.cluster_queue].subject], assignment.flavor] -= assignment.of(
                assignment.pods
            )

    def overdrawn_flavor(each: Admitted) -> str:
        root = roots[by_name[each.workload.cluster_queue].subject]
        runs = any(pod.node and not pod.is_terminating for pod in each.pods)
        has_work = runs and now - time_of(each.workload.reserved_at) > _JUST_ADMITTED
        for assignment in each.workload.assignments:
            key = root, assignment.flavor
            is_stuck = any(pod.is_unschedulable and pod.pod_set == assignment.pod_set for pod in each.pods)
            is_over = not (used[key] - quota[key]).keys().isdisjoint(dict(assignment.amounts))
            # With no quota at all, the flavor has no Node, and the rest of the Workload runs in vain.
            if is_stuck and is_over and not (has_work and quota[key]):
                return assignment.flavor
        return ""

    def is_borrowing(each: Admitted) -> bool:
        name = each.workload.cluster_queue
        return any(loads[name][a.flavor].used - by_name[name].nominal(a.flavor) for a in each.workload.assignments)

    for each in running:
        if each.workload.is_stopping and each.workload.cluster_queue in by_name:
            release(each)
    candidates = [each for each in running if each.workload.cluster_queue in teams and _can_be_requeued(each)]
    candidates.sort(key=lambda each: (is_borrowing(each), -each.workload.priority, each.workload.reserved_at, each.key))
    chosen = {}
    for each in reversed(candidates):
        if flavor := overdrawn_flavor(each):
            chosen[each.key] = flavor
            release(each)
    return chosen


def _can_be_requeued(each: Admitted) -> bool:
    """Kueue deletes the Pods of a Workload that it evicts, which would be the end of a plain Pod."""
    is_stuck = any(pod.is_unschedulable for pod in each.pods)
    return is_stuck and not each.workload.is_stopping and all(pod.is_replaceable for pod in each.pods)


def _roots(queues: Sequence[StoredQueue]) -> dict[str, str]:
    """By subject, the topmost cohort of each queue and Cohort, or itself."""
    parents = {queue.subject: f"cohort/{queue.cohort}" for queue in queues if queue.cohort}
    roots = {}
    for queue in queues:
        path = [queue.subject]
        while path[-1] in parents and parents[path[-1]] not in path:
            path.append(parents[path[-1]])
        roots[queue.subject] = path[-1]
    return roots
