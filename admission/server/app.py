"""The HTTP routes of the webhook's port and of the probes' port."""

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from admission.server import metrics
from admission.server.webhook import Webhook


async def _probe(_: Request) -> Response:
    """Depends on nothing: an unready sidecar would take Kueue's own webhooks down with it."""
    return PlainTextResponse("ok\n")


async def _metrics(_: Request) -> Response:
    return Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_PLAIN_0_0_4)


_PROBES = (Route("/healthz", _probe), Route("/readyz", _probe))


def webhook_app(webhook: Webhook) -> Router:
    return Router([webhook, *_PROBES], redirect_slashes=False)


def probe_app() -> Router:
    return Router([*_PROBES, Route("/metrics", _metrics)], redirect_slashes=False)
