"""Fill a Snapshot by listing. A command adds the parts that it needs, and may add more once it has seen those."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from admission.cluster.client import ApiError, connect
from admission.cluster.reader import Forbidden, Reader
from admission.cluster.reflector import Named, key_of
from admission.errors import InputError
from admission.inventory.capacity import Memo
from admission.inventory.das import ALLOCATION_CLAIMS, NODE_ACCELERATORS
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.pods import LIVE_PODS
from admission.inventory.snapshot import Key, Snapshot, Unread
from admission.inventory.sources import (
    BOOKINGS,
    CLUSTER_QUEUES,
    FOR_INVENTORY,
    LOCAL_QUEUES,
    OWN_QUEUES,
    PODS,
    RESOURCE_CLAIMS,
    Manifests,
)
from admission.observe.collections import Collection, collections_of
from admission.observe.installed import effective_settings, installed_settings
from admission.output.wording import printable
from admission.settings import NO_FILE, SettingsFile, load_settings_file
from handlers import Context, Settings
from handlers.core.facts import Source
from handlers.kube.unstructured import Json


class Listing:
    """A part that fails with a `tolerated` error is marked as unread. Any other error is raised."""

    def __init__(
        self, reader: Reader, settings: Settings, tolerated: tuple[type[ApiError], ...] = (Forbidden,)
    ) -> None:
        self.reader, self._tolerated = reader, tolerated
        self.settings = settings
        self.given: Json = {}
        """The settings as their file has them."""
        self.kueue: KueueConfig | None = None
        self.notes: list[str] = []
        """For the user, beside the answer."""
        self._parts: dict[Source[Any], dict[Key, Any] | Unread] = {}
        self._partial: set[Source[Any]] = set()
        self._lacking: set[str] = set()
        self._memos: dict[str, Memo] = {}

    def snapshot(self) -> Snapshot:
        """A Snapshot of all the parts that have been added."""
        memo = self._memos.setdefault(self.settings.backend, {})
        return Snapshot(self.settings, dict(self._parts), self.kueue, frozenset(self._partial), memo=memo)

    async def add(
        self,
        *parts: Source[Any],
        namespace: str = "",
        query: dict[str, str] | None = None,
        trim: Callable[[Json], Json] | None = None,
    ) -> Snapshot:
        """Lists them side by side, but for those that it has already. `trim` says what to keep of each manifest."""
        wanted = (part for part in parts if self._lacks(part, namespace))
        collections = collections_of(wanted, Context(self.settings))
        await asyncio.gather(*(self._list(each, namespace, query or {}, trim) for each in collections))
        return self.snapshot()

    async def add_named(self, part: Source[Any], name: str) -> None:
        """One cluster-wide object, for an account that may get its kind and not list it."""
        try:
            found = await self.reader.get(part, name)
        except self._tolerated as error:
            self._parts[part] = unread(error)
        else:
            self._parts[part] = {key_of(found): part.digest(found)} if found else {}

    async def add_own_queues(self) -> None:
        """For an account that cannot list ClusterQueues, those of its LocalQueues that it may get."""
        if (snapshot := self.snapshot()).has(CLUSTER_QUEUES):
            return
        found = {}
        for name in {each.cluster_queue for each in snapshot.known(LOCAL_QUEUES).values()}:
            with suppress(Forbidden):
                if queue := await self.reader.get(OWN_QUEUES, name):
                    found[key_of(queue)] = OWN_QUEUES.digest(queue)
        self._parts[OWN_QUEUES] = found

    async def add_holdings(self, namespace: str = "") -> Snapshot:
        """The cards, and who holds each slice. An account that may not see everyone's gets those of `namespace`."""
        if (snapshot := await self.add(*FOR_INVENTORY)).has_inventory:
            claims = (RESOURCE_CLAIMS,) if snapshot.is_on_dra else (ALLOCATION_CLAIMS, NODE_ACCELERATORS)
            await self.add(*claims)
            if not (await self.add(PODS, BOOKINGS, query=LIVE_PODS)).has(PODS) and namespace:
                await self.add(*claims, namespace=namespace)
                await self.add(PODS, namespace=namespace, query=LIVE_PODS)
        return self.snapshot()

    def _lacks(self, part: Source[Any], namespace: str) -> bool:
        if namespace and part.namespaced:
            return not isinstance(self._parts.get(part), dict)
        return part not in self._parts or part in self._partial

    async def _list(
        self, collection: Collection, namespace: str, query: dict[str, str], trim: Callable[[Json], Json] | None
    ) -> None:
        source, found = collection.source, {}
        if isinstance(source, Named):
            namespace, query = source.namespace, source.query
        namespace = namespace if source.namespaced else ""
        try:
            async for obj in self.reader.stream(source, namespace, **query):
                digests = zip(collection.parts, source.digest(obj), strict=True)
                found[key_of(obj)] = tuple(trim(d) if trim and isinstance(p, Manifests) else d for p, d in digests)
        except self._tolerated as error:
            if isinstance(error, Forbidden):
                self._lacking.add(error.permission)
            for part in collection.parts:
                self._parts.setdefault(part, unread(error))  # what it has of one namespace stays
            return
        self._parts |= collection.split(found)
        self._partial -= {*collection.parts}
        if namespace:
            self._partial |= {*collection.parts}

    @property
    def remarks(self) -> list[str]:
        cannot = f"some of this may be incomplete, since this account cannot {'; '.join(sorted(self._lacking))}"
        return [*self.notes, cannot] if self._lacking else self.notes


def unread(error: ApiError) -> Unread:
    return Unread(str(error), error.rule if isinstance(error, Forbidden) else None)


@asynccontextmanager
async def open_listing(config: Path | None, kubeconfig: Path | None, context: str | None) -> AsyncIterator[Listing]:
    """With the given settings, or else the installed ones. Turns a call that fails into an InputError."""
    given = load_settings_file(config) if config else None
    async with connect(kubeconfig, context) as api:
        reader = Reader(api)
        try:
            file, note = (given, "") if given else await _installed(reader)
            listing = Listing(reader, file.settings)
            listing.given = file.given
            with suppress(Forbidden):  # --config is the way for an account that cannot read the install
                listing.settings = await effective_settings(reader, file)
            if note:
                listing.notes.append(note)
            yield listing
        except (Forbidden, Unread) as error:
            raise InputError(printable(str(error))) from None
        except ApiError as error:
            raise InputError(printable(f"cannot read the cluster: {error}")) from None


async def _installed(reader: Reader) -> tuple[SettingsFile, str]:
    try:
        found = await installed_settings(reader)
    except Forbidden:
        return NO_FILE, "this account cannot read slicetoll's settings, so the defaults are assumed; see --config"
    return found.file or NO_FILE, found.source if found.is_broken else ""
