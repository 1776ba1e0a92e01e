"""`python -m e2e.bench.cache`: what many queues cost, against a cluster with one, in the same run. Linux only."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import click
import orjson

from e2e.bench.contenders import Running
from e2e.harness import ControlPlane, Server, eventually, install_crds
from e2e.harness.crds import standard_crds
from e2e.harness.facts import known, local_queue, open_cluster, until
from e2e.harness.kueue import API, QUOTA
from handlers import Context, FactMissing, Request, Settings, review
from handlers.core.facts import ADMISSION_CHECK, CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR
from handlers.kube.names import MULTIKUEUE, QUEUE

MAX_ADDED_MIB, MAX_COST_RATIO, MAX_DELAY = 30, 1.15, 1.0
ROUNDS, REVIEWS, CHANGES = 21, 2000, 50
DISPATCH = {"admissionChecks": [{"name": "dispatch"}]}


def populate(cluster, local_queues, cluster_queues):
    """Every LocalQueue leads to MultiKueue. The ClusterQueue "local" does not."""
    install_crds(cluster, *(crd for crd in standard_crds() if crd["spec"]["group"] == "kueue.x-k8s.io"))
    flavors = [{"name": f"flavor-{i}", "resources": [{"name": QUOTA, "nominalQuota": 80}]} for i in range(8)]
    local = {"resourceGroups": [{"coveredResources": [QUOTA], "flavors": flavors}]}
    remote = local | {"admissionChecksStrategy": DISPATCH}
    shared = [("AdmissionCheck", "dispatch", {"controllerName": MULTIKUEUE}), ("ClusterQueue", "local", local)]
    shared += [("ResourceFlavor", flavor["name"], {}) for flavor in flavors]
    shared += [("ClusterQueue", f"cluster-queue-{i}", remote) for i in range(cluster_queues)]
    objects = [{"apiVersion": API, "kind": k, "metadata": {"name": name}, "spec": spec} for k, name, spec in shared]
    objects += [
        local_queue("default", f"queue-{i}", f"cluster-queue-{i % cluster_queues}") for i in range(local_queues)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(cluster.create, objects))


def server_rss(plane):
    """Of a real `slicetoll serve`, once it has listed all four kinds."""
    folder = plane.folder / "server"
    folder.mkdir()
    with Server(plane.cluster, folder, {}, plane.kubeconfig) as server:
        eventually(lambda: server.log.count("watching /apis/") >= 4)
        return Running("slicetoll", server.url, server.pid).rss()


def job(number):
    container = {"name": "main", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
    meta = {"name": "train", "labels": {QUEUE: f"queue-{number}"}}
    spec = {"template": {"spec": {"containers": [container]}}}
    return orjson.dumps({"apiVersion": "batch/v1", "kind": "Job", "metadata": meta, "spec": spec})


def is_dispatched(body, context):
    obj = orjson.loads(body)
    review(Request(obj), context)
    return obj["spec"].get("managedBy") == MULTIKUEUE


def review_cost(context, queues):
    """CPU seconds for one review of a Job in a queue picked at random."""
    bodies = [job(random.randrange(queues)) for _ in range(REVIEWS)]
    began = time.thread_time()
    assert all(is_dispatched(body, context) for body in bodies)
    return (time.thread_time() - began) / REVIEWS


async def change_delay(cluster, context, dispatched):
    """Seconds from sending a change to a ClusterQueue until a review follows it."""
    began, body = time.monotonic(), job(0)
    queue = {"apiVersion": API, "kind": "ClusterQueue", "metadata": {"name": "cluster-queue-0"}}
    await asyncio.gather(
        asyncio.to_thread(
            cluster.patch, queue, {"spec": {"admissionChecksStrategy": DISPATCH if dispatched else None}}
        ),
        until(lambda: is_dispatched(body, context) == dispatched, interval=0.001),
    )
    return time.monotonic() - began


async def measure_reviews(small, large, queues):
    settings = Settings()
    firsts = [(LOCAL_QUEUE, "default", "queue-0"), (CLUSTER_QUEUE, "", "local"), (ADMISSION_CHECK, "", "dispatch")]
    firsts += [(RESOURCE_FLAVOR, "", "flavor-0")]
    async with open_cluster(small.kubeconfig, settings) as few, open_cluster(large.kubeconfig, settings) as many:
        await until(lambda: all(known(facts, *fact) is not FactMissing for facts in (few, many) for fact in firsts))
        one, every = Context(settings, few), Context(settings, many)
        costs = [(review_cost(one, 1), review_cost(every, queues)) for _ in range(ROUNDS)]
        delays = [await change_delay(large.cluster, every, bool(turn % 2)) for turn in range(CHANGES)]
    return costs, delays


@click.command()
@click.option("--local-queues", type=click.IntRange(1), default=10_000, show_default=True)
@click.option("--cluster-queues", type=click.IntRange(1), default=1_000, show_default=True)
def main(local_queues, cluster_queues):
    """Measure the cluster cache on two real API servers. Exits with 1 if a target is missed."""
    with ControlPlane(bare=True) as small, ControlPlane(bare=True) as large:
        populate(small.cluster, 1, 1)
        populate(large.cluster, local_queues, cluster_queues)
        before, after = server_rss(small), server_rss(large)
        costs, delays = asyncio.run(measure_reviews(small, large, local_queues))
    one, every = (median(column) * 1e6 for column in zip(*costs, strict=True))
    results = [
        ("RSS added, MiB", after - before, MAX_ADDED_MIB, f"{before:.1f} -> {after:.1f}"),
        ("review cost, ratio", median(b / a for a, b in costs), MAX_COST_RATIO, f"{one:.1f} -> {every:.1f} µs"),
        ("slowest change, s", max(delays), MAX_DELAY, f"median {median(delays):.3f} of {CHANGES}"),
    ]
    click.echo(f"{local_queues} LocalQueues and {cluster_queues} ClusterQueues, against one of each")
    for name, value, limit, detail in results:
        click.echo(f"{name:20} {value:7.3f}  {'under' if value < limit else 'OVER'} {limit:<5} ({detail})")
    raise SystemExit(any(value >= limit for _, value, limit, _ in results))


if __name__ == "__main__":
    main()
