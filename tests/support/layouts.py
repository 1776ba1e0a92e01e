"""Where slices can sit on a card, from NVIDIA's MIG user guide. Shares no code with the handlers."""

from functools import cache
from typing import NamedTuple


class Shape(NamedTuple):
    compute: int
    width: int
    """In memory units."""
    starts: tuple[int, ...]


SEVEN_UNITS = (
    Shape(1, 1, (0, 1, 2, 3, 4, 5, 6)),
    Shape(1, 2, (0, 2, 4, 6)),
    Shape(2, 2, (0, 2, 4)),
    Shape(3, 4, (0, 4)),
    Shape(4, 4, (0,)),
    Shape(7, 8, (0,)),
)
FOUR_UNITS = (Shape(1, 1, (0, 1, 2, 3)), Shape(2, 2, (0, 2)), Shape(4, 4, (0,)))


@cache
def layouts(shapes):
    """Every way to fill one card, wholly or in part, as a count of each shape."""
    whole = shapes[-1]

    def from_unit(unit):
        if unit >= whole.width:
            return {(0,) * len(shapes)}
        found = set(from_unit(unit + 1))
        for index, shape in enumerate(shapes):
            for rest in from_unit(unit + shape.width) if unit in shape.starts else ():
                found.add((*rest[:index], rest[index] + 1, *rest[index + 1 :]))
        return found

    return {counts for counts in from_unit(0) if total(counts, [shape.compute for shape in shapes]) <= whole.compute}


@cache
def can_lay_out(shapes, counts, cards):
    """Whether this many slices of each shape fit on so many cards, given a free choice of places."""
    if not any(counts) or not cards:
        return not any(counts)
    # The cards are alike, so the first may as well take one of the largest slices.
    largest = max(index for index, count in enumerate(counts) if count)
    choices = (one for one in _full(shapes) if one[largest])
    rests = sorted(
        {tuple(max(0, n - on_card) for n, on_card in zip(counts, one, strict=True)) for one in choices}, key=sum
    )
    return any(can_lay_out(shapes, rest, cards - 1) for rest in rests)


@cache
def _full(shapes):
    every = layouts(shapes)
    return [one for one in every if not any(one != other and all(map(int.__le__, one, other)) for other in every)]


def total(counts, amounts):
    return sum(count * amount for count, amount in zip(counts, amounts, strict=True))
