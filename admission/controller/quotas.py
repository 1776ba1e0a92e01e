"""Keep `spec.resourceGroups` of each ClusterQueue that has a share, and the flavors that they name.

Flavors come first, since Kueue stops a queue that names a missing one. Then come the queues that only lose, so that no
card is promised twice in between. Last come those that gain while they have jobs waiting, which would preempt if the
others' gains were not yet there to borrow. Each of these rounds is written at once, since Kueue looks at waiting jobs a
second after a change.
"""

import asyncio
from collections import defaultdict
from typing import NamedTuple

from admission.controller.causes import Circumstances, cause_of, circumstances_of
from admission.controller.flavors import write_flavor
from admission.controller.reconciler import CHANGED, Pass, Ref, Report, version_of
from admission.desired.flavors import settings_notes
from admission.desired.loads import capacity_of
from admission.desired.queues import Allotment, allotments
from admission.desired.records import queue_record, undone_edits
from admission.desired.sharing import Sharing, has_cards, sharing, unknown_names
from admission.errors import InputError
from admission.inventory.queues import OWN_QUOTA_FIRST, StoredQueue, read_queue
from admission.inventory.records import QUEUE_RECORD, QueueRecord, format_record
from admission.inventory.sources import CLUSTER_QUEUES, FLAVORS, FOR_INVENTORY, FOR_LOADS, FOR_QUEUES
from admission.output.wording import listed
from handlers.kube.unstructured import Json

_NO_CARDS = "keeps its quota, since no Node has GPUs that can be cut into slices"
_AT_ONCE, _TRIES = 16, 5


class _Change(NamedTuple):
    queue: StoredQueue
    allotment: Allotment
    record: QueueRecord


class TeamQuotas:
    name = "quotas"
    sources = (*FOR_INVENTORY, *FOR_QUEUES, *FOR_LOADS)

    def __init__(self) -> None:
        self._circumstances: Circumstances | None = None
        """As they were when every queue was last written."""

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        snapshot = cluster.snapshot
        context, now = snapshot.context, snapshot.now
        if not (queues := snapshot.followed):
            self._circumstances = None
            return {}
        if not has_cards(snapshot):
            return {queue.subject: await cluster.warn(_ref(queue), "NoCards", _NO_CARDS) for queue in queues.values()}
        inventory, shared = snapshot.inventory, sharing(snapshot)
        faults = {
            queues[name].subject: await cluster.warn(_ref(queues[name]), "BadAnnotation", f"goes on as before: {fault}")
            for name, fault in shared.faults.items()
        }
        for name, reason, note in unknown_names(shared):
            await cluster.warn(_ref(queues[name]), reason, note)
        try:
            wanted = allotments(shared, context, is_settled=shared.is_settled(now))
        except InputError as error:
            note = f"keeps its quota, since {error}"
            return {queue.subject: await cluster.warn(_ref(queue), "TooLarge", note) for queue in queues.values()}

        reports = {}
        for flavor in shared.flavors if shared.teams else ():
            if report := await write_flavor(cluster, flavor, inventory, next(iter(queues.values())).api_version):
                reports[f"resourceflavor/{flavor.name}"] = report
                if report.failed and ("", flavor.name) not in cluster.items(FLAVORS):
                    return reports | faults
        circumstances = circumstances_of(inventory, shared, context.settings.quota_resource)
        cause = "; ".join(
            [cause_of(self._circumstances, circumstances), *settings_notes(capacity_of(snapshot), context)]
        )
        changes = [_Change(queues[name], each, queue_record(shared, name, each, now)) for name, each in wanted.items()]
        reports |= await self._write(cluster, _in_rounds(changes, shared), cause)
        if not any(report.outdated for report in reports.values()):
            self._circumstances = circumstances
        return reports | {
            subject: fault for subject, fault in faults.items() if not reports.get(subject, fault).outdated
        }

    async def _write(self, cluster: Pass, rounds: list[list[_Change]], cause: str) -> dict[str, Report]:
        reports: dict[str, Report] = {}
        turn = asyncio.Semaphore(_AT_ONCE)

        async def write(change: _Change) -> None:
            async with turn:
                reports[change.queue.subject] = await self._write_queue(cluster, change, cause)

        for changes in rounds:
            await asyncio.gather(*map(write, changes))
            # A queue that has changed may change everyone's quota, and one that has not lost leaves nothing to gain.
            failed = (each for each in changes if reports[each.queue.subject].failed)
            has_kept_too_much = any(amount < 0 for each in failed for amount in _differences(each))
            if has_kept_too_much or any(report.outdated for report in reports.values()):
                break
        for change in (each for changes in rounds for each in changes if each.queue.subject in reports):
            await _tell(cluster, change, reports[change.queue.subject])
        return reports

    async def _write_queue(self, cluster: Pass, change: _Change, cause: str) -> Report:
        (queue, allotment, record), gb = change, cluster.snapshot.settings.quota_resource
        had = {name: quotas[gb].nominal for name, quotas in queue.quotas.items() if gb in quotas}
        summary = "has " + (listed((f"{amount} GB of {name}" for name, amount in had.items() if amount), 8) or "no GB")
        spec: Json = {}
        if allotment.quotas != queue.groups:
            has = {name: quotas[gb].nominal for group in allotment.quotas for name, quotas in group}
            steps = [(name, had.get(name, 0), has.get(name, 0)) for name in sorted(had | has)]
            changes = [f"{name} from {old} to {new} GB" for name, old, new in steps if old != new]
            summary = f"set {listed(changes, 8) or 'its quota, with the same GB'}: {cause}"
            spec["resourceGroups"] = allotment.groups
        elif record == queue.record:
            return Report(summary)
        if queue.borrows_by_default and not queue.record:  # only once, so that an admin can choose otherwise
            spec["flavorFungibility"] = OWN_QUOTA_FIRST
        # A busy queue's status changes all the time, so the write rests on a fresh resourceVersion.
        ref, patch = _ref(queue), {"metadata": {"annotations": {QUEUE_RECORD: format_record(record)}}, "spec": spec}
        for _ in range(_TRIES):
            if not (now := await cluster.api.get(ref.path())) or not queue.is_unchanged_in(read_queue(now)):
                break
            if not (report := await cluster.patch(ref, version_of(now), patch, summary)).outdated:
                return report
        return CHANGED


def _in_rounds(changes: list[_Change], shared: Sharing) -> list[list[_Change]]:
    rounds: dict[tuple[bool, bool], list[_Change]] = defaultdict(list)
    for change in changes:
        gains = any(each > 0 for each in _differences(change))
        is_waiting = any(load.waiting for load in shared.teams[change.queue.name].loads.values())
        rounds[gains, gains and is_waiting].append(change)
    return [rounds[key] for key in sorted(rounds)]


def _differences(change: _Change) -> list[int]:
    """What it gains of each resource in each flavor. A loss is negative."""
    had, has = (
        {(flavor, name): q.nominal for group in groups for flavor, quotas in group for name, q in quotas.items()}
        for groups in (change.queue.groups, change.allotment.quotas)
    )
    return [has.get(key, 0) - had.get(key, 0) for key in had.keys() | has.keys()]


async def _tell(cluster: Pass, change: _Change, report: Report) -> None:
    queue = change.queue
    if report.failed and not report.outdated:
        await cluster.warn(_ref(queue), "QuotaNotWritten", report.summary)
    elif not report.failed and change.allotment.quotas != queue.groups:
        await cluster.event(_ref(queue), "QuotaChanged", report.summary)
        for note in undone_edits(queue, change.allotment):
            await cluster.warn(_ref(queue), "EditUndone", note)


def _ref(queue: StoredQueue) -> Ref:
    return Ref(CLUSTER_QUEUES, ("", queue.name), queue.api_version, queue.uid)
