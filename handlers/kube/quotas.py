"""How much quota a ClusterQueue can still get, by Kueue's arithmetic.

Queues and Cohorts form trees. Each member keeps to itself what its `lendingLimit` holds back, and passes the rest of
its quota, and of its usage, up to its parent. Amounts are in thousandths, so that CPUs are whole numbers too.
"""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from math import ceil
from typing import NamedTuple

from handlers.kube.objects import cohort_of, condition
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, text

UNIT = 1000
FlavorResource = tuple[str, str]


def thousandths(quantity: object) -> int | None:
    amount = parse_quantity(quantity)
    return None if amount is None else ceil(amount * UNIT)


class Quota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class Member(NamedTuple):
    """A ClusterQueue or a Cohort."""

    parent: str
    quotas: Mapping[FlavorResource, Quota]
    usage: Mapping[FlavorResource, int]


def read_member(obj: Json) -> Member:
    quotas = {
        (text(flavor, "name"), text(each, "name")): Quota(
            thousandths(dig(each, "nominalQuota")) or 0,
            thousandths(dig(each, "borrowingLimit")),
            thousandths(dig(each, "lendingLimit")),
        )
        for group in items(obj, "spec", "resourceGroups")
        for flavor in items(group, "flavors")
        for each in items(flavor, "resources")
    }
    usage = {
        (text(flavor, "name"), text(each, "name")): total
        for flavor in items(obj, "status", "flavorsReservation")
        for each in items(flavor, "resources")
        if (total := thousandths(dig(each, "total")))
    }
    is_inactive = condition(obj, "Active").get("status") == "False"  # Kueue lends none of its quota
    return Member("" if is_inactive else cohort_of(obj), quotas, usage)


class Headroom(NamedTuple):
    """Of one queue, for one resource in one flavor."""

    nominal: int
    unused: int
    """Of the nominal quota, though others may have borrowed it."""
    free: int
    """What it can get now, with nobody preempted."""
    most: int
    """What it could get if nobody used anything."""


class _Total(NamedTuple):
    """Of a member and all below it."""

    quota: int
    kept: int
    """The part that is never lent."""
    usage: int


_Name = tuple[str, str]
"""A member's kind and name."""
_QUEUE, _COHORT = "ClusterQueue", "Cohort"
_NO_QUOTA = Quota()
_UNDECLARED = Member("", {}, {})


class QuotaTree:
    """The queues and Cohorts at one moment, by name."""

    def __init__(self, queues: Mapping[str, Member], cohorts: Mapping[str, Member]) -> None:
        self._members = {(_QUEUE, name): member for name, member in queues.items()}
        for name, member in cohorts.items():
            self._members[_COHORT, name] = member._replace(parent="") if _is_in_cycle(name, cohorts) else member
        self._children: dict[_Name, list[_Name]] = defaultdict(list)
        for child, member in self._members.items():
            self._children[_COHORT, member.parent].append(child)
        self._totals: dict[tuple[_Name, FlavorResource], _Total] = {}
        self._added: dict[tuple[_Name, FlavorResource], int] = {}

    def as_reported(self) -> "QuotaTree":
        """A copy with only the usage that the queues' status shows. It costs nothing to make."""
        reported = copy(self)
        reported._added = {}
        return reported

    def usage(self, queue: str, key: FlavorResource) -> int:
        return self._total((_QUEUE, queue), key).usage

    def add(self, queue: str, key: FlavorResource, amount: int) -> None:
        """Count usage that the queue's status does not show yet."""
        for name in self._path(queue):
            total = self._total(name, key)
            self._added[name, key] = self._added.get((name, key), 0) + amount
            amount = max(0, amount - max(0, total.kept - total.usage))

    def room(self, queue: str, key: FlavorResource) -> Headroom:
        root, *below = reversed(self._path(queue))
        total = self._total(root, key)
        free, most = total.quota - total.usage, total.quota
        for name in below:
            total, limit = self._total(name, key), self._quota(name, key).borrowing_limit
            free, most = free + max(0, total.kept - total.usage), most + total.kept
            if limit is not None:
                free, most = min(free, total.quota + limit - total.usage), min(most, total.quota + limit)
        return Headroom(total.quota, total.quota - total.usage, free, most)

    def _path(self, queue: str) -> list[_Name]:
        """From the queue up to its root."""
        path = [(_QUEUE, queue)]
        while parent := self._members.get(path[-1], _UNDECLARED).parent:
            path.append((_COHORT, parent))
        return path

    def _quota(self, name: _Name, key: FlavorResource) -> Quota:
        return self._members.get(name, _UNDECLARED).quotas.get(key, _NO_QUOTA)

    def _total(self, name: _Name, key: FlavorResource) -> _Total:
        total = self._reported_total(name, key)
        added = self._added.get((name, key))
        return total._replace(usage=total.usage + added) if added else total

    def _reported_total(self, name: _Name, key: FlavorResource) -> _Total:
        if (name, key) not in self._totals:
            quota, _, limit = self._quota(name, key)
            usage = self._members.get(name, _UNDECLARED).usage.get(key, 0)
            for child in self._children.get(name, ()):
                below = self._reported_total(child, key)
                quota += below.quota - below.kept
                usage += max(0, below.usage - below.kept)
            self._totals[name, key] = _Total(quota, 0 if limit is None else max(0, quota - limit), usage)
        return self._totals[name, key]


def _is_in_cycle(name: str, cohorts: Mapping[str, Member]) -> bool:
    seen = set()
    while name and name not in seen:
        seen.add(name)
        name = cohorts.get(name, _UNDECLARED).parent
    return bool(name)
