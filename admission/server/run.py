"""Put the server together: ports, certificate, settings and cluster."""

import asyncio
import gc
import logging
import os
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.routing import Router
from uvicorn.loops.auto import auto_loop_factory

from admission import logs
from admission.errors import InputError
from admission.http.listeners import Listener, Listeners, bind
from admission.http.probes import probe_app, probe_routes
from admission.server import certificates, metrics, wire
from admission.server.reviewer import Reviewer
from admission.server.webhook import Webhook
from admission.settings import load_settings_file
from tls.policy import Policy
from tls.store import Store

RETRY = 1.0
_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """The flags of `slicetoll serve`."""

    config: Path | None
    listen: str
    port: int
    probe_port: int | None
    tls: bool
    tlscert: Path | None
    tlskey: Path | None
    tls_policy: Policy
    kubeconfig: Path | None
    keep_running: bool


def run(options: Options) -> None:
    """Serve until a signal comes. Raises InputError."""
    logs.configure()
    # Comparing or printing a value recurses once per level.
    sys.setrecursionlimit(sys.getrecursionlimit() + 4 * wire.MAX_DEPTH)
    # Parsed JSON has no cycles, so the default of a collection every 700 containers would find nothing.
    gc.set_threshold(50_000)
    try:
        with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
            runner.run(_serve(options))
    except InputError:
        logs.drain()  # so that the error is the last line
        raise


async def _serve(options: Options) -> None:
    webhook, store = Webhook(), Store(options.tls_policy)
    if not options.keep_running:
        webhook.reviewer = _reviewer(options)  # refuse bad settings before anything listens
    metrics.IN_FLIGHT.set_function(lambda: webhook.in_flight)
    metrics.SETTINGS_VALID.set_function(lambda: not webhook.fault)

    tls = store.context if options.tls else None
    # Always ready: an unready sidecar would take Kueue's own webhooks down with it.
    probes = probe_routes(is_ready=lambda: True)
    app = Router([webhook, *probes], redirect_slashes=False)
    listeners = {"port": Listener(app, bind(options.listen, options.port), tls)}
    if options.probe_port is not None:
        listeners["probe_port"] = Listener(
            probe_app(probes, metrics.REGISTRY), bind(options.listen, options.probe_port)
        )
    server = Listeners(list(listeners.values()))

    async with AsyncExitStack() as stack:
        if options.tls and options.tlscert and options.tlskey:
            stack.callback(asyncio.create_task(certificates.follow(store, options.tlscert, options.tlskey)).cancel)
        elif options.tls:
            certificates.serve_self_signed(store, options.listen, stack)

        def stop_on_failure(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and task.exception():
                server.should_exit = True

        setting_up = asyncio.create_task(_set_up(webhook, options, stack))
        setting_up.add_done_callback(stop_on_failure)
        with server.capture_signals():  # from before anyone is told that we listen
            ports = {name: listener.socket.getsockname()[1] for name, listener in listeners.items()}
            log.info("listening", extra={"address": options.listen, "tls": options.tls, **ports})
            await server.serve()
        setting_up.cancel()
        with suppress(asyncio.CancelledError):
            await setting_up  # its watches end before the client does
    log.info("stopped")


def _reviewer(options: Options) -> Reviewer:
    in_cluster = "KUBERNETES_SERVICE_HOST" in os.environ and _TOKEN.exists()
    return Reviewer(load_settings_file(options.config), has_cluster=bool(options.kubeconfig) or in_cluster)


async def _set_up(webhook: Webhook, options: Options, stack: AsyncExitStack) -> None:
    """Load the settings, then the credentials; with --keep-running, until they can be used. Then follow them."""
    connection = None
    while True:
        try:
            if webhook.reviewer is None:
                webhook.reviewer, webhook.fault = _reviewer(options), ""
            if not webhook.reviewer.has_cluster:
                log.warning("running without cluster facts: no --kubeconfig and no in-cluster credentials")
            else:
                connection = await webhook.reviewer.connect(options.kubeconfig, stack)
                metrics.REGISTRY.register(metrics.CacheAges(webhook.reviewer.ages))
            break
        except Exception as error:
            if not options.keep_running:
                raise
            expected = isinstance(error, InputError)
            cause = str(error) if expected else f"{type(error).__name__} while setting up"
            if cause != webhook.fault:
                webhook.fault = cause
                log.error("waiting for usable settings and credentials", extra={"cause": cause}, exc_info=not expected)
        await asyncio.sleep(RETRY)
    webhook.fault = ""
    gc.freeze()  # what start-up made stays for good, so no collection need look at it again
    if connection:
        await connection.follow()
    else:
        webhook.reviewer.log_settings()
