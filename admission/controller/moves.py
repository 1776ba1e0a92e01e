"""Which waiting Workloads the webhook would now pin to another class of GPU models.

They are tried in the order of their queue, and each that moves takes its room from the rest. So one free card costs
one write, however many wait. Workloads with the same note get the same answer, and are judged once.
"""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import NamedTuple

from admission.cluster.quotas import REMEMBER_SECONDS, Ledger
from admission.cluster.reflector import Key
from admission.inventory.workloads import Pin
from handlers.kube.quotas import QuotaTree
from handlers.rules.reservation.pick import Pick, Picker
from handlers.rules.reservation.pins import Note

LONGEST_PAUSE = 60.0
"""Seconds between tries for a Workload that the webhook, which may see the queues otherwise, leaves where it is."""


class _Try(NamedTuple):
    at: float
    pause: float


class Moves:
    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock, self._ledger = clock, Ledger(clock)
        self._tries: dict[tuple[Key, int], _Try] = {}
        """By Workload and note."""

    def due(self, waiting: Mapping[Key, Pin], reported: QuotaTree, most: int) -> list[Key]:
        quotas = self._ledger.counted_in(reported)
        notes = {each.likeness: each.note for each in waiting.values()}
        restless = {likeness for likeness, note in notes.items() if _better_picks(note, quotas)}
        now = self._clock()
        self._tries = {of: last for of, last in self._tries.items() if now < last.at + 2 * LONGEST_PAUSE}
        found: list[Key] = []
        for _, key in sorted((each.turn, key) for key, each in waiting.items() if each.likeness in restless):
            _, likeness, note = waiting[key]
            if len(found) == most:
                break
            last = self._tries.get((key, likeness))
            if likeness not in restless or (last and now < last.at + last.pause):
                continue
            if picks := _better_picks(note, quotas):
                self._ledger.add(key, note.cluster_queue, picks, quotas)
                self._tries[key, likeness] = _Try(now, min(2 * last.pause, LONGEST_PAUSE) if last else REMEMBER_SECONDS)
                found.append(key)
            else:
                restless.remove(likeness)  # there is only less room from here on
        return found


def _better_picks(note: Note, quotas: QuotaTree) -> list[Pick]:
    """Empty if every pod set would stay where it is."""
    picker = Picker(quotas, note.cluster_queue)
    picks = [picker.pick(ask) for ask in note.pod_sets]
    stays = all(pick.offer.models == ask.pinned for pick, ask in zip(picks, note.pod_sets, strict=True))
    return [] if stays else picks
