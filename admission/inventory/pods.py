"""Pods: the little that is kept of one, and what its manifest says of its state."""

import re
from datetime import datetime
from sys import intern
from typing import NamedTuple

from admission.inventory.clearings import is_marked_movable
from admission.inventory.nodes import changed_at, time_of
from admission.inventory.scheduling import Constraints, read_constraints
from admission.inventory.workloads import SLICE_NAME, shared
from handlers import Context, PodSet, pod_sets
from handlers.backends.claims import templates_by_claim
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import KUEUE, POD_SET, RECORD, WHOLE_GPU
from handlers.kube.objects import (
    condition,
    controller_of,
    has_ended,
    is_being_deleted,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, dig, items, mapping, text

LIVE_PODS = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
_PLACED_PODS = {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}
UNPLACED_PODS = {"fieldSelector": "spec.nodeName=,status.phase=Pending", "labelSelector": POD_SET}
UNQUEUED_PODS = _PLACED_PODS | {"labelSelector": f"!{POD_SET},{KUEUE}managed!=true"}
"""The query for Pods that are on a Node without Kueue having admitted them."""
_NO_DEVICES = re.compile(r"([0-9]+) (?:cannot allocate all claims|timed out trying to allocate devices)")
_GRANDPARENTS = {"jobset.sigs.k8s.io/jobset-name": "JobSet", "leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet"}


class Holder(NamedTuple):
    """A workload, as its user knows it."""

    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, title: str) -> "Holder":
        kind, _, rest = title.partition(" ")
        namespace, _, name = rest.partition("/")
        return cls(namespace, kind, name)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Refusal(NamedTuple):
    """The scheduler has found no Node for a Pod."""

    since: datetime
    nodes_without_devices: int
    """How many Nodes suited it but for its claims."""


class Pod(NamedTuple):
    uid: str
    holder: Holder
    names: tuple[str, ...]
    """The names and UIDs by which its Workload may be found, the surest first."""
    pod_set: str
    node: str
    slices: tuple[Profile, ...]
    """Its first choices, one for each slice, whether or not it was charged."""
    whole: int
    """What it asks for of nvidia.com/gpu."""
    record: str
    claim_templates: tuple[str, ...]
    has_claims: bool
    is_admitted: bool
    claims: tuple[str, ...] | None
    """The names of those that were made for it. None if it has others, or one is still to be made."""
    labels: tuple[tuple[str, str], ...]
    constraints: Constraints
    grace: int
    """In seconds."""
    gone_by: datetime | None
    """The end of its grace period, once it has been deleted."""
    refusal: Refusal | None
    is_marked_movable: bool
    is_replaceable: bool
    """Whether a controller makes another when it is deleted."""

    @property
    def is_terminating(self) -> bool:
        return self.gone_by is not None


def read_pod(pod: Json, context: Context) -> Pod | None:
    """None for one that has ended, or that has nothing to do with Kueue or with GPUs, as most have not."""
    if has_ended(pod):
        return None
    limits = (mapping(each, "resources", "limits") for each in items(pod, "spec", "containers"))
    slices, whole = asked_by(pod, context), sum(parse_whole(each.get(WHOLE_GPU)) or 0 for each in limits)
    if not (slices or whole or is_admitted(pod) or has_claims(pod)):
        return None
    annotations, owner = mapping(pod, "metadata", "annotations"), text(controller_of(pod), "uid")
    names = uid_of(pod), owner, text(annotations, SLICE_NAME), text(annotations, f"{KUEUE}workload")
    return Pod(
        uid=uid_of(pod),
        holder=shared(holder_of(pod)),
        names=tuple(filter(None, names)),
        pod_set=intern(text(labels_of(pod), POD_SET)),
        node=intern(text(pod, "spec", "nodeName")),
        slices=shared(tuple(slices)),
        whole=whole,
        record=shared(text(annotations, RECORD)),
        claim_templates=shared(tuple(filter(None, templates_by_claim(mapping(pod, "spec")).values()))),
        has_claims=has_claims(pod),
        is_admitted=is_admitted(pod),
        claims=_own_claims(pod),
        labels=shared(tuple((intern(key), intern(value)) for key, value in labels_of(pod).items())),
        constraints=read_constraints(pod),
        grace=dig(pod, "spec", "terminationGracePeriodSeconds") or 0,
        gone_by=time_of(text(pod, "metadata", "deletionTimestamp")) if is_being_deleted(pod) else None,
        refusal=_refusal(pod) if is_unschedulable(pod) else None,
        is_marked_movable=is_marked_movable(pod),
        is_replaceable=bool(owner),
    )


def _own_claims(pod: Json) -> tuple[str, ...] | None:
    statuses = items(pod, "status", "resourceClaimStatuses")
    made = tuple(name for each in statuses if (name := text(each, "resourceClaimName")))
    has_others = len(made) < len(items(pod, "spec", "resourceClaims"))
    return None if has_others or dig(pod, "status", "extendedResourceClaimStatus") else made


def _refusal(pod: Json) -> Refusal:
    scheduled = condition(pod, "PodScheduled")
    counts = _NO_DEVICES.findall(text(scheduled, "message").partition(" preemption: ")[0])
    return Refusal(changed_at(scheduled), sum(map(int, counts)))


def is_admitted(pod: Json) -> bool:
    """Whether Kueue manages it, going by the labels that UNQUEUED_PODS selects on."""
    return POD_SET in labels_of(pod) or labels_of(pod).get(f"{KUEUE}managed") == "true"


def is_unschedulable(pod: Json) -> bool:
    scheduled = condition(pod, "PodScheduled")
    is_refused = scheduled.get("status") == "False" and scheduled.get("reason") != "SchedulingGated"
    return is_refused and not dig(pod, "spec", "nodeName")


def has_claims(pod: Json) -> bool:
    return bool(items(pod, "spec", "resourceClaims") or mapping(pod, "status", "extendedResourceClaimStatus"))


def holder_of(pod: Json) -> Holder:
    """The workload that a Pod belongs to. It goes by the Pod alone, so that no owner has to be read."""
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
