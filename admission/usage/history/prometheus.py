"""Ask a Prometheus."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import orjson
from yarl import URL

from admission.errors import InputError
from admission.output.wording import printable
from admission.usage.history.period import Period
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, parse_object, text

_TIMEOUT = aiohttp.ClientTimeout(total=180, connect=10)
_HINTS = {
    401: "give a token that it accepts in --token-file",
    403: "give a token that may query it in --token-file",
    404: "give the address under which it has /api/v1/query",
}

Series = list[tuple[Mapping[str, str], float]]
"""Each one's labels and value."""


class Prometheus:
    """Every call raises InputError."""

    def __init__(self, session: aiohttp.ClientSession, url: URL) -> None:
        self._session, self._url = session, url

    async def at_the_end(self, period: Period, query: str) -> Series:
        found = await self._ask("query", {"query": query, "time": period.end.timestamp()})
        return [(each["metric"], float(each["value"][1])) for each in found]

    async def times_with_data(self, period: Period, query: str) -> set[int]:
        span = {"start": period.start.timestamp() + period.step, "end": period.end.timestamp(), "step": period.step}
        found = await self._ask("query_range", {"query": f"count({query})", **span})
        return {round(time) for each in found for time, _ in each["values"]}

    async def _ask(self, endpoint: str, form: Mapping[str, object]) -> list[Json]:
        where = f"Prometheus at {self._url.with_user(None)}"
        try:
            # A redirect, as to a login page, must not be given the token.
            post = self._session.post(self._url / "api/v1" / endpoint, data=form, allow_redirects=False)
            async with post as reply:
                body = parse_object(await reply.text(errors="replace"))
        except (aiohttp.ClientError, TimeoutError) as error:
            raise InputError(printable(f"{where} does not answer: {str(error) or 'it timed out'}")) from None
        if body.get("status") != "success":
            cause = text(body, "error") or _HINTS.get(reply.status, "that is not an answer of Prometheus's API")
            raise InputError(printable(f"{where} gave HTTP {reply.status}; {cause}"))
        if warnings := items(body, "warnings"):
            raise InputError(printable(f"{where} has only part of the data: {warnings[0]}"))
        return items(body, "data", "result")


def label_value(value: str) -> str:
    """As a string of PromQL, which reads JSON's escapes."""
    return orjson.dumps(value).decode()


@asynccontextmanager
async def connect(address: str, token_file: Path | None, ca_file: Path | None) -> AsyncIterator[Prometheus]:
    try:
        url = URL(address)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"--prometheus: {quoted(address)} is not an address such as https://prometheus.example:9090")
    try:
        trust = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(printable(f"--ca-file: {ca_file} has no certificates that can be read: {error}")) from None
    headers = {"Authorization": f"Bearer {_token(token_file)}"} if token_file else {}
    if headers and url.user:
        raise InputError("give either a user in the address or --token-file")
    connector = aiohttp.TCPConnector(ssl=trust)
    async with aiohttp.ClientSession(connector=connector, headers=headers, timeout=_TIMEOUT, trust_env=True) as session:
        yield Prometheus(session, url)


def _token(file: Path) -> str:
    try:
        token = file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise InputError(printable(f"--token-file: cannot read {file}: {error}")) from None
    if not token or not token.isascii() or not token.isprintable():
        raise InputError(printable(f"--token-file: {file} does not hold one line with a token"))
    return token
