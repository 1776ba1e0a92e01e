"""Keep the ResourceFlavors of the queues that have a share."""

from collections.abc import Iterator

from admission.controller.reconciler import Pass, Ref, Report
from admission.desired.flavors import Flavor
from admission.desired.found_cards import found_cards
from admission.desired.gpu_nodes import gpu_nodes
from admission.desired.queues import flavor_spec
from admission.inventory.capacity import Inventory
from admission.inventory.flavors import MAX_NODES, MOST_NODES, StoredFlavor
from admission.inventory.records import FLAVOR_RECORD, format_record
from admission.inventory.sources import FLAVORS
from admission.inventory.states import shown
from admission.inventory.terms import SHARE
from admission.output.wording import listed
from handlers.core.found_cards import FOUND_CARDS, format_cards
from handlers.core.gpu_nodes import GPU_NODES, format_gpu_nodes
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, text

_EMPTY_SPEC: Json = {"nodeLabels": {}, "nodeTaints": [], "tolerations": []}
"""All of a flavor that is ours. Empty ones are sent too, or what another manager has set would stay."""


async def write_flavor(cluster: Pass, flavor: Flavor, inventory: Inventory, api_version: str) -> Report | None:
    """None if it is in step."""
    stored = cluster.items(FLAVORS).get(("", flavor.name))
    ref = Ref(FLAVORS, ("", flavor.name), api_version, stored.uid if stored else "")
    if stored and stored.bad_max_nodes is not None:
        note = f"{MAX_NODES} is {quoted(stored.bad_max_nodes)}, which is not a whole number up to {MOST_NODES}"
        await cluster.warn(ref, "BadAnnotation", note)
    if not stored and not flavor.nodes:
        return None
    metadata: Json = {"name": flavor.name}
    if annotations := _annotations(flavor, stored, inventory):
        metadata["annotations"] = annotations
    summary, spec = "created", _EMPTY_SPEC | flavor_spec(flavor)
    if stored:
        has_spec = (stored.node_labels, stored.taints, stored.tolerations) == (flavor.node_labels, *flavor.pool)
        if has_spec and stored.last_node == flavor.record:
            return None
        summary = "noted what its Nodes are like" if has_spec else "set its Nodes' labels and taints"
        if stored.is_topology_aware:  # Kueue 0.19 takes even an empty list for a change of its tolerations
            patch = {"metadata": metadata, "spec": {"nodeTaints": spec["nodeTaints"]}}
            return await cluster.patch(ref, stored.version, patch, summary)
        metadata["resourceVersion"] = stored.version
    obj = {"apiVersion": api_version, "kind": FLAVORS.kind, "metadata": metadata, "spec": spec}
    report = await cluster.apply(ref, obj, summary)
    if stored and not report.failed and (undone := [*_undone(stored, flavor, inventory)]):
        note = f"{listed(undone)}; for a flavor of your own, give it another name and a queue without {SHARE}"
        await cluster.warn(ref, "EditUndone", note)
    return report


def _annotations(flavor: Flavor, stored: StoredFlavor | None, inventory: Inventory) -> Json:
    annotations = {FLAVOR_RECORD: format_record(flavor.record)} if flavor.record else {}
    # A new flavor has its model from the start, or a job could be admitted to it that the model cannot serve.
    if (models := found_cards(inventory, flavor.node_labels, stored.models if stored else None)) is not None:
        annotations[FOUND_CARDS] = format_cards(models)
    if groups := gpu_nodes(inventory, flavor.node_labels, stored.gpu_nodes if stored else ()):
        annotations[GPU_NODES] = format_gpu_nodes(groups)
    return annotations


def _undone(stored: StoredFlavor, flavor: Flavor, inventory: Inventory) -> Iterator[str]:
    if stored.node_labels != flavor.node_labels:
        yield "its nodeLabels are put back"
    on_nodes = {taint for each in inventory.nodes for taint in each.node.taints}
    if taints := stored.taints - flavor.pool.taints - on_nodes:
        yield f"it loses the taint {shown(taints)}, which no Node has"
    keys = {text(each, "key") for each in stored.tolerations} - {text(each, "key") for each in flavor.pool.tolerations}
    if keys:
        yield f"it no longer tolerates {listed(sorted(key or 'all' for key in keys))}, which may mark a sick Node"
