"""What to write to one Node, and whose the value there is.

An annotation records what we last wrote. managedFields cannot tell: a kubelet takes the field over both when it
zeroes the value and when it writes for a device plugin.
"""

from dataclasses import dataclass
from typing import Any

from admission.advertise.amount import LABELS
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, mapping, text

ADVERTISED = "slicetoll.io/advertised"
"""`<resource>=<GB>`"""

_FIELDS = ("capacity", "allocatable")


@dataclass(frozen=True, slots=True)
class NodeState:
    """The little that is kept of a Node."""

    name: str
    version: str
    labels: dict[str, str]
    record: str
    status: dict[str, Json]

    def values(self, resource: str) -> list[Any]:
        """The capacity and the allocatable amount; None where there is none."""
        return [parse_quantity(self.status[field].get(resource)) for field in _FIELDS]

    def is_ours(self, resource: str) -> bool:
        """Whether the value is absent, or is what we wrote, or a kubelet's zero in its place."""
        recorded, _, amount = self.record.partition("=")
        expected = (None, 0, parse_quantity(amount)) if recorded == resource else (None,)
        return all(value in expected for value in self.values(resource))


@dataclass(frozen=True, slots=True)
class Step:
    summary: str
    patch: Json | None = None
    """A merge patch for nodes/status. It fails with a conflict if the Node has changed since it was read."""


def read_node(node: Json) -> NodeState:
    metadata = mapping(node, "metadata")
    return NodeState(
        name=metadata["name"],
        version=metadata["resourceVersion"],
        labels={key: value for key, value in mapping(metadata, "labels").items() if key in LABELS},
        record=text(metadata, "annotations", ADVERTISED),
        status={field: mapping(node, "status", field) for field in _FIELDS},
    )


def plan(node: NodeState, resource: str, gb: int) -> Step | None:
    """The step that makes `node` offer `gb` of `resource`; None for a Node that is none of our business."""
    former = node.record.partition("=")[0]
    # What we wrote goes, unless it is written again below. It has another name if quotaResource has changed.
    values: dict[str, str | None] = {former: None} if "/" in former and node.is_ours(former) else {}
    record = None
    if not node.is_ours(resource):
        capacity = node.status["capacity"].get(resource, "none")
        summary = f"left alone: {resource} is {capacity}, set by a device plugin or by hand"
    elif gb:
        record = f"{resource}={gb}"
        if node.record == record and node.values(resource) == [gb, gb]:
            return Step(f"has {record}")
        values[resource] = str(gb)
        summary = f"set {record}"
    elif node.record:
        summary = f"removed {resource}: no GPUs to slice"
    else:
        return None
    if not (record or node.record):
        return Step(summary)
    patch: Json = {"metadata": {"resourceVersion": node.version, "annotations": {ADVERTISED: record}}}
    if values:
        patch["status"] = dict.fromkeys(_FIELDS, values)
    return Step(summary, patch)
