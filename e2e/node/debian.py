"""Debian packages, unpacked into a folder. Nothing is installed, so no service starts."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror():
    """Where this machine gets Debian from, or None if it does not know."""
    command = ["apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian"]
    return next(iter(subprocess.run(command, capture_output=True, text=True).stdout.split()), None)


def unpack(packages, root, dependencies=False, release=None):
    """Unpack `packages` into `root`. With `dependencies`, add all that they need on an empty system.

    They come from the machine's own release, or from `release` on the same mirror.
    """
    with TemporaryDirectory() as folder:
        for name in ("lists", "archives"):
            Path(folder, name, "partial").mkdir(parents=True)
        Path(folder, "status").touch()
        Path(folder, "apt.conf").write_text("#clear APT::Update;")  # its hooks write to the machine's own folders
        options = {
            "Dir::State": folder,
            "Dir::State::status": f"{folder}/status",
            "Dir::Cache": folder,
            "Dir::Log": folder,
            "APT::Sandbox::User": "root",
        }
        if release:
            Path(folder, "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {release} main\n")
            options |= {"Dir::Etc::SourceList": f"{folder}/sources.list", "Dir::Etc::SourceParts": os.devnull}
        apt = ["apt-get", "-qq", "--config-file=apt.conf", *(f"-o{name}={value}" for name, value in options.items())]
        fetch = ["install", "--download-only", "--no-install-recommends"] if dependencies else ["download"]
        for command in (["update"], [*fetch, *packages]):
            subprocess.run([*apt, *command], cwd=folder, check=True)
        for package in Path(folder).rglob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
