"""The Pods of a workload that no longer waits for Kueue: refused, gated, not placed, not started, or running.

`_STAGES` is in the order in which a Pod passes them, and the first that applies to a Pod holds it. Pods that are held
in the same way share one finding.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from admission.diagnosis.family import Family, owners_in
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.obstacles import scheduler_says
from admission.diagnosis.stages.placement import claims_of, unschedulable
from admission.diagnosis.stages.request import asking
from admission.diagnosis.undelivered import REMEDY, why_no_gpu
from admission.inventory.events import Event
from admission.inventory.pods import asked_by, is_unschedulable
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import POD_MANIFESTS, RESOURCE_CLAIMS
from admission.output.wording import counted, listed
from handlers.backends.claims import templates_by_claim
from handlers.kube.names import DEFAULT_SCHEDULER, ELASTIC, KUEUE
from handlers.kube.objects import has_ended, is_being_deleted, name_of, namespace_of, uid_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

ADMISSION_GATE = f"{KUEUE}admission"
_GATES = {
    ELASTIC: "Kueue lifts it once the larger size has quota; if it stays, see its gate ElasticJobsViaWorkloadSlices",
    ADMISSION_GATE: "Kueue lifts it on admission; if it stays, see whether Kueue runs",
    f"{KUEUE}topology": "Kueue lifts it once it has chosen the Node; if it stays, see whether Kueue runs",
}
_STARTING = ("ContainerCreating", "PodInitializing")


def of_pods(family: Family, but_for: Callable[[Json], bool] = lambda pod: False) -> list[Finding]:
    """One finding for each way in which Pods are stuck, or else one that says where they are."""
    refusal = refused(family)
    if not family.snapshot.has(POD_MANIFESTS):
        return [refusal or warning("This account cannot see its Pods.", "ask for the right to list Pods here")]
    if not (live := [pod for pod in family.pods if not has_ended(pod)]):
        remedy = f"wait a little; then see whether the controller for {family.subject['kind']} runs, and read its log"
        return [refusal or warning("It has no Pods at the moment.", remedy)]
    findings = [refusal] if refusal else []
    considered = [pod for pod in live if not but_for(pod)]
    for (stage, _), pods in stuck(family.snapshot, considered).items():
        subject = "Its Pod is" if len(live) == 1 else f"{len(pods)} of its {len(live)} Pods {_are(len(pods))}"
        findings.append(stage.diagnose(family, pods[0], subject))
    return findings or ([_placed(family, considered)] if considered else [])


class Stage(NamedTuple):
    holds: Callable[[Snapshot, Json], Hashable]
    """Something false if the Pod has passed it. Otherwise, what Pods have in common that are held alike."""
    diagnose: Callable[[Family, Json, str], Finding]
    """It is given the start of its first sentence, such as "Its Pod is"."""


def stuck(snapshot: Snapshot, pods: Iterable[Json]) -> dict[tuple[Stage, Hashable], list[Json]]:
    found: dict[tuple[Stage, Hashable], list[Json]] = defaultdict(list)
    for pod in pods:
        held = ((stage, likeness) for stage in _STAGES if (likeness := stage.holds(snapshot, pod)))
        if not is_being_deleted(pod) and (key := next(held, None)):
            found[key].append(pod)
    return found


def refused(family: Family) -> Finding | None:
    """Events outlive their cause, so a refusal counts only if no Pod has been made since."""
    if not (event := _latest(family.events, "FailedCreate")):
        return None
    newest = max((text(pod, "metadata", "creationTimestamp")[:19] for pod in family.pods), default="")
    is_complete = len(family.pods) >= sum(each.count or 0 for each in asking(family))
    if event.time < newest or (event.time == newest and is_complete):
        return None
    return warning(
        f"Its Pods are refused: {event.message.removeprefix('Error creating: ')}.",
        "mend what the refusal names; the controller then tries again",
    )


def claim_refused(family: Family) -> Finding | None:
    pod = next((each for each in family.pods if _claim_refusal(family.snapshot, each)), None)
    return _without_claim(family, pod, "Its Pod is") if pod else None


def gates(pod: Json) -> tuple[str, ...]:
    return tuple(text(gate, "name") for gate in items(pod, "spec", "schedulingGates"))


def _latest(events: Iterable[Event], reason: str) -> Event | None:
    return max((each for each in events if each.reason == reason), key=lambda each: each.time, default=None)


def _claim_refusal(snapshot: Snapshot, pod: Json) -> Event | None:
    made = {text(each, "name") for each in items(pod, "status", "resourceClaimStatuses")}
    if any(template and name not in made for name, template in templates_by_claim(mapping(pod, "spec")).items()):
        return _latest(owners_in(snapshot).events.get(uid_of(pod), ()), "FailedResourceClaimCreation")
    return None


def _without_claim(family: Family, pod: Json, subject: str) -> Finding:
    event = _claim_refusal(family.snapshot, pod)
    assert event
    return warning(
        f"{subject} waiting for a ResourceClaim that cannot be made: {event.message}.",
        "mend what that names; Kubernetes then tries again",
    )


def _why_no_gpu(snapshot: Snapshot, pod: Json) -> str:
    return why_no_gpu(pod, snapshot.known(RESOURCE_CLAIMS), snapshot.context)


def _without_gpu(family: Family, pod: Json, subject: str) -> Finding:
    cause = _why_no_gpu(family.snapshot, pod)
    return fault(f"{subject} without a GPU, and will get none. Pod {name_of(pod)} shows why: {cause}.", REMEDY)


def _gated(family: Family, pod: Json, subject: str) -> Finding:
    names = gates(pod)
    remedy = _GATES.get(names[-1], f"find what added {names[-1]}, which must lift it; Kueue and slicetoll will not")
    return ok(f"{subject} held back by the scheduling gate {listed(names)}.", remedy)


def _is_not_placed(snapshot: Snapshot, pod: Json) -> Hashable:
    if not is_unschedulable(pod):
        return None
    return scheduler_says(pod), str(mapping(pod, "spec", "nodeSelector")), tuple(asked_by(pod, snapshot.context))


def _scheduler_awaited(snapshot: Snapshot, pod: Json) -> str:
    return "" if dig(pod, "spec", "nodeName") else text(pod, "spec", "schedulerName") or DEFAULT_SCHEDULER


def _unseen(family: Family, pod: Json, subject: str) -> Finding:
    scheduler = _scheduler_awaited(family.snapshot, pod)
    return warning(
        f"{subject} waiting for the scheduler {scheduler}, which has not answered.",
        f"wait a little; then have an administrator see whether {scheduler} runs",
    )


def _container_states(pod: Json) -> list[Json]:
    statuses = [*items(pod, "status", "initContainerStatuses"), *items(pod, "status", "containerStatuses")]
    return [mapping(each, "state") for each in statuses]


def _failed_prepare(snapshot: Snapshot, pod: Json) -> Event | None:
    """The kubelet prepares devices before it does anything about containers, so any news of those outdates this."""
    states = _container_states(pod)
    has_begun = any(text(each, "waiting", "reason") not in _STARTING for each in states)
    if has_begun or text(pod, "status", "phase") == "Running":
        return None
    return _latest(owners_in(snapshot).events.get(uid_of(pod), ()), "FailedPrepareDynamicResources")


def _not_prepared(family: Family, pod: Json, subject: str) -> Finding:
    event, node = _failed_prepare(family.snapshot, pod), text(pod, "spec", "nodeName")
    assert event
    return fault(
        f"{subject} on {node}, where the DRA driver fails to prepare the slice: {event.message}.",
        f"have an administrator read the log of the driver's kubelet plugin on {node}. To try another Node, cordon"
        " that one and delete the Pod, since a Pod keeps the card that it was given",
    )


def _container_fault(pod: Json) -> Json:
    waiting = (mapping(each, "waiting") for each in _container_states(pod))
    return next((each for each in waiting if each and each.get("reason") not in _STARTING), {})


def _not_started(family: Family, pod: Json, subject: str) -> Finding:
    found = _container_fault(pod)
    cause = ": ".join(filter(None, [text(found, "reason"), text(found, "message").rstrip(".")]))
    return ok(  # it has its GPU, and the rest is its user's affair
        f"{subject} on a Node, but a container does not start: {cause}.",
        f"see: kubectl -n {namespace_of(pod)} describe pod {name_of(pod)}",
    )


UNDELIVERED = Stage(lambda snapshot, pod: bool(_why_no_gpu(snapshot, pod)), _without_gpu)
_STAGES = (
    Stage(lambda snapshot, pod: bool(_claim_refusal(snapshot, pod)), _without_claim),
    UNDELIVERED,
    Stage(lambda snapshot, pod: gates(pod), _gated),
    Stage(_is_not_placed, unschedulable),
    Stage(_scheduler_awaited, _unseen),
    Stage(lambda snapshot, pod: _failed_prepare(snapshot, pod) and text(pod, "spec", "nodeName"), _not_prepared),
    Stage(lambda snapshot, pod: text(_container_fault(pod), "reason"), _not_started),
)


def _placed(family: Family, pods: list[Json]) -> Finding:
    if not (placed := [pod for pod in pods if dig(pod, "spec", "nodeName")]):
        return ok("Its Pods are being deleted.")
    nodes = listed(sorted({text(pod, "spec", "nodeName") for pod in placed}))
    running = sum(text(pod, "status", "phase") == "Running" for pod in placed)
    progress = f", and {running} {_are(running)} running" if running else ""
    subject = counted(len(placed), "Pod") if len(placed) > 1 else "Pod"
    told = f"Its {subject} {_are(len(placed))} placed on {nodes}{progress}."
    if running < len(placed):
        told += " If one does not start soon, `kubectl describe pod` says why."
    names = [name for pod in placed for claim in claims_of(family.snapshot, pod) for *_, name in claim.devices]
    return ok(told, details=[f"The devices are {listed(names)}."] if names else [])


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
