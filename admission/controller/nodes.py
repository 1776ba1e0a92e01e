"""Keep Nodes' labels, and the GB and compute in their status, in step with their cards."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from admission.cluster.client import path
from admission.controller.reconciler import Pass, Report
from admission.desired.nodes import Changes, add_labels, add_status, is_needed, wanted_labels
from admission.inventory.capacity import Memo, NodeCapacity, State, take_inventory
from admission.inventory.sources import NODES, RESOURCE_SLICES
from handlers import Context


@dataclass(frozen=True, slots=True)
class Nodes:
    context: Context
    status: bool | None = True
    """Whether to keep the status. None: only where Pods request the quota resource, and nobody else offers it."""
    memo: Memo = field(default_factory=dict)

    name = "nodes"
    sources = (NODES, RESOURCE_SLICES)

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        nodes, context, status = cluster.items(NODES).values(), self.context, self.status
        if status is None:
            status = not context.backend.uses_claims and is_needed(nodes, context.settings.quota_resource)
        parts = cluster.items(RESOURCE_SLICES).values()
        inventory = take_inventory(nodes, parts, context, datetime.now(UTC), memo=self.memo)
        reports = {f"node/{each.node.name}": await self._mend(cluster, each, status) for each in inventory.nodes}
        return {name: report for name, report in reports.items() if report.summary}

    async def _mend(self, cluster: Pass, found: NodeCapacity, status: bool) -> Report:
        node, settings, changes = found.node, self.context.settings, Changes()
        if found.state is State.UNKNOWN:
            return Report(f"left as it is: {found.cause}", failed=True)
        if status:
            add_status(changes, node, settings.quota_resource, found.amounts)
        add_labels(changes, node, wanted_labels(found, settings))
        summary = "; ".join(changes.said)
        if patch := changes.patch(node):
            return await cluster.patch(path("v1", "nodes", "", node.name, "status"), patch, summary)
        return Report(summary)
