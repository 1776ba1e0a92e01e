"""Helm, on a cluster whose Pods run."""

import subprocess
from contextlib import contextmanager

from e2e.harness import eventually, tool
from e2e.harness.kueue import NAMESPACE, PROBE
from e2e.node.names import ROOT
from e2e.node.suite import make

RELEASE = "slicetoll-system"


@contextmanager
def in_the_sidecars_place(cluster):
    """Gives `helm(verb, *flags)`, for the release `slicetoll`."""

    def helm(verb, *flags):
        command = [tool("helm"), verb, "slicetoll", *flags, "--wait", f"--namespace={RELEASE}"]
        subprocess.run([*command, f"--kubeconfig={cluster.kubeconfig}"], cwd=ROOT, check=True, timeout=400)

    try:
        assert make(cluster, "uninstall") == 0
        # Kueue's old Pod may answer one request and refuse the next.
        eventually(lambda: len(cluster.list("Pod", NAMESPACE, labelSelector="app.kubernetes.io/name=kueue")) == 1)
        eventually(lambda: cluster.create(PROBE, dry_run=True), timeout=180)
        yield helm
    finally:
        installed_again = make(cluster, "install") == 0  # for the tests that follow
    assert installed_again
