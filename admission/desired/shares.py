"""Divide amounts among teams, so that the parts add up to the whole, and no part shrinks when the whole grows.

This is a divisor method, Sainte-Laguë's: things are handed out one at a time, each to the team whose next one comes
first in a fixed order. A larger whole only goes further along that order, so nobody loses.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum, auto
from fractions import Fraction
from heapq import heapify, heappop, heappush, heapreplace
from itertools import count
from math import ceil
from typing import NamedTuple

_HALF = Fraction(1, 2)


class Stake(NamedTuple):
    """What one team is due."""

    share: Fraction
    has: int = 0
    """What it holds already. That counts towards all the rest."""
    kept: int = 0
    floor: int = 0
    """Every team gets what it keeps, and then its floor. If those cannot all be met, they shrink in proportion."""
    ceiling: int | None = None
    soft_ceiling: int | None = None
    """It gets more than this only when no other team can take it."""

    def in_units(self, has: int, at_least: Callable[[int], int], at_most: Callable[[int], int]) -> "Stake":
        """The stake in another unit, of which it holds `has`. `at_least` converts floors, and `at_most` ceilings."""
        kept, floor = (has + at_least(max(0, each - self.has)) for each in (self.kept, self.floor))
        ceilings = (self.ceiling, self.soft_ceiling)
        ceiling, soft = (None if each is None else has + at_most(max(0, each - self.has)) for each in ceilings)
        return Stake(self.share, has, kept, floor, ceiling, soft)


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
    A tie goes to the earlier in `stakes`.
    """
    places = {team: place for place, team in enumerate(stakes)}
    has_shares = any(stake.share for stake in stakes.values())
    taken: Counter[str] = Counter()

    def turns_of(teams: Iterable[str], position: int) -> Iterator[_Turn]:
        for team in teams:
            stake = stakes[team]
            due = _due(stake, stake.has + taken[team], steps, is_first_card=position < steps)
            if due and (has_shares or due.rank is not _Rank.WITHOUT_SHARE):
                yield _Turn(due, places[team], team)

    waiting: list[_Turn] = []
    for position in count():
        if position in (0, steps):
            waiting = sorted(turns_of(stakes, position))
        passed_over = []
        while waiting and position % steps >= firsts and not taken[waiting[0].team]:
            passed_over.append(heappop(waiting))
        if passed_over and (not waiting or waiting[0].due.rank > max(_Rank.SHARE, passed_over[0].due.rank)):
            team = passed_over.pop(0).team
        elif waiting:
            team = heappop(waiting).team
        else:
            return
        taken[team] += 1
        for turn in (*passed_over, *turns_of([team], position)):
            heappush(waiting, turn)
        yield team


class _Rank(IntEnum):
    KEPT = auto()
    FLOOR = auto()
    SHARE = auto()
    PAST_SOFT_CEILING = auto()
    WITHOUT_SHARE = auto()
    """What the others may not have must be someone's quota, or nobody could borrow it."""


class _Due(NamedTuple):
    rank: _Rank
    when: float
    """A quotient of two integers is rounded correctly, so equal turns are equal floats."""
    tie: int


class _Turn(NamedTuple):
    due: _Due
    place: int
    team: str


def _due(stake: Stake, has: int, steps: int, is_first_card: bool) -> _Due | None:
    """A thing is due at its middle, divided by the share.

    With 8 steps to a card and a share of 1, the steps of a team's first card are due at 0.5, 1.5, 2.5 and 3.5, and the
    rest at that card's middle, 4. All the steps of its second card are due at 12, and tie, so they come in a row.
    """
    for rank, floor in ((_Rank.KEPT, stake.kept), (_Rank.FLOOR, stake.floor)):
        if has < floor:
            return _Due(rank, (has + 0.5) / floor, has)
    if stake.ceiling is not None and has >= stake.ceiling:
        return None
    if has >= steps:
        card_begins = has // steps * steps
        middle, tie = card_begins + steps / 2, card_begins + steps
    else:
        middle, tie = has + 0.5 if is_first_card else min(has + 0.5, steps / 2), has
    if not stake.share:
        return _Due(_Rank.WITHOUT_SHARE, middle, tie)
    is_past = stake.soft_ceiling is not None and has >= stake.soft_ceiling
    when = int(2 * middle) * stake.share.denominator / stake.share.numerator
    return _Due(_Rank.PAST_SOFT_CEILING if is_past else _Rank.SHARE, when, tie)


def lift(parts: Mapping[str, int], floors: Mapping[str, int], total: int) -> Counter[str]:
    """Raise parts to their floors: from what `total` leaves over, and then from what others have above theirs."""
    short, spare = Counter(floors) - Counter(parts), Counter(parts) - Counter(floors)
    left_over = max(0, total - sum(parts.values()))
    given = min(short.total(), left_over + spare.total())
    return Counter(parts) + divide(given, short) - divide(max(0, given - left_over), spare)
