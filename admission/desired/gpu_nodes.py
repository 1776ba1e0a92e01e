"""What the webhook is to know of whole GPUs. `handlers.core.gpu_nodes` has the format."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from admission.inventory.capacity import Inventory
from admission.inventory.node_capacity import NodeCapacity
from handlers.core.gpu_nodes import GpuNodes
from handlers.gpu.profile import is_other_gpu

_MOST_VALUES = 8
"""Of one label. A longer list, as of host names, would change with every Node."""


def gpu_nodes(inventory: Inventory, labels: Mapping[str, str], stored: Sequence[GpuNodes]) -> tuple[GpuNodes, ...]:
    """The groups of Nodes with GPUs for a flavor with these `labels`. Empty if it has never had such a Node."""
    alike: dict[tuple[bool, str], list[NodeCapacity]] = defaultdict(list)
    for each in inventory.nodes:
        if each.has_gpus:
            # The controller may have yet to write the model's label, though the Node has quota.
            has = {inventory.model_label: each.model} | dict(each.node.labels)
            alike[not labels.items() <= has.items(), each.model].append(each)
    present = {model for _, model in alike}
    found = {
        (each.outside, each.model): replace(each, gone=True)
        for each in stored
        if each.model not in present and (each.model or not present)
    }
    before = {(each.outside, each.model): each for each in stored}
    for (outside, model), nodes in alike.items():
        group = _group(model, nodes, inventory.model_label, outside)
        # A driver or a device plugin that restarts offers nothing for a while.
        is_silent = not group.whole and not group.others and not any(each.amounts for each in nodes)
        if is_silent and (was := before.get((outside, model))):
            group = replace(group, whole=was.whole, others=was.others, cuttable=was.cuttable)
        found[outside, model] = group
    is_for_gpus = any(not outside for outside, _ in found)
    return tuple(found[key] for key in sorted(found)) if is_for_gpus else ()


def _group(model: str, nodes: list[NodeCapacity], model_label: str, outside: bool) -> GpuNodes:
    whole: Counter[str] = Counter()
    for each in nodes:
        whole |= each.whole_forms
    others = {name for each in nodes for name in each.node.allocatable if is_other_gpu(name) and each.node.offers(name)}
    labels: dict[str, list[str | None] | None] = {}
    for key in {key for each in nodes for key in each.node.labels}:
        values = sorted({each.node.labels.get(key) for each in nodes}, key=repr)
        labels[key] = values if len(values) <= _MOST_VALUES else None
    if model:
        labels[model_label] = [model]
    cuttable = {p.name for each in nodes if each.has_both_ways and each.offered for p in each.offered.profiles}
    return GpuNodes(model, dict(whole), tuple(sorted(others)), labels, tuple(sorted(cuttable)), outside)
