"""Runs the commands of docs/getting-started.md as it prints them, and expects the output that it shows.

Three steps need a kubelet, so only `make e2e-node` and `make e2e-kind` can run them: building the image, `make install`
(both in e2e/node/suite.py), and reading a container's log (e2e/test_kubelet_dra.py). Here `install` stands in
for the second, and Pods are bound but never start.
"""

import doctest
import os
import re
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import ControlPlane, eventually, run_slicetoll, tool
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, DEVICE_CLASS, dra_node
from e2e.harness.kueue import NAMESPACE, run_kueue
from e2e.harness.server import CONFIG

pytestmark = pytest.mark.local

PAGE = (Path(__file__).parents[1] / "docs/getting-started.md").read_text()
STEPS = [
    step
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.S)
    for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
]
NEEDS_KUEUE = ("slicetoll doctor", "slicetoll explain", "slicetoll usage")
"""These only read, so they are also tried again until the controllers have caught up."""


@pytest.fixture
def site(request, monkeypatch):
    """The page's cluster, with nothing in it that another test left."""
    if not request.node.get_closest_marker("kueue"):  # upstream's CRDs are slow, and only Kueue needs them
        monkeypatch.delenv("SLICETOLL_E2E_CRDS", raising=False)
    with ControlPlane() as plane:
        for obj in (DEVICE_CLASS, *dra_node("gpu-1", A100, 2)):
            plane.cluster.create(obj)
        yield plane.cluster


def install(cluster, folder, shell, stack):
    """What `make install` leaves: the settings, the policy on names, a registered server, and the controller."""
    cluster.ensure_namespace(NAMESPACE)
    shell(f"kubectl create configmap slicetoll-settings -n {NAMESPACE} --from-file settings.yaml")
    shell(f"kubectl apply -f {CONFIG}/components/dra/policy.yaml")
    server = stack.enter_context(run_slicetoll(cluster, yaml.safe_load((folder / "settings.yaml").read_text())))
    stack.enter_context(run_controller(cluster, server))


def follow(cluster, folder, steps):
    path = [sysconfig.get_path("scripts"), str(Path(tool("kubectl")).parent), os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(path), "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(folder / "cache")}

    def shell(command):
        bash = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(bash, cwd=folder, env=os.environ | env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def expect(command, shown):
        printed, flags = shell(command), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), f"{command}\n{printed}"
        return True

    name, manifest = re.search(r"Save this as `(.*?)`.*?```yaml\n(.*?)```", PAGE, re.S).groups()
    (folder / name).write_text(manifest)
    with ExitStack() as stack:
        for command, shown in steps:
            if command.startswith("make install"):
                install(cluster, folder, shell, stack)
            elif command.startswith(NEEDS_KUEUE):
                eventually(lambda step=(command, shown): expect(*step), interval=0.5)
            elif not command.startswith("kubectl logs"):
                expect(command, shown)
        eventually(lambda: all(queue["spec"].get("resourceGroups") for queue in cluster.list("ClusterQueue")))


def test_the_steps_that_need_no_kueue(site, tmp_path):
    follow(site, tmp_path, [step for step in STEPS if not step[0].startswith(NEEDS_KUEUE)])
    assert {queue["metadata"]["name"] for queue in site.list("ClusterQueue")} == {"vision", "speech"}


@pytest.mark.kueue
def test_every_step_with_kueue(site, tmp_path):
    """The page has nobody edit Kueue's configuration."""
    with run_kueue(site, KUEUE_PROGRAM, {"resources": {}}):
        follow(site, tmp_path, STEPS)
    assert {queue["metadata"]["name"] for queue in site.list("ClusterQueue")} == {"vision", "speech"}
