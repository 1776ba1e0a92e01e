"""How many reviews does one queued Job of eight Pods cost, from its submission until it is deleted?

Kueue, the Job controller, the scheduler and slicetoll's controller are real, and this plays the kubelet. It needs
Kueue's program in SLICETOLL_E2E_KUEUE. With slices, the least is one review for each Job, Workload and Pod.
"""

import signal
from collections import Counter
from contextlib import contextmanager

import click
from prometheus_client.parser import text_string_to_metric_families
from rich import box
from rich.console import Console
from rich.table import Table

from e2e.harness import ControlPlane, eventually, run_slicetoll
from e2e.harness.controller import run_controller
from e2e.harness.gpus import H100, MODELS, gpu_nodes, gpu_queue
from e2e.harness.kueue import run_kueue
from tests.support.workloads import make, template

PODS = 8
JOBS = {"with slices": template("1g.10gb"), "without a GPU": template(None)}
STATES = {
    "Running": [{"type": "Ready", "status": "True"}],
    "Succeeded": [{"type": "Ready", "status": "False"}],
}


@click.command(help=__doc__)
@click.option(
    "--kueue",
    envvar="SLICETOLL_E2E_KUEUE",
    required=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
)
def main(kueue):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    shown = Table("Back end", "Job", "Reviews", "Of which", box=box.SIMPLE_HEAD)
    with ControlPlane() as plane, run_kueue(cluster := plane.cluster, kueue), gpu_nodes(cluster, [H100]):
        for backend in ("das", "dra"):
            with _installed(cluster, backend) as server:
                for name, pod in JOBS.items():
                    before = _reviews(server)
                    _run_to_its_end(cluster, backend, pod)
                    reviews = _reviews(server) - before
                    parts = ", ".join(f"{count} {what}" for what, count in reviews.items())
                    shown.add_row(backend, name, str(reviews.total()), parts)
    Console(width=140, markup=False, highlight=False).print(shown)


@contextmanager
def _installed(cluster, namespace):
    """With the back end that the namespace is named after."""
    cluster.ensure_namespace(namespace)
    settings = {"backend": namespace, "das": {"schedulerName": "default-scheduler"}, "gpus": {"models": MODELS}}
    with (
        gpu_queue(cluster, namespace, {H100: H100.quota(2)}),
        run_slicetoll(cluster, settings) as server,
        run_controller(cluster, server),
    ):
        yield server


def _reviews(server):
    samples = (each for family in text_string_to_metric_families(server.metrics()) for each in family.samples)
    counted = (each for each in samples if each.name == "slicetoll_admission_requests_total")
    return Counter({"{operation} {kind} {outcome}".format_map(each.labels): int(each.value) for each in counted})


def _run_to_its_end(cluster, namespace, pod):
    def bound():
        pods = [each for each in cluster.list("Pod", namespace) if "nodeName" in each["spec"]]
        return len(pods) == PODS and pods

    def is_finished():
        (workload,) = cluster.list("Workload", namespace)
        return any(each["type"] == "Finished" for each in workload["status"]["conditions"])

    job = cluster.create(make("Job", pod, parallelism=PODS, completions=PODS), namespace)
    pods = eventually(bound)
    for phase, conditions in STATES.items():
        for each in pods:
            cluster.patch(each, {"status": {"phase": phase, "conditions": conditions}}, "status")
        if phase == "Running":
            eventually(lambda: cluster.get(job)["status"].get("ready") == PODS)
    eventually(is_finished)
    cluster.delete(job)
    eventually(lambda: not any(cluster.list(kind, namespace) for kind in ("Pod", "Workload", "ResourceClaim")))


main(prog_name="python -m e2e.bench.reviews")
