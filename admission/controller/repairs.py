"""Raise the priority of stranded Workloads, and put back in the queue those that were admitted to no room.

Each first write leaves an annotation on the Workload, from which any controller can make the second.
"""

from itertools import islice
from typing import NamedTuple

from admission.controller.reconciler import Pass, Report
from admission.desired.loads import Admitted, admitted, loads_of
from admission.desired.repairs import dropped, priorities, to_requeue
from admission.inventory.snapshot import Key
from admission.inventory.sources import FOR_INVENTORY, FOR_LOADS, FOR_QUEUES, WORKLOADS
from admission.inventory.workloads import OWN_PRIORITY, REQUEUED
from handlers.kube.unstructured import Json, items

_BATCH = 100
"""In one pass, so that a requeue never waits behind the priorities of thousands."""


class _Repair(NamedTuple):
    spec: Json
    annotations: Json
    reason: str
    """For an Event, if it is worth one."""
    summary: str


class Repairs:
    name = "repairs"
    sources = (*FOR_INVENTORY, *FOR_QUEUES, *FOR_LOADS)

    def __init__(self, in_batches: bool = True) -> None:
        self._batch = _BATCH if in_batches else None

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        due, reports = self._due(cluster), {}
        for key, repair in islice(due.items(), self._batch):
            reports[cluster.workload(key).subject] = await _write(cluster, key, repair)
        if len(due) > len(reports) and not all(report.failed for report in reports.values()):
            reports["workload/*"] = Report(f"{len(due) - len(reports)} are still to be written", outdated=True)
        if cluster.snapshot.settings.mode == "enforce":
            for key in dropped(cluster.items(WORKLOADS), cluster.snapshot.pods):
                reports[cluster.workload(key).subject] = await _take_up(cluster, key)
        return reports

    def _due(self, cluster: Pass) -> dict[Key, _Repair]:
        """The most urgent first."""
        snapshot, workloads, due = cluster.snapshot, cluster.items(WORKLOADS), {}
        for key, workload in workloads.items():
            if workload.is_requeued and (workload.is_active or not workload.cluster_queue):
                due[key] = _Repair({"active": True}, {REQUEUED: None}, "", "is back in the queue")
        teams = snapshot.followed
        running: list[Admitted] = []
        if teams and snapshot.settings.mode == "enforce":
            running, queues = admitted(snapshot), snapshot.queues_and_cohorts
            for key, flavor in to_requeue(running, loads_of(snapshot), queues, teams, snapshot.now).items():
                summary = f"goes back to the queue, since the flavor {flavor} has lost the room that it was admitted to"
                due[key] = _Repair({"active": False}, {REQUEUED: "true"}, "Requeued", summary)
        restored, raised = {}, {}
        for key, (priority, own) in priorities(workloads, running, teams).items():
            if own is None:
                restored[key] = _Repair({"priority": priority}, {OWN_PRIORITY: None}, "", "has its own priority again")
            else:
                summary = "has the highest priority while it runs out of service, where its end would free nothing"
                raised[key] = _Repair({"priority": priority}, {OWN_PRIORITY: str(own)}, "Stranded", summary)
        # A Workload must not wait with the raised priority, under which it could preempt others.
        return restored | {key: repair for key, repair in (due | raised).items() if key not in restored}


async def _write(cluster: Pass, key: Key, repair: _Repair) -> Report:
    ref, patch = cluster.workload(key), {"metadata": {"annotations": repair.annotations}, "spec": repair.spec}
    report = await cluster.patch(ref, cluster.items(WORKLOADS)[key].version, patch, repair.summary)
    if repair.reason and not report.failed:
        await cluster.event(ref, repair.reason, repair.summary)
    return report


async def _take_up(cluster: Pass, key: Key) -> Report:
    """Set the condition Requeued, as Kueue does for any other Workload after a preemption."""
    ref, version = cluster.workload(key), cluster.items(WORKLOADS)[key].version
    conditions = items(await cluster.api.get(ref.path()), "status", "conditions")
    status = {"conditions": [each | {"status": "True"} if each["type"] == "Requeued" else each for each in conditions]}
    summary = "is back in the queue, since its Pod outlived a preemption"
    return await cluster.patch(ref, version, {"status": status}, summary, "status")
