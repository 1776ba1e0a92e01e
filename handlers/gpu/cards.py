"""The cards that can be cut, and the slices that each one offers.

Sources: NVIDIA's MIG user guide and published `nvidia-smi mig -lgip` listings. A size is the lowest usable memory
seen for that profile, which is always below the number in its name. None stands for a size that nobody has published.
What a cluster's own driver publishes takes the place of this table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.scarcity import Scarce, scarcest

GIB = 2**30


@dataclass(frozen=True)
class Card:
    profiles: Mapping[Profile, int | None]
    """Each with its usable memory in bytes."""
    scarce: Scarce = field(default_factory=dict)
    is_partial: bool = False
    """Whether it is known only by the slices that are cut already, which do not tell how large it is."""

    @cached_property
    def compute(self) -> int:
        """The compute units of the whole card."""
        return max(profile.compute for profile in self.profiles)

    @cached_property
    def gb(self) -> int:
        """The most that the names of one card's slices add up to. Names are rounded, so an H200 holds 143, not 141."""
        whole = max(profile.gb for profile in self.profiles)
        units = 8 if self.compute == 7 else self.compute  # of memory
        shapes = {(p.compute, max(1, round(units * p.gb / whole)), p.gb) for p in self.profiles}
        best: dict[tuple[int, int], int] = {}  # by the compute and memory units that are free
        for compute in range(self.compute + 1):
            for memory in range(units + 1):
                fits = [gb + best[compute - c, memory - m] for c, m, gb in shapes if c <= compute and m <= memory]
                best[compute, memory] = max(fits, default=0)
        return best[self.compute, units]


def merged(cards: Sequence[Card]) -> Card:
    """Cards of one model: every profile that some card has, at the lowest size that is known."""
    profiles = sorted({profile for card in cards for profile in card.profiles})
    sizes = {p: min(filter(None, (card.profiles.get(p) for card in cards)), default=None) for p in profiles}
    return Card(sizes, scarcest(card.scarce for card in cards), all(card.is_partial for card in cards))


_Size = tuple[int, float | None]
"""The GB in a profile's name, and its usable GiB."""


def _card(*rows: tuple[int, _Size, str]) -> Card:
    """Each row has compute units, a size, and the suffixes that the profile also comes with."""
    profiles = {}
    for compute, (gb, gib), suffixes in rows:
        for suffix in ("", *suffixes.split()):
            profile = parse_profile(f"{compute}g.{gb}gb{suffix}")
            assert profile
            profiles[profile] = None if gib is None else ceil(gib * GIB)
    return Card(profiles)


def _seven_units(eighth: _Size, quarter: _Size, half: _Size, whole: _Size) -> Card:
    return _card((1, eighth, "+me"), (1, quarter, ""), (2, quarter, ""), (3, half, ""), (4, half, ""), (7, whole, ""))


CARDS: Mapping[str, Card] = {
    "a30-24gb": _card((1, (6, 5.7), "+me"), (2, (12, 11.4), "+me"), (4, (24, 22.8), "")),
    "a100-40gb": _seven_units((5, 4.75), (10, 9.62), (20, 19.5), (40, 39.25)),
    "a100-80gb": _seven_units((10, 9.5), (20, 19.5), (40, 39.25), (80, 78.5)),
    "h100-80gb": _seven_units((10, 9.75), (20, 19.62), (40, 39.5), (80, 79.25)),
    "h100-94gb": _seven_units((12, 10.75), (24, 21.5), (47, 46.12), (94, 92.62)),
    "gh200-96gb": _seven_units((12, 11.0), (24, 23.0), (48, 46.5), (96, 93.0)),
    "h20-96gb": _seven_units((12, None), (24, None), (48, None), (96, None)),
    "h200-141gb": _seven_units((18, 16.0), (35, 32.25), (71, 69.5), (141, 139.75)),
    "gh200-144gb": _seven_units((18, 17.5), (36, 35.25), (72, None), (144, None)),
    "b200-180gb": _seven_units((23, 20.5), (45, 44.25), (90, 89.5), (180, 178.5)),
    "gb200-186gb": _seven_units((23, 22.0), (47, 45.5), (93, None), (186, None)),
    "gb200-189gb": _seven_units((24, 20.0), (47, 45.5), (95, None), (189, None)),  # as older drivers name them
    "b300-269gb": _seven_units((34, None), (67, None), (135, None), (269, None)),
    "gb300-278gb": _seven_units((35, None), (70, None), (139, None), (278, None)),
    "rtx-pro-6000-96gb": _card(
        (1, (24, 23.12), "+me +gfx +me.all -me"), (2, (48, 46.5), "+gfx +me.all -me"), (4, (96, 95.0), "+gfx")
    ),
}
