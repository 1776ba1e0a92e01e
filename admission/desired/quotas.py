"""Each team's quota in one flavor.

The four quotas suppose that a card can be cut in any way. Where that is not so, a profile gets a quota of its own,
which the webhook then counts: a card holds one slice with media engines, and a card that is cut already has only the
slices that it has.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import ceil

from admission.desired.flavors import Flavor
from admission.desired.shares import Shares, divide, divide_cards
from admission.inventory.capacity import offer
from admission.inventory.products import has_media_engines, most_on_a_card
from admission.inventory.queues import COMPUTE
from admission.inventory.teams import Team
from handlers import Context
from handlers.gpu.profile import Profile

_IN_BYTES = ("memory", "ephemeral-storage", "hugepages-")
_BINARY = {"Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_FINE_ENOUGH = 8
"""Units for each team, below which a smaller unit is used."""


def scarce_profiles(flavors: Iterable[Flavor], context: Context) -> list[Profile]:
    """Those of which some flavor has fewer than its four quotas would admit."""
    found = {p for f in flavors if f.card and (f.cards or f.cut) for p in f.card.profiles if _is_scarce(f, p)}
    return sorted(filter(context.is_allowed, found))


def team_quotas(
    flavor: Flavor, shares: Shares, context: Context, counted: Mapping[str, Profile] | None = None
) -> dict[str, Counter[str]]:
    """`counted` has the resources that count the slices of one profile."""
    quotas: dict[str, Counter[str]] = {team: Counter() for team in shares}

    def give(name: str, parts: Mapping[str, int], unit: int = 1) -> None:
        for team, part in parts.items():
            quotas[team][name] += part * unit

    for name, each in flavor.per_card.items():
        give(name, divide_cards(_cards_left(flavor, name), each, shares))
    for profile, count in flavor.cut.items():
        for name, each in offer(profile.gb, profile.compute, context).items():
            give(name, divide(count, shares), each)
    gb = {team: quota[context.settings.quota_resource] for team, quota in quotas.items()}
    for name, total in (flavor.allocatable - flavor.held).items():
        sizes = (size for size in _units(name).values() if total % size == 0)
        unit = next((size for size in sizes if total // size >= _FINE_ENOUGH * len(shares)), 1)
        give(
            name, divide(total // unit, gb if flavor.cards and any(gb.values()) else shares), unit
        )  # CPU and memory go with the cards
    for name, profile in (counted or {}).items():
        if flavor.card and profile in flavor.card.profiles and _is_scarce(flavor, profile):
            cards = min(Fraction(flavor.cards_with[profile]), _cards_left(flavor, context.settings.quota_resource))
            give(name, divide_cards(cards, most_on_a_card(flavor.card, profile), shares))
            give(name, divide(flavor.cut[profile], shares))
        else:
            # Never what runs out, even where the model lacks the profile: a request counts each of its fallbacks.
            give(name, {team: ceil(quota[COMPUTE] / profile.compute) for team, quota in quotas.items()})
    return quotas


def cap_quotas(
    flavor: Flavor, teams: Mapping[str, Team], quotas: Mapping[str, Counter[str]]
) -> dict[str, Counter[str]]:
    """Put the teams' caps into their `quotas`. Gives how much of each capped resource a team may borrow."""
    limits: dict[str, Counter[str]] = {name: Counter() for name in teams}
    units = sum(quota[COMPUTE] for quota in quotas.values())
    for profile in {profile for team in teams.values() for profile in team.caps}:
        resource, spare = profile.nvidia_resource, 0
        for name, cap in ((name, team.caps[profile]) for name, team in teams.items() if profile in team.caps):
            quota = quotas[name]
            if not flavor.card or profile not in flavor.card.profiles:
                quota[resource] = ceil(units / profile.compute)  # as a fallback, it must not keep a job off
                continue
            had = quota.get(resource, cap)  # absent unless every team counts it
            quota[resource] = min(cap, had)
            limits[name][resource] = cap - quota[resource]
            spare += had - quota[resource]
        if spare and (uncapped := {name: team.share for name, team in teams.items() if profile not in team.caps}):
            for name, part in divide(spare, uncapped).items():
                quotas[name][resource] += part
    return limits


def quantity(name: str, amount: int) -> int | str:
    for suffix, size in _units(name).items():
        if amount and amount % size == 0:
            return f"{amount // size}{suffix}" if suffix else amount // size
    return f"{amount}m" if name == "cpu" and amount else amount


def _cards_left(flavor: Flavor, resource: str) -> Fraction:
    return max(Fraction(), flavor.cards - Fraction(flavor.held[resource], flavor.per_card[resource] or 1))


def _is_scarce(flavor: Flavor, profile: Profile) -> bool:
    return has_media_engines(profile) or bool(flavor.cut) or flavor.cards_with[profile] < flavor.cards


def _units(name: str) -> dict[str, int]:
    return {"": 1000} if name == "cpu" else _BINARY if name.startswith(_IN_BYTES) else {}
