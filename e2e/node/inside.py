"""What `make e2e-node` does inside its sandbox: start a cluster with Kueue and cert-manager, and run the suite."""

import os
import sys
from contextlib import nullcontext

from e2e.node import real_das, suite
from e2e.node.cert_manager import cert_manager
from e2e.node.cluster import SingleNode
from e2e.node.kueue import kueue_in_a_pod


def main():
    if os.getppid() != 1 or "IMAGE_ARCHIVES" not in os.environ:
        sys.exit("Error: a kubelet would change this machine; run this only through make e2e-node")
    print("==> Starting the control plane, containerd and the kubelet", flush=True)
    with SingleNode(os.environ["IMAGE_ARCHIVES"].split(os.pathsep)) as node:
        print("==> Starting Kueue in a Pod", flush=True)
        with (
            cert_manager(node.cluster),
            kueue_in_a_pod(node.cluster, node.folder),
            real_das.running(node.cluster, node.folder) if real_das.FOLDER else nullcontext(),
        ):
            return suite.run(node.cluster, sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
