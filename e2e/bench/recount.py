"""`python -m e2e.bench.recount`: how long the controller takes to have many waiting Workloads counted again.

A real API server, webhook and controller run, and no Kueue. Each Workload has a Job of its own for the webhook to look
up. Their ClusterQueue gains compute, and the clock stops when every Workload counts it. Meanwhile a user submits a Job
twice a second, as a dry run.
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click

from e2e.harness import ApiError, ControlPlane, eventually, install_crds, run_slicetoll
from e2e.harness.control_plane import GATES
from e2e.harness.controller import run_controller
from e2e.harness.crds import standard_crds
from e2e.harness.gpus import COMPUTE, H100, MODELS, gpu_nodes, resource_groups
from e2e.harness.kueue import API, QUOTA
from tests.support.queues import kueue
from tests.support.workloads import make, template

MAX_SECONDS, FOR_WORKLOADS = 300, 10_000
TEAM = "default"


def submit(cluster, number):
    """A Job, and the Workload that Kueue would make for it."""
    job = cluster.create(make("Job", template("3g.40gb"), name=f"job-{number}", suspend=True), TEAM)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": f"job-{number}", "uid": job["metadata"]["uid"]}
    pod_sets = [{"name": "main", "count": 2, "template": job["spec"]["template"]}]
    workload = kueue("Workload", f"job-{number}", queueName="queue", podSets=pod_sets)
    workload["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    assert not counts_compute(cluster.create(workload, TEAM))


def counts_compute(workload):
    return COMPUTE in workload["spec"]["podSets"][0]["template"]["spec"].get("overhead", {})


def failed_reviews(server):
    name = "slicetoll_admission_requests_total"
    return server.metric(name) - sum(server.metric(name, outcome=each) for each in ("allowed", "patched"))


def recount(cluster, server, controller, queue, workloads):
    """Gives the seconds, and how many of the user's Jobs were sent and were turned away."""
    began, sent, lost = time.monotonic(), 0, 0
    cluster.patch(queue, {"spec": {"resourceGroups": resource_groups({H100: H100.quota(2)})}})
    # Far cheaper than listing the Workloads, which is done once at the end.
    while (
        server.metric("slicetoll_admission_requests_total", kind="Workload", operation="UPDATE", outcome="patched")
        < workloads
    ):
        assert time.monotonic() - began < 3 * MAX_SECONDS, controller.log[-2000:]
        sent += 1
        try:
            cluster.create(make("Job", template("1g.10gb")), TEAM, dry_run=True)
        except ApiError:
            lost += 1
        time.sleep(0.5)
    seconds = time.monotonic() - began
    eventually(lambda: sum(map(counts_compute, cluster.list("Workload"))) == workloads, timeout=10, interval=1)
    return seconds, sent, lost


@click.command()
@click.option("--workloads", type=click.IntRange(1, 20_000), default=FOR_WORKLOADS, show_default=True)
def main(workloads):
    """Exits with 1 if a review fails, or the pace is too slow for 10,000 in five minutes."""
    with ExitStack() as stack:
        cluster = stack.enter_context(ControlPlane(GATES, bare=True)).cluster
        install_crds(cluster, *(crd for crd in standard_crds() if API.startswith(crd["spec"]["group"])))
        stack.enter_context(gpu_nodes(cluster, [H100]))
        queue = cluster.create(kueue("ClusterQueue", "queue", resourceGroups=resource_groups({H100: {QUOTA: 160}})))
        cluster.create(kueue("LocalQueue", "queue", clusterQueue="queue"), TEAM)
        server = stack.enter_context(run_slicetoll(cluster, {"backend": "dra", "gpus": {"models": MODELS}}))
        controller = stack.enter_context(run_controller(cluster, server))
        eventually(lambda: "summed up its Nodes" in controller.log)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda number: submit(cluster, number), range(workloads)))
        before = failed_reviews(server)
        seconds, sent, lost = recount(cluster, server, controller, queue, workloads)
        failed = failed_reviews(server) - before
        peak_mib = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{controller.pid}/status").read_text())[1]) / 1024
    allowed = MAX_SECONDS * workloads / FOR_WORKLOADS
    click.echo(
        f"{workloads} Workloads: {seconds:.1f} s of {allowed:.0f} allowed, or {workloads / seconds:.0f} a second"
    )
    click.echo(f"Failed reviews: {failed:.0f}. Of {sent} Jobs that were submitted meanwhile, {lost} were turned away.")
    click.echo(f"The controller took {peak_mib:.0f} MiB at most.")
    raise SystemExit(bool(seconds > allowed or failed or lost))


if __name__ == "__main__":
    main()
