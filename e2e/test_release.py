"""What `make release` writes works away from the checkout."""

import os
import re
import subprocess
import sys
import tarfile
import tomllib

import pytest

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import ControlPlane, tool
from e2e.harness.gpus import A100, DEVICE_CLASS, dra_node
from e2e.harness.kueue import run_kueue
from e2e.rendering import ROOT, load, run
from e2e.test_getting_started import PAGE, STEPS, follow
from tests.support.serving import Server

IMAGE = "example.com/team/slicetoll:1"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def images(objects):
    pods = (obj["spec"]["template"]["spec"] for obj in objects if obj["kind"] == "Deployment")
    return [container["image"] for pod in pods for container in pod["containers"]]


@pytest.fixture
def out(tmp_path, monkeypatch):
    """A folder with a release's files."""
    monkeypatch.setenv("PATH", str(tool("helm").parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("IMAGE", IMAGE)
    run(ROOT / "config/scripts/release.sh", tmp_path / "dist")
    return tmp_path / "dist"


@pytest.mark.slow
def test_a_release_has_one_version_names_its_image_and_matches_its_checksums(out, tmp_path):
    name = f"slicetoll-{VERSION}"
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=out, text=True).splitlines()
    assert {*checked} == {f"{name}{end}: OK" for end in ("-py3-none-any.whl", ".tgz", "-kustomize.tar.gz")}

    rendered = run(tool("helm"), "template", out / f"{name}.tgz", "--namespace=gpu", "--kube-version=1.34.3")
    assert images(load(rendered)) == [IMAGE, IMAGE]
    with tarfile.open(out / f"{name}-kustomize.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    manifests = tmp_path / f"{name}-kustomize"
    built = load(run(tool("kustomize"), "build", manifests / "default"))
    assert images(built + load((manifests / "sidecar/sidecar.yaml").read_text())) == [IMAGE, IMAGE]


@pytest.mark.slow
@pytest.mark.local
@pytest.mark.kueue
def test_getting_started_needs_only_the_files_of_a_release(out, monkeypatch):
    """pip fetches the dependencies, as it would for an administrator. The server and the controller are the wheel's."""
    (setup,) = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
    monkeypatch.chdir(out)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run(["bash", "-ec", setup], check=True)
    assert subprocess.check_output(["venv/bin/slicetoll", "--version"], text=True).split()[-1] == VERSION
    for module in ("server", "controller"):
        monkeypatch.setattr(f"e2e.harness.{module}.SLICETOLL", [out / "venv/bin/slicetoll"])
    with ControlPlane() as plane, run_kueue(plane.cluster, KUEUE_PROGRAM, {"resources": {}}):
        for obj in (DEVICE_CLASS, *dra_node("gpu-1", A100, 2)):
            plane.cluster.create(obj)
        follow(plane.cluster, out, STEPS)


def test_the_command_the_metrics_the_chart_and_the_image_show_the_one_version():
    assert run(sys.executable, "-m", "admission", "--version").split()[-1] == VERSION
    with Server() as server:
        assert server.metric("slicetoll_build_info", version=VERSION) == 1
    (chart,) = load((ROOT / "config/chart/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == VERSION
    assert f"org.opencontainers.image.version={VERSION}" in run("make", "--silent", "image", "DOCKER=echo").split()


def test_the_changelogs_newest_release_is_this_version():
    """The release workflow takes its notes from that section."""
    headings = [line for line in (ROOT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert next(each for each in headings if each != "## Unreleased") == f"## {VERSION}"
