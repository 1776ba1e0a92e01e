"""Run ASGI apps on several ports as one uvicorn server, with one orderly shutdown."""

import asyncio
import logging
import os
import signal
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from admission.errors import InputError
from admission.http.connection import READ_TIMEOUT, GuardedProtocol
from handlers.kube.quoting import quoted

LAME_DUCK = 5
"""Seconds of service after SIGTERM, while the pod leaves its Service."""
GRACE = 2
"""Seconds more for the requests in flight. Kueue's pod is killed after 10 in all."""
MAX_CONNECTION_AGE = 300
"""Spreads the API server's connections over replicas, and retires those made with an old certificate."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listener:
    app: ASGIApp
    socket: socket.socket
    tls: ssl.SSLContext | None = None


def bind(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4, for a name that has both
        return socket.create_server(address, family=family, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such address"
        raise InputError(f"cannot listen on {quoted(host)} port {port}: {cause}") from None


class Listeners(uvicorn.Server):
    def __init__(self, listeners: Sequence[Listener]) -> None:
        super().__init__(_config(listeners[0].app))
        self._listeners = listeners

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Replaces uvicorn's method, which serves one app and gives a handshake a minute."""
        self.servers = [
            await asyncio.get_running_loop().create_server(
                partial(GuardedProtocol, _config(listener.app), self.server_state, {}),
                sock=listener.socket,
                backlog=self.config.backlog,
                ssl=listener.tls,
                ssl_handshake_timeout=READ_TIMEOUT if listener.tls else None,
                # A client that never answers our close must not delay the exit.
                ssl_shutdown_timeout=1 if listener.tls else None,
            )
            for listener in self._listeners
        ]
        self.started = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Replaces uvicorn's method, which raises the signal again at the end and so makes the exit code 143."""
        if sig == signal.SIGTERM:
            self.config.timeout_lame_duck = LAME_DUCK
        else:
            self.force_exit = self.should_exit
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("draining", extra={"seconds": self.config.timeout_lame_duck})
        asyncio.get_running_loop().call_later(self.config.timeout_lame_duck + GRACE, self._give_up)
        await super().shutdown()

    def _give_up(self) -> None:
        """Cancel the requests in flight, while there is still time to deliver their answers."""
        for task in self.server_state.tasks:
            task.cancel()


def _config(app: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=GuardedProtocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        workers=1,
        limit_connection_max_age=MAX_CONNECTION_AGE,
        timeout_graceful_shutdown=GRACE + 1,
    )
