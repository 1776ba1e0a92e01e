"""What `make release` writes works away from the checkout."""

import os
import subprocess
import sys
import tarfile
import tomllib

import pytest

from e2e.harness import tool
from e2e.rendering import ROOT, load, run

IMAGE = "example.com/team/slicetoll:1"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def images(objects):
    pods = (obj["spec"]["template"]["spec"] for obj in objects if obj["kind"] == "Deployment")
    return [container["image"] for pod in pods for container in pod["containers"]]


@pytest.mark.slow
def test_a_release_has_one_version_names_its_image_and_matches_its_checksums(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tool("helm").parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("IMAGE", IMAGE)
    out, name = tmp_path / "dist", f"slicetoll-{VERSION}"
    run(ROOT / "config/scripts/release.sh", out)
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=out, text=True).splitlines()
    assert {*checked} == {f"{name}{end}: OK" for end in ("-py3-none-any.whl", ".tgz", "-kustomize.tar.gz")}

    rendered = run(tool("helm"), "template", out / f"{name}.tgz", "--namespace=gpu", "--kube-version=1.34.3")
    assert images(load(rendered)) == [IMAGE, IMAGE]
    with tarfile.open(out / f"{name}-kustomize.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    manifests = tmp_path / f"{name}-kustomize"
    built = load(run(tool("kustomize"), "build", manifests / "default"))
    assert images(built + load((manifests / "sidecar/sidecar.yaml").read_text())) == [IMAGE, IMAGE]


def test_the_changelog_opens_with_this_version():
    assert (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1].startswith(f"{VERSION}\n")
