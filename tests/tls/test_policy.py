"""--tls-min-version and --tls-cipher-suites, by real handshakes with a real server."""

import socket
import ssl
import subprocess
from ssl import TLSVersion

import pytest

from tests.support.process import eventually
from tests.support.serving import ENVIRONMENT, SERVE, Authority, Secret, Server
from tls.policy import OPENSSL_NAMES, parse_policy

pytestmark = pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")

CA = Authority()
ALL_VERSIONS = (TLSVersion.TLSv1, TLSVersion.TLSv1_1, TLSVersion.TLSv1_2, TLSVersion.TLSv1_3)


def client(version, ciphers="ALL"):
    context = ssl.create_default_context(cadata=CA.pem.decode())
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    return context


def connects(server, context):
    with socket.create_connection(("127.0.0.1", server.port), 60) as plain:
        try:
            context.wrap_socket(plain, server_hostname="localhost").close()
        except (ssl.SSLError, ConnectionResetError):
            return False
    return True


def versions(server):
    return tuple(version for version in ALL_VERSIONS if connects(server, client(version)))


def tls12_suites(server):
    offered = (each["name"] for each in client(TLSVersion.TLSv1_2, "ECDHE:kRSA").get_ciphers())
    return {
        name for name in offered if not name.startswith("TLS_") and connects(server, client(TLSVersion.TLSv1_2, name))
    }


def rotate(server, secret, algorithm):
    issued = secret.write(CA.issue(algorithm))
    eventually(lambda: server.serial() == issued.serial)


@pytest.mark.parametrize(
    ("flag", "allowed"),
    [
        ("--tls-min-version=VersionTLS10", ALL_VERSIONS),
        ("--tls-cipher-suites=", ALL_VERSIONS[2:]),
        ("--tls-min-version=VersionTLS13", ALL_VERSIONS[3:]),
    ],
)
def test_the_oldest_version_holds_before_and_after_a_rotation(tmp_path, flag, allowed):
    secret = Secret(tmp_path, CA.issue())
    with Server(*secret.flags, flag, ca=CA.pem) as server:
        server.wait_for("serving a new certificate")
        assert versions(server) == allowed
        rotate(server, secret, "rsa")
        assert versions(server) == allowed


def test_only_the_named_suites_are_served_before_and_after_a_rotation(tmp_path):
    secret = Secret(tmp_path, CA.issue())
    flags = (
        "--tls-min-version=VersionTLS12",
        "--tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
        "--tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_RSA_WITH_AES_128_CBC_SHA",
        "--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA256",
    )
    with Server(*secret.flags, *flags, ca=CA.pem) as server:
        server.wait_for("serving a new certificate")
        assert tls12_suites(server) == {"ECDHE-ECDSA-CHACHA20-POLY1305"}
        rotate(server, secret, "rsa")
        assert tls12_suites(server) == {"ECDHE-RSA-AES256-GCM-SHA384", "AES128-SHA", "AES128-SHA256"}
        assert versions(server) == ALL_VERSIONS[2:]


def test_naming_only_suites_of_tls_13_leaves_no_older_version():
    context = parse_policy("VersionTLS12", ["TLS_AES_256_GCM_SHA384"]).server_context()
    assert context.minimum_version == TLSVersion.TLSv1_3


@pytest.mark.parametrize("suite", [name for name in OPENSSL_NAMES if "RC4" not in name and "3DES" not in name])
def test_each_name_selects_the_one_suite_that_it_describes(suite):
    [found] = (c for c in parse_policy("VersionTLS12", [suite]).server_context().get_ciphers() if c["kea"] != "kx-any")
    exchange = "ECDHE_" * (found["kea"] == "kx-ecdhe") + found["auth"].removeprefix("auth-")
    assert suite.startswith(f"TLS_{exchange}_WITH_{found['symmetric']}".upper().replace("-", "_"))
    assert found["aead"] or suite.endswith(found["digest"].upper().removesuffix("1"))


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--tls-min-version=1.2", "VersionTLS12"), ("--tls-cipher-suites=AES128-SHA", "'AES128-SHA' is not Go's name")],
)
def test_an_unknown_name_is_refused(flag, cause):
    done = subprocess.run([*SERVE, "--check", flag], capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 2
    assert cause in done.stderr
