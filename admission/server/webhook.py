"""The route for reviews. It is bare ASGI: request objects and middleware would cost more than a rule.

A decision is a 200, with the outcome `allowed`, `patched` or `refused`. What is no review of a known kind, or is too
large, is a 4xx (`invalid`), and a bug is a 500 (`error`). A 503 (`unavailable`) has `Retry-After` unless the settings
are unusable, so the API server tries again. After any reply but 200, it applies the webhook's `failurePolicy`.
"""

import asyncio
import logging
import re
from functools import lru_cache
from http import HTTPStatus
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.routing import BaseRoute, Match
from starlette.types import Receive, Scope, Send

from admission.desired.registration.multikueue import HOLD_ROUTE
from admission.errors import Unavailable
from admission.server import metrics, wire
from admission.server.exchange import Exchange
from admission.server.reviewer import Reviewer
from admission.version import ANNOUNCEMENT, PROBE
from handlers import Decision
from handlers.kube.quoting import quoted

MAX_IN_FLIGHT = 256
MAX_HELD = 16 * 2**20
"""Bytes of all the bodies in flight. Parsed, they can take 40 times as much, but are parsed one at a time."""
DEFAULT_TIMEOUT, MAX_TIMEOUT = 10, 30
"""The API server's own, in seconds."""

_JSON = (b"content-type", b"application/json")
_RETRY = (b"retry-after", b"1")

log = logging.getLogger(__name__)


class _NotConfigured(Exception):
    """The settings or credentials are unusable. The reply asks for no retry, so the user sees the cause at once."""


class Webhook(BaseRoute):
    """Every /mutate-<kind> as one route, since the kinds are not known until the settings are usable."""

    def __init__(self) -> None:
        self.reviewer: Reviewer | None = None
        self.fault = ""
        """Why the settings or credentials cannot be used."""
        self.in_flight = 0
        self._held = 0

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return Match.FULL if scope["path"].startswith("/mutate-") else Match.NONE, {}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange()
        headers = [_JSON]
        self.in_flight += 1
        try:
            status, outcome, reply = 200, *await self._answer(scope, receive, exchange)
        except ClientDisconnect:
            return
        except wire.BadReview as bad:
            status, outcome, reply = _fail(exchange, bad.status, "invalid", str(bad))
        except (Unavailable, _NotConfigured) as error:
            status, outcome, reply = _fail(exchange, HTTPStatus.SERVICE_UNAVAILABLE, "unavailable", str(error))
            if isinstance(error, Unavailable):
                headers.append(_RETRY)
        except asyncio.CancelledError:  # the API server's retry will reach another replica
            status, outcome, reply = _fail(exchange, HTTPStatus.SERVICE_UNAVAILABLE, "unavailable", "stopping")
            headers.append(_RETRY)
        except Exception:
            uid = exchange.review.uid if exchange.review else None
            log.exception("error", extra={"uid": uid, "kind": exchange.kind})
            cause = f"slicetoll has a bug; its log has the details under UID {uid}"
            status, outcome, reply = 500, "error", wire.failure(HTTPStatus.INTERNAL_SERVER_ERROR, cause)
        finally:
            self.in_flight -= 1
            self._held -= exchange.held
        operation = exchange.review.operation if exchange.review else "unknown"
        metrics.requests(exchange.kind, operation, outcome).inc()
        metrics.DURATION.observe(monotonic() - exchange.started)
        headers.append((b"content-length", b"%d" % len(reply)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": reply})

    async def _answer(self, scope: Scope, receive: Receive, exchange: Exchange) -> tuple[str, bytes]:
        reviewer = self.reviewer
        if reviewer is None:
            raise _NotConfigured(self.fault)
        if scope["path"] not in reviewer.routes:
            raise wire.BadReview(f"no kind is served at {quoted(scope['path'])}", HTTPStatus.NOT_FOUND)
        exchange.kind = reviewer.routes[scope["path"]]
        body = await self._read(scope, receive, exchange)
        review = exchange.review = wire.parse(body)
        # Waiting is pointless while the credentials are unusable.
        deadline = exchange.started + (0 if self.fault else _wait_limit(scope["query_string"]))
        try:
            if scope["path"] == HOLD_ROUTE:
                decision = await reviewer.hold(review, deadline)
            else:
                decision = await reviewer.decide(review, body, deadline)
        except Unavailable as error:
            if reviewer.context.settings.mode != "audit":
                raise _NotConfigured(self.fault) if self.fault else error from None
            cause = self.fault or str(error)
            exchange.log("unavailable", "cause", cause)
            warning = f"slicetoll (audit) could not review this: {cause}"
            return "unavailable", wire.answer(review.uid, Decision(warnings=[warning]))
        if review.dry_run and review.name.startswith(PROBE):
            decision.warnings.append(ANNOUNCEMENT)
        reply = wire.answer(review.uid, decision)
        if decision.audited and (outcome := exchange.report(decision.audited, "audit: would be ")) != "allowed":
            metrics.audited(exchange.kind, review.operation, outcome).inc()
        if decision.refusals:
            for reason in {refusal.reason for refusal in decision.refusals}:
                metrics.REFUSED[reason].inc()
        return exchange.report(decision), reply

    async def _read(self, scope: Scope, receive: Receive, exchange: Exchange) -> bytes:
        if scope["method"] != "POST":
            raise wire.BadReview("send an AdmissionReview with POST", HTTPStatus.METHOD_NOT_ALLOWED)
        headers = dict(scope["headers"])
        wire.check_content_type(headers.get(b"content-type", b""))
        wire.check_size(int(headers.get(b"content-length", 0)))
        if self.in_flight > MAX_IN_FLIGHT:
            raise Unavailable(f"overloaded: {MAX_IN_FLIGHT} reviews are in flight")
        chunks = []
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(chunk := message["body"])
            exchange.held += len(chunk)
            self._held += len(chunk)
            wire.check_size(exchange.held)
            if self._held > MAX_HELD:
                raise Unavailable(f"overloaded: {MAX_HELD >> 20} MiB of reviews are in flight")
            if not message["more_body"]:
                return b"".join(chunks)


@lru_cache(maxsize=64)
def _wait_limit(query: bytes) -> float:
    """Seconds that a review may wait. The API server rounds `timeout` up, by as much as a second."""
    found = re.search(rb"(?:^|&)timeout=(\d{1,9})s(?:&|$)", query)
    timeout = min(int(found[1]), MAX_TIMEOUT) if found else DEFAULT_TIMEOUT
    return max(timeout - 1.25, 0.25)


def _fail(exchange: Exchange, status: HTTPStatus, outcome: str, cause: str) -> tuple[int, str, bytes]:
    exchange.log(outcome, "cause", cause)
    return status.value, outcome, wire.failure(status, cause)
