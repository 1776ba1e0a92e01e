"""The whole GPUs of a pod set, and the cards by which they are counted."""

from handlers.core.request.models import reachable_models
from handlers.core.review import whole_gpus
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.whole import RESOURCE, Whole


def in_limits(review: Review, pod_set: Template) -> list[Whole]:
    """Those that it asks for as `nvidia.com/gpu`, which Kueue counts by itself."""
    if not review.settings.gpus.charge_whole or not (counts := pod_set.whole_gpus()):
        return []
    count = peak(pod_set.containers, counts)
    owner = review.kind_of_job
    if owner and owner.stage == "pod":
        return [Whole(count, frozenset({RESOURCE}))]
    return [Whole(count, whole_gpus.forms_for(review, pod_set) if owner and owner.keeps_workload else None)]


def dearest_cards(review: Review, pod_set: Template, ruled_out: set[str]) -> list[Card]:
    """For a pod set that is not pinned to a model: the cards that it could land on.

    There are none if its queue has a flavor of GPUs that cannot be cut, where it could never pay for GB.
    """
    queue, context, spec = review.its_queue(), review.context, pod_set.pod_spec
    flavors, named = whole_gpus.whole_flavors(review), set[str]()
    for name, flavor in flavors.items():
        if name in ruled_out or not flavor.is_selected_by(spec):
            continue
        model = queue.model_of(flavor)
        if (
            model
            and not whole_gpus.charged_card(review, model)
            and name not in queue.flavors(context.settings.quota_resource, own=True)
        ):
            return []
        groups = whole_gpus.nodes_of(flavor)
        named |= {model} if model or not groups else {g.model for g in groups if g.whole and g.is_selected_by(spec)}
    is_any = not flavors or any(not queue.model_of(each) and not each.gpu_nodes for each in flavors.values())
    models = named | reachable_models(pod_set, context).keys() if is_any else named
    return [card for name in models if (card := whole_gpus.charged_card(review, name))]
