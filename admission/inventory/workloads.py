"""Kueue's Workloads: the little that is kept of one, and what its manifest says of its state."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from math import ceil
from sys import intern
from typing import NamedTuple

from admission.inventory.clearings import is_marked_movable
from admission.inventory.queues import amount_of
from handlers import Context
from handlers.backends.placeholders import placeholders_in
from handlers.core.template.arithmetic import held_gb
from handlers.core.template.template import Template
from handlers.kube.names import AWAITS_QUEUE, HOLDS, KUEUE, MULTIKUEUE_ORIGIN, WHOLE_GPU
from handlers.kube.objects import condition, controller_of, is_being_deleted, is_true, labels_of, name_of, uid_of
from handlers.kube.quantity import parse_whole
from handlers.kube.selectors import NODE_SELECTOR_TERMS
from handlers.kube.unstructured import Json, dig, items, mapping, text
from handlers.rules.reservation.affinity import MARK
from handlers.rules.reservation.pins import NOTE, Note, is_preempting, note_of

OWN_PRIORITY = "slicetoll.io/own-priority"
"""On a Workload whose priority the controller has raised: the one that it is to get back."""
REQUEUED = "slicetoll.io/requeued"
"""On a Workload that the controller has deactivated, and is to activate again."""
SLICE_NAME = f"{KUEUE}workload-slice-name"
SHORT_OF_QUOTA = re.compile(r"insufficient unused quota for (\S+) in flavor (\S+), (\S+) more needed")
"""In the message of a waiting Workload."""

_NUMBER = re.compile("-?[0-9]{1,10}")

Amounts = tuple[tuple[str, int], ...]
"""By resource. CPU is in thousandths."""
Turn = tuple[int, str, str]
"""A Workload's place in its ClusterQueue. The lowest goes first."""


class Assignment(NamedTuple):
    """What one pod set has reserved in one flavor."""

    pod_set: str
    flavor: str
    pods: int
    amounts: Amounts

    def of(self, pods: int) -> Counter[str]:
        return Counter({name: ceil(amount * pods / self.pods) for name, amount in self.amounts})


class Pin(NamedTuple):
    """The class of GPU models to which the webhook has tied a waiting Workload."""

    turn: Turn
    likeness: int
    """The hash of its note."""
    note: Note


class Workload(NamedTuple):
    api_version: str
    uid: str
    version: str
    generation: int
    owner: tuple[str, str]
    """The kind and name of the job."""
    aliases: tuple[str, ...]
    """What its Pods may know it by, besides its name."""
    local_queue: str
    priority: int
    own_priority: int | None
    is_requeued: bool
    is_active: bool
    is_evicted: bool
    evicted_at: str
    """When it was last evicted, or admitted again after that."""
    created: str
    is_marked_movable: bool
    """On itself or on a template. A mark on its job does not show here."""
    placeholders: tuple[str, ...]
    """The claim templates that Kueue reads whenever it queues it."""

    time_limit: int | None
    """The seconds that Kueue still lets it run, from its admission."""

    # While it has quota reserved.
    cluster_queue: str
    reserved_at: str
    admitted_at: str
    assignments: tuple[Assignment, ...]

    # While it has none.
    turn: Turn
    waits_for_gb: int | None
    """None unless it would take quota if there were any."""
    is_dropped: bool
    """Whether Kueue has preempted it and will not queue it again, as it does where it expects the Pod to end."""
    was_tried: bool
    needs: Amounts
    short_in: frozenset[str]
    """The flavors that would take it, but for quota that is in use."""
    is_counted_by_us: bool
    """Whether it may hold something that the webhook wrote, and can still change."""
    awaits_queue: bool
    selects_nodes: bool
    pin: Pin | None

    @property
    def is_stopping(self) -> bool:
        return self.is_evicted or not self.is_active

    @property
    def true_priority(self) -> int:
        return self.priority if self.own_priority is None else min(self.priority, self.own_priority)


shared = lru_cache(maxsize=4096)(lambda value: value)
"""Gives the first value that was equal to its argument. Workloads and Pods are much alike, so that saves memory."""


def read_workload(workload: Json, context: Context) -> Workload:
    annotations, reserved = mapping(workload, "metadata", "annotations"), condition(workload, "QuotaReserved")
    is_over, own_priority = is_true(workload, "Finished"), text(annotations, OWN_PRIORITY)
    owners, waits = items(workload, "metadata", "ownerReferences"), is_waiting(workload)
    owner = controller_of(workload) or next(iter(owners), None)
    aliases = (*(text(each, "uid") for each in owners), text(annotations, SLICE_NAME))
    shortages = SHORT_OF_QUOTA.findall(text(reserved, "message")) if waits else ()
    is_past = is_over or is_being_deleted(workload)
    templates = [] if is_past else [mapping(each, "template") for each in items(workload, "spec", "podSets")]
    kind = None if is_over or dig(workload, "status", "admission") else context.kinds.of(workload)
    pod_sets = kind.templates_of(workload) if kind else []
    limit, is_admitted = dig(workload, "spec", "maximumExecutionTimeSeconds"), is_true(workload, "Admitted")
    requeued = condition(workload, "Requeued")
    is_copy = MULTIKUEUE_ORIGIN in labels_of(workload)
    is_counted = not is_past and not is_copy and any(_holds_ours(each, context) for each in pod_sets)
    return Workload(
        api_version=intern(text(workload, "apiVersion")),
        uid=uid_of(workload),
        version=text(workload, "metadata", "resourceVersion"),
        generation=dig(workload, "metadata", "generation") or 0,
        owner=(intern(text(owner, "kind") or "Workload"), text(owner, "name") or name_of(workload)),
        aliases=() if is_over else tuple(filter(None, aliases)),
        local_queue=intern(text(workload, "spec", "queueName")),
        priority=dig(workload, "spec", "priority") or 0,
        own_priority=int(own_priority) if _NUMBER.fullmatch(own_priority) else None,
        is_requeued=REQUEUED in annotations,
        is_active=is_active(workload),
        is_evicted=is_true(workload, "Evicted"),
        evicted_at=text(condition(workload, "Evicted"), "lastTransitionTime"),
        created=intern(text(workload, "metadata", "creationTimestamp")),
        is_marked_movable=any(map(is_marked_movable, (workload, *templates))),
        placeholders=shared(tuple(name for each in templates for name in placeholders_in(mapping(each, "spec")))),
        cluster_queue="" if is_over else intern(text(workload, "status", "admission", "clusterQueue")),
        time_limit=limit and limit - (dig(workload, "status", "accumulatedPastExecutionTimeSeconds") or 0),
        reserved_at=text(reserved, "lastTransitionTime"),
        admitted_at=text(condition(workload, "Admitted"), "lastTransitionTime") if is_admitted else "",
        assignments=() if is_over else shared(tuple(_assignments(workload))),
        turn=turn_of(workload),
        waits_for_gb=_requested(workload, pod_sets, context.settings.quota_resource) if waits else None,
        is_dropped=waits and (requeued.get("status"), requeued.get("reason")) == ("False", "Preempted"),
        was_tried=bool(items(workload, "status", "resourceRequests")),
        needs=shared(_needs(workload)) if shortages else (),
        short_in=shared(frozenset(flavor for _, flavor, _ in shortages)),
        is_counted_by_us=is_counted,
        awaits_queue=any(AWAITS_QUEUE in mapping(each.pod_spec, "overhead") for each in pod_sets),
        selects_nodes=is_counted and any(map(_selects_nodes, pod_sets)),
        pin=read_pin(workload) if is_counted else None,
    )


def is_active(workload: Json) -> bool:
    return dig(workload, "spec", "active") is not False


def is_yet_to_reserve(workload: Json) -> bool:
    """Whether it is still to get quota. One that is on hold is, with the counts that it has now."""
    is_over = is_true(workload, "Finished") or not is_active(workload)
    return not is_over and not dig(workload, "status", "admission")


def is_waiting(workload: Json) -> bool:
    """Whether it would take quota if there were any."""
    return is_yet_to_reserve(workload) and condition(workload, "QuotaReserved").get("reason") != "OnHold"


def turn_of(workload: Json) -> Turn:
    """Kueue's default order: by priority, then by age, then by UID. Two kinds of eviction start the age again."""
    since, evicted = text(workload, "metadata", "creationTimestamp"), condition(workload, "Evicted")
    if evicted.get("status") == "True" and evicted.get("reason") in ("PodsReadyTimeout", "AdmissionCheck"):
        since = text(evicted, "lastTransitionTime")
    return -(dig(workload, "spec", "priority") or 0), intern(since), uid_of(workload)


def read_pin(workload: Json) -> Pin | None:
    if not is_waiting(workload) or is_preempting(workload) or not (note := note_of(workload)):
        return None
    return Pin(turn_of(workload), hash(text(workload, "metadata", "annotations", NOTE)), note)


def _holds_ours(pod_set: Template, context: Context) -> bool:
    quota, spec = context.settings.quota_resource, pod_set.pod_spec
    if pod_set.holds(quota) or mapping(spec, "overhead").keys() & {quota, WHOLE_GPU, *HOLDS} or placeholders_in(spec):
        return True
    return context.settings.gpus.charge_whole and bool(pod_set.whole_gpus())


def _selects_nodes(pod_set: Template) -> bool:
    """Whether its user has narrowed the Nodes. The webhook's own terms carry MARK."""
    terms = items(pod_set.pod_spec, *NODE_SELECTOR_TERMS)
    expressions = (each for term in terms for each in items(term, "matchExpressions"))
    return bool(pod_set.pod_spec.get("nodeSelector")) or any(MARK not in items(each, "values") for each in expressions)


def _assignments(workload: Json) -> Iterator[Assignment]:
    """An admission goes on showing the Pods that have ended, or that a resize has removed. They hold no quota."""
    counts = {each["name"]: each.get("count", 1) for each in items(workload, "spec", "podSets")}
    ended = {each["name"]: each["count"] for each in items(workload, "status", "reclaimablePods")}
    for each in items(workload, "status", "admission", "podSetAssignments"):
        wanted = counts.get(each["name"], 0)
        admitted = each.get("count", wanted)
        pods = min(admitted, wanted - ended.get(each["name"], 0))
        flavors, usage = mapping(each, "flavors"), mapping(each, "resourceUsage")
        for flavor in sorted(set(flavors.values())) if pods > 0 else ():
            names = sorted(name for name in usage if flavors.get(name) == flavor)
            amounts = tuple((name, amount_of(name, usage[name]) * pods // admitted) for name in names)
            yield Assignment(each["name"], flavor, pods, amounts)


def _needs(workload: Json) -> Amounts:
    """What it asks for by Kueue's own count. Empty until Kueue's scheduler has looked at it."""
    needs: Counter[str] = Counter()
    for each in items(workload, "status", "resourceRequests"):
        needs.update({name: amount_of(name, amount) for name, amount in mapping(each, "resources").items()})
    return tuple(sorted(needs.items()))


def _requested(workload: Json, pod_sets: list[Template], resource: str) -> int:
    if needs := _needs(workload):
        return dict(needs).get(resource, 0)
    total = 0
    for each in pod_sets:
        overhead = parse_whole(dig(each.pod_spec, "overhead", resource)) or 0
        total += (held_gb(each, resource) + overhead) * (each.count or 0)
    return total
