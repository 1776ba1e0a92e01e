"""When a Workload has its quota at the latest, if each job ahead of it runs to its time limit and none passes it."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from heapq import heapify, heappop, heappush

from admission.diagnosis.outlook.line import Line
from admission.diagnosis.views import cohort_around
from admission.inventory.nodes import time_of
from admission.inventory.queues import StoredQueue, quota_tree
from admission.inventory.snapshot import Key, Snapshot
from admission.inventory.sources import CLUSTER_QUEUES, WORKLOADS
from handlers.kube.objects import uid_of
from handlers.kube.quotas import FlavorResource
from handlers.kube.unstructured import Json, dig, text

Usage = dict[str, Counter[FlavorResource]]
"""By ClusterQueue."""
_End = tuple[datetime, Key, str, Counter[FlavorResource]]
"""When a Workload ends, and what its ClusterQueue then gets back."""


def latest_start(line: Line) -> datetime | None:
    """None if it depends on a job with no time limit, or on something that the account cannot see."""
    snapshot, queue, now = line.snapshot, line.queue, line.snapshot.now
    # A tenant sees only their own queue, and can count on its quota if it takes that back from any borrower.
    if not queue or not (snapshot.has(CLUSTER_QUEUES) or queue.is_sure_of_its_own):
        return None
    cohort = cohort_around(snapshot, queue.name) or [queue]
    usage: Usage = defaultdict(Counter)
    for each in cohort:
        usage[each.name].update({key: held.total for key, held in each.reserved.items()})
    jobs = {uid_of(each): each for each in snapshot.manifests() if each["kind"] == "Job"}
    ends = _ends(snapshot, jobs, set(usage))
    for key in (*line.ahead, line.key):
        if not (flavors := sorted(line.asks(key).short_in)):
            if queue.is_strict or not line.asks(key).was_tried:
                return None
            continue  # it can never be admitted, and Kueue passes it by
        while not (taken := _taken(cohort, usage, queue, flavors, line.needs(key))):
            if not ends:
                return None
            time, _, its_queue, given_back = heappop(ends)
            now = max(now, time)
            usage[its_queue].subtract(given_back)
        usage[queue.name].update(taken)
        workload = snapshot.items(WORKLOADS)[key]
        deadlines = (dig(jobs.get(uid), "spec", "activeDeadlineSeconds") for uid in workload.aliases)
        if seconds := [each for each in (workload.time_limit, *deadlines) if each is not None]:
            heappush(ends, (now + timedelta(seconds=min(seconds)), key, queue.name, taken))
    return now


def _ends(snapshot: Snapshot, jobs: dict[str, Json], queues: set[str]) -> list[_End]:
    ends = []
    for key, each in snapshot.items(WORKLOADS).items():
        if each.cluster_queue not in queues:
            continue
        limits = [(each.admitted_at, each.time_limit)]
        for job in filter(None, map(jobs.get, each.aliases)):
            limits.append((text(job, "status", "startTime"), dig(job, "spec", "activeDeadlineSeconds")))
        if times := [time_of(since) + timedelta(seconds=limit) for since, limit in limits if since and limit]:
            held: Counter[FlavorResource] = Counter()
            for assignment in each.assignments:
                held.update({(assignment.flavor, name): amount for name, amount in assignment.amounts})
            ends.append((min(times), key, each.cluster_queue, held))
    heapify(ends)
    return ends


def _taken(
    cohort: list[StoredQueue], usage: Usage, queue: StoredQueue, flavors: list[str], needs: Counter[str]
) -> Counter[FlavorResource] | None:
    """What it takes of the first flavor that has room."""
    tree = quota_tree(cohort, usage)
    for flavor in flavors:
        wanted = Counter({(flavor, name): needs[name] for name in queue.quotas.get(flavor, ()) if needs[name]})
        if all(amount <= tree.room(queue.name, key).free for key, amount in wanted.items()):
            return wanted
    return None
