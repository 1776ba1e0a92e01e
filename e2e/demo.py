"""Follow two Jobs through a real API server and scheduler on loopback, and through Kueue if it is given."""

import os
import signal
import subprocess
import textwrap
from contextlib import ExitStack
from pathlib import Path

import click
import pytest
import yaml

from e2e.harness import ControlPlane, eventually, run_slicetoll
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, DEVICE_CLASS, H100, PRODUCT, devices_of, dra_node
from e2e.harness.kueue import run_kueue
from e2e.harness.server import SLICETOLL
from e2e.quota import why_waiting
from tests.support.gpu_nodes import WHOLE_CLASS
from tests.support.workloads import RECORD

SAMPLES = Path(os.path.relpath(Path(__file__).parent.parent / "config/samples"))
SETTINGS, TRAIN, EMBED = SAMPLES / "settings/demo.yaml", SAMPLES / "demo/train.yaml", SAMPLES / "demo/embed.yaml"
TEAM = "default"
WIDTH = 116


def say(text):
    click.secho("\n" + textwrap.fill(text, WIDTH), bold=True)


def show(text):
    for line in text.splitlines():
        click.echo(textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False))


def slicetoll(*args):
    command = [*SLICETOLL, *map(str, args), f"--config={SETTINGS}"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def apply(cluster, file):
    show(f"$ kubectl apply -f {file}\n{cluster.kubectl('apply', '-f', file).stdout}")
    return cluster.get("Job", file.stem, TEAM)


def show_stored(job):
    template = job["spec"]["template"]
    ((name, amount),) = template["spec"]["containers"][0]["resources"]["limits"].items()
    show(f"limits:      {name}: {amount}\nannotations: {RECORD}: {template['metadata']['annotations'][RECORD]}")


def bound_pods(cluster, count):
    def find():
        pods = [pod for pod in cluster.list("Pod", TEAM) if pod["spec"].get("nodeName")]
        return len(pods) == count and pods

    return eventually(find, timeout=120)


def like_train(name, profile):
    return yaml.safe_load(TRAIN.read_text().replace("name: train", f"name: {name}").replace("3g.40gb", profile))


def tell(cluster, has_kueue):
    access = f"--kubeconfig={cluster.kubeconfig}"
    say("Only ResourceSlices tell of the cards. Kueue goes by labels, so slicetoll labels each Node with its model.")
    eventually(lambda: all(PRODUCT in node["metadata"]["labels"] for node in cluster.list("Node")))
    models = {node["metadata"]["name"]: node["metadata"]["labels"][PRODUCT] for node in cluster.list("Node")}
    show("\n".join(f"{node:9}{PRODUCT}={model}" for node, model in models.items()))
    if has_kueue:
        say("The administrator makes Kueue's queues from the cards.")
        applied = cluster.kubectl("apply", "-f-", stdin=slicetoll("queues", f"--team={TEAM}", access))
        show(f"$ slicetoll queues --team {TEAM} | kubectl apply -f -\n{applied.stdout}")

    say("A Job asks for two Pods, each with nvidia.com/mig-3g.40gb: a slice that only the H100 has.")
    train = apply(cluster, TRAIN)
    say("slicetoll has stored it with a charge in GB, which is what Kueue counts, and a record of the request.")
    show_stored(train)
    bound_pods(cluster, 2)

    say("Another Job asks for slicetoll.io/gpu-memory: 18Gi, and is given each model's smallest slice with that much.")
    show_stored(apply(cluster, EMBED))

    say("Each Pod trades its charge for a claim. The first Job fills the H100, so the second gets the A100.")
    rows = [
        (pod["spec"]["nodeName"], *devices_of(cluster, pod), pod["metadata"]["name"]) for pod in bound_pods(cluster, 4)
    ]
    show(
        "\n".join(f"{pod:14}{node:9}{device}" for node, device, pod in [("NODE", "SLICE", "POD"), *sorted(rows)[::-1]])
    )

    say("A Job with a mistake, 2g.18gb, would wait for ever. It is refused at once.")
    refused = cluster.kubectl("create", "-f-", stdin=like_train("mistake", "2g.18gb"), check=False)
    if not refused.returncode:
        raise click.ClickException("the Job with a mistake was not refused")
    show(refused.stderr.partition("denied the request: ")[2] or refused.stderr)

    if has_kueue:
        say("The next Job for 3g.40gb waits, and its owner can ask why.")
        why_waiting(cluster, cluster.create(like_train("next", "3g.40gb"), TEAM))
        show(f"$ slicetoll explain job/next\n{slicetoll('explain', 'job/next', access)}")
    else:
        say("Kueue is not running, so no quota was enforced. To see the next Job wait, name Kueue's program in")
        show("SLICETOLL_E2E_KUEUE, and the folder of its and the workloads' CRDs in SLICETOLL_E2E_CRDS.")

    say("One command draws the cards: who holds each place, and what still fits.")
    show(f"$ slicetoll usage --cards\n{slicetoll('usage', '--cards', access)}")


@click.command(help=__doc__)
@click.option("--kueue", envvar="SLICETOLL_E2E_KUEUE", type=click.Path(exists=True, dir_okay=False, resolve_path=True))
def main(kueue):
    if kueue and not os.environ.get("SLICETOLL_E2E_CRDS"):
        raise click.UsageError("Kueue needs its CRDs: name their folder in SLICETOLL_E2E_CRDS")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    programs = f"a real API server, scheduler{', Kueue' * bool(kueue)} and slicetoll"
    click.echo(f"Starting {programs} on loopback. The first time, this downloads Kubernetes.")
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(ControlPlane()).cluster
        except pytest.skip.Exception:
            say("This platform has no build of the control plane, so here is what slicetoll would do, offline.")
            arguments = "preview", "-o", "table", "-f", SAMPLES / "demo"
            click.echo(f"$ slicetoll {' '.join(map(str, arguments))} --config {SETTINGS}\n{slicetoll(*arguments)}")
            return
        if kueue:
            stack.enter_context(run_kueue(cluster, kueue))
        server = stack.enter_context(run_slicetoll(cluster, yaml.safe_load(SETTINGS.read_text())))
        stack.enter_context(run_controller(cluster, server))
        for obj in (DEVICE_CLASS, WHOLE_CLASS, *dra_node("a100", A100, 1), *dra_node("h100", H100, 1)):
            cluster.create(obj)
        click.echo(
            "Two hand-made Nodes have an A100 (40 GB) and an H100 (80 GB). Pods are placed there, and never run."
        )
        tell(cluster, bool(kueue))


if __name__ == "__main__":
    main(prog_name="make demo")
