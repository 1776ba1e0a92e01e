"""The three resources that, together with GB, say which slices a set of cards can hold.

A card of seven units has room for one slice of four or more units, and for three of two or more. So a slice of `g`
units counts `g`, `g // 2` and `g // 4`, and a card offers the same of its own units: 7, 3 and 1.

What fits on the cards is always within the four. Where a card's counters allow less, as with one set of media engines,
`handlers.gpu.scarcity` adds to them.
"""

from functools import lru_cache

from handlers.gpu.request import Measure

COMPUTE = "slicetoll.io/compute"
COMPUTE_RESOURCES = {COMPUTE: 1, "slicetoll.io/compute-pairs": 2, "slicetoll.io/compute-quads": 4}
"""Each with the compute units that make one of it."""


def compute_resources(units: int) -> dict[str, int]:
    """What one slice of this many units counts, or one such card offers."""
    return {name: units // size for name, size in COMPUTE_RESOURCES.items()}


def _measure(size: int) -> Measure:
    return lru_cache(maxsize=512)(lambda profile: profile.compute // size)


COMPUTE_MEASURES = {name: _measure(size) for name, size in COMPUTE_RESOURCES.items()}
