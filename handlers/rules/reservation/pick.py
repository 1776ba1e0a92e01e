"""Choose, for each pod set of a Workload, the class of GPU models in which it should ask for quota.

The best `Standing` wins, then a class that has Nodes, then the lowest price. A pod set leaves the class that it is in
only for a better standing, or for Nodes. Its own class is judged by what the queues report, and the others with the
recent picks counted too. So while the reports stay the same, each move is a step up, and the moves come to an end.
"""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import msgspec

from handlers.kube.quotas import FlavorResource, Headroom, QuotaTree


class Standing(IntEnum):
    """What a pod set can expect of a flavor, best first."""

    OWN = 0
    """The team's own quota is idle, and nobody has borrowed it."""
    BORROWS = 1
    RECLAIMS = 2
    """The team's own quota is lent out."""
    WAITS_FOR_OWN = 3
    """The team's own jobs use its quota, and one of lower priority may give way."""
    WAITS_TO_BORROW = 4
    NEVER = 5


class Offer(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A class of models on which a pod set has one price."""

    models: tuple[str, ...]
    flavors: tuple[str, ...]
    """In the queue's order."""
    thousandths: dict[str, int]
    """What one Pod counts of each resource."""
    without_nodes: tuple[str, ...] = ()
    """The flavors that are not known to have a Node."""


class Ask(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A pod set, and the classes that are open to it."""

    name: str
    count: int
    offers: tuple[Offer, ...]
    """Cheapest first."""
    pinned: tuple[str, ...] = ()
    """The models of the class that it is in."""
    min_count: int = 0
    """The fewest Pods with which Kueue may admit it, if that is not all."""


class Pick(NamedTuple):
    offer: Offer
    standing: Standing
    usage: dict[FlavorResource, int]
    """In the flavor that Kueue is expected to give it."""


class _Rank(NamedTuple):
    of_fewest: Standing
    of_all: Standing
    lacks_nodes: bool


class Picker:
    """For one Workload: each of its pod sets takes room from those after it."""

    def __init__(self, quotas: QuotaTree, queue: str) -> None:
        self._expected, self._reported, self._queue = quotas, quotas.as_reported(), queue
        self._taken: Counter[FlavorResource] = Counter()

    def pick(self, ask: Ask, *, stays: bool = False) -> Pick:
        """With `stays`, a pod set keeps its class for as long as that is on offer."""
        ranked = [(*self._best_flavor(ask, offer, self._expected), offer) for offer in ask.offers]
        rank, flavor, offer = min(ranked, key=lambda each: each[0])
        for current_rank, current_flavor, current in ranked:
            if current.models == ask.pinned and (stays or self._best_flavor(ask, current, self._reported)[0] <= rank):
                rank, flavor, offer = current_rank, current_flavor, current
                break
        usage = {(flavor, name): amount * ask.count for name, amount in offer.thousandths.items()}
        self._taken.update(usage)
        return Pick(offer, rank.of_all, usage)

    def _best_flavor(self, ask: Ask, offer: Offer, quotas: QuotaTree) -> tuple[_Rank, str]:
        ranked = []
        for flavor in offer.flavors:
            rooms = {name: quotas.room(self._queue, (flavor, name)) for name in offer.thousandths}
            of_all = self._standing(offer, flavor, rooms, ask.count)
            of_fewest = self._standing(offer, flavor, rooms, ask.min_count) if ask.min_count else of_all
            ranked.append((_Rank(of_fewest, of_all, flavor in offer.without_nodes), flavor))
        return min(ranked, key=lambda each: each[0])

    def _standing(self, offer: Offer, flavor: str, rooms: dict[str, Headroom], pods: int) -> Standing:
        # An elastic job with no Pods yet will grow where it is admitted.
        needs = [
            (self._taken[flavor, name] + each * max(pods, 1), rooms[name]) for name, each in offer.thousandths.items()
        ]
        is_own = all(need <= room.unused for need, room in needs)
        if all(need <= room.free for need, room in needs):
            return Standing.OWN if is_own else Standing.BORROWS
        if is_own:
            return Standing.RECLAIMS
        if all(need <= room.nominal for need, room in needs):
            return Standing.WAITS_FOR_OWN
        return Standing.WAITS_TO_BORROW if all(need <= room.most for need, room in needs) else Standing.NEVER
