"""The little that is kept of a Node."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from handlers.kube.objects import condition, labels_of, name_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text

CPU_ONLY = "slicetoll.io/cpu-only"
"""The label of Nodes without GPUs. A flavor can select Nodes only by a label that they have."""

# Annotations that record what we last wrote, each as `<name>=<value>` with commas.
ADVERTISED = "slicetoll.io/advertised"
"""The quota resource and nothing more, since slicetoll 0.1.0 must be able to read it after a rollback."""
ADVERTISED_COMPUTE = "slicetoll.io/advertised-compute"
LABELLED = "slicetoll.io/labelled"

_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @classmethod
    def of(cls, taint: Json) -> "Taint":
        return cls(text(taint, "key"), text(taint, "value"), text(taint, "effect"))

    def __str__(self) -> str:
        return f"{self.key}={self.value}".rstrip("=") + f":{self.effect}"


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    version: str
    labels: Mapping[str, str]
    records: Mapping[str, str]
    """Our annotations."""
    capacity: Json
    allocatable: Json
    taints: frozenset[Taint]
    """Those that keep Pods off, but for the ones that only mirror a condition."""
    is_cordoned: bool
    down_since: datetime | None
    """None while it is Ready."""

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
    taints = map(Taint.of, items(node, "spec", "taints"))
    return Node(
        name=name_of(node),
        version=text(node, "metadata", "resourceVersion"),
        labels=labels_of(node),
        records={key: annotations[key] for key in (ADVERTISED, ADVERTISED_COMPUTE, LABELLED) if annotations.get(key)},
        capacity=mapping(node, "status", "capacity"),
        allocatable=mapping(node, "status", "allocatable"),
        taints=frozenset(t for t in taints if t.effect != "PreferNoSchedule" and not t.key.startswith(_PASSING_TAINTS)),
        is_cordoned=bool(dig(node, "spec", "unschedulable")),
        down_since=None if ready.get("status", "True") == "True" else changed_at(ready),
    )


def changed_at(state: Json) -> datetime:
    """When a condition took its status; long ago, if it does not say."""
    said = text(state, "lastTransitionTime")
    return datetime.fromisoformat(said) if said else datetime.fromtimestamp(0, UTC)
