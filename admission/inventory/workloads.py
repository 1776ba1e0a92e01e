"""What Kueue's Workloads say about quota."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from handlers import Context
from handlers.backends.placeholders import placeholders_in
from handlers.core.template.arithmetic import peak
from handlers.kube.names import RESERVATION
from handlers.kube.objects import condition, is_true, name_of
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.unstructured import Json, dig, items, mapping, parse_object, text

COMPARES_CLAIMS = "Kueue from 0.18.7, 0.19.3 and 0.20 keeps deleting a Workload whose claims are not its job's"
SHORT_OF_QUOTA = re.compile(r"insufficient unused quota for (\S+) in flavor (\S+), (\S+) more needed")
"""In the message of a waiting Workload."""


def is_yet_to_reserve(workload: Json) -> bool:
    """Also one that is on hold, which will ask for quota with the counts that it has now."""
    is_over = is_true(workload, "Finished") or not is_active(workload)
    return not is_over and not dig(workload, "status", "admission")


def is_active(workload: Json) -> bool:
    return dig(workload, "spec", "active") is not False


def is_waiting(workload: Json) -> bool:
    """Whether it would take quota if there were any."""
    return is_yet_to_reserve(workload) and condition(workload, "QuotaReserved").get("reason") != "OnHold"


def has_lost_claims(workload: Json) -> bool:
    """Whether the webhook has taken claims out of it, as it must where no placeholder stands for them."""
    noted = parse_object(text(workload, "metadata", "annotations", RESERVATION))
    pod_sets = (each for each in items(workload, "spec", "podSets") if noted.get(each["name"]))
    return any(not placeholders_in(mapping(each, "template", "spec")) for each in pod_sets)


def requested(workload: Json, resource: str, context: Context) -> int:
    """By Kueue's own count, which a Workload has once the scheduler has looked at it."""
    if counted := items(workload, "status", "resourceRequests"):
        return sum(parse_whole(dig(each, "resources", resource)) or 0 for each in counted)
    total, kind = 0, context.kinds.of(workload)
    for pod_set in kind.templates_of(workload) if kind else ():
        amounts = {}
        for container in pod_set.containers:
            limits, requests = (mapping(container.cursor.data, "resources", key) for key in ("limits", "requests"))
            amounts[container.name] = parse_whole((limits | requests).get(resource)) or 0
        overhead = parse_whole(dig(pod_set.pod_spec, "overhead", resource)) or 0
        total += (peak(pod_set.containers, amounts) + overhead) * (pod_set.count or 0)
    return total


def reserving_pods(workload: Json) -> Iterator[tuple[Json, int, int]]:
    """Each pod set's assignment, with the Pods that were admitted, and how many of those still hold quota.

    An admission goes on showing the Pods that have ended, or that a resize has removed.
    """
    counts = {each["name"]: each.get("count", 1) for each in items(workload, "spec", "podSets")}
    ended = {each["name"]: each["count"] for each in items(workload, "status", "reclaimablePods")}
    for each in () if is_true(workload, "Finished") else items(workload, "status", "admission", "podSetAssignments"):
        wanted = counts.get(each["name"], 0)
        if admitted := each.get("count", wanted):
            yield each, admitted, max(0, min(admitted, wanted - ended.get(each["name"], 0)))


def reserved(workload: Json, flavor: str, resource: str) -> Fraction:
    """What it holds now."""
    total = Fraction()
    for each, admitted, pods in reserving_pods(workload):
        if dig(each, "flavors", resource) == flavor:
            total += Fraction(parse_quantity(dig(each, "resourceUsage", resource)) or 0) * pods / admitted
    return total


def by_name(objects: Iterable[Json]) -> dict[str, Json]:
    return {name_of(obj): obj for obj in objects}
