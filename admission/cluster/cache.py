"""The cluster as a review sees it.

It is watched, so a review normally calls nobody, and what it knows is milliseconds old. That grows to 2 s while a watch
is known to be broken, and at worst to 35 s, if a connection dies silently. A name that it lacks is fetched.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast

from admission.cluster.client import Api, ApiError
from admission.cluster.lookup import Lookup
from admission.cluster.pacing import SingleFlight
from admission.cluster.quotas import WatchedQuotas
from admission.cluster.reflector import Key, key_of
from admission.cluster.templates import create_template
from admission.errors import Unavailable
from handlers import Context, Request
from handlers.backends.claims import same_content
from handlers.core.facts import (
    ALL_FLAVORS,
    CLAIM_TEMPLATE,
    PACKED_PODS,
    QUOTAS,
    RESOURCE_FLAVOR,
    FactMissing,
    Listing,
    ResourceFlavor,
    Source,
)
from handlers.core.found_cards import Models, all_models
from handlers.core.refusal import Refusal
from handlers.core.settings import Settings
from handlers.kube.names import PACKED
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
        self._models: Models | None = None
        self.context = Context(settings, self).finding(self._found_models)
        """It is replaced when the GPU models change, so that no review pays for following them."""
        self._lookups = {source: Lookup(api, source, selector) for source, selector in self.context.watched.items()}
        self._flavors = self._lookups[RESOURCE_FLAVOR] = Lookup(api, RESOURCE_FLAVOR, "", self._see_watched_flavors)
        self._calls = SingleFlight()
        self._reflectors = [lookup.reflector for lookup in self._lookups.values() if lookup.reflector]
        self._quotas: WatchedQuotas | None = None
        self._has_prices = asyncio.Event()

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        if source is QUOTAS:
            self._has_prices.set()  # whole GPUs can have several, with one model that can be cut
            if self._quotas and (quotas := self._quotas.around(name)):
                return cast(T, quotas)
        elif source is PACKED_PODS:
            raise FactMissing(source, namespace, name)
        elif isinstance(source, Listing):
            if (watch := self._lookup(source.of).reflector) and watch.current and not namespace:
                return cast(T, watch.items)
            raise FactMissing(source, namespace, name)
        return self._lookup(source).get((namespace, name))

    def expect(self, request: Request) -> None:
        """Take note of where a reviewed Workload was sent, until its queue's status shows it."""
        note = note_of(request.object)
        if self._quotas and note and note != note_of(request.old):
            self._quotas.expect((request.namespace, name_of(request.object)), note)

    async def fetch(self, missing: FactMissing, timeout: float) -> Any:  # noqa: ASYNC109
        """What `get` could not say. The caller keeps it, since `get` soon forgets. Raises Unavailable."""
        source, key = missing.source, (missing.namespace, missing.name)
        if source is ALL_FLAVORS:  # before the watch's first list, which may be a long pause away
            flavors = await self._list(RESOURCE_FLAVOR, "", timeout)
            if self._models is None:  # else the watch was quicker, and knows better
                self._see_flavors(flavors.values())
            return None
        if isinstance(source, Listing):
            return await self._list(source.of, missing.namespace, timeout)
        if source is PACKED_PODS:
            return await _within(timeout, "list pods", self._count_packed(*key))
        action = f"read {source.kind} {quoted(missing.name)}"
        return await self._shared((source, key), timeout, action, lambda: self._lookup(source).fetch(key))

    async def ensure(self, template: Json, dry_run: bool, timeout: float) -> Refusal | None:  # noqa: ASYNC109
        """Create a ResourceClaimTemplate unless it is there. Raises Unavailable."""
        lookup, key = self._lookup(CLAIM_TEMPLATE), key_of(template)
        with suppress(FactMissing):
            if (known := lookup.get(key)) is not None and same_content(known, template):
                return None
        create = partial(create_template, self._api, lookup, template, dry_run)
        return await self._shared((key, dry_run), timeout, "create a ResourceClaimTemplate", create)

    def ages(self) -> dict[str, float]:
        """For each watched kind, the seconds since it was last known to be current."""
        return {reflector.source.kind: reflector.age for reflector in self._reflectors}

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Cluster"]:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._calls.close)
            for reflector in self._reflectors:
                await stack.enter_async_context(reflector.running())
            watching = asyncio.create_task(self._watch_quotas())
            stack.push_async_callback(asyncio.wait, [watching])
            stack.callback(watching.cancel)
            yield self

    async def _watch_quotas(self) -> None:
        """A queue's status changes with every job, so this begins only once a request can have several prices."""
        await self._has_prices.wait()
        self._quotas = WatchedQuotas(self._api)
        await asyncio.gather(*(reflector.run() for reflector in self._quotas.reflectors))

    async def _count_packed(self, namespace: str, value: str) -> int:
        pods = self._api.every(PACKED_PODS, namespace, labelSelector=f"{PACKED}={value}")
        return sum([PACKED_PODS.digest(pod) async for pod in pods])

    def _found_models(self) -> Models:
        if self._models is None:
            raise FactMissing(ALL_FLAVORS, "", "")
        return self._models

    async def _list(self, source: Source[T], namespace: str, seconds: float) -> dict[Key, T]:
        """A list that takes longer goes on, for the API server's next try of the review."""

        async def call() -> dict[Key, T]:
            return {key_of(obj): source.digest(obj) async for obj in self._api.every(source, namespace)}

        return await _within(seconds, f"list {source.plural}", self._calls.run((source, namespace), call))

    async def _shared(self, key: Hashable, seconds: float, action: str, call: Callable[[], Awaitable[T]]) -> T:
        """Reviews that want the same at once share one call, which has the time of the first."""
        return await _within(seconds, action, self._calls.run(key, lambda: asyncio.wait_for(call(), seconds)))

    def _see_watched_flavors(self) -> None:
        self._see_flavors(self._flavors.reflector.items.values() if self._flavors.reflector else ())

    def _see_flavors(self, flavors: Iterable[ResourceFlavor]) -> None:
        if (models := all_models(flavor.models for flavor in flavors)) != self._models:
            self._models, self.context = models, self.context.finding(self._found_models)
            if prices_by_model(self.context):
                self._has_prices.set()

    def _lookup(self, source: Source[T]) -> Lookup[T]:
        """Any source may be asked for. One that is not watched gets its Lookup on first use."""
        if source not in self._lookups:
            self._lookups[source] = Lookup(self._api, source, None)
        return self._lookups[source]


async def _within(seconds: float, action: str, call: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await call
    except TimeoutError:
        raise Unavailable(f"cannot {action}: the API server gave no answer in time") from None
    except ApiError as error:
        raise Unavailable(f"cannot {action}: {error}") from error
