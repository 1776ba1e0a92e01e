"""A real control plane on loopback, and what tests and benchmarks need to drive it."""

from e2e.harness.cluster import ApiError, Cluster
from e2e.harness.control_plane import ControlPlane
from e2e.harness.crds import install_crds, schemaless_crd
from e2e.harness.server import Server, run_slicetoll
from e2e.harness.tools import tool
from tests.support.process import Process, eventually, free_port

__all__ = [
    "ApiError",
    "Cluster",
    "ControlPlane",
    "Process",
    "Server",
    "eventually",
    "free_port",
    "install_crds",
    "run_slicetoll",
    "schemaless_crd",
    "tool",
]
