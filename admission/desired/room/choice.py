"""The clearing for one waiting Workload. The controller carries it out, and `explain` tells of it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from admission.desired.loads import Admitted
from admission.desired.room.board import board_of, cards_of
from admission.desired.room.cards import Card
from admission.desired.room.search import Search
from admission.desired.room.victims import OVERDUE, Victims, lately_stopped, title_of
from admission.desired.room.waiters import waiting_pods
from admission.inventory.clearings import HoldRecord, Place, Victim, stop_key
from admission.inventory.snapshot import Snapshot
from admission.output.wording import listed
from handlers.kube.unstructured import content_hash

_TO_START = timedelta(minutes=1)
"""What a clearing may take beside grace periods: for Kueue to stop the victims, and the scheduler to bind the Pods."""


def is_on(snapshot: Snapshot) -> bool:
    settings = snapshot.settings
    return settings.make_room and settings.mode == "enforce" and snapshot.context.backend.uses_claims


def flavors_of(waiter: Admitted, gb: str) -> set[str]:
    """The flavors that give GB to its pod sets that have a Pod without a Node."""
    pod_sets = {pod.pod_set for pod in waiter.pods.values() if not pod.node}
    return {
        each.flavor for each in waiter.workload.assignments if each.pod_set in pod_sets and gb in dict(each.amounts)
    }


def choose(snapshot: Snapshot, waiter: Admitted) -> list[HoldRecord]:
    """A hold for each card. Empty if nobody is in the way, or no permitted choice gives each waiting Pod a place."""
    board, flavors = board_of(snapshot), flavors_of(waiter, snapshot.settings.quota_resource)
    has_failed = stop_key(failure_title(title_of(waiter))) in lately_stopped(snapshot)
    if has_failed or not flavors or not (pods := waiting_pods(board, waiter)):
        return []
    victims = Victims(board, waiter, flavors)
    found = Search(cards_of(board.uses, victims.occupant), board.free, victims.is_allowed).best([p.want for p in pods])
    if not found or not (ended := found.moved | found.preempted):
        return []

    places: dict[Card, list[Place]] = defaultdict(list)
    for waiting, way in zip(pods, found.ways, strict=True):
        claims = [claim.name for claim in waiting.claims for _ in claim.requests or ()]
        for spot in way.spots:
            place = Place(waiting.key[1], claims[spot.request], spot.alternative.request, spot.device.name)
            places[spot.card].append(place)
    stopped, until = [], snapshot.now
    for occupant in sorted(ended, key=lambda each: str(each.name)):
        if each := victims.workloads.get(occupant):
            here = [pod for pod in each.pods.values() if pod.node in {card.node for card in places}]
            node, uids = min(pod.node for pod in here), tuple(sorted(pod.uid for pod in here))
            identity = *each.key, each.workload.uid, each.workload.reserved_at
            is_abrupt = any(pod.grace == 0 for pod in here)
            stopped.append(Victim(*identity, title_of(each), node, uids, occupant in found.moved, is_abrupt))
            until = max(until, snapshot.now + timedelta(seconds=max(pod.grace for pod in each.pods.values())))
        else:
            until = max(until, victims.leaving[occupant].gone_by or until)
    devices = sorted([card.node, card.gpu.name, place.device] for card in places for place in places[card])
    return [
        HoldRecord(
            id=content_hash([waiter.workload.uid, devices], 12),
            namespace=waiter.key[0],
            workload=waiter.key[1],
            uid=waiter.workload.uid,
            title=title_of(waiter),
            flavor=min(flavors),
            since=snapshot.now,
            until=until + OVERDUE + _TO_START,
            cards=len(places),
            victims=tuple(stopped),
            node=card.node,
            pool=card.gpu.pool,
            card=card.gpu.name,
            places=tuple(its_places),
        )
        for card, its_places in places.items()
    ]


def failure_title(title: str) -> str:
    """What is noted on a Node when a workload got its places and did not start, so that nobody more stops for it."""
    return f"for {title}"


def stops_of(victims: Iterable[Victim]) -> str:
    """As in "move Job a/tune and preempt Job b/sweep"."""
    return listed(dict.fromkeys(f"{'move' if each.is_moved else 'preempt'} {each.title}" for each in victims), 8)
