"""uvicorn's HTTP protocol, with the limits that it lacks. This leans on internals, so uvicorn is pinned."""

import asyncio
from time import monotonic
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

READ_TIMEOUT = 10
"""Seconds for a handshake, for the first request to begin, and for any request to arrive whole."""
KEEP_ALIVE = 150
"""Seconds from one request to the next. The API server waits up to 30 for a reply and then keeps the
connection for 90; it does not retry a review that meets a connection we have just closed."""
MAX_HEAD = 64 * 2**10


class _ReplyBuffer:
    """Gathers a reply. uvicorn would send its head and its body as two TLS records, in two system calls."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._parts: list[bytes] = []
        self.write = self._parts.append

    def flush(self) -> None:
        if self._parts and not self._transport.is_closing():
            self._transport.write(b"".join(self._parts))
        self._parts.clear()

    def close(self) -> None:
        self.flush()
        self._transport.close()


class GuardedProtocol(HttpToolsProtocol):
    """Cuts off a client that stalls or whose headers never end, and sends each reply in one piece."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._reply = _ReplyBuffer(transport)
        self._deadline = monotonic() + READ_TIMEOUT
        self._head = 0
        self._check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        super().data_received(data)
        if self._head > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response(f"the headers are over {MAX_HEAD >> 10} KiB")

    def on_message_begin(self) -> None:
        self._deadline = monotonic() + READ_TIMEOUT
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head = 0
        self._deadline = monotonic() + KEEP_ALIVE
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if not cycle.waiting_for_100_continue:  # that interim reply cannot wait
            cycle.transport = cast(asyncio.Transport, self._reply)
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        self._reply.flush()
        if self.pipeline:
            super().on_response_complete()
        elif self.flow.read_paused and not self.transport.is_closing():
            self.flow.resume_reading()  # and spare uvicorn's keep-alive timer: `_deadline` stands in for it

    def _check(self) -> None:
        """One slow timer per connection is cheaper than setting and cancelling one per request."""
        if monotonic() > self._deadline:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(1, self._check)
