"""Carry out a review: decide, fetch the facts that the rules miss, make what must exist first."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, NoReturn

from admission.errors import Unavailable
from admission.server import wire
from handlers import Context, Decision, FactMissing, Settings, review
from handlers.core.facts import Source
from handlers.kube.unstructured import Json

if TYPE_CHECKING:
    from admission.cluster.cache import Cluster


class _NotConnected:
    """The facts of a cluster whose client is still loading."""

    def get(self, source: Source[Any], namespace: str, name: str) -> NoReturn:
        raise FactMissing(source, namespace, name)


class Reviewer:
    def __init__(self, settings: Settings, *, has_cluster: bool) -> None:
        self.context = Context(settings, _NotConnected() if has_cluster else None)
        self.routes = {kind.route: kind.name for kind in self.context.kinds}
        self._cluster: Cluster | None = None
        self._connected = asyncio.Event()

    async def connect(self, kubeconfig: Path | None, stack: AsyncExitStack) -> "Cluster":
        """Reviews that need no facts are answered meanwhile. Raises InputError for unusable credentials."""
        cache = await asyncio.to_thread(import_module, "admission.cluster.cache")
        cluster: Cluster = await stack.enter_async_context(cache.open_cluster(kubeconfig, self.context.settings))
        self.context, self._cluster = Context(self.context.settings, cluster), cluster
        self._connected.set()
        return cluster

    async def decide(self, parsed: wire.AdmissionReview, body: bytes, deadline: float) -> Decision:
        """`parsed` is `body`, and is used up. Raises Unavailable if the cluster does not answer in time."""
        request = parsed.request
        while request is not None:
            try:
                decision = review(request, self.context)
            except FactMissing as missing:
                await self._fetch(missing, deadline)
                request = wire.parse(body).request  # the first try may have edited the object
            else:
                if decision.prerequisites:
                    return await self._prepare(decision, parsed.dry_run, deadline)
                return decision
        return Decision()

    async def _fetch(self, missing: FactMissing, deadline: float) -> None:
        cluster = await self._wait_for_cluster(deadline)
        await cluster.fetch(missing, _time_left(deadline))

    async def _prepare(self, decision: Decision, dry_run: bool, deadline: float) -> Decision:
        if self.context.facts is None:
            decision.warnings += map(_to_create, decision.prerequisites)
            return decision
        cluster = await self._wait_for_cluster(deadline)
        for template in decision.prerequisites:
            if refusal := await cluster.ensure(template, dry_run, _time_left(deadline)):
                return Decision(refusals=[refusal], warnings=decision.warnings)
        return decision

    async def _wait_for_cluster(self, deadline: float) -> "Cluster":
        while self._cluster is None:
            try:
                await asyncio.wait_for(self._connected.wait(), _time_left(deadline))
            except TimeoutError:
                raise Unavailable("the connection to the API server is not set up yet") from None
        return self._cluster


def _time_left(deadline: float) -> float:
    left = deadline - monotonic()
    if left <= 0:
        raise Unavailable("no time is left to ask the API server")
    return left


def _to_create(template: Json) -> str:
    name = "{namespace}/{name}".format_map(template["metadata"])
    return f"slicetoll has no cluster access: create {template['kind']} {name}, which `slicetoll preview` prints"
