"""The Pods of a workload that no longer waits for Kueue: refused, gated, not placed, not started, or running."""

from collections.abc import Callable

from admission.inventory.holdings import Claim
from admission.inventory.placement import is_unschedulable, obstacle, scheduler_says
from admission.output.wording import counted, listed
from admission.quota.explain.request import asking, missing_profile, profiles_behind, stored_uncharged
from admission.quota.explain.trace import Diagnosis, Trace
from handlers.kube.names import DEFAULT_SCHEDULER, ELASTIC, KUEUE
from handlers.kube.objects import has_ended, name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

_GATES = {
    ELASTIC: "Kueue lifts it once the larger size has quota; if it stays, see its gate ElasticJobsViaWorkloadSlices",
    f"{KUEUE}admission": "Kueue lifts it on admission; if it stays, see whether Kueue runs",
    f"{KUEUE}topology": "Kueue lifts it once it has chosen the Node; if it stays, see whether Kueue runs",
}
_STARTING = ("ContainerCreating", "PodInitializing")


def state(trace: Trace) -> Diagnosis:
    if diagnosis := refused(trace):
        return diagnosis
    if trace.pods is None:
        return Diagnosis(["This account cannot see its Pods."], "ask for the right to list Pods here")
    if not (live := [pod for pod in trace.pods if not has_ended(pod)]):
        return Diagnosis(
            ["It has no Pods at the moment."],
            f"wait a little; then see whether the controller for {trace.subject['kind']} runs, and read its log",
        )
    for applies, diagnose in _STAGES:
        if stuck := [pod for pod in live if applies(pod)]:
            subject = "Its Pod is" if len(live) == 1 else f"{len(stuck)} of its {len(live)} Pods {_are(len(stuck))}"
            return diagnose(trace, stuck[0], subject)
    return _placed(trace, live)


def refused(trace: Trace) -> Diagnosis | None:
    """Events outlive their cause, so a refusal counts only if no Pod has been made since."""

    def time_of(event: Json) -> str:
        return (text(event, "lastTimestamp") or text(event, "eventTime"))[:19]

    if not (event := max(trace.refusals, key=time_of, default=None)):
        return None
    pods = trace.pods or ()
    newest = max((text(pod, "metadata", "creationTimestamp")[:19] for pod in pods), default="")
    is_complete = len(pods) >= sum(each.count or 0 for each in asking(trace))
    if time_of(event) < newest or (time_of(event) == newest and is_complete):
        return None
    cause = text(event, "message").removeprefix("(combined from similar events): ").removeprefix("Error creating: ")
    return Diagnosis(
        [f"Its Pods are refused: {cause.rstrip('.')}."],
        "mend what the refusal names; the controller then tries again",
    )


def _is_unbound(pod: Json) -> bool:
    return not dig(pod, "spec", "nodeName")


def _gates(pod: Json) -> list[str]:
    return [text(gate, "name") for gate in items(pod, "spec", "schedulingGates")]


def _faults(pod: Json) -> list[Json]:
    statuses = [*items(pod, "status", "initContainerStatuses"), *items(pod, "status", "containerStatuses")]
    waiting = [found for each in statuses if (found := dig(each, "state", "waiting"))]
    return [each for each in waiting if each.get("reason") not in _STARTING]


def _gated(trace: Trace, pod: Json, subject: str) -> Diagnosis:
    gates = _gates(pod)
    remedy = _GATES.get(gates[-1], f"find what added {gates[-1]}, which must lift it; Kueue and slicetoll will not")
    return Diagnosis([f"{subject} held back by the scheduling gate {listed(gates)}."], remedy)


def _unschedulable(trace: Trace, pod: Json, subject: str) -> Diagnosis:
    said, selector = scheduler_says(pod), mapping(pod, "spec", "nodeSelector")
    if diagnosis := stored_uncharged(trace, said):
        return diagnosis
    model = text(selector, trace.context.settings.gpus.node_label) or "of any Node"
    if diagnosis := missing_profile(trace, {model: profiles_behind(trace, selector)}, "card that its Pods can go to"):
        diagnosis.remedy += "; an administrator can prevent this with `slicetoll queues` and its --settings"
        return diagnosis
    sentences = [f"{subject} without a free placement. The scheduler says: {said}."]
    if names := [claim.name for claim in _claims(trace, pod) if not claim.devices]:
        sentences.append(f"No device is allocated to the ResourceClaim {listed(names)}.")
    if not trace.inventory:
        return Diagnosis(sentences, "wait for a slice to be freed; if that lasts, have an administrator run this")
    if found := obstacle(pod, trace.inventory, trace.outsiders, trace.context):
        return Diagnosis([*sentences, f"{found.cause[0].upper()}{found.cause[1:]}."], found.remedy)
    return Diagnosis(
        sentences,
        "wait for a slice to be freed, or ask for a smaller one. If this is common, have an administrator run"
        " `slicetoll doctor`, which compares the quota with the cards",
    )


def _unseen(trace: Trace, pod: Json, subject: str) -> Diagnosis:
    scheduler = text(pod, "spec", "schedulerName") or DEFAULT_SCHEDULER
    return Diagnosis(
        [f"{subject} waiting for the scheduler {scheduler}, which has not answered."],
        f"wait a little; then have an administrator see whether {scheduler} runs",
    )


def _not_started(trace: Trace, pod: Json, subject: str) -> Diagnosis:
    fault = _faults(pod)[0]
    cause = ": ".join(filter(None, [text(fault, "reason"), text(fault, "message").rstrip(".")]))
    return Diagnosis(
        [f"{subject} on a Node, but a container does not start: {cause}."],
        f"see: kubectl -n {namespace_of(pod)} describe pod {name_of(pod)}",
    )


_STAGES: tuple[tuple[Callable[[Json], object], Callable[[Trace, Json, str], Diagnosis]], ...] = (
    (_gates, _gated),
    (is_unschedulable, _unschedulable),
    (_is_unbound, _unseen),
    (_faults, _not_started),
)


def _placed(trace: Trace, pods: list[Json]) -> Diagnosis:
    nodes = listed(sorted({text(pod, "spec", "nodeName") for pod in pods}))
    running = sum(text(pod, "status", "phase") == "Running" for pod in pods)
    progress = f", and {running} {_are(running)} running" if running else ""
    told = f"Its {counted(len(pods), 'Pod') if len(pods) > 1 else 'Pod'} {_are(len(pods))} placed on {nodes}{progress}."
    if running < len(pods):
        told += " If one does not start soon, `kubectl describe pod` says why."
    names = [name for pod in pods for claim in _claims(trace, pod) for *_, name in claim.devices]
    return Diagnosis([told, *[f"The devices are {listed(names)}."] * bool(names)])


def _claims(trace: Trace, pod: Json) -> list[Claim]:
    named = [*items(pod, "status", "resourceClaimStatuses"), *items(pod, "spec", "resourceClaims")]
    names = {text(each, "resourceClaimName") for each in (*named, dig(pod, "status", "extendedResourceClaimStatus"))}
    return [claim for claim in trace.claims if claim.name in names]


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
