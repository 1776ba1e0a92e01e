"""Who holds which slice.

A claim's allocation is the truth: it alone shows a user's own claim, which fallback was taken, and the place
on the card. A Pod without one, as before it is placed, holds what it asks for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.inventory.capacity import Inventory
from admission.inventory.devices import Device
from handlers import Context, PodSet, pod_sets
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import KUEUE, POD_SET
from handlers.kube.objects import controller_of, labels_of, name_of, namespace_of, uid_of
from handlers.kube.unstructured import Json, items, mapping, text

PLACED_PODS = {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}
UNQUEUED_PODS = PLACED_PODS | {"labelSelector": f"!{POD_SET},{KUEUE}managed!=true"}
"""The query for Pods that are on a Node without Kueue having admitted them."""
DAS = ""
"""Stands for the driver in its claims."""
_GRANDPARENTS = {"jobset.sigs.k8s.io/jobset-name": "JobSet", "leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet"}


class Claim(NamedTuple):
    """The little that is kept of a ResourceClaim."""

    namespace: str
    name: str
    consumers: tuple[str, ...]
    """By UID."""
    devices: tuple[tuple[str, str, str], ...]
    """Each by its driver, pool and name. None until it is allocated."""
    kind: str = "ResourceClaim"

    @property
    def user(self) -> str:
        """A claim that Pods share counts for the first. One that none has reserved keeps its devices all the same."""
        return self.consumers[0] if self.consumers else f"{self.namespace}/{self.name}"


class HeldSlice(NamedTuple):
    profile: Profile
    node: str = ""
    gpu: str = ""
    """The name of its card. This, the Node and the device are there where the allocator tells."""
    device: Device | None = None

    @property
    def places(self) -> tuple[int, ...]:
        return tuple(sorted(self.device.places)) if self.device else ()


class Holder(NamedTuple):
    """A workload, as its user knows it."""

    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True)
class Holding:
    holder: Holder
    node: str
    slices: Sequence[HeldSlice]
    is_outside: bool = False
    """Whether it is a Pod's that Kueue has not admitted."""
    is_terminating: bool = False

    @property
    def gb(self) -> int:
        return sum(each.profile.gb for each in self.slices)

    @property
    def compute(self) -> int:
        return sum(each.profile.compute for each in self.slices)


Allocated = Mapping[str, Sequence[HeldSlice]]
"""By the claim's user, which is mostly a Pod's UID."""


def is_admitted(pod: Json) -> bool:
    """Whether Kueue has let it through, going by the labels that UNQUEUED_PODS selects on."""
    return POD_SET in labels_of(pod) or labels_of(pod).get(f"{KUEUE}managed") == "true"


def has_claims(pod: Json) -> bool:
    return bool(items(pod, "spec", "resourceClaims") or mapping(pod, "status", "extendedResourceClaimStatus"))


def read_claim(claim: Json) -> Claim:
    results = items(claim, "status", "allocation", "devices", "results")
    devices = tuple((r["driver"], r["pool"], r["device"]) for r in results if not r.get("adminAccess"))
    consumers = tuple(text(each, "uid") for each in items(claim, "status", "reservedFor"))
    return Claim(namespace_of(claim), name_of(claim), consumers, devices)


def allocated_slices(claims: Iterable[Claim], inventory: Inventory, context: Context) -> Allocated:
    """A whole card that could be cut counts as its largest slice."""
    drivers, found = (context.settings.dra.driver, DAS), defaultdict(list)
    users = {device[1:]: claim.user for claim in claims for device in claim.devices if device[0] in drivers}
    for node, gpu in ((each.node.name, gpu) for each in inventory.nodes for gpu in each.gpus):
        for device in gpu.devices:
            if uid := users.get((gpu.pool, device.name)):
                profiles = (each.profile for each in gpu.devices if each.profile)
                if profile := device.profile or max(profiles, key=lambda p: (p.gb, p.compute), default=None):
                    found[uid].append(HeldSlice(profile, node, gpu.name, device))
    return dict(found)


def holding(pod: Json, allocated: Allocated, context: Context) -> Holding:
    slices = allocated.get(uid_of(pod)) or [HeldSlice(profile) for profile in asked_by(pod, context)]
    is_terminating = bool(text(pod, "metadata", "deletionTimestamp"))
    return Holding(holder_of(pod), text(pod, "spec", "nodeName"), slices, not is_admitted(pod), is_terminating)


def without_pods(claims: Iterable[Claim], allocated: Allocated) -> list[Holding]:
    """`allocated` has what no Pod on a Node accounts for."""
    holders = {claim.user: Holder(claim.namespace, claim.kind, claim.name) for claim in claims}
    return [Holding(holders[user], each.node, [each]) for user, slices in allocated.items() for each in slices]


def holder_of(pod: Json) -> Holder:
    """By what the Pod itself says, so that no owner has to be read."""
    labels, owner = labels_of(pod), controller_of(pod)
    kind, name = text(owner, "kind") or "Pod", text(owner, "name") or name_of(pod)
    if kind == "ReplicaSet" and name.endswith(suffix := f"-{labels.get('pod-template-hash')}"):
        kind, name = "Deployment", name.removesuffix(suffix)
    above = ((its_kind, labels[label]) for label, its_kind in _GRANDPARENTS.items() if owner and label in labels)
    return Holder(namespace_of(pod), *next(above, (kind, name)))


def asked_by(pod: Json, context: Context) -> list[Profile]:
    """Its first choices, one for each slice, whether or not it was charged."""
    return [p for each in pod_sets(pod, context) for p, count in slices_of(each).items() for _ in range(count)]


def slices_of(pod_set: PodSet) -> dict[Profile, int]:
    return {profile: count for name, count in pod_set.slices.items() if (profile := parse_profile(name))}
