"""The last release, from git's history."""

import subprocess

from e2e.node.names import ROOT

COMMIT = "9b6ed6b"


def is_in_history():
    return subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode == 0


def export(folder):
    folder.mkdir()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder
