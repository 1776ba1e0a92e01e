"""Answer for one kind of object: from its watch where there is one, else by asking the API server."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import Generic, TypeVar

from admission.cluster.client import Api, ApiError
from admission.cluster.pacing import TokenBucket
from admission.cluster.reflector import Key, Reflector
from handlers.core.facts import Current, FactMissing, Source

T = TypeVar("T")

REMEMBER_SECONDS = 2.0
REMEMBER_AT_MOST = 1000
GETS_PER_SECOND, GETS_BURST = 50, 100
WATCH_LAG = 0.5
LONGEST_NAME = 253


class Lookup(Generic[T]):
    """`selector` is the label selector of the watch: "" for every object, None for no watch."""

    def __init__(
        self, api: Api, source: Source[T], selector: str | None, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self._api, self._source, self._selector = api, source, selector
        self._on_change = on_change
        self.reflector = None if selector is None else Reflector(api, source, self._forget, selector)
        self._recent: dict[Key, tuple[float, T | None]] = {}
        """Answers, each with the time until which it holds. None: there is no such object."""
        self._gets = TokenBucket(GETS_PER_SECOND, GETS_BURST)

    def get(self, key: Key) -> T | None:
        if self.reflector and self.reflector.current and (digest := self.reflector.items.get(key)) is not None:
            return digest
        if not 0 < len(key[1]) <= LONGEST_NAME:
            return None
        if (recent := self._recent.get(key)) and monotonic() < recent[0] and not isinstance(self._source, Current):
            return recent[1]
        raise FactMissing(self._source, *key)

    async def fetch(self, key: Key) -> T | None:
        """Ask the API server, unless too many names are asked for. Raises ApiError."""
        if self._gets.take():
            return await self.read(key)
        # A flood of unknown names. A watch of every object knows the answer too, once it has caught up.
        if self.reflector and not self._selector:
            await asyncio.sleep(WATCH_LAG)
            if self.reflector.current:
                return self.reflector.items.get(key)
        raise ApiError(429, "too many names are being looked up at once")

    async def read(self, key: Key) -> T | None:
        """Ask the API server now. Raises ApiError."""
        found = await self._api.find(self._source, *key)
        digest = None if found is None else self._source.digest(found)
        self.remember(key, digest)
        return digest

    def remember(self, key: Key, digest: T | None) -> None:
        self._recent.pop(key, None)
        now = monotonic()
        self._recent[key] = now + REMEMBER_SECONDS, digest
        for oldest, (until, _) in list(self._recent.items()):  # a digest may be as large as an owner's spec
            if until > now and len(self._recent) <= REMEMBER_AT_MOST:
                break
            del self._recent[oldest]

    def _forget(self, key: Key | None) -> None:
        if key:
            self._recent.pop(key, None)
        else:
            self._recent.clear()
        self._on_change()
