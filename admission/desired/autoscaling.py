"""Quota for Nodes that an autoscaler has yet to bring.

An autoscaler wakes only for a Pending Pod, and Kueue makes no Pod without quota. So each flavor remembers its largest
Node, and counts copies of that one:

- up to the number in its annotation `slicetoll.io/max-nodes`, if it has one; or else
- one, while it has no Node in service and has been seen to be autoscaled; or else
- one, if its last Node has gone and was the last with GPUs, since a job then has nowhere better to wait.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from admission.inventory.flavors import StoredFlavor, flavor_labels
from admission.inventory.node_capacity import NodeCapacity, recall_capacity
from admission.inventory.nodes import Node
from admission.inventory.queues import amount_of
from admission.inventory.records import FlavorRecord
from handlers import Context

Groups = Mapping[str, Sequence[NodeCapacity]]
"""The Nodes of each model, in service or not. Those without GPUs are under the empty name."""


def flavor_records(groups: Groups, stored: Mapping[str, StoredFlavor | None]) -> dict[str, FlavorRecord]:
    """What the flavor of each model is to remember of its largest Node."""
    records, with_cards = {}, _models_with_cards(groups)
    for model, flavor in stored.items():
        nodes, record = groups.get(model, ()), flavor.last_node if flavor else None
        is_autoscaled = any(each.node.is_autoscaled for each in nodes) or bool(record and record.autoscaled)
        if largest := max((each for each in nodes if each.counts), key=_size, default=None):
            record = FlavorRecord(dict(largest.node.allocatable), largest.record.cards)
        if record:
            is_retired = model not in with_cards and (record.retired or bool(with_cards))
            records[model] = replace(record, autoscaled=is_autoscaled, retired=bool(model) and is_retired)
    return records


def expected_nodes(
    model: str,
    groups: Groups,
    records: Mapping[str, FlavorRecord],
    flavor: StoredFlavor | None,
    serves_whole: bool,
    context: Context,
) -> list[NodeCapacity]:
    if not flavor or not (record := records.get(model)):
        return []
    nodes = groups.get(model, ())
    if flavor.max_nodes is not None:
        # A Node that is out of service takes one of the pool's places, but one that is still starting will serve.
        count = flavor.max_nodes - sum(each.counts or bool(each.record.cards) or not model for each in nodes)
    elif record.autoscaled:
        count = 0 if any(each.counts for each in nodes) else 1
    else:
        count = 1 if model and not record.retired and not _models_with_cards(groups) else 0
    labels = flavor_labels(model, context.settings.gpus.node_label)
    node = Node(flavor.name, "", labels, {}, record.allocatable, record.allocatable)
    like = recall_capacity(node, record.cards, context, serves_whole) if record.cards else NodeCapacity(node)
    return [like] * count if like else []


def _models_with_cards(groups: Groups) -> set[str]:
    """A Node that has never had cards is still starting, perhaps for the very Pod that waits."""
    return {model for model, nodes in groups.items() if any(each.record.cards for each in nodes)}


def _size(found: NodeCapacity) -> tuple[int, int]:
    return len(found.gpus), amount_of("cpu", found.node.allocatable.get("cpu"))
