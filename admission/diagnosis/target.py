"""The cluster that is checked: all that was read of it, and the views of that which several checks share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec

from admission.cluster.client import ApiError
from admission.cluster.reader import (
    ADMISSION_CHECKS,
    CLUSTER_QUEUES,
    COHORTS,
    LOCAL_QUEUES,
    NAMESPACES,
    RESOURCE_FLAVORS,
    WEBHOOK_CONFIGURATIONS,
)
from admission.desired.flavors import Flavor, capacity
from admission.desired.registration.webhooks import spared_namespaces
from admission.desired.sharing import Sharing, sharing
from admission.diagnosis.findings import CONTROLLER_MENDS, Finding, fault, warning
from admission.diagnosis.snapshot import Snapshot
from admission.inventory.capacity import Inventory, take_inventory
from admission.inventory.flavors import read_flavor
from admission.inventory.holdings import Allocated, allocated_slices
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.queues import Queue, read_queues
from admission.inventory.registration import Registration
from admission.inventory.sources import DEVICE_CLASSES, NODES, RESOURCE_CLAIMS, RESOURCE_SLICES
from admission.inventory.teams import StoredQueue, read_queue
from handlers import Context, Settings, StaticFacts
from handlers.core.facts import ADMISSION_CHECK
from handlers.core.scope import is_in_scope
from handlers.gpu.profile import Profile
from handlers.kube.objects import has_ended, is_being_deleted, labels_of, name_of, namespace_of, uid_of
from handlers.kube.unstructured import Json, dig


@dataclass(frozen=True)
class Target:
    """Whatever needs a collection that could not be read raises its ApiError."""

    settings: Settings
    snapshot: Snapshot
    kueue: KueueConfig | None
    """None if it could not be had."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @cached_property
    def context(self) -> Context:
        return Context(self.settings, StaticFacts(self.snapshot))

    @cached_property
    def registration(self) -> Registration:
        return Registration(self.snapshot.list(WEBHOOK_CONFIGURATIONS))

    def setting(self, path: str) -> Any:
        """By its path in the settings file, such as "das.schedulerName"."""
        return dig(msgspec.to_builtins(self.settings), *path.split("."))

    @property
    def fault_unless_auditing(self) -> Callable[..., Finding]:
        """For what is to be expected while the webhook changes nothing."""
        return warning if self.settings.mode == "audit" else fault

    @cached_property
    def accepted_profiles(self) -> frozenset[Profile] | None:
        """None if any is."""
        context = self.context
        offered = (profile for card in context.models.values() for profile in card.profiles)
        return frozenset(filter(context.is_allowed, offered)) if context.models else context.allowed_profiles or None

    # Namespaces.

    @cached_property
    def namespaces(self) -> dict[str, Json]:
        """The labels of each."""
        return {name_of(each): labels_of(each) for each in self.snapshot.list(NAMESPACES)}

    @cached_property
    def unreviewed(self) -> frozenset[str]:
        """The namespaces in which the webhook is never called."""
        found = self.registration
        return frozenset(spared_namespaces(self.settings, found.namespace, found.kueue_namespace))

    def is_in_scope(self, namespace: str) -> bool:
        if self.settings.managed_namespace_selector.reads_labels:
            self.snapshot.list(NAMESPACES)  # or the facts would take every namespace for one without labels
        return is_in_scope(namespace, self.settings, self.context.facts)

    def manages(self, namespace: str) -> bool:
        return namespace not in self.unreviewed and self.is_in_scope(namespace)

    # Queues and Nodes.

    @property
    def kueue_or_defaults(self) -> KueueConfig:
        return self.kueue or KueueConfig()

    @cached_property
    def quota_names(self) -> set[str]:
        """What a ClusterQueue must cover: the quota resource, unless Kueue transforms that."""
        return self.kueue_or_defaults.counted_as(self.settings.quota_resource) or {self.settings.quota_resource}

    @cached_property
    def queues(self) -> list[Queue]:
        read = self.snapshot.list
        return read_queues(
            read(CLUSTER_QUEUES), read(RESOURCE_FLAVORS), read(LOCAL_QUEUES), read(ADMISSION_CHECKS), self.cohorts
        )

    @cached_property
    def cohorts(self) -> Sequence[Json]:
        return self.snapshot.list(COHORTS) if self.snapshot.was_read(COHORTS) else ()  # an earlier role lacks them

    @cached_property
    def stored_queues(self) -> list[StoredQueue]:
        """With the Cohorts."""
        return [read_queue(each) for each in (*self.snapshot.list(CLUSTER_QUEUES), *self.cohorts)]

    @cached_property
    def sharing(self) -> Sharing:
        """As the controller has it."""
        checks = {name_of(each): ADMISSION_CHECK.digest(each) for each in self.snapshot.list(ADMISSION_CHECKS)}
        flavors = capacity(self.inventory, self.context).flavors
        return sharing(flavors, self.stored_queues, self.inventory.flavors, checks, self.context)

    @cached_property
    def expecting(self) -> dict[str, Flavor]:
        """By name, the controller's flavors that count Nodes which an autoscaler is to bring."""
        return {each.name: each for each in self.sharing.flavors if each.expected} if self.followed else {}

    @cached_property
    def gpu_queues(self) -> list[Queue]:
        return [queue for queue in self.queues if self.quota_names <= queue.covered]

    @cached_property
    def followed(self) -> dict[str, StoredQueue]:
        """The ClusterQueues whose quota the controller keeps."""
        return {queue.name: queue for queue in self.stored_queues if queue.is_followed}

    def mending(self, queues: Iterable[Queue], finding: Finding) -> Finding:
        """For a finding whose remedy is to edit these queues' quota, which the controller would undo."""
        is_followed = all(queue.name in self.followed for queue in queues)
        return replace(finding, remedy=CONTROLLER_MENDS, snippet=None) if is_followed else finding

    @property
    def only_dispatches(self) -> bool:
        """Whether this is a MultiKueue manager that needs no GPUs of its own."""
        return bool(self.gpu_queues) and all(queue.dispatches for queue in self.gpu_queues)

    @cached_property
    def inventory(self) -> Inventory:
        snapshot = self.snapshot
        is_needed = self.context.backend.uses_claims or snapshot.was_read(RESOURCE_SLICES)
        parts = snapshot.digests(RESOURCE_SLICES) if is_needed else ()
        serves_whole = bool(parts) and any(map(DEVICE_CLASSES.digest, snapshot.list(DEVICE_CLASSES)))
        flavors = map(read_flavor, snapshot.list(RESOURCE_FLAVORS) if snapshot.was_read(RESOURCE_FLAVORS) else ())
        return take_inventory(snapshot.digests(NODES), parts, self.context, self.now, serves_whole, flavors)

    @cached_property
    def gpu_nodes(self) -> list[NodeCapacity]:
        """Those that are in service, and offer slices to the scheduler."""
        return [each for each in self.inventory.nodes if (each.counts or each.stray_taints) and each.profiles]

    @cached_property
    def allocated(self) -> Allocated:
        claims = self.snapshot.digests(RESOURCE_CLAIMS)
        return allocated_slices(claims, self.inventory, self.context) if claims else {}

    # Workloads.

    @cached_property
    def _workloads(self) -> tuple[list[Json], list[str]]:
        found: dict[str, Json] = {}  # by UID: one object may be served in two versions
        unread: dict[str, None] = {}
        for kind in (kind for kind in self.context.kinds if kind.stage in ("template", "pod")):
            try:
                found |= {uid_of(obj): obj for obj in self.snapshot.list(kind) if is_live(obj)}
            except ApiError as error:
                unread[f"{kind.name}: {error}"] = None
        return [*found.values()], [*unread]

    @property
    def workloads(self) -> Sequence[Json]:
        """Of every kind that could be read, and Pods. None has finished or is being deleted."""
        return self._workloads[0]

    @property
    def unread_kinds(self) -> Sequence[str]:
        return self._workloads[1]

    def is_exempt(self, obj: Json) -> bool:
        return namespace_of(obj) in self.settings.exempt_namespaces


def is_live(obj: Json) -> bool:
    return not is_being_deleted(obj) and not has_ended(obj)


def nested(path: str, value: object) -> Json:
    """The lines that give a setting a value."""
    key, _, rest = path.partition(".")
    return {key: nested(rest, value) if rest else value}
