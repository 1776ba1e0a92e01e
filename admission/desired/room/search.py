"""Find places for some Pods, at the least loss of the workloads that must end for them.

This is a branch and bound. It places one Pod after another, and tries first the way that loses the least. A Pod's
ways on a Node that no earlier step has touched are the same every time, so they are worked out once. Once every Pod has
a place, the workloads that are to move must find places too, which the same search looks for with nobody ending.

The search is exact until its fuel runs out. From then on it follows only its best guess.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from heapq import merge
from itertools import chain, combinations, islice, product
from operator import attrgetter
from typing import NamedTuple

from admission.desired.room.cards import Card, Ended, Loss, NodeSearch, Spot, Want, least_loss, loss_of
from admission.inventory.device_requests import Alternative, Requests

_FUEL = 30_000
"""The ways that one search may look at. Going over a Node again costs ten."""
_TRIES = 4_000
"""The devices that it may try for one Pod, over all the Nodes."""
_MOST_MIXES = 16
"""The combinations of one Pod's fallbacks that are tried."""
_MOST_SUBSETS = 64
"""The choices of who moves, rather than is preempted, that are tried."""
_ORDER = attrgetter("loss", "rank")


class Way(NamedTuple):
    """One Pod's place."""

    node: str
    spots: tuple[Spot, ...]
    ended: Ended
    rank: int
    """0 for its first choices."""
    loss: Loss
    """What it loses if all that may move find a place."""


class Found(NamedTuple):
    ways: tuple[Way, ...]
    """One for each Want, in their order."""
    moved: Ended
    preempted: Ended

    @property
    def loss(self) -> Loss:
        return loss_of(self.moved, self.preempted)


class _State(NamedTuple):
    placed: tuple[tuple[Want, Way], ...] = ()
    ended: Ended = frozenset()

    def after(self, want: Want, way: Way) -> "_State":
        return _State((*self.placed, (want, way)), self.ended | way.ended)


class Search:
    """`free` has what each Node has left. `is_allowed` judges the moved and the preempted as a whole."""

    def __init__(
        self,
        cards: Mapping[str, Sequence[Card]],
        free: Callable[[str], Counter[str]] = lambda node: Counter(),
        is_allowed: Callable[[Ended, Ended], bool] = lambda moved, preempted: True,
    ) -> None:
        self._cards, self._free, self._is_allowed = cards, free, is_allowed
        self._fuel = _FUEL
        self._untouched = cache(self._ways_on_untouched_nodes)
        self._on_a_node = {may_end: NodeSearch(may_end) for may_end in (True, False)}
        self.is_exact = True

    def best(self, wants: Sequence[Want]) -> Found | None:
        order = sorted(range(len(wants)), key=lambda index: -_gb(wants[index]))
        best: Found | None = None

        def is_promising(ended: Ended) -> bool:
            return best is None or least_loss(ended) < best.loss

        for state in self._place([wants[index] for index in order], _State(), is_promising):
            if (found := self._settle(state)) and (best is None or found.loss < best.loss):
                ways = dict(zip(order, found.ways, strict=True))
                best = found._replace(ways=tuple(ways[index] for index in range(len(wants))))
        return best

    def _settle(self, state: _State) -> Found | None:
        """Decide who of the ended moves, and who is preempted."""
        must = frozenset(each for each in state.ended if not each.may_preempt)
        may = sorted((each for each in state.ended - must if each.may_move), key=lambda each: str(each.name))
        subsets = (must.union(more) for count in range(len(may), -1, -1) for more in combinations(may, count))
        for moved in sorted(islice(subsets, _MOST_SUBSETS), key=lambda moved: loss_of(moved, state.ended - moved)):
            if self._is_allowed(moved, state.ended - moved):
                wants = sorted((want for each in moved for want in each.wants()), key=_gb, reverse=True)
                if next(self._place(wants, state, None), None):
                    return Found(tuple(way for _, way in state.placed), moved, state.ended - moved)
        return None

    def _place(
        self, wants: Sequence[Want], start: _State, is_promising: Callable[[Ended], bool] | None
    ) -> Iterator[_State]:
        """Each state in which all have a place. With no `is_promising`, nobody more ends."""
        if not wants:
            yield start
            return
        levels = [(start, iter(self._ways(wants[0], start, is_promising is not None)))]
        while levels:
            state, ways = levels[-1]
            way = next(ways, None)
            if way is None or (is_promising and not is_promising(state.ended | way.ended)):
                levels.pop()  # the ways are in order, so the rest are no better
                if self._fuel <= 0:
                    self.is_exact = False
                    return
                continue
            self._fuel -= 1
            state = state.after(wants[len(levels) - 1], way)
            if len(levels) < len(wants):
                levels.append((state, iter(self._ways(wants[len(levels)], state, is_promising is not None))))
                continue
            yield state
            if self._fuel <= 0:
                self.is_exact = False
                return

    def _ways(self, want: Want, state: _State, may_end: bool) -> Iterable[Way]:
        """The best first."""
        touched = {way.node for _, way in state.placed} | {node for each in state.ended for node in each.frees}
        anew = [
            way for node in sorted(touched & want.nodes) for way in self._ways_on(node, want.requests, state, may_end)
        ]
        kept = (way for way in self._untouched(want.requests, may_end) if way.node not in touched)
        self._fuel -= 10 * len(touched)
        ways: Iterable[Way] = chain(anew, kept)
        if may_end:
            # A workload that has ended already has touched all its Nodes, so the kept ways lose what they did before.
            ways = merge(sorted(anew, key=_ORDER), kept, key=_ORDER)
        return (way for way in ways if self._suits(want, way, state))

    def _suits(self, want: Want, way: Way, state: _State) -> bool:
        if way.node not in want.nodes:
            return False
        free = self._free(way.node)
        for name, amount in want.needs:
            freed = sum(each.frees[way.node][name] for each in state.ended | way.ended if way.node in each.frees)
            taken = sum(dict(other.needs).get(name, 0) for other, its in state.placed if its.node == way.node)
            if amount > free[name] + freed - taken:
                self._fuel -= 1
                return False
        return True

    def _ways_on_untouched_nodes(self, requests: Requests, may_end: bool) -> list[Way]:
        ways = [way for node in self._cards for way in self._ways_on(node, requests, _State(), may_end)]
        return sorted(ways, key=_ORDER)

    def _ways_on(self, node: str, requests: Requests, state: _State, may_end: bool) -> Iterator[Way]:
        """The `ended` of each Way leaves out those that have ended in `state` already."""
        taken: dict[Card, int] = {}
        for spot in (spot for _, way in state.placed if way.node == node for spot in way.spots):
            taken[spot.card] = taken.get(spot.card, 0) + spot.card.gauge.takes[spot.device.name]
        for rank, mix in enumerate(islice(product(*requests), _MOST_MIXES)):
            slices = [(each, index) for index, each in enumerate(mix) for _ in range(each.devices)]
            slices.sort(key=lambda each: -_size(each[0]))
            on_node = self._on_a_node[may_end]
            on_node.tries = max(_TRIES // len(self._cards), 1)
            for spots, ended in on_node.ways(self._cards.get(node, ()), slices, taken, state.ended):
                yield Way(node, spots, ended - state.ended, rank, least_loss(ended - state.ended))
            self.is_exact &= on_node.tries > 0


def _size(alternative: Alternative) -> int:
    return alternative.profile.gb if alternative.profile else 1000  # a whole card is larger than any slice


def _gb(want: Want) -> int:
    return sum(_size(first) * first.devices for first, *_ in want.requests)
