"""What to do next about a clearing.

Nothing is remembered: the next step follows from the holds, the Workloads and the claims as they are. So a controller
that was killed between any two writes, or a second copy, goes on from the same place. `_STEPS` is in order, and the
first row that applies holds.

A victim is evicted as Kueue evicts for a preemption, by one write to its Workload's status, so there is nothing to
undo. The holds stay until the Pods are bound: the scheduler does not mind that a Pod's allocated claim overlaps one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property

from admission.desired.room.choice import is_on
from admission.desired.room.victims import is_leaving
from admission.inventory.clearings import HoldRecord, Place, Victim, stop_key
from admission.inventory.gauges import gauge_of
from admission.inventory.holdings import Claim
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import NODES, RESOURCE_CLAIMS, WORKLOADS

SETTLING = timedelta(seconds=2)
"""The scheduler may have picked a device just before it saw the hold. By now, it has written that down."""
_TO_WRITE = timedelta(seconds=10)
"""A clearing whose holds are not all there by now was cut short."""
_STALE = timedelta(seconds=30)
"""A choice that nobody has acted on for so long is made again."""
_TO_DESTROY = timedelta(seconds=10)
"""A Pod with no grace period gives up its claim before the kubelet has had its slice destroyed. NVIDIA's driver then
fails to cut the next slice there, and version 0.4.1 fails each later try too."""


class Action(Enum):
    WAIT = auto()
    STOP = auto()
    HAND_OVER = auto()
    RELEASE = auto()
    GIVE_UP = auto()
    """Release, and stop nobody more for this workload for a while."""


@dataclass(frozen=True)
class Clearing:
    snapshot: Snapshot
    holds: Mapping[str, HoldRecord]
    """By the name of the claim."""
    are_allocated: bool

    @property
    def record(self) -> HoldRecord:
        """For what all its holds have in common."""
        return next(iter(self.holds.values()))

    @property
    def age(self) -> timedelta:
        return self.snapshot.now - self.record.since

    @property
    def is_whole(self) -> bool:
        return self.are_allocated and len(self.holds) == self.record.cards

    @cached_property
    def running(self) -> list[Victim]:
        """The victims that have yet to be stopped."""
        found = []
        for victim in self.record.victims:
            now = self.snapshot.items(WORKLOADS).get((victim.namespace, victim.workload))
            is_same = now and now.cluster_queue and (now.uid, now.reserved_at) == (victim.uid, victim.reserved_at)
            if now and is_same and not now.is_stopping:
                found.append(victim)
        return found

    @property
    def has_begun(self) -> bool:
        return len(self.running) < len(self.record.victims) or not self.record.victims

    @property
    def is_wanted(self) -> bool:
        """Whether the waiting Workload still holds its quota."""
        workload = self.snapshot.items(WORKLOADS).get((self.record.namespace, self.record.workload))
        return bool(
            workload and workload.uid == self.record.uid and workload.cluster_queue and not workload.is_stopping
        )

    @cached_property
    def waiting(self) -> list[tuple[HoldRecord, Place, Claim]]:
        """The places whose Pods are still to be bound, and have no other devices."""
        found, namespace = [], self.record.namespace
        for hold in self.holds.values():
            for place in hold.places:
                pod = self.snapshot.pods.get((namespace, place.pod))
                claim = self.snapshot.items(RESOURCE_CLAIMS).get((namespace, place.claim))
                if not pod or pod.node or pod.is_terminating or not claim or place.claim not in (pod.claims or ()):
                    continue
                if not claim.devices or (hold.pool, place.device) in (each[1:] for each in claim.devices):
                    found.append((hold, place, claim))
        return found

    @property
    def has_lost_a_pod(self) -> bool:
        return len(self.waiting) < sum(len(hold.places) for hold in self.holds.values())

    @property
    def to_hand_over(self) -> list[tuple[HoldRecord, Place, Claim]]:
        return [each for each in self.waiting if not each[2].devices]

    @cached_property
    def is_clear(self) -> bool:
        return self._fits(lambda user: False)

    @property
    def destroyed_at(self) -> datetime:
        """By when the slices of the victims with no grace period are gone from their cards."""
        times = [self.record.since]
        for victim in self.record.victims:
            if victim.is_abrupt and (node := self.snapshot.items(NODES).get(("", victim.node))):
                times.append(node.stopped.get(stop_key(victim.title), self.snapshot.now) + _TO_DESTROY)
        return max(times)

    @property
    def will_be_clear(self) -> bool:
        """Once the victims, and the Pods that are on their way out, have gone."""
        going = {uid for victim in self.record.victims for uid in victim.pods}
        staying = {pod.uid for pod in self.snapshot.pods.values() if not is_leaving(self.snapshot, pod)} - going
        staying |= {claim.user for claim in self.snapshot.claims if len(claim.consumers) != 1}
        return self._fits(lambda user: user not in staying)

    def _fits(self, is_gone: Callable[[str], bool]) -> bool:
        """Whether the places that are still to be handed over fit beside all that is allocated."""
        wanted: dict[tuple[str, str], list[str]] = defaultdict(list)
        for hold, place, _ in self.to_hand_over:
            wanted[hold.node, hold.card].append(place.device)
        devices = {key: list(names) for key, names in wanted.items()}
        for user, slices in self.snapshot.allocated.items():
            for each in slices:
                if (each.node, each.gpu) in devices and each.device and not is_gone(user):
                    devices[each.node, each.gpu].append(each.device.name)
        usable = (each for each in self.snapshot.inventory.nodes if each.takes_pods)
        gpus = {(each.node.name, gpu.name): gpu for each in usable for gpu in each.gpus}
        for key, names in devices.items():
            if key not in gpus or not {*wanted[key]} <= {device.name for device in gpus[key].usable}:
                return False
            gauge = gauge_of(gpus[key])
            if gauge.first_short(sum(gauge.takes[name] for name in names)):
                return False
        return True


_STEPS: tuple[tuple[Callable[[Clearing], object], Action, str], ...] = (
    (lambda c: not is_on(c.snapshot), Action.RELEASE, "making room is off"),
    (lambda c: not c.is_wanted or not c.waiting, Action.RELEASE, "no Pod waits for it any more"),
    (lambda c: not c.is_whole and c.age < _TO_WRITE, Action.WAIT, "is being written"),
    (lambda c: not c.is_whole, Action.RELEASE, "it was cut short"),
    (lambda c: c.snapshot.now > c.record.until and c.is_clear, Action.GIVE_UP, "its Pods did not start there"),
    (lambda c: c.snapshot.now > c.record.until, Action.RELEASE, "what is in the way did not end"),
    (lambda c: not c.has_begun and (c.has_lost_a_pod or c.age > _STALE), Action.RELEASE, "the choice is out of date"),
    (lambda c: not c.will_be_clear, Action.RELEASE, "the place is taken, or its card is out of service"),
    (lambda c: c.age < SETTLING, Action.WAIT, "is new"),
    (lambda c: c.is_clear and c.snapshot.now < c.destroyed_at, Action.WAIT, "waits for a slice to be destroyed"),
    (lambda c: c.is_clear and c.to_hand_over, Action.HAND_OVER, "is handed over"),
    (lambda c: c.is_clear, Action.WAIT, "waits for the scheduler to bind its Pods"),
    (lambda c: c.running, Action.STOP, "stops what is in the way"),
    (lambda c: True, Action.WAIT, "waits for what is in the way to end"),
)


def clearings(snapshot: Snapshot, namespace: str) -> list[Clearing]:
    """Only the controller's namespace counts, since a tenant can write anything in their own."""
    holds: dict[str, dict[str, HoldRecord]] = defaultdict(dict)
    unallocated = set()
    for claim in snapshot.all(RESOURCE_CLAIMS):
        if claim.namespace == namespace and claim.hold and (record := claim.hold.record):
            holds[record.id][claim.name] = record
            if not claim.devices:
                unallocated.add(record.id)
    return [Clearing(snapshot, holds[each], each not in unallocated) for each in sorted(holds)]


def next_steps(found: list[Clearing]) -> Iterator[tuple[Clearing, Action, str]]:
    """Two controllers may each have begun a clearing for one Workload. The one that has got further stands."""
    served: set[str] = set()
    for clearing in sorted(found, key=lambda each: not each.has_begun):
        action, why = next((action, why) for applies, action, why in _STEPS if applies(clearing))
        if action not in (Action.RELEASE, Action.GIVE_UP):
            if clearing.record.uid in served:
                action, why = Action.RELEASE, "its Workload has another"
            served.add(clearing.record.uid)
        yield clearing, action, why
