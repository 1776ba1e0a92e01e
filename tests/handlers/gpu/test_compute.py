"""The four quotas against a search for a layout."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handlers.gpu.cards import CARDS
from handlers.gpu.compute import COMPUTE_MEASURES, compute_resources
from handlers.gpu.profile import parse_profile
from tests.support.layouts import FOUR_UNITS, SEVEN_UNITS, can_lay_out, layouts, total
from tests.support.strategies import quick

# Cards whose profile names are rounded: the fewest of them whose quotas admit too much, and such a set of slices.
FIRST_TOO_MUCH = {
    "h100-94gb": (6, {"3g.47gb": 12, "1g.12gb": 1}),
    "h200-141gb": (6, {"1g.35gb": 24, "1g.18gb": 1}),
    "b200-180gb": (8, {"1g.45gb": 31, "1g.23gb": 3}),
    "gb200-186gb": (8, {"1g.47gb": 9, "1g.23gb": 47}),
    "gb200-189gb": (8, {"1g.47gb": 32, "1g.24gb": 1}),
    "b300-269gb": (12, {"1g.67gb": 46, "1g.34gb": 5}),
    "gb300-278gb": (18, {"3g.139gb": 35, "1g.35gb": 5}),
}


@cache
def geometry(name):
    """The card's shapes, and the plain profile of each."""
    plain = sorted((p for p in CARDS[name].profiles if not p.has_suffix), key=lambda p: (p.compute, p.gb))
    shapes = SEVEN_UNITS if len(plain) == len(SEVEN_UNITS) else FOUR_UNITS
    assert [profile.compute for profile in plain] == [shape.compute for shape in shapes]
    return shapes, plain


def cost(profile):
    return [profile.gb, *(measure(profile) for measure in COMPUTE_MEASURES.values())]


def quotas(name, cards):
    return [cards * amount for amount in (CARDS[name].gb, *compute_resources(CARDS[name].compute).values())]


def is_within(name, cards, profiles, counts):
    used = (total(counts, amounts) for amounts in zip(*map(cost, profiles), strict=True))
    return all(map(int.__le__, used, quotas(name, cards)))


def fullest_within(left, costs):
    """Every count of each profile that stays within the quotas, with as many of the last as there is room for."""
    first, *others = costs
    most = min(room // amount for room, amount in zip(left, first, strict=True) if amount)
    if not others:
        yield (most,)
    for count in range(most + 1) if others else ():
        rest = [room - count * amount for room, amount in zip(left, first, strict=True)]
        yield from ((count, *counts) for counts in fullest_within(rest, others))


@pytest.mark.parametrize("name", CARDS)
def test_whatever_fits_on_a_card_is_within_its_quotas_and_none_could_be_lower(name):
    """The quotas of several cards are sums, so this holds for any number."""
    shapes, profiles = geometry(name)
    columns = zip(*map(cost, profiles), strict=True)
    assert [max(total(counts, amounts) for counts in layouts(shapes)) for amounts in columns] == quotas(name, 1)


@pytest.mark.parametrize("name", CARDS)
def test_whatever_is_within_the_quotas_of_up_to_five_cards_fits_on_them(name):
    shapes, profiles = geometry(name)
    for cards in range(1, 6):
        every = [counts[::-1] for counts in fullest_within(quotas(name, cards), [*map(cost, profiles[::-1])])]
        assert every
        assert [counts for counts in every if not can_lay_out(shapes, counts, cards)] == []


@quick
@given(
    st.sampled_from(sorted(CARDS.keys() - FIRST_TOO_MUCH.keys())), st.integers(6, 8), st.randoms(use_true_random=True)
)
def test_on_more_cards_the_quotas_fill_up_exactly_when_the_cards_do(name, cards, random):
    shapes, profiles = geometry(name)
    counts, weights = [0] * len(shapes), [random.random() ** 2 + 0.01 for _ in shapes]
    while is_within(name, cards, profiles, counts):
        within = tuple(counts)
        counts[random.choices(range(len(shapes)), weights)[0]] += 1
    assert can_lay_out(shapes, within, cards)
    assert not can_lay_out(shapes, tuple(counts), cards)


@pytest.mark.parametrize("name", FIRST_TOO_MUCH)
def test_rounded_names_add_up_to_a_slice_too_many_on_many_cards(name):
    (shapes, profiles), (cards, slices) = geometry(name), FIRST_TOO_MUCH[name]
    counts = [slices.get(profile.name, 0) for profile in profiles]
    assert is_within(name, cards, profiles, counts)
    assert total(counts, [shape.width for shape in shapes]) > 8 * cards


@pytest.mark.parametrize(("name", "profile"), [("h100-80gb", "1g.10gb+me"), ("a30-24gb", "2g.12gb+me")])
def test_the_quotas_do_not_know_that_a_card_has_one_set_of_media_engines(name, profile):
    assert parse_profile(profile) in CARDS[name].profiles
    assert is_within(name, 1, [parse_profile(profile)], [2])


def test_gb_alone_admits_what_does_not_fit():
    shapes, profiles = geometry("a100-40gb")
    for counts in [(8, 0, 0, 0, 0, 0), (0, 0, 0, 0, 2, 0), (0, 0, 4, 0, 0, 0)]:
        assert total(counts, [profile.gb for profile in profiles]) == CARDS["a100-40gb"].gb
        assert not can_lay_out(shapes, counts, 1)
        assert not is_within("a100-40gb", 1, profiles, counts)
