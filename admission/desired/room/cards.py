"""Who is on a card, what their end would lose, and the ways to put one Pod's slices on one Node's cards."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from admission.inventory.device_requests import Alternative, Requests
from admission.inventory.devices import Device, Gpu
from admission.inventory.gauges import Gauge, gauge_of
from admission.inventory.workloads import Amounts


class Want(NamedTuple):
    """One Pod."""

    requests: Requests
    nodes: frozenset[str]
    """Those that suit it."""
    needs: Amounts = ()
    """Of its Node's CPU, memory and the like."""


class Loss(NamedTuple):
    """Less is better, and each field outweighs all that follow."""

    preempted: int = 0
    moved: int = 0
    work: int = 0
    """GB-seconds."""
    ended: int = 0


@dataclass(eq=False)
class Occupant:
    """What ends as one: a workload with all its Pods, or a Pod that is on its way out."""

    name: object
    size: int = 0
    """What its end loses, in GB."""
    work: int = 0
    may_move: bool = False
    may_preempt: bool = False
    frees: dict[str, Counter[str]] = field(default_factory=dict)
    """By Node."""
    wants: Callable[[], Sequence[Want]] = tuple
    """What its Pods need if it moves."""


Ended = frozenset[Occupant]


@dataclass(eq=False)
class Card:
    node: str
    gpu: Gpu
    held: Sequence[tuple[Occupant, Device]]

    @cached_property
    def gauge(self) -> Gauge:
        return gauge_of(self.gpu)

    @cached_property
    def takes(self) -> dict[Occupant, int]:
        found: dict[Occupant, int] = {}
        for occupant, device in self.held:
            found[occupant] = found.get(occupant, 0) + self.gauge.takes[device.name]
        return found


class Spot(NamedTuple):
    card: Card
    device: Device
    alternative: Alternative
    request: int
    """Its index in the Want."""


def loss_of(moved: Iterable[Occupant], preempted: Iterable[Occupant]) -> Loss:
    moved, preempted = list(moved), list(preempted)
    work = sum(each.work for each in (*moved, *preempted))
    return Loss(sum(each.size for each in preempted), sum(each.size for each in moved), work, len(moved + preempted))


def least_loss(ended: Ended) -> Loss:
    """The loss if all that may move find a place."""
    return loss_of((each for each in ended if each.may_move), (each for each in ended if not each.may_move))


class _Step(NamedTuple):
    loss: Loss
    spot: Spot
    ended: Ended


class NodeSearch:
    """With `may_end`, occupants are ended where they may be. `tries` is what is left for the Node at hand."""

    def __init__(self, may_end: bool) -> None:
        self._may_end, self.tries = may_end, 0
        self._known: dict[tuple[Card, Alternative, int], list[_Step]] = {}
        """The steps on cards that nothing has changed."""

    def ways(
        self,
        cards: Sequence[Card],
        slices: Sequence[tuple[Alternative, int]],
        taken: Mapping[Card, int],
        ended: Ended,
        tried: frozenset[Spot] = frozenset(),
    ) -> Iterator[tuple[tuple[Spot, ...], Ended]]:
        """`slices` has each with the index of its request. The least loss comes first, at each slice."""
        first, *rest = slices
        steps = [step for card in cards for step in self._steps(card, *first, taken.get(card, 0), ended)]
        steps = sorted((step for step in steps if not tried or step.spot not in tried), key=attrgetter("loss"))
        for index, (_, spot, more) in enumerate(steps):
            if not rest:
                yield (spot,), ended | more
            else:
                with_it = {**taken, spot.card: taken.get(spot.card, 0) + spot.card.gauge.takes[spot.device.name]}
                for spots, all_ended in self.ways(cards, rest, with_it, ended | more, tried):
                    yield (spot, *spots), all_ended
            self.tries -= 1
            if self.tries <= 0:
                return
            if rest and all(later.spot is not spot for later in steps[index + 1 :]):
                tried |= {spot}  # every set of devices with this one has been seen

    def _steps(self, card: Card, alternative: Alternative, request: int, taken: int, ended: Ended) -> list[_Step]:
        is_unchanged = not taken and ended.isdisjoint(card.takes)
        if is_unchanged and (card, alternative, request) in self._known:
            return self._known[card, alternative, request]
        staying = {each: takes for each, takes in card.takes.items() if each not in ended}
        used, steps = sum(staying.values()) + taken, []
        for device in filter(alternative.takes, card.gauge.usable.get(alternative.profile, ())):
            spot, total = Spot(card, device, alternative, request), used + card.gauge.takes[device.name]
            steps += [_Step(least_loss(more), spot, more) for more in self._endings(card.gauge, total, staying)]
        if is_unchanged:
            self._known[card, alternative, request] = steps
        return steps

    def _endings(self, gauge: Gauge, total: int, staying: Mapping[Occupant, int]) -> Iterator[Ended]:
        """The sets of occupants whose end brings a card's total within its counters."""
        if not (short := gauge.first_short(total)):
            yield frozenset()
            return
        for each in [each for each, takes in staying.items() if takes & short] if self._may_end else ():
            others = {other: takes for other, takes in staying.items() if other is not each}
            if each.may_move or each.may_preempt:
                yield from (more | {each} for more in self._endings(gauge, total - staying[each], others))
            staying = others  # later branches keep it
