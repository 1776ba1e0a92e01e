"""How the commands read a cluster: any kind, at its best served version, each collection once.

A kind that is not installed has no objects. A missing permission is a `Forbidden` that names it.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from admission.cluster.client import Api, ApiError, path
from handlers.kube.unstructured import Json, items, text


class Readable(Protocol):
    """A `Resource`, or a `Source` of the handlers."""

    @property
    def group(self) -> str: ...
    @property
    def plural(self) -> str: ...
    @property
    def versions(self) -> Sequence[str]: ...


@dataclass(frozen=True, slots=True)
class Resource:
    group: str
    plural: str
    versions: tuple[str, ...]
    """The best comes first."""

    @classmethod
    def of(cls, api_version: str, plural: str) -> "Resource":
        group, _, version = api_version.rpartition("/")
        return cls(group, plural, (version,))


class Forbidden(ApiError):
    """`permission` reads like "list pods in namespace vision"."""

    def __init__(self, verb: str, kind: Readable, namespace: str = "", name: str = "") -> None:
        what = " ".join(filter(None, [verb, f"{kind.plural}.{kind.group}".rstrip("."), name]))
        self.permission = f"{what} in namespace {namespace}" if namespace else f"{what} at the cluster scope"
        self.rule: Json = {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": [verb]}
        super().__init__(403, f"this account cannot {self.permission}")


class Reader:
    """Every call raises Forbidden, or another ApiError. Keyword arguments are query parameters: `labelSelector=`."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self._lists: dict[object, asyncio.Task[Sequence[Json]]] = {}
        self._resources: dict[str, Sequence[Json]] = {}

    async def list(self, kind: Readable, namespace: str = "", **query: str) -> Sequence[Json]:
        """Read once, however many ask. The objects are shared, so leave them as they are."""

        async def read() -> Sequence[Json]:
            return [obj async for obj in self._fetch(kind, namespace, query)]

        if (key := _key(kind, namespace, query)) not in self._lists:
            self._lists[key] = asyncio.create_task(read())
        return await self._lists[key]

    async def stream(self, kind: Readable, namespace: str = "", **query: str) -> AsyncIterator[Json]:
        """For a large collection that is needed once: only one page is in memory at a time."""
        if listed := self._lists.get(_key(kind, namespace, query)):
            for obj in await listed:
                yield obj
        else:
            async for obj in self._fetch(kind, namespace, query):
                yield obj

    async def _fetch(self, kind: Readable, namespace: str, query: dict[str, str]) -> AsyncIterator[Json]:
        for api_version in _api_versions(kind):
            try:
                async for obj in self.api.list(path(api_version, kind.plural, namespace), **query):
                    yield obj
                return
            except ApiError as error:
                await self._pass_if_absent(error, api_version, Forbidden("list", kind, namespace), kind)

    async def get(self, kind: Readable, name: str, namespace: str = "") -> Json | None:
        """None if the object, or its kind, does not exist."""
        for api_version in _api_versions(kind) if name else ():
            try:
                return await self.api.request("GET", path(api_version, kind.plural, namespace, name))
            except ApiError as error:
                if error.status == 404 and not error.not_served:
                    return None
                await self._pass_if_absent(error, api_version, Forbidden("get", kind, namespace, name), kind)
        return None

    async def served_version(self, kind: Readable) -> str | None:
        """The best apiVersion that the cluster has, which any account may ask."""
        for api_version in _api_versions(kind):
            if await self._serves(api_version, kind.plural):
                return api_version
        return None

    async def resources_in(self, api_version: str) -> Sequence[Json]:
        """What discovery says of one group and version."""
        if api_version not in self._resources:
            self._resources[api_version] = items(await self.api.get(path(api_version, "")), "resources")
        return self._resources[api_version]

    async def _serves(self, api_version: str, plural: str) -> bool:
        return any(text(each, "name") == plural for each in await self.resources_in(api_version))

    async def _pass_if_absent(self, error: ApiError, api_version: str, forbidden: Forbidden, kind: Readable) -> None:
        if error.not_served:
            return
        if error.status != 403:
            raise error
        # Permission is checked first, so a kind that is not installed may be forbidden too.
        try:
            if not await self._serves(api_version, kind.plural):
                return
        except ApiError:
            pass
        raise forbidden from None


def _api_versions(kind: Readable) -> Sequence[str]:
    return [f"{kind.group}/{version}".lstrip("/") for version in kind.versions]


def _key(kind: Readable, namespace: str, query: dict[str, str]) -> object:
    return *_api_versions(kind), kind.plural, namespace, *sorted(query.items())
