"""Workloads and admitted Pods that have long been stuck, each in the words that `explain` has for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from admission.diagnosis.family import family_of, owners_in
from admission.diagnosis.findings import Finding, Status
from admission.diagnosis.stages import admission, pods
from admission.diagnosis.stages.request import asking
from admission.diagnosis.stages.shortage import waits_for_others
from admission.diagnosis.stages.tried import held_alike
from admission.diagnosis.views import is_live, title
from admission.inventory.nodes import changed_at, time_of
from admission.inventory.pods import asked_by, has_claims, is_admitted, is_unschedulable
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import POD_MANIFESTS, WORKLOAD_MANIFESTS
from admission.inventory.workloads import is_waiting
from admission.output.wording import counted, listed
from handlers.kube.objects import condition
from handlers.kube.unstructured import Json, text

_MINUTES = 5


def waiting(snapshot: Snapshot) -> Iterator[Finding]:
    yield from _pods(snapshot)
    yield from _workloads(snapshot)


def _is_old(snapshot: Snapshot, obj: Json, state: str) -> bool:
    since = max(time_of(text(obj, "metadata", "creationTimestamp")), changed_at(condition(obj, state)))
    return snapshot.now - since >= timedelta(minutes=_MINUTES)


def _pods(snapshot: Snapshot) -> Iterator[Finding]:
    pending = (pod for pod in snapshot.all(POD_MANIFESTS) if is_live(pod) and text(pod, "status", "phase") != "Running")
    old = [
        pod
        for pod in pending
        if is_admitted(pod) and _is_old(snapshot, pod, "PodScheduled")
        if has_claims(pod) or asked_by(pod, snapshot.context) or is_unschedulable(pod)
    ]
    for (stage, _), alike in pods.stuck(snapshot, old).items():
        if stage is not pods.UNDELIVERED:  # the check `pods` has those, whatever their age
            finding = stage.diagnose(family_of(snapshot, alike[0]), alike[0], "It is")
            yield from _for_all(finding, "admitted Pod", alike)


def _workloads(snapshot: Snapshot) -> Iterator[Finding]:
    """The Workloads with slices that wait for something other than quota that is in use."""
    stuck = [each for each in snapshot.all(WORKLOAD_MANIFESTS) if is_waiting(each) and not waits_for_others(each)]
    for alike in held_alike([each for each in stuck if _is_old(snapshot, each, "QuotaReserved")]):
        jobs = [next(iter(owners_in(snapshot).parents(each)), each) for each in alike]
        if asking(family := family_of(snapshot, jobs[0])):
            yield from _for_all(admission.not_admitted(family, alike[0])[-1], "workload", jobs)


def _for_all(finding: Finding, noun: str, objects: Sequence[Json]) -> Iterator[Finding]:
    if finding.status is not Status.OK:
        cause = f"{counted(len(objects), noun)} stuck for over {_MINUTES} minutes, such as {title(objects[0])}."
        others = [f"The same goes for {listed(sorted(map(title, objects[1:])), 20)}."] if objects[1:] else []
        yield replace(finding, cause=f"{cause} {finding.cause}", details=[*finding.details, *others])
