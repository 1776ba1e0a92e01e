"""What the tests and the benchmark of the cluster cache share."""

import asyncio
import time
from contextlib import asynccontextmanager

from admission.cluster.cache import Cluster
from admission.cluster.client import connect
from e2e.harness.kueue import API
from handlers import FactMissing


@asynccontextmanager
async def open_cluster(kubeconfig, settings):
    async with connect(kubeconfig) as api, Cluster(api, settings).running() as cluster:
        yield cluster


def local_queue(namespace, name, cluster_queue, api_version=API):
    return {
        "apiVersion": api_version,
        "kind": "LocalQueue",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"clusterQueue": cluster_queue},
    }


def known(facts, source, namespace, name):
    """What the cache says with no call: a digest, None, or FactMissing itself."""
    try:
        return facts.get(source, namespace, name)
    except FactMissing:
        return FactMissing


def look_up(facts, source, namespace, name, timeout=30):
    """Ask as a review does, in a task of its own."""

    async def review():
        try:
            return facts.get(source, namespace, name)
        except FactMissing as missing:
            return await facts.fetch(missing, timeout)

    return asyncio.create_task(review())


async def until(check, seconds=90, interval=0.01):
    """`eventually`, for a test whose event loop must keep turning."""
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        await asyncio.sleep(interval)
