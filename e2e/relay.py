"""A TCP relay on loopback. It stands in for a Service, and for a network that fails."""

import asyncio
import subprocess
import threading
from contextlib import contextmanager, suppress

import yaml

from e2e.harness import ApiError, eventually
from e2e.harness.server import SLICETOLL
from tests.support.serving import job


class Relay:
    """New connections go to the port `target`. Open ones stay where they are, as behind kube-proxy."""

    def __init__(self, target=None):
        self.target = target
        self._open = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._join, "127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Drop every open connection, and give their number."""
        return self._call(self._cut())

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _cut(self):
        tasks = list(self._open)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return len(tasks)

    async def _join(self, from_client, to_client):
        self._open.add(task := asyncio.current_task())
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target)
            await asyncio.gather(_pump(from_client, to_server), _pump(from_server, to_client))
        to_client.close()
        self._open.discard(task)


async def _pump(reader, writer):
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()


@contextmanager
def service(cluster, ca_file):
    """A Relay that the API server calls as slicetoll. It has no target yet."""

    def is_missed():
        try:
            cluster.create(job(), dry_run=True)
        except ApiError as error:
            return relay.url in error.message
        return False

    with Relay(target=0) as relay:
        manifest = subprocess.check_output([*SLICETOLL, "manifests", f"--url={relay.url}", f"--ca-file={ca_file}"])
        try:
            with cluster.temporary(yaml.safe_load(manifest)):
                eventually(is_missed)
                yield relay
        finally:
            relay.target = 0
            relay.cut()
            eventually(lambda: not is_missed())
