"""What still fits on a card, and whose end would make room for more.

Both go by the devices that the driver publishes, as the scheduler does: one is free if nobody holds it, and each of its
card's counters has enough left. Where a slice's card is not told, nothing is said of the room.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.inventory.counters import short_of
from admission.inventory.devices import Device, Gpu
from admission.inventory.holdings import HeldSlice, Holding
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.pods import Holder
from handlers.gpu.profile import Profile

_STEPS = 5_000
"""After so many, the search follows only its best guess on each Node."""


class Held(NamedTuple):
    holder: Holder
    slice: HeldSlice


@dataclass(frozen=True, slots=True)
class CardUse:
    gpu: Gpu
    held: Sequence[Held]
    is_known: bool
    """Whether it can be told what fits."""

    def in_the_way_of(self, device: Device) -> list[Held]:
        """Those that leave it no room, each by itself. Others may do so together."""
        return [each for each in self.held if not _fit(self.gpu, [device, *_devices([each])])]

    @property
    def largest(self) -> Profile | None:
        return max(self.fitting, key=size, default=None)

    @property
    def fitting(self) -> set[Profile]:
        """The profiles of which one more slice fits."""
        held, usable = _devices(self.held), self.gpu.usable if self.is_known else ()
        return {device.profile for device in usable if device.profile and _fit(self.gpu, [device, *held])}


class NodeUse(NamedTuple):
    capacity: NodeCapacity
    cards: Sequence[CardUse]
    unplaced: Sequence[Held]
    """On a card that the allocator does not name."""

    @property
    def held(self) -> list[Held]:
        return [*(each for card in self.cards for each in card.held), *self.unplaced]


class Clearing(NamedTuple):
    """The slices that would have to end for a Pod to fit on one Node."""

    node: str
    in_the_way: Sequence[Held]
    """Empty if there is room now."""
    is_fewest: bool
    """Whether it is certain that no fewer workloads would do."""


def size(profile: Profile) -> tuple[int, int, bool]:
    return profile.gb, profile.compute, not profile.has_suffix


def use_of(nodes: Iterable[NodeCapacity], holdings: Iterable[Holding]) -> list[NodeUse]:
    held: dict[tuple[str, str], list[Held]] = defaultdict(list)
    for holding in holdings:
        for each in holding.slices:
            held[holding.node, each.gpu].append(Held(holding.holder, each))

    def card(node: str, gpu: Gpu) -> CardUse:
        on_it = held[node, gpu.name] if gpu.name else []
        can_count = not gpu.is_on_demand or not on_it or bool(gpu.counters)
        in_order = sorted(on_it, key=lambda each: each.slice.places)
        return CardUse(gpu, in_order, bool(gpu.devices) and can_count and not held[node, ""])

    return [NodeUse(n, [card(n.node.name, gpu) for gpu in n.gpus], held[n.node.name, ""]) for n in nodes if n.has_gpus]


def _devices(held: Iterable[Held]) -> list[Device]:
    return [each.slice.device for each in held if each.slice.device]


def _fit(gpu: Gpu, devices: Sequence[Device]) -> bool:
    """Whether the card can give all of these at once."""
    are_distinct = len({device.name for device in devices}) == len(devices)
    return are_distinct and not short_of(gpu.counters, (device.takes for device in devices))


class _Choice(NamedTuple):
    card: CardUse
    device: Device
    in_the_way: Sequence[Held]


_Branch = tuple[list[_Choice], list[_Choice], list[Held]]
"""The choices that are left, those that are taken, and the slices that end."""


def _holders(held: Iterable[Held]) -> set[Holder]:
    return {each.holder for each in held}


def _one_must_end(taken: Sequence[_Choice], ending: set[Holder]) -> list[Held]:
    """The slices that draw on a counter which is still short, on the card of the last choice. Empty if none is."""
    card = taken[-1].card
    staying = [each for each in card.held if each.holder not in ending]
    devices = [*_devices(staying), *(each.device for each in taken if each.card is card)]
    short = short_of(card.gpu.counters, (device.takes for device in devices))
    return [each for each in staying if each.slice.device and dict(each.slice.device.takes).get(short)]


def make_room(wanted: Sequence[Profile], nodes: Iterable[NodeUse], staying: Holder) -> Clearing | None:
    """The fewest workloads whose end lets one Node hold all of `wanted`, by branch and bound. None if none is found."""
    wanted = sorted(wanted, key=lambda profile: (size(profile), profile.name), reverse=True)
    best: Clearing | None = None
    steps, is_fewest = 0, True

    def branches(choices: list[_Choice], taken: list[_Choice], ended: list[Held]) -> Iterator[_Branch]:
        """The most promising first."""
        ending = _holders(ended)
        if taken and (drawing := _one_must_end(taken, ending)):
            for held in sorted(drawing, key=lambda each: size(each.slice.profile)):
                yield choices, taken, [*ended, held]
            return
        fitting = [each for each in choices if each.device.profile == wanted[len(taken)]]
        fitting.sort(
            key=lambda c: (len(_holders(c.in_the_way) - ending), sum(h.slice.profile.gb for h in c.in_the_way))
        )
        for choice in fitting:
            choices = [each for each in choices if each is not choice]  # later branches need not try it again
            beside = [each.device for each in taken if each.card is choice.card]
            if _fit(choice.card.gpu, [*beside, choice.device]):
                yield choices, [*taken, choice], [*ended, *choice.in_the_way]

    def search(node: str, choices: list[_Choice], taken: list[_Choice], ended: list[Held]) -> None:
        nonlocal best, steps, is_fewest
        if len(taken) == len(wanted) and not (taken and _one_must_end(taken, _holders(ended))):
            best = Clearing(node, [*dict.fromkeys(ended)], True)
            return
        steps += 1
        allowed = (branch for branch in branches(choices, taken, ended) if staying not in _holders(branch[2]))
        for tried, branch in enumerate(allowed):
            if best and len(_holders(branch[2])) >= len(_holders(best.in_the_way)):
                return
            if tried and steps > _STEPS:
                is_fewest = False
                return
            search(node, *branch)

    for use in nodes:
        is_fewest &= all(card.is_known for card in use.cards)
        choices = [
            _Choice(card, device, card.in_the_way_of(device))
            for card in use.cards
            for device in card.gpu.usable
            if card.is_known and device.profile in wanted and (card.gpu.counters or not card.gpu.is_on_demand)
        ]
        search(use.capacity.node.name, choices, [], [])
    return best._replace(is_fewest=is_fewest) if best else None
