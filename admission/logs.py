"""One JSON object per line on stderr. Nothing here is ever given an object's body.

Only a thread of its own writes to stderr, so a reader that stalls holds up nothing else. Lines wait for it in a
bounded backlog. Those that do not fit are dropped and counted, and the log says how many once it moves again.
"""

import asyncio
import atexit
import logging
import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import starmap
from logging.handlers import QueueListener
from queue import Queue
from typing import Any

import orjson

MAX_BACKLOG = 4 * 2**20
"""Bytes, which is some 15,000 lines."""
EXIT_WAIT = 1.0
"""Seconds for the last lines to be read."""

_STDERR = 2
_FLUSH_AFTER = 0.1
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_pending: list[tuple[datetime, str, str, dict[str, Any]]] = []


class Writer(QueueListener):
    """Writes lines to a file descriptor, and never makes the caller wait for that."""

    queue: Queue[bytes]

    def __init__(self, descriptor: int) -> None:
        super().__init__(Queue())
        self._descriptor = descriptor
        self._queued = self._refused = 0  # bytes and lines, counted by the caller
        self._handled = self._lost = self._reported = 0  # bytes, lines and lines, counted by the thread

    @property
    def dropped(self) -> int:
        return self._refused + self._lost

    def put(self, lines: bytes) -> None:
        if self._queued - self._handled + len(lines) > MAX_BACKLOG:
            self._refused += lines.count(b"\n")
        else:
            self._queued += len(lines)
            self.queue.put(lines)

    def wait(self, seconds: float) -> None:
        """Until all is written, or the time is up. `stop` would wait for ever for a reader that has stalled."""
        with self.queue.all_tasks_done:
            self.queue.all_tasks_done.wait_for(lambda: not self.queue.unfinished_tasks, seconds)

    def handle(self, lines: bytes) -> None:  # type: ignore[override]
        self._lost += self._write(lines).count(b"\n")
        self._handled += len(lines)
        count = self.dropped - self._reported
        if count and not self._write(_line(datetime.now(UTC), "warning", "dropped log lines", {"count": count})):
            self._reported += count

    def _write(self, data: bytes) -> bytes:
        """Gives what could not be written: a full disk or a closed pipe must not stop admissions."""
        with suppress(OSError):
            while data:
                data = data[os.write(self._descriptor, data) :]
        return data


WRITER = Writer(_STDERR)


@cache
def configure() -> None:
    """Send all of `logging` here. What a caller passes as `extra` becomes fields."""
    logging.basicConfig(level=logging.INFO, handlers=[_Handler()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("uvicorn").setLevel(logging.WARNING)
    WRITER.start()
    atexit.register(drain)


def note(message: str, fields: dict[str, Any]) -> None:
    """Log from the request path, where `logging` and a write per line would cost as much as the decision."""
    if not _pending:
        asyncio.get_running_loop().call_later(_FLUSH_AFTER, _flush)
    _pending.append((datetime.now(UTC), "info", message, fields))


def drain() -> None:
    """Give the last lines a moment to get out, before the program ends."""
    _flush()
    WRITER.wait(EXIT_WAIT)


def _flush() -> None:
    if _pending:
        WRITER.put(b"".join(starmap(_line, _pending)))
        _pending.clear()


def _line(time: datetime, level: str, message: str, fields: dict[str, Any]) -> bytes:
    entry = {"time": time, "level": level, "message": message, **fields}
    try:
        return orjson.dumps(entry, default=str, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
    except TypeError:  # text that is not Unicode, such as some file names
        return _line(time, level, ascii(message), {key: ascii(value) for key, value in fields.items()})


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {key: value for key, value in vars(record).items() if key not in _NOT_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text may quote the object under review, so only its type and place are kept.
            frames = traceback.extract_tb(error.__traceback__, limit=-20)
            fields["error"] = type(error).__name__
            fields["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        _pending.append((datetime.now(UTC), record.levelname.lower(), record.getMessage().strip(), fields))
        _flush()
