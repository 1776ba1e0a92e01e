"""Bring every Node's status in line, once or for as long as the process runs."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from admission.advertise.amount import PoolPart, Unknown, node_amounts, read_slice
from admission.advertise.plan import NodeState, plan, read_node
from admission.cluster.client import Api, ApiError, path
from admission.cluster.reflector import Reflector, paths
from handlers import Context
from handlers.core.facts import Source

T = TypeVar("T")

NODES = Source("Node", "", ("v1",), "nodes", False, read_node)
SLICES = Source("ResourceSlice", "resource.k8s.io", ("v1",), "resourceslices", False, read_slice)

_TRIES = 5
_PAUSE = 0.25  # between passes, so that a burst of changes costs one
_RETRY = 10.0  # for a failed write, when nothing changes

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class NodeReport:
    summary: str
    failed: bool = False
    outdated: bool = False
    """The Node changed between the read and the write."""


@dataclass(frozen=True, slots=True)
class Reconciler:
    api: Api
    context: Context
    dry_run: bool

    async def once(self) -> dict[str, NodeReport]:
        """By Node. Raises ApiError, with nothing more written, if a listing fails."""
        reports: dict[str, NodeReport] = {}
        for _ in range(_TRIES):
            nodes = [n for n in await self._list(NODES) if n.name not in reports or reports[n.name].outdated]
            reports = {name: report for name, report in reports.items() if not report.outdated}
            reports |= await self._visit(nodes, await self._list(SLICES))
            if not any(report.outdated for report in reports.values()):
                break
        return reports

    async def forever(self) -> None:
        """Until cancelled. Each Node's report is logged when it changes."""
        changed = asyncio.Event()
        nodes = Reflector(self.api, NODES, lambda _: changed.set())
        slices = Reflector(self.api, SLICES, lambda _: changed.set())
        logged: dict[str, NodeReport] = {}
        async with nodes.running(), slices.running():
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RETRY):
                        await changed.wait()
                changed.clear()
                if not (nodes.current and slices.current):
                    continue  # GPUs that are missing from half a picture have not gone
                reports = await self._visit(list(nodes.items.values()), slices.items.values())
                for name, report in reports.items():
                    if report != logged.get(name) and not report.outdated:  # the watch brings the newer one
                        level = logging.WARNING if report.failed else logging.INFO
                        log.log(level, "%s", report.summary, extra={"node": name})
                logged = reports
                await asyncio.sleep(_PAUSE)

    async def _list(self, source: Source[T]) -> list[T]:
        try:
            return [source.digest(obj) async for obj in self.api.list(paths(source)[0])]
        except ApiError as error:
            if source is SLICES and error.not_served:
                return []
            raise

    async def _visit(self, nodes: list[NodeState], slices: Iterable[PoolPart]) -> dict[str, NodeReport]:
        by_node = defaultdict(list)
        for each in slices:
            if each.driver == self.context.settings.dra.driver:
                by_node[each.node].append(each)
        return {node.name: done for node in nodes if (done := await self._mend(node, by_node[node.name]))}

    async def _mend(self, node: NodeState, slices: list[PoolPart]) -> NodeReport | None:
        settings = self.context.settings
        model = self.context.models.get(node.labels.get(settings.gpus.node_label, ""))
        try:
            step = plan(node, settings.quota_resource, node_amounts(node.labels, slices, model))
        except Unknown as cause:
            return NodeReport(f"left as it is: {cause}", failed=True)
        if step is None:
            return None
        if step.patch is None:
            return NodeReport(step.summary)
        try:
            await self.api.patch(path("v1", "nodes", "", node.name, "status"), step.patch, self.dry_run)
        except ApiError as error:
            return NodeReport(f"not written: {error}", failed=True, outdated=error.status in (404, 409))
        return NodeReport(step.summary + " (dry run)" * self.dry_run)
