"""What a card has less of than the four quotas suppose. `admission.inventory.counters` works it out."""

from collections.abc import Iterable, Mapping

import msgspec

from handlers.gpu.profile import Profile

COUNTER = "slicetoll.io/counter-"
"""Begins the name of a resource that several profiles draw on. One that a single profile takes has that one's name."""
SLICED = f"{COUNTER}sliced-"
"""Begins the name of one that a whole GPU does not count. It keeps slices to the cards that can be cut."""


def is_shared_counter(resource: str) -> bool:
    """Whether it is a counter that slices draw on, and of which a whole GPU takes all."""
    return resource.startswith(COUNTER) and not resource.startswith(SLICED)


class Scarcity(msgspec.Struct, frozen=True):
    """A stored format."""

    most: int
    """What one card has."""
    takes: dict[str, int]
    """What one slice counts, by the name of its profile."""

    def of(self, profile: Profile) -> int:
        return self.takes.get(profile.name, 0)


Scarce = Mapping[str, Scarcity]
"""By the resource that counts it."""


def scarcest(cards: Iterable[Scarce]) -> dict[str, Scarcity]:
    """What holds for all of these cards."""
    found: dict[str, Scarcity] = {}
    for scarce in cards:
        for name, each in scarce.items():
            if name not in found or each.most < found[name].most:
                found[name] = each
    return found
