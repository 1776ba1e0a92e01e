"""Who holds which slice.

A ResourceClaim's allocation is the truth: it alone shows a user's own claim, which fallback was taken, and the place
on the card. A Pod without one, as on DAS or before it is placed, holds what it asks for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.inventory.capacity import Inventory
from handlers import Context, PodSet, pod_sets
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import KUEUE, POD_SET
from handlers.kube.objects import labels_of, name_of, namespace_of, uid_of
from handlers.kube.unstructured import Json, items, mapping, text

UNQUEUED_PODS = {
    "labelSelector": f"!{POD_SET},{KUEUE}managed!=true",
    "fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
}
"""The query for Pods that are on a Node without Kueue having admitted them."""


class Claim(NamedTuple):
    """The little that is kept of a ResourceClaim."""

    namespace: str
    name: str
    consumers: tuple[str, ...]
    """By UID."""
    devices: tuple[tuple[str, str, str], ...]
    """Each by its driver, pool and name. None until it is allocated."""


class HeldSlice(NamedTuple):
    profile: Profile
    gpu: str = ""
    """The name of its card, where the allocator tells."""
    places: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Holding:
    namespace: str
    pod: str
    node: str
    slices: Sequence[HeldSlice]

    @property
    def gb(self) -> int:
        return sum(each.profile.gb for each in self.slices)

    @property
    def compute(self) -> int:
        return sum(each.profile.compute for each in self.slices)


Allocated = Mapping[str, Sequence[HeldSlice]]
"""By the Pod's UID."""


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
    """A claim that Pods share counts for the first. A whole card that could be cut counts as its largest slice."""
    users = {device: claim.consumers[0] for claim in claims if claim.consumers for device in claim.devices}
    driver, found = context.settings.dra.driver, defaultdict(list)
    for gpu in (gpu for each in inventory.nodes for gpu in each.gpus):
        for device in gpu.devices:
            if uid := users.get((driver, gpu.pool, device.name)):
                profiles = (each.profile for each in gpu.devices if each.profile)
                if profile := device.profile or max(profiles, key=lambda p: (p.gb, p.compute), default=None):
                    found[uid].append(HeldSlice(profile, gpu.name, device.places))
    return dict(found)


def holding(pod: Json, allocated: Allocated, context: Context) -> Holding:
    slices = allocated.get(uid_of(pod)) or [HeldSlice(profile) for profile in asked_by(pod, context)]
    return Holding(namespace_of(pod), name_of(pod), text(pod, "spec", "nodeName"), slices)


def asked_by(pod: Json, context: Context) -> list[Profile]:
    """Its first choices, one for each slice, whether or not it was charged."""
    return [p for each in pod_sets(pod, context) for p, count in slices_of(each).items() for _ in range(count)]


def slices_of(pod_set: PodSet) -> dict[Profile, int]:
    return {profile: count for name, count in pod_set.slices.items() if (profile := parse_profile(name))}
