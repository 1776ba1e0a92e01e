"""Whether the API server would accept a certificate, and for how long."""

import ssl
from contextlib import suppress
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from admission.diagnosis.findings import Finding, fault, ok

_MOST_NOTICE = timedelta(days=30)


def client_context(authorities: list[x509.Certificate]) -> ssl.SSLContext:
    """Verifies as the API server does. With no CA bundle, that means the system's roots."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if authorities:
        context.load_verify_locations(cadata=b"".join(ca.public_bytes(Encoding.DER) for ca in authorities))
    else:
        context.load_default_certs()
    return context


def handshake(client_side: ssl.SSLContext, server_side: ssl.SSLContext, host: str) -> bytes:
    """Shake hands in memory, and give the server's certificate as DER. Raises ssl.SSLError."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = client_side.wrap_bio(down, up, server_hostname=host)
    server = server_side.wrap_bio(up, down, server_side=True)
    for party in (client, server) * 2:
        with suppress(ssl.SSLWantReadError):
            party.do_handshake()
    client.do_handshake()
    return client.getpeercert(binary_form=True) or b""


def expiry(where: str, leaf: x509.Certificate, authorities: list[x509.Certificate], now: datetime) -> Finding:
    """For a certificate that has been verified."""
    chain = {f"the certificate {where}": leaf}
    # A bundle may keep the CAs of earlier certificates, and earlier copies of this one's.
    if issuers := [ca for ca in authorities if ca.subject == leaf.issuer] or authorities:
        chain["its CA"] = max(issuers, key=lambda ca: ca.not_valid_after_utc)
    for name, certificate in chain.items():
        end = certificate.not_valid_after_utc
        # cert-manager renews with a third of the lifetime left, so at a quarter it is overdue.
        if end - now < min(_MOST_NOTICE, (end - certificate.not_valid_before_utc) / 4):
            return fault(
                f"{name} expires at {end:%Y-%m-%d %H:%M} UTC",
                "renew it; with cert-manager, `kubectl describe certificate` says what holds that up",
            )
    end = min(certificate.not_valid_after_utc for certificate in chain.values())
    return ok(f"the certificate {where} agrees with the CA bundle, and is good until {end:%Y-%m-%d}")
