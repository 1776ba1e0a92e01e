"""Who holds which slice.

A claim's allocation is the truth: it alone shows a user's own claim, which fallback was taken, and the place
on the card. A Pod without one, as before it is placed, holds what it asks for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.inventory.capacity import Inventory
from admission.inventory.clearings import Hold, read_hold
from admission.inventory.device_requests import Requests, read_requests
from admission.inventory.devices import Device
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.pods import Holder, Pod
from handlers import Context
from handlers.gpu.models import cost
from handlers.gpu.profile import Profile
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.unstructured import Json, items, text

DAS = ""
"""Takes the place of the DRA driver's name in a Claim that was read from DAS."""


class Claim(NamedTuple):
    """The little that is kept of a ResourceClaim."""

    namespace: str
    name: str
    consumers: tuple[str, ...]
    """The UIDs of the Pods that it is reserved for."""
    devices: tuple[tuple[str, str, str], ...]
    """Each by its driver, pool and name. Empty until it is allocated."""
    kind: str = "ResourceClaim"
    requests: Requests | None = None
    """None if they cannot be read."""
    hold: Hold | None = None
    """None unless it is one of the controller's holds."""

    @property
    def user(self) -> str:
        """A claim that Pods share counts for the first. One that none has reserved keeps its devices all the same."""
        return self.consumers[0] if self.consumers else f"{self.namespace}/{self.name}"

    @property
    def holder(self) -> Holder:
        """For a hold, the workload that is to get its devices. For any other claim, the claim itself."""
        record = self.hold.record if self.hold else None
        return Holder.of(record.title) if record else Holder(self.namespace, self.kind, self.name)


class HeldSlice(NamedTuple):
    profile: Profile
    node: str = ""
    gpu: str = ""
    """The name of its card. This, the Node and the device are there where the allocator tells."""
    device: Device | None = None

    @property
    def places(self) -> tuple[int, ...]:
        return tuple(sorted(self.device.places)) if self.device else ()


@dataclass(frozen=True, slots=True)
class Holding:
    holder: Holder
    node: str
    slices: Sequence[HeldSlice]
    is_outside: bool = False
    """Whether it is a Pod's that Kueue has not admitted."""
    is_terminating: bool = False
    pod: str = ""
    """The UID of the Pod whose end frees it, if there is one."""
    is_hold: bool = False
    """Whether it is only kept for the holder, and may overlap slices that are in use."""

    @property
    def gb(self) -> int:
        return sum(each.profile.gb for each in self.slices)

    @property
    def compute(self) -> int:
        return sum(each.profile.compute for each in self.slices)


Allocated = Mapping[str, Sequence[HeldSlice]]
"""By the claim's user, which is mostly a Pod's UID."""


def read_claim(claim: Json, context: Context) -> Claim:
    results = items(claim, "status", "allocation", "devices", "results")
    devices = tuple((r["driver"], r["pool"], r["device"]) for r in results if not r.get("adminAccess"))
    consumers = tuple(text(each, "uid") for each in items(claim, "status", "reservedFor"))
    requests = read_requests(claim, context.settings)
    return Claim(namespace_of(claim), name_of(claim), consumers, devices, requests=requests, hold=read_hold(claim))


def allocated_slices(claims: Iterable[Claim], inventory: Inventory, context: Context) -> Allocated:
    """A whole card that could be cut counts as its largest slice."""
    drivers, found = (context.settings.dra.driver, DAS), defaultdict(list)
    users = {device[1:]: claim.user for claim in claims for device in claim.devices if device[0] in drivers}
    for node, gpu in ((each.node.name, gpu) for each in inventory.nodes for gpu in each.gpus):
        for device in gpu.devices:
            if uid := users.get((gpu.pool, device.name)):
                profiles = (each.profile for each in gpu.devices if each.profile)
                if profile := device.profile or max(profiles, key=cost, default=None):
                    found[uid].append(HeldSlice(profile, node, gpu.name, device))
    return dict(found)


def holdings_of(
    pods: Iterable[Pod], claims: Sequence[Claim], allocated: Allocated, inventory: Inventory
) -> list[Holding]:
    """A Holding for each Pod that is on a Node, and for each device of a claim that has no such Pod."""
    found, placed = [], {pod.uid: pod for pod in pods if pod.node}
    sharing = {claim.user for claim in claims if len(claim.consumers) > 1}
    nodes = {each.node.name: each for each in inventory.nodes}
    for pod in placed.values():
        asked = [*pod.slices, *_behind_the_drivers_back(pod, nodes.get(pod.node))]
        if slices := allocated.get(pod.uid) or [HeldSlice(profile) for profile in asked]:
            alone = "" if pod.uid in sharing else pod.uid
            found.append(Holding(pod.holder, pod.node, slices, not pod.is_admitted, pod.is_terminating, alone))
    holders = {claim.user: claim.holder for claim in claims}
    for user in [user for user in allocated if user not in placed]:
        found += [Holding(holders[user], each.node, [each]) for each in allocated[user]]
    return found


def holds_of(claims: Iterable[Claim], inventory: Inventory, context: Context) -> list[Holding]:
    """The places that the controller keeps for waiting Pods, each under the workload that is to get them."""
    holds = [claim for claim in claims if claim.hold]
    allocated = allocated_slices(holds, inventory, context) if holds else {}
    held = ((claim.holder, allocated[claim.user]) for claim in holds if claim.user in allocated)
    return [Holding(holder, slices[0].node, slices, is_hold=True) for holder, slices in held]


def _behind_the_drivers_back(pod: Pod, node: NodeCapacity | None) -> list[Profile]:
    """Whole cards from a device plugin, on a Node whose cards the DRA driver publishes. Nothing tells which."""
    if not pod.whole or not node or not node.profiles or not node.is_handed_out_twice:
        return []
    return [max(node.profiles, key=cost)] * pod.whole
