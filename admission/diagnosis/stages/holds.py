"""A Workload that the webhook keeps waiting, with an overhead that no queue covers."""

from copy import deepcopy

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, warning
from admission.diagnosis.remedies import FIT_THE_NODES
from admission.diagnosis.stages.request import readable
from admission.diagnosis.views import summary_now
from handlers.core.facts import ResourceFlavor
from handlers.core.node_summary import read_summary
from handlers.describe import misfits
from handlers.kube.names import AWAITS_QUEUE, FITS_NO_NODE
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.selectors import NODE_SELECTOR_TERMS
from handlers.kube.unstructured import Json, items, mapping, text
from handlers.rules.reservation.affinity import MARK


def recount(workload: Json) -> str:
    label = f"kubectl -n {namespace_of(workload)} label workload {name_of(workload)} --overwrite at=$(date +%s)"
    return (
        "wait a moment, for slicetoll's controller counts it again. If this lasts, the controller is not running:"
        f" tell an administrator, and meanwhile run: {label}"
    )


def held(family: Family, workload: Json) -> Finding | None:
    queue = text(workload, "spec", "queueName")
    if _with(workload, AWAITS_QUEUE):
        if family.local_queues is None:
            return warning(f"It is held until its queue {queue} exists.", f"if it does, {recount(workload)}")
        told = f"It came before its queue {queue} had quota, and is held until it is counted for that."
        return warning(told, recount(workload))
    if not _with(workload, FITS_NO_NODE):
        return None
    told = f"No Node of its queue {queue} could take one of its Pods, so it takes no quota."
    waits = f"{FIT_THE_NODES}; or leave it, and it starts when a Node that fits joins"
    if not (causes := _causes(family, workload)):
        return warning(told, waits, ["An administrator who runs this is told the cause for each flavor."])
    if not (hopeless := [each for each in causes if all(each.values())]):
        return warning("It fitted no Node when it was counted, but one could take it now.", recount(workload))
    return warning(told, waits, _sentences(hopeless[0]))


def passed_over(family: Family, workload: Json) -> list[str]:
    """Kueue says of these flavors only that they do not match the node affinity, which the user never wrote."""
    causes = (entry for each in _causes(family, workload) for entry in each.items())
    return _sentences({name: cause for name, cause in causes if "Nodes" in cause})


def _sentences(causes: dict[str, str]) -> list[str]:
    return [f"It cannot use the flavor {name}: {cause}." for name, cause in causes.items()]


def _with(workload: Json, overhead: str) -> bool:
    return any(overhead in mapping(each, "template", "spec", "overhead") for each in items(workload, "spec", "podSets"))


def _causes(family: Family, workload: Json) -> list[dict[str, str]]:
    """For each pod set with slices, by flavor, what the webhook would hold against the Nodes that are there now."""
    if not (queue := family.queue_behind(text(workload, "spec", "queueName"))):
        return []
    names = queue.flavors_with({family.context.settings.quota_resource})
    flavors = {name: _as_it_is_now(family, name) for name in names if not queue.runs_elsewhere(name)}
    for obj in map(without_our_affinity, (workload, *readable(family))):
        by_flavor = (misfits(obj, flavor, family.context) for flavor in flavors.values())
        if found := [dict(zip(flavors, causes, strict=True)) for causes in zip(*by_flavor, strict=True)]:
            return found
    return []


def _as_it_is_now(family: Family, name: str) -> ResourceFlavor:
    flavor = family.snapshot.flavor(name)
    nodes = read_summary(flavor.summary)
    if nodes and family.inventory:
        nodes = summary_now(family.snapshot, flavor.node_labels)
    return ResourceFlavor(dict(flavor.node_labels), nodes)


def without_our_affinity(obj: Json) -> Json:
    obj = deepcopy(obj)
    for pod_set in items(obj, "spec", "podSets"):
        for term in items(pod_set, "template", "spec", *NODE_SELECTOR_TERMS):
            term["matchExpressions"] = [e for e in items(term, "matchExpressions") if MARK not in items(e, "values")]
    return obj
