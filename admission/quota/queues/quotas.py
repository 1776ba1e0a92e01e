"""Each team's quota in one flavor."""

from collections import Counter
from collections.abc import Collection
from math import ceil

from admission.quota.queues.flavors import Flavor
from admission.quota.queues.shares import COMPUTE, Shares, card_quotas, divide, divide_cards
from handlers.gpu.profile import Profile

_IN_BYTES = ("memory", "ephemeral-storage", "hugepages-")
_BINARY = {"Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_FINE_ENOUGH = 8
"""Units for each team, below which a smaller unit is used."""


def team_quotas(
    flavor: Flavor, shares: Shares, quota_resource: str, devices: Collection[Profile] = ()
) -> dict[str, Counter[str]]:
    """`devices` are the profiles whose device resource Kueue counts beside the GB."""
    quotas: dict[str, Counter[str]] = {team: Counter() for team in shares}
    if flavor.card and flavor.cards:
        shares = cards = divide_cards(flavor.cards, shares)  # CPU and memory go with the cards
        quotas = card_quotas(flavor.card, cards, quota_resource)
    for name, total in (flavor.allocatable + flavor.fixed).items():
        sizes = (size for size in _units(name).values() if total % size == 0)
        unit = next((size for size in sizes if total // size >= _FINE_ENOUGH * len(shares)), 1)
        for team, part in divide(total // unit, shares).items():
            quotas[team][name] += part * unit
    for profile in devices:
        if flavor.card and profile in flavor.card.profiles:
            for quota in quotas.values():  # rounded up, so that it is never what runs out
                quota[profile.das_resource] = ceil(quota[COMPUTE] / profile.compute)
    return quotas


def quantity(name: str, amount: int) -> int | str:
    for suffix, size in _units(name).items():
        if amount and amount % size == 0:
            return f"{amount // size}{suffix}" if suffix else amount // size
    return f"{amount}m" if name == "cpu" and amount else amount


def _units(name: str) -> dict[str, int]:
    return {"": 1000} if name == "cpu" else _BINARY if name.startswith(_IN_BYTES) else {}
