from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.desired.cards import Holds, deal
from admission.desired.shares import Stake, divide, lift

SHARES = st.lists(
    st.integers(1, 9) | st.fractions(Fraction(1, 100), 100, max_denominator=100), min_size=1, max_size=6
).map(lambda weights: {f"t{index}": weight for index, weight in enumerate(weights)})


def by_the_book(total, shares):
    """Sainte-Laguë's method, one at a time."""
    held = dict.fromkeys(shares, 0)
    for _ in range(total):
        held[min(shares, key=lambda team: (Fraction(2 * held[team] + 1) / shares[team], held[team], team))] += 1
    return held


@given(SHARES, st.integers(0, 60))
def test_whole_things_go_by_sainte_lague(shares, total):
    assert divide(total, shares) == Counter(by_the_book(total, shares))


@given(SHARES, st.integers(0, 2**50))
def test_no_team_loses_when_a_large_amount_grows(shares, total):
    before, after = divide(total, shares), divide(total + 1, shares)
    assert sorted(after[team] - before[team] for team in shares) == [0] * (len(shares) - 1) + [1]


def dealt(cards, shares, gb=80, smallest=10, units=7):
    resources = {"gb": Holds(cards * gb, gb, smallest), "compute": Holds(cards * units, units, 1)}
    resources |= {name: Holds(cards * (units // n), units // n) for name, n in (("pairs", 2), ("quads", 4))}
    quotas = deal("gb", resources, {team: Stake(Fraction(share)) for team, share in shares.items()}).quotas
    return {team: [quotas[name][team] for name in resources] for team in shares}


@settings(deadline=None)
@given(
    SHARES | st.integers(7, 60).map(lambda teams: {f"t{index}": 1 for index in range(teams)}),
    st.integers(0, 12) | st.integers(0, 200),
    st.sampled_from([(24, 6, 4), (40, 5, 7), (80, 10, 7), (143, 18, 7), (183, 23, 7)]),
)
def test_cards_go_in_amounts_that_run_a_slice_and_a_new_one_takes_from_nobody(shares, cards, card):
    gb, smallest, units = card
    before, after = dealt(cards, shares, *card), dealt(cards + 1, shares, *card)
    assert all(new >= old for team in shares for old, new in zip(before[team], after[team], strict=True))
    one_card = [gb, units, units // 2, units // 4]
    assert [sum(each) for each in zip(*before.values(), strict=True)] == [cards * each for each in one_card]
    assert all(four == [0] * 4 or (four[0] >= smallest and four[1] >= 1) for four in before.values())
    if all((whole := by_the_book(cards, shares)).values()):
        assert before == {team: [count * each for each in one_card] for team, count in whole.items()}


@pytest.mark.parametrize(
    ("shares", "cards", "gb"),
    [
        ((6, 6, 2), 10, [320, 320, 160]),
        ((6, 6, 2), 11, [400, 320, 160]),
        ((1, 1), 1, [40, 40]),
        ((2, 1), 1, [50, 30]),
        ((1, 1, 1), 2, [60, 50, 50]),
        ((19, 1), 2, [150, 10]),
    ],
)
def test_a_team_that_is_due_less_than_half_a_card_gets_that_part(shares, cards, gb):
    assert [four[0] for four in dealt(cards, dict(zip("abc", shares, strict=False))).values()] == gb


@given(*[st.dictionaries(st.sampled_from("abcd"), st.integers(0, 50))] * 2, st.integers(0, 30))
def test_lifting_meets_every_floor_that_the_total_allows_and_takes_nobody_below_theirs(parts, floors, spare):
    total = sum(parts.values()) + spare
    lifted = lift(parts, floors, total)
    assert sum(parts.values()) <= lifted.total() <= total
    for team, floor in floors.items():
        assert lifted[team] >= (floor if sum(floors.values()) <= total else min(floor, parts.get(team, 0)))
