"""Read what `slicetoll usage` needs."""

import asyncio
from collections.abc import Collection

from admission.cluster.client import FROM_WATCH_CACHE
from admission.cluster.reader import CLUSTER_QUEUES, LOCAL_QUEUES, PODS, WORKLOADS, Reader
from admission.errors import InputError
from admission.inventory.holdings import UNQUEUED_PODS, Allocated, has_claims
from admission.inventory.room import use_of
from admission.observe.holders import read_holdings
from admission.observe.session import Session
from admission.usage.cards import NodeView, view
from admission.usage.report import Tally, Team, rows_by_team
from handlers.kube.quoting import quoted


async def read_usage(session: Session, namespace: str) -> list[Team]:
    """Of every namespace, if `namespace` is empty."""
    reader, optional, tally = session.reader, session.optional, Tally(session.context)
    local_queues = await reader.list(LOCAL_QUEUES, namespace)
    cluster_queues, has_workloads, has_pods = await asyncio.gather(
        optional(reader.list(CLUSTER_QUEUES)),
        optional(_count_waiting(reader, namespace, tally)),
        optional(_count_outside(session, namespace, tally)),
    )
    rows = rows_by_team(local_queues, cluster_queues or (), session.context.settings.quota_resource)
    return [
        Team(
            name, rows[name], tally.waiting[name] if has_workloads else None, tally.outside[name] if has_pods else None
        )
        for name in sorted({*rows, *tally.waiting, *tally.outside})
    ]


async def read_cards(session: Session, namespace: str, names: Collection[str]) -> list[NodeView]:
    """The Nodes with GPUs; if they are given, only those of `names`, and those on which `namespace` holds a slice."""
    inventory, holdings = await read_holdings(session, await session.inventory())
    if absent := {*names} - {each.node.name for each in inventory.nodes if each.has_gpus}:
        raise InputError(f"there is no Node {quoted(min(absent))} with GPUs")
    nodes = (each for each in inventory.nodes if not names or each.node.name in names)
    found = map(view, use_of(nodes, holdings))
    return [node for node in found if not namespace or any(each.team == namespace for each in node.slices)]


async def _count_waiting(reader: Reader, namespace: str, tally: Tally) -> bool:
    """Reading Workloads from etcd takes the API server three times as long."""
    async for workload in reader.stream(WORKLOADS, namespace, **FROM_WATCH_CACHE):
        tally.add_workload(workload)
    return True


async def _count_outside(session: Session, namespace: str, tally: Tally) -> bool:
    allocated: Allocated | None = None  # it takes every ResourceSlice, so it is read only once a Pod needs it
    async for pod in session.reader.stream(PODS, namespace, **UNQUEUED_PODS):
        if allocated is None and has_claims(pod):
            allocated = await session.optional(session.allocated(namespace)) or {}
        tally.add_unqueued_pod(pod, allocated or {})
    return True
