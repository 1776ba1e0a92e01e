"""What the webhook is to know of a flavor's GPU models. `handlers.core.found_cards` has the format."""

from collections.abc import Mapping

from admission.inventory.capacity import Inventory
from handlers.core.found_cards import Models, all_models


def found_cards(inventory: Inventory, labels: Mapping[str, str], stored: Models | None) -> Models | None:
    """The models of a flavor with these `labels`. None while nothing tells which slices its Nodes have, if any.

    A model stays when its last Node goes, since an autoscaler may bring another.
    """
    nodes = [each for each in inventory.matching(labels) if each.has_gpus]
    if any(each.counts and each.amounts and not (each.model and each.offered) for each in nodes):
        return None
    # A Node that is out of service may be so because its cards are faulty, or are not what its label says.
    serving = [each for each in inventory.serving(labels) if each.model and each.offered and not each.is_recalled]
    present = all_models({each.model: each.offered} for each in serving if each.offered)
    if stored is None and not present and not any(each.counts and not each.amounts for each in nodes):
        return None
    return {
        model: card for model, card in (stored or {}).items() if labels.get(inventory.model_label, model) == model
    } | present
