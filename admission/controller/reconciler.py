"""What a reconciler is: it reads a Snapshot, computes what should be there, and writes the difference.

It has no loop, listing or logging of its own. runner.py gives it a Pass, and takes its Reports.
"""

import logging
import socket
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from admission.cluster.client import Api, ApiError, api_versions, path
from admission.controller import metrics
from admission.inventory.snapshot import Key, Snapshot
from admission.inventory.sources import WORKLOADS
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, text

T = TypeVar("T")

_LONGEST_NOTE = 1024  # bytes, in an Event

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Report:
    """What a pass found of one object, or did to it."""

    summary: str
    failed: bool = False
    outdated: bool = False
    """Another pass is due, as when the object changed between the read and the write."""


CHANGED = Report("has just changed", failed=True, outdated=True)
NOT_INSTALLED = Report("does not exist, and only an install makes it", failed=True)


class Ref(NamedTuple):
    """One object. `api_version` may be left out for a kind that has only one, unless it is to get an Event."""

    source: Source[Any]
    key: Key
    api_version: str = ""
    uid: str = ""
    """Only an Event needs it."""

    @property
    def subject(self) -> str:
        """As in `node/gpu-1` or `workload/team-a/train`."""
        return "/".join(filter(None, [self.source.kind.lower(), *self.key]))

    def path(self, subresource: str = "") -> str:
        return path(self.api_version or api_versions(self.source)[0], self.source.plural, *self.key, subresource)


def version_of(obj: Json) -> str:
    return text(obj, "metadata", "resourceVersion")


@dataclass(frozen=True, slots=True)
class Pass:
    """The cluster as it was when one pass began, and the means to write to it."""

    reconciler: str
    api: Api
    snapshot: Snapshot
    dry_run: bool = False
    earlier_events: frozenset[tuple[str, ...]] = frozenset()
    events: set[tuple[str, ...]] = field(default_factory=set)
    alarms: list[datetime] = field(default_factory=list)

    def wake_at(self, time: datetime) -> None:
        """Have another pass made then, even if nothing changes."""
        if time > self.snapshot.now:
            self.alarms.append(time)

    def items(self, source: Source[T]) -> Mapping[Key, T]:
        """By namespace and name. A kind that the cluster does not serve has none."""
        return self.snapshot.items(source)

    def workload(self, key: Key) -> Ref:
        known = self.items(WORKLOADS)[key]
        return Ref(WORKLOADS, key, known.api_version, known.uid)

    async def create(self, source: Source[Any], obj: Json, summary: str) -> Report:
        collection = path(obj["apiVersion"], source.plural, obj["metadata"]["namespace"])
        return await self._write(self.api.create(collection, obj, self.dry_run), summary)

    async def patch(self, ref: Ref, version: str | None, patch: Json, summary: str, subresource: str = "") -> Report:
        """A merge patch. With a `version`, it is written only if the object still has that resourceVersion."""
        if version is not None:
            patch = patch | {"metadata": patch.get("metadata", {}) | {"resourceVersion": version}}
        return await self._write(self.api.patch(ref.path(subresource), patch, self.dry_run), summary)

    async def apply(self, ref: Ref, obj: Json, summary: str) -> Report:
        return await self._write(self.api.apply(ref.path(), obj, self.dry_run), summary)

    async def delete(self, ref: Ref, version: str, summary: str) -> Report:
        return await self._write(self.api.delete(ref.path(), version, self.dry_run), summary)

    async def warn(self, ref: Ref, reason: str, note: str) -> Report:
        await self.event(ref, reason, note, "Warning")
        return Report(note, failed=True)

    async def event(self, ref: Ref, reason: str, note: str, event_type: str = "Normal") -> None:
        """What the pass before said too is not said again, so a lasting fault may be told in every pass."""
        said = (ref.subject, ref.uid, reason, note)
        is_new = said not in self.earlier_events and said not in self.events
        self.events.add(said)
        if self.dry_run or not is_new:
            return
        namespace, name = ref.key
        regarding = {"apiVersion": ref.api_version, "kind": ref.source.kind, "name": name, "uid": ref.uid}
        event = {
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"generateName": "slicetoll-"},
            "eventTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "reportingController": "slicetoll.io/controller",
            "reportingInstance": socket.gethostname(),
            "action": "Reconcile",
            "type": event_type,
            "regarding": regarding | ({"namespace": namespace} if namespace else {}),
            "reason": reason,
            "note": note.encode()[:_LONGEST_NOTE].decode(errors="ignore"),
        }
        events = path("events.k8s.io/v1", "events", namespace or "default")
        if (report := await self._write(self.api.create(events, event), reason)).failed:
            log.warning("an Event was %s", report.summary, extra={"reconciler": self.reconciler})

    async def _write(self, call: Awaitable[object], summary: str) -> Report:
        try:
            await call
        except ApiError as error:
            outdated = error.status in (404, 409) and not error.not_served
            metrics.WRITES.labels(self.reconciler, "outdated" if outdated else "failed").inc()
            return Report(f"not written: {error}", failed=True, outdated=outdated)
        metrics.WRITES.labels(self.reconciler, "written").inc()
        return Report(f"{summary} (dry run)" if self.dry_run else summary)


class Reconciler(Protocol):
    @property
    def name(self) -> str:
        """For the log and the metrics."""

    @property
    def sources(self) -> Sequence[Source[Any]]:
        """The parts of the Snapshot without which it makes no pass."""

    async def reconcile(self, cluster: Pass) -> Mapping[str, Report]:
        """By the `subject` of each object."""
