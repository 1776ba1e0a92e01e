"""Sum up each ResourceFlavor's Nodes in its annotation, by which the webhook knows a Pod that fits none."""

from datetime import UTC, datetime
from time import monotonic
from typing import NamedTuple

from admission.cluster.client import path
from admission.controller.pools import SteadyPools
from admission.controller.reconciler import Pass, Report
from admission.desired.node_summaries import node_summary
from admission.inventory.capacity import Memo, take_inventory
from admission.inventory.sources import NODES, RESOURCE_SLICES
from handlers import Context
from handlers.core.facts import RESOURCE_FLAVOR
from handlers.kube.names import NODE_SUMMARY
from handlers.kube.unstructured import Json, mapping, text

_LEFT_TO_THE_ADMIN = "any"


class _Annotated(NamedTuple):
    api_version: str
    version: str
    node_labels: Json
    summary: str


def _read(flavor: Json) -> _Annotated:
    version, summary = (
        text(flavor, "metadata", "resourceVersion"),
        text(flavor, "metadata", "annotations", NODE_SUMMARY),
    )
    return _Annotated(flavor["apiVersion"], version, mapping(flavor, "spec", "nodeLabels"), summary)


_FLAVORS = RESOURCE_FLAVOR.keeping(_read)


class NodeSummaries:
    name = "node-summaries"
    sources = (NODES, RESOURCE_SLICES, _FLAVORS)

    def __init__(self, context: Context) -> None:
        self.context, self._pools = context, SteadyPools(context.settings.dra.driver)
        self._memo: Memo = {}

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        nodes = cluster.items(NODES).values()
        parts = self._pools.parts([node.name for node in nodes], cluster.items(RESOURCE_SLICES).values(), monotonic())
        inventory, reports = take_inventory(nodes, parts, self.context, datetime.now(UTC), memo=self._memo), {}
        for (_, name), flavor in cluster.items(_FLAVORS).items():
            wanted = node_summary(inventory, flavor.node_labels, self.context.settings.quota_resource)
            if flavor.summary not in (wanted, _LEFT_TO_THE_ADMIN):
                patch = {"metadata": {"resourceVersion": flavor.version, "annotations": {NODE_SUMMARY: wanted or None}}}
                said = "summed up its Nodes" if wanted else "has no Node with slices to sum up"
                place = path(flavor.api_version, RESOURCE_FLAVOR.plural, "", name)
                reports[f"resourceflavor/{name}"] = await cluster.patch(place, patch, said)
        return reports
