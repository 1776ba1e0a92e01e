"""Tell the webhook of each ResourceFlavor's Nodes, in its annotations: their GPU models, and what fits on one."""

from admission.controller.reconciler import Pass, Ref, Report
from admission.desired.found_cards import found_cards
from admission.desired.gpu_nodes import gpu_nodes
from admission.desired.node_summaries import node_summary
from admission.inventory.sources import FLAVORS, FOR_INVENTORY
from handlers.core.found_cards import FOUND_CARDS, format_cards
from handlers.core.gpu_nodes import GPU_NODES, format_gpu_nodes
from handlers.core.node_summary import ANY_NODE
from handlers.kube.names import NODE_SUMMARY


class NodeSummaries:
    name = "node-summaries"
    sources = FOR_INVENTORY

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        inventory, reports = cluster.snapshot.inventory, {}
        for flavor in inventory.flavors:
            wanted = node_summary(inventory, flavor.node_labels, cluster.snapshot.settings.quota_resource)
            models = found_cards(inventory, flavor.node_labels, flavor.models)
            annotations, said = {}, []
            if flavor.summary not in (wanted, ANY_NODE):
                annotations[NODE_SUMMARY] = wanted or None
                said.append("summed up its Nodes" if wanted else "has no Node with slices to sum up")
            if flavor.models != models:
                annotations[FOUND_CARDS] = None if models is None else format_cards(models)
                said.append("noted its GPU models")
            if flavor.gpu_nodes != (groups := gpu_nodes(inventory, flavor.node_labels, flavor.gpu_nodes)):
                annotations[GPU_NODES] = format_gpu_nodes(groups) if groups else None
                said.append("noted where whole GPUs are")
            if annotations:
                ref = Ref(FLAVORS, ("", flavor.name), flavor.api_version)
                patch = {"metadata": {"annotations": annotations}}
                reports[ref.subject] = await cluster.patch(ref, flavor.version, patch, "; ".join(said))
        return reports
