"""A Workload for which no flavor has room: by how much, and who holds the quota.

Kueue's message on the Workload says which case it is. A tenant, who cannot read the cohort, has the amounts from
there too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from fractions import Fraction
from typing import NamedTuple

from admission.desired.advice import WHOLE_GPUS_NEED
from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, ok, warning
from admission.diagnosis.obstacles import left_out
from admission.diagnosis.remedies import raise_quota
from admission.diagnosis.stages.holds import recount
from admission.diagnosis.stages.request import asking
from admission.diagnosis.views import cohort_around
from admission.inventory.flavors import CPU_FLAVOR
from admission.inventory.pods import Holder
from admission.inventory.queues import StoredQueue, amount_of
from admission.inventory.sources import CLUSTER_QUEUES, WORKLOADS
from admission.inventory.workloads import SHORT_OF_QUOTA
from admission.output.wording import counted, listed
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.scarcity import COUNTER
from handlers.kube.names import AWAITS_QUEUE, DAS_SLICE, FITS_NO_NODE, GPU_MEMORY, NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.objects import condition
from handlers.kube.quantity import format_bytes, parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text

_UNCOVERED = re.compile(r"resource (\S+) unavailable in ClusterQueue")
_TOO_LARGE = re.compile(r"insufficient quota for (\S+) in flavor (\S+), [^>,]*> maximum capacity \((\S+?)\)")
_OTHER_MODEL = re.compile(r"flavor (\S+) doesn't match node affinity")
_TAINTED = re.compile(r"untolerated taint \{?([^\s=:]+).*? in flavor ([^\s,;]+)")


class Shortage(NamedTuple):
    resource: str
    flavor: str
    amount: Fraction


def waits_for_others(workload: Json) -> bool:
    return bool(SHORT_OF_QUOTA.search(_message(workload)))


def lacks_quota(workload: Json) -> bool:
    return waits_for_others(workload) or bool(_TOO_LARGE.search(_message(workload)))


def of(family: Family, workload: Json) -> Finding | None:
    message, name = _message(workload), text(workload, "spec", "queueName")
    local, queue = (family.local_queues or {}).get(name), family.queue_behind(name)
    target = local.cluster_queue if local else ""
    where = f"ClusterQueue {target}" if target else "its ClusterQueue"
    if uncovered := _UNCOVERED.search(message):
        if _is_runtimes(family, workload, uncovered[1]):
            return warning(
                f"Its TrainingRuntime asks for {uncovered[1]}, which slicetoll cannot charge there.",
                "create it again with the slice in spec.trainer.resourcesPerNode, and none in another container",
            )
        is_counted = uncovered[1] in COMPUTE_RESOURCES or uncovered[1].startswith((NVIDIA_SLICE, COUNTER))
        if is_counted or uncovered[1] in (FITS_NO_NODE, AWAITS_QUEUE):
            return warning(f"It was counted before {where} or its Nodes changed.", recount(workload))
        told = f"It needs {uncovered[1]}, which {where} does not cover, so it is never admitted."
        return warning(told, _to_cover(uncovered[1], queue))
    too_large = _shortages(_TOO_LARGE, message)
    hopeless = {each.flavor for each in too_large}
    if in_use := [each for each in _shortages(SHORT_OF_QUOTA, message) if each.flavor not in hopeless]:
        in_use = _short_now(family, workload, target, {each.flavor for each in in_use}) or in_use
        remedy = f"wait for a running job to end, ask for less, or {raise_quota(queue)}"
        if "Pending the preemption" in message:
            remedy = "wait; Kueue is preempting other workloads to make room"
        return ok(f"It waits for quota in {where}.", remedy, [*_in_use(family, in_use, target)])
    # A flavor with none of a resource, such as one for Nodes without GPUs, was never meant for this.
    empty = {each.flavor for each in too_large if not each.amount}
    if limits := [each for each in too_large if each.flavor not in empty]:
        return _beyond_the_limits(family, limits, where, queue)
    if tainted := _TAINTED.search(message):
        told = f"It does not tolerate the taint {tainted[1]} of the flavor {tainted[2]}, and no other flavor fits."
        return warning(told, "add the toleration, if those Nodes are meant for you")
    return _none_at_all(family, too_large, _OTHER_MODEL.findall(message), where)


def _short_now(family: Family, workload: Json, target: str, flavors: set[str]) -> list[Shortage]:
    """What it lacks in these flavors now, or nothing if that is not known. Kueue's message may be old, or partial."""
    if not family.snapshot.has(CLUSTER_QUEUES) or not (queue := family.snapshot.queues.get(target)):
        return []
    asked = [mapping(each, "resources") for each in items(workload, "status", "resourceRequests")]
    needs: Counter[str] = Counter()
    for each in [each for each in asked if family.context.settings.quota_resource in each] or asked:
        needs.update({name: amount_of(name, amount) for name, amount in each.items()})
    found = []
    for flavor, name in queue.by_key:
        short = needs[name] - family.snapshot.quota_tree.room(target, (flavor, name)).free
        if flavor in flavors and needs[name] and short > 0:
            found.append(Shortage(name, flavor, Fraction(short, amount_of(name, 1))))
    return found if {each.flavor for each in found} == flavors else []


def _is_runtimes(family: Family, workload: Json, resource: str) -> bool:
    """Whether a TrainJob's runtime put this slice in a container. The webhook's own counts are in the overhead."""
    specs = (dig(each, "template", "spec") for each in items(workload, "spec", "podSets"))
    containers = (each for spec in specs for key in ("initContainers", "containers") for each in items(spec, key))
    is_asked = any(resource in mapping(each, "resources", "limits") for each in containers)
    is_train_job = any(each["kind"] == "TrainJob" for each in family.lineage)
    return is_asked and is_train_job and resource.startswith(NVIDIA_SLICE)


def _message(workload: Json) -> str:
    return text(condition(workload, "QuotaReserved"), "message")


def _to_cover(resource: str, queue: StoredQueue | None) -> str:
    if resource.startswith(DAS_SLICE):
        exclude = f"have an administrator add {DAS_SLICE} to resources.excludeResourcePrefixes in Kueue's settings"
        return f"ask for a profile that the queue's GPUs have; if they have this one, {exclude}"
    cover = f"have an administrator make the queue cover {resource}"
    if queue and queue.is_followed:
        cover = f"have an administrator see that a Node offers {resource}, and the queue then covers it by itself"
    near = get_close_matches(resource, [GPU_MEMORY, f"{NVIDIA_SLICE}1g.10gb"], n=1, cutoff=0.75)
    meant = GPU_MEMORY if near == [GPU_MEMORY] else f"{NVIDIA_SLICE}<profile>"
    return f"if you meant {meant}, create it again with that; otherwise {cover}" if near else cover


def _beyond_the_limits(family: Family, limits: list[Shortage], where: str, queue: StoredQueue | None) -> Finding:
    limits = [found[0] for found in _by_flavor(family, limits).values()]
    most = listed(f"{_amount(family, each.resource, each.amount)} in the flavor {each.flavor}" for each in limits)
    told, less = f"That is more than {where} can ever give, even by borrowing: at most {most}.", "ask for less"
    inventory = family.inventory if queue else None
    nodes = {e.flavor: inventory.matching(family.snapshot.flavor(e.flavor).node_labels) for e in limits if inventory}
    if lost := left_out(each for found in nodes.values() for each in found):
        remedy = f"{less}, or have an administrator mend those, and see that the quota follows"
        return warning(told, remedy, [f"Some cards cannot be used ({'; '.join(lost[:4])})."])
    if all(0 < sum(n.most(each.resource) for n in nodes.get(each.flavor, ())) <= each.amount for each in limits):
        return warning(told, less, ["The cards hold no more than that."])
    return warning(told, f"{less}, or {raise_quota(queue)}")


def _none_at_all(family: Family, zeros: list[Shortage], other_models: list[str], where: str) -> Finding | None:
    zeros = [each for each in zeros if each.flavor != CPU_FLAVOR] or ([] if other_models else zeros)
    lacking = [*dict.fromkeys(each.resource for each in zeros if not each.amount)]
    has_gb = family.context.settings.quota_resource not in lacking
    if WHOLE_GPU in lacking and not other_models:
        told = f"There is no quota at all for {WHOLE_GPU} in {where}."
        if family.inventory and any(each.withholds_whole for each in family.inventory.nodes):
            remedy = f"ask for a slice, or have an administrator {WHOLE_GPUS_NEED}; then see that the quota follows"
            return warning(told, remedy, ["This cluster cannot serve that resource through DRA."])
        return warning(told, "ask for a slice, or have an administrator run `slicetoll doctor`")
    if has_gb and (barred := [name.removeprefix(NVIDIA_SLICE) for name in lacking if name.startswith(NVIDIA_SLICE)]):
        told = f"There is no quota for {listed(barred)} in {where}: its cards are cut otherwise, or it is forbidden."
        return warning(told, "create it again without that profile, among its fallbacks too")
    if other_models:
        profiles = listed(dict.fromkeys(name for each in asking(family) for name in each.slices))
        needs = f"a GPU model with {profiles} that it may use" if profiles else "Nodes that it may use"
        return warning(
            f"No flavor of {where} has {needs}. Kueue ruled out {listed(dict.fromkeys(other_models))}.",
            "ask for a profile of those models, look over its node selector and affinity, or use another queue",
        )
    told = f"There is no quota at all for {listed(lacking)} in {where}."
    return warning(told, "use another queue, or have an administrator give it some") if lacking else None


def _shortages(pattern: re.Pattern[str], message: str) -> list[Shortage]:
    found = dict.fromkeys(pattern.findall(message))
    return [Shortage(name, flavor, Fraction(parse_quantity(amount) or 0)) for name, flavor, amount in found]


def _by_flavor(family: Family, shortages: list[Shortage]) -> dict[str, list[Shortage]]:
    """GB first, then compute."""
    by_flavor: dict[str, list[Shortage]] = defaultdict(list)
    order = [family.context.settings.quota_resource, *COMPUTE_RESOURCES]
    for each in sorted(shortages, key=lambda each: [*order, each.resource].index(each.resource)):
        by_flavor[each.flavor].append(each)
    return by_flavor


def _in_use(family: Family, shortages: list[Shortage], target: str) -> Iterator[str]:
    for flavor, found in _by_flavor(family, shortages).items():
        # Pairs, quads and counters are news only where there are GB and compute units enough.
        plain = [e for e in found if COMPUTE_RESOURCES.get(e.resource, 1) == 1 and not e.resource.startswith(COUNTER)]
        plain = plain or found
        told = f"The flavor {flavor} is short of {listed(_amount(family, e.resource, e.amount) for e in plain)}."
        holders = listed(_holders(family, found[0], target), 3)
        yield f"{told} Its quota is held by {holders or 'workloads that this account cannot see'}."


def _holders(family: Family, shortage: Shortage, target: str) -> Iterator[str]:
    """Those of the queue and of its cohort, the largest first."""
    queues = {target, *(each.name for each in cohort_around(family.snapshot, target) if each.kind == "ClusterQueue")}
    held: Counter[Holder] = Counter()
    for (namespace, _), workload in family.snapshot.known(WORKLOADS).items():
        for each in workload.assignments if not target or workload.cluster_queue in queues else ():
            if each.flavor == shortage.flavor:
                held[Holder(namespace, *workload.owner)] += each.of(each.pods)[shortage.resource]
    unit = amount_of(shortage.resource, 1)
    for holder, amount in (+held).most_common():
        yield f"{holder} ({_amount(family, shortage.resource, Fraction(amount, unit))})"


def _amount(family: Family, resource: str, amount: Fraction) -> str:
    if resource == family.context.settings.quota_resource:
        return f"{int(amount)} GB"
    if size := COMPUTE_RESOURCES.get(resource):
        places = f"{counted(int(amount), 'place')} for a slice of {size} or more compute units"
        return counted(int(amount), "compute unit") if size == 1 else places
    shown = format_bytes(int(amount)) if resource in ("memory", "ephemeral-storage") else f"{float(amount):g}"
    return f"{shown} of {resource}"
