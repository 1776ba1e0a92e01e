"""The parts of a Snapshot: each kind of object, with what is kept of it. A listing and a watch keep the same.

Most parts keep a small typed value. `Manifests` keep the objects themselves, for the commands that quote what Kueue
and the scheduler say, or that put a question to the webhook's own code.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

from admission.inventory.clearings import is_marked_movable
from admission.inventory.device_taints import read_rule
from admission.inventory.devices import read_slice
from admission.inventory.events import read_event
from admission.inventory.flavors import read_flavor
from admission.inventory.holdings import read_claim
from admission.inventory.nodes import read_node
from admission.inventory.pods import read_pod
from admission.inventory.queues import read_local_queue, read_queue
from admission.inventory.scheduling import read_booking, read_budget
from admission.inventory.workloads import read_workload
from handlers import Context, Kind, Settings
from handlers.core import facts
from handlers.core.facts import Source
from handlers.kube.names import WHOLE_GPU
from handlers.kube.unstructured import Json, items, text

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Configured(Source[T]):
    """A part whose digest depends on the settings, which it takes as `context`."""

    digest: Callable[..., T]


@dataclass(frozen=True, eq=False)
class Manifests(Source[Json]):
    """The objects of a kind, less their managedFields."""


def with_context(source: Source[T], context: Context) -> Source[T]:
    return replace(source, digest=partial(source.digest, context=context)) if isinstance(source, Configured) else source


@cache
def manifests(kind: str, group: str, versions: tuple[str, ...], plural: str, namespaced: bool = True) -> Manifests:
    """The same arguments give the same part."""
    return Manifests(kind, group, versions, plural, namespaced, _without_managed_fields)


def manifests_of(of: Source[Any] | Kind) -> Manifests:
    if isinstance(of, Kind):
        return manifests(of.name, of.group, (of.version,), of.plural, True)
    return manifests(of.kind, of.group, of.versions, of.plural, of.namespaced)


def _without_managed_fields(obj: Json) -> Json:
    return {**obj, "metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}}


def _serves_whole_gpus(device_class: Json) -> bool:
    """An API server without DRAExtendedResource drops the field."""
    return text(device_class, "spec", "extendedResourceName") == WHOLE_GPU


def _images(daemon_set: Json) -> list[str]:
    return [text(each, "image") for each in items(daemon_set, "spec", "template", "spec", "containers")]


_JOB_KINDS = [kind for kind in Context(Settings(unqueued="allow")).kinds if kind.stage == "template"]
_CORE, _DRA, _ADMISSION = ("", ("v1",)), ("resource.k8s.io", ("v1",)), ("admissionregistration.k8s.io", ("v1",))

NODES = Source("Node", *_CORE, "nodes", False, read_node)
PODS = Configured("Pod", *_CORE, "pods", True, read_pod)
UNPLACED = Configured("Pod", *_CORE, "pods", True, read_pod)
"""For a command that lists only some Pods as PODS, and the admitted ones without a Node as these."""
BOOKINGS = Source("Pod", *_CORE, "pods", True, read_booking)
BUDGETS = Source("PodDisruptionBudget", "policy", ("v1",), "poddisruptionbudgets", True, read_budget)
DAEMON_SETS = Source("DaemonSet", "apps", ("v1",), "daemonsets", True, _images)
EVENTS = Source("Event", *_CORE, "events", True, read_event)
RESOURCE_SLICES = Source("ResourceSlice", *_DRA, "resourceslices", False, read_slice)
DEVICE_CLASSES = Source("DeviceClass", *_DRA, "deviceclasses", False, _serves_whole_gpus)
TAINT_RULES = Source(
    "DeviceTaintRule", "resource.k8s.io", ("v1", "v1beta2", "v1alpha3"), "devicetaintrules", False, read_rule
)
RESOURCE_CLAIMS = Configured("ResourceClaim", *_DRA, "resourceclaims", True, read_claim)
CLUSTER_QUEUES = facts.CLUSTER_QUEUE.keeping(read_queue)
OWN_QUEUES = facts.CLUSTER_QUEUE.keeping(read_queue)
"""For a tenant, who may get the ClusterQueues of their own LocalQueues and list none."""
COHORTS = facts.COHORT_QUOTA.keeping(read_queue)
LOCAL_QUEUES = facts.LOCAL_QUEUE.keeping(read_local_queue)
FLAVORS = facts.RESOURCE_FLAVOR.keeping(read_flavor)
ADMISSION_CHECKS, NAMESPACES, RUNTIME_CLASSES = facts.ADMISSION_CHECK, facts.NAMESPACE, facts.RUNTIME_CLASS
WORKLOADS = Configured("Workload", facts.WORKLOAD.group, facts.WORKLOAD.versions, "workloads", True, read_workload)

MARKS = [Source(kind.name, kind.group, (kind.version,), kind.plural, True, is_marked_movable) for kind in _JOB_KINDS]
"""For each built-in kind, whether each job is marked movable."""

POD_MANIFESTS, WORKLOAD_MANIFESTS = manifests_of(PODS), manifests_of(WORKLOADS)
LIMIT_RANGES = manifests("LimitRange", *_CORE, "limitranges")
RESOURCE_QUOTAS = manifests("ResourceQuota", *_CORE, "resourcequotas")
WEBHOOK_CONFIGURATIONS = manifests("MutatingWebhookConfiguration", *_ADMISSION, "mutatingwebhookconfigurations", False)
POLICIES = manifests("ValidatingAdmissionPolicy", *_ADMISSION, "validatingadmissionpolicies", False)
POLICY_BINDINGS = manifests("ValidatingAdmissionPolicyBinding", *_ADMISSION, "validatingadmissionpolicybindings", False)

# What the views of a Snapshot are made of.
FOR_INVENTORY: tuple[Source[Any], ...] = (NODES, RESOURCE_SLICES, TAINT_RULES, DEVICE_CLASSES, FLAVORS)
FOR_QUEUES: tuple[Source[Any], ...] = (CLUSTER_QUEUES, COHORTS, LOCAL_QUEUES, ADMISSION_CHECKS, FLAVORS)
FOR_LOADS: tuple[Source[Any], ...] = (WORKLOADS, PODS, RESOURCE_CLAIMS)
FOR_ROOM: tuple[Source[Any], ...] = (*FOR_INVENTORY, *FOR_QUEUES, *FOR_LOADS, BOOKINGS, BUDGETS, *MARKS)
