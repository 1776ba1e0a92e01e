"""Keep the quota resource and the compute resources in Nodes' status."""

from collections.abc import Mapping

from admission.advertise.plan import is_needed
from admission.advertise.reconciler import NODES, SLICES, Reconciler
from admission.controller.reconciler import Pass, Report
from handlers import Context


class Nodes:
    name = "nodes"
    sources = (NODES, SLICES)

    def __init__(self, context: Context, status: bool | None = True) -> None:
        self._context, self._status = context, status

    async def reconcile(self, cluster: Pass) -> Mapping[str, Report]:
        nodes, context = list(cluster.items(NODES).values()), self._context
        by_default = not context.backend.uses_claims and is_needed(nodes, context.settings.quota_resource)
        if not (by_default if self._status is None else self._status):
            return {}
        done = await Reconciler(cluster.api, context, cluster.dry_run)._visit(nodes, cluster.items(SLICES).values())
        return {f"node/{name}": Report(each.summary, each.failed, each.outdated) for name, each in done.items()}
