"""The little that is kept of a Node."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from admission.inventory.clearings import STOPPED
from admission.inventory.records import NODE_RECORD, NodeRecord, Time, read_record
from admission.inventory.taints import Meaning, Taint
from handlers.kube.objects import condition, is_being_deleted, labels_of, name_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text

LONG_AGO = datetime.fromtimestamp(0, UTC)
CPU_ONLY = "slicetoll.io/cpu-only"
"""The label of Nodes without GPUs. A flavor can select Nodes only by a label that they have."""

# Annotations that record what we last wrote, each as `<name>=<value>` with commas.
ADVERTISED = "slicetoll.io/advertised"
ADVERTISED_COMPUTE = "slicetoll.io/advertised-compute"
"""Only read: 0.2.0 and 0.3.0 kept the compute resources apart."""
LABELLED = "slicetoll.io/labelled"

_KARPENTER = "karpenter.sh/nodepool"
_UNNEEDED = "DeletionCandidateOfClusterAutoscaler"
# The conditions under which no Pod is scheduled, each with its status then, and the words for it.
_TROUBLES = (
    ("Ready", ("False", "Unknown"), "it is NotReady"),
    ("NetworkUnavailable", ("True",), "its network is unavailable"),
    ("DiskPressure", ("True",), "it is short of disk space"),
    ("PIDPressure", ("True",), "it is short of process IDs"),
)


class Trouble(NamedTuple):
    cause: str
    since: datetime


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    version: str
    labels: Mapping[str, str]
    records: Mapping[str, str]
    """Our annotations."""
    capacity: Json
    allocatable: Json
    taints: frozenset[Taint] = frozenset()
    """Those that keep Pods off, but for the ones that only mirror a condition."""
    is_cordoned: bool = False
    is_being_deleted: bool = False
    is_autoscaled: bool = False
    trouble: Trouble | None = None
    created: datetime = LONG_AGO
    ready_since: datetime = LONG_AGO
    last_seen: NodeRecord = field(default_factory=NodeRecord)
    stopped: Mapping[str, datetime] = field(default_factory=dict)
    """The workloads that were lately stopped on it to make room, by `stop_key`."""

    def tainted(self, meaning: Meaning) -> frozenset[Taint]:
        return frozenset(taint for taint in self.taints if taint.meaning is meaning)

    def offers(self, resource: str) -> int:
        return int(parse_quantity(self.allocatable.get(resource)) or 0)

    def has_labels(self, labels: Mapping[str, str]) -> bool:
        return labels.items() <= self.labels.items()

    def written(self, *annotations: str) -> dict[str, str]:
        """What these annotations say that we wrote."""
        entries = (entry.partition("=") for key in annotations for entry in self.records.get(key, "").split(","))
        return {name: value for name, has_value, value in entries if has_value}

    def given_label(self, key: str) -> str | None:
        """The value of a label that someone else has set."""
        value = self.labels.get(key)
        return None if value == self.written(LABELLED).get(key) else value


def read_node(node: Json) -> Node:
    annotations, ready = mapping(node, "metadata", "annotations"), condition(node, "Ready")
    taints = [Taint.of(each) for each in items(node, "spec", "taints")]
    is_marked = any(taint.meaning is Meaning.LEAVING or taint.key == _UNNEEDED for taint in taints)
    created = time_of(text(node, "metadata", "creationTimestamp"))
    return Node(
        name=name_of(node),
        version=text(node, "metadata", "resourceVersion"),
        labels=labels_of(node),
        records={key: annotations[key] for key in (ADVERTISED, ADVERTISED_COMPUTE, LABELLED) if annotations.get(key)},
        capacity=mapping(node, "status", "capacity"),
        allocatable=mapping(node, "status", "allocatable"),
        taints=frozenset(taint for taint in taints if taint.meaning is not Meaning.NOTHING),
        is_cordoned=bool(dig(node, "spec", "unschedulable")),
        is_being_deleted=is_being_deleted(node),
        is_autoscaled=is_marked or _KARPENTER in labels_of(node),
        trouble=_trouble(node),
        created=created,
        ready_since=max(created, changed_at(ready)),
        last_seen=read_record(text(annotations, NODE_RECORD), NodeRecord) or NodeRecord(),
        stopped=read_record(text(annotations, STOPPED), dict[str, Time]) or {},
    )


def _trouble(node: Json) -> Trouble | None:
    found = [
        Trouble(cause, changed_at(state))
        for name, statuses, cause in _TROUBLES
        if (state := condition(node, name)).get("status") in statuses
    ]
    return min(found, key=lambda trouble: trouble.since, default=None)


def changed_at(state: Json) -> datetime:
    """When a condition took its status."""
    return time_of(text(state, "lastTransitionTime"))


def time_of(written: str) -> datetime:
    return datetime.fromisoformat(written) if written else LONG_AGO
