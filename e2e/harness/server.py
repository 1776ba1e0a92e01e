"""The real `slicetoll serve`, registered with the API server as `slicetoll manifests` prints it."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from prometheus_client.parser import text_string_to_metric_families

from e2e.harness.cluster import ApiError
from e2e.harness.pki import write_certificate
from tests.support.process import Process, eventually, free_port

INSTALLED = "slicetoll-webhooks"
"""The configuration that an install's controller keeps."""
SLICETOLL = (sys.executable, "-m", "admission")
CONFIG = Path(__file__).parents[2] / "config"
ROLES = {"das": ["rbac/role.yaml"], "dra": ["rbac/role.yaml", "components/dra/role.yaml"]}

_CONTAINER = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
_PROBE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "probe"},
    "spec": {"containers": [_CONTAINER]},
}


class Server(Process):
    """Has `url`, `port`, `probe_port`, `ca_file`, `settings_file`, `configuration`, `pid` and `log`."""

    def __init__(self, cluster, folder, settings, kubeconfig):
        self._cluster = cluster
        self.port, self.probe_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file, key = write_certificate(folder)
        self.settings_file = folder / "settings.yaml"
        self.settings_file.write_text(yaml.safe_dump(settings))
        flags = {
            "config": self.settings_file,
            "kubeconfig": kubeconfig,
            "listen": "127.0.0.1",
            "port": self.port,
            "probe-port": self.probe_port,
            "tlscert": self.ca_file,
            "tlskey": key,
        }
        super().__init__([*SLICETOLL, "serve", *(f"--{k}={v}" for k, v in flags.items())], folder / "serve.log")

    def start(self):
        """Returns once the API server gets answers from it."""
        super().start()
        self.wait_until(lambda: self._get("/readyz") is not None and not self.is_missed())

    def stop(self):
        """An outage: the process dies and its configuration stays. `terminate()` drains instead."""
        self.kill()

    def metric(self, name, **labels):
        """The sum of the samples with this name and at least these labels."""
        samples = (s for family in text_string_to_metric_families(self.metrics()) for s in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def metrics(self):
        return self._get("/metrics")

    def is_missed(self):
        """Whether the API server calls this server for a GPU Pod, and gets no answer."""
        try:
            self._cluster.create(_PROBE, dry_run=True)
        except ApiError as error:
            return self.url in error.message
        return False

    def manifest(self, name):
        flags = [f"--config={self.settings_file}", f"--name={name}", f"--url={self.url}"]
        command = [*SLICETOLL, "manifests", *flags, f"--ca-file={self.ca_file}"]
        return yaml.safe_load(subprocess.check_output(command))

    def _get(self, path):
        connection = HTTPConnection("127.0.0.1", self.probe_port, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            assert response.status == 200, f"{path} gave {response.status}"
            return response.read().decode()
        finally:
            connection.close()


def shipped_rules(backend):
    return [rule for file in ROLES[backend] for rule in yaml.safe_load((CONFIG / file).read_text())["rules"]]


def shipped_kubeconfig(cluster, backend="das"):
    """The kubeconfig of an account with just the ClusterRoles that are shipped for this back end."""
    return cluster.kubeconfig_for("kueue-system", f"slicetoll-{backend}", shipped_rules(backend))


@contextmanager
def _set_aside(cluster, name):
    """Deletes that configuration, if there is one, and puts it back. A controller would undo an edit of it."""
    if stored := cluster.find("MutatingWebhookConfiguration", name):
        cluster.delete(stored)
    try:
        yield
    finally:
        if stored:
            kept = {key: value for key, value in stored["metadata"].items() if key in ("name", "labels", "annotations")}
            cluster.create(stored | {"metadata": kept})


@contextmanager
def run_slicetoll(cluster, settings=None, name="slicetoll", kubeconfig=None):
    """Gives a Server that is acting. It runs under the shipped RBAC unless given a `kubeconfig`.

    A configuration of the same name is set aside meanwhile, as is that of an install.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slicetoll-server-")))
        settings = settings or {}
        kubeconfig = kubeconfig or shipped_kubeconfig(cluster, settings.get("backend", "das"))
        server = Server(cluster, folder, settings, kubeconfig)
        server.configuration = server.manifest(name)
        for webhook in server.configuration["webhooks"]:
            webhook["failurePolicy"] = "Fail"  # in audit mode too, or a missed call would not show
        earlier = cluster.find(server.configuration)
        # A failed call names the server's URL. So, whatever the settings, a server that is down
        # shows when the API server has taken up its configuration, and when it has dropped it.
        stack.callback(eventually, lambda: not server.is_missed())
        stack.callback(server.kill)
        if earlier:
            stack.callback(cluster.patch, earlier, {"webhooks": earlier["webhooks"]})
            cluster.patch(earlier, {"webhooks": server.configuration["webhooks"]})
        else:
            stack.callback(cluster.delete, server.configuration)
            cluster.create(server.configuration)
        stack.enter_context(_set_aside(cluster, INSTALLED))
        eventually(server.is_missed)
        server.start()
        yield server


@contextmanager
def unregistered(cluster):
    """For the length of a `with` block, the cluster is as it was before slicetoll was installed."""

    def is_charging():
        try:
            return cluster.create(_PROBE, dry_run=True)["spec"]["schedulerName"] != "default-scheduler"
        except ApiError as error:
            if "(Unqueued)" in error.message:
                return True
            raise

    with _set_aside(cluster, "slicetoll"), _set_aside(cluster, INSTALLED):
        eventually(lambda: not is_charging())
        yield
    eventually(is_charging)
