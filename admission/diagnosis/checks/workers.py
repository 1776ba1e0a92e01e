"""A MultiKueue manager against its workers.

The manager's webhook charges a job and counts its Workload. Both are then copied to a worker, whose webhook reviews
the job again and leaves the Workload alone. A worker that changes or refuses the job stalls it without a word.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from admission.diagnosis.checks.table import REGISTRATION, SETUP, judge
from admission.diagnosis.findings import Finding, Findings, Status, fault, gather, ok, warning
from admission.diagnosis.remedies import CONTROLLER_MENDS, NO_LIMIT, cap, nested
from admission.diagnosis.views import accepted_profiles, is_manager, manages
from admission.inventory.queues import StoredQueue
from admission.inventory.snapshot import Snapshot
from admission.output.wording import listed
from handlers.core.review.charging import deployments_charged_on
from handlers.gpu.profile import Profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.unstructured import Json, dig

_SHARED = ("mode", "backend", "quotaResource", "chargeDeployments", "kinds")
"""Those that change a template or a Pod under any back end."""


class Worker(NamedTuple):
    snapshot: Snapshot | None
    """None if it, or its settings, could not be read."""
    findings: Findings
    """Those from reading it."""


def judge_workers(manager: Snapshot, workers: Mapping[str, Worker]) -> list[Finding]:
    """Each worker is compared with the manager, and whatever is wrong with its own set-up is added."""
    findings = gather(_dispatching, manager, bool(workers))
    for name, (worker, own) in workers.items():
        found = []
        if worker:
            for comparison in (settings, integrations, queues, profiles):
                found += gather(comparison, manager, worker)
            own = {**own, **judge(worker, REGISTRATION | SETUP)}
        found += [_within(check, each) for check in own for each in own[check] if each.status is not Status.OK]
        findings += [_within(name, finding) for finding in found]
    reached = {name: worker.snapshot for name, worker in workers.items() if worker.snapshot}
    return findings + (gather(unserved, manager, reached) if reached and len(reached) == len(workers) else [])


def _dispatching(manager: Snapshot, has_workers: bool) -> Iterator[Finding]:
    if is_manager(manager) and not has_workers:
        yield ok("this is a MultiKueue manager; to compare its workers with it, add --worker KUBECONFIG")
    elif has_workers and not is_manager(manager):
        yield warning(
            "no ClusterQueue with quota for slices dispatches to workers",
            "run this against the manager, and give its ClusterQueue a MultiKueue AdmissionCheck",
        )


def _within(name: str, finding: Finding) -> Finding:
    return replace(finding, cause=f"{name}: {finding.cause}")


def settings(manager: Snapshot, worker: Snapshot) -> Iterator[Finding]:
    paths = (*_SHARED, *manager.context.backend.pod_settings)
    if not (differing := [path for path in paths if not _agree(manager, worker, path)]):
        yield ok("the settings that must agree with the manager's do")
        return
    snippet: Json = {}
    for path in differing:
        for key, value in nested(path, _setting(manager, path)).items():
            snippet[key] = snippet[key] | value if key in snippet else value
    yield fault(
        "the settings differ from the manager's, so dispatched jobs go out of sync or get no slice",
        "set this on the worker, and install again:",
        [f"{path}: {_value(worker, path)} here, {_value(manager, path)} on the manager" for path in differing],
        snippet,
    )


def _agree(manager: Snapshot, worker: Snapshot, path: str) -> bool:
    charge_alike = deployments_charged_on(manager.context) is deployments_charged_on(worker.context)
    if path == "chargeDeployments" and charge_alike:
        return True  # one may spell out what `auto` comes to
    return _value(manager, path) == _value(worker, path)


def _setting(snapshot: Snapshot, path: str) -> object:
    """By its path in the settings file, such as "das.schedulerName"."""
    return dig(msgspec.to_builtins(snapshot.context.settings), *path.split("."))


def _value(snapshot: Snapshot, path: str) -> str:
    value = _setting(snapshot, path)
    return json.dumps(sorted(value, key=str) if isinstance(value, list | tuple) else value)


def integrations(manager: Snapshot, worker: Snapshot) -> Iterator[Finding]:
    if not manager.kueue or not worker.kueue:
        return
    if off := [name for name in manager.kueue.frameworks if name not in worker.kueue.frameworks]:
        yield warning(
            f"Kueue has {listed(off)} off here and on in the manager, so such jobs cannot be dispatched",
            worker.kueue.remedy,
            snippet=nested("integrations.frameworks", [*worker.kueue.frameworks, *off]),
        )


def queues(manager: Snapshot, worker: Snapshot) -> Iterator[Finding]:
    pairs, unreachable = _pairs(manager, worker)
    findings = [finding for sent, receiving in pairs for finding in _coverage(manager, worker, sent, receiving)]
    if unreachable:
        report, remedy = warning if pairs else fault, "give the worker namespaces and LocalQueues of the same names"
        findings.append(report("jobs from some of the manager's LocalQueues cannot run here", remedy, unreachable))
    if findings or pairs:
        yield from findings or [ok("the ClusterQueues cover what the manager's Workloads count")]


def _pairs(manager: Snapshot, worker: Snapshot) -> tuple[list[tuple[StoredQueue, StoredQueue]], list[str]]:
    """Each of the manager's queues with the worker's that its jobs arrive in, and the LocalQueues that have none."""
    receiving = {local: queue for queue in worker.queues.values() for local in queue.local_queues}
    pairs, unreachable = {}, []
    for sent in (queue for queue in manager.gpu_queues if queue.dispatches):
        for namespace, name in sent.local_queues:
            if not (queue := receiving.get((namespace, name))):
                unreachable.append(f"{namespace}/{name}: no such LocalQueue leads to a ClusterQueue")
            elif not manages(worker, namespace):
                unreachable.append(f"{namespace}/{name}: the worker's settings leave out its namespace")
            else:
                pairs[sent.name, queue.name] = sent, queue
    return [*pairs.values()], unreachable


def _coverage(manager: Snapshot, worker: Snapshot, sent: StoredQueue, receiving: StoredQueue) -> Iterator[Finding]:
    counted = {manager.settings.quota_resource} | sent.counts
    if missing := sorted(name for name in counted if worker.kueue_or_defaults.blocks(name, receiving.covered)):
        cause = f"ClusterQueue {receiving.name} does not cover all that Workloads from the manager's {sent.name} count"
        remedy, snippet = _to_cover(receiving, missing)
        yield fault(f"{cause}, so they wait for ever", remedy, snippet=snippet)
    if uncounted := sorted(receiving.counts - counted):
        yield warning(
            f"ClusterQueue {receiving.name} has quota for {listed(uncounted)}, which dispatched jobs pass uncounted",
            f"a Workload is counted on the manager alone, so add these to its ClusterQueue {sent.name}:",
            snippet={"coveredResources": uncounted},
        )


def _to_cover(queue: StoredQueue, names: list[str]) -> tuple[str, Json | None]:
    """The remedy, and the lines to add."""
    if not queue.is_followed:
        remedy = "add these to its group for slices, each with a nominalQuota in every flavor:"
        return remedy, {"coveredResources": names}
    caps = {name: NO_LIMIT for name in names if name.startswith(NVIDIA_SLICE)}
    return cap([queue], caps) if caps else (CONTROLLER_MENDS, None)


def profiles(manager: Snapshot, worker: Snapshot) -> Iterator[Finding]:
    accepted, theirs = accepted_profiles(manager, as_manager=True), accepted_profiles(worker)
    effect = "a refused job holds quota on both clusters, and never starts"
    remedy = "accept them on the worker, or set this on the manager:"
    if theirs is None:
        yield ok("it accepts every profile")
    elif accepted is None:
        summary = f"the manager accepts any profile, and this worker refuses all but {len(theirs)}: {effect}"
        yield fault(summary, remedy, snippet={"allowedProfiles": _names(theirs)})
    elif refused := {profile for profile in accepted - theirs if _can_be_admitted(manager, worker, profile)}:
        summary = f"it would refuse profiles that the manager accepts: {effect}"
        yield fault(summary, remedy, _names(refused), {"allowedProfiles": _names(accepted - refused)})
    elif kept_off := accepted - theirs:
        yield ok(f"its flavors keep out the profiles that it would refuse: {listed(_names(kept_off))}")
    else:
        yield ok("it accepts every profile that the manager does")


def unserved(manager: Snapshot, workers: Mapping[str, Snapshot]) -> Iterator[Finding]:
    """Profiles whose Workloads no worker's flavor takes, since they name only the manager's models."""
    reached = [worker for worker in workers.values() if _pairs(manager, worker)[0]]
    accepted = accepted_profiles(manager, as_manager=True) or ()
    lost = {profile for profile in accepted if not any(_can_be_admitted(manager, w, profile) for w in reached)}
    if reached and lost:
        yield fault(
            f"no flavor of {listed(workers)} is for a model on which the manager lets these profiles run",
            "make the manager's gpus.models list the workers' models and no others, or name every worker",
            _names(lost),
        )


def _can_be_admitted(manager: Snapshot, worker: Snapshot, profile: Profile) -> bool:
    """Whether the affinity that the manager writes for the profile leaves any flavor of the worker's."""
    models, label = manager.context.models, manager.settings.gpus.node_label
    serving = {name for name, card in models.items() if profile in card.profiles}
    receiving = (queue for _, queue in _pairs(manager, worker)[0])
    flavors = [worker.flavor(name) for queue in receiving for name in queue.flavors_with(worker.quota_names)]
    if not manager.context.listed or not flavors:
        return True
    return any(label not in flavor.node_labels or flavor.node_labels[label] in serving for flavor in flavors)


def _names(profiles: frozenset[Profile] | set[Profile]) -> list[str]:
    return [profile.name for profile in sorted(profiles, key=lambda profile: (profile.gb, profile.name))]
