"""Amounts of a resource in round numbers. CPU is in thousandths."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from admission.desired.shares import divide

_IN_BYTES = ("memory", "ephemeral-storage", "hugepages-")
_BINARY = {"Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_FINE_ENOUGH = 8
"""Units for each team, below which a smaller unit is used."""


def divide_evenly(name: str, total: int, shares: Mapping[str, int | Fraction]) -> Counter[str]:
    """Divide a resource by shares, in the largest unit that is fine enough, so that the parts are round numbers."""
    sizes = (size for size in _units(name).values() if total % size == 0)
    unit = next((size for size in sizes if total // size >= _FINE_ENOUGH * len(shares)), 1)
    return Counter({team: part * unit for team, part in divide(total // unit, shares).items()})


def quantity(name: str, amount: int) -> int | str:
    for suffix, size in _units(name).items():
        if amount and amount % size == 0:
            return f"{amount // size}{suffix}" if suffix else amount // size
    return f"{amount}m" if name == "cpu" and amount else amount


def _units(name: str) -> dict[str, int]:
    return {"": 1000} if name == "cpu" else _BINARY if name.startswith(_IN_BYTES) else {}
