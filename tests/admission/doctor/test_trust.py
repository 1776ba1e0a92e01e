import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519

from admission.diagnosis.findings import Status
from admission.doctor import trust
from tls.pair import load_pair
from tls.selfsign import self_sign

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def certificate(lifetime, left, issuer="ca", subject="ca"):
    key, end = ed25519.Ed25519PrivateKey.generate(), NOW + timedelta(days=left)
    names = (x509.Name.from_rfc4514_string(f"CN={name}") for name in (issuer, subject))
    return x509.CertificateBuilder(*names, key.public_key(), 1, end - timedelta(days=lifetime), end).sign(key, None)


@pytest.mark.parametrize(
    ("lifetime", "left", "status"),
    [(90, 29, Status.OK), (90, 22, Status.FAULT), (1, 0.5, Status.OK), (3650, 31, Status.OK), (3650, 29, Status.FAULT)],
)
def test_a_certificate_is_near_expiry_once_its_renewal_is_overdue(lifetime, left, status):
    leaf = certificate(lifetime, left, subject="leaf")
    assert trust.expiry("here", leaf, [certificate(3650, 3000)], NOW).status == status


def test_a_ca_near_expiry_is_a_fault_unless_the_bundle_holds_its_renewal():
    leaf, ending = certificate(90, 80, subject="leaf"), certificate(3650, 3)
    stranger = certificate(3650, 3000, "other", "other")
    assert trust.expiry("here", leaf, [ending, stranger], NOW).cause == "its CA expires at 2030-01-04 00:00 UTC"
    assert trust.expiry("here", leaf, [ending, certificate(3650, 3000)], NOW).status == Status.OK


def test_a_certificate_is_good_for_its_own_name_alone():
    pair = self_sign(["slicetoll.a.svc"])
    client = trust.client_context(x509.load_pem_x509_certificates(pair.ca))
    server = load_pair(pair.certificate, pair.key, datetime.now(UTC)).context
    assert trust.handshake(client, server, "slicetoll.a.svc") == ssl.PEM_cert_to_DER_cert(pair.certificate.decode())
    with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
        trust.handshake(client, server, "slicetoll.b.svc")
