"""Divide all the resources of one flavor by the teams' stakes. CPU, memory and the like go with the cards."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from admission.desired.amounts import divide_evenly
from admission.desired.cards import Deal, Holds, deal
from admission.desired.flavors import Flavor
from admission.desired.loads import Load
from admission.desired.shares import Stake, lift, turns
from admission.inventory.node_capacity import offer
from admission.inventory.products import most_on_a_card
from handlers import Context
from handlers.gpu.models import cost
from handlers.gpu.profile import Profile
from handlers.kube.names import WHOLE_GPU

Quotas = dict[str, Counter[str]]
"""By team and resource."""


@dataclass(frozen=True)
class Division:
    flavor: Flavor
    loads: Mapping[str, Load]
    scarce: Mapping[str, Profile]
    """The resources that count a profile of which there can be too few."""
    context: Context

    @property
    def gb(self) -> str:
        return self.context.settings.quota_resource

    @cached_property
    def totals(self) -> Counter[str]:
        cut = sum((self._takes(profile, count) for profile, count in self.flavor.cut.items()), Counter[str]())
        return self._on_demand + cut + (self.flavor.allocatable - self.flavor.held) + self._stranded

    def by(self, stakes: Mapping[str, Stake], kept: Quotas | None = None) -> Quotas:
        """Stakes are in GB. Each team also gets what it has in `kept`, as far as that goes."""
        quotas: Quotas = {team: Counter() for team in stakes}
        dealt = self._deal(stakes) if self._on_demand[self.gb] else None
        for name, parts in dealt.quotas.items() if dealt else ():
            _give(quotas, name, parts)
        if not dealt:
            for team, load in self.loads.items():
                quotas[team] += Counter({name: load.stranded[name] for name in self.totals.keys() - self._on_nodes})
        for profile in sorted(self.flavor.cut, key=cost, reverse=True):
            left = {team: _in_slices(stake, quotas[team][self.gb], profile) for team, stake in stakes.items()}
            for team in islice(turns(left), self.flavor.cut[profile]):
                quotas[team] += self._takes(profile, 1)
        for name in self._on_nodes - (dealt.quotas.keys() if dealt else set()):
            _give(quotas, name, self._with_the_cards(name, dealt, stakes, quotas))
        for name, floors in self._floors(stakes, kept or {}):
            parts = lift({team: quota[name] for team, quota in quotas.items()}, floors, self.totals[name])
            for team, quota in quotas.items():
                quota[name] = parts[team]
        return quotas

    def _floors(self, stakes: Mapping[str, Stake], kept: Quotas) -> Iterator[tuple[str, dict[str, int]]]:
        """Dealing meets these in steps, and for GB alone. The most binding come last."""
        in_gb = {team: max(stake.floors, default=0) for team, stake in stakes.items()}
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
    def _on_nodes(self) -> set[str]:
        """The resources that Nodes offer, and cards do not."""
        return set(self.flavor.allocatable)

    @cached_property
    def _on_demand(self) -> Counter[str]:
        """What the teams can have of the cards in service that are cut on demand."""
        flavor = self.flavor
        left = Counter({name: each * flavor.cards for name, each in flavor.per_card.items()}) - flavor.held
        for name, profile in self.scarce.items():
            if flavor.card and flavor.cards:
                most = most_on_a_card(flavor.card, profile)
                left[name] = min(flavor.cards_with[profile] * most, left[self.gb] * most // flavor.per_card[self.gb])
        return left

    def _takes(self, profile: Profile, count: int) -> Counter[str]:
        counts = Counter({name: count for name, each in self.scarce.items() if each == profile})
        return offer(profile.gb, profile.compute, self.context, count) + counts

    def _deal(self, stakes: Mapping[str, Stake]) -> Deal:
        flavor, in_all = self.flavor, self._on_demand + self._stranded
        smallest = min(filter(self.context.is_allowed, +flavor.cards_with), key=cost, default=None)
        least = offer(smallest.gb, smallest.compute, self.context) if smallest else flavor.per_card
        resources = {name: Holds(in_all[name], each, least[name]) for name, each in flavor.per_card.items()}
        for name, profile in self.scarce.items():
            resources[name] = Holds(in_all[name], most_on_a_card(flavor.card, profile) if flavor.card else 0)
        if WHOLE_GPU in self.totals:
            resources[WHOLE_GPU] = Holds(self.totals[WHOLE_GPU], 1)
        return deal(self.gb, resources, stakes)

    def _with_the_cards(
        self, name: str, dealt: Deal | None, stakes: Mapping[str, Stake], quotas: Quotas
    ) -> Counter[str]:
        """Each Node's part goes to those who got its cards, so that a new Node of any shape takes from nobody."""
        parts: Counter[str] = Counter()
        if dealt:
            parts.update({team: load.stranded[name] for team, load in self.loads.items()})
            start = self._stranded[self.gb] * dealt.steps // self.flavor.per_card[self.gb]
            for cards, allocatable in self.flavor.shapes:
                end = start + cards * dealt.steps
                parts += divide_evenly(name, allocatable[name], Counter(dealt.order[start:end]))
                start = end
        if parts.total() == self.totals[name]:
            return parts
        shares = {team: stake.share for team, stake in stakes.items() if stake.ceiling != 0}
        with_slices = {team: quota[self.gb] for team, quota in quotas.items() if quota[self.gb] and team not in shares}
        return divide_evenly(name, self.totals[name], +parts or shares or with_slices)


def _give(quotas: Quotas, name: str, parts: Mapping[str, int]) -> None:
    for team, part in parts.items():
        quotas[team][name] += part


def _in_slices(stake: Stake, has: int, profile: Profile) -> Stake:
    """What is left of a stake in GB, for a team that has some already."""
    floors = tuple(-(-(floor - has) // profile.gb) for floor in stake.floors)
    return Stake(stake.share, floors, None if stake.ceiling is None else (stake.ceiling - has) // profile.gb)
