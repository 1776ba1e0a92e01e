"""The TLS versions and cipher suites that a server allows, under the names that Go gives them.

As in Go, the suites apply to TLS 1.2 and below. Those of TLS 1.3 may be named, and are always all on.
"""

import ssl
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

VERSIONS = {
    "VersionTLS10": ssl.TLSVersion.TLSv1,
    "VersionTLS11": ssl.TLSVersion.TLSv1_1,
    "VersionTLS12": ssl.TLSVersion.TLSv1_2,
    "VersionTLS13": ssl.TLSVersion.TLSv1_3,
}
TLS13_SUITES = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
OPENSSL_NAMES = {
    **{
        f"TLS_ECDHE_{key}_WITH_{go}": f"ECDHE-{key}-{openssl}"
        for key in ("ECDSA", "RSA")
        for go, openssl in {
            "AES_128_GCM_SHA256": "AES128-GCM-SHA256",
            "AES_256_GCM_SHA384": "AES256-GCM-SHA384",
            "CHACHA20_POLY1305_SHA256": "CHACHA20-POLY1305",
            "CHACHA20_POLY1305": "CHACHA20-POLY1305",
            "AES_128_CBC_SHA256": "AES128-SHA256",
            "AES_128_CBC_SHA": "AES128-SHA",
            "AES_256_CBC_SHA": "AES256-SHA",
            "RC4_128_SHA": "RC4-SHA",
        }.items()
    },
    "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA": "ECDHE-RSA-DES-CBC3-SHA",
    "TLS_RSA_WITH_AES_128_GCM_SHA256": "AES128-GCM-SHA256",
    "TLS_RSA_WITH_AES_256_GCM_SHA384": "AES256-GCM-SHA384",
    "TLS_RSA_WITH_AES_128_CBC_SHA256": "AES128-SHA256",
    "TLS_RSA_WITH_AES_128_CBC_SHA": "AES128-SHA",
    "TLS_RSA_WITH_AES_256_CBC_SHA": "AES256-SHA",
    "TLS_RSA_WITH_3DES_EDE_CBC_SHA": "DES-CBC3-SHA",
    "TLS_RSA_WITH_RC4_128_SHA": "RC4-SHA",
}
"""For the suites of TLS 1.2 and below. Most builds of OpenSSL lack RC4 and 3DES, and pass over them."""


class BadPolicy(Exception):
    """Cipher suites that cannot be served."""


@dataclass(frozen=True, slots=True)
class Policy:
    min_version: ssl.TLSVersion = ssl.TLSVersion.TLSv1_2
    ciphers: str = ""
    """In OpenSSL's syntax. Empty for Python's defaults."""

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of TLS 1.0 and 1.1
            context.minimum_version = self.min_version
        if self.ciphers:
            context.set_ciphers(self.ciphers)
        return context


DEFAULT_POLICY = Policy()


def parse_policy(min_version: str, suites: Sequence[str]) -> Policy:
    """`min_version` is a key of VERSIONS. No `suites` means the defaults. Raises BadPolicy."""
    for suite in suites:
        if suite not in OPENSSL_NAMES and suite not in TLS13_SUITES:
            raise BadPolicy(f"{suite[:80]!r} is not Go's name for a suite, like TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
    version = VERSIONS[min_version]
    names = [OPENSSL_NAMES[suite] for suite in suites if suite in OPENSSL_NAMES]
    if version == ssl.TLSVersion.TLSv1_3 or (suites and not names):  # older versions are left with no suite
        return Policy(ssl.TLSVersion.TLSv1_3)
    if version < ssl.TLSVersion.TLSv1_2:
        # These versions sign with SHA-1, which OpenSSL allows at level 0 alone.
        names = [*(names or ["ECDHE+AESGCM", "ECDHE+CHACHA20", "ECDHE+AES+SHA1"]), "@SECLEVEL=0"]
    policy = Policy(version, ":".join(names))
    with suppress(ssl.SSLError):
        policy.server_context()
        return policy
    raise BadPolicy(f"{ssl.OPENSSL_VERSION} has none of these suites")
