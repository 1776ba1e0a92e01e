"""Keep a Snapshot current by watching."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from admission.cluster.client import Api
from admission.cluster.reflector import Reflector
from admission.inventory.capacity import Memo
from admission.inventory.snapshot import Key, Snapshot
from admission.observe.collections import Collection, collections_of
from handlers import Context, Settings
from handlers.core.facts import Source

_FRESH = timedelta(seconds=1)
"""How long a Snapshot is used again while nothing changes. It must expire, since a Node's state depends on the time."""


class Watches:
    """`on_change` is given the parts that have changed."""

    def __init__(
        self,
        api: Api,
        settings: Settings,
        parts: Iterable[Source[Any]],
        on_change: Callable[[list[Source[Any]]], object],
    ) -> None:
        self._settings, self._on_change = settings, on_change
        self._watches = [
            (each, Reflector(api, each.source, partial(self._changed, each)))
            for each in collections_of(parts, Context(settings))
        ]
        self._memo: Memo = {}
        self._last: Snapshot | None = None

    async def run(self) -> None:
        """Until cancelled."""
        await asyncio.gather(*(reflector.run() for _, reflector in self._watches))

    def snapshot(self, anew: bool = False) -> Snapshot:
        """A part whose watch is not current is unread. All who ask between two changes share one, and its views."""
        if anew or not self._last or datetime.now(UTC) - self._last.now > _FRESH:
            parts: dict[Source[Any], dict[Key, Any]] = {}
            for collection, reflector in self._watches:
                if reflector.current:
                    parts |= collection.split(reflector.items)
            self._last = Snapshot(self._settings, parts, memo=self._memo)
        return self._last

    def _changed(self, collection: Collection, _: Key | None) -> None:
        self._last = None
        self._on_change(collection.parts)
