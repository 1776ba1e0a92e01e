"""What does the registration add to a create that has no GPU, in the API server's CPU time?

Each set-up has a namespace of its own in one API server, and all take the same dry runs in short, shuffled turns. The
yardstick is a namespace that no webhook of ours selects. The floor is the same webhooks with the condition `false`:
the API server converts the object for CEL before it evaluates anything.
"""

import random
import signal
import time
from collections import defaultdict
from contextlib import ExitStack
from math import sqrt
from statistics import median, quantiles

import click
import yaml
from rich import box
from rich.console import Console
from rich.table import Table

from admission.desired.registration.multikueue import without_multikueue
from admission.desired.registration.webhooks import NAME
from admission.inventory.webhooks import KUEUE_NAMESPACE
from e2e.bench.bodies import QUEUE_LABEL, pod_template
from e2e.bench.contenders import Running
from e2e.harness import ControlPlane, eventually, install_crds, run_slicetoll
from e2e.harness.crds import standard_crds
from e2e.harness.kueue import queue, run_kueue
from e2e.harness.server import CONFIG
from handlers import Context, Settings
from handlers.kube.names import NAMESPACE_NAME

AIM = 0.05
TURN = 5
"""Creates."""
REST = 0.001
"""Seconds. The kernel adds a running thread's time to its process's clock only now and then."""
WITHOUT, FLOOR, OTHER = "without", "floor", "other"
SETTINGS = {"das": {"backend": "das"}, "dra": {"backend": "dra"}, "multikueue": {"backend": "dra"}}
_TEMPLATE = pod_template("main", None, 9)
_JOB = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "bench"}, "spec": {"template": _TEMPLATE}}
OBJECTS = {
    "Pod": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bench"}, "spec": _TEMPLATE["spec"]},
    "Job": _JOB,
    "queued Job": _JOB | {"metadata": {"name": "bench", "labels": {QUEUE_LABEL: "queue"}}},
}


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(2), default=300, show_default=True)
@click.option("--other", type=click.File(), help="Another release's `slicetoll manifests`, to measure its conditions.")
@click.option(
    "--kueue",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="Kueue's program, to have its webhooks in every namespace. It needs SLICETOLL_E2E_CRDS.",
)
def main(rounds, other, kueue):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    conditions = {FLOOR: defaultdict(lambda: [{"name": "never", "expression": "false"}])}
    if other:
        conditions[OTHER] = {each["name"]: each["matchConditions"] for each in yaml.safe_load(other)["webhooks"]}
    title = f"A dry-run create without a GPU, {'with' if kueue else 'without'} Kueue's webhooks"
    headers = "Object", "Set-up", "CPU µs", "Added", "95% interval", "Reviews", f"Under {AIM:.0%}"
    shown = Table(*headers, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    with ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(bare=True))
        install_crds(cluster := plane.cluster, *standard_crds())
        if kueue:
            stack.enter_context(run_kueue(cluster, kueue))
        setups = [*conditions, *SETTINGS]
        for setup in (WITHOUT, *setups):
            cluster.ensure_namespace(setup)
            stack.enter_context(queue(cluster, setup, 80))
        servers = {setup: _register(stack, cluster, setup, conditions.get(setup)) for setup in setups}
        for name, obj in OBJECTS.items():
            _costs(plane, obj, [WITHOUT, *setups], 5)  # the conditions are compiled on first use
            before = {setup: _reviews(server) for setup, server in servers.items()}
            costs = _costs(plane, obj, [WITHOUT, *setups], rounds)
            shown.add_row(name, WITHOUT, f"{median(costs[WITHOUT]) * 1e6:,.0f}")
            for setup, server in servers.items():
                reviews = (_reviews(server) - before[setup]) / rounds / TURN
                shown.add_row("", setup, *_cells(costs[setup], costs[WITHOUT], reviews))
            shown.add_section()
    Console(width=140, markup=False, highlight=False).print(shown)


def _register(stack, cluster, setup, conditions):
    """Gives a server that is called for the namespace `setup` alone. `conditions` replace its webhooks', by name."""
    settings, own = SETTINGS.get(setup, {}), {"matchLabels": {NAMESPACE_NAME: setup}}
    server = stack.enter_context(run_slicetoll(cluster, settings, f"slicetoll-{setup}"))
    if setup in ("das", "dra"):  # as the controller registers them while there is no MultiKueue AdmissionCheck
        kept = without_multikueue(Context(Settings(**settings)), NAME, KUEUE_NAMESPACE, KUEUE_NAMESPACE)
        conditions = {each["name"]: each["matchConditions"] for each in kept["webhooks"]}
    for webhook in (webhooks := server.configuration["webhooks"]):
        webhook["namespaceSelector"] |= own
        if conditions is not None:
            webhook["matchConditions"] = conditions[webhook["name"]]
    cluster.patch(server.configuration, {"webhooks": webhooks})

    def leaves_others_alone():
        before = _reviews(server)
        server.is_missed()  # a Pod with a slice, in the default namespace
        return _reviews(server) == before

    eventually(leaves_others_alone)
    if settings.get("backend") == "dra":
        for obj in yaml.safe_load_all((CONFIG / "components/dra/policy.yaml").read_text()):
            if constraints := obj["spec"].get("matchConstraints"):
                constraints["namespaceSelector"] = own
            obj["metadata"]["name"] += f"-{setup}"
            if "policyName" in obj["spec"]:
                obj["spec"]["policyName"] += f"-{setup}"
            cluster.create(obj)
    return server


def _reviews(server):
    return server.metric("slicetoll_admission_duration_seconds_count")


def _costs(plane, obj, namespaces, rounds):
    """By namespace, the API server's CPU time for one create in each round."""
    clock, costs = Running("", plane.cluster.url, plane.api_server.pid).cpu_time, defaultdict(list)
    for _ in range(rounds):
        for namespace in random.sample(namespaces, len(namespaces)):
            before = clock()
            for _ in range(TURN):
                plane.cluster.create(obj, namespace, dry_run=True)
            time.sleep(REST)
            costs[namespace].append((clock() - before) / TURN)
    return costs


def _cells(costs, without, reviews):
    shares = [slow / fast - 1 for slow, fast in zip(costs, without, strict=True)]
    low, added, high = quantiles(shares)
    margin = 1.57 * (high - low) / sqrt(len(shares))  # of a median, as a box plot's notch gives it
    verdict = "met" if added < AIM else "MISSED"
    return f"{median(costs) * 1e6:,.0f}", f"{added:.1%}", f"±{margin:.1%}", f"{reviews:.2g}", verdict


main(prog_name="python -m e2e.bench.conditions")
