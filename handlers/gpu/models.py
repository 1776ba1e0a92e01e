"""Which cards can serve a request, and which of their profiles best answers one for memory."""

from collections.abc import Callable, Collection, Iterable

from handlers.gpu.cards import Card
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest


def can_serve(card: Card, requests: Iterable[SliceRequest]) -> bool:
    """Whether the card has, for every request, its first choice or a fallback."""
    return all(_has_alternative(card, request) for request in requests)


def _has_alternative(card: Card, request: SliceRequest) -> bool:
    if not request.fallbacks and not request.memory:
        return request.slices.keys() <= card.profiles.keys()
    offered = [slices for slices in request.alternatives if slices.keys() <= card.profiles.keys()]
    if not request.memory:
        return bool(offered)
    enough = [has_memory(card, profile, request.memory) for slices in offered for profile in slices]
    # Without the check, a model that was listed later could give less memory under the same name.
    return any(enough) and (request.checks_memory or all(enough))


def has_memory(card: Card, profile: Profile, memory: int) -> bool:
    """Whether the card's slice of this name is known to have so many usable bytes."""
    return (card.profiles.get(profile) or 0) >= memory


def usable_memory(
    cards: Collection[Card], is_allowed: Callable[[Profile], bool], pick: Callable[[int, int], int]
) -> dict[Profile, int]:
    """The usable bytes of each plain profile, or 0 if unknown. One name has different sizes on different cards.

    `pick` is `min` for what a Pod gets on whichever card it lands, and `max` for the most that it can get.
    """
    sizes: dict[Profile, int] = {}
    for card in cards:
        for profile, usable in card.profiles.items():
            if not profile.has_suffix and is_allowed(profile):
                sizes[profile] = pick(usable or 0, sizes.get(profile, usable or 0))
    return sizes


def cost(profile: Profile) -> tuple[int, int]:
    return profile.gb, profile.compute


def cheapest(card: Card, sizes: dict[Profile, int], memory: int) -> Profile | None:
    """`sizes` says which profiles may be chosen, and how much each may be taken to have."""
    enough = (p for p, usable in card.profiles.items() if sizes.get(p, 0) >= memory and (usable or 0) >= memory)
    return min(enough, key=cost, default=None)


def can_be_given(request: SliceRequest, card: Card, is_cut_on_demand: bool) -> list[Choice]:
    """The alternatives of a request by memory that a Pod may end up with on this card.

    The scheduler takes the first that is free. On a card that is cut on demand, the place of a free slice also holds
    any smaller one, so an alternative is never reached if a smaller one comes before it.
    """
    found: list[Choice] = []
    sure: list[Profile] = []
    for choice in request.choices:
        profile = choice.profile
        if profile in card.profiles and not any(_fits_inside(earlier, profile) for earlier in sure):
            found.append(choice)
            if is_cut_on_demand and not profile.has_suffix and has_memory(card, profile, request.memory):
                sure.append(profile)
    return found


def _fits_inside(small: Profile, large: Profile) -> bool:
    return small.gb <= large.gb and small.compute <= large.compute


def nearest(wanted: Profile, offered: Iterable[Profile], most: int = 3) -> list[Profile]:
    """By GB and then by compute. Of two that are equally far, the larger comes first: the job would still fit."""

    def distance(profile: Profile) -> tuple[bool, int, bool, int, str]:
        gb, compute = profile.gb - wanted.gb, profile.compute - wanted.compute
        return profile.has_suffix and not wanted.has_suffix, abs(gb), gb < 0, abs(compute), profile.name

    return sorted(set(offered), key=distance)[:most]
