"""Questions about a Snapshot that several checks ask."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from admission.desired.loads import capacity_of
from admission.desired.node_summaries import node_summary
from admission.desired.registration.webhooks import spared_namespaces
from admission.diagnosis.findings import Finding, fault, warning
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.queues import StoredQueue, roots_of
from admission.inventory.snapshot import Snapshot, Unread
from admission.inventory.sources import CLUSTER_QUEUES, NAMESPACES, WEBHOOK_CONFIGURATIONS, manifests_of
from admission.inventory.webhooks import Webhooks
from handlers import Context, Kind
from handlers.core import scope
from handlers.core.node_summary import NodeGroup, read_summary
from handlers.gpu.profile import Profile
from handlers.kube.objects import has_ended, is_being_deleted, name_of, namespace_of, uid_of
from handlers.kube.unstructured import Json


def title(obj: Json) -> str:
    """As in "Job vision/train"."""
    return f"{obj['kind']} {namespace_of(obj)}/{name_of(obj)}"


def is_live(obj: Json) -> bool:
    return not is_being_deleted(obj) and not has_ended(obj)


# Settings.


def fault_unless_auditing(snapshot: Snapshot) -> Callable[..., Finding]:
    """For what is to be expected while the webhook changes nothing."""
    return warning if snapshot.settings.mode == "audit" else fault


def accepted_profiles(snapshot: Snapshot, as_manager: bool = False) -> frozenset[Profile] | None:
    """None if any is. A MultiKueue manager that lists no models does not hold jobs to those of its own Nodes."""
    context = snapshot.context
    models = {} if as_manager and not context.listed else context.models
    offered = (profile for card in models.values() for profile in card.profiles)
    return frozenset(filter(context.is_allowed, offered)) if models else context.allowed_profiles or None


# Namespaces.


def namespace_labels(snapshot: Snapshot) -> dict[str, Json]:
    return {name: labels for (_, name), labels in snapshot.items(NAMESPACES).items()}


@lru_cache(maxsize=2)
def unreviewed(snapshot: Snapshot) -> frozenset[str]:
    """The namespaces in which the webhook is never called."""
    found = snapshot.webhooks if snapshot.has(WEBHOOK_CONFIGURATIONS) else Webhooks([])
    return frozenset(spared_namespaces(snapshot.settings, found.namespace, found.kueue_namespace))


def is_in_scope(snapshot: Snapshot, namespace: str) -> bool:
    if snapshot.settings.managed_namespace_selector.reads_labels:
        snapshot.require(NAMESPACES)  # or the facts would take every namespace for one without labels
    return scope.is_in_scope(namespace, snapshot.settings, snapshot.context.facts)


def manages(snapshot: Snapshot, namespace: str) -> bool:
    return namespace not in unreviewed(snapshot) and is_in_scope(snapshot, namespace)


def is_exempt(snapshot: Snapshot, obj: Json) -> bool:
    return namespace_of(obj) in snapshot.settings.exempt_namespaces


# Queues and Nodes.


def cohort_around(snapshot: Snapshot, name: str) -> list[StoredQueue]:
    """The ClusterQueues and Cohorts under the same topmost cohort as this ClusterQueue. Empty for a tenant."""
    every = snapshot.queues_and_cohorts if snapshot.has(CLUSTER_QUEUES) else []
    roots = roots_of(every)
    return [each for each in every if roots[each.subject] == roots.get(f"clusterqueue/{name}")]


def is_manager(snapshot: Snapshot) -> bool:
    """Whether MultiKueue sends some jobs with slices to workers."""
    return any(queue.dispatches for queue in snapshot.gpu_queues)


def only_dispatches(snapshot: Snapshot) -> bool:
    """Whether this is a MultiKueue manager that needs no GPUs of its own."""
    return bool(snapshot.gpu_queues) and all(queue.dispatches for queue in snapshot.gpu_queues)


@lru_cache(maxsize=2)
def gpu_nodes(snapshot: Snapshot) -> list[NodeCapacity]:
    """Those that are in service, and offer slices to the scheduler."""
    return [each for each in snapshot.inventory.nodes if (each.counts or each.stray_taints) and each.profiles]


def summary_now(snapshot: Snapshot, labels: Mapping[str, str]) -> tuple[NodeGroup, ...]:
    """What the webhook would be told now of the Nodes with these labels."""
    return read_summary(node_summary(snapshot.inventory, labels, snapshot.settings.quota_resource))


def awaiting_nodes(snapshot: Snapshot) -> list[str]:
    """The controller's GPU flavors that count Nodes which an autoscaler is to bring."""
    flavors = capacity_of(snapshot).flavors if snapshot.followed else ()
    return [each.name for each in flavors if each.expected and each.model]


# Jobs.


def job_kinds(context: Context) -> list[Kind]:
    """Every kind that a user can queue, Pods too."""
    return [kind for kind in context.kinds if kind.stage in ("template", "pod")]


class Jobs(NamedTuple):
    live: list[Json]
    unread: list[str]
    """The kinds that could not be listed, each with the cause."""


@lru_cache(maxsize=1)
def jobs_of(snapshot: Snapshot) -> Jobs:
    found: dict[str, Json] = {}  # by UID: one object may be served in two versions
    unread: dict[str, None] = {}
    for kind in job_kinds(snapshot.context):
        try:
            found |= {uid_of(obj): obj for obj in snapshot.all(manifests_of(kind)) if is_live(obj)}
        except Unread as error:
            unread[f"{kind.name}: {error}"] = None
    return Jobs([*found.values()], [*unread])
