"""What the controller stores while it makes room. These are stored formats.

A *clearing* is one decision: which places a waiting Workload's Pods are to get, and who is stopped for them. It has a
*hold* on each of those cards, which is a ResourceClaim with no Pod that has the wanted devices allocated.
"""

from datetime import timedelta
from typing import NamedTuple

from admission.inventory.records import Record, Time, read_record
from handlers.kube.objects import labels_of
from handlers.kube.unstructured import Json, content_hash, items, text

HOLD = "slicetoll.io/hold"
"""The label of a hold, and the annotation with its record."""
MOVABLE = "slicetoll.io/movable"
STOPPED = "slicetoll.io/stopped"
"""On a Node: the workloads that were lately stopped on it, each by its `stop_key` and with the time."""
RESPITE = timedelta(minutes=10)
"""For so long after a stop, a workload is not stopped again."""


class Victim(Record, frozen=True):
    namespace: str
    workload: str
    uid: str
    reserved_at: str
    """With the UID, this tells one admission of a Workload from the next."""
    title: str
    """As in "Job vision/train"."""
    node: str
    pods: tuple[str, ...]
    """The UIDs of its Pods on the clearing's Nodes."""
    is_moved: bool
    """Whether it is stopped because it is movable. If not, it is preempted."""
    is_abrupt: bool
    """Whether a Pod of it has no grace period, and so is deleted without waiting for the kubelet."""


class Place(Record, frozen=True):
    """One device, and the request of the waiting Pod's claim that is to get it."""

    pod: str
    claim: str
    request: str
    device: str


class HoldRecord(Record, frozen=True):
    # The same in each hold of a clearing.
    id: str
    namespace: str
    workload: str
    uid: str
    title: str
    flavor: str
    since: Time
    until: Time
    cards: int
    """How many holds the clearing has."""
    victims: tuple[Victim, ...]

    # Its own.
    node: str
    pool: str
    card: str
    places: tuple[Place, ...]


class Hold(NamedTuple):
    record: HoldRecord | None
    """None if it cannot be read."""
    version: str


def read_hold(claim: Json) -> Hold | None:
    """A tenant can label a claim of theirs, but a claim that has devices for a Pod is never taken for a hold."""
    if HOLD not in labels_of(claim) or items(claim, "status", "reservedFor"):
        return None
    record = read_record(text(claim, "metadata", "annotations", HOLD), HoldRecord)
    return Hold(record, text(claim, "metadata", "resourceVersion"))


def is_marked_movable(obj: Json) -> bool:
    return text(obj, "metadata", "annotations", MOVABLE) == "true"


def stop_key(title: str) -> str:
    """Not the title itself, since tenants may read Nodes."""
    return content_hash(title, 12)
