"""The programs that the tests run, installed from conda-forge on first use."""

import asyncio
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import rattler
from rattler.exceptions import SolverError

KUBERNETES = "1.34.3"
PACKAGES = {
    "etcd": ("etcd", "3.4.16"),
    "kube-apiserver": ("kubernetes-server", KUBERNETES),
    "kube-controller-manager": ("kubernetes-server", KUBERNETES),
    "kube-scheduler": ("kubernetes-server", KUBERNETES),
    "kubelet": ("kubernetes-node", KUBERNETES),
    "kube-proxy": ("kubernetes-node", KUBERNETES),
    "kubectl": ("kubernetes-client", KUBERNETES),
    "kustomize": ("kustomize", "5.8.1"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "prometheus": ("prometheus", "2.34.0"),
    "actionlint": ("actionlint", "1.7.12"),
    "shellcheck": ("shellcheck", "0.11.0"),
}


def cache_folder():
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slicetoll")


def tool(name):
    """The path of a program in PACKAGES. Skips the test where the platform has no build of it."""
    if (assets := os.environ.get("KUBEBUILDER_ASSETS")) and Path(assets, name).exists():
        return Path(assets, name).absolute()
    package, version = PACKAGES[name]
    cache = cache_folder()
    prefix = cache / f"{package}-{version}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{package}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            with ThreadPoolExecutor() as pool:  # the caller may be inside an event loop
                install = _install(f"{package}=={version}", prefix, cache / "downloads")
                try:
                    pool.submit(asyncio.run, install).result()
                except SolverError:
                    pytest.skip(
                        f"NOT RUN: conda-forge has no {package} {version} for this platform; "
                        f"put {name} in a folder and name that in KUBEBUILDER_ASSETS"
                    )
            (prefix / ".complete").touch()
    return prefix / "bin" / name


async def _install(spec, prefix, downloads):
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
