"""Each team's nominal quota in one flavor.

What is shared out is the Nodes in service and what is stranded on the others, so a cordon of a full Node moves nothing.
Teams get, in this order: what they have stranded, their floors, and then their shares, up to their ceilings.

The four quotas suppose that a card can be cut in any way. Where that is not so, a profile gets a quota of its own,
which the webhook then counts: a card holds one slice with media engines, and a card that is cut already has only the
slices that it has.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import ceil

from admission.desired.division import Division, Quotas
from admission.desired.flavors import Flavor
from admission.desired.loads import Load
from admission.desired.loans import lend_for_reclaiming
from admission.desired.shares import Stake
from admission.desired.teams import Team
from admission.inventory.products import has_media_engines
from admission.inventory.queues import COMPUTE
from handlers import Context
from handlers.gpu.profile import Profile
from handlers.kube.names import WHOLE_GPU


def scarce_profiles(flavors: Iterable[Flavor], context: Context) -> list[Profile]:
    """Those of which some flavor has fewer than its four quotas would admit."""
    found = {p for f in flavors if f.card and (f.cards or f.cut) for p in f.card.profiles if _is_scarce(f, p)}
    return sorted(filter(context.is_allowed, found))


def team_quotas(
    flavor: Flavor,
    teams: Mapping[str, Team],
    context: Context,
    counted: Mapping[str, Profile] | None = None,
    is_settled: bool = True,
) -> Quotas:
    """`counted` has the resources that count the slices of one profile.

    Unless the teams' terms are settled, they may be half edited. Nobody then loses quota if that could stop a job.
    """
    gb, counted = context.settings.quota_resource, counted or {}
    loads = {name: team.load(flavor.name) for name, team in teams.items()}
    scarce = {name: p for name, p in counted.items() if flavor.has(p) and _is_scarce(flavor, p)}
    division = Division(flavor, loads, scarce, context)
    stakes = {name: _stake(team, flavor.name, gb) for name, team in teams.items()}
    quotas = division.by(stakes)
    if tempted := [name for name, load in loads.items() if _is_tempted(load, quotas[name], gb)]:
        stakes |= _held_to_usable_cards(tempted, stakes, division)
        quotas = division.by(stakes)
    had = {name: team.has(flavor.name) for name, team in teams.items()}
    if not is_settled and _could_stop_a_job(had, quotas, loads, division.totals):
        stakes = {name: s._replace(floors=(s.floors[0], had[name][gb], s.floors[-1])) for name, s in stakes.items()}
        quotas = division.by(stakes, kept=had)
    lend_for_reclaiming(quotas, loads, gb, flavor.allocatable.keys() - {WHOLE_GPU})
    for name in counted.keys() - scarce.keys():
        # Never what runs out, even where the model lacks the profile: a request counts each of its fallbacks.
        for team, quota in quotas.items():
            quota[name] = max(ceil(quota[COMPUTE] / counted[name].compute), loads[team].stranded[name])
    return quotas


def _stake(team: Team, flavor: str, gb: str) -> Stake:
    terms = team.terms.of(flavor)
    return Stake(terms.share, (team.load(flavor).stranded[gb], terms.min or 0), terms.max)


def _is_tempted(load: Load, quota: Counter[str], gb: str) -> bool:
    """Whether the end of its stranded Pods could entitle a waiting job to preempt, for room that is not there."""
    return bool(load.stranded[gb]) and any(load.used[gb] + needs[gb] > quota[gb] for needs in load.waiting)


def _held_to_usable_cards(tempted: list[str], stakes: Mapping[str, Stake], division: Division) -> dict[str, Stake]:
    """Kueue sees the end of a stranded Pod before we do. So these keep no idle quota that they would then lose."""
    gb = division.gb
    nothing_stranded = replace(division, loads={name: Load() for name in stakes})
    later = nothing_stranded.by({name: stake._replace(floors=stake.floors[1:]) for name, stake in stakes.items()})
    return {
        name: stakes[name]._replace(soft_ceiling=max(later[name][gb], division.loads[name].used[gb]))
        for name in tempted
    }


def _could_stop_a_job(had: Quotas, has: Quotas, loads: Mapping[str, Load], resources: Iterable[str]) -> bool:
    """Whether a team is put below what it runs, or one that waits is given what another has borrowed."""
    for name in resources:
        borrowers = [team for team, load in loads.items() if has[team][name] < load.used[name]]
        if any(has[team][name] < had[team][name] for team in borrowers):
            return True
        gainers = (team for team, load in loads.items() if has[team][name] > max(had[team][name], load.used[name]))
        if borrowers and any(loads[team].waiting for team in gainers):
            return True
    return False


def _is_scarce(flavor: Flavor, profile: Profile) -> bool:
    return has_media_engines(profile) or bool(flavor.cut) or flavor.cards_with[profile] < flavor.cards
