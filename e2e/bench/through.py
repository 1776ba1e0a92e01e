"""What the webhook adds to a create, as a user of the real API server sees it."""

from time import perf_counter

from e2e.bench.bodies import QUEUE_LABEL
from e2e.bench.load import Failed
from e2e.harness import run_slicetoll
from e2e.harness.gpus import H100
from e2e.harness.kueue import NAMESPACE as EXEMPT
from e2e.harness.kueue import queue


def add_queues(cluster, bodies, stack):
    """With all four quotas, so that a Workload is counted in full."""
    labels = ((body.request["namespace"], body.request["object"]["metadata"].get("labels", {})) for body in bodies)
    for namespace, name in {(namespace, found.get(QUEUE_LABEL)) for namespace, found in labels}:
        if name:
            cluster.ensure_namespace(namespace)
            stack.enter_context(queue(cluster, namespace, H100.quota(1), name))


def create_latencies(cluster, bodies, count):
    """Per body, the seconds that creates take in an exempt namespace and, in turn, in its own."""
    with run_slicetoll(cluster):
        for body in bodies:
            pairs = [
                (_create(cluster, body, EXEMPT), _create(cluster, body, body.request["namespace"]))
                for _ in range(count + 5)
            ]
            yield body, *zip(*pairs[5:], strict=True)


def _create(cluster, body, namespace):
    obj = body.request["object"]
    metadata = {key: obj["metadata"].get(key) for key in ("labels", "annotations")}
    start = perf_counter()
    stored = cluster.create({**obj, "metadata": metadata | {"generateName": "bench-"}}, namespace)
    seconds = perf_counter() - start
    cluster.delete(stored)
    if ("gpu.das.openshift.io/mem" in str(stored["spec"])) == (namespace == EXEMPT):
        raise Failed(f"{body}: wrongly charged or not charged in {namespace}")
    return seconds
