"""Certificates and failures as the real API server meets them."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.kueue import QUOTA
from e2e.relay import service
from tests.support.serving import Authority, Secret, Server, job

pytestmark = pytest.mark.local

CA = Authority()


@pytest.fixture(scope="module")
def relay(cluster, tmp_path_factory):
    ca_file = tmp_path_factory.mktemp("ca") / "ca.crt"
    ca_file.write_bytes(CA.pem)
    with service(cluster, ca_file) as relay:
        yield relay


@pytest.fixture
def secret(tmp_path):
    return Secret(tmp_path)


@pytest.fixture
def serve(relay, secret):
    with ExitStack() as stack:

        def start(*flags):
            server = stack.enter_context(Server(*secret.flags, *flags, ca=CA.pem))
            relay.target = server.port
            return server

        yield start


def is_admitted_afresh(cluster, relay):
    """Over a new connection, since a pooled one would hide a bad certificate."""
    relay.cut()
    # Again, in case the API server tries a connection that it has not yet seen die.
    return QUOTA in str(eventually(lambda: cluster.create(job(), dry_run=True))["spec"])


def test_the_api_server_takes_each_good_certificate_and_never_meets_a_bad_one(cluster, relay, serve, secret):
    server = serve()
    with pytest.raises(ApiError, match="failed calling webhook"):
        cluster.create(job(), dry_run=True)

    for good in (CA.issue("rsa", days=(-1, 30)), Authority(CA).issue("ec", days=(-1, 60))):
        secret.write(good)
        server.wait_for("serving a new certificate", expires=f"{good.expires:%Y-%m-%dT%H:%M:%SZ}")
        assert is_admitted_afresh(cluster, relay)

    mismatched = replace(good, key=CA.issue().key)
    for bad, cause in ((CA.issue(days=(-2, -1)), "expired at"), (mismatched, "does not belong")):
        secret.write(bad)
        eventually(lambda cause=cause: cause in server.log_file.read_text())
        assert is_admitted_afresh(cluster, relay)


def test_the_user_is_told_why_the_settings_are_unusable(cluster, serve, secret, tmp_path):
    secret.write(CA.issue())
    (tmp_path / "settings.yaml").write_text("backned: dra")
    serve("--config", tmp_path / "settings.yaml", "--keep-running")
    done = cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=job(), check=False)
    assert "settings.yaml:1:1: backned: unknown key" in done.stderr
