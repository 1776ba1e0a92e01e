"""The controller's port for probes and metrics."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing

from admission.controller import metrics
from admission.http.listeners import Listener, Listeners, bind
from admission.http.probes import probe_app, probe_routes


@asynccontextmanager
async def serve_probes(host: str, port: int, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    server = Listeners([Listener(probe_app(probe_routes(is_ready), metrics.REGISTRY), bind(host, port))])
    await server.startup()  # not `serve`, which would take the controller's signals
    with closing(server.servers[0]):
        yield
