"""Put the controller together: which reconcilers run, and in which phases of the webhook's rollout."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass

from admission.cluster.client import Api
from admission.controller import metrics, runner
from admission.controller.claim_templates import ClaimTemplates
from admission.controller.finder import Finder
from admission.controller.node_summaries import NodeSummaries
from admission.controller.nodes import Nodes
from admission.controller.quotas import TeamQuotas
from admission.controller.reconciler import Reconciler, Report
from admission.controller.recount import Recount
from admission.controller.registration import Registration
from admission.controller.repairs import Repairs
from admission.controller.rollout import UNLESS_SUPERSEDED, During, Phase, Rollout
from admission.controller.room import MakeRoom
from admission.desired.registration.webhooks import spared_namespaces
from admission.http.listeners import Listener, Listeners, bind
from admission.http.probes import probe_app, probe_routes
from admission.inventory.found import Found, effective
from admission.settings import SettingsFile
from handlers import Context, Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """The flags of `slicetoll controller`."""

    dry_run: bool
    advertise: bool | None
    namespace: str | None
    server: str | None
    revision: str
    registration: str | None
    kueue_namespace: str | None
    listen: str
    probe_port: int | None


class Controller:
    """With `finds`, it finds out the settings that the file leaves open. Without, the file has them all."""

    def __init__(self, api: Api, file: SettingsFile, options: Options, *, finds: bool) -> None:
        self._api, self._file, self._options = api, file, options
        self._namespace = options.namespace or api.namespace
        self._kueue_namespace = options.kueue_namespace or self._namespace
        self._rollout = Rollout(self._namespace, options.server, options.revision)
        self._registration: Registration | None = None
        self._have_passed: set[str] = set()
        spared = spared_namespaces(file.settings, self._namespace, self._kueue_namespace)
        self._finders = [Finder(file.settings, self._namespace, spared, self._rollout, self._see)] if finds else []
        self._settings = None if finds else file.settings
        self._changed = asyncio.Event()

    async def once(self) -> dict[str, Report]:
        reports = await runner.once(self._api, self._file.settings, self._finders, self._options.dry_run)
        if self._settings:
            reconcilers = self._reconcilers(Context(self._settings), is_once=True)
            reports |= await runner.once(self._api, self._settings, reconcilers, self._options.dry_run)
        return reports

    async def forever(self) -> None:
        """Until cancelled. The other reconcilers wait for the finder, and start anew when the settings change."""
        options = self._options
        async with AsyncExitStack() as stack:
            if options.probe_port:
                app = probe_app(probe_routes(self._is_ready), metrics.REGISTRY)
                server = Listeners([Listener(app, bind(options.listen, options.probe_port))])
                await server.startup()  # not `serve`, which would take the controller's signals
                stack.callback(server.servers[0].close)
            stack.callback(log.info, "stopped")
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            tasks.create_task(runner.forever(self._api, self._file.settings, self._finders, options.dry_run))
            while True:
                self._changed.clear()
                running = tasks.create_task(self._run(self._settings)) if self._settings else None
                await self._changed.wait()
                if running:
                    running.cancel()
                    await asyncio.wait([running])

    def _see(self, found: Found) -> None:
        if (settings := effective(self._file, found)) != self._settings:
            self._settings = settings
            self._changed.set()

    async def _run(self, settings: Settings) -> None:
        reconcilers = self._reconcilers(Context(settings), is_once=False)
        log.info("started", extra={"reconcilers": [each.name for each in (*self._finders, *reconcilers)]})
        await runner.forever(self._api, settings, reconcilers, self._options.dry_run, self._have_passed.add)

    def _reconcilers(self, context: Context, is_once: bool) -> list[Reconciler]:
        """In the order that a single pass needs."""
        rollout = self._rollout
        if name := self._options.registration:
            self._registration = Registration(context, rollout, name, self._namespace, self._kueue_namespace)
        writers: list[Reconciler] = [
            Nodes(context, self._options.advertise),
            TeamQuotas(),
            Repairs(in_batches=not is_once),
            NodeSummaries(),
        ]
        if context.backend.uses_claims:
            # A single pass begins no clearing, since nobody might be there to finish it.
            writers += [ClaimTemplates(), MakeRoom(self._namespace, begins=not is_once)]
        return [
            *filter(None, [self._registration]),
            *(During(UNLESS_SUPERSEDED, rollout, each) for each in writers),
            # Only once every server that could answer has this controller's settings.
            During({Phase.SERVING}, rollout, Recount(in_batches=not is_once)),
        ]

    def _is_ready(self) -> bool:
        """Whether a job that is submitted now can run, which is what an install waits for."""
        return Nodes.name in self._have_passed and (not self._registration or self._registration.has_been_in_force)
