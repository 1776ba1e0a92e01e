"""Read what `slicetoll usage` needs."""

import asyncio
from collections.abc import AsyncIterator, Callable

from admission.cluster.reader import CLUSTER_QUEUES, LOCAL_QUEUES, PODS, WORKLOADS
from admission.quota.session import Session
from admission.quota.usage.report import Tally, Team, rows_by_team
from admission.quota.workloads import UNQUEUED_PODS
from handlers.kube.unstructured import Json


async def read_usage(session: Session, namespace: str) -> list[Team]:
    """Of every namespace, if `namespace` is empty."""
    reader, optional, tally = session.reader, session.optional, Tally(session.context)
    local_queues = await reader.list(LOCAL_QUEUES, namespace)
    cluster_queues, has_workloads, has_pods = await asyncio.gather(
        optional(reader.list(CLUSTER_QUEUES)),
        optional(_feed(reader.stream(WORKLOADS, namespace), tally.add_workload)),
        optional(_feed(reader.stream(PODS, namespace, **UNQUEUED_PODS), tally.add_unqueued_pod)),
    )
    rows = rows_by_team(local_queues, cluster_queues or (), session.context.settings.quota_resource)
    return [
        Team(
            name, rows[name], tally.waiting[name] if has_workloads else None, tally.outside[name] if has_pods else None
        )
        for name in sorted({*rows, *tally.waiting, *tally.outside})
    ]


async def _feed(objects: AsyncIterator[Json], add: Callable[[Json], None]) -> bool:
    async for obj in objects:
        add(obj)
    return True
