from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.desired.shares import divide, divide_cards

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
    assert divide(total, shares) == by_the_book(total, shares)


@given(SHARES, st.integers(0, 2**50))
def test_no_team_loses_when_a_large_amount_grows(shares, total):
    before, after = divide(total, shares), divide(total + 1, shares)
    assert sorted(after[team] - before[team] for team in shares) == [0] * (len(shares) - 1) + [1]


@settings(deadline=None)
@given(SHARES, st.integers(0, 12) | st.integers(0, 200), st.sampled_from([1, 3, 4, 7, 24, 80, 143]))
def test_no_team_loses_any_part_of_a_card_when_one_is_added(shares, cards, each):
    before, after = divide_cards(cards, each, shares), divide_cards(cards + 1, each, shares)
    assert all(after[team] >= before[team] for team in shares)
    assert sum(before.values()) == cards * each
    if all((whole := by_the_book(cards, shares)).values()):
        assert before == {team: count * each for team, count in whole.items()}


@pytest.mark.parametrize(
    ("shares", "cards", "gb"),
    [
        ((6, 6, 2), 10, [320, 320, 160]),
        ((6, 6, 2), 11, [400, 320, 160]),
        ((2, 1), 1, [53, 27]),
        ((1, 1, 1), 2, [54, 53, 53]),
        ((19, 1), 2, [154, 6]),
    ],
)
def test_a_team_that_is_due_less_than_half_a_card_gets_that_part(shares, cards, gb):
    assert [*divide_cards(cards, 80, dict(zip("abc", shares, strict=False))).values()] == gb
