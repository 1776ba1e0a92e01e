"""Why a Pod that Kueue has admitted finds no Node. The causes that waiting cannot mend come first."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from admission.inventory.capacity import WHOLE_GPUS_NEED, WRITE_LABELS, Inventory, NodeCapacity, State, remarks_on
from admission.inventory.holdings import Holding, slices_of
from admission.output.wording import listed
from handlers import Context, PodSet, pod_sets
from handlers.gpu.fallback import parse_fallbacks
from handlers.gpu.profile import Profile, total_gb
from handlers.kube.names import WHOLE_GPU
from handlers.kube.objects import condition
from handlers.kube.unstructured import Json, dig, mapping, text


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


def can_have(pod_set: PodSet, offered: Collection[Profile]) -> bool:
    """By its first choices, or by a fallback."""
    fallbacks = (choice.profile for each in pod_set.fallbacks.values() for choice in parse_fallbacks(each))
    return all(profile in offered for profile in slices_of(pod_set)) or any(p in offered for p in fallbacks)


def left_out(nodes: Iterable[NodeCapacity]) -> list[str]:
    return remarks_on((each.node, remark) for each in nodes if each.has_gpus for remark in each.remarks)


def obstacle(pod: Json, inventory: Inventory, outsiders: Sequence[Holding], context: Context) -> Obstacle | None:
    """`outsiders` hold slices outside any queue. None if the cards are only busy, as far as can be told."""
    selector, quota, said = mapping(pod, "spec", "nodeSelector"), context.settings.quota_resource, scheduler_says(pod)
    if not (nodes := inventory.matching(selector)):
        labels = listed(f"{key}={value}" for key, value in selector.items())
        remedy = f"mend its node selector or its flavor; if the label is a GPU model's or slicetoll's, {WRITE_LABELS}"
        return Obstacle(f"no Node has {labels}", remedy) if selector else None
    if f"Insufficient {WHOLE_GPU}" in said and any(each.withholds_whole for each in nodes):
        return Obstacle(f"this cluster cannot serve {WHOLE_GPU}", f"ask for a slice, or {WHOLE_GPUS_NEED}")
    if f"Insufficient {quota}" in said and not any(each.node.offers(quota) for each in nodes):
        return Obstacle(f"Nodes must offer {quota}, and none does", "see to `slicetoll advertise`")
    usable, lost = [each for each in nodes if each.state is State.USABLE], left_out(nodes)
    for pod_set in (each for each in pod_sets(pod, context) if each.slices and not lost):
        if (offered := {p for each in usable for p in each.profiles}) and not can_have(pod_set, offered):
            names = listed((profile.name for profile in sorted(offered)), 8)
            return Obstacle(f"the cards that it can go to have only {names}", "create it again with one of those")
        most = max((each.amounts[quota] for each in usable), default=0)
        if not pod_set.fallbacks and (gb := total_gb(slices_of(pod_set))) > most > 0:
            cause = f"it needs {gb} GB on one Node, and none that it can go to has more than {most}"
            return Obstacle(cause, "create it again with its slices spread over more Pods")
    names_of_nodes = {each.node.name for each in nodes}
    if holders := sorted((each for each in outsiders if each.gb and each.node in names_of_nodes), key=lambda h: -h.gb):
        held = listed((f"{each.namespace}/{each.pod} ({each.gb} GB)" for each in holders), 3)
        remedy = "have those Pods stopped or queued; the setting `unqueued: deny` keeps such Pods out"
        return Obstacle(f"Pods outside any queue hold slices that Kueue takes to be free: {held}", remedy)
    if lost:
        remedy = "mend those Nodes, or apply what `slicetoll queues` prints now, so that the quota counts them no more"
        return Obstacle(f"not every card that it could go to can be used ({'; '.join(lost[:4])})", remedy)
    return None
