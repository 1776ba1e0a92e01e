"""A card's counters as one integer, so that "do these devices fit?" is one subtraction.

Each counter has a field of bits, with a guard bit on top. Taking more than a counter has borrows its guard bit. Each
device also has a counter of its own, so that it is given out only once.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from admission.inventory.counters import Amounts
from admission.inventory.devices import Device, Gpu
from handlers.gpu.profile import Profile

_HEADROOM = 7
"""Bits in a field beyond its largest amount, so that a sum over all of a card's devices stays inside it."""


class Gauge(NamedTuple):
    takes: Mapping[str, int]
    """By the device's name. The sum of these is what several devices take."""
    usable: Mapping[Profile | None, Sequence[Device]]
    full: int
    guards: int
    fields: Mapping[int, int]
    """Each counter's bits, by its guard bit."""

    def first_short(self, total: int) -> int:
        """The bits of the smallest counter that has too little for a total, or 0 if it fits."""
        short = ~(self.full - total) & self.guards
        return self.fields[short & -short] if short else 0

    def has_room(self, used: int, device: str) -> bool:
        """A hold may have overdrawn some counters. As in the scheduler, that keeps off every device of the card."""
        return not self.first_short(used + self.takes[device])


def gauge_of(gpu: Gpu) -> Gauge:
    return _gauge(gpu.counters, gpu.devices, gpu.is_on_demand)


@lru_cache(maxsize=1024)  # cards at the same index on Nodes of one model are equal
def _gauge(counters: Amounts, devices: tuple[Device, ...], is_on_demand: bool) -> Gauge:
    amounts = {device.name: {f"device {device.name}": 1, **dict(device.takes)} for device in devices}
    has = {f"device {device.name}": 1 for device in devices} | dict(counters)
    takes, full, fields, shift = dict.fromkeys(amounts, 0), 0, {}, 0
    for counter, amount in sorted(has.items(), key=lambda each: (each[1], each[0])):
        width = max(amount, *(each.get(counter, 0) for each in amounts.values())).bit_length() + _HEADROOM
        for name, each in amounts.items():
            takes[name] += each.get(counter, 0) << shift
        guard = 1 << (shift + width)
        full, fields[guard] = full + guard + (amount << shift), guard - (1 << shift)
        shift += width + 1
    usable = defaultdict(list)
    for device in Gpu("", 0, is_on_demand, devices=devices).usable:
        usable[device.profile].append(device)
    return Gauge(takes, dict(usable), full, sum(fields), fields)
