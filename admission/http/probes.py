"""The routes for a kubelet's probes and for Prometheus. They run on the event loop, so that a hang shows."""

from collections.abc import Callable
from platform import python_version

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Info,
    ProcessCollector,
    generate_latest,
    metrics,
)
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from admission.version import VERSION


def new_registry() -> CollectorRegistry:
    """With the metrics that the server and the controller both have."""
    metrics.disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    build = Info("slicetoll_build", "Its labels give slicetoll's version and Python's.", registry=registry)
    build.info({"version": VERSION, "python": python_version()})
    return registry


def probe_routes(is_ready: Callable[[], bool]) -> list[Route]:
    async def alive(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def ready(_: Request) -> Response:
        return PlainTextResponse("ok\n") if is_ready() else PlainTextResponse("see the log\n", 503)

    return [Route("/healthz", alive), Route("/readyz", ready)]


def probe_app(probes: list[Route], registry: CollectorRegistry) -> Router:
    async def scrape(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return Router([*probes, Route("/metrics", scrape)], redirect_slashes=False)
