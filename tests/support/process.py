"""Start programs on loopback, and wait for things without sleeping blindly."""

import os
import random
import socket
import subprocess
import time
from pathlib import Path

_PORT_LOCKS, _MOST_PORT_LOCKS = [], 64


def eventually(check, timeout=60, interval=0.05):
    """Call `check` until it gives something true, and give that. A failed assertion counts as not yet."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes the port of a server that restarts.

    Until its server listens, the TCP port looks free to other test processes. So the UDP port of the same number is
    held as a lock, for the latest few.
    """
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket(type=socket.SOCK_DGRAM) as lock, socket.socket() as probe:
            try:
                lock.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            _PORT_LOCKS.append(lock.detach())
        if len(_PORT_LOCKS) > _MOST_PORT_LOCKS:
            os.close(_PORT_LOCKS.pop(0))
        return port


class Process:
    """A program that writes to a log file and can be started again. As a context manager, it runs."""

    def __init__(self, args, log_file, env=None):
        self.args = [str(arg) for arg in args]
        self._log_file = Path(log_file)
        self._env = os.environ | (env or {})
        self._child = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    @property
    def pid(self):
        return self._child.pid

    @property
    def log(self):
        return self._log_file.read_text(errors="replace")

    def start(self):
        with self._log_file.open("ab") as log:
            self._child = subprocess.Popen(self.args, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._env)

    def terminate(self):
        """Send SIGTERM, wait, and give the exit code."""
        self._child.terminate()
        return self._child.wait(60)

    def kill(self):
        if self._child:
            self._child.kill()
            self._child.wait()

    def wait_until(self, ready, timeout=120):
        """`eventually(ready)`, but a connection error is not yet, and the program's exit ends the wait."""

        def check():
            if self._child.poll() is not None:
                raise RuntimeError(f"{self.args[0]} exited with {self._child.returncode}")
            try:
                return ready()
            except OSError as error:
                raise AssertionError(error) from error

        try:
            return eventually(check, timeout)
        except (AssertionError, RuntimeError) as error:
            error.add_note(f"The end of {self._log_file.name}:\n{self.log[-3000:]}")
            raise
