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

from admission.cluster.client import ApiError, path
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
        self._bases: dict[tuple[str, str, bool], _Basis] = {}
        self._counted: dict[str, _Basis | None] = {}
        """By UID, for every Workload of the last pass."""
        self._default_gb: dict[str, set[str]] = {}
        self._last_pass = float("-inf")

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        due = self._due(cluster)
        due.sort(key=lambda each: (each[2].has_queue, -each[2].settles))
        moving = self._moving(cluster)
        due = [*moving.values(), *(each for each in due if each[0] not in moving)]
        batch = self._batch or len(due)
        now, later = due[:batch], due[batch:]
        reports: dict[str, Report] = {}
        began, left = monotonic(), enumerate(now)

        async def work() -> None:
            for index, (key, workload, basis) in left:
                await asyncio.sleep(max(began + index / PER_SECOND, basis.settles) - monotonic())
                try:
                    report = await self._count(cluster, key, workload)
                except ApiError as error:  # the webhook or the API server is down, so leave it in peace for a while
                    reports["workload/{}/{}".format(*key)] = Report(f"not counted again: {error}", failed=True)
                    later.clear()
                    return
                self._counted[workload.uid] = basis
                if report:
                    reports["workload/{}/{}".format(*key)] = report

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
        return reports | (
            {"workload/*": Report(f"{len(later)} are still to be counted", outdated=True)} if later else {}
        )

    def _due(self, cluster: Pass) -> list[tuple[Key, Workload, _Basis]]:
        self._default_gb = _default_gb(cluster)
        now, counted, due = monotonic(), dict[str, _Basis | None](), []
        bases = {of: self._basis(cluster, of, now) for of in self._bases if of[:2] in cluster.items(LOCAL_QUEUE)}
        for key, workload in cluster.items(WORKLOADS).items():
            counted[workload.uid] = None  # one that is evicted comes back as it was counted before its admission
            if not workload.is_counted_by_us:
                continue
            if (of := (key[0], workload.local_queue, workload.selects_nodes)) not in bases:
                bases[of] = self._basis(cluster, of, now)
            is_fresh = bases[of].has_queue and bases[of].settles < self._last_pass  # for one that was made since
            counted[workload.uid] = self._counted.get(workload.uid, bases[of] if is_fresh else None)
            is_held_in_vain = workload.awaits_queue and bases[of].has_queue  # the webhook learnt of the queue late
            if counted[workload.uid] is not bases[of] or is_held_in_vain:
                due.append((key, workload, bases[of]))
        self._bases, self._counted, self._last_pass = bases, counted, now
        return due

    def _moving(self, cluster: Pass) -> dict[Key, tuple[Key, Workload, _Basis]]:
        """They go first, since a card stands idle for each, but leave half of a batch to the others."""
        workloads = cluster.items(WORKLOADS)
        if not (pins := {key: each.pin for key, each in workloads.items() if each.pin}):
            return {}
        quotas = quotas_of(cluster.items(QUEUE_QUOTA), cluster.items(COHORT_QUOTA))
        return {
            key: (key, workloads[key], self._bases[key[0], workloads[key].local_queue, workloads[key].selects_nodes])
            for key in self._moves.due(pins, quotas, BATCH // 2)
        }

    def _basis(self, cluster: Pass, of: tuple[str, str, bool], now: float) -> _Basis:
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

    async def _count(self, cluster: Pass, key: Key, workload: Workload) -> Report | None:
        """Raises an ApiError that may pass."""
        try:
            stored = await cluster.api.patch(path(workload.api_version, WORKLOADS.plural, *key), {}, cluster.dry_run)
        except ApiError as error:
            if error.status == 404:
                return None
            metrics.WRITES.labels(self.name, "failed").inc()
            if error.transient or error.status == 409:
                raise
            return Report(f"not counted again: {error}", failed=True)
        if stored["metadata"]["generation"] == workload.generation:
            return None
        metrics.WRITES.labels(self.name, "written").inc()
        return Report("counted again (dry run)" if cluster.dry_run else "counted again")
