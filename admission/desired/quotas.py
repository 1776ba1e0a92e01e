"""Each team's nominal quota in one flavor.

What is shared out is the Nodes in service and what is stranded on the others, so a cordon of a full Node moves nothing.
Teams get, in this order: what they have stranded, their floors, and then their shares, up to their ceilings.

The four quotas suppose that a card can be cut in any way. Where that is not so, what is scarce gets a quota of its
own, which the webhook then counts: a card's counters may allow less, and one that is cut already has only its slices.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

from admission.desired.division import Division, Quotas
from admission.desired.flavors import Flavor
from admission.desired.loads import Load
from admission.desired.loans import lend_for_reclaiming
from admission.desired.shares import Stake
from admission.inventory.counters import most_on_a_card
from admission.inventory.queues import StoredQueue
from admission.inventory.terms import Terms
from handlers import Context
from handlers.gpu.compute import COMPUTE
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.scarcity import Scarce, Scarcity, is_shared_counter, scarcest
from handlers.kube.names import WHOLE_GPU


@dataclass(frozen=True, slots=True)
class Team:
    terms: Terms
    queue: StoredQueue | None = None
    """None if it does not exist yet."""
    loads: Mapping[str, Load] = field(default_factory=dict)
    """By flavor."""
    has_cohort: bool = True

    def load(self, flavor: str) -> Load:
        return self.loads.get(flavor) or Load()

    def has(self, flavor: str) -> Counter[str]:
        """Its nominal quota as it is stored."""
        return self.queue.nominal(flavor) if self.queue else Counter()


def scarce_resources(flavors: Sequence[Flavor], context: Context) -> dict[str, Scarcity]:
    """The resources of which some flavor has less than its four quotas would admit."""
    found = scarcest(map(_scarce_in, flavors))
    return {name: found[name] for name in sorted(found) if any(map(context.is_allowed, _profiles(found[name])))}


def team_quotas(
    flavor: Flavor,
    teams: Mapping[str, Team],
    context: Context,
    counted: Scarce | None = None,
    is_settled: bool = True,
) -> Quotas:
    """`counted` has the resources that the queues cover beside the four quotas.

    Unless the teams' terms are settled, they may be half edited. Nobody then loses quota if that could stop a job.
    """
    gb, counted = context.settings.quota_resource, counted or {}
    loads = {name: team.load(flavor.name) for name, team in teams.items()}
    scarce = {name: each for name, each in _scarce_in(flavor).items() if name in counted}
    division = Division(flavor, loads, scarce, context)
    stakes = {name: _stake(team, flavor.name, gb) for name, team in teams.items()}
    quotas = division.by(stakes)
    had = {name: team.has(flavor.name) for name, team in teams.items()}
    if giving_way := _giving_way(had, quotas, loads, division):
        stakes |= _held_to_usable_cards(giving_way, stakes, division)
        quotas = division.by(stakes)
    if not is_settled and _could_stop_a_job(had, quotas, loads, division.totals):
        stakes = {name: stake._replace(kept=had[name][gb]) for name, stake in stakes.items()}
        quotas = division.by(stakes, kept=had)
    keeping = {name for name, team in teams.items() if team.terms.of(flavor.name).lend is not None}
    lendable = {*flavor.allocatable, *filter(is_shared_counter, scarce)} - {WHOLE_GPU}
    lend_for_reclaiming(quotas, loads, gb, lendable, keeping)
    for name in counted.keys() - scarce.keys():
        # Never what runs out, even where the model lacks the profile: a request counts each of its fallbacks.
        for team, quota in quotas.items():
            most = (ceil(quota[COMPUTE] * counted[name].of(p) / p.compute) for p in _profiles(counted[name]))
            quota[name] = max(*most, loads[team].stranded[name])
    return quotas


def _stake(team: Team, flavor: str, gb: str) -> Stake:
    terms = team.terms.of(flavor)
    return Stake(terms.share, has=team.load(flavor).stranded[gb], floor=terms.min or 0, ceiling=terms.max)


def _giving_way(had: Quotas, has: Quotas, loads: Mapping[str, Load], division: Division) -> list[str]:
    """The teams with stranded Pods that are to keep no more idle quota than they will have when those have ended.

    All of them give way if some team would otherwise be put below what it runs, since the room that is lost lay beside
    their Pods. One also does if it has a job that waits for more than its idle quota: Kueue sees the end of a stranded
    Pod before we do, and would let that job preempt for room that is not there.
    """
    gb, hurts = division.gb, _puts_below_use(had, has, loads, division.totals)
    return [
        team
        for team, load in loads.items()
        if load.stranded[gb] and (hurts or any(load.used[gb] + needs[gb] > has[team][gb] for needs in load.waiting))
    ]


def _held_to_usable_cards(teams: list[str], stakes: Mapping[str, Stake], division: Division) -> dict[str, Stake]:
    nothing_stranded = replace(division, loads={name: Load() for name in stakes})
    later = nothing_stranded.by({name: stake._replace(has=0) for name, stake in stakes.items()})
    most = {name: max(later[name][division.gb], division.loads[name].used[division.gb]) for name in teams}
    return {name: stakes[name]._replace(soft_ceiling=most[name]) for name in teams}


def _puts_below_use(had: Quotas, has: Quotas, loads: Mapping[str, Load], resources: Collection[str]) -> bool:
    return any(
        has[team][name] < min(had[team][name], load.used[name]) for team, load in loads.items() for name in resources
    )


def _could_stop_a_job(had: Quotas, has: Quotas, loads: Mapping[str, Load], resources: Collection[str]) -> bool:
    """Whether a team is put below what it runs, or one that waits is given what another has borrowed."""
    borrowed = {name for team, load in loads.items() for name in resources if has[team][name] < load.used[name]}
    return _puts_below_use(had, has, loads, resources) or any(
        has[team][name] > max(had[team][name], load.used[name])
        for team, load in loads.items()
        if load.waiting
        for name in borrowed
    )


def _scarce_in(flavor: Flavor) -> dict[str, Scarcity]:
    """What its cards' counters say, and each profile that only some of its cards can give."""
    scarce = dict(flavor.scarce)
    if not (card := flavor.card):
        return scarce
    for profile in card.profiles:
        if flavor.cut or flavor.cards_with[profile] < flavor.cards:
            scarce[profile.nvidia_resource] = Scarcity(most_on_a_card(card, scarce, profile), {profile.name: 1})
    return scarce


def _profiles(scarcity: Scarcity) -> list[Profile]:
    return [profile for name in scarcity.takes if (profile := parse_profile(name))]
