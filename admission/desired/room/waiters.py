"""Who is due a place: an admitted Workload whose Pods have lacked one for ten seconds, and lack nothing else."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from admission.desired.loads import Admitted, admitted
from admission.desired.room.board import Board
from admission.desired.room.cards import Want
from admission.inventory.holdings import Claim
from admission.inventory.pods import Pod
from admission.inventory.snapshot import Key, Snapshot

PATIENCE = timedelta(seconds=10)
"""The scheduler's own time to find a place, as when a preempted Pod is about to end."""


class WaitingPod(NamedTuple):
    key: Key
    pod: Pod
    claims: Sequence[Claim]
    want: Want


def without_a_place(snapshot: Snapshot) -> list[Admitted]:
    """The highest priority first, and then the longest wait."""
    if not any(pod.refusal for pod in snapshot.pods.values()):
        return []
    found = [each for each in admitted(snapshot) if not each.workload.is_stopping and due_at(each)]
    return sorted(found, key=lambda each: (-each.workload.true_priority, each.workload.reserved_at, each.key))


def due_at(waiter: Admitted) -> datetime | None:
    refusals = [pod.refusal for pod in waiter.pods.values() if pod.refusal and not pod.is_terminating]
    return min((each.since + PATIENCE for each in refusals if each.nodes_without_devices), default=None)


def waiting_pods(board: Board, waiter: Admitted) -> list[WaitingPod]:
    """Its Pods without a Node. Empty if a place on a card would not be enough for one of them to start."""
    unplaced = {key: pod for key, pod in waiter.pods.items() if not pod.node and not pod.is_terminating}
    found = []
    for key, pod in unplaced.items():
        claims = board.claims_of(key, pod)
        if not claims or any(claim.devices for claim in claims) or not pod.refusal:
            return []
        if not pod.refusal.nodes_without_devices or (pod.constraints.is_about_other_pods and len(unplaced) > 1):
            return []
        want = board.want(key, pod, claims)
        if pod.constraints.has_more:
            # The scheduler tries devices last. If it got that far on each Node with room, the other rules pass there.
            nodes = frozenset(
                n for n in want.nodes if all(amount <= board.free(n)[name] for name, amount in want.needs)
            )
            if len(nodes) != pod.refusal.nodes_without_devices:
                return []
            want = want._replace(nodes=nodes)
        found.append(WaitingPod(key, pod, claims, want))
    return found
