"""What a card's counters allow, and which quotas it takes to keep Kueue within that.

The scheduler gives out a device if each counter has enough left. Places are counters of 1, and memory and engines are
counters too. A quota is a sum over many cards, so it cannot be a counter itself: two B200s have memory for three
`3g.90gb` between them, and each holds one. So each counter is tried in steps. "Memory, in whole `3g.90gb`" is a sum
that no card can bring above 1. Such a sum becomes a quota if the other quotas would let it be exceeded.

A slice that needs a card of its own also counts what it keeps out of that card. An H100 with a `1g.10gb+me` has one
half left for a `3g.40gb`, so in the sum "places, in halves" that small slice counts 1, and not 0.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from operator import mul, sub
from typing import NamedTuple

from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_RESOURCES, compute_resources
from handlers.gpu.profile import Profile
from handlers.gpu.scarcity import COUNTER, SLICED, Scarce, Scarcity
from handlers.kube.names import OUR_DOMAIN
from handlers.kube.unstructured import content_hash

Amounts = frozenset[tuple[str, int]]
"""By counter."""

PLACE = "memory-slice-"
"""Begins the name of each place's counter."""
_MOST_LAYOUTS = 100_000
"""An H100 has some hundreds."""


def assumed_takes(profile: Profile) -> Amounts:
    """What a slice takes where no counters are published, as under DAS. A card has one set of media engines."""
    return frozenset([("media-engines", 1)] if "+me" in profile.name else [])


def assumed_scarce(card: Card) -> Scarce:
    return {each.nvidia_resource: Scarcity(1, {each.name: 1}) for each in card.profiles if assumed_takes(each)}


def most_on_a_card(card: Card, scarce: Scarce, profile: Profile) -> int:
    if own := scarce.get(profile.nvidia_resource):
        return own.most
    return min(card.compute // profile.compute, card.gb // profile.gb)


def for_slices_alone(card: Card) -> Scarce:
    """A copy of each quota that whole GPUs and slices share, which only slices count."""
    shared = {"gb": Scarcity(card.gb, {p.name: p.gb for p in card.profiles})}
    for name, units in COMPUTE_RESOURCES.items():
        takes = {p.name: p.compute // units for p in card.profiles if p.compute >= units}
        shared[name.removeprefix(OUR_DOMAIN)] = Scarcity(card.compute // units, takes)
    copies = {f"{SLICED}{name}-{content_hash(each.takes, 4)}": each for name, each in shared.items() if each.takes}
    return copies | {n.replace(COUNTER, SLICED): each for n, each in card.scarce.items() if n.startswith(COUNTER)}


class _Sum(NamedTuple):
    weights: tuple[int, ...]
    """For each profile."""
    most: int


@lru_cache(maxsize=64)
def scarce_on(counters: Amounts, devices: tuple[tuple[Profile, Amounts], ...]) -> Scarce | None:
    """The quotas that a card needs beside the four. None if it can be cut in too many ways to tell."""
    profiles = sorted({profile for profile, _ in devices})
    if not (layouts := _layouts(counters, devices, profiles)):
        return None
    card = Card(dict.fromkeys(profiles))

    def summed(weights: Iterable[int]) -> _Sum:
        listed = tuple(weights)
        return _Sum(listed, max(sum(map(mul, listed, layout)) for layout in layouts))

    four = [_Sum(tuple(profile.gb for profile in profiles), card.gb)] + [
        _Sum(tuple(compute_resources(profile.compute)[name] for profile in profiles), most)
        for name, most in compute_resources(card.compute).items()
    ]
    alone = {profile: summed(int(other == profile) for other in profiles) for profile in profiles}
    alone = {profile: each for profile, each in alone.items() if each.most < most_on_a_card(card, {}, profile)}

    def tightened(weights: list[int], without: int | None) -> _Sum:
        weights = [0 if index == without else weight for index, weight in enumerate(weights)]
        most = summed(weights).most
        for index in (profiles.index(profile) for profile, each in alone.items() if each.most == 1):
            weights[index] += most - max(sum(map(mul, weights, layout)) for layout in layouts if layout[index])
        return _Sum(tuple(weights), most)

    known, steps = [*four, *alone.values()], [*_in_steps(devices, profiles)]
    # A slice with no media engines, `-me`, fits where no other does, so each sum is also tried without each of those.
    omitted = [None, *(index for index, profile in enumerate(profiles) if profile.name.endswith("-me"))]
    tried = {tightened(weights, without): counter for counter, weights in steps for without in omitted}
    tried |= {summed(weights): counter for counter, weights in steps}
    needed = [each for each in tried if _can_exceed(each, known)]
    for each in sorted(needed, key=lambda each: (each.most, each.weights), reverse=True):  # keep the simplest
        if not _can_exceed(each, known + [other for other in needed if other != each]):
            needed.remove(each)

    def scarcity(each: _Sum) -> Scarcity:
        return Scarcity(each.most, {p.name: weight for p, weight in zip(profiles, each.weights, strict=True) if weight})

    # Models share counters' names and profiles' names, so only the weights tell two such quotas apart.
    shared = {f"{COUNTER}{tried[each][:40]}-{content_hash(scarcity(each).takes, 4)}": each for each in needed}
    named = {profile.nvidia_resource: each for profile, each in alone.items()} | shared
    return {name: scarcity(each) for name, each in sorted(named.items())}


def _layouts(
    counters: Amounts, devices: Sequence[tuple[Profile, Amounts]], profiles: list[Profile]
) -> set[tuple[int, ...]]:
    """Every way to fill the card, wholly or in part, as a count of each profile. Empty if there are too many."""
    whole = dict(counters)
    found = {((0,) * len(profiles), tuple(whole.values()))}
    for profile, amounts in devices:
        index, takes = profiles.index(profile), [dict(amounts).get(name, 0) for name in whole]
        for counts, before in list(found):
            if min(left := tuple(map(sub, before, takes))) >= 0:
                found.add(((*counts[:index], counts[index] + 1, *counts[index + 1 :]), left))
        if len(found) > _MOST_LAYOUTS:
            return set()
    return {counts for counts, _ in found}


def _in_steps(devices: Sequence[tuple[Profile, Amounts]], profiles: list[Profile]) -> Iterator[tuple[str, list[int]]]:
    """What each profile takes of each counter, in steps of what some profile takes. The places count as one."""
    takes: Mapping[Profile, Counter[str]] = {profile: Counter() for profile in profiles}
    for profile, amounts in dict(devices).items():
        for name, amount in amounts:
            takes[profile]["places" if name.startswith(PLACE) else name] += amount
    for counter in sorted({name for each in takes.values() for name in each}):
        amounts_of = [takes[profile][counter] for profile in profiles]
        for step in sorted(set(amounts_of) - {0}):
            yield counter, [amount // step for amount in amounts_of]


def _can_exceed(wanted: _Sum, quotas: Sequence[_Sum]) -> bool:
    """Whether some number of cards has a mix of slices that is within the quotas and above `wanted`.

    On many cards, the slices per card can be any fractions, so this is a linear program. It is solved by the simplex
    method, with Bland's rule, which cannot cycle. Each row ends with its bound, and the goal with its value so far.
    """
    size = len(wanted.weights)
    rows = [
        [*map(Fraction, each.weights), *(Fraction(other == index) for other in range(len(quotas))), Fraction(each.most)]
        for index, each in enumerate(quotas)
    ]
    goal = [Fraction(-weight) for weight in wanted.weights] + [Fraction()] * (len(quotas) + 1)
    basis = list(range(size, size + len(quotas)))
    while (column := next((index for index, gain in enumerate(goal) if gain < 0), None)) is not None:
        *_, at = min((row[-1] / row[column], basis[i], i) for i, row in enumerate(rows) if row[column] > 0)
        basis[at], pivot = column, [value / rows[at][column] for value in rows[at]]
        for row in (*rows, goal):
            if factor := row[column]:
                row[:] = [value - factor * other if other else value for value, other in zip(row, pivot, strict=True)]
        rows[at] = pivot
    return goal[-1] > wanted.most
