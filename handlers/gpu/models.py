"""Which cards can serve a request, and which of their profiles best answers one for memory."""

from collections.abc import Callable, Collection, Iterable

from handlers.gpu.cards import Card
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest


def can_serve(card: Card, requests: Iterable[SliceRequest]) -> bool:
    """Whether the card has, for every request, its first choice or a fallback."""
    return all(_has_alternative(card, request) for request in requests)


def _has_alternative(card: Card, request: SliceRequest) -> bool:
    offered = [slices for slices in request.alternatives if slices.keys() <= card.profiles.keys()]
    if request.memory and any((card.profiles[p] or 0) < request.memory for slices in offered for p in slices):
        return False  # a model that was listed later, with less memory under the same name
    return bool(offered)


def sure_memory(cards: Collection[Card], is_allowed: Callable[[Profile], bool]) -> dict[Profile, int]:
    """The usable bytes of each plain profile on whichever of the cards it is cut; 0 if any size is unknown.

    A Pod asks for a profile by name, and one name has different sizes on different cards.
    """
    sizes: dict[Profile, int] = {}
    for card in cards:
        for profile, usable in card.profiles.items():
            if not profile.has_suffix and is_allowed(profile):
                sizes[profile] = min(usable or 0, sizes.get(profile, usable or 0))
    return sizes


def cost(profile: Profile) -> tuple[int, int]:
    return profile.gb, profile.compute


def cheapest(card: Card, sizes: dict[Profile, int], memory: int) -> Profile | None:
    return min((profile for profile in card.profiles if sizes.get(profile, 0) >= memory), key=cost, default=None)


def nearest(wanted: Profile, offered: Iterable[Profile], most: int = 3) -> list[Profile]:
    """By GB and then by compute. Of two that are equally far, the larger comes first: the job would still fit."""

    def distance(profile: Profile) -> tuple[bool, int, bool, int, str]:
        gb, compute = profile.gb - wanted.gb, profile.compute - wanted.compute
        return profile.has_suffix and not wanted.has_suffix, abs(gb), gb < 0, abs(compute), profile.name

    return sorted(set(offered), key=distance)[:most]
