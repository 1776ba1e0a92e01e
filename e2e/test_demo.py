"""`make demo`, as a user runs it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from rattler.exceptions import SolverError

from e2e import demo
from e2e.harness import tools

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.local


def story(**env):
    command = [sys.executable, "-m", "e2e.demo"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) <= 80
    assert done.stdout.rstrip().endswith("2 Nodes, 2 cards: 120 GB held in 4 slices, 0 cards wholly free.")
    assert "gpu.das.openshift.io/mem: 40" in done.stdout
    placed = re.findall(r"(\w+)-\w{5} +(\w+) +gpu-0-mig-(\w+)", done.stdout)
    assert placed == [("train", "h100", "3g40gb")] * 2 + [("embed", "a100", "3g20gb")] * 2
    assert "nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3" in done.stdout
    assert "no GPU model here has 2g.18gb" in done.stdout
    return done.stdout


def test_without_kueue_it_says_that_no_quota_was_enforced():
    tools.tool("kube-apiserver")  # skips where there is none
    shown = story(SLICETOLL_E2E_KUEUE="", SLICETOLL_E2E_CRDS="")  # as a newcomer runs it
    assert "Kueue is not running" in shown
    assert "explain" not in shown


@pytest.mark.kueue
def test_with_kueue_the_next_job_waits_and_is_told_who_holds_the_quota():
    explained = story().partition("$ slicetoll explain job/next")[2]
    assert "train" in explained
    assert "What to do" in explained


def test_without_a_control_plane_it_says_so_and_previews(monkeypatch, tmp_path):
    async def unavailable(*_):
        raise SolverError("no candidates")

    monkeypatch.setattr(tools, "_install", unavailable)
    env = {"XDG_CACHE_HOME": str(tmp_path), "KUBEBUILDER_ASSETS": None, "SLICETOLL_E2E_KUEUE": None}
    done = CliRunner().invoke(demo.main, env=env, catch_exceptions=False)
    assert done.exit_code == 0
    assert "no build of the control plane" in done.stdout
    assert re.search(r"train.*3g\.40gb", done.stdout)
