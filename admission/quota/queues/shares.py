"""Divide amounts among teams, so that the parts always add up to the whole."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_RESOURCES, compute_resources

Shares = Mapping[str, int | Fraction]
"""By team. At least one is above zero."""

COMPUTE = next(iter(COMPUTE_RESOURCES))


def divide(total: int, shares: Shares) -> dict[str, int]:
    """By largest remainder. Of equal remainders, that of the team with less comes first."""
    whole = sum(shares.values())
    exact = {team: Fraction(total * share) / whole for team, share in shares.items()}
    parts = {team: int(amount) for team, amount in exact.items()}
    order = sorted(shares, key=lambda team: (parts[team] - exact[team], parts[team], team))
    for team in order[: total - sum(parts.values())]:
        parts[team] += 1
    return parts


def divide_cards(count: int, shares: Shares) -> dict[str, Fraction]:
    """The nearest whole numbers, unless a team would get no card at all: then the exact parts."""
    rounded, whole = divide(count, shares), sum(shares.values())
    if all(rounded.values()):
        return {team: Fraction(cards) for team, cards in rounded.items()}
    return {team: Fraction(count * share) / whole for team, share in shares.items()}


def card_quotas(card: Card, cards: Mapping[str, Fraction], quota_resource: str) -> dict[str, Counter[str]]:
    """Each team's GB and compute: those of its whole cards, and its part of the cards that are left."""
    offer = {quota_resource: card.gb} | compute_resources(card.compute)
    quotas = {team: Counter({name: int(part) * n for name, n in offer.items()}) for team, part in cards.items()}
    fractions = {team: part % 1 for team, part in cards.items()}
    if left := int(sum(fractions.values())):
        units = divide(left * card.compute, fractions)
        for name, amount in offer.items():
            # Pairs and quads are of use only to a team that has the units for them.
            for team, part in divide(left * amount, fractions if name == quota_resource else units).items():
                quotas[team][name] += part
    return quotas
