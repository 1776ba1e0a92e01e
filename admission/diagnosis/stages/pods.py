"""The Pods of a workload that no longer waits for Kueue: refused, gated, not placed, not started, or running."""

from collections.abc import Callable

from admission.desired.node_summaries import node_summary
from admission.diagnosis.stages.request import asking, missing_profile, profiles_behind, stored_uncharged
from admission.diagnosis.stages.trace import Diagnosis, Trace
from admission.diagnosis.undelivered import REMEDY, empty_claims, why_no_gpu
from admission.inventory.capacity import Inventory
from admission.inventory.holdings import Claim, asked_by, holder_of
from admission.inventory.placement import is_unschedulable, obstacle, open_to, scheduler_says
from admission.inventory.room import Held, NodeUse, make_room, use_of
from admission.output.wording import counted, listed
from handlers.backends.claims import templates_by_claim
from handlers.kube.names import DEFAULT_SCHEDULER, ELASTIC, KUEUE
from handlers.kube.objects import has_ended, is_being_deleted, name_of, namespace_of, uid_of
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
    if diagnosis := _without_gpu(trace, live):
        return diagnosis
    for applies, diagnose in _STAGES:
        if stuck := [pod for pod in live if applies(pod)]:
            subject = "Its Pod is" if len(live) == 1 else f"{len(stuck)} of its {len(live)} Pods {_are(len(stuck))}"
            return diagnose(trace, stuck[0], subject)
    return _placed(trace, live)


def refused(trace: Trace) -> Diagnosis | None:
    return _refused_pods(trace) or _refused_claims(trace)


def _time_of(event: Json) -> str:
    return (text(event, "lastTimestamp") or text(event, "eventTime"))[:19]


def _refused_pods(trace: Trace) -> Diagnosis | None:
    """Events outlive their cause, so a refusal counts only if no Pod has been made since."""
    if not (event := max(trace.refusals, key=_time_of, default=None)):
        return None
    pods = trace.pods or ()
    newest = max((text(pod, "metadata", "creationTimestamp")[:19] for pod in pods), default="")
    is_complete = len(pods) >= sum(each.count or 0 for each in asking(trace))
    if _time_of(event) < newest or (_time_of(event) == newest and is_complete):
        return None
    cause = text(event, "message").removeprefix("(combined from similar events): ").removeprefix("Error creating: ")
    return Diagnosis(
        [f"Its Pods are refused: {cause.rstrip('.')}."],
        "mend what the refusal names; the controller then tries again",
    )


def _refused_claims(trace: Trace) -> Diagnosis | None:
    waiting = {uid_of(pod) for pod in trace.pods or () if _lacks_a_claim(pod) and not has_ended(pod)}
    events = [each for each in trace.claim_refusals if text(each, "involvedObject", "uid") in waiting]
    if not (event := max(events, key=_time_of, default=None)):
        return None
    pod, cause = text(event, "involvedObject", "name"), text(event, "message").rstrip(".")
    return Diagnosis(
        [f"The ResourceClaim of its Pod {pod} cannot be made: {cause}."],
        "mend what that names; Kubernetes then tries again",
    )


def _lacks_a_claim(pod: Json) -> bool:
    made = {text(each, "name") for each in items(pod, "status", "resourceClaimStatuses")}
    return any(template and name not in made for name, template in templates_by_claim(mapping(pod, "spec")).items())


def _without_gpu(trace: Trace, pods: list[Json]) -> Diagnosis | None:
    empty = empty_claims(trace.claims)
    causes = {name_of(pod): why_no_gpu(pod, empty, trace.context) for pod in pods if not is_being_deleted(pod)}
    if not (names := [name for name, cause in causes.items() if cause]):
        return None
    first, *others = names
    sentences = [f"Its Pod {first} has no GPU and will get none: {causes[first]}."]
    if others:
        sentences.append(f"The same goes for {listed(others)}.")
    return Diagnosis(sentences, REMEDY)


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
    model = text(selector, trace.context.settings.gpus.node_label)
    if diagnosis := missing_profile(trace, {model: profiles_behind(trace, selector)}, "card that its Pods can go to"):
        diagnosis.remedy += "; an administrator can prevent this with `slicetoll queues` and its --settings"
        return diagnosis
    sentences = [f"{subject} without a free placement. The scheduler says: {said}."]
    if names := [claim.name for claim in _claims(trace, pod) if not claim.devices]:
        sentences.append(f"No device is allocated to the ResourceClaim {listed(names)}.")
    if not trace.inventory:
        return Diagnosis(sentences, "wait for a slice to be freed; if that lasts, have an administrator run this")
    summary = node_summary(trace.inventory, selector, trace.context.settings.quota_resource)
    nodes = use_of(open_to(pod, trace.inventory), trace.holdings) if trace.holdings is not None else []
    room = _room(trace, pod, nodes)
    if stopping := _stopping_in_the_way(trace, trace.inventory, pod):
        told = f"Terminating Pods of {listed(stopping)} still hold slices that it needs."
        return Diagnosis([*sentences, told], "wait until they have stopped, which takes their grace period at most")
    if found := obstacle(pod, trace.inventory, summary, trace.holdings or (), trace.context):
        return Diagnosis([*sentences, f"{found.cause[0].upper()}{found.cause[1:]}.", *room.sentences], found.remedy)
    return Diagnosis([*sentences, *room.sentences], room.remedy)


def _stopping_in_the_way(trace: Trace, inventory: Inventory, pod: Json) -> list[str]:
    """The workloads whose terminating Pods alone keep it off a Node, as after a preemption."""
    holdings, wanted = trace.holdings or (), asked_by(pod, trace.context)
    if not wanted or not any(each.is_terminating for each in holdings):
        return []
    now, then = (
        make_room(wanted, use_of(open_to(pod, inventory), held), holder_of(pod))
        for held in (holdings, [each for each in holdings if not each.is_terminating])
    )
    if not then or then.in_the_way or (now and not now.in_the_way):
        return []
    return sorted({str(each.holder) for each in holdings if each.is_terminating and each.node == then.node})


def _room(trace: Trace, pod: Json, nodes: list[NodeUse]) -> Diagnosis:
    """For its first choices."""
    wanted = asked_by(pod, trace.context)
    if not wanted or not (room := make_room(wanted, nodes, holder_of(pod))):
        is_untold = any(not card.is_known for node in nodes for card in node.cards if node.held)
        return Diagnosis(
            ["Who is in its way cannot be said, since the places of the slices are not known."] * is_untold,
            "wait for a slice to be freed, or ask for a smaller one. If this is common, have an administrator run"
            " `slicetoll doctor`, which compares the quota with the cards",
        )
    if not room.in_the_way:
        told = f"The cards of {room.node} have room for its slices now."
        return Diagnosis([told], "wait a moment; if this lasts, mend what else the scheduler names")
    quota, sentences = trace.context.settings.quota_resource, []
    free = sum(node.capacity.amounts[quota] - sum(each.slice.profile.gb for each in node.held) for node in nodes)
    if free >= sum(profile.gb for profile in wanted):
        sentences.append(f"The cards are fragmented: {free} GB are free, but not in places that fit it.")
    holders = dict.fromkeys(each.holder for each in room.in_the_way)
    named = [f"{h} ({listed(_where(each) for each in room.in_the_way if each.holder == h)})" for h in holders]
    fewest = ", and no fewer workloads would do" * (room.is_fewest and len(named) > 1)
    sentences.append(f"The end of {listed(named, len(named))} would make room on {room.node}{fewest}.")
    remedy = "wait for that, or ask for a slice that `slicetoll usage --cards` shows to fit"
    return Diagnosis(sentences, f"{remedy}. With Kueue's waitForPodsReady, it gives its quota back meanwhile")


def _where(held: Held) -> str:
    profile, places, gpu = held.slice.profile.name, held.slice.places, held.slice.gpu
    return f"{profile} at place {places[0]} of {gpu}" if places else f"{profile} on {gpu}"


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
