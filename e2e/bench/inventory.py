"""`python -m e2e.bench.inventory`: the commands' memory and CPU time as a DRA cluster grows tenfold. Linux only.

Each Node has eight H100s, published as NVIDIA's driver does, on a real API server. Each command is a process of its
own, start-up included. The controller is stopped once it has labelled every Node, given two teams all the cards, and
summed up their flavor.
"""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import click

from admission.inventory.terms import SHARE
from e2e.harness import ControlPlane, eventually, install_crds
from e2e.harness.control_plane import GATES
from e2e.harness.crds import standard_crds
from e2e.harness.gpus import H100, PRODUCT, dra_node
from e2e.harness.kueue import API
from e2e.harness.server import SLICETOLL
from handlers.kube.names import NODE_SUMMARY
from tests.support.process import free_port

CARDS = 8
MAX_MIB = 250


def measure(plane, nodes, *args, until=None):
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
    proof = {"queues": f"{nodes * CARDS} cards", "doctor": f"slices can be cut on {nodes} Nodes"}
    assert proof.get(args[0], f"node-{nodes - 1}") in said, said[-2000:]
    mib, cpu = used.ru_maxrss / 1024, used.ru_utime + used.ru_stime
    click.echo(f"{args[0]} on {nodes} Nodes: {mib:.0f} MiB, {cpu:.1f} s of CPU", err=True)
    return mib, cpu


def measure_all(plane, nodes):
    def is_in_step():
        cluster = plane.cluster
        assert not cluster.request("GET", "/api/v1/nodes", labelSelector=f"!{PRODUCT}", limit=1)["items"]
        assert NODE_SUMMARY in str(cluster.list("ResourceFlavor"))
        groups = (group for queue in cluster.list("ClusterQueue") for group in queue["spec"].get("resourceGroups", []))
        return sum(int(g["flavors"][0]["resources"][0]["nominalQuota"]) for g in groups) == nodes * CARDS * H100.gb

    listener = "--listen=127.0.0.1", f"--probe-port={free_port()}"
    return {
        "queues": measure(plane, nodes, "queues", "--follow", "--team=a=2", "--team=b"),
        "doctor": measure(plane, nodes, "doctor"),
        "advertise": measure(plane, nodes, "advertise", "--once", "--dry-run"),
        "controller": measure(plane, nodes, "controller", *listener, until=is_in_step),
    }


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
    click.echo(f"From {sizes[0]} to {nodes} Nodes of {CARDS} cards:")
    missed = False
    for name, (small_mib, small_cpu) in runs[0].items():
        mib, cpu = runs[1][name]
        growth = (
            f"{small_mib:.0f} to {mib:.0f} MiB, {small_cpu:.1f} to {cpu:.1f} s of CPU ({cpu / small_cpu:.1f} times)"
        )
        click.echo(f"{name:11}{growth}")
        missed |= mib >= MAX_MIB or max(mib / small_mib, cpu / small_cpu) > nodes / sizes[0]
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
