"""Kubernetes quantities, by value. The Python clients' parsers disagree with Go's, so this one is our own."""

import re
from fractions import Fraction
from functools import lru_cache
from math import ceil

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,2})|([numkMGTPE]|[KMGTPE]i))?", re.ASCII)
_SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate([*"num", None, *"kMGTPE"], start=-3)},
    **{f"{prefix}i": Fraction(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}
_LONGEST = 64


def parse_quantity(value: object) -> int | Fraction | None:
    """The value of a quantity, or None. Custom resources are not canonicalised, so it may be a JSON number."""
    if type(value) is str:
        return _parse(value) if len(value) <= _LONGEST else None
    if type(value) is int:
        return value
    return _parse(repr(value)) if type(value) is float else None


@lru_cache(maxsize=512)
def _parse(value: str) -> int | Fraction | None:
    if value.isascii() and value.isdigit():
        return int(value)
    if match := _NUMBER.fullmatch(value.strip()):
        number, exponent, suffix = match.groups()
        return Fraction(number) * Fraction(10) ** int(exponent or 0) * _SUFFIXES[suffix]
    return None


def parse_whole(value: object) -> int | None:
    """The value of a quantity that is a whole number and not negative, or None."""
    number = parse_quantity(value)
    return None if number is None or number < 0 or number.denominator != 1 else number.numerator


def by_value(resources: dict[str, object]) -> dict[str, object]:
    """A resource list in which `1`, `"1"` and `"1000m"` are equal."""
    return {
        name: amount if (number := parse_quantity(amount)) is None else number for name, amount in resources.items()
    }


def format_bytes(amount: int) -> str:
    """With the largest binary suffix that leaves at most two decimals: `18Gi`, `9.62Gi`."""
    for suffix in ("Gi", "Mi", "Ki"):
        hundredths = int(amount * 100 / _SUFFIXES[suffix])
        if hundredths >= 100 and ceil(hundredths * _SUFFIXES[suffix] / 100) == amount:
            return f"{hundredths // 100}.{hundredths % 100:02}".rstrip("0").rstrip(".") + suffix
    return str(amount)
