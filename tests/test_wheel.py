"""The wheel works away from the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.serving import SERVE, Server, job, review_of

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"


@pytest.fixture
def slicetoll(installed, monkeypatch, tmp_path):
    """The installed script. With -S, Python finds the dependencies but not the editable checkout."""
    monkeypatch.chdir(tmp_path)
    path = ":".join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
    return ["env", f"PYTHONPATH={path}", sys.executable, "-S", str(installed / "bin/slicetoll")]


def test_it_holds_every_module_and_nothing_else(installed):
    shipped = {path.relative_to(installed) for path in installed.rglob("*.py")}
    packages = ("admission", "handlers", "tls")
    assert shipped == {path.relative_to(ROOT) for name in packages for path in (ROOT / name).rglob("*.py")}


def test_it_previews(slicetoll):
    command = [*slicetoll, "preview", "-f", ROOT / "config/samples/job.yaml"]
    assert 'gpu.das.openshift.io/mem: "20"' in subprocess.check_output(command, text=True)


def test_it_serves(slicetoll):
    with Server(command=[*slicetoll, *SERVE[SERVE.index("serve") :]]) as server:
        assert {"gpu.das.openshift.io/mem": "10"} in [op.get("value") for op in server.post(review_of(job())).patch]


def test_it_installs_the_kubectl_plugin(slicetoll):
    plugin = [*slicetoll[:-1], slicetoll[-1].replace("bin/slicetoll", "bin/kubectl-slicetoll")]
    assert subprocess.check_output([*plugin, "usage", "--help"], text=True).startswith("Usage: kubectl slicetoll usage")
