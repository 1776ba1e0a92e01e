"""Every check, in the order of the report."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import replace

from admission.cluster.client import Api, ApiError, path
from admission.cluster.reader import Reader
from admission.diagnosis.checks import (
    capacity,
    kueue,
    limits,
    models,
    nodes,
    quota,
    registration,
    workers,
    workloads,
)
from admission.diagnosis.checks.claims import claims
from admission.diagnosis.checks.kueue_version import kueue_version
from admission.diagnosis.checks.pods import pods
from admission.diagnosis.checks.pods_ready import pods_ready
from admission.diagnosis.checks.shares import shares
from admission.diagnosis.checks.waiting import waiting
from admission.diagnosis.findings import Finding, Report, Status, ok, unchecked, warning
from admission.diagnosis.target import Target
from admission.doctor import dry_runs
from admission.doctor import installed as installation
from admission.doctor.certificate import certificate
from admission.doctor.read import read_target
from admission.errors import InputError
from admission.output.wording import printable
from handlers import Settings
from handlers.kube.quoting import quoted

Check = Callable[[Target], Iterable[Finding]]
LiveCheck = Callable[[Target, Reader, str], AsyncIterator[Finding]]
"""It calls the cluster, and makes its dry runs in the given namespace."""

REGISTRATION: dict[str, Check] = {
    "registration": registration.registered,
    "order": registration.order,
    "rules": registration.rules,
    "das-webhook": registration.alone,
}
LIVE: dict[str, LiveCheck] = {
    "controller": installation.controller,
    "certificate": certificate,
    "version": dry_runs.version,
    "dry-run": dry_runs.charge,
    "fallbacks": dry_runs.prioritized_list,
    "elastic-jobs": dry_runs.elastic_gate,
}
SETUP: dict[str, Check] = {
    "kueue-version": kueue_version,
    "pods-ready": pods_ready,
    "scope": kueue.scope,
    "devices": kueue.devices,
    "quota": quota.quota,
    "nodes": nodes.nodes,
    "summaries": nodes.summaries,
    "models": models.models,
    "flavors": models.flavors,
    "capacity": capacity.capacity,
    "shares": shares,
    "groups": capacity.groups,
    "whole-gpus": capacity.whole_gpus,
    "class": nodes.required_class,
    "name-policy": nodes.name_policy,
    "limit-ranges": limits.limit_ranges,
    "resource-quotas": limits.resource_quotas,
}
USAGE: dict[str, Check] = {
    "integrations": kueue.integrations,
    "workloads": workloads.workloads,
    "counts": workloads.counts,
    "claims": claims,
    "pods": pods,
    "waiting": waiting,
}
_AGAINST_THE_MANAGER = (workers.settings, workers.integrations, workers.queues, workers.profiles)


async def run_checks(api: Api, given: Settings | None, namespace: str, worker_apis: Mapping[str, Api]) -> Report:
    """Raises InputError if the cluster cannot be reached, or has no such namespace."""
    await _reach(api, namespace)
    reader = Reader(api)
    target, sources = await read_target(reader, given)
    live = await asyncio.gather(*(_collect(check(target, reader, namespace)) for check in LIVE.values()))
    read = await asyncio.gather(*map(_read_worker, worker_apis.values()))
    return {
        **sources,
        **judge(target, REGISTRATION),
        **dict(zip(LIVE, live, strict=True)),
        **judge(target, SETUP | USAGE),
        "workers": judge_workers(target, dict(zip(worker_apis, read, strict=True))),
    }


def judge(target: Target, checks: Mapping[str, Check]) -> dict[str, list[Finding]]:
    return {name: _guarded(check, target) for name, check in checks.items()}


def judge_workers(manager: Target, read: Mapping[str, tuple[Target | None, Report]]) -> list[Finding]:
    """Each worker is compared with the manager, and whatever is wrong with its own set-up is added."""
    findings = _guarded(_dispatching, manager, bool(read))
    for name, (worker, report) in read.items():
        own = {**report, **(judge(worker, REGISTRATION | SETUP) if worker else {})}
        found = [finding for check in _AGAINST_THE_MANAGER if worker for finding in _guarded(check, manager, worker)]
        for check, of_check in own.items():
            found += [_within(check, finding) for finding in of_check if finding.status is not Status.OK]
        findings += [_within(name, finding) for finding in found]
    reached = {name: worker for name, (worker, _) in read.items() if worker}
    return findings + (_guarded(workers.unserved, manager, reached) if reached and len(reached) == len(read) else [])


def _dispatching(manager: Target, has_workers: bool) -> Iterable[Finding]:
    dispatches = any(queue.dispatches for queue in manager.gpu_queues)
    if dispatches and not has_workers:
        yield ok("this is a MultiKueue manager; to compare its workers with it, add --worker KUBECONFIG")
    elif has_workers and not dispatches:
        yield warning(
            "no ClusterQueue with quota for slices dispatches to workers",
            "run this against the manager, and give its ClusterQueue a MultiKueue AdmissionCheck",
        )


def _within(name: str, finding: Finding) -> Finding:
    return replace(finding, summary=f"{name}: {finding.summary}")


async def _read_worker(api: Api) -> tuple[Target | None, Report]:
    try:
        await _reach(api, "default")
    except InputError as error:
        return None, {"cluster": [unchecked(error.message, "name a kubeconfig that reaches it from here")]}
    worker, sources = await read_target(Reader(api), workloads=False)
    # The defaults would stand in for settings that could not be read, and be compared as if they were the worker's.
    return worker if sources["settings"][0].status is Status.OK else None, sources


async def _reach(api: Api, namespace: str) -> None:
    try:
        await api.request("GET", path("v1", "namespaces", name=namespace))
    except ApiError as error:
        if error.status == 404 and not error.not_served:
            raise InputError(f"there is no namespace {quoted(namespace)}; name one with --namespace") from None
        if error.status != 403:
            raise InputError(printable(f"cannot reach the cluster: {error}")) from None


def _guarded(check: Callable[..., Iterable[Finding]], *arguments: object) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check(*arguments))  # which keeps what was yielded before an error
    except ApiError as error:
        findings.append(_unchecked(error))
    return findings


async def _collect(check: AsyncIterator[Finding]) -> list[Finding]:
    findings = []
    try:
        async for finding in check:
            findings.append(finding)
    except ApiError as error:
        findings.append(_unchecked(error))
    return findings


def _unchecked(error: ApiError) -> Finding:
    if error.status == 403 and " cannot " in error.message:  # admission plugins answer 403 too
        return unchecked(f"no permission: {error}", "use an account with the role in the manifests' rbac/doctor.yaml")
    return unchecked(str(error), "mend that, or try another --namespace, and run this again")
