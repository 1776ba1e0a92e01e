"""Serve the last good certificate, and follow the files that it came from."""

import ssl
from datetime import UTC, datetime
from pathlib import Path

from tls.pair import BadPair, Pair, load_pair
from tls.policy import DEFAULT_POLICY, Policy


class NoPair(BadPair):
    """A file is not there."""


class Store:
    """Listen with `context`. Each handshake takes the current pair; open connections are never disturbed."""

    def __init__(self, policy: Policy = DEFAULT_POLICY) -> None:
        # Both contexts need it: OpenSSL takes the version from the first, and the suites from the pair's.
        self._policy = policy
        self.current: Pair | None = None
        self._pem: tuple[bytes, bytes] | None = None
        self.context = policy.server_context()
        self.context.sni_callback = self._choose  # Python calls it for clients that send no name too

    def offer(self, chain: bytes, key: bytes) -> bool:
        """Serve this pair from now on. False if it is served already; on BadPair nothing changes."""
        if (chain, key) == self._pem:
            return False
        self.current = load_pair(chain, key, datetime.now(UTC), self._policy)
        self._pem = chain, key
        return True

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> int | None:
        if self.current is None:
            return ssl.ALERT_DESCRIPTION_INTERNAL_ERROR
        connection.context = self.current.context
        return None


def read_pair(chain_file: Path, key_file: Path) -> tuple[bytes, bytes]:
    """Both files as they were at one moment, even while the kubelet swaps the folder that they link to."""
    try:
        chain = chain_file.read_bytes()
        while True:
            key, before, chain = key_file.read_bytes(), chain, chain_file.read_bytes()
            if chain == before:
                return chain, key
    except OSError as error:
        fault = NoPair if isinstance(error, FileNotFoundError) else BadPair
        raise fault(f"{error.filename}: {error.strerror}") from None
