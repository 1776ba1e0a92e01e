"""A Workload that the webhook keeps waiting, with an overhead that no queue covers."""

from copy import deepcopy

from admission.desired.node_summaries import node_summary
from admission.diagnosis.stages.request import readable
from admission.diagnosis.stages.trace import Diagnosis, Trace
from admission.inventory.placement import FIT_THE_NODES
from handlers import Context, StaticFacts, ruled_out
from handlers.core.facts import RESOURCE_FLAVOR
from handlers.core.node_summary import read_summary
from handlers.kube.names import AWAITS_QUEUE, FITS_NO_NODE, NODE_SUMMARY, QUEUE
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


def held(trace: Trace, workload: Json) -> Diagnosis | None:
    queue = text(workload, "spec", "queueName")
    if _with(workload, AWAITS_QUEUE):
        if trace.local_queues is None:
            return Diagnosis([f"It is held until its queue {queue} exists."], f"if it does, {recount(workload)}")
        return Diagnosis(
            [f"It came before its queue {queue}, and is held until it is counted for it."], recount(workload)
        )
    if not _with(workload, FITS_NO_NODE):
        return None
    told = f"No Node of its queue {queue} could take one of its Pods, so it takes no quota."
    waits = f"{FIT_THE_NODES}; or leave it, and it starts when a Node that fits joins"
    found, causes = trace.queue_behind(queue), _causes(trace, workload)
    if not found or not causes or not any(each["kind"] == RESOURCE_FLAVOR.kind for each in trace.facts):
        return Diagnosis([told, "An administrator who runs this is told the cause for each flavor."], waits)
    flavors = {flavor.name for flavor in found.flavors_with({trace.context.settings.quota_resource})}
    if not (hopeless := [each for each in causes if flavors <= each.keys()]):
        return Diagnosis(["It fitted no Node when it was counted, but one could take it now."], recount(workload))
    return Diagnosis([told, *_sentences(hopeless[0])], waits)


def passed_over(trace: Trace, workload: Json) -> list[str]:
    """Kueue says of these flavors only that they do not match the node affinity, which the user never wrote."""
    causes = {name: cause for each in _causes(trace, workload) for name, cause in each.items()}
    return _sentences({name: cause for name, cause in causes.items() if "Nodes" in cause})


def _sentences(causes: dict[str, str]) -> list[str]:
    return [f"It cannot use the flavor {name}: {cause}." for name, cause in causes.items()]


def _with(workload: Json, overhead: str) -> bool:
    return any(overhead in mapping(each, "template", "spec", "overhead") for each in items(workload, "spec", "podSets"))


def _causes(trace: Trace, workload: Json) -> list[dict[str, str]]:
    """For each pod set with slices, as the webhook would judge it with the Nodes that are there now."""
    context = Context(trace.context.settings, StaticFacts(_refreshed(trace, each) for each in trace.facts))
    for obj in (workload, *readable(trace)):
        obj = deepcopy(obj)
        obj["metadata"].setdefault("labels", {})[QUEUE] = text(workload, "spec", "queueName")
        for pod_set in items(obj, "spec", "podSets"):
            for term in items(pod_set, "template", "spec", *NODE_SELECTOR_TERMS):
                term["matchExpressions"] = [
                    e for e in items(term, "matchExpressions") if MARK not in items(e, "values")
                ]
        if found := ruled_out(obj, context):
            return [*found.values()]
    return []


def _refreshed(trace: Trace, obj: Json) -> Json:
    if not trace.inventory or not read_summary(text(obj, "metadata", "annotations", NODE_SUMMARY)):
        return obj
    summary = node_summary(trace.inventory, mapping(obj, "spec", "nodeLabels"), trace.context.settings.quota_resource)
    return {**obj, "metadata": obj["metadata"] | {"annotations": {NODE_SUMMARY: summary}}}
