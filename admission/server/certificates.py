"""Keep a certificate in the server's store, and report on it."""

import asyncio
import logging
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from admission.server import metrics
from tls.store import NoPair, Store, read_pair

POLL = 1.0

log = logging.getLogger(__name__)


async def follow(store: Store, chain_file: Path, key_file: Path) -> None:
    """Poll the contents: the kubelet's swap changes neither the links' times nor their inodes."""
    reported = ""
    while True:
        try:
            _serve(store, *read_pair(chain_file, key_file))
            reported = ""
        except Exception as error:  # whatever the files hold, the next look may find them mended
            if store.current or not isinstance(error, NoPair):  # a Secret that is yet to be issued is no fault
                metrics.CERTIFICATE_ERRORS.inc()
            if str(error) != reported:
                reported = str(error)
                message = "keeping the last good certificate" if store.current else "waiting for a certificate"
                log.warning(message, extra={"cause": reported, "file": chain_file})
        await asyncio.sleep(POLL)


def serve_self_signed(store: Store, host: str, stack: AsyncExitStack) -> None:
    """Self-sign. The CA's file lasts as long as `stack`."""
    from tls.selfsign import self_sign  # a server that is given a certificate is spared its memory

    made = self_sign(["localhost", "127.0.0.1", "::1", host])
    _serve(store, made.certificate, made.key)
    where = {"ca_pem": made.ca.decode()}
    for parent in (None, "/dev/shm"):  # the second is writable in a container with a read-only root
        with suppress(OSError):
            folder = tempfile.TemporaryDirectory(prefix="slicetoll-", dir=parent, ignore_cleanup_errors=True)
            ca_file = Path(stack.enter_context(folder), "ca.crt")
            ca_file.write_bytes(made.ca)
            where = {"ca_file": str(ca_file)}
            break
    log.info("made a self-signed certificate", extra=where)


def _serve(store: Store, chain: bytes, key: bytes) -> None:
    if store.offer(chain, key) and store.current:
        metrics.CERTIFICATE_EXPIRY.set(store.current.expires.timestamp())
        log.info("serving a new certificate", extra={"expires": store.current.expires})
