"""The smaller requests that would start now in a waiting Workload's place, with its CPU and memory for each Pod."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from admission.desired.room.board import board_of
from admission.diagnosis.family import Family
from admission.diagnosis.outlook.line import Line
from admission.diagnosis.stages.holds import without_our_affinity
from admission.diagnosis.stages.request import asking, profiles_behind
from admission.inventory.gauges import gauge_of
from admission.inventory.node_capacity import offer
from admission.inventory.pods import slices_of
from admission.inventory.products import plain
from admission.inventory.queues import StoredQueue, amount_of
from admission.inventory.room import CardUse, size
from admission.inventory.scheduling import read_constraints
from admission.inventory.sources import CLUSTER_QUEUES, FLAVORS, WORKLOAD_MANIFESTS
from handlers.gpu.profile import Profile
from handlers.kube.unstructured import Json, items, mapping


class Option(NamedTuple):
    pods: int
    profile: Profile


class Instead:
    def __init__(self, family: Family, line: Line, queue: StoredQueue) -> None:
        self._family, self._snapshot, self._queue = family, line.snapshot, queue
        self._gb = family.context.settings.quota_resource
        workload = without_our_affinity(self._snapshot.items(WORKLOAD_MANIFESTS)[line.tried(line.key)])
        requests = {each["name"]: mapping(each, "resources") for each in items(workload, "status", "resourceRequests")}
        self._pods, self._template, self._others = 0, Json(), Counter[str]()
        for each in items(workload, "spec", "podSets"):
            if self._gb in (asked := requests.get(each["name"], {})) and (count := each.get("count", 1)):
                self._pods, self._template = self._pods + count, mapping(each, "template")
                others = asked.keys() - queue.counts - {self._gb}
                self._others |= Counter({name: amount_of(name, asked[name]) // count for name in others})
        self._asked = max((p for each in asking(family) for p in slices_of(each)), key=size, default=None)

    @property
    def is_out_of_quota(self) -> bool:
        """Whether the quota alone shows that nothing would start now, whatever is on the cards."""
        flavors = map(self._snapshot.flavor, self._queue.flavors_with({self._gb}))
        knows_profiles = all(profiles_behind(self._family, each.node_labels) for each in flavors)
        return knows_profiles and not self._best(self._by_quota)

    def now(self) -> list[Option] | None:
        """With nobody stopped. None if that depends on quota or on cards that the account cannot see."""
        if not self._snapshot.has(CLUSTER_QUEUES, FLAVORS):
            return None
        if self.is_out_of_quota:
            return []
        if not self._snapshot.has_all_holdings:
            return None
        if not all(card.is_known for use in board_of(self._snapshot).uses for card in use.cards):
            return None

        def most(flavor: str, profile: Profile) -> int:
            by_quota = self._by_quota(flavor, profile)
            return by_quota and min(by_quota, self._places(flavor, profile))

        return self._best(most)

    def within_own_quota(self) -> list[Option]:
        def most(flavor: str, profile: Profile) -> int:
            unused = self._queue.nominal(flavor)
            unused.subtract({key[1]: each.total for key, each in self._queue.reserved.items() if key[0] == flavor})
            return self._within(flavor, profile, unused.__getitem__)

        return self._best(most) if self._queue.is_sure_of_its_own else []

    def _best(self, most: Callable[[str, Profile], int]) -> list[Option]:
        """The option with the largest slice, and the one with the most Pods. `most` counts the Pods that fit."""
        pods: Counter[Profile] = Counter()
        for flavor, profile in self._offers():
            pods[profile] = max(pods[profile], min(most(flavor, profile), self._pods))
        options = [Option(count, profile) for profile, count in (+pods).items()]
        largest = max(options, key=lambda each: size(each.profile), default=None)
        fullest = max(options, key=lambda each: (each.pods, size(each.profile)), default=None)
        return [each for each in dict.fromkeys((largest, fullest)) if each]

    def _offers(self) -> Iterator[tuple[str, Profile]]:
        if not self._asked or not self._snapshot.has(FLAVORS):
            return
        for flavor in self._queue.quotas:
            for profile in plain(profiles_behind(self._family, self._snapshot.flavor(flavor).node_labels)):
                if size(profile) <= size(self._asked) and self._family.context.is_allowed(profile):
                    yield flavor, profile

    def _by_quota(self, flavor: str, profile: Profile) -> int:
        tree, name = self._snapshot.quota_tree, self._queue.name
        return self._within(flavor, profile, lambda resource: tree.room(name, (flavor, resource)).free)

    def _within(self, flavor: str, profile: Profile, left: Callable[[str], int]) -> int:
        """How many Pods the quota that is left has room for."""
        context = self._family.context
        card = context.models.get(self._snapshot.flavor(flavor).node_labels.get(context.settings.gpus.node_label, ""))
        scarce = {name: each.of(profile) for name, each in card.scarce.items()} if card else {}
        price = {**offer(profile.gb, profile.compute, context), **scarce, profile.nvidia_resource: 1, **self._others}
        covered = self._queue.quotas[flavor]
        return _times(((name, amount) for name, amount in price.items() if name in covered), left)

    def _places(self, name: str, profile: Profile) -> int:
        """How many Pods the flavor's Nodes have room for, on their cards and in their CPU and memory."""
        board, flavor, spec = board_of(self._snapshot), self._snapshot.flavor(name), mapping(self._template, "spec")
        admitted = {
            "nodeSelector": {**mapping(spec, "nodeSelector"), **flavor.node_labels},
            "tolerations": [*items(spec, "tolerations"), *flavor.tolerations],
        }
        suiting, total = board.suiting(read_constraints({"spec": spec | admitted})), 0
        for use in board.uses:
            if (node := use.capacity.node.name) in suiting:
                by_node = _times([*self._others.items(), ("pods", 1)], board.free(node).__getitem__)
                total += min(by_node, sum(_on_card(card, profile) for card in use.cards))
        return total


def _times(needs: Iterable[tuple[str, int]], left: Callable[[str], int]) -> int:
    return max(0, min((left(name) // amount for name, amount in needs if amount), default=0))


def _on_card(card: CardUse, profile: Profile) -> int:
    """Each takes the first free device, as in the scheduler."""
    gauge, used, count = gauge_of(card.gpu), card.used, 0
    for device in gauge.usable.get(profile, ()):
        if gauge.has_room(used, device.name):
            used, count = used + gauge.takes[device.name], count + 1
    return count
