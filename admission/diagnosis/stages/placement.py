"""A Pod that the scheduler has found no Node for, and who is in its way."""

from dataclasses import replace

from admission.desired.room.board import who_is_in_the_way
from admission.desired.room.choice import choose, is_on, stops_of
from admission.desired.room.waiters import without_a_place
from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, ok, warning
from admission.diagnosis.obstacles import obstacle, open_to, scheduler_says
from admission.diagnosis.stages.request import missing_profile, profiles_behind, stored_uncharged
from admission.inventory.clearings import MOVABLE
from admission.inventory.holdings import Claim
from admission.inventory.pods import asked_by, holder_of
from admission.inventory.room import Held, use_of
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import FOR_ROOM, RESOURCE_CLAIMS, WORKLOADS
from admission.output.wording import listed
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

_WAIT = (
    "wait for a slice to be freed, or ask for a smaller one. If this is common, have an administrator run"
    " `slicetoll doctor`, which compares the quota with the cards"
)


def claims_of(snapshot: Snapshot, pod: Json) -> list[Claim]:
    named = [*items(pod, "status", "resourceClaimStatuses"), *items(pod, "spec", "resourceClaims")]
    names = {text(each, "resourceClaimName") for each in (*named, dig(pod, "status", "extendedResourceClaimStatus"))}
    claims = snapshot.known(RESOURCE_CLAIMS)
    return [claims[key] for name in sorted(names) if (key := (namespace_of(pod), name)) in claims]


def unschedulable(family: Family, pod: Json, subject: str) -> Finding:
    snapshot, said, selector = family.snapshot, scheduler_says(pod), mapping(pod, "spec", "nodeSelector")
    if finding := stored_uncharged(family, said):
        return finding
    model = text(selector, snapshot.settings.gpus.node_label)
    if finding := missing_profile(family, {model: profiles_behind(family, selector)}, "card that its Pods can go to"):
        return finding
    cause, details = f"{subject} without a free placement. The scheduler says: {said}.", []
    if names := [claim.name for claim in claims_of(snapshot, pod) if not claim.devices]:
        details.append(f"No device is allocated to the ResourceClaim {listed(names)}.")
    if not snapshot.has_inventory:
        return warning(cause, "wait for a slice to be freed; if that lasts, have an administrator run this", details)
    if held := _hold_for(snapshot, pod):
        return ok(cause, "wait until what is in the way has stopped, which takes its grace period", [*details, held])
    if stopping := _stopping_in_the_way(snapshot, pod):
        details.append(f"Terminating Pods of {listed(stopping)} still hold slices that it needs.")
        return ok(cause, "wait until they have stopped, which takes their grace period at most", details)
    room, remedy = _room(snapshot, pod) if snapshot.has_all_holdings else ([], _WAIT)
    if found := obstacle(snapshot, pod):
        return replace(found, cause=cause, details=[*details, f"{found.cause[0].upper()}{found.cause[1:]}.", *room])
    told, advice = _what_the_controller_does(snapshot, pod)
    return warning(cause, advice or remedy, [*details, *room, *told])


def _hold_for(snapshot: Snapshot, pod: Json) -> str:
    for claim in snapshot.known(RESOURCE_CLAIMS).values():
        hold = claim.hold.record if claim.hold and claim.devices else None
        if hold and hold.namespace == namespace_of(pod) and any(each.pod == name_of(pod) for each in hold.places):
            stops = f" It was to {stops_of(hold.victims)}." if hold.victims else ""
            return f"slicetoll's controller holds a place for it on {hold.card} of {hold.node}.{stops}"
    return ""


def _what_the_controller_does(snapshot: Snapshot, pod: Json) -> tuple[list[str], str]:
    """Sentences on whom it would stop for the Pod, and a remedy if it would make room."""
    sees_all = snapshot.has_all_holdings and snapshot.has(*FOR_ROOM) and WORKLOADS not in snapshot.partial
    if not is_on(snapshot) or not sees_all:
        return [], ""
    key = namespace_of(pod), name_of(pod)
    if not (waiter := next((each for each in without_a_place(snapshot) if key in each.pods), None)):
        return [], ""
    if not (holds := choose(snapshot, waiter)):
        return [
            f"slicetoll stops nobody for it. It moves only jobs that have the annotation {MOVABLE} and fit elsewhere,"
            " and preempts only as the ClusterQueue's policy allows."
        ], ""
    stops = stops_of(holds[0].victims) or "hold the place"
    told = f"To make room on {listed(sorted({hold.node for hold in holds}))}, slicetoll's controller will {stops}."
    return [told], "wait some seconds; if this lasts, have an administrator see that the controller runs"


def _stopping_in_the_way(snapshot: Snapshot, pod: Json) -> list[str]:
    """The workloads whose terminating Pods alone keep it off a Node, as after a preemption."""
    holdings, wanted = snapshot.holdings if snapshot.has_all_holdings else [], asked_by(pod, snapshot.context)
    if not wanted or not any(each.is_terminating for each in holdings):
        return []
    now, then = (
        who_is_in_the_way(wanted, use_of(open_to(pod, snapshot.cards), held), holder_of(pod))
        for held in (holdings, [each for each in holdings if not each.is_terminating])
    )
    if not then or then.in_the_way or (now and not now.in_the_way):
        return []
    return sorted({str(each.holder) for each in holdings if each.is_terminating and each.node == then.node})


def _room(snapshot: Snapshot, pod: Json) -> tuple[list[str], str]:
    """Sentences on who is in the way of its first choices, and the remedy."""
    wanted, nodes = asked_by(pod, snapshot.context), use_of(open_to(pod, snapshot.cards), snapshot.holdings)
    if not wanted or not (room := who_is_in_the_way(wanted, nodes, holder_of(pod))):
        if any(not card.is_known for node in nodes for card in node.cards if node.held):
            return ["Who is in its way cannot be said, since the places of the slices are not known."], _WAIT
        return [], _WAIT
    if not room.in_the_way:
        told = f"The cards of {room.node} have room for its slices now."
        return [told], "wait a moment; if this lasts, mend what else the scheduler names"
    quota, sentences = snapshot.settings.quota_resource, []
    free = sum(node.capacity.amounts[quota] - sum(each.slice.profile.gb for each in node.held) for node in nodes)
    if free >= sum(profile.gb for profile in wanted):
        sentences.append(f"The cards are fragmented: {free} GB are free, but not in places that fit it.")
    holders = dict.fromkeys(each.holder for each in room.in_the_way)
    named = [f"{h} ({listed(_where(each) for each in room.in_the_way if each.holder == h)})" for h in holders]
    fewest = ", and no fewer workloads would do" if room.is_fewest and len(named) > 1 else ""
    sentences.append(f"The end of {listed(named, len(named))} would make room on {room.node}{fewest}.")
    remedy = "wait for that, or ask for a slice that `slicetoll usage --cards` shows to fit"
    return sentences, f"{remedy}. With Kueue's waitForPodsReady, it gives its quota back meanwhile"


def _where(held: Held) -> str:
    profile, places, gpu = held.slice.profile.name, held.slice.places, held.slice.gpu
    return f"{profile} at place {places[0]} of {gpu}" if places else f"{profile} on {gpu}"
