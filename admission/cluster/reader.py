"""How the commands read a cluster: any kind, at its best served version, each collection once.

A kind that is not installed has no objects. A missing permission is a `Forbidden` that names it.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from admission.cluster.client import Api, ApiError, api_versions, path
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, items, text


class Forbidden(ApiError):
    """`permission` reads like "list pods in namespace vision"."""

    def __init__(self, verb: str, kind: Source[Any], namespace: str = "", name: str = "") -> None:
        what = " ".join(filter(None, [verb, f"{kind.plural}.{kind.group}".rstrip("."), name]))
        self.permission = f"{what} in namespace {namespace}" if namespace else f"{what} at the cluster scope"
        self.rule: Json = {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": [verb]}
        super().__init__(403, f"this account cannot {self.permission}")


class Reader:
    """It gives whole objects, and every call raises Forbidden or another ApiError.

    Keyword arguments are query parameters, such as `labelSelector`.
    """

    def __init__(self, api: Api) -> None:
        self.api = api
        self._lists: dict[object, asyncio.Task[Sequence[Json]]] = {}
        self._resources: dict[str, Sequence[Json]] = {}

    async def list(self, kind: Source[Any], namespace: str = "", **query: str) -> Sequence[Json]:
        """Read once, however many ask. The objects are shared, so leave them as they are."""

        async def read() -> Sequence[Json]:
            return [obj async for obj in self._fetch(kind, namespace, query)]

        if (key := _key(kind, namespace, query)) not in self._lists:
            self._lists[key] = asyncio.create_task(read())
        return await self._lists[key]

    async def stream(self, kind: Source[Any], namespace: str = "", **query: str) -> AsyncIterator[Json]:
        """For a large collection that is needed once: only one page is in memory at a time."""
        if listed := self._lists.get(_key(kind, namespace, query)):
            for obj in await listed:
                yield obj
        else:
            async for obj in self._fetch(kind, namespace, query):
                yield obj

    async def get(self, kind: Source[Any], name: str, namespace: str = "") -> Json | None:
        """None if the object, or its kind, does not exist."""
        async with self._needing("get", kind, namespace, name):
            return await self.api.find(kind, namespace, name)
        return None

    async def served_version(self, kind: Source[Any]) -> str | None:
        """The best apiVersion that the cluster has, which any account may ask."""
        for api_version in api_versions(kind):
            if any(text(each, "name") == kind.plural for each in await self.resources_in(api_version)):
                return api_version
        return None

    async def resources_in(self, api_version: str) -> Sequence[Json]:
        """What discovery says of one group and version."""
        if api_version not in self._resources:
            self._resources[api_version] = items(await self.api.get(path(api_version, "")), "resources")
        return self._resources[api_version]

    async def _fetch(self, kind: Source[Any], namespace: str, query: dict[str, str]) -> AsyncIterator[Json]:
        async with self._needing("list", kind, namespace):
            async for obj in self.api.every(kind, namespace, **query):
                yield obj

    @asynccontextmanager
    async def _needing(self, verb: str, kind: Source[Any], namespace: str, name: str = "") -> AsyncIterator[None]:
        """Turns a 403 into Forbidden. Permission is checked first, so the 403 of a kind not installed is dropped."""
        try:
            yield
        except ApiError as error:
            if error.status != 403:
                raise
            with suppress(ApiError):
                if not await self.served_version(kind):
                    return
            raise Forbidden(verb, kind, namespace, name) from None


def _key(kind: Source[Any], namespace: str, query: dict[str, str]) -> object:
    return kind.group, kind.versions, kind.plural, namespace, *sorted(query.items())
