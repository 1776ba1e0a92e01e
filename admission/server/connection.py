"""The server's connection to the cluster, which starts its watches anew when the effective settings change."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from datetime import UTC, datetime

from admission.cluster.cache import Cluster
from admission.cluster.client import Api, ApiError, path
from admission.cluster.reader import Reader
from admission.desired.registration.multikueue import EXPECTED, holds_back
from admission.errors import Unavailable
from admission.inventory.found import FOUND, effective
from admission.inventory.sources import WEBHOOK_CONFIGURATIONS
from admission.observe.found import follow_found
from admission.settings import SettingsFile
from handlers import Decision
from handlers.core.refusal import Reason, Refusal

_POLL = 0.25
_SPREAD = 1.0
"""Seconds for every API server to take up a configuration that is stored."""

log = logging.getLogger(__name__)


class Connection:
    """`on_cluster` is given a Cluster for the effective settings, first and at each change."""

    def __init__(self, api: Api, file: SettingsFile, on_cluster: Callable[[Cluster], object]) -> None:
        self._api, self._file, self._on_cluster = api, file, on_cluster

    async def follow(self) -> None:
        """Until cancelled."""
        settings = None
        async with AsyncExitStack() as running, aclosing(follow_found(self._api)) as changes:
            async for found in changes:
                if (wanted := effective(self._file, found)) != settings:
                    settings = wanted
                    async with running.pop_all():  # the old watches end once the new ones have taken over
                        self._on_cluster(await running.enter_async_context(Cluster(self._api, settings).running()))

    async def await_routing(self, seconds: float) -> Decision:
        """Hold back a MultiKueue AdmissionCheck until every queued job is sent to us. Raises Unavailable."""
        note = {"metadata": {"annotations": {EXPECTED: datetime.now(UTC).isoformat()}}}
        try:
            async with asyncio.timeout(seconds):
                await self._api.patch(path("v1", "configmaps", self._api.namespace, FOUND), note)
                while any(map(holds_back, await Reader(self._api).list(WEBHOOK_CONFIGURATIONS))):  # noqa: ASYNC110
                    await asyncio.sleep(_POLL)
                await asyncio.sleep(_SPREAD)
        except ApiError as error:
            raise Unavailable(f"cannot announce the AdmissionCheck: {error}") from error
        except TimeoutError:
            cause = "is MultiKueue's, and slicetoll's controller has not yet registered the webhooks that its jobs need"
            remedy = "see that deployment/slicetoll-controller runs, and create the AdmissionCheck again"
            return Decision(refusals=[Refusal(Reason.NOT_ROUTED, "spec.controllerName", cause, remedy)])
        return Decision()
