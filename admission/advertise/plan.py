"""What to write to one Node, and whose the values there are.

Annotations record what we last wrote. managedFields cannot tell: a kubelet takes the field over both when it
zeroes the value and when it writes for a device plugin. Each resource is ours or not by itself, so a Node whose
quota resource comes from a device plugin still gets the compute resources.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from admission.advertise.amount import GB
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, mapping

ADVERTISED = "slicetoll.io/advertised"
"""`<quota resource>=<GB>`, and nothing more, since slicetoll 0.1.0 must be able to read it after a rollback."""
ADVERTISED_COMPUTE = "slicetoll.io/advertised-compute"
"""`<resource>=<amount>` for each compute resource, with commas."""

_FIELDS = ("capacity", "allocatable")


@dataclass(frozen=True, slots=True)
class NodeState:
    """The little that is kept of a Node."""

    name: str
    version: str
    labels: dict[str, str]
    annotations: dict[str, str]
    """Ours alone."""
    status: dict[str, Json]

    def values(self, resource: str) -> list[Any]:
        """The capacity and the allocatable amount; None where there is none."""
        return [parse_quantity(self.status[field].get(resource)) for field in _FIELDS]

    def written(self, *annotations: str) -> dict[str, str]:
        """What these annotations say that we wrote, by resource."""
        entries = (entry.partition("=") for key in annotations for entry in self.annotations.get(key, "").split(","))
        return {resource: amount for resource, _, amount in entries if "/" in resource}

    def is_ours(self, resource: str) -> bool:
        """Whether the value is absent, or is what we wrote, or a kubelet's zero in its place."""
        written = self.written(*self.annotations)
        expected = (None, 0, parse_quantity(written[resource])) if resource in written else (None,)
        return all(value in expected for value in self.values(resource))


@dataclass(frozen=True, slots=True)
class Step:
    summary: str
    patch: Json | None = None
    """A merge patch for nodes/status. It fails with a conflict if the Node has changed since it was read."""


def read_node(node: Json) -> NodeState:
    metadata = mapping(node, "metadata")
    annotations = mapping(metadata, "annotations")
    return NodeState(
        name=metadata["name"],
        version=metadata["resourceVersion"],
        labels=mapping(metadata, "labels"),
        annotations={key: annotations[key] for key in (ADVERTISED, ADVERTISED_COMPUTE) if annotations.get(key)},
        status={field: mapping(node, "status", field) for field in _FIELDS},
    )


def is_needed(nodes: Iterable[NodeState], resource: str) -> bool:
    """Whether `advertise` should run: some Node relies on it, or nobody else offers the quota resource.

    config/chart/templates/_advertise.tpl asks the same.
    """
    offered = False
    for node in nodes:
        if any(map(node.is_ours, node.written(ADVERTISED))):
            return True
        offered = offered or any(node.values(resource))
    return not offered


def plan(node: NodeState, resource: str, amounts: Mapping[str, int]) -> Step | None:
    """The step that makes `node` offer `amounts`, with GB as `resource`; None if it is none of our business."""
    quota = _plan(node, ADVERTISED, {resource: amounts.get(GB, 0)})
    compute = _plan(node, ADVERTISED_COMPUTE, {name: amounts.get(name, 0) for name in COMPUTE_RESOURCES})
    if not (said := quota.said + compute.said):
        return None
    summary = "; ".join(said)
    annotations, values = quota.annotations | compute.annotations, quota.values | compute.values
    if not annotations:
        return Step(summary)
    patch: Json = {"metadata": {"resourceVersion": node.version, "annotations": annotations}}
    if values:
        patch["status"] = dict.fromkeys(_FIELDS, values)
    return Step(summary, patch)


@dataclass(frozen=True, slots=True)
class _Changes:
    said: list[str]
    annotations: dict[str, str | None]
    values: dict[str, str | None]


def _plan(node: NodeState, annotation: str, wanted: Mapping[str, int]) -> _Changes:
    """For the resources that one annotation records."""
    said = [
        f"left alone: {name} is {node.status['capacity'].get(name, 'none')}, set by a device plugin or by hand"
        for name in wanted
        if not node.is_ours(name)
    ]
    offered = {name: amount for name, amount in wanted.items() if amount and node.is_ours(name)}
    record = ",".join(f"{name}={amount}" for name, amount in offered.items())
    is_recorded = record == node.annotations.get(annotation, "")
    if is_recorded and all(node.values(name) == [amount, amount] for name, amount in offered.items()):
        return _Changes(said + [f"has {record}"] * bool(record), {}, {})
    # What we wrote has another name than any that is wanted if quotaResource has changed.
    gone = [name for name in node.written(annotation) if name not in offered and node.is_ours(name)]
    if record:
        said.append(f"set {record}")
    elif not said:
        said.append(f"removed {', '.join(gone or wanted)}: no GPUs to slice")
    values = dict.fromkeys(gone) | {name: str(amount) for name, amount in offered.items()}
    return _Changes(said, {annotation: record or None}, values)
