"""Where a Pod that asks for whole GPUs can get them, and in which form.

A Pod can ask in one form only. So it keeps `nvidia.com/gpu` if any Node that it may go to serves that, and is given a
claim only if none does. A job's Pod is made after its admission, with its flavor's node selector, so any flavor will do
for a job. A Pod that Kueue gates has its form before it has a flavor, and is kept to the flavors that have that form.
"""

from collections.abc import Iterable

from handlers.core.facts import RESOURCE_FLAVOR, ResourceFlavor, every
from handlers.core.gpu_nodes import GpuNodes
from handlers.core.refusal import Reason, Refused
from handlers.core.request.models import reachable_models
from handlers.core.review.queue import in_each_flavor
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.profile import parse_profile
from handlers.gpu.whole import RESOURCE, Whole, filling
from handlers.kube.names import WHOLE_GPU
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import mapping


def all_gpu_nodes(review: Review) -> list[GpuNodes]:
    """Empty until the controller has seen some."""
    return [group for flavor in every(review.facts, RESOURCE_FLAVOR).values() for group in flavor.gpu_nodes]


def charged_card(review: Review, model: str) -> Card | None:
    """The card whose GB a whole GPU of this model costs. None if no slice competes for it, unless it is listed."""
    context = review.context
    groups = (group for flavor in whole_flavors(review).values() for group in flavor.gpu_nodes if group.model == model)
    profiles = [profile for group in groups for name in group.cuttable if (profile := parse_profile(name))]
    if not profiles and model not in context.listed:
        return None
    # A new flavor has quota a moment before its model is known.
    return context.whole_card(model) or (Card(dict.fromkeys(profiles)) if filling(profiles) else None)


def whole_flavors(review: Review) -> dict[str, ResourceFlavor]:
    """The queue's flavors from which a whole GPU may come. Kueue may be told to ignore whole GPUs."""
    queue = review.its_queue()
    resource = WHOLE_GPU if WHOLE_GPU in queue.covered else review.settings.quota_resource
    own = queue.flavors(resource, own=True)
    flavors = queue.flavors(resource)
    with_gpus = {name: each for name, each in flavors.items() if name in own or each.gpu_nodes or queue.model_of(each)}
    return with_gpus or flavors


def nodes_of(flavor: ResourceFlavor) -> list[GpuNodes]:
    return [group for group in flavor.gpu_nodes if not group.outside]


def reachable(review: Review, template: Template) -> list[GpuNodes]:
    """The Nodes with whole GPUs that a Pod may go to. Those of a flavor that nobody has seen have a device plugin."""
    spec, queue = template.pod_spec, review.its_queue()
    if not queue.cluster_queue:
        return _present(each for each in all_gpu_nodes(review) if each.whole and each.is_selected_by(spec))
    found = []
    for flavor in whole_flavors(review).values():
        if not flavor.gpu_nodes and flavor.is_selected_by(spec):
            found.append(GpuNodes(queue.model_of(flavor), {RESOURCE: 1}, gone=True))
        found += [each for each in nodes_of(flavor) if each.whole and each.is_selected_by(spec)]
    return _present(found)


def _present(groups: Iterable[GpuNodes]) -> list[GpuNodes]:
    """Nodes that are gone count only if there are no others."""
    found = [*groups]
    return [each for each in found if not each.gone] or found


def forms_for(review: Review, template: Template) -> frozenset[str]:
    """Those in which a Pod that is made now is to ask."""
    if not review.backend.uses_claims or not review.settings.gpus.charge_whole or review.its_queue().goes_elsewhere:
        return frozenset({RESOURCE})
    forms = frozenset(form for each in reachable(review, template) for form in each.whole)
    return forms if forms and RESOURCE not in forms else frozenset({RESOURCE})


def ruled_out(review: Review, template: Template, wanted: list[Whole]) -> dict[str, str]:
    """The flavors on whose Nodes a Pod could never get these, each with the cause."""
    queue, flavors = review.its_queue(), whole_flavors(review)
    if queue.goes_elsewhere:
        return {}
    causes = {name: _cause(flavor, template, wanted) for name, flavor in flavors.items()}
    asks_plugin = all(each.forms in (None, {RESOURCE}) for each in wanted)
    has_plugin = any(RESOURCE in group.whole for flavor in flavors.values() for group in nodes_of(flavor))
    if all(causes.values()) and asks_plugin and has_plugin:
        return {}  # an autoscaler may bring a larger Node, or one with other labels
    return {name: cause for name, cause in causes.items() if cause}


def _cause(flavor: ResourceFlavor, template: Template, wanted: list[Whole]) -> str:
    if not (groups := nodes_of(flavor)):
        return ""
    if not flavor.takes_any_node and not (groups := [g for g in groups if g.is_selected_by(template.pod_spec)]):
        return "the node selector or affinity rules out all its Nodes"
    most = max(min(_room(group, each) for each in wanted) for group in groups)
    if not most:
        return "none of its Nodes has whole GPUs in the form that the Pod asks for"
    if most < sum(each.count for each in wanted) and not flavor.takes_any_node:
        return f"none of its Nodes has more than {most} whole"
    return ""


def _room(group: GpuNodes, wanted: Whole) -> int:
    return max((n for form, n in group.whole.items() if wanted.forms is None or form in wanted.forms), default=0)


def check_served(review: Review, template: Template, wanted: list[Whole]) -> None:
    """For a queued template. One that only lacks a Node that is large enough is warned, as it would be for slices."""
    queue, flavors = review.its_queue(), whole_flavors(review)
    if not flavors or not review.settings.gpus.charge_whole or template.is_admitted or queue.goes_elsewhere:
        return
    if any(each.takes_any_node or not each.gpu_nodes for each in flavors.values()):
        return
    if not any(each.is_selected_by(template.pod_spec) for each in flavors.values()):
        label = review.settings.gpus.node_label
        _, is_cut, suffix = str(mapping(template.pod_spec, "nodeSelector").get(label)).partition("-MIG-")
        if is_cut and (cut := parse_profile(suffix.removesuffix("-SHARED"))):  # the device plugin's strategy `single`
            cause = f"no Node here hands out its slices as {WHOLE_GPU}"
            remedy = f"take out the nodeSelector on {label}, and write {cut.nvidia_resource}: {wanted[0].count}"
            raise Refused(Reason.NOT_OFFERED, template.path(), cause, remedy)
    causes = ruled_out(review, template, wanted)
    if len(causes) < len(flavors):
        return
    models = reachable_models(template, review.context)
    groups = [group for flavor in flavors.values() for group in nodes_of(flavor)]
    selected = [group for group in groups if group.is_selected_by(template.pod_spec)]
    is_served = any(_room(group, each) for group in selected for each in wanted)
    largest = [filling(models[group.model].profiles) for group in selected if group.model in models]
    if not is_served and (profile := next(filter(None, largest), None)):
        cause = "no Node of its queue hands out a GPU whole in that way, since the cards are in MIG mode"
        remedy = f"write {profile.nvidia_resource}: {wanted[0].count} in the container's limits"
        raise Refused(Reason.NOT_OFFERED, template.path(), cause, remedy)
    told = in_each_flavor(causes)
    review.warn(f"pod set {quoted(template.name)} fits no Node of its queue, and will wait until one comes: {told}")
