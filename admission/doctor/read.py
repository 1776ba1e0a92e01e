"""Read all that the checks need of a cluster, each collection once."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from admission.cluster import reader as kinds
from admission.cluster.client import ApiError
from admission.cluster.reader import Readable, Reader, Resource
from admission.diagnosis import snapshot
from admission.diagnosis.findings import Report, ok
from admission.diagnosis.snapshot import Snapshot
from admission.diagnosis.target import Target
from admission.doctor import installed as installation
from admission.inventory.holdings import has_claims
from admission.inventory.placement import is_unschedulable
from admission.inventory.sources import DEVICE_CLASSES, NODES, RESOURCE_CLAIMS, RESOURCE_SLICES
from handlers import Context, Settings, holds_slices, pod_sets
from handlers.core.facts import CLAIM_TEMPLATE, Source
from handlers.core.review.owners import REPLICA_SET
from handlers.kube.names import QUEUE
from handlers.kube.objects import has_ended, queue_of
from handlers.kube.unstructured import Json

_Found = dict[tuple[str, str], Sequence[Any] | ApiError]
_DIGESTED = (NODES, RESOURCE_SLICES, RESOURCE_CLAIMS)
_IDENTITY = ("name", "namespace", "uid", "ownerReferences", "deletionTimestamp")


async def read_target(
    reader: Reader, given: Settings | None = None, *, workloads: bool = True
) -> tuple[Target, Report]:
    """With the findings that say where the settings and Kueue's configuration came from."""
    settings, source = (given, ok("from --config")) if given else await installation.settings(reader)
    context = Context(settings)
    kueue, kueues_source = await installation.kueue(reader)
    found = await _read(reader, _setup(context))
    if (required := context.backend.required_class) and required.kind != DEVICE_CLASSES.kind:
        found |= await _read_one(reader, snapshot.classes(required), required.name)
    if context.backend.uses_claims:
        found |= await _read_one(reader, snapshot.POLICIES, snapshot.NAME_POLICY)
    if workloads:
        found |= await _read(reader, _workload_kinds(context), lambda obj: _trimmed(obj, context))
        # After the Pods, so that one which has just been admitted has its Workload.
        found |= await _read(reader, [kinds.WORKLOADS])
        if context.backend.uses_claims:
            found |= await _read(reader, [RESOURCE_CLAIMS, CLAIM_TEMPLATE])
    return Target(settings, Snapshot(found), kueue), {"settings": [source], "kueue": [kueues_source]}


def _setup(context: Context) -> list[Readable]:
    setup: list[Readable] = [
        kinds.WEBHOOK_CONFIGURATIONS,
        NODES,
        RESOURCE_SLICES,
        DEVICE_CLASSES,
        snapshot.LIMIT_RANGES,
        snapshot.RESOURCE_QUOTAS,
        kinds.NAMESPACES,
        kinds.CLUSTER_QUEUES,
        kinds.COHORTS,
        kinds.LOCAL_QUEUES,
        kinds.RESOURCE_FLAVORS,
        kinds.ADMISSION_CHECKS,
    ]
    if context.backend.uses_claims:
        setup.append(snapshot.POLICY_BINDINGS)
    return setup


def _workload_kinds(context: Context) -> list[Readable]:
    queueable = (kind for kind in (*context.kinds, REPLICA_SET) if kind.stage in ("template", "pod"))
    versions: dict[tuple[str, str], tuple[str, ...]] = {}
    for kind in queueable:  # one object may be served in two versions
        versions[kind.group, kind.plural] = (*versions.get((kind.group, kind.plural), ()), kind.version)
    return [Resource(*key, served) for key, served in versions.items()]


def _trimmed(obj: Json, context: Context) -> Json:
    """Most of a cluster has nothing to do with slices, and is needed only to tell who owns what."""
    is_needed = has_claims(obj) or is_unschedulable(obj)
    if is_needed or any(pod_set.slices for pod_set in pod_sets(obj, context)) or holds_slices(obj, context):
        return obj
    metadata = {key: value for key, value in obj["metadata"].items() if key in _IDENTITY}
    metadata["labels"] = {QUEUE: queue} if (queue := queue_of(obj)) else {}
    status = {"phase": "Succeeded"} if has_ended(obj) else {}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "status": status}


async def _read(reader: Reader, wanted: Iterable[Readable], trim: Callable[[Json], Json] | None = None) -> _Found:
    async def read(kind: Readable) -> Sequence[Any] | ApiError:
        try:
            if isinstance(kind, Source) and kind in _DIGESTED:
                return await reader.digests(kind)
            return [trim(obj) async for obj in reader.stream(kind)] if trim else await reader.list(kind)
        except ApiError as error:
            return error

    keyed = {(kind.group, kind.plural): kind for kind in wanted}
    return dict(zip(keyed, await asyncio.gather(*map(read, keyed.values())), strict=True))


async def _read_one(reader: Reader, kind: Readable, name: str) -> _Found:
    try:
        return {(kind.group, kind.plural): [obj] if (obj := await reader.get(kind, name)) else []}
    except ApiError as error:
        return {(kind.group, kind.plural): error}
