"""Every check of a Snapshot, in the order of `doctor`'s report."""

from collections.abc import Callable, Iterable, Mapping

from admission.diagnosis.checks import capacity, kueue, limits, models, nodes, quota, registration, workloads
from admission.diagnosis.checks.claims import claims, name_policy
from admission.diagnosis.checks.driver import driver
from admission.diagnosis.checks.kueue_version import kueue_version
from admission.diagnosis.checks.pods import pods
from admission.diagnosis.checks.pods_ready import pods_ready
from admission.diagnosis.checks.shares import shares
from admission.diagnosis.checks.waiting import waiting
from admission.diagnosis.findings import Finding, gather
from admission.inventory.snapshot import Snapshot

Check = Callable[[Snapshot], Iterable[Finding]]

REGISTRATION: dict[str, Check] = {
    "registration": registration.registered,
    "order": registration.order,
    "rules": registration.rules,
    "das-webhook": registration.alone,
}
SETUP: dict[str, Check] = {
    "kueue-version": kueue_version,
    "pods-ready": pods_ready,
    "scope": kueue.scope,
    "devices": kueue.devices,
    "quota": quota.quota,
    "nodes": nodes.nodes,
    "driver": driver,
    "summaries": nodes.summaries,
    "models": models.models,
    "flavors": models.flavors,
    "capacity": capacity.capacity,
    "shares": shares,
    "groups": capacity.groups,
    "whole-gpus": capacity.whole_gpus,
    "class": nodes.required_class,
    "name-policy": name_policy,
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
BEARING_ON_WORKLOADS = {
    name: SETUP[name]
    for name in ("quota", "summaries", "flavors", "capacity", "groups", "limit-ranges", "resource-quotas")
}
"""Those whose findings have subjects, and need nothing that `explain` does not read."""


def judge(snapshot: Snapshot, checks: Mapping[str, Check]) -> dict[str, list[Finding]]:
    return {name: gather(check, snapshot) for name, check in checks.items()}
