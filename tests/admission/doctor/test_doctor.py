import ssl
from datetime import UTC, datetime, timedelta

import click
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ed25519

from admission.doctor import trust
from admission.doctor.checks import registration
from admission.doctor.checks.registration import Registration
from admission.doctor.findings import Status, fault, is_healthy, lines, ok, unchecked, warning
from admission.registration.webhooks import configuration
from handlers import Context, Settings
from tls.pair import load_pair
from tls.selfsign import self_sign

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def certificate(lifetime, left, issuer="ca", subject="ca"):
    key, end = ed25519.Ed25519PrivateKey.generate(), NOW + timedelta(days=left)
    names = (x509.Name.from_rfc4514_string(f"CN={name}") for name in (issuer, subject))
    return x509.CertificateBuilder(*names, key.public_key(), 1, end - timedelta(days=lifetime), end).sign(key, None)


def kueues(name="kueue-mutating-webhook-configuration", namespace="kueue-system"):
    webhook = {"name": "mclusterqueue.kb.io", "clientConfig": {"service": {"namespace": namespace}}}
    return {"metadata": {"name": name}, "webhooks": [webhook]}


def judged(check, *configurations):
    (finding,) = check(Registration(list(configurations)), Context())
    return finding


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
    assert trust.expiry("here", leaf, [ending, stranger], NOW).summary == "its CA expires at 2030-01-04 00:00 UTC"
    assert trust.expiry("here", leaf, [ending, certificate(3650, 3000)], NOW).status == Status.OK


def test_a_certificate_is_good_for_its_own_name_alone():
    pair = self_sign(["slicetoll.a.svc"])
    client = trust.client_context(x509.load_pem_x509_certificates(pair.ca))
    server = load_pair(pair.certificate, pair.key, datetime.now(UTC)).context
    assert trust.handshake(client, server, "slicetoll.a.svc") == ssl.PEM_cert_to_DER_cert(pair.certificate.decode())
    with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
        trust.handshake(client, server, "slicetoll.b.svc")


def test_the_name_that_is_suggested_sorts_after_kueues():
    finding = judged(registration.order, configuration(Context()), kueues("team-kueue"))
    assert "--name team-kueue-slicetoll`" in finding.remedy
    renamed = configuration(Context(), name="team-kueue-slicetoll")
    assert judged(registration.order, renamed, kueues("team-kueue")).status == Status.OK


def test_two_registrations_are_a_fault():
    finding = judged(registration.registered, configuration(Context(), name="z"), configuration(Context()))
    assert (finding.status, finding.summary) == (Status.FAULT, "slicetoll is registered more than once: slicetoll, z")


def test_the_rules_are_judged_for_the_namespaces_that_are_in_use():
    ours = configuration(Context(), namespace="gpu", kueue_namespace="queues")
    assert judged(registration.rules, ours, kueues(namespace="queues")).status == Status.OK
    assert judged(registration.rules, ours, kueues()).status == Status.FAULT


def test_webhooks_left_from_another_back_end_or_sent_astray_are_named():
    ours = configuration(Context(Settings(backend="dra")), url="https://example.com")
    ours["webhooks"][0]["clientConfig"]["url"] = "https://example.com/mutate"
    details = judged(registration.rules, ours).details
    assert details[0].startswith("not in the settings: workloads.")
    assert details[1] == f"other path: {ours['webhooks'][0]['name']}"


@pytest.mark.parametrize(("make", "healthy"), [(warning, True), (unchecked, False), (fault, False)])
def test_only_a_warning_leaves_a_cluster_healthy(make, healthy):
    assert is_healthy({"a": [ok("fine")], "b": [make("so", "mend it")]}) == healthy


def test_the_report_lines_up_and_keeps_control_characters_from_the_terminal():
    report = {"quota": [ok("fine")], "dry-run": [fault("no\x1b[2J", "mend\nit", ["one"])], "unused": []}
    assert [click.unstyle(line) for line in lines(report)] == [
        "OK         quota    fine",
        r"FAULT      dry-run  no\x1b[2J",
        "                    - one",
        r"                    Remedy: mend\nit",
        "",
        "OK: 1   WARNING: 0   UNCHECKED: 0   FAULT: 1",
    ]
