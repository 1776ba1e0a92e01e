"""Keep the ResourceFlavors of the queues that have a share."""

from collections.abc import Iterator

from admission.cluster.client import path
from admission.controller.reconciler import Pass, Report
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
    if stored and stored.bad_max_nodes is not None:
        note = f"{MAX_NODES} is {quoted(stored.bad_max_nodes)}, which is not a whole number up to {MOST_NODES}"
        await cluster.event(_reference(stored), "BadAnnotation", note, warning=True)
    if not stored and not flavor.nodes:
        return None
    metadata: Json = {"name": flavor.name}
    if flavor.record:
        metadata["annotations"] = {FLAVOR_RECORD: format_record(flavor.record)}
    # A new flavor has its model from the start, or a job could be admitted to it that the model cannot serve.
    if (models := found_cards(inventory, flavor.node_labels, stored.models if stored else None)) is not None:
        metadata.setdefault("annotations", {})[FOUND_CARDS] = format_cards(models)
    if groups := gpu_nodes(inventory, flavor.node_labels, stored.gpu_nodes if stored else ()):
        metadata.setdefault("annotations", {})[GPU_NODES] = format_gpu_nodes(groups)
    summary = "created"
    if stored:
        has_spec = (stored.node_labels, stored.taints, stored.tolerations) == (flavor.node_labels, *flavor.pool)
        if has_spec and stored.last_node == flavor.record:
            return None
        metadata["resourceVersion"] = stored.version
        summary = "noted what its Nodes are like" if has_spec else "set its Nodes' labels and taints"
    spec = _EMPTY_SPEC | flavor_spec(flavor)
    place = path(api_version, FLAVORS.plural, "", flavor.name)
    if stored and stored.is_topology_aware:  # Kueue 0.19 takes even an empty list for a change of its tolerations
        return await cluster.patch(place, {"metadata": metadata, "spec": {"nodeTaints": spec["nodeTaints"]}}, summary)
    obj = {"apiVersion": api_version, "kind": FLAVORS.kind, "metadata": metadata, "spec": spec}
    report = await cluster.apply(place, obj, summary)
    if stored and not report.failed and (undone := [*_undone(stored, flavor, inventory)]):
        note = f"{listed(undone)}; for a flavor of your own, give it another name and a queue without {SHARE}"
        await cluster.event(_reference(stored), "EditUndone", note, warning=True)
    return report


def _undone(stored: StoredFlavor, flavor: Flavor, inventory: Inventory) -> Iterator[str]:
    if stored.node_labels != flavor.node_labels:
        yield "its nodeLabels are put back"
    on_nodes = {taint for each in inventory.nodes for taint in each.node.taints}
    if taints := stored.taints - flavor.pool.taints - on_nodes:
        yield f"it loses the taint {shown(taints)}, which no Node has"
    keys = {text(each, "key") for each in stored.tolerations} - {text(each, "key") for each in flavor.pool.tolerations}
    if keys:
        yield f"it no longer tolerates {listed(sorted(key or 'all' for key in keys))}, which may mark a sick Node"


def _reference(flavor: StoredFlavor) -> Json:
    return {"apiVersion": flavor.api_version, "kind": FLAVORS.kind, "name": flavor.name, "uid": flavor.uid}
