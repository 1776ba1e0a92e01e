"""Keep the digests of one kind's objects current: list, watch, and list again after any trouble."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from admission.cluster.client import Api, ApiError, paths
from admission.cluster.pacing import at_least, backoff
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, items, text

T = TypeVar("T")
Key = tuple[str, str]
"""Namespace ("" for a cluster-wide object) and name."""

# An idle watch is as silent as a dead one. So the server is asked to end each watch after WATCH_SECONDS,
# and one that has not ended GRACE later is dead. Their sum bounds how stale a `current` reflector can be.
WATCH_SECONDS = 30
GRACE = 5.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Named(Source[T]):
    """One object of a kind. A role that lists `resourceNames` is enough to watch it."""

    namespace: str
    name: str

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    @property
    def query(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.name}"}


class Reflector(Generic[T]):
    """`items` may be trusted while `current` is true. A kind that is not served has none.

    `on_change` is called with the key of a digest that has changed, or with None after a list.
    """

    def __init__(
        self,
        api: Api,
        source: Source[T],
        on_change: Callable[[Key | None], object] = lambda key: None,
        selector: str = "",
    ) -> None:
        self.source = source
        self.items: dict[Key, T] = {}
        self.current = False
        self._api, self._on_change = api, on_change
        self._namespace, self._query = (source.namespace, source.query) if isinstance(source, Named) else ("", {})
        if selector:
            self._query["labelSelector"] = selector
        self._confirmed = monotonic()
        self._pauses = backoff()
        self._last_status: int | None = None

    @property
    def age(self) -> float:
        """Seconds since `items` were last known to be right, or since the start if they never were."""
        return monotonic() - self._confirmed

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self.run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            asked = 0
            try:
                await self._follow()
            except Exception as error:  # even a bug of ours must not leave the items frozen and trusted
                self.current = False
                self._report(error)
                asked = error.retry_after if isinstance(error, ApiError) else 0
            await asyncio.sleep(max(next(self._pauses), at_least(asked)))

    async def _follow(self) -> None:
        self.current = False
        for collection in paths(self.source, self._namespace):
            try:
                version = await self._list(collection)
            except ApiError as error:
                if error.not_served:
                    continue
                raise
            while True:
                version = await self._watch(collection, version)
        self._replace({})
        if self._status_changed(404):
            log.warning("the cluster does not serve %s; there are none until it does", self.source.plural)

    async def _list(self, collection: str) -> str:
        found: dict[Key, T] = {}
        async for page in self._api.pages(collection, **self._query):
            found.update((key_of(obj), self.source.digest(obj)) for obj in items(page, "items"))
        self._replace(found)
        return text(page, "metadata", "resourceVersion")

    async def _watch(self, collection: str, version: str) -> str:
        """Follow one watch to its end, and give the version to go on from."""
        began = monotonic()
        query = {"resourceVersion": version, "timeoutSeconds": str(WATCH_SECONDS), "allowWatchBookmarks": "true"}
        async with self._api.watch(collection, WATCH_SECONDS + GRACE, **query, **self._query) as events:
            if self._status_changed(200):
                log.info("watching %s", collection)
            async for event in events:
                self._apply(event["type"], event["object"])
                version = text(event, "object", "metadata", "resourceVersion")
        if monotonic() - began < WATCH_SECONDS / 2:  # not our timeout, so no proof that nothing was missed
            raise ApiError(410, "the API server ended the watch early")
        self._confirmed, self._pauses = monotonic(), backoff()
        return version

    def _apply(self, change: str, obj: Json) -> None:
        self._confirmed = monotonic()
        key = key_of(obj)
        if change == "DELETED":
            self.items.pop(key, None)
            self._on_change(key)
        elif change != "BOOKMARK" and (digest := self.source.digest(obj)) != self.items.get(key):
            self.items[key] = digest
            self._on_change(key)

    def _replace(self, found: dict[Key, T]) -> None:
        self.items, self.current, self._confirmed = found, True, monotonic()
        self._on_change(None)

    def _report(self, error: Exception) -> None:
        plural = self.source.plural
        if not isinstance(error, ApiError):
            log.error("cannot watch %s", plural, exc_info=error)
        elif not self._status_changed(error.status):
            return
        elif error.status == 403:
            log.error("cannot watch %s: %s; grant this account get, list and watch on them", plural, error)
        elif error.status == 410:
            log.info("listing %s again: %s", plural, error)
        else:
            log.warning("cannot watch %s, and will keep trying: %s", plural, error)

    def _status_changed(self, status: int) -> bool:
        """A state of affairs is logged when it begins, not at every attempt."""
        before, self._last_status = self._last_status, status
        return status != before


def key_of(obj: Json) -> Key:
    return text(obj, "metadata", "namespace"), text(obj, "metadata", "name")
