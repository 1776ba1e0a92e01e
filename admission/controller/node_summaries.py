"""Sum up each ResourceFlavor's Nodes in its annotation, by which the webhook knows a Pod that fits none."""

from admission.cluster.client import path
from admission.controller.reconciler import Pass, Report
from admission.desired.node_summaries import node_summary
from admission.inventory.sources import FLAVORS, FOR_INVENTORY
from handlers.kube.names import NODE_SUMMARY

_LEFT_TO_THE_ADMIN = "any"


class NodeSummaries:
    name = "node-summaries"
    sources = FOR_INVENTORY

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        inventory, reports = cluster.snapshot.inventory, {}
        for flavor in inventory.flavors:
            wanted = node_summary(inventory, flavor.node_labels, cluster.snapshot.settings.quota_resource)
            if flavor.summary not in (wanted, _LEFT_TO_THE_ADMIN):
                patch = {"metadata": {"resourceVersion": flavor.version, "annotations": {NODE_SUMMARY: wanted or None}}}
                said = "summed up its Nodes" if wanted else "has no Node with slices to sum up"
                place = path(flavor.api_version, FLAVORS.plural, "", flavor.name)
                reports[f"resourceflavor/{flavor.name}"] = await cluster.patch(place, patch, said)
        return reports
