"""How long kube-scheduler can search for a Pod's slices, and the order in which that is shortest.

Its allocator takes the Pod's claims, and each claim's requests, in order. It tries every free place for a slice, and
goes on to the next slice from each. So on a Node where the last slice finds no place, it tries every way to place all
those before it, while every other Pod waits. No selector or constraint can tell it that these ways are alike.

A slice that only its like follow has few places to try, or there would be room for them all. Any other may have every
place on the Node, since the profile that follows may be missing there. So the slices with the most ways go last.
"""

from collections import defaultdict
from functools import lru_cache
from math import perm, prod

from handlers.core.refusal import Reason, Refused
from handlers.core.template.template import Template
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest, SliceRequests

Alternatives = tuple[Choice, ...]
"""One request of a claim."""

ENDLESS = 10**9
"""Steps are counted no further, so this limit allows any Pod."""
_CARDS, _UNITS = 8, 7
"""The Node that is reckoned with."""


def claim_requests(request: SliceRequest) -> list[Alternatives]:
    """Those of one container's claim, in order."""
    choices = tuple(request.choices)
    if request.fallbacks or len(choices) == 1:
        return [choices]
    return [(choice,) for choice in sorted(choices, key=lambda choice: (_ways(choice, choice.devices), choice))]


def claim_order(requests: SliceRequests) -> list[str]:
    """The containers in the order of their claims. Those that end in the same profiles stand together."""
    if len(requests) < 2:
        return list(requests)
    last = {name: claim_requests(request)[-1] for name, request in requests.items()}
    ways: dict[tuple[Profile, ...], list[int]] = defaultdict(list)
    for alternatives in last.values():
        ways[_profiles(alternatives)].append(sum(_ways(choice, choice.devices) for choice in alternatives))
    total = {profiles: prod(each) for profiles, each in ways.items()}

    def rank(name: str) -> tuple[int, tuple[Profile, ...], int]:
        profiles = _profiles(last[name])
        return total[profiles], profiles, -len(requests[name].slices)

    return sorted(requests, key=rank)


def in_best_order(requests: SliceRequests) -> list[Alternatives]:
    """The requests of all the claims that we give to one Pod."""
    return [each for name in claim_order(requests) for each in claim_requests(requests[name])]


def check_search(template: Template, ordered: list[Alternatives], most: int, remedy: str) -> None:
    """Refuse a Pod whose search can take more than `most` steps."""
    if (steps := most_steps(*ordered)) > most and not _is_for_whole_cards(ordered):
        raise Refused(
            Reason.SLOW_TO_PLACE,
            template.path(),
            "asks for so many slices that kube-scheduler's search for them can hold up every other Pod",
            f"spread them over more Pods, ask for fewer and larger ones, or {remedy}; "
            f"or have an administrator raise dra.maxSearchSteps from {most} to {steps}",
        )


@lru_cache(maxsize=256)
def most_steps(*ordered: Alternatives) -> int:
    """How many slices the allocator may try out on one Node before it gives up. Kubernetes 1.36 needs fewer."""
    steps, is_like_the_rest = 0, True
    needed: dict[Profile, int] = defaultdict(int)
    for alternatives in reversed(ordered):
        is_like_the_rest = is_like_the_rest and _profiles(alternatives) == _profiles(ordered[-1])
        later, steps = steps, 0
        for choice in alternatives:
            needed[choice.profile] += choice.devices
            free = needed[choice.profile] - 1 if is_like_the_rest else None
            ways = [_ways(choice, placed, free) for placed in range(1, choice.devices + 1)]
            steps = min(steps + sum(ways) + ways[-1] * later, ENDLESS)
    return steps


def _is_for_whole_cards(ordered: list[Alternatives]) -> bool:
    """Up to a Node's worth. There is no smaller way to ask, and the search is as long as for any whole GPUs."""
    choices = [choice for alternatives in ordered for choice in alternatives]
    is_one_size = len({choice.profile for choice in choices}) == 1 and choices[0].profile.compute == _UNITS
    return is_one_size and sum(choice.devices for choice in choices) <= _CARDS


def _profiles(alternatives: Alternatives) -> tuple[Profile, ...]:
    return tuple(sorted(choice.profile for choice in alternatives))


def _ways(choice: Choice, placed: int, free: int | None = None) -> int:
    """To place so many of its slices, on a Node that has room for `free` of them, or is empty."""
    on_a_card = max(_UNITS // choice.profile.compute, 1)
    # A card has media engines for one such slice, which can stand in any of its places.
    room, places_each = (_CARDS, on_a_card) if "+me" in choice.profile.name else (_CARDS * on_a_card, 1)
    ways: int = perm(max(room, choice.devices) if free is None else free, placed) * places_each**placed
    return ways
