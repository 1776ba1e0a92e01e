"""Where the cards cannot give the teams what their annotations ask for."""

from collections.abc import Iterator
from typing import NamedTuple

from admission.desired.held import on_cards
from admission.desired.quotas import team_quotas
from admission.desired.sharing import Sharing
from admission.inventory.terms import MAX, MIN, SHARE
from admission.output.wording import listed
from handlers import Context


class Shortfall(NamedTuple):
    cause: str
    remedy: str


def shortfalls(shared: Sharing, context: Context) -> Iterator[Shortfall]:
    gb = context.settings.quota_resource
    flavors = [flavor for flavor in shared.flavors if on_cards(flavor, context)[gb] > flavor.held[gb]]
    without_any = set(shared.teams) if flavors else set()
    for flavor in flavors:
        quotas = {name: quota[gb] for name, quota in team_quotas(flavor, shared.teams, context).items()}
        floors = {name: team.terms.of(flavor.name).min or 0 for name, team in shared.teams.items()}
        without_any -= {name for name, amount in quotas.items() if amount}
        if short := [
            f"{name} gets {quotas[name]} of {floor} GB" for name, floor in floors.items() if quotas[name] < floor
        ]:
            yield Shortfall(
                f"the floors in {flavor.model} come to {sum(floors.values())} GB and the teams have"
                f" {sum(quotas.values())}, so {listed(short, 8)}",
                f"lower {MIN} for that model, or add cards",
            )
        if quotas and not any(quotas.values()):
            cause = f"no team has quota in {flavor.model}, so its cards stand idle"
            yield Shortfall(cause, f"give one a {SHARE} of that model, and a {MAX} that holds a slice")
    if without_any:
        yield Shortfall(
            f"no slice is left for {listed(sorted(without_any), 50)}, which can only borrow, and reclaim nothing",
            f"raise their {SHARE}, give them a {MIN}, or add cards",
        )
