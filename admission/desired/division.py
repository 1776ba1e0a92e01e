"""Divide all the resources of one flavor by the teams' stakes. CPU, memory and the like go with the cards."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import ceil

from admission.desired.amounts import divide_evenly
from admission.desired.cards import Deal, Holds, deal
from admission.desired.flavors import Flavor
from admission.desired.loads import Load
from admission.desired.shares import Stake, lift, turns
from admission.inventory.node_capacity import offer
from handlers import Context
from handlers.gpu.models import cost
from handlers.gpu.profile import Profile
from handlers.gpu.scarcity import Scarce, is_shared_counter
from handlers.kube.names import WHOLE_GPU

Quotas = dict[str, Counter[str]]
"""By team and resource."""


@dataclass(frozen=True)
class Division:
    flavor: Flavor
    loads: Mapping[str, Load]
    scarce: Scarce
    """The resources, beside the four quotas, that can run out in this flavor."""
    context: Context

    @property
    def gb(self) -> str:
        return self.context.settings.quota_resource

    @cached_property
    def totals(self) -> Counter[str]:
        cut = sum((self._takes(profile, count) for profile, count in self.flavor.cut.items()), Counter[str]())
        return self._on_demand + cut + self._on_nodes + self._stranded

    def by(self, stakes: Mapping[str, Stake], kept: Quotas | None = None) -> Quotas:
        """Stakes are in GB. Each team also gets what it has in `kept`, as far as that goes."""
        quotas = {team: self.loads[team].stranded.copy() for team in stakes}
        dealt = self._deal(stakes) if self._on_demand[self.gb] else None
        for name, parts in dealt.quotas.items() if dealt else ():
            _give(quotas, name, parts)
        for profile in sorted(self.flavor.cut, key=cost, reverse=True):
            for team in islice(turns(self._in_slices(stakes, quotas, profile)), self.flavor.cut[profile]):
                quotas[team] += self._takes(profile, 1)
        shares = {team: stake.share for team, stake in stakes.items() if stake.ceiling != 0}
        for name in self.flavor.allocatable.keys() - (dealt.quotas.keys() if dealt else set()):
            if dealt:
                _give(quotas, name, self._with_the_cards(name, dealt, shares))
            else:
                _put(quotas, name, divide_evenly(name, self.totals[name], shares))
        for name, floors in self._floors(stakes, kept or {}):
            _put(quotas, name, lift({team: quota[name] for team, quota in quotas.items()}, floors, self.totals[name]))
        return quotas

    def _floors(self, stakes: Mapping[str, Stake], kept: Quotas) -> Iterator[tuple[str, dict[str, int]]]:
        """The least that each team must have of a resource, with the floors that matter most coming last.

        The deal alone may miss them, since it goes in steps and looks only at GB.
        """
        in_gb = {team: max(stake.has, stake.kept, stake.floor) for team, stake in stakes.items()}
        if not self.flavor.cut and sum(in_gb.values()) <= self.totals[self.gb]:
            yield self.gb, in_gb
        for name in self.totals if kept else ():
            yield name, {team: quota[name] for team, quota in kept.items()}
        for name in self._stranded:
            yield name, {team: load.stranded[name] for team, load in self.loads.items()}

    @cached_property
    def _stranded(self) -> Counter[str]:
        return sum((load.stranded for load in self.loads.values()), Counter[str]())

    @cached_property
    def _on_nodes(self) -> Counter[str]:
        """What the teams can have of the resources that Nodes offer beside slices."""
        return self.flavor.allocatable - self.flavor.held

    @cached_property
    def _on_demand(self) -> Counter[str]:
        """What the teams can have of the cards in service that are cut on demand."""
        flavor = self.flavor
        left = flavor.on_demand - flavor.held
        for name, each in self.scarce.items() if flavor.cards else ():
            with_it = max((count for profile, count in flavor.cards_with.items() if each.of(profile)), default=0)
            cards = flavor.cards if is_shared_counter(name) else with_it
            left[name] = min(cards * each.most, left[self.gb] * each.most // flavor.per_card[self.gb])
        return left

    def _takes(self, profile: Profile, count: int) -> Counter[str]:
        counts = Counter({name: count * each.of(profile) for name, each in self.scarce.items()})
        return offer(profile.gb, profile.compute, self.context, count) + counts

    def _deal(self, stakes: Mapping[str, Stake]) -> Deal:
        flavor, in_all = self.flavor, self._on_demand
        allowed = [profile for profile in +flavor.cards_with if self.context.is_allowed(profile)]
        smallest = min(allowed, key=cost, default=None)
        least = offer(smallest.gb, smallest.compute, self.context) if smallest else flavor.per_card
        resources = {name: Holds(in_all[name], each, least[name]) for name, each in flavor.per_card.items()}
        for name, each in self.scarce.items():
            # Only what even the most modest slice needs must come with a team's first step.
            resources[name] = Holds(in_all[name], each.most, min(map(each.of, allowed), default=0))
        resources[WHOLE_GPU] = Holds(self._on_nodes[WHOLE_GPU], 1)
        return deal(self.gb, resources, stakes)

    def _in_slices(self, stakes: Mapping[str, Stake], quotas: Quotas, profile: Profile) -> dict[str, Stake]:
        """The stakes, counted in slices of one profile. Each profile begins with another team, to spread the ties."""
        teams = deque(sorted(stakes))
        teams.rotate(-profile.compute)
        return {
            team: stakes[team]
            ._replace(has=quotas[team][self.gb])
            .in_units(
                self.loads[team].stranded[profile.nvidia_resource],
                at_least=lambda gb: ceil(gb / profile.gb),
                at_most=lambda gb: gb // profile.gb,
            )
            for team in teams
        }

    def _with_the_cards(self, name: str, dealt: Deal, shares: Mapping[str, Fraction]) -> Counter[str]:
        """Each Node's part goes to those who got its cards, so that a new Node of any shape takes from nobody."""
        without_cards = sum(allocatable[name] for cards, allocatable in self.flavor.shapes if not cards)
        parts, start = divide_evenly(name, without_cards, shares), 0
        for cards, allocatable in self.flavor.shapes:
            end = start + cards * dealt.steps
            parts += divide_evenly(name, allocatable[name], Counter(dealt.order[start:end]))
            start = end
        total = self._on_nodes[name]
        return parts if parts.total() == total else divide_evenly(name, total, +parts or shares)


def _give(quotas: Quotas, name: str, parts: Mapping[str, int]) -> None:
    for team, part in parts.items():
        quotas[team][name] += part


def _put(quotas: Quotas, name: str, parts: Counter[str]) -> None:
    for team, quota in quotas.items():
        quota[name] = parts[team]
