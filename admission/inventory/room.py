"""What still fits on a card, and whose end would make room for more.

Both go by the devices that the driver publishes: one is free if no held device is in its way. Where a slice's card or
place is not told, nothing is said of the room.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
        return [each for each in self.held if each.slice.device and _clash(self.gpu, device, each.slice.device)]

    @property
    def largest(self) -> Profile | None:
        free = {d.profile for d in self.gpu.usable if d.profile and self.is_known and not self.in_the_way_of(d)}
        return max(free, key=size, default=None)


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
        has_places = not gpu.is_on_demand or not on_it or all(device.places for device in gpu.devices)
        in_order = sorted(on_it, key=lambda each: each.slice.places)
        return CardUse(gpu, in_order, bool(gpu.devices) and has_places and not held[node, ""])

    return [NodeUse(n, [card(n.node.name, gpu) for gpu in n.gpus], held[n.node.name, ""]) for n in nodes if n.has_gpus]


def _clash(gpu: Gpu, one: Device, other: Device) -> bool:
    """A card has the media engines for one `+me` slice."""
    is_media = all(each.profile and "+me" in each.profile.name for each in (one, other))
    return one.name == other.name or (gpu.is_on_demand and (is_media or not one.places.isdisjoint(other.places)))


class _Choice(NamedTuple):
    gpu: Gpu
    device: Device
    holders: frozenset[Holder]
    in_the_way: Sequence[Held]


def make_room(wanted: Sequence[Profile], nodes: Iterable[NodeUse], staying: Holder) -> Clearing | None:
    """The fewest workloads whose end lets one Node hold all of `wanted`, by branch and bound. None if none is found."""
    wanted = sorted(wanted, key=lambda profile: (size(profile), profile.name), reverse=True)
    best: tuple[str, frozenset[Holder], list[_Choice]] | None = None
    steps, is_fewest = 0, True

    def search(node: str, choices: list[_Choice], taken: list[_Choice], ending: frozenset[Holder]) -> None:
        nonlocal best, steps, is_fewest
        if len(taken) == len(wanted):
            best = node, ending, taken
            return
        steps += 1
        fitting = [each for each in choices if each.device.profile == wanted[len(taken)]]
        fitting.sort(key=lambda each: (len(each.holders - ending), sum(h.slice.profile.gb for h in each.in_the_way)))
        for tried, choice in enumerate(fitting):
            if best and len(ending | choice.holders) >= len(best[1]):
                return
            if tried and steps > _STEPS:
                is_fewest = False
                return
            choices = [each for each in choices if each is not choice]  # later branches need not try it again
            left = [c for c in choices if c.gpu is not choice.gpu or not _clash(c.gpu, c.device, choice.device)]
            search(node, left, [*taken, choice], ending | choice.holders)

    for use in nodes:
        is_fewest &= all(card.is_known for card in use.cards)
        choices = [
            _Choice(card.gpu, device, frozenset(each.holder for each in held), held)
            for card in use.cards
            for device in card.gpu.usable
            if card.is_known and device.profile in wanted and (device.places or not card.gpu.is_on_demand)
            for held in [card.in_the_way_of(device)]
            if all(each.holder != staying for each in held)
        ]
        search(use.capacity.node.name, choices, [], frozenset())
    if best is None:
        return None
    return Clearing(best[0], [*dict.fromkeys(held for choice in best[2] for held in choice.in_the_way)], is_fewest)
