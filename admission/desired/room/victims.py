"""Who may be stopped for a waiting Workload.

A workload may be *moved* if it is marked movable, its Pods come back by themselves, it fits elsewhere, and its
disruption budgets allow. It may be *preempted* if Kueue's own policy lets the waiting one do so. Nobody is stopped
twice in ten minutes, and no preemption takes a team below its floor.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import cache, cached_property, partial

from admission.desired.loads import Admitted, admitted, loads_of
from admission.desired.room.board import Board
from admission.desired.room.cards import Ended, Occupant, Want
from admission.inventory.clearings import RESPITE, stop_key
from admission.inventory.nodes import time_of
from admission.inventory.pods import Pod
from admission.inventory.queues import StoredQueue, roots_of, terms_in_force
from admission.inventory.room import Held
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import BUDGETS, MARKS
from admission.inventory.workloads import Workload
from handlers.gpu.compute import COMPUTE_RESOURCES

OVERDUE = timedelta(minutes=1)
"""A Pod that is still there so long after its grace period is not expected to go."""


def title_of(each: Admitted) -> str:
    """As in "Job vision/train". The Pods of a Deployment have a Workload each, and one title."""
    holders = sorted(str(pod.holder) for pod in each.pods.values())
    kind, name = each.workload.owner
    return holders[0] if holders else f"{kind} {each.key[0]}/{name}"


def lately_stopped(snapshot: Snapshot) -> set[str]:
    """The `stop_key` of each workload that is not to be stopped again yet."""
    records = (each.node.stopped for each in snapshot.inventory.nodes)
    return {key for record in records for key, time in record.items() if snapshot.now - time < RESPITE}


def is_leaving(snapshot: Snapshot, pod: Pod) -> bool:
    return pod.gone_by is not None and snapshot.now < pod.gone_by + OVERDUE


class Victims:
    """An Occupant's name is the key of its Workload, or else the UID of its Pod."""

    def __init__(self, board: Board, waiter: Admitted, flavors: set[str]) -> None:
        self._board, self._snapshot, self._waiter, self._flavors = board, board.snapshot, waiter, flavors
        self._gb = board.snapshot.settings.quota_resource
        self._queue = self._snapshot.queues.get(waiter.workload.cluster_queue)
        self._pods = {pod.uid: (key, pod) for key, pod in self._snapshot.pods.items()}
        self._running = {pod.uid: each for each in admitted(self._snapshot) for pod in each.pods.values()}
        self._resting = lately_stopped(self._snapshot)
        self._occupants: dict[object, Occupant] = {}
        self.workloads: dict[Occupant, Admitted] = {}
        self.leaving: dict[Occupant, Pod] = {}

    def occupant(self, held: Held) -> Occupant:
        if held.pod not in self._pods:
            return self._occupants.setdefault(None, Occupant(None))
        key, pod = self._pods[held.pod]
        running = None if pod.is_terminating else self._running.get(pod.uid)
        name = running.key if running else pod.uid
        if name not in self._occupants:
            self._occupants[name] = self._of_workload(running) if running else Occupant(name)
            if is_leaving(self._snapshot, pod):
                leaving = Occupant(name, may_preempt=True, frees={pod.node: Counter(dict(self._board.needs(key)))})
                self._occupants[name], self.leaving[leaving] = leaving, pod
        return self._occupants[name]

    def _of_workload(self, each: Admitted) -> Occupant:
        workload, now = each.workload, self._snapshot.now
        was_evicted = workload.evicted_at and now - time_of(workload.evicted_at) < RESPITE
        is_resting = was_evicted or stop_key(title_of(each)) in self._resting
        if each.key == self._waiter.key or workload.is_stopping or is_resting:
            return Occupant(each.key)
        gb = self._running_gb(each)
        made = Occupant(
            each.key,
            size=gb,
            work=gb * max(0, int((now - time_of(workload.reserved_at)).total_seconds())),
            may_move=self._is_movable(each),
            may_preempt=self._may_preempt(workload),
            frees=defaultdict(Counter),
            wants=cache(partial(self._wants, each)),
        )
        for key, pod in each.pods.items() if made.may_move or made.may_preempt else ():
            if pod.node and not pod.is_terminating:
                made.frees[pod.node].update(dict(self._board.needs(key)))
        self.workloads[made] = each
        return made

    def _running_gb(self, each: Admitted) -> int:
        pods = (pod for pod in each.pods.values() if not pod.is_terminating)
        return sum(held.profile.gb for pod in pods for held in self._snapshot.allocated.get(pod.uid, ()))

    def is_allowed(self, moved: Ended, preempted: Ended) -> bool:
        by_queue: dict[str, list[Admitted]] = defaultdict(list)
        for each in (self.workloads[occupant] for occupant in preempted if occupant in self.workloads):
            by_queue[each.workload.cluster_queue].append(each)
        return self._is_within_budgets([self.workloads[each] for each in moved]) and all(
            self._keeps_its_floor(name, victims) and self._borrows_until_the_last(name, victims)
            for name, victims in by_queue.items()
        )

    # Moving.

    def _is_movable(self, each: Admitted) -> bool:
        namespace, pods = each.key[0], each.pods.items()
        jobs = {each.workload.owner, *((pod.holder.kind, pod.holder.name) for _, pod in pods)}
        marks = (
            self._snapshot.known(part).get((namespace, job))
            for kind, job in jobs
            for part in MARKS
            if part.kind == kind
        )
        is_marked = each.workload.is_marked_movable or any(marks) or any(pod.is_marked_movable for _, pod in pods)
        # Kueue deletes the Pods of a Workload that it evicts, which would be the end of a plain Pod.
        return is_marked and all(
            pod.is_replaceable and self._board.claims_of(key, pod) is not None for key, pod in pods
        )

    def _wants(self, each: Admitted) -> list[Want]:
        """A Pod with rules that we cannot follow is known to suit only the Node that it is on."""
        wants = []
        for key, pod in each.pods.items():
            if not pod.is_terminating and (claims := self._board.claims_of(key, pod)):
                want = self._board.want(key, pod, claims)
                wants.append(want._replace(nodes=want.nodes & {pod.node}) if pod.constraints.has_more else want)
        return wants

    def _is_within_budgets(self, moved: Iterable[Admitted]) -> bool:
        pods = [
            (key[0], dict(pod.labels)) for each in moved for key, pod in each.pods.items() if not pod.is_terminating
        ]
        return all(
            sum(its == namespace and budget.covers(labels) for its, labels in pods) <= max(0, budget.allowed)
            for (namespace, _), budget in (self._snapshot.items(BUDGETS).items() if pods else ())
        )

    # Preempting.

    def _may_preempt(self, victim: Workload) -> bool:
        mine, queue = self._waiter.workload, self._queue
        if not queue or self._flavors.isdisjoint(each.flavor for each in victim.assignments):
            return False
        is_lower = victim.true_priority < mine.true_priority
        if victim.cluster_queue == queue.name:
            is_newer = victim.true_priority == mine.true_priority and victim.created > mine.created
            by_policy = {"LowerPriority": is_lower, "LowerOrNewerEqualPriority": is_lower or is_newer}
            return by_policy.get(queue.preempts_within, False)
        by_policy = {"LowerPriority": is_lower, "Any": True}
        return by_policy.get(queue.reclaims, False) and victim.cluster_queue in self._borrowers

    @cached_property
    def _borrowers(self) -> set[str]:
        """The queues of its cohort that it may reclaim from. There are none unless it is within its own quota."""
        queues, roots = self._snapshot.queues, roots_of(self._snapshot.queues_and_cohorts)
        if not self._queue or self._is_borrowing(self._queue, ()):
            return set()
        cohort = (each for each in queues.values() if roots[each.subject] == roots[self._queue.subject])
        return {each.name for each in cohort if self._is_borrowing(each, ())}

    def _is_borrowing(self, queue: StoredQueue, but_for: Iterable[Admitted]) -> bool:
        """Only GB and compute count, since borrowed CPUs take no place on a card."""
        gone = [assignment for each in but_for for assignment in each.workload.assignments]
        for flavor in self._flavors:
            load = loads_of(self._snapshot).get(queue.name, {}).get(flavor)
            used = sum((each.of(each.pods) for each in gone if each.flavor == flavor), Counter[str]())
            over = (load.used if load else Counter()) - used - queue.nominal(flavor)
            if over.keys() & {self._gb, *COMPUTE_RESOURCES}:
                return True
        return False

    def _borrows_until_the_last(self, name: str, victims: list[Admitted]) -> bool:
        """As in Kueue, a queue gives up no more workloads once it is within its quota."""
        others = ([each for each in victims if each is not last] for last in victims)
        is_own = name == self._waiter.workload.cluster_queue
        return is_own or any(self._is_borrowing(self._snapshot.queues[name], each) for each in others)

    def _keeps_its_floor(self, name: str, victims: list[Admitted]) -> bool:
        """Whether the GB that the team has running stay at its `min`. Its own waiting job counts as running."""
        queue = self._snapshot.queues[name]
        terms = terms_in_force(queue) if queue.is_followed else None
        for flavor in self._flavors:
            if not terms or not (floor := terms.of(flavor).min):
                continue
            before = self._running_by_queue[name, flavor]
            after = before - sum(self._running_gb(each) for each in victims if _is_in(each, flavor))
            if name == self._waiter.workload.cluster_queue:
                reserved = (each.of(each.pods)[self._gb] for each in self._waiter.workload.assignments)
                after += sum(reserved) - self._running_gb(self._waiter)
            if after < min(floor, before):
                return False
        return True

    @cached_property
    def _running_by_queue(self) -> Counter[tuple[str, str]]:
        found: Counter[tuple[str, str]] = Counter()
        for each in admitted(self._snapshot):
            for flavor in self._flavors:
                if _is_in(each, flavor) and not each.workload.is_stopping:
                    found[each.workload.cluster_queue, flavor] += self._running_gb(each)
        return found


def _is_in(each: Admitted, flavor: str) -> bool:
    return any(assignment.flavor == flavor for assignment in each.workload.assignments)
