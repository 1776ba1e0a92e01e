"""What still fits on a card.

It goes by the devices that the driver publishes, as the scheduler does: one is free if nobody holds it, and each of its
card's counters has enough left. Where a slice's card is not told, nothing is said of the room.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.inventory.devices import Gpu
from admission.inventory.gauges import gauge_of
from admission.inventory.holdings import HeldSlice, Holding
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.pods import Holder
from handlers.gpu.profile import Profile


class Held(NamedTuple):
    holder: Holder
    slice: HeldSlice
    pod: str = ""
    """The UID of the Pod whose end frees it, if there is one."""


@dataclass(frozen=True, slots=True)
class CardUse:
    gpu: Gpu
    held: Sequence[Held]
    is_known: bool
    """Whether it can be told what fits."""
    kept: Sequence[Held] = ()
    """The places that the controller holds for a waiting Pod."""

    @property
    def largest(self) -> Profile | None:
        return max(self.fitting, key=size, default=None)

    @property
    def used(self) -> int:
        """What its slices and holds take, as a total on its `Gauge`."""
        takes = gauge_of(self.gpu).takes
        return sum(takes[each.slice.device.name] for each in (*self.held, *self.kept) if each.slice.device)

    @property
    def fitting(self) -> set[Profile]:
        """The profiles of which one more slice fits."""
        if not self.is_known:
            return set()
        gauge, used = gauge_of(self.gpu), self.used
        return {d.profile for d in self.gpu.usable if d.profile and gauge.has_room(used, d.name)}


class NodeUse(NamedTuple):
    capacity: NodeCapacity
    cards: Sequence[CardUse]
    unplaced: Sequence[Held]
    """On a card that the allocator does not name."""

    @property
    def held(self) -> list[Held]:
        return [*(each for card in self.cards for each in card.held), *self.unplaced]


def size(profile: Profile) -> tuple[int, int, bool]:
    return profile.gb, profile.compute, not profile.has_suffix


def use_of(nodes: Iterable[NodeCapacity], holdings: Iterable[Holding]) -> list[NodeUse]:
    held: dict[tuple[str, str], list[Held]] = defaultdict(list)
    kept: dict[tuple[str, str], list[Held]] = defaultdict(list)
    for holding in holdings:
        for each in holding.slices:
            (kept if holding.is_hold else held)[holding.node, each.gpu].append(Held(holding.holder, each, holding.pod))

    def card(node: str, gpu: Gpu) -> CardUse:
        on_it = held[node, gpu.name] if gpu.name else []
        can_count = not gpu.is_on_demand or not on_it or bool(gpu.counters)
        in_order = sorted(on_it, key=lambda each: each.slice.places)
        return CardUse(gpu, in_order, bool(gpu.devices) and can_count and not held[node, ""], kept[node, gpu.name])

    return [NodeUse(n, [card(n.node.name, gpu) for gpu in n.gpus], held[n.node.name, ""]) for n in nodes if n.has_gpus]
