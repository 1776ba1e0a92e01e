"""Put the controller together: which reconcilers run, and in which phases of the webhook's rollout."""

import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass

from admission.cluster.client import Api
from admission.controller import runner
from admission.controller.claim_templates import ClaimTemplates
from admission.controller.node_summaries import NodeSummaries
from admission.controller.nodes import Nodes
from admission.controller.probes import serve_probes
from admission.controller.quotas import TeamQuotas
from admission.controller.reconciler import Reconciler, Report
from admission.controller.recount import Recount
from admission.controller.registration import Registration
from admission.controller.repairs import Repairs
from admission.controller.rollout import UNLESS_SUPERSEDED, During, Phase, Rollout
from admission.controller.room import MakeRoom
from admission.desired.registration.webhooks import configuration
from handlers import Context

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
    def __init__(self, api: Api, context: Context, options: Options) -> None:
        self._api, self._context, self._options = api, context, options
        self._namespace = namespace = options.namespace or api.namespace
        self._rollout = rollout = Rollout(namespace, options.server, options.revision)
        self._registration = None
        if name := options.registration:
            kueue_namespace = options.kueue_namespace or namespace
            wanted = configuration(context, name=name, namespace=namespace, kueue_namespace=kueue_namespace)
            self._registration = Registration(wanted, rollout)
        self._have_passed: set[str] = set()

    async def once(self) -> dict[str, Report]:
        return await runner.once(
            self._api, self._context.settings, self._reconcilers(is_once=True), self._options.dry_run
        )

    async def forever(self) -> None:
        """Until cancelled."""
        options, reconcilers = self._options, self._reconcilers(is_once=False)
        async with AsyncExitStack() as stack:
            if options.probe_port:
                await stack.enter_async_context(serve_probes(options.listen, options.probe_port, self._is_ready))
            log.info("started", extra={"reconcilers": [each.name for each in reconcilers]})
            stack.callback(log.info, "stopped")
            await runner.forever(self._api, self._context.settings, reconcilers, options.dry_run, self._have_passed.add)

    def _reconcilers(self, is_once: bool) -> list[Reconciler]:
        """In the order that a single pass needs."""
        context, rollout = self._context, self._rollout
        # A single pass begins no clearing, since nobody might be there to finish it.
        for_claims: tuple[Reconciler, ...] = (ClaimTemplates(), MakeRoom(self._namespace, begins=not is_once))
        return [
            *filter(None, [self._registration]),
            During(UNLESS_SUPERSEDED, rollout, Nodes(context, self._options.advertise)),
            During(UNLESS_SUPERSEDED, rollout, TeamQuotas()),
            During(UNLESS_SUPERSEDED, rollout, Repairs(in_batches=not is_once)),
            During(UNLESS_SUPERSEDED, rollout, NodeSummaries()),
            *(During(UNLESS_SUPERSEDED, rollout, each) for each in for_claims if context.backend.uses_claims),
            # Only once every server that could answer has this controller's settings.
            During({Phase.SERVING}, rollout, Recount(in_batches=not is_once)),
        ]

    def _is_ready(self) -> bool:
        """Whether a job that is submitted now can run, which is what an install waits for."""
        return Nodes.name in self._have_passed and (not self._registration or self._registration.has_been_in_force)
