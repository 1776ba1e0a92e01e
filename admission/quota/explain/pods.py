"""The Pods of a workload that no longer waits for Kueue: refused, gated, not placed, not started, or running."""

from collections import Counter
from collections.abc import Callable

from admission.inventory.products import card_name
from admission.inventory.workloads import by_name, held_by_pod
from admission.output.wording import counted, listed
from admission.quota.explain.request import asking, missing_profile
from admission.quota.explain.trace import Trace, Verdict
from handlers.gpu.cards import CARDS, Card
from handlers.kube.names import DEFAULT_SCHEDULER, ELASTIC, KUEUE
from handlers.kube.objects import condition, has_ended, name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, text

_GATES = {
    ELASTIC: "Kueue lifts it once the larger size has quota; if it stays, see its gate ElasticJobsViaWorkloadSlices",
    f"{KUEUE}admission": "Kueue lifts it on admission; if it stays, see whether Kueue runs",
    f"{KUEUE}topology": "Kueue lifts it once it has chosen the Node; if it stays, see whether Kueue runs",
}
_STARTING = ("ContainerCreating", "PodInitializing")


def state(trace: Trace) -> Verdict:
    if verdict := refused(trace):
        return verdict
    if trace.pods is None:
        return Verdict(["This account cannot see its Pods."], "ask for the right to list Pods here")
    if not (live := [pod for pod in trace.pods if not has_ended(pod)]):
        return Verdict(
            ["It has no Pods at the moment."],
            f"wait a little; then see whether the controller for {trace.subject['kind']} runs, and read its log",
        )
    for applies, diagnose in _STAGES:
        if stuck := [pod for pod in live if applies(pod)]:
            subject = "Its Pod is" if len(live) == 1 else f"{len(stuck)} of its {len(live)} Pods {_are(len(stuck))}"
            return diagnose(trace, stuck[0], subject)
    return _placed(trace, live)


def refused(trace: Trace) -> Verdict | None:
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
    return Verdict(
        [f"Its Pods are refused: {cause.rstrip('.')}."],
        "mend what the refusal names; the controller then tries again",
    )


def is_unschedulable(pod: Json) -> bool:
    scheduled = condition(pod, "PodScheduled")
    return _is_unbound(pod) and scheduled.get("status") == "False" and scheduled.get("reason") != "SchedulingGated"


def _is_unbound(pod: Json) -> bool:
    return not dig(pod, "spec", "nodeName")


def _gates(pod: Json) -> list[str]:
    return [text(gate, "name") for gate in items(pod, "spec", "schedulingGates")]


def _faults(pod: Json) -> list[Json]:
    statuses = [*items(pod, "status", "initContainerStatuses"), *items(pod, "status", "containerStatuses")]
    waiting = [found for each in statuses if (found := dig(each, "state", "waiting"))]
    return [each for each in waiting if each.get("reason") not in _STARTING]


def _gated(trace: Trace, pod: Json, subject: str) -> Verdict:
    gates = _gates(pod)
    remedy = _GATES.get(gates[-1], f"find what added {gates[-1]}, which must lift it; Kueue and slicetoll will not")
    return Verdict([f"{subject} held back by the scheduling gate {listed(gates)}."], remedy)


def _unschedulable(trace: Trace, pod: Json, subject: str) -> Verdict:
    if verdict := missing_profile(trace, _reachable_models(trace, pod), "that its Pods can go to"):
        verdict.remedy += "; an administrator can prevent this with: slicetoll queues --settings"
        return verdict
    said = text(condition(pod, "PodScheduled"), "message").partition(" preemption: ")[0].rstrip(".,")
    said = said.removesuffix(". still not schedulable")
    sentences = [f"{subject} without a free placement. The scheduler says: {said}."]
    quota = trace.context.settings.quota_resource
    if f"Insufficient {quota}" in said and not any(dig(node, "status", "allocatable", quota) for node in trace.nodes):
        return Verdict(sentences, f"Nodes must offer {quota}; have an administrator see to `slicetoll advertise`")
    if names := [name_of(claim) for claim in _claims(trace, pod) if not dig(claim, "status", "allocation")]:
        sentences.append(f"No device is allocated to the ResourceClaim {listed(names)}.")
    outside = {f"{namespace_of(p)}/{name_of(p)}": held_by_pod(p, trace.context)["gb"] for p in trace.unqueued_pods}
    if holders := [f"{name} ({gb} GB)" for name, gb in Counter(outside).most_common() if gb]:
        sentences.append(f"Pods outside any queue hold slices that Kueue takes to be free: {listed(holders, 3)}.")
        return Verdict(sentences, "have those Pods stopped or queued; the setting `unqueued: deny` keeps such Pods out")
    return Verdict(
        sentences,
        "wait for a slice to be freed, or ask for a smaller one. If this is common, the quota exceeds what the"
        " Nodes hold: have an administrator compare it with what `slicetoll queues` prints",
    )


def _unseen(trace: Trace, pod: Json, subject: str) -> Verdict:
    scheduler = text(pod, "spec", "schedulerName") or DEFAULT_SCHEDULER
    return Verdict(
        [f"{subject} waiting for the scheduler {scheduler}, which has not answered."],
        f"wait a little; then have an administrator see whether {scheduler} runs",
    )


def _not_started(trace: Trace, pod: Json, subject: str) -> Verdict:
    fault = _faults(pod)[0]
    cause = ": ".join(filter(None, [text(fault, "reason"), text(fault, "message").rstrip(".")]))
    return Verdict(
        [f"{subject} on a Node, but a container does not start: {cause}."],
        f"see: kubectl -n {namespace_of(pod)} describe pod {name_of(pod)}",
    )


_STAGES: tuple[tuple[Callable[[Json], object], Callable[[Trace, Json, str], Verdict]], ...] = (
    (_gates, _gated),
    (is_unschedulable, _unschedulable),
    (_is_unbound, _unseen),
    (_faults, _not_started),
)


def _placed(trace: Trace, pods: list[Json]) -> Verdict:
    nodes = listed(sorted({text(pod, "spec", "nodeName") for pod in pods}))
    running = sum(text(pod, "status", "phase") == "Running" for pod in pods)
    progress = f", and {running} {_are(running)} running" if running else ""
    told = f"Its {counted(len(pods), 'Pod') if len(pods) > 1 else 'Pod'} {_are(len(pods))} placed on {nodes}{progress}."
    if running < len(pods):
        told += " If one does not start soon, `kubectl describe pod` says why."
    claims = [claim for pod in pods for claim in _claims(trace, pod)]
    results = [each for claim in claims for each in items(claim, "status", "allocation", "devices", "results")]
    devices = [f"The devices are {listed(text(each, 'device') for each in results)}."] if results else []
    return Verdict([told, *devices])


def _claims(trace: Trace, pod: Json) -> list[Json]:
    known = by_name(trace.claims)
    named = [*items(pod, "status", "resourceClaimStatuses"), *items(pod, "spec", "resourceClaims")]
    return [known[name] for each in named if (name := text(each, "resourceClaimName")) in known]


def _reachable_models(trace: Trace, pod: Json) -> dict[str, Card]:
    """By the selector that Kueue gave the Pod, or else by the Nodes. Nothing if a model among them is unknown."""
    label, listed_models = trace.context.settings.gpus.node_label, trace.context.models
    chosen = text(pod, "spec", "nodeSelector", label)
    names = {chosen} if chosen else {text(node, "metadata", "labels", label) for node in trace.nodes} - {""}
    cards = {name: listed_models.get(name) or CARDS.get(card_name(name) or "") for name in sorted(names)}
    return {name: card for name, card in cards.items() if card} if all(cards.values()) else {}


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
