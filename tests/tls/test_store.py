"""Loading, checking and swapping certificates, with real handshakes in memory."""

import ssl
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, PrivateFormat

from tests.support.serving import Authority, Secret
from tls.pair import BadPair, load_pair
from tls.selfsign import self_sign
from tls.store import Store, read_pair

CA = Authority()


def handshake(store, ca=CA.pem, host="localhost", versions=None):
    """The client's end of a finished handshake."""
    trust = ssl.create_default_context(cadata=ca.decode())
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    if versions:
        trust.set_ciphers("ALL:@SECLEVEL=0")
        trust.minimum_version = trust.maximum_version = versions
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = trust.wrap_bio(down, up, server_hostname=host)
    server = store.context.wrap_bio(up, down, server_side=True)
    for end in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return client


def serial(store, **options):
    return int(handshake(store, **options).getpeercert()["serialNumber"], 16)


def holding(issued):
    store = Store()
    store.offer(issued.chain, issued.key)
    return store


@pytest.mark.parametrize("algorithm", ["rsa", "ec"])
@pytest.mark.parametrize("key_format", [PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8], ids=str)
def test_a_key_of_any_usual_form_replaces_an_ec_key(algorithm, key_format):
    store, issued = holding(CA.issue()), CA.issue(algorithm, key_format)
    assert store.offer(issued.chain, issued.key)
    assert serial(store) == issued.serial


def test_intermediates_are_sent_with_the_leaf():
    issued = Authority(Authority(CA)).issue()
    assert serial(holding(issued)) == issued.serial


def test_a_chain_expires_with_its_first_certificate_to_do_so():
    issued = Authority(CA).issue(days=(-1, 5000))
    assert load_pair(issued.chain, issued.key, datetime.now(UTC)).expires < issued.expires


def test_a_client_that_sends_no_name_gets_the_certificate():
    issued = CA.issue()
    assert serial(holding(issued), host="127.0.0.1") == issued.serial


def test_the_same_pair_is_not_loaded_again():
    issued = CA.issue()
    assert not holding(issued).offer(issued.chain, issued.key)


def test_a_handshake_fails_while_there_is_no_certificate():
    with pytest.raises(ssl.SSLError):
        handshake(Store())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_2_is_the_oldest_version():
    store = holding(CA.issue())
    assert handshake(store, versions=ssl.TLSVersion.TLSv1_2).version() == "TLSv1.2"
    with pytest.raises(ssl.SSLError, match="UNSUPPORTED_PROTOCOL"):
        handshake(store, versions=ssl.TLSVersion.TLSv1_1)


GOOD, CHAINED = CA.issue(), Authority(CA).issue()
BAD = {
    "another key": (replace(GOOD, key=CA.issue().key), "does not belong"),
    "a key of another type": (replace(GOOD, key=CA.issue("rsa").key), "does not belong"),
    "expired": (CA.issue(days=(-2, -1)), "expired at"),
    "not valid yet": (CA.issue(days=(1, 2)), "not valid before"),
    "half a certificate": (replace(GOOD, chain=GOOD.chain[:300]), "not complete PEM"),
    "half an intermediate": (replace(CHAINED, chain=CHAINED.chain[:-200]), "not complete PEM"),
    "half a key": (replace(GOOD, key=GOOD.key[:100]), "not complete PEM"),
    "empty files": (replace(GOOD, chain=b"", key=b""), "not complete PEM"),
    "swapped files": (replace(GOOD, chain=GOOD.key, key=GOOD.chain), "not complete PEM"),
    "an encrypted key": (CA.issue(encryption=BestAvailableEncryption(b"secret")), "encrypted"),
}


@pytest.mark.parametrize(("bad", "cause"), BAD.values(), ids=BAD)
def test_a_bad_pair_is_named_and_leaves_the_last_good_one(bad, cause):
    good = CA.issue()
    store = holding(good)
    with pytest.raises(BadPair, match=cause):
        store.offer(bad.chain, bad.key)
    assert serial(store) == good.serial


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadPair, match=r"tls\.crt: No such file"):
        read_pair(*Secret(tmp_path).files)


def test_files_read_during_swaps_are_never_a_mixed_pair(tmp_path):
    pairs = [CA.issue() for _ in range(200)]
    secret = Secret(tmp_path, pairs[0])
    kubelet = threading.Thread(target=lambda: [secret.write(pair) for pair in pairs])
    kubelet.start()
    seen = set()
    while kubelet.is_alive() or not seen:
        with suppress(BadPair):  # the old folder went between following the link and opening the file
            seen.add(read_pair(*secret.files))
    assert seen <= {(pair.chain, pair.key) for pair in pairs}


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1", "slicetoll.kueue-system.svc"])
def test_a_self_signed_certificate_is_trusted_for_its_hosts_alone(host):
    made, store = self_sign([host]), Store()
    store.offer(made.certificate, made.key)
    assert handshake(store, made.ca, host).version() == "TLSv1.3"
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(store, made.ca, "other.example")
