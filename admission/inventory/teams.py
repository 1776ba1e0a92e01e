"""A ClusterQueue's part in the sharing out of quota: its annotations, and the quota that it has now."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from admission.errors import InputError
from admission.inventory.records import QUEUE_RECORD, QueueRecord, read_record
from admission.inventory.terms import ANNOTATIONS, SHARE, Terms, parse_terms
from handlers.kube.names import MULTIKUEUE, PROVISIONING
from handlers.kube.objects import cohort_of, condition, is_being_deleted, last_applied, name_of, uid_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text

OWN_QUOTA_FIRST = {"whenCanBorrow": "TryNextFlavor"}
"""The `flavorFungibility` under which a team uses its own quota in any flavor before it borrows."""


class Quota(NamedTuple):
    """Like all amounts here, CPU is in thousandths."""

    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


Groups = list[list[tuple[str, dict[str, Quota]]]]
"""Resource groups with their flavors in order, however the quantities were spelt."""


@dataclass(frozen=True, slots=True)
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

    @property
    def subject(self) -> str:
        return f"{self.kind.lower()}/{self.name}"

    @property
    def quotas(self) -> dict[str, dict[str, Quota]]:
        """By flavor and resource."""
        return dict(flavor for group in self.groups for flavor in group)

    def nominal(self, flavor: str) -> Counter[str]:
        return Counter({name: quota.nominal for name, quota in self.quotas.get(flavor, {}).items()})

    def stranded(self, flavor: str) -> Counter[str]:
        """The part of that which the controller last found to be held on Nodes that are out of service."""
        return Counter(self.record.stranded.get(flavor, {}) if self.is_followed and self.record else {})

    def runs_elsewhere(self, flavor: str, controllers: Mapping[str, str]) -> bool:
        """Whether its quota in a flavor stands for another cluster's cards, or for Nodes that are made to order.

        `controllers` has that of each AdmissionCheck.
        """
        names = (name for name, flavors in self.checks.items() if not flavors or flavor in flavors)
        return any(controllers.get(name) in (MULTIKUEUE, PROVISIONING) for name in names)


def read_queue(queue: Json) -> StoredQueue:
    annotations, spec = mapping(queue, "metadata", "annotations"), mapping(queue, "spec")
    groups = read_groups(items(spec, "resourceGroups"))
    is_followed = SHARE in annotations and text(queue, "kind") != "Cohort" and not is_being_deleted(queue)
    reserved = {
        flavor["name"]: {r["name"]: Quota(amount_of(r["name"], r.get("total"))) for r in items(flavor, "resources")}
        for flavor in items(queue, "status", "flavorsReservation")
    }
    in_use, draining = {name for name, quotas in reserved.items() if _has_any(quotas)}, {}
    if is_followed:
        # So a flavor goes in two steps: its quota first, and itself once Kueue has seen that.
        generation = dig(queue, "metadata", "generation")
        is_seen = condition(queue, "Active").get("observedGeneration", generation) == generation
        flavors = dict(flavor for group in groups for flavor in group)
        draining = {name: reserved.get(name, {}) for name, quotas in flavors.items() if not _has_any(quotas)}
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
    )


def terms_in_force(queue: StoredQueue) -> Terms | None:
    """Those of its annotations or, if they cannot be used, the last that could."""
    for annotations in (queue.annotations, queue.record.terms if queue.record else {}):
        with suppress(InputError):
            return parse_terms(annotations)
    return None


def _has_any(quotas: Mapping[str, Quota]) -> bool:
    return any(each.nominal for each in quotas.values())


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
