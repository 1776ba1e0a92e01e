"""What a pod set with a request by memory, or with whole GPUs, costs on each GPU model of its queue."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from handlers.core.facts import ResourceFlavor
from handlers.core.node_summary import NodeGroup
from handlers.core.request.catalog import Catalog
from handlers.core.review.review import Review
from handlers.core.review.whole_gpus import charged_card
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE
from handlers.gpu.fallback import Choice
from handlers.gpu.models import can_be_given, can_serve, cost
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import WHOLE_GPU
from handlers.kube.taints import untolerated
from handlers.kube.unstructured import dig, items, text
from handlers.rules.reservation import overhead


class PriceClass(NamedTuple):
    """Models on which a pod set counts the same."""

    models: list[str]
    flavors: dict[str, ResourceFlavor]
    overhead: dict[str, int]


def prices_by_model(catalog: Catalog) -> bool:
    """Whether a new request by memory can have more than one price here."""
    return catalog.backend.has_fallbacks and len(catalog.models) > 1


def price_classes(
    review: Review,
    pod_set: Template,
    requests: SliceRequests,
    claims: list[SliceRequest],
    whole: overhead.WholeGpus,
    ruled_out: Collection[str],
) -> list[PriceClass]:
    """Cheapest first. There are none where the pod set cannot be held to a model, and so must pay for the dearest."""
    queue, cards = review.its_queue(), review.context.models
    flavors = _open_flavors(review, pod_set, ruled_out)
    asked = [*requests.values(), *claims]
    if whole.number and WHOLE_GPU in queue.covered and not flavors.keys() <= queue.flavors(WHOLE_GPU).keys():
        return []  # its whole GPUs come from another resource group
    by_model: dict[str, list[ResourceFlavor]] = {}
    for flavor in flavors.values():
        model = queue.model_of(flavor)
        if not asked or (model in cards and can_serve(cards[model], asked)):
            by_model.setdefault(model, []).append(flavor)

    priced = []
    for model, its_flavors in by_model.items():
        its_requests = {name: _narrowed(request, cards[model], its_flavors) for name, request in requests.items()}
        its_claims = [_narrowed(claim, cards[model], its_flavors) for claim in claims]
        given = [*its_requests.values(), *its_claims]
        card = charged_card(review, model) if whole.number else None
        its_whole = whole._replace(cards=[card] if card else [])
        gb = sum(each.gb for each in given) + (whole.number * card.gb if card else 0)
        price = gb, sum(each.worst(lambda profile: profile.compute) for each in given)
        priced.append((price, model, overhead.topped_up(review, pod_set, its_requests, its_claims, its_whole)))

    classes: list[PriceClass] = []
    for amounts in (amounts for _, _, amounts in sorted(priced)):
        if all(each.overhead != amounts for each in classes):
            models = sorted(model for _, model, other in priced if other == amounts)
            members = {name: flavor for name, flavor in flavors.items() if queue.model_of(flavor) in models}
            classes.append(PriceClass(models, members, amounts))
    return classes


def _open_flavors(review: Review, pod_set: Template, ruled_out: Collection[str]) -> Mapping[str, ResourceFlavor]:
    """The flavors that Kueue could give the pod set, or none if an affinity cannot tell them apart."""
    queue, quota, spec = review.its_queue(), review.settings.quota_resource, pod_set.pod_spec
    # The pod sets of such a group must all get one flavor.
    if not queue.gpu_flavors or dig(pod_set.cursor.data, "topologyRequest", "podSetGroupName"):
        return {}
    replaced = overhead.replaced_by(review)
    grows_in = text(replaced.flavors, pod_set.name, quota) if replaced else ""
    found = {}
    for name, flavor in queue.flavors(quota).items():
        if grows_in not in ("", name) or untolerated(flavor.taints, items(spec, "tolerations")):
            continue
        if not flavor.is_selected_by(spec):
            continue
        if queue.model_of(flavor):
            if name not in ruled_out:
                found[name] = flavor
        elif not queue.quotas or queue.quotas.room(queue.cluster_queue, (name, quota)).most:
            return {}  # Kueue passes over an expression on a label that a flavor lacks
    return found


def _narrowed(request: SliceRequest, card: Card, flavors: list[ResourceFlavor]) -> SliceRequest:
    """The request with only the alternatives that a Pod can be given in these flavors of one model."""
    if not request.is_priced_by_model:
        return request
    anywhere = can_be_given(request, card, is_cut_on_demand=False)
    possible: set[Choice] = set()
    for flavor in flavors:
        if not flavor.nodes:  # its cards may be cut beforehand
            possible.update(anywhere)
        for group in flavor.nodes:
            here = can_be_given(request, card, _is_cut_on_demand(group, card))
            possible.update(choice for choice in here if choice.profile.name in group.room)
    return SliceRequest.of([choice for choice in anywhere if choice in possible] or anywhere, request.memory)


def _is_cut_on_demand(group: NodeGroup, card: Card) -> bool:
    """Only if cards are cut on demand can all of a Node's compute go to its smallest slices, or to its largest."""
    plain = [profile for profile in card.profiles if not profile.has_suffix]
    smallest, largest = min(plain, key=cost, default=None), max(plain, key=cost, default=None)
    if not smallest or not largest or smallest == largest:
        return False
    units = group.room.get(COMPUTE)
    return all(group.room.get(profile.name, 0) * profile.compute == units for profile in (smallest, largest))
