"""What `make e2e-node` and `make e2e-kind` both do once they have a cluster with Kueue and cert-manager.

As a program, it takes the cluster from KUBECONFIG, and its arguments go to pytest.
"""

import os
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e.harness import Cluster
from e2e.harness.crds import prepare
from e2e.node.das import add_gpus
from e2e.node.names import ROOT, SLICETOLL_IMAGE

# What the user's shell, or the make that started us, may hold. The install is to have no settings.
INHERITED = {"MAKEFLAGS", "CONFIG", "COMPONENTS", "KUEUE_NAMESPACE", "KUEUE_DEPLOYMENT"}


@contextmanager
def given_cluster():
    with TemporaryDirectory() as folder, closing(Cluster(os.environ["KUBECONFIG"], Path(folder))) as cluster:
        yield cluster


def make(cluster, target, *variables):
    """Run `make install` or `make uninstall` as a user would, and give its exit code."""
    env = {name: value for name, value in os.environ.items() if name not in INHERITED}
    command = ["make", "--old-file=setup", f"BIN={Path(sys.executable).parent}", f"IMAGE={SLICETOLL_IMAGE}", target]
    return subprocess.call([*command, *variables], cwd=ROOT, env=env | {"KUBECONFIG": str(cluster.kubeconfig)})


def run(cluster, pytest_args):
    print("==> Adding the GPUs", flush=True)
    prepare(cluster)
    add_gpus(cluster)
    env = os.environ | {"SLICETOLL_E2E_KUBECONFIG": str(cluster.kubeconfig)}
    pytest = [sys.executable, "-m", "pytest", "--override-ini=testpaths=e2e", *pytest_args]
    return make(cluster, "install") or subprocess.call(pytest, cwd=ROOT, env=env)


if __name__ == "__main__":
    with given_cluster() as given:
        sys.exit(run(given, sys.argv[1:]))
