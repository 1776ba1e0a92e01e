"""What to write to one Node: the labels that flavors select by, and GB and compute in its status.

Annotations record what we last wrote. managedFields cannot tell: a kubelet takes the field over both when it
zeroes the value and when it writes for a device plugin. Each value is ours or not by itself, so a Node whose
quota resource comes from a device plugin still gets the compute resources.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.nodes import ADVERTISED, ADVERTISED_COMPUTE, CPU_ONLY, LABELLED, Node
from admission.inventory.records import NODE_RECORD, NodeRecord, format_record
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import CLUSTER_QUEUES, FLAVORS
from handlers import Settings
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.scarcity import COUNTER
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json

_PLENTY = 9999
_Values = dict[str, str | None]


@dataclass(slots=True)
class Changes:
    said: list[str] = field(default_factory=list)
    annotations: _Values = field(default_factory=dict)
    labels: _Values = field(default_factory=dict)
    resources: _Values = field(default_factory=dict)

    def patch(self, node: Node) -> Json | None:
        """A merge patch for nodes/status, which takes labels too. It conflicts if the Node has changed since."""
        if not self.annotations:
            return None
        metadata = {"resourceVersion": node.version, "annotations": self.annotations}
        patch: Json = {"metadata": metadata | ({"labels": self.labels} if self.labels else {})}
        return patch | (
            {"status": dict.fromkeys(("capacity", "allocatable"), self.resources)} if self.resources else {}
        )


def wanted_labels(found: NodeCapacity, settings: Settings) -> dict[str, str]:
    if not found.has_gpus:
        return {} if found.is_new else {CPU_ONLY: "true"}
    return {settings.gpus.node_label: found.model} if found.model else {}


def add_labels(changes: Changes, node: Node, wanted: Mapping[str, str]) -> None:
    ours = {key: value for key, value in wanted.items() if node.given_label(key) is None}
    record = _record(ours)
    if record == node.records.get(LABELLED, "") and node.has_labels(ours):
        return
    gone = [key for key in node.written(LABELLED) if key not in ours and node.given_label(key) is None]
    changes.said.append(f"labelled {record}" if record else f"gave up the label {', '.join(node.written(LABELLED))}")
    changes.annotations[LABELLED] = record or None
    changes.labels |= dict.fromkeys(gone) | ours


def add_record(changes: Changes, node: Node, wanted: NodeRecord) -> None:
    if wanted != node.last_seen:
        changes.annotations[NODE_RECORD] = None if wanted == NodeRecord() else format_record(wanted)
        if wanted.down_since != node.last_seen.down_since:
            changes.said.append("noted that it is down" if wanted.down_since else "noted that it is up")


def for_topology(found: NodeCapacity, snapshot: Snapshot) -> dict[str, int]:
    """Under a topology-aware flavor, Kueue admits nothing that counts a resource which the Node does not offer."""
    flavors = [
        each for each in snapshot.all(FLAVORS) if each.is_topology_aware and found.node.has_labels(each.node_labels)
    ]
    queues = (queue for queue in snapshot.all(CLUSTER_QUEUES) if any(each.name in queue.quotas for each in flavors))
    counted = {name for queue in queues for name in queue.counts} if flavors and found.amounts else set()
    # A request counts each of its fallbacks, so what this model lacks must never be what runs out.
    return {name: found.most(name) or _PLENTY for name in sorted(counted - COMPUTE_RESOURCES.keys())}


def add_status(changes: Changes, node: Node, quota_resource: str, amounts: Mapping[str, int]) -> None:
    wanted = {name: amounts.get(name, 0) for name in (quota_resource, *COMPUTE_RESOURCES, *amounts)}
    others = [name for name in wanted if not _is_ours(node, name)]
    for name in others:
        changes.said.append(
            f"left alone: {name} is {node.capacity.get(name, 'none')}, set by a device plugin or by hand"
        )
    offered = {name: amount for name, amount in wanted.items() if amount and name not in others}
    record = _record(offered)
    is_recorded = record == node.records.get(ADVERTISED, "") and ADVERTISED_COMPUTE not in node.records
    if is_recorded and all(_values(node, name) == [amount, amount] for name, amount in offered.items()):
        if record:
            changes.said.append(f"has {record}")
        return
    # What we wrote has another name than any that is wanted if quotaResource has changed.
    written = node.written(ADVERTISED, ADVERTISED_COMPUTE)
    gone = [name for name in written if "/" in name and name not in offered and _is_ours(node, name)]
    if record:
        changes.said.append(f"set {record}")
    elif gone:
        changes.said.append(f"removed {', '.join(gone)}: no GPUs to slice")
    changes.annotations[ADVERTISED] = record or None
    if ADVERTISED_COMPUTE in node.records:
        changes.annotations[ADVERTISED_COMPUTE] = None
    changes.resources |= dict.fromkeys(gone) | {name: str(amount) for name, amount in offered.items()}


def is_needed(nodes: Iterable[Node], resource: str) -> bool:
    """Whether to keep Nodes' status: some Node relies on that, or nobody else offers the quota resource."""
    offered = False
    for node in nodes:
        written = (name for name in node.written(ADVERTISED) if not name.startswith((NVIDIA_SLICE, COUNTER)))
        if any(_is_ours(node, name) for name in written if name not in COMPUTE_RESOURCES):
            return True
        offered = offered or any(_values(node, resource))
    return not offered


def _is_ours(node: Node, resource: str) -> bool:
    """Whether the value is absent, or is what we wrote, or a kubelet's zero in its place."""
    written = node.written(ADVERTISED, ADVERTISED_COMPUTE)
    expected = (None, 0, parse_quantity(written[resource])) if resource in written else (None,)
    return all(value in expected for value in _values(node, resource))


def _values(node: Node, resource: str) -> list[object]:
    return [parse_quantity(amounts.get(resource)) for amounts in (node.capacity, node.allocatable)]


def _record(values: Mapping[str, object]) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())
