"""Whether Kueue's configuration and ours agree. Each is skipped where Kueue's could not be read."""

from collections.abc import Iterator

from admission.diagnosis.family import owners_in
from admission.diagnosis.findings import Finding, fault, ok
from admission.diagnosis.remedies import NO_LIMIT, nested
from admission.diagnosis.views import (
    accepted_profiles,
    gpu_nodes,
    jobs_of,
    manages,
    namespace_labels,
    title,
    unreviewed,
)
from admission.inventory.kueue_config import KueueConfig, framework_of
from admission.inventory.snapshot import Snapshot
from admission.output.wording import counted, listed
from handlers import Kind, holds_slices
from handlers.core.scope import is_managed
from handlers.kube.names import NAMESPACE_NAME
from handlers.kube.objects import namespace_of
from handlers.kube.selectors import matches
from handlers.kube.unstructured import Json, items

_NEW = "any new namespace"
_KUEUES_ALONE = "managed by Kueue alone, so queued jobs are not charged"
_OURS_ALONE = "managed by slicetoll alone, so labelled jobs escape quota"


def devices(snapshot: Snapshot) -> Iterator[Finding]:
    """Whether Kueue lets queued Pods ask for their devices."""
    if snapshot.kueue and (prefix := snapshot.context.backend.device_prefix):
        yield _gating(snapshot, snapshot.kueue, prefix)


def queues_pods(kueue: KueueConfig) -> bool:
    """Whether Kueue builds any Workload from a Pod, where it sees what only Pods are given."""
    return not {"pod", "deployment"}.isdisjoint(kueue.frameworks)


def _gating(snapshot: Snapshot, kueue: KueueConfig, prefix: str) -> Finding:
    if kueue.ignores_undeclared or not kueue.counted_as(prefix):
        return ok(f"Kueue ignores {prefix}* in Pods")
    if not queues_pods(kueue):
        return ok(f"Kueue never sees {prefix}*, since it queues no Pods or Deployments")
    offered = {profile for node in gpu_nodes(snapshot) for profile in node.profiles}
    accepted = accepted_profiles(snapshot)
    profiles = offered if accepted is None else offered & accepted or accepted
    known = {profile.das_resource for profile in profiles}
    gaps = {}
    for queue in snapshot.gpu_queues:
        if queue.is_followed:
            continue  # the controller covers them
        # With no profile known, a queue that covers any is taken to cover the right ones.
        wanted = known or {name for name in queue.covered if name.startswith(prefix)} or {f"{prefix}<profile>"}
        if missing := sorted(name for name in wanted if kueue.blocks(name, queue.covered)):
            gaps[queue.name] = missing
    if snapshot.gpu_queues and not gaps:
        return ok(f"every ClusterQueue with quota for slices covers {prefix}*")
    summary = f"Kueue would gate Pods and Deployments for ever, since they ask for {prefix}*"
    details = [f"ClusterQueue {name} does not cover {listed(missing)}" for name, missing in gaps.items()]
    if kueue.by_operator:
        names = sorted({name for missing in gaps.values() for name in missing} or known or {f"{prefix}<profile>"})
        remedy = "OpenShift's operator cannot exclude resources, so add these to each ClusterQueue's group for slices:"
        quotas = [{"name": name, "nominalQuota": NO_LIMIT} for name in names]
        return fault(summary, remedy, details, {"coveredResources": names, "flavors": [{"resources": quotas}]})
    snippet = nested("resources.excludeResourcePrefixes", [*kueue.excluded_prefixes, prefix])
    return fault(summary, kueue.remedy, details, snippet)


def scope(snapshot: Snapshot) -> Iterator[Finding]:
    if not (kueue := snapshot.kueue):
        return
    findings = [*_unlabelled(snapshot, kueue), *_namespaces(snapshot, kueue)]
    yield from findings or [ok("Kueue and slicetoll agree on what is managed")]


def _unlabelled(snapshot: Snapshot, kueue: KueueConfig) -> Iterator[Finding]:
    if kueue.manages_all == snapshot.settings.manage_jobs_without_queue_name:
        return
    summary = (
        "manageJobsWithoutQueueName is on in Kueue and off in slicetoll: jobs without a queue are not charged"
        if kueue.manages_all
        else "manageJobsWithoutQueueName is on in slicetoll and off in Kueue: jobs without a queue escape quota"
    )
    remedy = f"change it in {kueue.where}, or set this in slicetoll's settings and install again:"
    yield fault(summary, remedy, snippet={"manageJobsWithoutQueueName": kueue.manages_all})


def _namespaces(snapshot: Snapshot, kueue: KueueConfig) -> Iterator[Finding]:
    """Two selectors can be spelt differently, so they are tried on the namespaces that exist or are likely to."""
    ours = snapshot.settings.managed_namespace_selector.requirements
    named = [name for r in (*ours, *kueue.requirements) if r["key"] == NAMESPACE_NAME for name in items(r, "values")]
    existing = namespace_labels(snapshot)
    namespaces: dict[str, Json] = existing | {name: {} for name in (*named, _NEW) if name not in existing}
    differing: dict[str, list[str]] = {_KUEUES_ALONE: [], _OURS_ALONE: []}
    for name, labels in namespaces.items():
        labels = labels | {NAMESPACE_NAME: name}
        if name not in unreviewed(snapshot) and kueue.selects(labels) != matches(labels, ours):
            differing[_KUEUES_ALONE if kueue.selects(labels) else _OURS_ALONE].append(str(name))
    if details := [f"{listed(names, 10)}: {effect}" for effect, names in differing.items() if names]:
        yield fault(
            "Kueue and slicetoll manage different namespaces",
            "set Kueue's selector in slicetoll's settings, and install again:",
            details,
            {"managedNamespaceSelector": kueue.selector},
        )


def integrations(snapshot: Snapshot) -> Iterator[Finding]:
    if not (kueue := snapshot.kueue):
        return
    owners, settings = owners_in(snapshot), snapshot.settings
    in_house = {(kind.api_version, kind.kind) for kind in settings.kinds}
    escaping: dict[str, str] = {}
    for obj in jobs_of(snapshot).live:
        kind = snapshot.context.kinds.of(obj)
        if not kind or (kind.api_version, kind.name) in in_house or _is_integrated(snapshot, kueue, kind, obj):
            continue
        if not is_managed(obj, settings) or not manages(snapshot, namespace_of(obj)):
            continue
        # Kueue reaches a child through its parent, which is judged by itself.
        parents = [owner for owner in owners.known_controllers(obj) if snapshot.context.kinds.of(owner)]
        if not any(is_managed(parent, settings) for parent in parents) and holds_slices(obj, snapshot.context):
            escaping[title(obj)] = framework_of(kind)
    if escaping:
        off, workloads = sorted(set(escaping.values())), counted(len(escaping), "queued workload")
        yield fault(
            f"Kueue has {listed(off)} off, so no quota counts the slices of {workloads}",
            f"{kueue.remedy.removesuffix(':')}; then create each workload again:",
            sorted(escaping),
            nested("integrations.frameworks", [*kueue.frameworks, *off]),
        )
    elif not jobs_of(snapshot).unread:  # which the check `workloads` lists
        yield ok("Kueue has the integration of every queued workload with slices")


def _is_integrated(snapshot: Snapshot, kueue: KueueConfig, kind: Kind, obj: Json) -> bool:
    if framework_of(kind) in kueue.frameworks:
        return True
    if not kind.workload_per_pod or "pod" not in kueue.frameworks:
        return False
    return kueue.manages_all or all(template.queue for template in kind.templates_of(obj))
