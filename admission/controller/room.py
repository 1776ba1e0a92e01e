"""Make room for admitted Pods that find no place on a card. `desired/room` decides, and this carries out its steps."""

from datetime import timedelta
from time import monotonic

from admission.controller import metrics
from admission.controller.reconciler import Pass, Report
from admission.controller.room_writes import Writes, forget_old_stops
from admission.desired.room.choice import choose, flavors_of, is_on, stops_of
from admission.desired.room.steps import SETTLING, Action, Clearing, clearings, next_steps
from admission.desired.room.waiters import due_at, without_a_place
from admission.inventory.clearings import HoldRecord
from admission.inventory.sources import FOR_ROOM, RESOURCE_CLAIMS
from admission.output.wording import listed

_BETWEEN = timedelta(seconds=5)
"""From one clearing in a flavor to the next. By then its victims are stopped, and those that move have their places."""
_IDLE_PARTS = 9
"""After a search that found nothing, it rests so many times as long, so that hopeless Pods take a tenth of a core."""


class MakeRoom:
    """`namespace` is the controller's own, for the holds. Without `begins`, it only says what it would begin."""

    name = "make-room"
    sources = FOR_ROOM

    def __init__(self, namespace: str, begins: bool = True) -> None:
        self._namespace, self._begins, self._writes = namespace, begins, Writes(namespace)
        self._rests_until = 0.0

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        snapshot, reports = cluster.snapshot, await forget_old_stops(cluster)
        for (namespace, name), claim in cluster.items(RESOURCE_CLAIMS).items():
            if namespace == self._namespace and claim.hold and not claim.hold.record:
                reports[f"resourceclaim/{namespace}/{name}"] = await self._writes.release(
                    cluster, name, "it is unreadable"
                )
        found = clearings(snapshot, self._namespace)
        metrics.OLDEST_HOLD.set(max((each.age.total_seconds() for each in found), default=0))
        for clearing, action, why in next_steps(found):
            reports[_subject(clearing.record)] = await self._writes.carry_out(cluster, clearing, action, why)
            if action is not Action.RELEASE:
                for time in (clearing.record.since + SETTLING, clearing.record.since + _BETWEEN, clearing.destroyed_at):
                    cluster.wake_at(time)
        if is_on(snapshot):
            reports |= await self._begin(cluster, found)
        return reports

    async def _begin(self, cluster: Pass, found: list[Clearing]) -> dict[str, Report]:
        """At most one clearing in each flavor, for the first waiter there that can be served."""
        snapshot, reports, fruitless = cluster.snapshot, {}, 0.0
        busy = {each.record.flavor for each in found if each.age < _BETWEEN or (each.running and not each.is_clear)}
        served = {each.record.uid for each in found}
        for waiter in without_a_place(snapshot):
            flavors, due = flavors_of(waiter, snapshot.settings.quota_resource), due_at(waiter) or snapshot.now
            due = max(due, snapshot.now + timedelta(seconds=self._rests_until - monotonic()))
            if waiter.workload.uid in served or flavors & busy:
                continue
            if due > snapshot.now and not cluster.dry_run:
                cluster.wake_at(due)
                continue
            began = monotonic()
            if not (holds := choose(snapshot, waiter)):
                fruitless += monotonic() - began
                continue
            busy |= flavors
            plan = "hold a place on " + listed(f"{hold.card} of {hold.node}" for hold in holds)
            if victims := holds[0].victims:
                plan += f", and {stops_of(victims)}"
            if self._begins and not cluster.dry_run:
                reports[_subject(holds[0])] = await self._writes.hold(cluster, holds, f"to make room, will {plan}")
                cluster.wake_at(snapshot.now + SETTLING)
            else:
                reports[_subject(holds[0])] = Report(f"to make room, a running controller would {plan}")
        if fruitless:
            self._rests_until = monotonic() + _IDLE_PARTS * fruitless
        return reports


def _subject(record: HoldRecord) -> str:
    return f"workload/{record.namespace}/{record.workload}"
