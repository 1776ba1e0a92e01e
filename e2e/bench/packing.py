"""What the preferred Pod affinity of `pack` costs kube-scheduler on a large cluster. Kueue takes no part."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from e2e.bench.waits import SETUPS, Measured, pod_for
from e2e.harness import eventually, run_slicetoll
from e2e.harness.gpus import DEVICE_CLASS, H100, gpu_node


class Cost(NamedTuple):
    slice_ms: float
    """The scheduler's CPU time for a Pod with a slice."""
    plain_ms: float
    """For a later Pod without one, which is scored against the affinity of every Pod that has some."""
    nodes_used: int


def measure(setup, nodes, cards, pods):
    with Measured() as plane, run_slicetoll(plane.cluster, SETUPS[setup]), ThreadPoolExecutor(4) as pool:
        cluster = plane.cluster
        objects = (obj for index in range(nodes) for obj in gpu_node(f"node-{index}", H100, cards))
        list(pool.map(cluster.create, (DEVICE_CLASS, *objects)))

        def milliseconds_each(prefix, profile, count):
            before = plane.scheduler_seconds()
            list(pool.map(cluster.create, (pod_for(f"{prefix}-{n}", profile, queue=None) for n in range(count))))
            eventually(lambda: not cluster.list("Pod", fieldSelector="spec.nodeName=", limit=1), 1800, 1)
            return (plane.scheduler_seconds() - before) / count * 1000

        milliseconds_each("warm-up", "1g.10gb", 1)  # by now the scheduler has taken in the Nodes
        slice_ms = milliseconds_each("slice", "1g.10gb", pods)
        used = {pod["spec"]["nodeName"] for pod in cluster.list("Pod")}
        return Cost(slice_ms, milliseconds_each("plain", None, pods), len(used))
