"""Take a Snapshot of all that the checks need, and put their findings in order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from admission.cluster.client import Api, ApiError, connect, path
from admission.cluster.reader import Reader
from admission.diagnosis.checks.table import REGISTRATION, SETUP, USAGE, judge
from admission.diagnosis.checks.workers import Worker, judge_workers
from admission.diagnosis.findings import Finding, Findings, Status, not_read, unchecked
from admission.diagnosis.views import job_kinds
from admission.doctor import dry_runs, installed
from admission.doctor.certificate import certificate
from admission.errors import InputError
from admission.inventory import sources
from admission.inventory.events import WARNINGS
from admission.inventory.pods import has_claims, is_unschedulable
from admission.inventory.snapshot import Snapshot, Unread
from admission.observe.listing import Listing, unread
from admission.output.wording import printable
from admission.settings import SettingsFile
from handlers import Context, holds_slices, pod_sets
from handlers.core.facts import CLAIM_TEMPLATE
from handlers.core.review.owners import REPLICA_SET
from handlers.kinds.builtin import UNKNOWN_TO_KUEUE
from handlers.kube.names import QUEUE
from handlers.kube.objects import has_ended, queue_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json

LiveCheck = Callable[[Snapshot, Reader, str], AsyncIterator[Finding]]
"""It calls the cluster, and makes its dry runs in the given namespace."""

LIVE: dict[str, LiveCheck] = {
    "controller": installed.controller,
    "certificate": certificate,
    "version": dry_runs.version,
    "dry-run": dry_runs.charge,
    "fallbacks": dry_runs.prioritized_list,
    "elastic-jobs": dry_runs.elastic_gate,
}
_FACTS = (*sources.FOR_QUEUES, sources.NAMESPACES)
"""The webhook's code reads these, so their manifests are kept too."""
_SETUP = (
    *sources.FOR_INVENTORY,
    *_FACTS,
    *map(sources.manifests_of, _FACTS),
    sources.WEBHOOK_CONFIGURATIONS,
    sources.LIMIT_RANGES,
    sources.RESOURCE_QUOTAS,
)
_IDENTITY = ("name", "namespace", "uid", "ownerReferences", "deletionTimestamp")


async def run_checks(
    given: SettingsFile | None, namespace: str, workers: Sequence[Path], kubeconfig: Path | None, context: str | None
) -> Findings:
    """`workers` are kubeconfigs. Raises InputError if the cluster cannot be reached, or has no such namespace."""
    async with connect(kubeconfig, context) as api, AsyncExitStack() as stack:
        worker_apis = {str(file): await stack.enter_async_context(connect(file)) for file in workers}
        await _reach(api, namespace)
        listing, origins = await _list_setup(api, given)
        snapshot = await _add_jobs(listing)
        live = await asyncio.gather(*(_collect(check(snapshot, listing.reader, namespace)) for check in LIVE.values()))
        read = await asyncio.gather(*map(_read_worker, worker_apis.values()))
    return {
        **origins,
        **judge(snapshot, REGISTRATION),
        **dict(zip(LIVE, live, strict=True)),
        **judge(snapshot, SETUP | USAGE),
        "workers": judge_workers(snapshot, dict(zip(worker_apis, read, strict=True))),
    }


async def _list_setup(api: Api, given: SettingsFile | None) -> tuple[Listing, Findings]:
    """With the findings that say where the settings and Kueue's configuration came from."""
    reader = Reader(api)
    settings, origin = await installed.settings(reader, given)
    listing = Listing(reader, settings, tolerated=(ApiError,))
    listing.kueue, kueues_origin = await installed.kueue(reader)
    snapshot = await listing.add(*_SETUP, sources.DAEMON_SETS, *map(sources.manifests_of, UNKNOWN_TO_KUEUE))
    backend = snapshot.context.backend
    if backend.uses_claims:
        await listing.add(sources.POLICIES, sources.POLICY_BINDINGS)
    if (required := backend.required_class) and required.kind == sources.RUNTIME_CLASSES.kind:
        await listing.add_named(sources.manifests_of(sources.RUNTIME_CLASSES), required.name)
    return listing, {"settings": [origin], "kueue": [kueues_origin]}


async def _add_jobs(listing: Listing) -> Snapshot:
    context = listing.snapshot().context
    kinds = map(sources.manifests_of, (*job_kinds(context), REPLICA_SET))
    await listing.add(sources.PODS, sources.BOOKINGS, *sources.MARKS, *kinds, trim=partial(_trimmed, context=context))
    # After the Pods, so that one which has just been admitted has its Workload.
    await listing.add(sources.WORKLOADS, sources.WORKLOAD_MANIFESTS, sources.RESOURCE_CLAIMS)
    if context.backend.uses_claims:
        await listing.add(sources.manifests_of(CLAIM_TEMPLATE), sources.BUDGETS)
    await listing.add(sources.EVENTS, query=WARNINGS)
    return await listing.add_holdings()


def _trimmed(obj: Json, context: Context) -> Json:
    """Most of a cluster has nothing to do with slices, and is needed only to tell who owns what."""
    templates = kind.templates_of(obj) if (kind := context.kinds.of(obj)) else []
    is_needed = has_claims(obj) or is_unschedulable(obj) or any(each.claims or each.whole_gpus() for each in templates)
    if is_needed or any(pod_set.slices for pod_set in pod_sets(obj, context)) or holds_slices(obj, context):
        return obj
    metadata = {key: value for key, value in obj["metadata"].items() if key in _IDENTITY}
    metadata["labels"] = {QUEUE: queue} if (queue := queue_of(obj)) else {}
    status = {"phase": "Succeeded"} if has_ended(obj) else {}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "status": status}


async def _read_worker(api: Api) -> Worker:
    try:
        await _reach(api, "default")
    except InputError as error:
        return Worker(None, {"cluster": [unchecked(error.message, "name a kubeconfig that reaches it from here")]})
    listing, origins = await _list_setup(api, None)
    # The defaults would stand in for settings that could not be read, and be compared as if they were the worker's.
    return Worker(listing.snapshot() if origins["settings"][0].status is Status.OK else None, origins)


async def _reach(api: Api, namespace: str) -> None:
    try:
        await api.request("GET", path("v1", "namespaces", name=namespace))
    except ApiError as error:
        if error.status == 404 and not error.not_served:
            raise InputError(f"there is no namespace {quoted(namespace)}; name one with --namespace") from None
        if error.status != 403:
            raise InputError(printable(f"cannot reach the cluster: {error}")) from None


async def _collect(check: AsyncIterator[Finding]) -> list[Finding]:
    findings = []
    try:
        async for finding in check:
            findings.append(finding)
    except ApiError as error:
        if error.status == 403 and " cannot create " in error.message:  # admission plugins answer 403 too
            remedy = "use another account, or let this one create such objects in --namespace, as a dry run needs"
            findings.append(unchecked(f"no permission: {error}", remedy))
        else:
            findings.append(not_read(unread(error)))
    except Unread as error:
        findings.append(not_read(error))
    return findings
