"""The cluster as a review sees it. docs/operations.md says how fresh its answers are."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from admission.cluster.client import Api, ApiError, connect
from admission.cluster.lookup import Lookup
from admission.cluster.quotas import WatchedQuotas
from admission.cluster.templates import Templates
from admission.errors import Unavailable
from handlers import Context, Request
from handlers.core.facts import CLAIM_TEMPLATE, QUOTAS, FactMissing, Source
from handlers.core.refusal import Refusal
from handlers.core.settings import Settings
from handlers.kube.objects import name_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json
from handlers.rules.reservation.pins import note_of
from handlers.rules.reservation.prices import prices_by_model

T = TypeVar("T")


class Cluster:
    """The Facts of a live cluster, and the one write that a review may need."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        context = Context(settings)
        watched = context.watched
        self._lookups = {source: Lookup(api, source, selector) for source, selector in watched.items()}
        self._reflectors = [lookup.reflector for lookup in self._lookups.values() if lookup.reflector]
        self._quotas = WatchedQuotas(api) if prices_by_model(context) else None
        self._templates = Templates(api, self._lookup(CLAIM_TEMPLATE))

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        if source is QUOTAS and self._quotas and (quotas := self._quotas.around(name)):
            return cast(T, quotas)
        return self._lookup(source).get((namespace, name))

    def expect(self, request: Request) -> None:
        """Take note of where a reviewed Workload was sent, until its queue's status shows it."""
        note = note_of(request.object)
        if self._quotas and note and note != note_of(request.old):
            self._quotas.expect((request.namespace, name_of(request.object)), note)

    async def fetch(self, missing: FactMissing, timeout: float) -> Any:  # noqa: ASYNC109
        """What `get` could not say. The caller keeps it, since `get` soon forgets. Raises Unavailable."""
        call = self._lookup(missing.source).fetch((missing.namespace, missing.name), timeout)
        return await _within(timeout, f"read {missing.source.kind} {quoted(missing.name)}", call)

    async def ensure(self, template: Json, dry_run: bool, timeout: float) -> Refusal | None:  # noqa: ASYNC109
        """Create a ResourceClaimTemplate unless it is there. Raises Unavailable."""
        call = self._templates.ensure(template, dry_run, timeout)
        return await _within(timeout, "create a ResourceClaimTemplate", call)

    def ages(self) -> dict[str, float]:
        """For each watched kind, the seconds since it was last known to be current."""
        return {reflector.source.kind: reflector.age for reflector in self._reflectors}

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Cluster"]:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._close)
            for reflector in (*self._reflectors, *(self._quotas.reflectors if self._quotas else ())):
                await stack.enter_async_context(reflector.running())
            yield self

    def _lookup(self, source: Source[T]) -> Lookup[T]:
        """Any source may be asked for. One that is not watched gets its Lookup on first use."""
        if source not in self._lookups:
            self._lookups[source] = Lookup(self._api, source, None)
        return self._lookups[source]

    async def _close(self) -> None:
        for lookup in list(self._lookups.values()):
            await lookup.close()
        await self._templates.close()


async def _within(seconds: float, action: str, call: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await call
    except TimeoutError:
        raise Unavailable(f"cannot {action}: the API server gave no answer in time") from None
    except ApiError as error:
        raise Unavailable(f"cannot {action}: {error}") from error


@asynccontextmanager
async def open_cluster(kubeconfig: Path | None, settings: Settings) -> AsyncIterator[Cluster]:
    """Never waits for the API server: until the watches are current, look-ups ask it directly."""
    async with connect(kubeconfig) as api, Cluster(api, settings).running() as cluster:
        yield cluster
