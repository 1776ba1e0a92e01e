"""Run reconcilers, once over lists or for good over shared watches.

Each reconciler has a task of its own. It makes a pass when one of its sources has changed, and every RESYNC seconds
besides, which retries failed writes and lets periods of grace run out. It makes none while one of its watches is not
current, since what is missing from half a picture has not gone. Neither that nor an exception holds up the others.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from admission.cluster.client import Api, ApiError
from admission.cluster.reader import Reader
from admission.controller import metrics
from admission.controller.reconciler import Pass, Reconciler, Report
from admission.inventory.sources import NODES
from admission.observe.listing import Listing
from admission.observe.watching import Watches
from handlers import Settings
from handlers.core.facts import Source

RESYNC = 10.0
_PAUSE = 0.25  # between passes, so that a burst of changes costs one
# A pass looks at every Node. At a fixed pace, a change to each of them would cost the square of their number.
_PAUSE_PER_NODE, _LONGEST_PAUSE = 0.005, 3.0
_TRIES = 5

log = logging.getLogger(__name__)


async def once(api: Api, settings: Settings, reconcilers: Sequence[Reconciler], dry_run: bool) -> dict[str, Report]:
    """By object. Raises ApiError, with nothing more written, if a listing fails."""
    reports: dict[str, Report] = {}
    for reconciler in reconcilers:
        done: dict[str, Report] = {}
        events: set[tuple[str, ...]] = set()
        for _ in range(_TRIES):
            snapshot = await Listing(Reader(api), settings, tolerated=()).add(*reconciler.sources)
            cluster = Pass(reconciler.name, api, snapshot, dry_run, frozenset(events))
            # What an earlier try wrote is told as written, and not as found in step.
            done = dict(await reconciler.reconcile(cluster)) | {k: v for k, v in done.items() if not v.outdated}
            events = cluster.events
            if not any(report.outdated for report in done.values()):
                break
        for subject, report in done.items():
            if other := reports.get(subject):
                report = Report(f"{other.summary}; {report.summary}", other.failed or report.failed)
            reports[subject] = report
    return reports


async def forever(
    api: Api,
    settings: Settings,
    reconcilers: Sequence[Reconciler],
    dry_run: bool,
    on_pass: Callable[[str], object] = lambda name: None,
) -> None:
    """Until cancelled. `on_pass` is given a reconciler's name whenever a pass of it has run to its end."""
    changed = {reconciler.name: asyncio.Event() for reconciler in reconcilers}

    def wake(parts: list[Source[Any]]) -> None:
        for reconciler in reconcilers:
            if any(part in reconciler.sources for part in parts):
                changed[reconciler.name].set()

    watches = Watches(api, settings, (part for each in reconcilers for part in each.sources), wake)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(watches.run())
        for reconciler in reconcilers:
            tasks.create_task(_repeat(api, reconciler, watches, changed[reconciler.name], dry_run, on_pass))


async def _repeat(
    api: Api,
    reconciler: Reconciler,
    watches: Watches,
    changed: asyncio.Event,
    dry_run: bool,
    on_pass: Callable[[str], object],
) -> None:
    name = reconciler.name
    last_pass = metrics.LAST_PASS.labels(name)
    logged: Mapping[str, Report] = {}
    events: set[tuple[str, ...]] = set()
    alarms: list[datetime] = []
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(min([RESYNC, *((each - datetime.now(UTC)).total_seconds() for each in alarms)])):
                await changed.wait()
        changed.clear()
        is_timed, alarms = bool(alarms), []
        if not (snapshot := watches.snapshot(anew=is_timed)).has(*reconciler.sources):
            continue
        cluster = Pass(name, api, snapshot, dry_run, frozenset(events))
        try:
            reports = await reconciler.reconcile(cluster)
        except Exception as error:
            cause = {"cause": str(error)} if isinstance(error, ApiError) else {}
            log.error("a pass failed", extra={"reconciler": name, **cause}, exc_info=not cause)
            events |= cluster.events
            await asyncio.sleep(RESYNC)
            changed.set()
            continue
        _log_changes(name, reports, logged)
        logged, events, alarms = reports, cluster.events, cluster.alarms
        metrics.FAILING.labels(name).set(sum(report.failed and not report.outdated for report in reports.values()))
        last_pass.set_to_current_time()
        on_pass(name)
        if any(report.outdated for report in reports.values()):
            changed.set()
        nodes = len(snapshot.items(NODES)) if NODES in reconciler.sources else 0
        del snapshot, cluster  # or each resting reconciler would keep a Snapshot of its own in memory
        await asyncio.sleep(min(_PAUSE + nodes * _PAUSE_PER_NODE, _LONGEST_PAUSE))


def _log_changes(reconciler: str, reports: Mapping[str, Report], logged: Mapping[str, Report]) -> None:
    for subject, report in reports.items():
        if report != logged.get(subject) and not report.outdated:  # the watch brings the newer object
            kind, _, name = subject.partition("/")
            level = logging.WARNING if report.failed else logging.INFO
            log.log(level, "%s", report.summary, extra={"reconciler": reconciler, kind: name})
