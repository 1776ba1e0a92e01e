"""Divide amounts among teams, so that the parts add up to the whole, and no part shrinks when the whole grows.

This is a divisor method, Sainte-Laguë's: things are handed out one at a time, each to the team whose next one comes
first in a fixed order. A larger whole only goes further along that order, so nobody loses.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from heapq import heapify, heappop, heappush, heapreplace
from itertools import count
from math import ceil
from typing import NamedTuple

_HALF = Fraction(1, 2)


class Stake(NamedTuple):
    """What one team is due."""

    share: Fraction
    floors: tuple[int, ...] = ()
    """Every team gets its first before any gets its second. Those that cannot all be met shrink in proportion."""
    ceiling: int | None = None
    soft_ceiling: int | None = None
    """It gets more than this only when no other team can take it."""


def divide(total: int, shares: Mapping[str, int | Fraction]) -> Counter[str]:
    """Nobody gets anything if no share is above zero."""
    shares = {team: share for team, share in shares.items() if share > 0}
    if len(shares) < 2:
        return Counter(dict.fromkeys(shares, total))
    # Start where the order has certainly got to, since the total may be a number of bytes.
    sure = Fraction(max(0, total - len(shares))) / sum(shares.values())
    held = Counter({team: ceil(sure * share - _HALF) for team, share in shares.items()})

    def turn(team: str) -> tuple[Fraction, int, str]:
        return (held[team] + _HALF) / shares[team], held[team], team

    waiting = [turn(team) for team in shares]
    heapify(waiting)
    for _ in range(total - held.total()):
        team = waiting[0][-1]
        held[team] += 1
        heapreplace(waiting, turn(team))
    return held


def turns(stakes: Mapping[str, Stake], steps: int = 1, firsts: int = 1) -> Iterator[str]:
    """Who gets each step of each card, for as long as any team may have more. Stakes are in steps.

    A card has `steps` of them, of which only `firsts` can run a slice by themselves, so the rest go to teams that have
    some already. A team gets whole cards, unless it is due less than half of one. A single card goes by shares alone.
    """
    held = dict.fromkeys(stakes, 0)
    waiting: list[_Turn] = []
    for position in count():
        if position in (0, steps):
            due = (_turn(team, stake, held[team], steps, position < steps) for team, stake in stakes.items())
            waiting = sorted(filter(None, due))
        passed_over = []
        while waiting and position % steps >= firsts and not held[waiting[0].team]:
            passed_over.append(heappop(waiting))
        if not waiting and not passed_over:
            return
        team = heappop(waiting).team if waiting else passed_over.pop(0).team
        held[team] += 1
        for turn in filter(None, [*passed_over, _turn(team, stakes[team], held[team], steps, position < steps)]):
            heappush(waiting, turn)
        yield team


class _Turn(NamedTuple):
    rank: int
    due: float
    """A quotient of two integers is rounded correctly, so equal turns are equal floats."""
    tie: int
    team: str


def _turn(team: str, stake: Stake, has: int, steps: int, is_first_card: bool) -> _Turn | None:
    for rank, floor in enumerate(stake.floors):
        if has < floor:
            return _Turn(rank - len(stake.floors), (2 * has + 1) / floor, has, team)
    if not stake.share or (stake.ceiling is not None and has >= stake.ceiling):
        return None
    if has >= steps:  # all the steps of a card are due at once
        half_steps, tie = (2 * (has // steps) + 1) * steps, (has // steps + 1) * steps
    else:
        half_steps, tie = (2 * has + 1 if is_first_card else min(2 * has + 1, steps)), has
    is_last = stake.soft_ceiling is not None and has >= stake.soft_ceiling
    return _Turn(int(is_last), half_steps * stake.share.denominator / stake.share.numerator, tie, team)


def lift(parts: Mapping[str, int], floors: Mapping[str, int], total: int) -> Counter[str]:
    """Raise parts to their floors: from what `total` leaves over, and then from what others have above theirs."""
    short, spare = Counter(floors) - Counter(parts), Counter(parts) - Counter(floors)
    left_over = max(0, total - sum(parts.values()))
    given = min(short.total(), left_over + spare.total())
    return Counter(parts) + divide(given, short) - divide(max(0, given - left_over), spare)
