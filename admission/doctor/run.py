"""Every check, in the order of the report."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable

from admission.cluster.client import Api, ApiError, path
from admission.doctor import inventory
from admission.doctor.checks import dry_runs, registration
from admission.doctor.checks.certificate import certificate
from admission.doctor.checks.registration import Registration
from admission.doctor.findings import Finding, Report, ok, unchecked
from admission.doctor.installation import Target, installed_settings, read_registration
from admission.documents.manifests import printable
from admission.errors import InputError
from handlers import Context, Settings
from handlers.kube.quoting import quoted

Check = Callable[[Target], AsyncIterator[Finding]]
"""One that does not apply yields nothing."""


def _of_registration(judge: Callable[[Registration, Context], Iterable[Finding]]) -> Check:
    async def check(target: Target) -> AsyncIterator[Finding]:
        for finding in judge(await read_registration(target.api), target.context):
            yield finding

    return check


CHECKS: dict[str, Check] = {
    "registration": _of_registration(registration.registered),
    "order": _of_registration(registration.order),
    "rules": _of_registration(registration.rules),
    "das-webhook": _of_registration(registration.alone),
    "certificate": certificate,
    "dry-run": dry_runs.charge,
    "quota": inventory.queues,
    "class": inventory.allocator_class,
    "fallbacks": dry_runs.prioritized_list,
    "name-policy": inventory.name_policy,
    "elastic-jobs": dry_runs.elastic_gate,
    "workloads": inventory.workloads,
}


async def run_checks(api: Api, given: Settings | None, namespace: str) -> Report:
    """Raises InputError if the cluster cannot be reached, or has no such namespace."""
    await _reach(api, namespace)
    settings, source = await _settings(api, given)
    target = Target(api, Context(settings), namespace)
    findings = await asyncio.gather(*(_run(check, target) for check in CHECKS.values()))
    return {"settings": [source], **dict(zip(CHECKS, findings, strict=True))}


async def _reach(api: Api, namespace: str) -> None:
    try:
        await api.request("GET", path("v1", "namespaces", name=namespace))
    except ApiError as error:
        if error.status == 404 and not error.not_served:
            raise InputError(f"there is no namespace {quoted(namespace)}; name one with --namespace") from None
        if error.status != 403:
            raise InputError(printable(f"cannot reach the cluster: {error}")) from None


async def _settings(api: Api, given: Settings | None) -> tuple[Settings, Finding]:
    if given:
        return given, ok("from --config")
    try:
        return await installed_settings(api)
    except ApiError as error:
        return Settings(), unchecked(f"going by the defaults: {error}", "name the settings with --config")


async def _run(check: Check, target: Target) -> list[Finding]:
    findings = []
    try:
        async for finding in check(target):
            findings.append(finding)
    except ApiError as error:
        if error.status == 403 and " cannot " in error.message:  # admission plugins answer 403 too
            findings.append(unchecked(f"no permission: {error}", "use an account that has it: see docs/doctor.md"))
        else:
            findings.append(unchecked(str(error), "mend that, or try another --namespace, and run this again"))
    return findings
