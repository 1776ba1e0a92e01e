"""The frameworks' operators, and Volcano's scheduler, as plain processes beside the local control plane.

The programs are in the folder that SLICETOLL_E2E_OPERATORS names, under their names in `PROGRAMS`. Their CRDs and
webhook configurations come from their releases' manifests in SLICETOLL_E2E_CRDS. Several listen on every address, at
ports that no flag moves, so they run only where the network leads nowhere: see `make e2e-operators`.
"""

import os
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

import yaml

from e2e.harness.pki import write_certificate
from e2e.harness.upstream import upstream
from tests.support.process import Process, free_port

FOLDER = os.environ.get("SLICETOLL_E2E_OPERATORS")
NAMESPACE = "operators"
SPARK_ENV = {
    "SPARK_HOME": f"{FOLDER}/spark",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # it only ever starts up
}
_SECRET = "webhook-certificate"
_CERTIFICATES = "k8s-webhook-server/serving-certs"  # where controller-runtime looks, under TMPDIR
_NO_PROBE = "--health-probe-bind-address=0"
_EVERYTHING = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]


class Program(NamedTuple):
    commands: Callable
    """Gives the arguments of each of its processes, for a `_Site`."""
    service: str = ""
    """The Service that its webhook configurations name."""
    port: int = 0
    """Of its webhooks, if that is fixed."""


class _Site(NamedTuple):
    cluster: object
    folder: Path
    port: int
    stack: ExitStack


def _configured(group, certificates):
    """For the operators that read a Configuration like Kueue's."""

    def commands(site):
        configuration = {
            "apiVersion": f"config.{group}/v1alpha1",
            "kind": "Configuration",
            "webhook": {"host": "127.0.0.1", "port": site.port, "certDir": str(site.folder / _CERTIFICATES)},
            "health": {"healthProbeBindAddress": "0"},
            "metrics": {"bindAddress": "0"},
            "leaderElection": {"leaderElect": False},
            certificates: {"enable": False},
        }
        if certificates == "certManagement":  # Trainer has no such setting
            del configuration["webhook"]["certDir"]
        file = site.folder / f"{group}.yaml"
        file.write_text(yaml.safe_dump(configuration))
        return [[f"--config={file}"]]

    return commands


def _mpi_operator(site):
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    site.stack.callback(site.cluster.delete, lease | {"metadata": {"name": "mpi-operator", "namespace": NAMESPACE}})
    return [[f"--lock-namespace={NAMESPACE}", "--kube-api-qps=500", "--kube-api-burst=500"]]


def _training_operator(site):
    """Its MPIJob is left off: Kueue does not know that one, and it shares a name with the MPI Operator's."""
    awaited = Path("/tmp", _CERTIFICATES, "tls.crt")  # it reads its pair under TMPDIR, but waits for this file
    if not awaited.exists():
        awaited.parent.mkdir(parents=True, exist_ok=True)
        awaited.touch()
        site.stack.callback(awaited.unlink)
    kinds = [f"--enable-scheme={name}job" for name in ("pytorch", "tf", "xgboost", "paddle", "jax")]
    webhooks = [f"--webhook-server-port={site.port}", f"--webhook-secret-name={_SECRET}"]
    return [[*kinds, *webhooks, "--metrics-bind-address=0", _NO_PROBE, "--kube-api-qps=500"]]


def _kuberay(site):
    return [["--enable-leader-election=false", "--metrics-addr=0", _NO_PROBE]]


def _app_wrapper(site):
    settings = {
        "certManagement": {"certificateDir": str(site.folder / _CERTIFICATES), "webhookSecretName": _SECRET},
        "controllerManager": {"metrics": {"bindAddress": "0"}, "health": {"bindAddress": "0"}},
    }
    head = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "appwrapper", "namespace": NAMESPACE}}
    site.stack.enter_context(site.cluster.temporary(head | {"data": {"config.yaml": yaml.safe_dump(settings)}}))
    return [["--config=appwrapper"]]


def _spark_operator(site):
    webhooks = [f"--webhook-port={site.port}", f"--webhook-cert-dir={site.folder}/spark", "--enable-cert-manager"]
    secret = [f"--webhook-secret-name={_SECRET}", f"--webhook-secret-namespace={NAMESPACE}"]
    return [["controller", "start", _NO_PROBE], ["webhook", "start", _NO_PROBE, *webhooks, *secret]]


def _volcano(site):
    """With the plugins that its chart turns on."""
    tiers = ("priority gang conformance", "overcommit drf predicates proportion nodeorder binpack")
    plugins = [{"plugins": [{"name": name} for name in tier.split()]} for tier in tiers]
    file = site.folder / "volcano/scheduler.yaml"
    file.parent.mkdir()  # it reads the file again after any write to its folder, as to its own log
    file.write_text(yaml.safe_dump({"actions": "enqueue, allocate, backfill", "tiers": plugins}))
    return [[f"--kubeconfig={site.cluster.kubeconfig}", f"--scheduler-conf={file}", "--leader-elect=false"]]


PROGRAMS = {
    "jobset": Program(_configured("jobset.x-k8s.io", "internalCertManagement"), "jobset-webhook-service"),
    "lws": Program(_configured("lws.x-k8s.io", "internalCertManagement"), "lws-webhook-service"),
    "trainer": Program(_configured("trainer.kubeflow.org", "certManagement"), "kubeflow-trainer-controller-manager"),
    "training-operator": Program(_training_operator, "training-operator"),
    "mpi-operator": Program(_mpi_operator),
    "kuberay": Program(_kuberay),
    "appwrapper": Program(_app_wrapper, "appwrapper-webhook-service", 9443),
    "spark-operator": Program(_spark_operator, "spark-operator-webhook-svc"),
    "volcano-scheduler": Program(_volcano),
}


def is_given(name):
    return bool(FOLDER) and Path(FOLDER, name).exists()


def is_cut_off():
    """Whether this network namespace has no route to anywhere."""
    routes = Path("/proc/net/route")
    return routes.exists() and len(routes.read_text().splitlines()) <= 1


def _webhook_configurations(service, port, ca):
    """Those of its release, sent to loopback and for every namespace."""
    found = []
    for configuration in upstream("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        if configuration["webhooks"][0]["clientConfig"]["service"]["name"] == service:
            for webhook in configuration["webhooks"]:
                url = f"https://127.0.0.1:{port}{webhook['clientConfig']['service']['path']}"
                webhook["clientConfig"] = {"url": url, "caBundle": ca}
                webhook.pop("namespaceSelector", None)
            found.append(configuration)
    assert found, f"SLICETOLL_E2E_CRDS holds no webhook configuration for the Service {service}"
    return found


def _is_listening(port):
    with socket.create_connection(("127.0.0.1", port)):
        return True


def _certify(site):
    """One pair for all, in a Secret too: an operator that renews its own certificate keeps one that is good."""
    names = [f"{program.service}.{NAMESPACE}.svc" for program in PROGRAMS.values() if program.service]
    names += ["training-operator-ca", "appwrapper-ca"]
    (site.folder / _CERTIFICATES).mkdir(parents=True)
    cert, key = (b64encode(f.read_bytes()).decode() for f in write_certificate(site.folder / _CERTIFICATES, *names))
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": _SECRET, "namespace": NAMESPACE}}
    site.cluster.ensure_namespace(NAMESPACE)
    secret = head | {"data": {"ca.crt": cert, "ca.key": key, "tls.crt": cert, "tls.key": key}}
    site.stack.enter_context(site.cluster.temporary(secret))
    return cert


@contextmanager
def operators(cluster):
    """Gives `start(name, *flags)`, which starts a program unless it runs already. All end with the `with` block."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slicetoll-operators-")))
        site, started, address = _Site(cluster, folder, 0, stack), set(), urlsplit(cluster.url)
        ca = _certify(site)
        env = SPARK_ENV | {
            "KUBECONFIG": str(cluster.kubeconfig_for(NAMESPACE, "operators", _EVERYTHING)),
            "TMPDIR": str(folder),
            "NAMESPACE": NAMESPACE,
            "MY_POD_NAMESPACE": NAMESPACE,
            "KUBERNETES_SERVICE_HOST": address.hostname,
            "KUBERNETES_SERVICE_PORT": str(address.port),
        }

        def start(name, *flags):
            if name in started:
                return
            started.add(name)
            program = PROGRAMS[name]
            port = program.port or free_port()
            if program.service:
                stack.enter_context(cluster.temporary(*_webhook_configurations(program.service, port, ca)))
            for arguments in program.commands(site._replace(port=port)):
                command = [Path(FOLDER, name), *arguments, *flags]
                process = stack.enter_context(Process(command, folder / f"{name}.log", env))
            if program.service:
                process.wait_until(lambda: _is_listening(port))

        yield start
