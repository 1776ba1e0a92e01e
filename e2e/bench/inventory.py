"""`python -m e2e.bench.inventory`: the commands' memory and CPU time as a DRA cluster grows tenfold. Linux only.

Each Node has eight H100s, published as NVIDIA's driver does, on a real API server. Each command is a process of its
own, start-up included. The controller is stopped once it has labelled every Node, given two teams all the cards, and
summed up their flavor.

Then each Node gets twenty admitted Pods, each with its Workload and its claim, and a tenth of the Nodes are cordoned.
The controller must give the same quota, mark what is stranded, and then write nothing for two resyncs.
"""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import click

from admission.controller.runner import RESYNC
from admission.inventory.terms import SHARE
from admission.inventory.workloads import OWN_PRIORITY
from e2e.harness import ControlPlane, eventually, install_crds
from e2e.harness.control_plane import GATES
from e2e.harness.crds import standard_crds
from e2e.harness.gpus import COMPUTE, H100, PRODUCT, dra_node
from e2e.harness.kueue import API, QUOTA
from e2e.harness.server import SLICETOLL
from handlers.kube.names import KUEUE, NODE_SUMMARY, POD_SET
from tests.support.process import free_port

CARDS, PODS = 8, 20
MAX_MIB = 250


def measure(plane, nodes, *args, until=None, proof=None):
    """Peak MiB and CPU seconds. What it prints must show that it has counted every Node."""
    flags = f"--kubeconfig={plane.kubeconfig}", f"--config={plane.folder}/settings.yaml"
    with (plane.folder / "output").open("w+") as output:
        with subprocess.Popen([*SLICETOLL, *args, *flags], stdout=output, stderr=output) as process:
            try:
                if until:
                    eventually(until, timeout=600, interval=2)
            finally:
                if until:
                    os.kill(process.pid, signal.SIGTERM)
                used = os.wait4(process.pid, 0)[2]
        output.seek(0)
        said = output.read()
    proofs = {"queues": f"{nodes * CARDS} cards", "doctor": f"slices can be cut on {nodes} Nodes"}
    assert (proof or proofs.get(args[0], f"node-{nodes - 1}")) in said, said[-2000:]
    mib, cpu = used.ru_maxrss / 1024, used.ru_utime + used.ru_stime
    click.echo(f"{args[0]} on {nodes} Nodes: {mib:.0f} MiB, {cpu:.1f} s of CPU", err=True)
    return mib, cpu


def total_gb(cluster):
    groups = (group for queue in cluster.list("ClusterQueue") for group in queue["spec"].get("resourceGroups", []))
    return sum(int(group["flavors"][0]["resources"][0]["nominalQuota"]) for group in groups)


def measure_all(plane, nodes):
    def is_in_step():
        cluster = plane.cluster
        assert not cluster.request("GET", "/api/v1/nodes", labelSelector=f"!{PRODUCT}", limit=1)["items"]
        assert NODE_SUMMARY in str(cluster.list("ResourceFlavor"))
        return total_gb(cluster) == nodes * CARDS * H100.gb

    listener = "--listen=127.0.0.1", f"--probe-port={free_port()}"
    return {
        "queues": measure(plane, nodes, "queues", "--follow", "--team=a=2", "--team=b"),
        "doctor": measure(plane, nodes, "doctor"),
        "controller": measure(plane, nodes, "controller", *listener, until=is_in_step),
    }


def add_pod(cluster, number):
    """As Kueue and the scheduler leave a Pod with a 1g.10gb."""
    name, node, team = f"pod-{number}", f"node-{number // PODS}", "ab"[number % 2]
    usage, main = {QUOTA: 10, COMPUTE: 1, "cpu": 1}, {"name": "main", "image": "x:1"}
    metadata = {"name": name, "labels": {POD_SET: "main"}, "annotations": {f"{KUEUE}workload": name}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node, "containers": [main]}}
    uid = cluster.create(pod, "default")["metadata"]["uid"]

    def create(api_version, kind, spec, status):
        made = cluster.create(
            {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}, "default"
        )
        cluster.patch(made, {"status": status}, "status")

    assignment = {
        "name": "main",
        "count": 1,
        "resourceUsage": usage,
        "flavors": dict.fromkeys(usage, H100.product.lower()),
    }
    spec = {"queueName": team, "podSets": [{"name": "main", "template": {"spec": {"containers": [main]}}}]}
    create(API, "Workload", spec, {"admission": {"clusterQueue": team, "podSetAssignments": [assignment]}})
    device = f"gpu-{number % PODS // 7}-mig-1g10gb-19-{number % PODS % 7}"
    results = [{"request": "mig", "driver": "gpu.nvidia.com", "pool": node, "device": device}]
    status = {
        "allocation": {"devices": {"results": results}},
        "reservedFor": [{"resource": "pods", "name": name, "uid": uid}],
    }
    requests = [{"name": "mig", "exactly": {"deviceClassName": "mig.nvidia.com"}}]
    create("resource.k8s.io/v1", "ResourceClaim", {"devices": {"requests": requests}}, status)


def measure_busy(plane, nodes, pool):
    cluster, port = plane.cluster, free_port()
    list(pool.map(lambda number: add_pod(cluster, number), range(nodes * PODS)))
    for number in range(cordoned := nodes // 10):
        cluster.patch(cluster.get("Node", f"node-{number}"), {"spec": {"unschedulable": True}})

    def writes():
        page = urlopen(f"http://127.0.0.1:{port}/metrics", timeout=60).read().decode()
        return [line for line in page.splitlines() if line.startswith("slicetoll_controller_writes_total")]

    def is_at_rest():
        assert total_gb(cluster) == (nodes - cordoned) * CARDS * H100.gb + cordoned * PODS * 10
        marked = (OWN_PRIORITY in each["metadata"].get("annotations", {}) for each in cluster.list("Workload"))
        assert sum(marked) == cordoned * PODS
        before = writes()
        time.sleep(2 * RESYNC)
        return writes() == before

    flags = "--no-advertise", "--listen=127.0.0.1", f"--probe-port={port}"
    return measure(plane, nodes, "controller", *flags, until=is_at_rest, proof="has the highest priority")


@click.command()
@click.option("--nodes", type=click.IntRange(10, 1000), default=500, show_default=True, help="Of the larger cluster.")
def main(nodes):
    """Exits with 1 if a command takes too much memory, or grows faster than the cluster."""
    sizes, runs = (nodes // 10, nodes), []
    with ControlPlane(GATES, bare=True) as plane, ThreadPoolExecutor(3) as pool:
        (plane.folder / "settings.yaml").write_text("backend: dra")
        install_crds(plane.cluster, *(crd for crd in standard_crds() if API.startswith(crd["spec"]["group"])))
        for team, share in {"a": "2", "b": "1"}.items():
            metadata = {"name": team, "annotations": {SHARE: share}}
            plane.cluster.create({"apiVersion": API, "kind": "ClusterQueue", "metadata": metadata, "spec": {}})

        def add(number):
            for obj in dra_node(f"node-{number}", H100, CARDS):
                plane.cluster.create(obj)

        for before, size in zip((0, *sizes), sizes, strict=False):
            list(pool.map(add, range(before, size)))
            runs.append(measure_all(plane, size))
        busy_mib, busy_cpu = measure_busy(plane, nodes, pool)
    click.echo(f"From {sizes[0]} to {nodes} Nodes of {CARDS} cards:")
    missed = busy_mib >= MAX_MIB
    for name, (small_mib, small_cpu) in runs[0].items():
        mib, cpu = runs[1][name]
        growth = (
            f"{small_mib:.0f} to {mib:.0f} MiB, {small_cpu:.1f} to {cpu:.1f} s of CPU ({cpu / small_cpu:.1f} times)"
        )
        click.echo(f"{name:11}{growth}")
        missed |= mib >= MAX_MIB or max(mib / small_mib, cpu / small_cpu) > nodes / sizes[0]
    click.echo(f"With {nodes * PODS} claims, the controller takes {busy_mib:.0f} MiB and {busy_cpu:.1f} s of CPU.")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
