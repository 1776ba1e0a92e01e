"""Add the workloads' CRDs to the cluster that KUBECONFIG names."""

from e2e.harness.crds import install_crds, workload_crds
from e2e.node.suite import given_cluster

if __name__ == "__main__":
    with given_cluster() as cluster:
        install_crds(cluster, *workload_crds())
