"""Whether an admitted Pod finds a Node, and the cluster-wide objects that it needs."""

from collections.abc import Iterator

from admission.cluster.reader import RESOURCE_FLAVORS
from admission.desired.flavors import SETTINGS_FIX
from admission.desired.node_summaries import node_summary
from admission.diagnosis.checks.kueue import queues_pods
from admission.diagnosis.findings import CONTROLLER_MENDS, Finding, fault, ok, warning
from admission.diagnosis.snapshot import NAME_POLICY, POLICIES, POLICY_BINDINGS, classes
from admission.diagnosis.target import Target
from admission.inventory.capacity import WRITE_LABELS, allocator
from admission.inventory.nodes import CPU_ONLY
from admission.inventory.placement import left_out
from admission.inventory.sources import NODES, RESOURCE_SLICES
from admission.output.wording import counted, listed
from handlers.core.node_summary import read_summary
from handlers.core.review.backend import RequiredClass
from handlers.kube.names import NODE_SUMMARY
from handlers.kube.objects import name_of
from handlers.kube.unstructured import mapping, text

ADVERTISE = "have the controller advertise it, with `make install COMPONENTS=advertise` or this value of the chart:"


def nodes(target: Target) -> Iterator[Finding]:
    if not target.gpu_nodes and target.only_dispatches:
        yield ok("this MultiKueue manager needs no GPUs: every ClusterQueue with quota for slices dispatches")
        return
    if not target.gpu_nodes and (pools := [each.name for each in target.expecting.values() if each.model]):
        yield ok(f"no Node has GPUs now, and {listed(pools)} keeps quota so that a job can wake an autoscaler")
        return
    backend, snapshot = target.settings.backend, target.snapshot
    if not target.gpu_nodes and snapshot.was_read(RESOURCE_SLICES):
        found = allocator(snapshot.digests(NODES), snapshot.digests(RESOURCE_SLICES), target.settings)
        if found not in ("", backend):
            summary = f"backend is {backend}, but this cluster has only {found}, so Pods with slices stay Pending"
            yield fault(summary, SETTINGS_FIX)
            return
    findings = [*(_devices(target) if target.context.backend.uses_claims else _resources(target))]
    yield from findings or [ok(f"slices can be cut on {counted(len(target.gpu_nodes), 'Node')}")]
    if lost := left_out(target.inventory.nodes):
        yield warning("some cards cannot be cut into slices", "mend those Nodes, unless that is meant", lost)
    is_selected = any(CPU_ONLY in flavor.node_labels for queue in target.queues for flavor in queue.flavors)
    if is_selected and not any(CPU_ONLY in each.node.labels for each in target.inventory.nodes):
        yield warning(f"no Node has the label {CPU_ONLY}, so jobs without GPUs stay Pending", WRITE_LABELS)


def summaries(target: Target) -> Iterator[Finding]:
    """A flavor without one rules nothing out, and the check `controller` says whether one is to come."""
    quota, is_stale = target.settings.quota_resource, {}
    for flavor in target.snapshot.list(RESOURCE_FLAVORS):
        if stored := read_summary(text(flavor, "metadata", "annotations", NODE_SUMMARY)):
            now = node_summary(target.inventory, mapping(flavor, "spec", "nodeLabels"), quota)
            is_stale[name_of(flavor)] = stored != read_summary(now)
    if stale := [name for name in is_stale if is_stale[name]]:
        yield fault(
            f"the Nodes of flavor {listed(stale)} have changed since its {NODE_SUMMARY} was written, so a job may be"
            " held back though a Node fits it, or admitted though none does",
            CONTROLLER_MENDS,
        )
    elif is_stale:
        yield ok(f"the webhook knows the Nodes of {counted(len(is_stale), 'flavor')} as they are")


def _kept_here(target: Target) -> list[str]:
    """On a manager, the queues that make it need GPUs."""
    is_manager = any(queue.dispatches for queue in target.gpu_queues)
    local = (queue.name for queue in target.gpu_queues if is_manager and not queue.dispatches)
    return [f"ClusterQueue {name} has no MultiKueue AdmissionCheck, so its jobs stay in this cluster" for name in local]


def _devices(target: Target) -> Iterator[Finding]:
    if not target.gpu_nodes:
        yield fault(
            f"no device of {target.settings.dra.driver} on a schedulable Node is a slice, so Pods stay Pending",
            "turn on Kubernetes' DRAPartitionableDevices, and give the chart of NVIDIA's DRA driver these values:",
            _kept_here(target),
            {"gpuResourcesEnabledOverride": True, "featureGates": {"DynamicMIG": True}},
        )


def _resources(target: Target) -> Iterator[Finding]:
    quota, prefix = target.settings.quota_resource, target.context.backend.device_prefix
    candidates, advertise = (
        target.gpu_nodes or [each for each in target.inventory.nodes if each.counts],
        {"advertise": True},
    )
    lacking = [each.node.name for each in candidates if not each.node.offers(quota)]
    if len(lacking) == len(candidates):
        which = "Node with slices" if target.gpu_nodes else "Node"
        summary = f"no schedulable {which} offers {quota}, so Pods with slices stay Pending"
        yield fault(summary, ADVERTISE, _kept_here(target), advertise)
    elif lacking and target.gpu_nodes:
        yield warning(f"some Nodes have slices but do not offer {quota}: {listed(lacking)}", ADVERTISE, (), advertise)
    if not target.gpu_nodes:
        yield fault(
            f"no schedulable Node offers any {prefix}<profile>, so Pods with slices stay Pending",
            "see that DAS's daemon runs on the GPU Nodes, and that their cards are in MIG mode",
        )


def required_class(target: Target) -> Iterator[Finding]:
    if not (required := target.context.backend.required_class):
        return
    what = f"{required.kind} {required.name}"
    if target.snapshot.find(classes(required), required.name):
        yield ok(f"{what} exists")
    elif not target.only_dispatches:
        yield fault(
            f"{what} does not exist, so workloads are admitted and their Pods cannot start",
            f"have NVIDIA's {required.installed_by} install it, or name another in the setting {required.setting}",
        )
    elif _is_needed_for_admission(required) and (not target.kueue or queues_pods(target.kueue)):
        stand_in = {"apiVersion": required.api_version, "kind": required.kind, "metadata": {"name": required.name}}
        yield fault(
            f"{what} does not exist, so this MultiKueue manager rejects Pods before it can dispatch them",
            "no Pod runs under it here, so a stand-in will do; apply this:",
            snippet=stand_in | {"handler": "nvidia"},
        )
    else:
        yield ok(f"this MultiKueue manager needs no {what}")


def refuses_pods(target: Target) -> bool:
    """Whether the API server is known to reject every Pod with a slice, for lack of its class."""
    required = target.context.backend.required_class
    if not required or not _is_needed_for_admission(required) or not target.snapshot.was_read(classes(required)):
        return False
    return not target.snapshot.find(classes(required), required.name)


def _is_needed_for_admission(required: RequiredClass) -> bool:
    """A DeviceClass is looked up only by the scheduler."""
    return required.kind == "RuntimeClass"


def name_policy(target: Target) -> Iterator[Finding]:
    if not target.context.backend.uses_claims:
        return
    policy = target.snapshot.find(POLICIES, NAME_POLICY)
    bindings = [binding["spec"] for binding in target.snapshot.list(POLICY_BINDINGS)]
    if policy and any(spec["policyName"] == NAME_POLICY and "Deny" in spec["validationActions"] for spec in bindings):
        yield ok(f"ValidatingAdmissionPolicy {NAME_POLICY} guards our ResourceClaimTemplates")
    else:
        yield fault(
            f"ValidatingAdmissionPolicy {NAME_POLICY} {'has no binding that denies' if policy else 'does not exist'},"
            " so users can swap a ResourceClaimTemplate that they were charged for",
            "install slicetoll again with `backend: dra`, or with kustomize add the component dra",
        )
