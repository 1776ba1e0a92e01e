"""Whether an admitted Pod finds a Node, and the cluster-wide objects that it needs."""

from collections.abc import Iterator
from typing import Any

from admission.desired.advice import WRITE_LABELS
from admission.diagnosis.checks.kueue import queues_pods
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.obstacles import left_out
from admission.diagnosis.remedies import ADVERTISE, CONTROLLER_MENDS, SET
from admission.diagnosis.views import awaiting_nodes, gpu_nodes, is_manager, only_dispatches, summary_now
from admission.inventory.capacity import allocator
from admission.inventory.nodes import CPU_ONLY
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import (
    DEVICE_CLASSES,
    FLAVORS,
    NODES,
    RESOURCE_SLICES,
    RUNTIME_CLASSES,
    manifests_of,
)
from admission.output.wording import counted, listed
from handlers.core.facts import Source
from handlers.core.node_summary import read_summary
from handlers.kube.names import NODE_SUMMARY

_CLASSES: dict[str, Source[Any]] = {"DeviceClass": DEVICE_CLASSES, "RuntimeClass": manifests_of(RUNTIME_CLASSES)}
_REFUSES_PODS = "RuntimeClass"
"""The API server rejects a Pod whose class of this kind is missing. Only the scheduler looks up a DeviceClass."""


def nodes(snapshot: Snapshot) -> Iterator[Finding]:
    if not gpu_nodes(snapshot) and only_dispatches(snapshot):
        yield ok("this MultiKueue manager needs no GPUs: every ClusterQueue with quota for slices dispatches")
        return
    if not gpu_nodes(snapshot) and (pools := awaiting_nodes(snapshot)):
        yield ok(f"no Node has GPUs now, and {listed(pools)} keeps quota so that a job can wake an autoscaler")
        return
    backend = snapshot.context.settings.backend
    if not gpu_nodes(snapshot) and snapshot.has(RESOURCE_SLICES):
        found = allocator(snapshot.all(NODES), snapshot.all(RESOURCE_SLICES), snapshot.settings)
        if found not in ("", backend):
            summary = f"backend is {backend}, but this cluster has only {found}, so Pods with slices stay Pending"
            yield fault(summary, SET, snippet={"backend": found})
            return
    findings = [*(_devices(snapshot) if snapshot.context.backend.uses_claims else _resources(snapshot))]
    yield from findings or [ok(f"slices can be cut on {counted(len(gpu_nodes(snapshot)), 'Node')}")]
    if lost := left_out(snapshot.inventory.nodes):
        yield warning("some cards cannot be cut into slices", "mend those Nodes, unless that is meant", lost)
    flavors = (snapshot.flavor(name) for queue in snapshot.queues.values() for name in queue.quotas)
    is_selected = any(CPU_ONLY in flavor.node_labels for flavor in flavors)
    if is_selected and not any(CPU_ONLY in each.node.labels for each in snapshot.inventory.nodes):
        yield warning(f"no Node has the label {CPU_ONLY}, so jobs without GPUs stay Pending", WRITE_LABELS)


def summaries(snapshot: Snapshot) -> Iterator[Finding]:
    """Whether each flavor's summary of its Nodes is current. A flavor that has none holds no job back."""
    flavors = [each for each in snapshot.all(FLAVORS) if read_summary(each.summary)]
    if stale := [f.name for f in flavors if read_summary(f.summary) != summary_now(snapshot, f.node_labels)]:
        yield fault(
            f"the Nodes of flavor {listed(stale)} have changed since its {NODE_SUMMARY} was written, so a job may be"
            " held back though a Node fits it, or admitted though none does",
            CONTROLLER_MENDS,
        ).about(*(f"resourceflavor/{name}" for name in stale))
    elif flavors:
        yield ok(f"the webhook knows the Nodes of {counted(len(flavors), 'flavor')} as they are")


def _kept_here(snapshot: Snapshot) -> list[str]:
    """On a manager, the queues that make it need GPUs."""
    local = (queue.name for queue in snapshot.gpu_queues if is_manager(snapshot) and not queue.dispatches)
    return [f"ClusterQueue {name} has no MultiKueue AdmissionCheck, so its jobs stay in this cluster" for name in local]


def _devices(snapshot: Snapshot) -> Iterator[Finding]:
    if not gpu_nodes(snapshot):
        yield fault(
            f"no device of {snapshot.settings.dra.driver} on a schedulable Node is a slice, so Pods stay Pending",
            "turn on DRAPartitionableDevices in the API server and the scheduler. Then drain the GPU Nodes, since the"
            " alpha gate DynamicMIG destroys the slices that exist, and give the chart of NVIDIA's DRA driver,"
            " v0.4.0 or newer, these values:",
            _kept_here(snapshot),
            {"gpuResourcesEnabledOverride": True, "featureGates": {"DynamicMIG": True}},
        )


def _resources(snapshot: Snapshot) -> Iterator[Finding]:
    quota, prefix = snapshot.settings.quota_resource, snapshot.context.backend.device_prefix
    candidates = gpu_nodes(snapshot) or [each for each in snapshot.inventory.nodes if each.counts]
    lacking = [each.node.name for each in candidates if not each.node.offers(quota)]
    if len(lacking) == len(candidates):
        which = "Node with slices" if gpu_nodes(snapshot) else "Node"
        summary = f"no schedulable {which} offers {quota}, so Pods with slices stay Pending"
        yield fault(summary, ADVERTISE, _kept_here(snapshot))
    elif lacking and gpu_nodes(snapshot):
        yield warning(f"some Nodes have slices but do not offer {quota}: {listed(lacking)}", ADVERTISE)
    if not gpu_nodes(snapshot):
        yield fault(
            f"no schedulable Node offers any {prefix}<profile>, so Pods with slices stay Pending",
            "see that DAS's daemon runs on the GPU Nodes, and that their cards are in MIG mode",
        )


def required_class(snapshot: Snapshot) -> Iterator[Finding]:
    if not (required := snapshot.context.backend.required_class):
        return
    what = f"{required.kind} {required.name}"
    if ("", required.name) in snapshot.items(_CLASSES[required.kind]):
        yield ok(f"{what} exists")
    elif not only_dispatches(snapshot):
        yield fault(
            f"{what} does not exist, so workloads are admitted and their Pods cannot start",
            f"have NVIDIA's {required.installed_by} install it, or name another in the setting {required.setting}",
        )
    elif required.kind == _REFUSES_PODS and (not snapshot.kueue or queues_pods(snapshot.kueue)):
        stand_in = {"apiVersion": required.api_version, "kind": required.kind, "metadata": {"name": required.name}}
        yield fault(
            f"{what} does not exist, so this MultiKueue manager rejects Pods before it can dispatch them",
            "no Pod runs under it here, so a stand-in will do; apply this:",
            snippet=stand_in | {"handler": "nvidia"},
        )
    else:
        yield ok(f"this MultiKueue manager needs no {what}")


def refuses_pods(snapshot: Snapshot) -> bool:
    """Whether the API server is known to reject every Pod with a slice, for lack of its class."""
    required = snapshot.context.backend.required_class
    if not required or required.kind != _REFUSES_PODS or not snapshot.has(_CLASSES[required.kind]):
        return False
    return ("", required.name) not in snapshot.items(_CLASSES[required.kind])
