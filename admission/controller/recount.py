"""Have waiting Workloads counted again when what they were counted by has changed.

The webhook alone knows how to count. So a Workload is sent a patch that changes nothing, the webhook adds what differs,
and the API server stores it only if something does. Each Workload's *basis* is remembered: its queue, that queue's
flavors and its namespace's LimitRanges, as the webhook reads them. Nothing is remembered at first, so new settings are
covered by the restart.

A Workload that is pinned to a class of GPU models is also counted again when another class would serve it better:
see `Moves`.
"""

import asyncio
from dataclasses import dataclass
from time import monotonic

from admission.cluster.client import ApiError
from admission.cluster.quotas import quotas_of
from admission.cluster.reflector import Key
from admission.controller import metrics
from admission.controller.moves import Moves
from admission.controller.reconciler import Pass, Report
from admission.inventory.sources import WORKLOADS
from admission.inventory.workloads import Workload
from handlers.core.facts import (
    CLUSTER_QUEUE,
    COHORT_QUOTA,
    LIMIT_RANGE,
    LOCAL_QUEUE,
    QUEUE_QUOTA,
    RESOURCE_FLAVOR,
    ResourceFlavor,
)

PER_SECOND = 45
"""Fewer than the owners that the webhook may look up in a second."""
BATCH = 10 * PER_SECOND
"""In one pass, so that a later change does not wait behind thousands."""
WEBHOOK_LAG = 1.0
"""Seconds, by which the webhook's watches are taken to have seen what ours have."""
_AT_ONCE = 4


@dataclass(slots=True, eq=False)
class _Basis:
    """Compared by identity: each change makes a new one."""

    facts: object
    has_queue: bool
    """If not, the webhook is to hold the Workload, and at once: the queue may be on its way."""
    settles: float
    """When the webhook knows of it too."""


_Group = tuple[str, str, bool]
"""Workloads with one basis have a namespace and a LocalQueue in common, and whether they select Nodes."""


def _group_of(key: Key, workload: Workload) -> _Group:
    return key[0], workload.local_queue, workload.selects_nodes


def _without_node_labels(flavor: ResourceFlavor) -> object:
    whole = [(group.model, group.whole, group.gone) for group in flavor.gpu_nodes if not group.outside]
    return flavor.labels, flavor.taints, flavor.models, [group.room for group in flavor.nodes], whole


def _default_gb(cluster: Pass) -> dict[str, set[str]]:
    """By namespace, what its LimitRanges give a container that requests no GB."""
    quota, found = cluster.snapshot.settings.quota_resource, dict[str, set[str]]()
    for (namespace, _), defaults in cluster.items(LIMIT_RANGE).items():
        if quota in defaults:
            found.setdefault(namespace, set()).add(defaults[quota])
    return found


class Recount:
    name = "workloads"
    sources = (LOCAL_QUEUE, CLUSTER_QUEUE, QUEUE_QUOTA, COHORT_QUOTA, RESOURCE_FLAVOR, LIMIT_RANGE, WORKLOADS)

    def __init__(self, in_batches: bool = True) -> None:
        self._moves = Moves()
        self._batch = BATCH if in_batches else None
        self._bases: dict[_Group, _Basis] = {}
        self._counted: dict[str, _Basis | None] = {}
        """By UID, for every Workload of the last pass."""
        self._default_gb: dict[str, set[str]] = {}
        self._last_pass = float("-inf")

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        workloads, stale = cluster.items(WORKLOADS), self._stale(cluster)
        by_urgency = sorted(stale, key=lambda key: (stale[key].has_queue, -stale[key].settles))
        due = [*dict.fromkeys([*self._moving(cluster), *by_urgency])]
        batch = self._batch or len(due)
        now, later = due[:batch], due[batch:]
        reports: dict[str, Report] = {}
        began, left = monotonic(), enumerate(now)

        async def work() -> None:
            for index, key in left:
                basis, subject = self._bases[_group_of(key, workloads[key])], cluster.workload(key).subject
                await asyncio.sleep(max(began + index / PER_SECOND, basis.settles) - monotonic())
                try:
                    if await self._count(cluster, key):
                        reports[subject] = Report("counted again (dry run)" if cluster.dry_run else "counted again")
                except ApiError as error:
                    metrics.WRITES.labels(self.name, "failed").inc()
                    reports[subject] = Report(f"not counted again: {error}", failed=True)
                    if error.transient or error.status == 409:  # the webhook or the API server needs some peace
                        later.clear()
                        return
                self._counted[workloads[key].uid] = basis

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
        if later:
            reports["workload/*"] = Report(f"{len(later)} are still to be counted", outdated=True)
        return reports

    def _stale(self, cluster: Pass) -> dict[Key, _Basis]:
        """The Workloads that were not counted by the basis that they have now."""
        self._default_gb = _default_gb(cluster)
        now, counted, stale = monotonic(), dict[str, _Basis | None](), {}
        bases = {of: self._basis(cluster, of, now) for of in self._bases if of[:2] in cluster.items(LOCAL_QUEUE)}
        for key, workload in cluster.items(WORKLOADS).items():
            counted[workload.uid] = None  # one that is evicted comes back as it was counted before its admission
            if not workload.is_counted_by_us:
                continue
            if (of := _group_of(key, workload)) not in bases:
                bases[of] = self._basis(cluster, of, now)
            is_fresh = bases[of].has_queue and bases[of].settles < self._last_pass  # for one that was made since
            counted[workload.uid] = self._counted.get(workload.uid, bases[of] if is_fresh else None)
            is_held_in_vain = workload.awaits_queue and bases[of].has_queue  # the webhook learnt of the queue late
            if counted[workload.uid] is not bases[of] or is_held_in_vain:
                stale[key] = bases[of]
        self._bases, self._counted, self._last_pass = bases, counted, now
        return stale

    def _moving(self, cluster: Pass) -> list[Key]:
        """They go first, since a card stands idle for each, but leave half of a batch to the others."""
        if not (pins := {key: each.pin for key, each in cluster.items(WORKLOADS).items() if each.pin}):
            return []
        return self._moves.due(pins, quotas_of(cluster.items(QUEUE_QUOTA), cluster.items(COHORT_QUOTA)), BATCH // 2)

    def _basis(self, cluster: Pass, of: _Group, now: float) -> _Basis:
        namespace, name, selects_nodes = of
        queue = cluster.items(CLUSTER_QUEUE).get(("", cluster.items(LOCAL_QUEUE).get((namespace, name), "")))
        flavors = [cluster.items(RESOURCE_FLAVOR).get(("", each.flavor)) for each in (queue.quotas if queue else ())]
        # Nodes come and go far more often than their sizes change, and only a selector reads their labels.
        facts = (
            queue,
            self._default_gb.get(namespace),
            flavors if selects_nodes else [each and _without_node_labels(each) for each in flavors],
        )
        known = self._bases.get(of)
        if known and known.facts == facts:
            return known
        has_queue = bool(queue and queue.covered)
        return _Basis(facts, has_queue, now + WEBHOOK_LAG if has_queue else now)

    async def _count(self, cluster: Pass, key: Key) -> bool:
        """Whether the webhook changed it. Raises ApiError."""
        try:
            stored = await cluster.api.patch(cluster.workload(key).path(), {}, cluster.dry_run)
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        if stored["metadata"]["generation"] == cluster.items(WORKLOADS)[key].generation:
            return False
        metrics.WRITES.labels(self.name, "written").inc()
        return True
