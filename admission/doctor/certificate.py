"""Get at the server's certificate: in its Secret, or by a handshake where the webhooks name a URL."""

import asyncio
import ssl
from base64 import b64decode
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from urllib.parse import urlsplit

from cryptography import x509

from admission.cluster.reader import Reader
from admission.diagnosis.findings import Finding, fault, unchecked
from admission.doctor import trust
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import manifests
from admission.inventory.webhooks import Webhooks
from admission.observe.installed import mounted
from handlers.kube.unstructured import text
from tls.pair import BadPair, load_pair

_SECRETS = manifests("Secret", "", ("v1",), "secrets")
_TIMEOUT = 10
_INJECT = "see that cert-manager's cainjector runs; for a server at a URL, register it again with its --ca-file"
_ISSUE = "see why with `kubectl describe certificate slicetoll`; cert-manager replaces a Secret that is deleted"


async def certificate(snapshot: Snapshot, reader: Reader, _namespace: str) -> AsyncIterator[Finding]:
    found = snapshot.webhooks
    clients = [webhook["clientConfig"] for webhook in found.webhooks]
    for server, bundle in dict.fromkeys((urlsplit(text(c, "url")).netloc, text(c, "caBundle")) for c in clients):
        yield await _check(reader, found, server, bundle)


async def _check(reader: Reader, found: Webhooks, server: str, bundle: str) -> Finding:
    if not bundle and not server:
        return fault("the CA bundle is empty", _INJECT)
    try:
        authorities = x509.load_pem_x509_certificates(b64decode(bundle)) if bundle else []
    except (ValueError, x509.InvalidVersion):
        return fault("the CA bundle is not PEM certificates", _INJECT)
    client, now = trust.client_context(authorities), datetime.now(UTC)
    secret = "" if server else await mounted(reader, found, "secret")
    where = f"at {server}" if server else f"in Secret {found.namespace}/{secret}"
    try:
        leaf = await (_served(client, server) if server else _stored(client, reader, found, secret, now))
    except BadPair as error:
        return fault(f"there is no usable certificate {where}: {error}", _ISSUE)
    except ssl.SSLCertVerificationError as error:
        return fault(
            f"the API server would not trust the certificate {where}: {error.verify_message}",
            f"renew a certificate that has expired or is for another name; for a stale CA bundle, {_INJECT}",
        )
    except (OSError, ValueError) as error:  # ValueError: a port or a host name that cannot be
        return unchecked(
            f"no TLS handshake {where}: {str(error) or 'timed out'}",
            "start the server, or run this from where it can be reached",
        )
    return trust.expiry(where, x509.load_der_x509_certificate(leaf), authorities, now)


async def _served(client: ssl.SSLContext, server: str) -> bytes:
    address = urlsplit(f"//{server}")
    async with asyncio.timeout(_TIMEOUT):
        _, writer = await asyncio.open_connection(address.hostname, address.port or 443, ssl=client)
    leaf: bytes = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    writer.transport.abort()
    return leaf


async def _stored(client: ssl.SSLContext, reader: Reader, found: Webhooks, name: str, now: datetime) -> bytes:
    if (secret := await reader.get(_SECRETS, name, found.namespace)) is None:
        raise BadPair("the Secret does not exist")
    chain, key = (b64decode(secret.get("data", {}).get(file) or "") for file in ("tls.crt", "tls.key"))
    host = "{name}.{namespace}.svc".format_map(found.service)
    return trust.handshake(client, load_pair(chain, key, now).context, host)
