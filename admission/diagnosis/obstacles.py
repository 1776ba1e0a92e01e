"""Why a Pod that Kueue has admitted finds no Node, where waiting cannot mend that."""

from collections import Counter
from collections.abc import Iterable

from admission.desired.advice import WHOLE_GPUS_NEED, WRITE_LABELS
from admission.diagnosis.findings import Finding, fault
from admission.diagnosis.remedies import ADVERTISE, FIT_THE_NODES
from admission.diagnosis.views import summary_now
from admission.inventory.capacity import Inventory, remarks_on
from admission.inventory.flavors import MAX_NODES
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.pods import Holder
from admission.inventory.scheduling import read_constraints
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import CLUSTER_QUEUES
from admission.output.wording import listed
from handlers.core.facts import ResourceFlavor
from handlers.describe import misfits
from handlers.kube.names import WHOLE_GPU
from handlers.kube.objects import condition
from handlers.kube.unstructured import Json, mapping, text


def scheduler_says(pod: Json) -> str:
    said = text(condition(pod, "PodScheduled"), "message").partition(" preemption: ")[0].rstrip(".,")
    return said.removesuffix(". still not schedulable")


def open_to(pod: Json, inventory: Inventory) -> list[NodeCapacity]:
    """The usable Nodes that its selector, affinity and tolerations allow."""
    usable = (each for each in inventory.nodes if each.takes_pods)
    constraints = read_constraints(pod)
    return [each for each in usable if constraints.allow(each.node)]


def left_out(nodes: Iterable[NodeCapacity]) -> list[str]:
    return remarks_on((each.node, remark) for each in nodes if each.has_gpus for remark in each.remarks)


def obstacle(snapshot: Snapshot, pod: Json) -> Finding | None:
    """None if the cards are only busy, as far as can be told."""
    selector, quota, said = mapping(pod, "spec", "nodeSelector"), snapshot.settings.quota_resource, scheduler_says(pod)
    if not (nodes := snapshot.inventory.matching(selector)):
        return _no_node(snapshot.inventory, selector)
    if f"Insufficient {WHOLE_GPU}" in said and any(each.withholds_whole for each in nodes):
        return fault(f"this cluster cannot serve {WHOLE_GPU}", f"ask for a slice, or {WHOLE_GPUS_NEED}")
    if f"Insufficient {quota}" in said and not any(each.node.offers(quota) for each in nodes):
        return fault(f"Nodes must offer {quota}, and none does", ADVERTISE)
    in_service = ResourceFlavor({}, summary_now(snapshot, selector))
    lost, misfit = left_out(nodes), next(filter(None, misfits(pod, in_service, snapshot.context)), "")
    if misfit and not lost:
        return fault(f"its flavor can never take it: {misfit}", FIT_THE_NODES)
    if held := listed((f"{holder} ({gb} GB)" for holder, gb in _outside(snapshot, nodes).most_common()), 3):
        remedy = "have those Pods stopped or queued; `slicetoll doctor` lists their workloads"
        return fault(f"Pods outside any queue hold slices that Kueue takes to be free: {held}", remedy)
    # Where the controller keeps every quota, that has followed the loss, and the Pod waits for the other cards.
    is_followed = snapshot.has(CLUSTER_QUEUES) and snapshot.followed and all(q.is_followed for q in snapshot.gpu_queues)
    if lost and (misfit or not is_followed):
        remedy = "mend those Nodes" if misfit else "mend those Nodes, or lower the quota by what they held"
        return fault(f"not every card that it could go to can be used ({'; '.join(lost[:4])})", remedy)
    return None


def _no_node(inventory: Inventory, selector: Json) -> Finding | None:
    kept = (flavor for flavor in inventory.flavors if flavor.last_node and flavor.node_labels == selector)
    if flavor := next(kept, None):
        remedy = f"see that an autoscaler brings one; if none is to come, annotate the flavor {MAX_NODES}=0"
        return fault(f"the flavor {flavor.name} has no Node at the moment", remedy)
    labels = listed(f"{key}={value}" for key, value in selector.items())
    remedy = f"mend its node selector or its flavor; if the label is a GPU model's or slicetoll's, {WRITE_LABELS}"
    return fault(f"no Node has {labels}", remedy) if selector else None


def _outside(snapshot: Snapshot, nodes: Iterable[NodeCapacity]) -> Counter[Holder]:
    """The GB that is held on these Nodes outside any queue."""
    names, found = {each.node.name for each in nodes}, Counter[Holder]()
    for each in snapshot.holdings if snapshot.has_all_holdings else ():
        if each.is_outside and each.node in names:
            found[each.holder] += each.gb
    return found
