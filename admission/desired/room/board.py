"""The Snapshot as the search sees it: the cards with who is on them, and what each Pod needs of a Node."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from admission.desired.room.cards import Card, Occupant, Want
from admission.desired.room.search import Search
from admission.inventory.device_requests import Alternative
from admission.inventory.holdings import Claim
from admission.inventory.nodes import Node
from admission.inventory.pods import Holder, Pod
from admission.inventory.queues import amount_of
from admission.inventory.room import Held, NodeUse, use_of
from admission.inventory.scheduling import Constraints
from admission.inventory.snapshot import Key, Snapshot
from admission.inventory.sources import BOOKINGS, RESOURCE_CLAIMS
from admission.inventory.workloads import Amounts
from handlers.gpu.profile import Profile


class Board:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        usable = [each for each in snapshot.cards.nodes if each.takes_pods]
        self.uses = use_of(usable, snapshot.holdings)
        self._nodes = {each.node.name: each.node for each in snapshot.inventory.nodes}
        self._suiting: dict[Constraints, frozenset[str]] = {}
        self._free: dict[str, Counter[str]] = {}

    def claims_of(self, key: Key, pod: Pod) -> list[Claim] | None:
        """The Pod's claims. None if one of them is shared, missing or unreadable."""
        claims = [self.snapshot.items(RESOURCE_CLAIMS).get((key[0], name)) for name in pod.claims or ()]
        readable = [each for each in claims if each and each.requests is not None]
        return readable if pod.claims is not None and len(readable) == len(claims) else None

    def want(self, key: Key, pod: Pod, claims: Iterable[Claim]) -> Want:
        requests = tuple(request for claim in claims for request in claim.requests or ())
        return Want(requests, self.suiting(pod.constraints), self.needs(key))

    def needs(self, key: Key) -> Amounts:
        return self.snapshot.items(BOOKINGS)[key].requests

    def suiting(self, constraints: Constraints) -> frozenset[str]:
        """The schedulable Nodes, with GPUs or without, that a Pod's selector, affinity and tolerations allow."""
        if constraints not in self._suiting:
            nodes = (node for node in self._nodes.values() if _is_schedulable(node) and constraints.allow(node))
            self._suiting[constraints] = frozenset(node.name for node in nodes)
        return self._suiting[constraints]

    def free(self, name: str) -> Counter[str]:
        """What a Node has left of CPU, memory and the like."""
        if name not in self._free:
            free = Counter({each: amount_of(each, amount) for each, amount in self._nodes[name].allocatable.items()})
            free.subtract(self._booked[name])
            self._free[name] = free
        return self._free[name]

    @cached_property
    def _booked(self) -> dict[str, Counter[str]]:
        booked: dict[str, Counter[str]] = defaultdict(Counter)
        for (node, requests), pods in Counter(self.snapshot.items(BOOKINGS).values()).items():
            for name, amount in requests:
                booked[node][name] += amount * pods
        return booked


@lru_cache(maxsize=1)
def board_of(snapshot: Snapshot) -> Board:
    return Board(snapshot)


def _is_schedulable(node: Node) -> bool:
    return not node.is_cordoned and not node.trouble


def cards_of(uses: Iterable[NodeUse], occupant: Callable[[Held], Occupant]) -> Mapping[str, Sequence[Card]]:
    """By Node, the cards whose free places are known. One that has a hold is left out, since it cannot have two."""
    return {
        use.capacity.node.name: [
            Card(use.capacity.node.name, card.gpu, [(occupant(h), h.slice.device) for h in card.held if h.slice.device])
            for card in use.cards
            if card.is_known and not card.kept and (card.gpu.counters or not card.gpu.is_on_demand)
        ]
        for use in uses
    }


class Obstruction(NamedTuple):
    """The slices that would have to end for a Pod to fit on one Node."""

    node: str
    in_the_way: Sequence[Held]
    """Empty if there is room now."""
    is_fewest: bool
    """Whether it is certain that no fewer workloads would do."""


def who_is_in_the_way(wanted: Sequence[Profile], uses: Sequence[NodeUse], staying: Holder) -> Obstruction | None:
    """The fewest workloads, whoever they are, whose end lets one Node hold all of `wanted`. None if none is found."""
    occupants: dict[Holder, Occupant] = {}

    def occupant(held: Held) -> Occupant:
        each = occupants.setdefault(held.holder, Occupant(held.holder, size=1, may_preempt=held.holder != staying))
        each.work += held.slice.profile.gb  # of as few workloads, the smallest
        return each

    search = Search(cards := cards_of(uses, occupant))
    requests = tuple((Alternative(profile, count),) for profile, count in Counter(wanted).items())
    if not (found := search.best([Want(requests, frozenset(cards))])):
        return None
    (way,), ending = found.ways, {each.name for each in found.preempted}
    chosen = {spot.card.gpu.name for spot in way.spots}
    on_node = next(use for use in uses if use.capacity.node.name == way.node)
    in_the_way = [held for held in on_node.held if held.holder in ending and held.slice.gpu in chosen]
    is_all_known = all(card.is_known for use in uses for card in use.cards)
    return Obstruction(way.node, in_the_way, search.is_exact and is_all_known)
