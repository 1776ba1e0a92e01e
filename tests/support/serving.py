"""A real `slicetoll serve` process on loopback, and the certificates and reviews to try on it."""

import base64
import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from prometheus_client.parser import text_string_to_metric_families

from tests.support.process import eventually

SERVE = [sys.executable, "-m", "admission", "serve", "--listen=127.0.0.1", "--port=0", "--probe-port=0"]
# Where the tests themselves run in a pod, the server must not find that cluster.
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")}
JSON = {"Content-Type": "application/json"}


def job(profile="1g.10gb", count=1, queue="team-a", name="train"):
    container = {
        "name": "main",
        "image": "train",
        "resources": {"limits": {f"nvidia.com/mig-{profile}": count}},
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": {"kueue.x-k8s.io/queue-name": queue} if queue else {}},
        "spec": {
            "suspend": True,
            "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
        },
    }


def review_of(obj, **fields):
    request = {
        "uid": str(uuid.uuid4()),
        "operation": "CREATE",
        "namespace": "default",
        "object": obj,
        **fields,
    }
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).encode()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, response):
        return cls(response.status, response.headers, response.read())

    @property
    def response(self):
        assert self.status == 200, self.body
        return json.loads(self.body)["response"]

    @property
    def patch(self):
        return json.loads(base64.b64decode(self.response["patch"]))

    @property
    def cause(self):
        return json.loads(self.body)["message"]


class Server:
    """Started by the constructor; killed at the end of a `with`."""

    def __init__(self, *flags, ca=None, command=SERVE):
        self._folder = Path(tempfile.mkdtemp())
        self.log_file = self._folder / "log"
        with self.log_file.open("wb") as log:
            environment = {**ENVIRONMENT, "TMPDIR": str(self._folder)}
            self.process = subprocess.Popen([*command, *map(str, flags)], stderr=log, env=environment)
        try:
            listening = self.wait_for("listening")
        except BaseException:
            self.__exit__()
            raise
        self.port, self.probe_port = listening["port"], listening["probe_port"]
        self.trust = None
        if listening["tls"]:
            self.trust = ssl.create_default_context(cadata=ca.decode() if ca else self._own_ca())
            self.trust.verify_flags |= ssl.VERIFY_X509_STRICT

    def _own_ca(self):
        made = self.wait_for("made a self-signed certificate")
        return made.get("ca_pem") or Path(made["ca_file"]).read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(60)

    def logged(self, message=None, **fields):
        lines = self.log_file.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        wanted = {"message": message, **fields} if message else fields
        return [entry for entry in entries if wanted.items() <= entry.items()]

    def wait_for(self, message, **fields):
        def found():
            running = self.process.poll() is None
            entries = self.logged(message, **fields)
            if not (entries or running):
                raise RuntimeError(f"the server has exited:\n{self.log_file.read_text()}")
            return entries

        return eventually(found)[-1]

    def connect(self):
        if self.trust:
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.trust, timeout=60)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def open_socket(self):
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        return self.trust.wrap_socket(plain, server_hostname="localhost")

    def post(self, body, path="/mutate-job", headers=JSON):
        return _exchange(self.connect(), "POST", path, body, headers)

    def get(self, path):
        return _exchange(self.connect(), "GET", path)

    def probe(self, path):
        return _exchange(http.client.HTTPConnection("127.0.0.1", self.probe_port, timeout=60), "GET", path)

    def samples(self):
        families = text_string_to_metric_families(self.probe("/metrics").body.decode())
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return sum(s.value for s in self.samples() if s.name == name and labels.items() <= s.labels.items())

    def serial(self):
        """Of the certificate that a new connection is given."""
        with self.open_socket() as connection:
            return int(connection.getpeercert()["serialNumber"], 16)


def _exchange(connection, *request):
    try:
        connection.request(*request)
        return Reply.read(connection.getresponse())
    finally:
        connection.close()


@contextmanager
def silent_api_server(folder):
    """The kubeconfig of an API server that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        kubeconfig = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}}],
            "users": [{"name": "c", "user": {"token": "t"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        yield folder / "kubeconfig"


def head_of(length, path="/mutate-job"):
    """The start of a request, for clients that misbehave on a bare socket."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply.read(response)


@dataclass
class Issued:
    chain: bytes
    key: bytes
    serial: int
    expires: datetime


class Authority:
    """A CA like cert-manager's; with `parent`, an intermediate one."""

    def __init__(self, parent=None):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={uuid.uuid4()}")
        usage = x509.KeyUsage(
            *[False] * 5, key_cert_sign=True, crl_sign=False, encipher_only=False, decipher_only=False
        )
        extensions = [(x509.BasicConstraints(ca=True, path_length=None), True), (usage, True)]
        self.pem = (parent or self).sign(self.name, self.key, extensions, (-9, 999)).public_bytes(Encoding.PEM)
        self.intermediates = self.pem + parent.intermediates if parent else b""

    def sign(self, subject, key, extensions, days):
        start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
        builder = x509.CertificateBuilder(self.name, subject, key.public_key(), x509.random_serial_number(), start, end)
        for extension, critical in (
            *extensions,
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False),
        ):
            builder = builder.add_extension(extension, critical)
        return builder.sign(self.key, SHA256())

    def issue(self, algorithm="ec", key_format=PrivateFormat.PKCS8, days=(-1, 90), encryption=None):
        key = rsa.generate_private_key(65537, 2048) if algorithm == "rsa" else ec.generate_private_key(ec.SECP256R1())
        hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))])
        leaf = self.sign(x509.Name.from_rfc4514_string("CN=leaf"), key, [(hosts, False)], days)
        return Issued(
            leaf.public_bytes(Encoding.PEM) + self.intermediates,
            key.private_bytes(Encoding.PEM, key_format, encryption or NoEncryption()),
            leaf.serial_number,
            leaf.not_valid_after_utc,
        )


class Secret:
    """A Secret as the kubelet mounts it: the files link through `..data`, which is swapped."""

    def __init__(self, folder, issued=None):
        self.folder = folder
        self.files = folder / "tls.crt", folder / "tls.key"
        self.flags = f"--tlscert={self.files[0]}", f"--tlskey={self.files[1]}"
        if issued:
            self.write(issued)

    def write(self, issued):
        data, swap = self.folder / "..data", self.folder / "..data_tmp"
        old = data.resolve() if data.exists() else None
        new = Path(tempfile.mkdtemp(prefix="..", dir=self.folder))
        (new / "tls.crt").write_bytes(issued.chain)
        (new / "tls.key").write_bytes(issued.key)
        swap.symlink_to(new.name)
        swap.replace(data)
        if old:
            shutil.rmtree(old)
        else:
            for file in self.files:
                file.symlink_to(Path("..data", file.name))
        return issued
