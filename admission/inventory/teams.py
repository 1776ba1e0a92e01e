"""A ClusterQueue's part in the sharing out of quota: its share and caps, and the quota that it has now."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from admission.errors import InputError
from handlers.core.facts import CLUSTER_QUEUE
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.objects import condition, is_being_deleted, name_of, uid_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items, mapping, text

SHARE, CAPS = "slicetoll.io/share", "slicetoll.io/caps"

_SHARE = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_COUNT = re.compile(r"[0-9]{1,9}")


class Quota(NamedTuple):
    nominal: int | Fraction
    borrowing_limit: int | Fraction | None = None
    lending_limit: int | Fraction | None = None


Groups = list[list[tuple[str, dict[str, Quota]]]]
"""Resource groups with their flavors in order, however the quantities were spelt."""


@dataclass(frozen=True, slots=True)
class StoredQueue:
    """The little that is kept of a ClusterQueue, or of a Cohort, which may have quota too."""

    kind: str
    api_version: str
    name: str
    uid: str
    share: str | None
    """None if its quota is written by hand. One that is being deleted keeps what it has, since its jobs still run."""
    caps: str
    has_cohort: bool
    has_checks: bool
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


@dataclass(frozen=True, slots=True)
class Team:
    share: int | Fraction
    caps: Mapping[Profile, int] = field(default_factory=dict)
    has_cohort: bool = True
    in_use: frozenset[str] = frozenset()


def read_queue(queue: Json) -> StoredQueue:
    annotations, groups = mapping(queue, "metadata", "annotations"), read_groups(items(queue, "spec", "resourceGroups"))
    share = None if is_being_deleted(queue) or text(queue, "kind") == "Cohort" else annotations.get(SHARE)
    reserved = {
        flavor["name"]: {r["name"]: Quota(parse_quantity(r.get("total")) or 0) for r in items(flavor, "resources")}
        for flavor in items(queue, "status", "flavorsReservation")
    }
    in_use, draining = {name for name, quotas in reserved.items() if _has_any(quotas)}, {}
    if share is not None:
        # So a flavor goes in two steps: its quota first, and itself once Kueue has seen that.
        generation = dig(queue, "metadata", "generation")
        is_seen = condition(queue, "Active").get("observedGeneration", generation) == generation
        flavors = dict(flavor for group in groups for flavor in group)
        draining = {name: reserved.get(name, {}) for name, quotas in flavors.items() if not _has_any(quotas)}
        in_use |= flavors.keys() - draining.keys() if is_seen else flavors.keys()
    return StoredQueue(
        kind=text(queue, "kind"),
        api_version=text(queue, "apiVersion"),
        name=name_of(queue),
        uid=uid_of(queue),
        share=share,
        caps=annotations.get(CAPS, ""),
        has_cohort=bool(text(queue, "spec", "cohortName") or text(queue, "spec", "cohort")),
        has_checks=bool(CLUSTER_QUEUE.digest(queue).checks),
        groups=groups,
        in_use=frozenset(in_use),
        draining=draining,
    )


def _has_any(quotas: Mapping[str, Quota]) -> bool:
    return any(each.nominal for each in quotas.values())


def read_groups(groups: list[Json]) -> Groups:
    def quota(listed: Json) -> Quota:
        nominal, *limits = (parse_quantity(listed.get(k)) for k in ("nominalQuota", "borrowingLimit", "lendingLimit"))
        return Quota(nominal or 0, *limits)

    return [
        [(each["name"], {r["name"]: quota(r) for r in items(each, "resources")}) for each in items(group, "flavors")]
        for group in groups
    ]


def parse_share(written: str) -> Fraction | None:
    """None unless it is a number above 0."""
    return Fraction(written) or None if _SHARE.fullmatch(written) else None


def team_of(queue: StoredQueue) -> Team:
    """Raises InputError for an annotation that cannot be used."""
    if not (share := parse_share((queue.share or "").strip())):
        raise InputError(f'{SHARE} is {quoted(queue.share or "")}, which is not a number above 0 such as "2"')
    return Team(share, caps_of(queue), queue.has_cohort, queue.in_use)


def caps_of(queue: StoredQueue) -> dict[Profile, int]:
    """Raises InputError."""
    caps: dict[Profile, int] = {}
    for entry in filter(None, map(str.strip, re.split("[,\n]", queue.caps))):
        name, _, count = (part.strip() for part in entry.partition("="))
        if not (profile := parse_profile(name.removeprefix(NVIDIA_SLICE))) or not _COUNT.fullmatch(count):
            raise InputError(f"{CAPS} has {quoted(entry)}, which is not a profile and a count such as 7g.80gb=1")
        if profile in caps:
            raise InputError(f"{CAPS} has {profile.name} twice")
        caps[profile] = int(count)
    return caps
