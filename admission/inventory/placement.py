"""Why a Pod that Kueue has admitted finds no Node. The causes that waiting cannot mend come first."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from admission.inventory.capacity import WHOLE_GPUS_NEED, WRITE_LABELS, Inventory, remarks_on
from admission.inventory.flavors import MAX_NODES
from admission.inventory.holdings import Holder, Holding
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.states import State
from admission.inventory.taints import Taint
from admission.output.wording import listed
from handlers import Context, StaticFacts, ruled_out
from handlers.kube.names import KUEUE, NODE_SUMMARY, QUEUE, WHOLE_GPU
from handlers.kube.objects import condition, labels_of
from handlers.kube.selectors import could_select
from handlers.kube.unstructured import Json, dig, items, mapping, text

FIT_THE_NODES = "create it again with slices and a node selector that one Node can meet"


class Obstacle(NamedTuple):
    cause: str
    remedy: str


def is_unschedulable(pod: Json) -> bool:
    scheduled = condition(pod, "PodScheduled")
    is_refused = scheduled.get("status") == "False" and scheduled.get("reason") != "SchedulingGated"
    return is_refused and not dig(pod, "spec", "nodeName")


def scheduler_says(pod: Json) -> str:
    said = text(condition(pod, "PodScheduled"), "message").partition(" preemption: ")[0].rstrip(".,")
    return said.removesuffix(". still not schedulable")


def open_to(pod: Json, inventory: Inventory) -> list[NodeCapacity]:
    """The usable Nodes that its selector, affinity and tolerations allow."""

    def is_tolerated(taint: Taint) -> bool:
        return any(map(taint.is_tolerated_by, items(pod, "spec", "tolerations")))

    def allows(labels: Mapping[str, str]) -> bool:
        return could_select(pod["spec"], lambda key: [labels.get(key)])

    usable = (each for each in inventory.nodes if each.state is State.USABLE or each.stray_taints)
    return [each for each in usable if allows(each.node.labels) and all(map(is_tolerated, each.node.taints))]


def _misfit(pod: Json, summary: str, context: Context) -> str:
    """The webhook's own answer, for a queue whose one flavor has the Nodes that are summed up."""

    def made(kind: str, spec: Json) -> Json:
        metadata = {"name": "it", "namespace": pod["metadata"].get("namespace"), "annotations": {NODE_SUMMARY: summary}}
        return {"apiVersion": f"{KUEUE}v1beta2", "kind": kind, "metadata": metadata, "spec": spec}

    groups = [{"coveredResources": [context.settings.quota_resource], "flavors": [{"name": "it"}]}]
    specs: Json = {
        "LocalQueue": {"clusterQueue": "it"},
        "ClusterQueue": {"resourceGroups": groups},
        "ResourceFlavor": {},
    }
    queued = {**pod, "metadata": pod["metadata"] | {"labels": {**labels_of(pod), QUEUE: "it"}}}
    found = ruled_out(queued, Context(context.settings, StaticFacts(made(*each) for each in specs.items())))
    return next((causes["it"] for causes in found.values() if causes), "")


def left_out(nodes: Iterable[NodeCapacity]) -> list[str]:
    return remarks_on((each.node, remark) for each in nodes if each.has_gpus for remark in each.remarks)


def obstacle(
    pod: Json, inventory: Inventory, summary: str, holdings: Sequence[Holding], context: Context
) -> Obstacle | None:
    """`summary` is of the Nodes that its selector leaves. None if the cards are only busy, as far as can be told."""
    selector, quota, said = mapping(pod, "spec", "nodeSelector"), context.settings.quota_resource, scheduler_says(pod)
    if not (nodes := inventory.matching(selector)):
        kept = (flavor for flavor in inventory.flavors if flavor.last_node and flavor.node_labels == selector)
        if flavor := next(kept, None):
            remedy = f"see that an autoscaler brings one; if none is to come, annotate the flavor {MAX_NODES}=0"
            return Obstacle(f"the flavor {flavor.name} has no Node at the moment", remedy)
        labels = listed(f"{key}={value}" for key, value in selector.items())
        remedy = f"mend its node selector or its flavor; if the label is a GPU model's or slicetoll's, {WRITE_LABELS}"
        return Obstacle(f"no Node has {labels}", remedy) if selector else None
    if f"Insufficient {WHOLE_GPU}" in said and any(each.withholds_whole for each in nodes):
        return Obstacle(f"this cluster cannot serve {WHOLE_GPU}", f"ask for a slice, or {WHOLE_GPUS_NEED}")
    if f"Insufficient {quota}" in said and not any(each.node.offers(quota) for each in nodes):
        return Obstacle(f"Nodes must offer {quota}, and none does", "run `slicetoll doctor`")
    if not (lost := left_out(nodes)) and (cause := _misfit(pod, summary, context)):
        return Obstacle(f"its flavor can never take it: {cause}", FIT_THE_NODES)
    names, outside = {each.node.name for each in nodes}, Counter[Holder]()
    for each in holdings:
        outside[each.holder] += each.gb * (each.is_outside and each.node in names)
    if held := listed((f"{holder} ({gb} GB)" for holder, gb in outside.most_common() if gb), 3):
        remedy = "have those Pods stopped or queued; the setting `unqueued: deny` keeps such Pods out"
        return Obstacle(f"Pods outside any queue hold slices that Kueue takes to be free: {held}", remedy)
    if lost:
        remedy = "mend those Nodes, or have the quota follow them: apply what `slicetoll queues --follow` prints"
        return Obstacle(f"not every card that it could go to can be used ({'; '.join(lost[:4])})", remedy)
    return None
