"""Keep Nodes' labels, and the GB and compute in their status, in step with their cards, and record what they offer."""

from dataclasses import dataclass
from typing import Any

from admission.controller.reconciler import Pass, Ref, Report
from admission.desired.nodes import Changes, add_labels, add_record, add_status, for_topology, is_needed, wanted_labels
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.sources import CLUSTER_QUEUES, FLAVORS, NODES, RESOURCE_SLICES, TAINT_RULES
from handlers import Context
from handlers.core.facts import Source

_VOLCANO_QUEUES = Source("Queue", "scheduling.volcano.sh", ("v1beta1",), "queues", False, bool)


@dataclass(frozen=True, slots=True)
class Nodes:
    context: Context
    status: bool | None
    """Whether to keep the status. None: only where something reads the quota there, and nobody else offers it."""

    name = "nodes"

    @property
    def sources(self) -> list[Source[Any]]:
        always: list[Source[Any]] = [NODES, RESOURCE_SLICES, TAINT_RULES, FLAVORS, CLUSTER_QUEUES]
        return [*always, _VOLCANO_QUEUES] if self.status is None and self.context.backend.uses_claims else always

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        nodes, context, status = cluster.items(NODES).values(), self.context, self.status
        if status is None:
            status = self._is_read(cluster) and is_needed(nodes, context.settings.quota_resource)
        found = cluster.snapshot.inventory.nodes
        reports = {f"node/{each.node.name}": await self._mend(cluster, each, status) for each in found}
        return {name: report for name, report in reports.items() if report.summary}

    def _is_read(self, cluster: Pass) -> bool:
        """A Pod with claims asks a Node for no quota, but Volcano and topology-aware flavors go by its template.

        Elsewhere it is better not offered: a charged Pod that missed the webhook then waits, rather than start with
        no GPU.
        """
        return (
            not self.context.backend.uses_claims
            or bool(cluster.items(_VOLCANO_QUEUES))
            or any(flavor.is_topology_aware for flavor in cluster.items(FLAVORS).values())
        )

    async def _mend(self, cluster: Pass, found: NodeCapacity, status: bool) -> Report:
        node, settings, changes = found.node, self.context.settings, Changes()
        add_record(changes, node, found.record)
        if not found.unreadable:
            if status:
                add_status(
                    changes, node, settings.quota_resource, {**found.amounts, **for_topology(found, cluster.snapshot)}
                )
            add_labels(changes, node, wanted_labels(found, settings))
        report = Report("; ".join(changes.said))
        if patch := changes.patch(node):
            ref = Ref(NODES, ("", node.name))
            report = await cluster.patch(ref, node.version, patch, report.summary or "noted its cards", "status")
        return Report(f"left as it is: {found.unreadable}", failed=True) if found.unreadable else report
