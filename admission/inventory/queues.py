"""Kueue's ClusterQueues, Cohorts and LocalQueues. In all amounts, CPU is in thousandths."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

from admission.errors import InputError
from admission.inventory.records import QUEUE_RECORD, QueueRecord, read_record
from admission.inventory.terms import ANNOTATIONS, SHARE, Terms, parse_terms
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.scarcity import COUNTER
from handlers.kube.names import MULTIKUEUE, NVIDIA_SLICE, PROVISIONING
from handlers.kube.objects import cohort_of, condition, is_being_deleted, last_applied, name_of, uid_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.quotas import FlavorResource, Member, Quota, QuotaTree
from handlers.kube.unstructured import Json, dig, items, mapping, text

OWN_QUOTA_FIRST = {"whenCanBorrow": "TryNextFlavor"}
"""The `flavorFungibility` under which a team uses its own quota in any flavor before it borrows."""


Groups = list[list[tuple[str, dict[str, Quota]]]]
"""Resource groups with their flavors in order, however the quantities were spelt."""


class Reservation(NamedTuple):
    """What a queue's Workloads hold of one resource in one flavor, as its status reports."""

    total: int = 0
    borrowed: int = 0


class LocalQueue(NamedTuple):
    cluster_queue: str
    reserved: Mapping[FlavorResource, Reservation]
    inactive: str
    """Kueue's message, if it admits nothing."""


@dataclass(frozen=True)
class StoredQueue:
    """The little that is kept of a ClusterQueue, or of a Cohort, which may have quota too."""

    kind: str
    api_version: str
    name: str
    uid: str
    annotations: Mapping[str, str]
    """Those that an admin writes for us."""
    is_followed: bool
    """Whether it has a share. One that is being deleted keeps what it has, since its jobs still run."""
    record: QueueRecord | None
    cohort: str
    """Of a Cohort, its parent."""
    checks: Mapping[str, tuple[str, ...]]
    """Each AdmissionCheck with the flavors that it is for. One that lists none is for all."""
    borrows_by_default: bool
    """Whether it borrows in one flavor while it has quota in the next, though nobody has asked for that."""
    groups: Groups
    in_use: frozenset[str]
    """The flavors in which Workloads hold quota, or may have got some that its status does not show yet."""
    draining: Mapping[str, dict[str, Quota]]
    """With a share: what Workloads still hold in the flavors where it has no quota, as if that were its quota."""
    namespace_selector: Json | None
    """None selects no namespace."""
    inactive: str
    """Kueue's message, if it admits nothing."""
    reserved: Mapping[FlavorResource, Reservation]
    preempts_within: str
    reclaims: str
    """These two are its policies `withinClusterQueue` and `reclaimWithinCohort`."""
    is_strict: bool
    """Whether no Workload passes one that is ahead of it."""

    # `join` fills these in from other objects.
    controllers: Mapping[str, str] = field(default_factory=dict)
    """The controller of each of its AdmissionChecks."""
    local_queues: Sequence[tuple[str, str]] = ()
    """Each by its namespace and name."""
    on_loan: frozenset[FlavorResource] = frozenset()
    """What it might borrow."""

    @property
    def subject(self) -> str:
        return f"{self.kind.lower()}/{self.name}"

    @cached_property
    def quotas(self) -> dict[str, dict[str, Quota]]:
        """By flavor and resource."""
        return dict(flavor for group in self.groups for flavor in group)

    @cached_property
    def by_key(self) -> dict[FlavorResource, Quota]:
        return {(flavor, name): quota for flavor, quotas in self.quotas.items() for name, quota in quotas.items()}

    def nominal(self, flavor: str) -> Counter[str]:
        return Counter({name: quota.nominal for name, quota in self.quotas.get(flavor, {}).items()})

    def stranded(self, flavor: str) -> Counter[str]:
        """The part of its nominal quota that the controller last found held on Nodes that are out of service."""
        return Counter(self.record.stranded.get(flavor, {}) if self.is_followed and self.record else {})

    @property
    def covered(self) -> frozenset[str]:
        return frozenset(name for quotas in self.quotas.values() for name in quotas)

    @property
    def counts(self) -> set[str]:
        """What the webhook counts for it, beside GB."""
        return {name for name in self.covered if name in COMPUTE_RESOURCES or name.startswith((NVIDIA_SLICE, COUNTER))}

    def usable(self, flavor: str) -> set[str]:
        """The resources of which it has some in a flavor, or may borrow some."""
        return {
            name
            for name, quota in self.quotas.get(flavor, {}).items()
            if quota.nominal or (quota.borrowing_limit != 0 and (flavor, name) in self.on_loan)
        }

    def flavors_with(self, resources: set[str]) -> list[str]:
        return [flavor for flavor in self.quotas if resources & self.usable(flavor)]

    @property
    def is_sure_of_its_own(self) -> bool:
        """Whether it can have its unused quota at once, whoever has borrowed that."""
        return not self.cohort or self.reclaims == "Any"

    @property
    def dispatches(self) -> bool:
        """Whether MultiKueue runs its jobs on workers."""
        return MULTIKUEUE in self.controllers.values()

    @property
    def provisions(self) -> bool:
        """Whether an AdmissionCheck asks an autoscaler for Nodes."""
        return PROVISIONING in self.controllers.values()

    def runs_elsewhere(self, flavor: str) -> bool:
        """Whether its quota in a flavor stands for another cluster's cards, or for Nodes that are made to order."""
        names = (name for name, flavors in self.checks.items() if not flavors or flavor in flavors)
        return any(self.controllers.get(name) in (MULTIKUEUE, PROVISIONING) for name in names)

    def is_unchanged_in(self, other: "StoredQueue") -> bool:
        """Whether the two differ at most in what jobs hold, and in what `join` adds."""
        passing = ("reserved", "controllers", "local_queues", "on_loan")
        return self == replace(other, **{name: getattr(self, name) for name in passing})


def read_queue(queue: Json) -> StoredQueue:
    annotations, spec = mapping(queue, "metadata", "annotations"), mapping(queue, "spec")
    groups = read_groups(items(spec, "resourceGroups"))
    is_followed = SHARE in annotations and text(queue, "kind") != "Cohort" and not is_being_deleted(queue)
    reserved = _reserved(queue)
    in_use = {flavor for (flavor, _), each in reserved.items() if each.total}
    draining: dict[str, dict[str, Quota]] = {}
    if is_followed:
        # So a flavor goes in two steps: its quota first, and itself once Kueue has seen that.
        generation = dig(queue, "metadata", "generation")
        is_seen = condition(queue, "Active").get("observedGeneration", generation) == generation
        flavors = dict(flavor for group in groups for flavor in group)
        draining = {name: {} for name, quotas in flavors.items() if not any(q.nominal for q in quotas.values())}
        for (flavor, resource), each in reserved.items():
            if flavor in draining:
                draining[flavor][resource] = Quota(each.total)
        in_use |= flavors.keys() - draining.keys() if is_seen else flavors.keys()
    rules = items(spec, "admissionChecksStrategy", "admissionChecks")
    checks: dict[str, tuple[str, ...]] = dict.fromkeys(items(spec, "admissionChecks"), ())  # v1beta1
    return StoredQueue(
        kind=text(queue, "kind"),
        api_version=text(queue, "apiVersion"),
        name=name_of(queue),
        uid=uid_of(queue),
        annotations={key: annotations[key] for key in ANNOTATIONS if key in annotations},
        is_followed=is_followed,
        record=read_record(text(annotations, QUEUE_RECORD), QueueRecord),
        cohort=cohort_of(queue),
        checks=checks | {rule["name"]: tuple(items(rule, "onFlavors")) for rule in rules},
        borrows_by_default=is_followed and _borrows_by_default(queue),
        groups=groups,
        in_use=frozenset(in_use),
        draining=draining,
        namespace_selector=dig(spec, "namespaceSelector"),
        inactive=_why_inactive(queue),
        reserved=reserved,
        preempts_within=text(spec, "preemption", "withinClusterQueue"),
        reclaims=text(spec, "preemption", "reclaimWithinCohort"),
        is_strict=text(spec, "queueingStrategy") == "StrictFIFO",
    )


def read_local_queue(queue: Json) -> LocalQueue:
    return LocalQueue(text(queue, "spec", "clusterQueue"), _reserved(queue), _why_inactive(queue))


def join(
    queues: Iterable[StoredQueue], local_queues: Mapping[tuple[str, str], LocalQueue], controllers: Mapping[str, str]
) -> list[StoredQueue]:
    """Add to each ClusterQueue and Cohort what other objects say of it. `controllers` is by AdmissionCheck."""
    queues, leading_to = list(queues), defaultdict(list)
    for key, local in local_queues.items():
        leading_to[local.cluster_queue].append(key)
    # A cohort may have a parent, so anything that a member of any cohort has is taken to be on loan.
    lenders = (queue for queue in queues if queue.cohort or queue.kind == "Cohort")
    lent = frozenset((flavor, name) for queue in lenders for flavor in queue.quotas for name in +queue.nominal(flavor))
    return [
        replace(
            queue,
            controllers={name: controllers[name] for name in queue.checks if name in controllers},
            local_queues=leading_to[queue.name] if queue.kind == "ClusterQueue" else (),
            on_loan=lent if queue.cohort else frozenset(),
        )
        for queue in queues
    ]


def roots_of(queues: Sequence[StoredQueue]) -> dict[str, str]:
    """By subject, the topmost cohort of each queue and Cohort, or itself."""
    parents = {queue.subject: f"cohort/{queue.cohort}" for queue in queues if queue.cohort}
    roots = {}
    for queue in queues:
        path = [queue.subject]
        while path[-1] in parents and parents[path[-1]] not in path:
            path.append(parents[path[-1]])
        roots[queue.subject] = path[-1]
    return roots


def quota_tree(queues: Iterable[StoredQueue], usage: Mapping[str, Mapping[FlavorResource, int]]) -> QuotaTree:
    """`queues` includes the Cohorts. `usage` is by ClusterQueue."""
    members: dict[str, dict[str, Member]] = {"ClusterQueue": {}, "Cohort": {}}
    for each in queues:
        used = usage.get(each.name, {}) if each.kind == "ClusterQueue" else {}
        members[each.kind][each.name] = Member("" if each.inactive else each.cohort, each.by_key, used)
    return QuotaTree(members["ClusterQueue"], members["Cohort"])


def terms_in_force(queue: StoredQueue) -> Terms | None:
    """The terms in its annotations or, if those cannot be used, the last terms that could."""
    for annotations in (queue.annotations, queue.record.terms if queue.record else {}):
        with suppress(InputError):
            return parse_terms(annotations)
    return None


def _reserved(queue: Json) -> dict[FlavorResource, Reservation]:
    return {
        (flavor["name"], each["name"]): Reservation(
            *(amount_of(each["name"], each.get(k)) for k in Reservation._fields)
        )
        for flavor in items(queue, "status", "flavorsReservation")
        for each in items(flavor, "resources")
    }


def _why_inactive(queue: Json) -> str:
    active = condition(queue, "Active")
    return text(active, "message") or "it is not active" if active.get("status") == "False" else ""


def _borrows_by_default(queue: Json) -> bool:
    """The API server fills the field in, so only what was applied tells that someone has chosen its value."""
    applied = (each for each in items(queue, "metadata", "managedFields") if each.get("operation") == "Apply")
    is_chosen = dig(last_applied(queue), "spec", "flavorFungibility", "whenCanBorrow") or any(
        "f:whenCanBorrow" in mapping(each, "fieldsV1", "f:spec", "f:flavorFungibility") for each in applied
    )
    return not is_chosen and not OWN_QUOTA_FIRST.items() <= mapping(queue, "spec", "flavorFungibility").items()


def amount_of(resource: str, quantity: object) -> int:
    return ceil((parse_quantity(quantity) or 0) * (1000 if resource == "cpu" else 1))


def read_groups(groups: list[Json]) -> Groups:
    def quota(listed: Json) -> Quota:
        name = listed["name"]
        limits = (amount_of(name, listed[key]) if key in listed else None for key in ("borrowingLimit", "lendingLimit"))
        return Quota(amount_of(name, listed.get("nominalQuota")), *limits)

    return [
        [(each["name"], {r["name"]: quota(r) for r in items(each, "resources")}) for each in items(group, "flavors")]
        for group in groups
    ]
