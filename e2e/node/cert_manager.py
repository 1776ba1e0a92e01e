"""A stand-in for cert-manager, of which no registry has a build.

It does what `make install` relies on. A Certificate with no Secret gets one, with a new key, signed as its Issuer
says; and a webhook configuration gets the CA of the Certificate that its annotation names.
"""

from base64 import b64decode, b64encode
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from e2e.harness import ApiError

READY = {"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Ready"}]}}


@contextmanager
def cert_manager(cluster):
    stopped = Event()

    def reconcile():
        while not stopped.wait(1):
            for kind, step in (("Certificate", _issue), ("MutatingWebhookConfiguration", _inject)):
                for obj in cluster.list(kind):
                    with suppress(ApiError):  # what it needs is not there yet, or has just changed
                        step(cluster, obj)

    thread = Thread(target=reconcile)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _issue(cluster, certificate):
    spec, namespace = certificate["spec"], certificate["metadata"]["namespace"]
    if not cluster.find("Secret", spec["secretName"], namespace):
        issuer = cluster.get("Issuer", spec["issuerRef"]["name"], namespace)["spec"]
        ca = cluster.get("Secret", issuer["ca"]["secretName"], namespace)["data"] if "ca" in issuer else None
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": spec["secretName"]}}
        cluster.create(secret | {"type": "kubernetes.io/tls", "data": _sign(spec, ca)}, namespace)
    if "status" not in certificate:
        cluster.patch(certificate, READY, "status")


def _sign(spec, ca):
    """A Secret's data. `ca` is that of the CA's Secret, or None for a certificate that signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, spec.get("commonName") or spec["dnsNames"][0])])
    issuer = x509.load_pem_x509_certificate(b64decode(ca["tls.crt"])).subject if ca else subject
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now)
        .not_valid_after(now + timedelta(days=90))
        .add_extension(x509.BasicConstraints(ca=spec.get("isCA", False), path_length=None), critical=True)
    )
    if names := spec.get("dnsNames"):
        builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, names)), critical=False)
    signed = builder.sign(load_pem_private_key(b64decode(ca["tls.key"]), None) if ca else key, hashes.SHA256())
    cert = b64encode(signed.public_bytes(Encoding.PEM)).decode()
    private = b64encode(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())).decode()
    return {"tls.crt": cert, "tls.key": private, "ca.crt": ca["tls.crt"] if ca else cert}


def _inject(cluster, configuration):
    if not (source := configuration["metadata"].get("annotations", {}).get("cert-manager.io/inject-ca-from")):
        return
    namespace, name = source.split("/")
    secret = cluster.get("Secret", cluster.get("Certificate", name, namespace)["spec"]["secretName"], namespace)
    clients = [webhook["clientConfig"] for webhook in configuration.get("webhooks", ())]
    if any(client.get("caBundle") != secret["data"]["ca.crt"] for client in clients):
        for client in clients:
            client["caBundle"] = secret["data"]["ca.crt"]
        cluster.replace(configuration, fieldManager="cert-manager-cainjector")
