"""`make demo`, as a user runs it."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from admission.commands.preview import command

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def shown():
    done = subprocess.run([sys.executable, "-m", "e2e.demo"], cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "--config config/samples/settings/in-house.yaml -f config/samples -f config/samples/in-house",
        "--config config/samples/settings/dra.yaml -f config/samples/dra",
    ],
)
def test_the_server_does_to_the_samples_what_preview_says(shown, arguments, monkeypatch):
    monkeypatch.chdir(ROOT)
    preview = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert "GB CHARGED" in preview.stdout
    assert preview.stdout in shown


def test_it_shows_each_feature_and_owns_up_to_the_stand_in(shown):
    for text in ("managedBy: kueue.x-k8s.io/multikueue", "20 GB freed", "firstAvailable", "stand-in"):
        assert text in shown
