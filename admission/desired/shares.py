"""Divide amounts among teams, so that the parts add up to the whole, and no part shrinks when the whole grows.

This is a divisor method, Sainte-Laguë's: things are handed out one at a time, each to the team whose next one comes
first in a fixed order. A larger whole only goes further along that order, so nobody loses.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from heapq import heapify, heapreplace
from math import ceil

Shares = Mapping[str, int | Fraction]
"""By team. At least one is above zero."""

_HALF = Fraction(1, 2)
_Next = Callable[[int], tuple[Fraction, Fraction, int]]
"""From what a team holds: when its next turn is due at a share of 1, what settles a tie, and how much it then gets."""


def divide(total: int, shares: Shares) -> dict[str, int]:
    # Start where the order has certainly got to, since the total may be a number of bytes.
    sure = Fraction(max(0, total - len(shares))) / sum(shares.values())
    held = {team: ceil(sure * share - _HALF) for team, share in shares.items()}
    return _hand_out(total, held, shares, lambda has: (has + _HALF, Fraction(has), 1))


def divide_cards(cards: int | Fraction, each: int, shares: Shares) -> dict[str, int]:
    """A resource of which one card has `each`. It goes in whole cards, unless a team would then get none.

    A team that is due less than half a card gets exactly that part of one. So does everyone of a single card.
    """

    def turn(has: int) -> tuple[Fraction, Fraction, int]:
        if has >= each:
            return has // each + _HALF, Fraction(has // each + 1), each
        part = (has + _HALF) / each
        return min(part, _HALF), part, 1

    total = int(cards * each)
    return _hand_out(total, divide(min(each, total), shares), shares, turn)


def _hand_out(total: int, held: dict[str, int], shares: Shares, turn: _Next) -> dict[str, int]:
    def entry(team: str) -> tuple[Fraction, Fraction, str, int]:
        due, tie, amount = turn(held[team])
        return due / shares[team], tie, team, amount

    waiting, left = [entry(team) for team, share in shares.items() if share], total - sum(held.values())
    heapify(waiting)
    while left:
        *_, team, amount = waiting[0]
        held[team] += min(amount, left)
        left -= min(amount, left)
        heapreplace(waiting, entry(team))
    return held
