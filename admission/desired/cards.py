"""Deal cards that are cut on demand to teams, in amounts that can run a slice.

A card goes in steps of its smallest slice, which is an eighth of an H100. `turns` says who gets each step. After each
card, its GB, its compute and whatever else it holds go to the teams that are owed the most for their steps. No deal
depends on a later card, so a new card takes nothing from anyone.
"""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from admission.desired.shares import Stake, divide, turns


class Holds(NamedTuple):
    """How much there is of one resource."""

    in_all: int
    on_a_card: int
    in_a_slice: int = 0
    """What the smallest slice needs of it."""


class Deal(NamedTuple):
    quotas: Mapping[str, Mapping[str, int]]
    """By resource and team."""
    order: tuple[str, ...]
    """Who got each step."""
    steps: int
    """Of one card."""


def deal(gb: str, resources: Mapping[str, Holds], stakes: Mapping[str, Stake]) -> Deal:
    """`gb` names the resource that the stakes are in. The quotas leave out what a stake already `has`."""
    return _deal(gb, tuple(resources.items()), tuple(sorted(stakes.items())))


@lru_cache(maxsize=32)  # the controller asks again whenever a job starts or ends
def _deal(gb: str, listed: tuple[tuple[str, Holds], ...], in_gb: tuple[tuple[str, Stake], ...]) -> Deal:
    resources, stakes = dict(listed), dict(in_gb)
    memory = resources[gb]
    steps = round(memory.on_a_card / memory.in_a_slice)
    firsts = min(each.on_a_card // each.in_a_slice for each in resources.values() if each.in_a_slice)
    in_steps = {team: _in_steps(stake, memory, steps) for team, stake in stakes.items()}
    order = tuple(islice(turns(in_steps, steps, firsts), memory.in_all * steps // memory.on_a_card))
    cards = [Counter(order[start : start + steps]) for start in range(0, len(order), steps)]

    quotas = {name: _deal_one(holds, cards, steps) for name, holds in resources.items()}
    _fit_ceilings(quotas[gb], stakes, memory.in_all)
    for name in resources.keys() - {gb}:  # what does not come in step with the GB
        quotas[name] += divide(resources[name].in_all - quotas[name].total(), quotas[gb])
    return Deal(quotas, order, steps)


def _in_steps(stake: Stake, memory: Holds, steps: int) -> Stake:
    def at_least(gb: int) -> int:
        return -(-gb * steps // memory.on_a_card)

    def at_most(gb: int) -> int:
        return at_least(gb) if gb >= memory.in_a_slice else 0

    return stake.in_units(round(stake.has * steps / memory.on_a_card), at_least, at_most)


def _deal_one(holds: Holds, cards: list[Counter[str]], steps: int) -> Counter[str]:
    held: Counter[str] = Counter()
    owed: dict[str, int] = {}  # times `steps`, so that it is a whole number
    left = holds.in_all
    for takers in cards:
        to_deal = min(left, -(-takers.total() * holds.on_a_card // steps))
        left -= to_deal
        for team, taken in takers.items():
            owed[team] = owed.get(team, 0) + taken * holds.on_a_card
        lacking = [team for team in owed if held[team] < holds.in_a_slice]
        while to_deal:
            if lacking:
                team = lacking.pop(0)
                amount = holds.in_a_slice - held[team]
            else:
                team = max(owed, key=owed.__getitem__)
                amount = max(1, owed[team] // steps)
            amount = min(amount, to_deal)
            held[team] += amount
            owed[team] -= amount * steps
            to_deal -= amount
        owed = {team: amount for team, amount in owed.items() if amount}
    return held


def _fit_ceilings(held: Counter[str], stakes: Mapping[str, Stake], in_all: int) -> None:
    """A ceiling need not be a whole number of steps, nor need the total. The odd GB go to a team that has some."""
    most = {team: in_all if s.ceiling is None else max(0, max(s.ceiling, s.kept) - s.has) for team, s in stakes.items()}
    for team in held:
        held[team] = min(held[team], most[team])
    for team in sorted(+held, key=lambda team: (-stakes[team].share, team)):
        held[team] = min(most[team], held[team] + in_all - held.total())
