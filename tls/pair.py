"""Turn a certificate chain and its key into a TLS context, or say why they cannot be served."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509

from tls.policy import DEFAULT_POLICY, Policy


class BadPair(Exception):
    """A certificate and key that must not replace the ones being served."""


@dataclass(frozen=True, slots=True)
class Pair:
    context: ssl.SSLContext
    expires: datetime
    """When the first certificate of the chain to expire does so."""


def load_pair(chain: bytes, key: bytes, now: datetime, policy: Policy = DEFAULT_POLICY) -> Pair:
    """Check PEM bytes and load them into a new context: a failed load would ruin one that is in use."""
    try:
        certificates = x509.load_pem_x509_certificates(chain)
    except (ValueError, x509.InvalidVersion):
        raise BadPair("the certificate is not complete PEM") from None
    leaf = certificates[0]
    # OpenSSL serves a certificate whatever its dates.
    if now > leaf.not_valid_after_utc:
        raise BadPair(f"the certificate expired at {leaf.not_valid_after_utc.isoformat()}")
    if now < leaf.not_valid_before_utc:
        raise BadPair(f"the certificate is not valid before {leaf.not_valid_before_utc.isoformat()}")

    context = policy.server_context()
    with _as_file(chain) as chain_file, _as_file(key) as key_file:
        try:
            context.load_cert_chain(chain_file, key_file, password=_refuse_to_prompt)
        except ssl.SSLError as error:
            raise BadPair(_explain(error)) from None
    # An expired cross-signature is harmless while clients have another path, so it does not count.
    ends = (each.not_valid_after_utc for each in certificates)
    return Pair(context, min(end for end in ends if end >= now))


def _refuse_to_prompt() -> bytes:
    raise BadPair("the key is encrypted")


def _explain(error: ssl.SSLError) -> str:
    if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
        return "the key does not belong to the certificate"
    if error.reason in (None, "BAD_END_LINE"):
        return "the key or the chain is not complete PEM"
    return f"OpenSSL refuses the pair: {error.reason}"


@contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """`ssl` loads only from paths. On Linux the bytes stay in memory, so no disk need be writable."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("pem"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(content)
            yield file.name
