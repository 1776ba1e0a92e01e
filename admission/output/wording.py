"""Numbers and lists in sentences."""

from collections.abc import Iterable


def plural(noun: str, number: int) -> str:
    return noun if number == 1 else f"{noun}s"


def counted(number: int, noun: str) -> str:
    return f"{number} {plural(noun, number)}"


def listed(parts: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    every = list(parts)
    if len(every) > most:
        every = [*every[:most], f"{len(every) - most} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def printable(text: str) -> str:
    """`text` with what a terminal would act on written as escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
