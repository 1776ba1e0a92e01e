"""Find out what the settings leave open, and store it for the server, the commands and the other reconcilers."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from admission.cluster.client import ApiError
from admission.cluster.reader import Reader
from admission.controller.reconciler import NOT_INSTALLED, Pass, Ref, Report, version_of
from admission.controller.rollout import Phase, Rollout
from admission.desired.found import FOR_BACKEND, is_open, with_allocator, with_kueues_scope
from admission.inventory.found import FOUND, FOUND_KEY, Found, parse_found
from admission.inventory.records import format_record
from admission.observe.found import as_found, found_in
from admission.observe.installed import awaits_restart, installed_kueue
from admission.observe.listing import Listing
from handlers import Settings
from handlers.core.facts import Source
from handlers.core.settings import AUTO


class Finder:
    """`on_found` is given what is stored, after each pass that leaves it right.

    It looks at Kueue and the allocators at each resync. Watches would take more rights, and a second copy of each Node.
    """

    name = "finder"

    def __init__(
        self,
        given: Settings,
        namespace: str,
        spared: Collection[str],
        rollout: Rollout,
        on_found: Callable[[Found], object],
    ) -> None:
        self._given, self._spared, self._rollout, self._on_found = given, spared, rollout, on_found
        self._stored = found_in(namespace)
        self.sources: list[Source[Any]] = [*rollout.sources, self._stored]

    async def reconcile(self, cluster: Pass) -> Mapping[str, Report]:
        namespace, reader = self._stored.namespace, Reader(cluster.api)
        stored = cluster.items(self._stored).get(self._stored.key)
        found, phase = await as_found(reader, stored, namespace), self._rollout.phase(cluster)
        if stored is None:
            report = NOT_INSTALLED
        elif phase is Phase.SUPERSEDED:
            self._on_found(found)
            return self._rollout.waiting(self.name, phase)
        elif (found := await self._wanted(found, reader, phase)) == parse_found(stored):
            report = Report(f"has {format_record(found)}")
        else:
            ref, text = Ref(self._stored, self._stored.key), format_record(found)
            report = await cluster.patch(ref, version_of(stored), {"data": {FOUND_KEY: text}}, f"set {text}")
        if stored is None or not report.failed:  # the server has only what is stored, and the webhooks must match
            self._on_found(found)
        return {f"configmap/{FOUND}": report}

    async def _wanted(self, found: Found, reader: Reader, phase: Phase) -> Found:
        if self._given.backend == AUTO and is_open(found):
            found = with_allocator(found, await Listing(reader, self._given, tolerated=()).add(*FOR_BACKEND))
        elif self._given.backend != AUTO and phase in (Phase.DRAINING, Phase.SERVING):
            # It stays if later settings name none. An upgrade that fails, and is put back, must change nothing.
            found = replace(found, backend=self._given.backend, is_provisional=False)
        with suppress(ApiError):  # what was last read holds, and `doctor` tells of a difference
            kueue = await installed_kueue(reader)
            if kueue.config and (wanted := with_kueues_scope(found, kueue.config, self._spared)) != found:
                is_first = found.manage_jobs_without_queue_name is None
                return wanted if is_first or not await awaits_restart(reader, kueue) else found
        return found
