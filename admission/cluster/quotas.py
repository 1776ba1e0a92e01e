"""The queues' quota and usage, with the recent picks that their status does not show yet.

Kueue reports a queue's usage a second or so after it admits a Workload, and a Deployment makes many in that time. So
each pick is remembered briefly, with the usage that was reported when it was made. A queue then uses at least that,
plus this pick and the later ones. Taking the larger of this and the status counts no pick twice.

A replica of the webhook knows of its own picks at once, and of the others' as soon as their Workloads are stored.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from time import monotonic
from typing import NamedTuple

from admission.cluster.client import Api
from admission.cluster.reflector import Key, Reflector
from handlers.core.facts import COHORT_QUOTA, QUEUE_QUOTA, WORKLOAD
from handlers.kube.quotas import FlavorResource, Member, QuotaTree
from handlers.kube.unstructured import Json, dig
from handlers.rules.reservation.pick import Pick, Picker, Standing
from handlers.rules.reservation.pins import PINNED, Note, note_of

REMEMBER_SECONDS = 5.0


def quotas_of(queues: Mapping[Key, Member], cohorts: Mapping[Key, Member]) -> QuotaTree:
    return QuotaTree(*({name: member for (_, name), member in each.items()} for each in (queues, cohorts)))


class _Entry(NamedTuple):
    until: float
    workload: Key
    queue: str
    usage: dict[FlavorResource, int]
    reported: dict[FlavorResource, int]


class Ledger:
    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._entries: deque[_Entry] = deque()

    def __contains__(self, workload: Key) -> bool:
        return any(entry.workload == workload for entry in self._current())

    def add(self, workload: Key, queue: str, picks: Sequence[Pick], quotas: QuotaTree) -> None:
        """`quotas` counts the picks from now on. Those that leave the Workload waiting take nothing."""
        if any(pick.standing > Standing.RECLAIMS for pick in picks):
            return
        usage: dict[FlavorResource, int] = {}
        for pick in picks:
            for key, amount in pick.usage.items():
                usage[key] = usage.get(key, 0) + amount
                quotas.add(queue, key, amount)
        status = quotas.as_reported()
        reported = {key: status.usage(queue, key) for key in usage}
        self._entries.append(_Entry(self._clock() + REMEMBER_SECONDS, workload, queue, usage, reported))

    def counted_in(self, quotas: QuotaTree) -> QuotaTree:
        """A copy of `quotas` with the recent picks."""
        least: dict[tuple[str, FlavorResource], int] = {}
        for entry in self._current():
            for key, amount in entry.usage.items():
                least[entry.queue, key] = max(least.get((entry.queue, key), 0), entry.reported[key]) + amount
        expected = quotas.as_reported()
        for (queue, key), amount in least.items():
            if (unreported := amount - expected.usage(queue, key)) > 0:
                expected.add(queue, key, unreported)
        return expected

    def _current(self) -> deque[_Entry]:
        now = self._clock()
        while self._entries and self._entries[0].until <= now:
            self._entries.popleft()
        return self._entries


class _Pinned(NamedTuple):
    note: Note | None
    """None while it holds quota."""


def _read_pinned(workload: Json) -> _Pinned:
    return _Pinned(None if dig(workload, "status", "admission") else note_of(workload))


class WatchedQuotas:
    """The quotas as the webhook sees them. Cohorts that it may not read are taken to have no quota and no parent."""

    def __init__(self, api: Api) -> None:
        self._queues = Reflector(api, QUEUE_QUOTA, self._forget)
        self._cohorts = Reflector(api, COHORT_QUOTA, self._forget)
        self._pinned = Reflector(api, WORKLOAD.keeping(_read_pinned), self._see_pinned, PINNED)
        self.reflectors = (self._queues, self._cohorts, self._pinned)
        self._ledger = Ledger()
        self._reported: QuotaTree | None = None

    def around(self, queue: str) -> QuotaTree | None:
        """None if the watch cannot tell."""
        if not self._queues.current or ("", queue) not in self._queues.items:
            return None
        self._reported = self._reported or quotas_of(self._queues.items, self._cohorts.items)
        return self._ledger.counted_in(self._reported)

    def expect(self, workload: Key, note: Note) -> None:
        if workload in self._ledger:
            return  # the watch shows our own picks too, and Kueue often tries to create a Workload twice
        if quotas := self.around(note.cluster_queue):
            picker = Picker(quotas, note.cluster_queue)
            picks = [picker.pick(ask, stays=True) for ask in note.pod_sets]
            self._ledger.add(workload, note.cluster_queue, picks, quotas)

    def _see_pinned(self, workload: Key | None) -> None:
        if workload and (pinned := self._pinned.items.get(workload)) and pinned.note:
            self.expect(workload, pinned.note)

    def _forget(self, _: Key | None) -> None:
        self._reported = None
