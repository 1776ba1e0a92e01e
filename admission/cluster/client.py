"""Plain JSON to and from the API server, over kubernetes_asyncio's credentials and connection pool.

Its typed calls and its `Watch` are left aside: they have no deadline, and turn some errors into events.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import quote

import aiohttp
import orjson
from aiohttp.http import HttpProcessingError
from kubernetes_asyncio.client.rest import RESTClientObject

from admission.cluster.credentials import Credentials, load_credentials
from admission.cluster.pacing import TokenBucket, at_least
from admission.errors import InputError
from handlers.core.facts import Source
from handlers.kube.names import FIELD_MANAGER
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items, mapping, text

TIMEOUT = 30.0
_LEAST_LIMIT = 1.0  # a try with less time would only hide why the others failed
_LONGEST_RETRY_AFTER = 60  # the API server asks for 32 s at most, and a proxy must not end a watch for good
_APPLY, _MERGE = "application/apply-patch+yaml", "application/merge-patch+json"
PAGE = 500
_SMALL_PAGES = {"resourceslices": 50, "nodes": 100}  # of tens of kilobytes each, and ten times that once parsed
FROM_WATCH_CACHE = {"resourceVersion": "1", "resourceVersionMatch": "NotOlderThan"}
"""The query for a list that may be a moment old, and spares etcd. With version 0, it would not come in pages.

The version of a quiet collection can expire between pages, which `Api.pages` raises as Expired.
"""


class ApiError(Exception):
    """A call that failed. `status` is the HTTP status, or 0 if there was no answer."""

    retry_after = 0
    """The seconds for which the server asked to be left alone."""

    def __init__(self, status: int, message: str, details: Json | None = None) -> None:
        self.status, self.message, self.details = status, " ".join(message.split()), details or {}
        super().__init__(self.message)

    @property
    def transient(self) -> bool:
        """Whether the same call may work in a moment."""
        return self.status in (0, 401, 408, 429) or self.status >= 500

    @property
    def not_served(self) -> bool:
        """Whether the kind or its version is missing, rather than one object."""
        return self.status == 404 and "name" not in self.details


class Expired(ApiError):
    """The version at which a list began has been compacted away. `token` leads to the rest, as it is now."""

    def __init__(self, message: str, token: str) -> None:
        super().__init__(410, message)
        self.token = token


class Reply(dict[str, Any]):
    """The API server's answer, with the warnings that came along."""

    warnings: Sequence[str] = ()


class _Applied(dict[str, Any]):
    """An object that is sent for server-side apply."""


def path(api_version: str, plural: str, namespace: str = "", name: str = "", subresource: str = "") -> str:
    """The URL path of a collection or an object. A name that no object can have raises a 404 ApiError."""
    for step in (namespace, name):
        if step in (".", "..") or "/" in step or "%" in step:  # the server unescapes before it routes
            raise ApiError(404, f"{quoted(step)} cannot be an object's name", {"name": step})
    steps = ("namespaces" if namespace else "", namespace, plural, name, subresource)
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return "/".join([root, *(quote(step, safe="") for step in steps if step)])


def api_versions(source: Source[Any]) -> list[str]:
    """The best comes first."""
    return [f"{source.group}/{version}".lstrip("/") for version in source.versions]


def paths(source: Source[Any], namespace: str = "", name: str = "") -> list[str]:
    """Where a source's collection or object may be served, best version first."""
    return [path(api_version, source.plural, namespace, name) for api_version in api_versions(source)]


class Api:
    """Every call has a deadline and raises ApiError. Other keyword arguments are query parameters."""

    def __init__(self, kubeconfig: Path | None, credentials: Credentials) -> None:
        self.host = str(credentials.host)
        self.namespace = credentials.namespace
        self._kubeconfig = kubeconfig
        self._credentials = credentials
        self._reloads = TokenBucket(rate=1, burst=1)
        self._session = RESTClientObject(credentials).pool_manager

    async def get(self, path: str) -> Reply | None:
        """None if the object, or its kind, does not exist."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    async def find(self, source: Source[Any], namespace: str, name: str) -> Reply | None:
        """An object, at the best version that is served. None if it, or its kind, does not exist."""
        for api_version in api_versions(source) if name else ():
            try:
                return await self.request("GET", path(api_version, source.plural, namespace, name))
            except ApiError as error:
                if error.status != 404:
                    raise
                if not error.not_served:
                    break
        return None

    async def every(self, source: Source[Any], namespace: str = "", **query: str) -> AsyncIterator[Json]:
        """A kind's objects, at the best version that is served. A kind that is not served has none."""
        for collection in paths(source, namespace):
            try:
                async for obj in self.list(collection, **query):
                    yield obj
                return
            except ApiError as error:
                if not error.not_served:
                    raise

    async def pages(self, path: str, **query: str) -> AsyncIterator[Reply]:
        """One consistent list, a page at a time, from which a watch can go on."""
        query["limit"] = str(_SMALL_PAGES.get(path.rpartition("/")[2], PAGE))
        while True:
            page = await self.request("GET", path, None, **query)
            yield page
            if not (token := text(page, "metadata", "continue")):
                return
            query = _continued(query, token)

    async def list(self, path: str, **query: str) -> AsyncIterator[Json]:
        """Every object of a collection once, each with its apiVersion and kind. Later pages may be newer."""
        while True:
            try:
                async for page in self.pages(path, **query):
                    head = {"apiVersion": text(page, "apiVersion"), "kind": text(page, "kind").removesuffix("List")}
                    for item in items(page, "items"):
                        yield head | item
                return
            except Expired as error:
                query = _continued(query, error.token)

    async def create(self, path: str, obj: Json, dry_run: bool = False) -> Reply:
        return await self.request("POST", path, obj, **_writing(dry_run))

    async def patch(self, path: str, patch: Json, dry_run: bool = False) -> Reply:
        """A merge patch."""
        return await self.request("PATCH", path, patch, **_writing(dry_run))

    async def apply(self, path: str, obj: Json, dry_run: bool = False) -> Reply:
        """Server-side apply, which takes the fields over from whoever set them."""
        return await self.request("PATCH", path, _Applied(obj), force="true", **_writing(dry_run))

    async def delete(self, path: str, version: str, dry_run: bool = False) -> Reply:
        """It fails with a conflict unless the object still has this resourceVersion."""
        options = {"preconditions": {"resourceVersion": version}, "dryRun": ["All"] if dry_run else []}
        return await self.request("DELETE", path, options)

    async def request(self, method: str, path: str, body: object = None, /, **query: str) -> Reply:
        """Tries again when the server says to, for as long as the deadline allows."""
        deadline = monotonic() + TIMEOUT
        while True:
            try:
                return await self._request(method, path, body, query, deadline - monotonic())
            except ApiError as error:
                pause = at_least(error.retry_after)
                may_repeat = error.status == 429 or method == "GET"  # after any other answer, a write may have happened
                if not (pause and may_repeat and monotonic() + pause + _LEAST_LIMIT < deadline):
                    raise
            await asyncio.sleep(pause)

    async def _request(self, method: str, path: str, body: object, query: dict[str, str], limit: float) -> Reply:
        async with self._call(method, path, body, query, limit) as response:
            reply = Reply(mapping(orjson.loads(await response.read())))
            values = response.headers.getall("Warning", ())
            reply.warnings = [re.sub(r"\\(.)", r"\1", value.partition('"')[2][:-1]) for value in values]
            return reply

    @asynccontextmanager
    async def watch(self, path: str, limit: float, **query: str) -> AsyncIterator[AsyncIterator[Json]]:
        """The events of one watch. It is an error if the server has not ended it within `limit` seconds."""

        async def events(lines: aiohttp.StreamReader) -> AsyncIterator[Json]:
            async for line in lines:
                event = orjson.loads(line)
                if event["type"] == "ERROR":  # such as 410 Gone, inside a reply that began with 200
                    raise _error(dig(event, "object", "code") or 500, event["object"])
                yield event

        async with self._call("GET", path, None, query | {"watch": "true"}, limit) as response:
            yield events(response.content)

    async def aclose(self) -> None:
        await self._session.close()

    @asynccontextmanager
    async def _call(
        self, method: str, path: str, body: object, query: dict[str, str], limit: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with asyncio.timeout(limit):
                response = await self._send(method, path, body, query)
                if response.status == 401 and self._reloads.take():  # the token may have been rotated
                    response.release()
                    with suppress(InputError):
                        self._credentials = await load_credentials(self._kubeconfig, self._credentials.context)
                    response = await self._send(method, path, body, query)
                async with response:
                    if response.status >= 300:
                        raise await _refusal(response)
                    yield response
        except TimeoutError:
            raise ApiError(0, f"{self.host} gave no answer in {round(limit, 1):g} s") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
            raise ApiError(0, f"no usable answer from {self.host}: {error}") from error

    async def _send(self, method: str, path: str, body: object, query: dict[str, str]) -> aiohttp.ClientResponse:
        content_type = "application/json"
        if method == "PATCH":
            content_type = _APPLY if isinstance(body, _Applied) else _MERGE
        headers = {"Accept": "application/json", "Content-Type": content_type, "User-Agent": "slicetoll"}
        if token := await self._credentials.get_api_key_with_prefix("BearerToken"):
            headers["Authorization"] = token.strip()
        response: aiohttp.ClientResponse = await self._session.request(
            method,
            self.host + path,
            params=query,
            data=None if body is None else orjson.dumps(body),
            headers=headers,
            allow_redirects=False,
            proxy=self._credentials.proxy,
            server_hostname=self._credentials.tls_server_name,
        )
        return response


def _continued(query: dict[str, str], token: str) -> dict[str, str]:
    return {key: value for key, value in query.items() if key not in FROM_WATCH_CACHE} | {"continue": token}


def _writing(dry_run: bool) -> dict[str, str]:
    return {"fieldManager": FIELD_MANAGER} | ({"dryRun": "All"} if dry_run else {})


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    is_json = response.content_type == "application/json"
    error = _error(response.status, orjson.loads(await response.read()) if is_json else {})
    # The API server gives seconds, and never the date that HTTP also allows.
    if error.transient and re.fullmatch("[0-9]{1,9}", seconds := response.headers.get("Retry-After", "")):
        error.retry_after = min(int(seconds), _LONGEST_RETRY_AFTER)
    return error


def _error(code: int, status: object) -> ApiError:
    if code == 410 and (token := text(status, "metadata", "continue")):
        return Expired(text(status, "message"), token)
    return ApiError(code, text(status, "message") or f"HTTP {code}", mapping(status, "details"))


@asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None = None) -> AsyncIterator[Api]:
    """Reads credentials (see load_credentials) and raises InputError if they are unusable. Calls nothing."""
    async with aclosing(Api(kubeconfig, await load_credentials(kubeconfig, context))) as api:
        yield api
