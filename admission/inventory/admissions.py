"""The little that the controller keeps of Workloads, and of the Pods that Kueue has admitted."""

import re
from collections import Counter
from functools import lru_cache
from math import ceil
from sys import intern
from typing import NamedTuple

from admission.inventory.placement import is_unschedulable
from admission.inventory.teams import amount_of
from admission.inventory.workloads import SHORT_OF_QUOTA, is_active, is_waiting, reserving_pods
from handlers.kube.names import KUEUE, POD_SET
from handlers.kube.objects import condition, controller_of, has_ended, is_being_deleted, is_true, labels_of, uid_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

OWN_PRIORITY = "slicetoll.io/own-priority"
"""On a Workload whose priority the controller has raised: the one that it is to get back."""
REQUEUED = "slicetoll.io/requeued"
"""On a Workload that the controller has deactivated, and is to activate again."""

_SLICE_NAME = f"{KUEUE}workload-slice-name"
_NUMBER = re.compile("-?[0-9]{1,10}")

Amounts = tuple[tuple[str, int], ...]
"""By resource. CPU is in thousandths."""


class Assignment(NamedTuple):
    """What one pod set has reserved in one flavor."""

    pod_set: str
    flavor: str
    pods: int
    amounts: Amounts

    def of(self, pods: int) -> Counter[str]:
        return Counter({name: ceil(amount * pods / self.pods) for name, amount in self.amounts})


class Workload(NamedTuple):
    api_version: str
    uid: str
    version: str
    aliases: tuple[str, ...]
    """What its Pods may know it by, besides its name."""
    local_queue: str
    priority: int
    own_priority: int | None
    is_requeued: bool
    is_active: bool
    is_evicted: bool
    cluster_queue: str
    """Empty unless it has quota reserved."""
    reserved_at: str
    assignments: tuple[Assignment, ...]
    needs: Amounts
    short_in: frozenset[str]
    """The flavors that would take it, but for quota that is in use."""

    @property
    def is_stopping(self) -> bool:
        return self.is_evicted or not self.is_active


class Pod(NamedTuple):
    uid: str
    names: tuple[str, ...]
    """Those that its Workload may go by, the surest first."""
    pod_set: str
    node: str
    has_ended: bool
    is_terminating: bool
    is_unschedulable: bool
    is_replaceable: bool
    """Whether a controller makes another when it is deleted."""


_shared = lru_cache(maxsize=4096)(lambda value: value)  # most Workloads ask for the same


def read_workload(workload: Json) -> Workload:
    annotations, reserved = mapping(workload, "metadata", "annotations"), condition(workload, "QuotaReserved")
    is_over, own_priority = is_true(workload, "Finished"), text(annotations, OWN_PRIORITY)
    owners = [text(each, "uid") for each in items(workload, "metadata", "ownerReferences")]
    shortages = SHORT_OF_QUOTA.findall(text(reserved, "message")) if is_waiting(workload) else ()
    return Workload(
        api_version=intern(text(workload, "apiVersion")),
        uid=uid_of(workload),
        version=text(workload, "metadata", "resourceVersion"),
        aliases=() if is_over else tuple(filter(None, [*owners, text(annotations, _SLICE_NAME)])),
        local_queue=intern(text(workload, "spec", "queueName")),
        priority=dig(workload, "spec", "priority") or 0,
        own_priority=int(own_priority) if _NUMBER.fullmatch(own_priority) else None,
        is_requeued=REQUEUED in annotations,
        is_active=is_active(workload),
        is_evicted=is_true(workload, "Evicted"),
        cluster_queue="" if is_over else intern(text(workload, "status", "admission", "clusterQueue")),
        reserved_at=text(reserved, "lastTransitionTime"),
        assignments=_shared(_assignments(workload)),
        needs=_shared(_needs(workload)) if shortages else (),
        short_in=_shared(frozenset(flavor for _, flavor, _ in shortages)),
    )


def _assignments(workload: Json) -> tuple[Assignment, ...]:
    found = []
    for each, admitted, pods in reserving_pods(workload):
        flavors, usage = mapping(each, "flavors"), mapping(each, "resourceUsage")
        for flavor in sorted(set(flavors.values())) if pods else ():
            names = sorted(name for name in usage if flavors.get(name) == flavor)
            amounts = tuple((name, amount_of(name, usage[name]) * pods // admitted) for name in names)
            found.append(Assignment(each["name"], flavor, pods, amounts))
    return tuple(found)


def _needs(workload: Json) -> Amounts:
    """By Kueue's own count."""
    needs: Counter[str] = Counter()
    for each in items(workload, "status", "resourceRequests"):
        needs.update({name: amount_of(name, amount) for name, amount in mapping(each, "resources").items()})
    return tuple(sorted(needs.items()))


def read_pod(pod: Json) -> Pod:
    annotations, owner = mapping(pod, "metadata", "annotations"), text(controller_of(pod), "uid")
    names = uid_of(pod), owner, text(annotations, _SLICE_NAME), text(annotations, f"{KUEUE}workload")
    return Pod(
        uid=uid_of(pod),
        names=tuple(filter(None, names)),
        pod_set=intern(text(labels_of(pod), POD_SET)),
        node=intern(text(pod, "spec", "nodeName")),
        has_ended=has_ended(pod),
        is_terminating=is_being_deleted(pod),
        is_unschedulable=is_unschedulable(pod),
        is_replaceable=bool(owner),
    )
