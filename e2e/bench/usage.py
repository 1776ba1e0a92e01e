"""`python -m e2e.bench.usage`: how long `slicetoll usage -A` takes over many Workloads, on a real API server."""

import json
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import click

from admission.cluster.client import FROM_WATCH_CACHE, PAGE
from e2e.harness import ControlPlane, install_crds
from e2e.harness.crds import standard_crds
from e2e.harness.kueue import API
from e2e.harness.server import SLICETOLL
from tests.support.workloads import MEM, container, template

MAX_SECONDS = 5
TEAMS = 20


def workload(number):
    """One that waits, which is the dearest kind to count."""
    pod = template(container({MEM: 20}), restartPolicy="Never", overhead={"slicetoll.io/compute": "3"})
    metadata = {"name": f"job-{number}", "namespace": f"team-{number % TEAMS}"}
    spec = {"queueName": "gpu", "podSets": [{"name": "main", "count": 2, "template": pod}]}
    return {"apiVersion": API, "kind": "Workload", "metadata": metadata, "spec": spec}


def run_usage(cluster, workloads):
    """Wall and CPU seconds, start-up included."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    printed = subprocess.check_output([*SLICETOLL, "usage", "-A", "-ojson", f"--kubeconfig={cluster.kubeconfig}"])
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert sum(team["waiting"]["gb"] for team in json.loads(printed)["teams"]) == 40 * workloads
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def list_only(cluster):
    """Wall seconds to fetch and parse the same pages: what no client can avoid."""
    began, query = time.perf_counter(), {"limit": PAGE} | FROM_WATCH_CACHE
    while token := cluster.request("GET", f"/apis/{API}/workloads", **query)["metadata"].get("continue"):
        query = {"limit": PAGE, "continue": token}
    return time.perf_counter() - began


@click.command()
@click.option("--workloads", type=click.IntRange(1, 100_000), default=10_000, show_default=True)
@click.option("--rounds", type=click.IntRange(1, 20), default=3, show_default=True)
def main(workloads, rounds):
    """Exits with 1 if the target is missed."""
    with ControlPlane(bare=True) as plane, ThreadPoolExecutor(4) as pool:
        cluster = plane.cluster
        install_crds(cluster, *(crd for crd in standard_crds() if crd["spec"]["group"] == API.partition("/")[0]))
        for team in range(TEAMS):
            cluster.ensure_namespace(f"team-{team}")
        list(pool.map(lambda number: bool(cluster.create(workload(number))), range(workloads)))
        runs = [(*run_usage(cluster, workloads), list_only(cluster)) for _ in range(rounds)]
    wall, cpu, floor = map(median, zip(*runs, strict=True))
    click.echo(f"{workloads} Workloads: {wall:.2f} s, {'under' if wall < MAX_SECONDS else 'OVER'} {MAX_SECONDS} s")
    click.echo(f"The command's own CPU: {cpu:.2f} s. Listing alone: {floor:.2f} s, so {wall / floor:.2f} times that.")
    raise SystemExit(wall >= MAX_SECONDS)


if __name__ == "__main__":
    main()
