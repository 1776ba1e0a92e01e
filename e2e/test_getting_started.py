"""Runs the commands of docs/getting-started.md as it prints them, and expects the output that it shows. With Kueue,
it goes on to the example of borrowing and priorities in docs/queues.md, and to docs/services.md.

Two steps need a kubelet: running the chart's Pods, and reading a container's log (e2e/test_kubelet_dra.py). Here
`install` stands in for the first, and Pods only seem to start.
"""

import doctest
import json
import os
import re
import subprocess
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import ControlPlane, eventually, run_slicetoll, tool
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, DEVICE_CLASS, dra_node
from e2e.harness.kueue import NAMESPACE, run_kueue
from e2e.harness.pods import live_pods
from e2e.harness.server import CONFIG
from e2e.rendering import load

pytestmark = pytest.mark.local

DOCS = Path(__file__).parents[1] / "docs"


def steps_of(page):
    """Each command of the page's console blocks, with the output that is shown for it."""
    blocks = re.findall(r"```console\n(.*?)```", re.sub(r"\\\n +", "", page), re.S)
    return [step for block in blocks for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)]


PAGE = (DOCS / "getting-started.md").read_text()
SERVICES = (DOCS / "services.md").read_text()
STEPS = steps_of(PAGE)
NEEDS_KUEUE = ("slicetoll doctor", "slicetoll explain", "slicetoll usage")
"""These only read, so they are also tried again until the controllers have caught up."""


@pytest.fixture
def site(request, monkeypatch):
    """The page's cluster, with nothing in it that another test left."""
    if not request.node.get_closest_marker("kueue"):  # upstream's CRDs are slow, and only Kueue needs them
        monkeypatch.delenv("SLICETOLL_E2E_CRDS", raising=False)
    with ControlPlane() as plane:
        nodes = (dra_node(name, A100, cards) for name, cards in getattr(request, "param", {"gpu-1": 2}).items())
        for obj in (DEVICE_CLASS, *(obj for node in nodes for obj in node)):
            plane.cluster.create(obj)
        yield plane.cluster


def install(cluster, folder, command, shell, stack):
    """The settings and policies that the page's command renders, and processes in place of the chart's Pods."""
    shell(f"test -e SHA256SUMS || helm package {CONFIG}/chart")  # a release brings its own
    flags = f"--set image=none --kube-version=1.34.3 --namespace={NAMESPACE}"
    cluster.ensure_namespace(NAMESPACE)
    for obj in load(shell(f"{command.replace('upgrade --install', 'template')} {flags}")):
        if obj["kind"].startswith(("ConfigMap", "ValidatingAdmissionPolicy")):
            cluster.create(obj)
    # The harness registers a server from a file, so that is given what the controller finds.
    (folder / "none.yaml").write_text(
        cluster.get("ConfigMap", "slicetoll-settings", NAMESPACE)["data"]["settings.yaml"]
    )
    shell(f"slicetoll controller --once --config none.yaml --registration none -n {NAMESPACE} || true")
    server = stack.enter_context(run_slicetoll(cluster, yaml.safe_load(shell("slicetoll queues --settings"))))
    found = json.loads(cluster.get("ConfigMap", "slicetoll-found", NAMESPACE)["data"]["found.json"])
    assert found["backend"] == "dra"
    stack.enter_context(run_controller(cluster, server))


@contextmanager
def kubelets(cluster):
    def play():
        while not is_over.wait(0.3):
            for namespace in ("vision", "speech"):
                live_pods(cluster, namespace)

    is_over = threading.Event()
    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play)
        try:
            yield
        finally:
            is_over.set(), playing.result()


def follow(cluster, folder, steps):
    path = [
        str(folder / "venv/bin"),  # where the page installs a release
        sysconfig.get_path("scripts"),
        *(str(tool(name).parent) for name in ("kubectl", "helm")),
        os.environ["PATH"],
    ]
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

    for name, manifest in re.findall(r"Save this as `(.*?)`.*?```yaml\n(.*?)```", PAGE + SERVICES, re.S):
        (folder / name).write_text(manifest)
    with kubelets(cluster), ExitStack() as stack:
        for command, shown in steps:
            if command.startswith("helm upgrade"):
                install(cluster, folder, command, shell, stack)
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
        follow(site, tmp_path, STEPS + steps_of((DOCS / "queues.md").read_text()))
        suspended = {job["metadata"]["name"]: job["spec"]["suspend"] for job in site.list("Job")}
    assert suspended == {"sweep": True, "tune": False, "hello": True, "urgent": False}


@pytest.mark.kueue
@pytest.mark.parametrize("site", [{"gpu-1": 1, "gpu-2": 1}], indirect=True)
def test_the_page_on_services(site, tmp_path):
    setting_up = [(command, "...") for command, _ in STEPS if command.startswith(("helm", "slicetoll queues"))]
    with run_kueue(site, KUEUE_PROGRAM, {"resources": {}}):
        follow(site, tmp_path, setting_up + steps_of(SERVICES))
        images = [pod["spec"]["containers"][0]["image"] for pod in site.list("Pod", "speech")]
        nodes = [pod["spec"].get("nodeName") for pod in site.list("Pod", "vision")]
    assert (images, nodes) == (["example.com/chat:2"] * 2, [None])
