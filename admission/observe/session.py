"""One command's connection to a cluster: the reader, the settings, and what the account was not allowed to see."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from admission.cluster.client import ApiError, connect
from admission.cluster.reader import Forbidden, Reader
from admission.errors import InputError
from admission.inventory.capacity import Inventory, take_inventory
from admission.inventory.holdings import Allocated, allocated_slices
from admission.inventory.sources import DEVICE_CLASSES, FLAVORS, NODES, RESOURCE_CLAIMS, RESOURCE_SLICES
from admission.observe.installed import installed_settings
from admission.output.wording import printable
from admission.settings import load_settings
from handlers import Context, Settings

T = TypeVar("T")


@dataclass(slots=True)
class Session:
    reader: Reader
    context: Context
    notes: list[str]
    """For the user, beside the answer."""
    are_settings_assumed: bool = False
    """Whether the defaults stand in for settings that are not installed, or cannot be read."""
    lacking: set[str] = field(default_factory=set)

    async def optional(self, read: Awaitable[T]) -> T | None:
        """None for what the account may not read. The permission is remembered."""
        try:
            return await read
        except Forbidden as error:
            self.lacking.add(error.permission)
            return None

    async def inventory(self) -> Inventory:
        nodes, published = await self.reader.digests(NODES), self.reader.digests(RESOURCE_SLICES)
        parts = await (published if self.context.backend.uses_claims else self.optional(published)) or ()
        classes = await self.optional(self.reader.digests(DEVICE_CLASSES)) if parts else ()
        flavors = await self.optional(self.reader.digests(FLAVORS)) or ()
        return take_inventory(nodes, parts, self.context, datetime.now(UTC), any(classes or ()), flavors)

    async def allocated(self, namespace: str = "") -> Allocated:
        claims = await self.reader.digests(RESOURCE_CLAIMS, namespace)
        return allocated_slices(claims, await self.inventory(), self.context) if claims else {}

    @property
    def remarks(self) -> list[str]:
        cannot = f"some of this may be incomplete, since this account cannot {'; '.join(sorted(self.lacking))}"
        return [*self.notes, cannot] if self.lacking else self.notes


@asynccontextmanager
async def open_session(config: Path | None, kubeconfig: Path | None, context: str | None) -> AsyncIterator[Session]:
    """Turns a call that fails into an InputError."""
    given = load_settings(config) if config else None
    async with connect(kubeconfig, context) as api:
        reader = Reader(api)
        try:
            settings, notes = (given, []) if given else await _installed(reader)
            yield Session(reader, Context(settings or Settings()), notes, settings is None)
        except ApiError as error:
            cause = str(error) if isinstance(error, Forbidden) else f"cannot read the cluster: {error}"
            raise InputError(printable(cause)) from None


async def _installed(reader: Reader) -> tuple[Settings | None, list[str]]:
    try:
        found = await installed_settings(reader)
    except Forbidden:
        return None, ["this account cannot read slicetoll's settings, so the defaults are assumed; see --config"]
    return found.settings, [found.source] * found.is_broken
