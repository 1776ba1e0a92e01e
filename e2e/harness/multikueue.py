"""A MultiKueue manager and a worker on loopback, connected by running the steps of docs/multikueue.md.

bash runs the page's shell blocks beside a copy of config/samples/multikueue.
"""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from e2e.harness.control_plane import ControlPlane
from e2e.harness.crds import install_crds, schemaless_crd
from e2e.harness.kueue import ACCOUNT, NAMESPACE, run_kueue
from e2e.harness.server import run_slicetoll
from e2e.harness.tools import tool
from tests.support.process import Process

PAGE = (Path(__file__).parents[2] / "docs/multikueue.md").read_text()
FILES = {file.name: file.read_text() for file in (Path(__file__).parents[2] / "config/samples/multikueue").iterdir()}


def page_file(name):
    return yaml.safe_load(FILES[name])


class Fleet:
    """Has the Clusters `manager` and `worker`, and the manager's Kueue as `kueue`."""

    def __init__(self, manager, worker, kueue, folder):
        self.manager, self.worker, self.kueue, self._folder = manager, worker, kueue, folder
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)
        for context, cluster in (("manager", manager), ("worker-1", worker)):
            config = cluster.kubeconfig.read_text().replace('"e2e"', f'"{context}"')
            (folder / f"{context}.json").write_text(config)

    def follow(self, heading):
        """Run the shell blocks under the heading that ends so, and give what they print."""
        section = re.search(rf"^## [^\n]*{re.escape(heading)}\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S)[1]
        script = "".join(re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S))
        assert script, f"there are no commands under {heading!r}"
        env = os.environ | {
            "KUBECONFIG": f"{self._folder}/manager.json:{self._folder}/worker-1.json",
            "KUBECACHEDIR": f"{self._folder}/cache",
            "PATH": f"{tool('kubectl').parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=self._folder, env=env, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, f"{heading}:\n{done.stdout}{done.stderr}"
        return done.stdout

    @contextmanager
    def slicetoll(self, both=None, manager=None, worker=None):
        """Run slicetoll on each cluster. The arguments replace top-level keys of the page's settings."""
        settings = page_file("settings.yaml") | (both or {})
        with _install(self.manager, settings | (manager or {})), _install(self.worker, settings | (worker or {})):
            yield


@contextmanager
def _install(cluster, settings):
    """A server, with the ConfigMap and the role for in-house kinds that `make install` would add."""
    metadata = {"name": "slicetoll-settings", "namespace": NAMESPACE}
    stored = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    with run_slicetoll(cluster, settings) as server:
        account = f"slicetoll-{settings['backend']}"
        flags = [f"--config={server.settings_file}", f"--name={account}-kinds", f"--account={account}"]
        command = [sys.executable, "-m", "admission.commands.derive", "kinds-role", *flags, f"--namespace={NAMESPACE}"]
        role = yaml.safe_load_all(subprocess.check_output(command)) if "kinds" in settings else ()
        with cluster.temporary(stored | {"data": {"settings.yaml": server.settings_file.read_text()}}, *role):
            yield


def _token_controller(plane):
    """The controller that fills in a ServiceAccount's Secret."""
    flags = [
        f"--kubeconfig={plane.kubeconfig}",
        "--leader-elect=false",
        "--secure-port=0",
        "--controllers=serviceaccount-token",
        f"--service-account-private-key-file={plane.folder}/tls.key",
    ]
    return Process([tool("kube-controller-manager"), *flags], plane.folder / "tokens.log")


@contextmanager
def run_fleet(program):
    """Gives a Fleet whose clusters run Kueue, know the in-house kind Trainer and are connected."""
    with ExitStack() as stack:
        manager = stack.enter_context(ControlPlane())
        # With this etcd, the watch cache ends MultiKueue's watches at once, and nothing says so.
        worker = stack.enter_context(ControlPlane("--watch-cache=false"))
        manager.cluster.delete(manager.cluster.get("RuntimeClass", "nvidia-legacy"))  # it has no GPU operator
        for plane in (manager, worker):
            install_crds(plane.cluster, schemaless_crd("example.com", "Trainer"))
        needs = {"trainers": ["get", "list", "watch"], "trainers/status": ["patch"]}  # as the page says
        rules = [{"apiGroups": ["example.com"], "resources": [name], "verbs": verbs} for name, verbs in needs.items()]
        manager.cluster.grant(NAMESPACE, ACCOUNT, rules)
        stack.enter_context(run_kueue(worker.cluster, program))
        kueue = stack.enter_context(run_kueue(manager.cluster, program, page_file("kueue-configuration.yaml")))

        fleet = Fleet(manager.cluster, worker.cluster, kueue, manager.folder / "page")
        fleet.follow("Give the worker a queue")
        with _token_controller(worker):
            fleet.follow("Let the manager into the worker")
        fleet.follow("Dispatch a kind of your own")
        fleet.follow("Give the manager a queue that dispatches")
        yield fleet
