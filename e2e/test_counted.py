"""What Kueue counts for jobs whose framework, namespace or timing would hide a part of their slices."""

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import COMPUTE, H100, MODELS, PAIRS, gpu_nodes, gpu_queue
from e2e.quota import reserved, workload_of
from tests.support.workloads import MEM, make, template

WHOLE = "nvidia.com/gpu"
pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture(scope="module")
def server(cluster, kueue, slicetoll):
    with gpu_nodes(cluster, cards=4), slicetoll({"backend": "dra", "gpus": {"models": MODELS}}) as server:
        yield server


def overhead(cluster, job):
    return workload_of(cluster, job)["spec"]["podSets"][0]["template"]["spec"].get("overhead", {})


def train_job(cluster, namespace, policy, resources):
    """With a runtime of its own."""
    spec = cluster.get("trainer.kubeflow.org/v1alpha1/ClusterTrainingRuntime", "torch")["spec"]
    spec["mlPolicy"] = {"numNodes": 1, policy: {}}
    (job,) = spec["template"]["spec"]["replicatedJobs"]
    job["template"]["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    runtime = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainingRuntime", "metadata": {"name": "own"}}
    cluster.create(runtime | {"spec": spec}, namespace)
    reference = {"name": "own", "kind": "TrainingRuntime", "apiGroup": "trainer.kubeflow.org"}
    return make("TrainJob", template("3g.40gb"), runtimeRef=reference)


def test_a_train_job_pays_for_its_slices_and_not_for_its_runtimes_whole_gpus(cluster, namespace):
    manifest = train_job(cluster, namespace, "torch", {"limits": {WHOLE: "2"}})
    with gpu_queue(cluster, namespace, {H100: H100.quota(4)}) as queue:
        job = cluster.create(manifest, namespace)
        eventually(lambda: reserved(cluster, queue).get("h100") == {MEM: 80, COMPUTE: 6, PAIRS: 2})
        (pod_set,) = workload_of(cluster, job)["spec"]["podSets"]
        assert pod_set["template"]["spec"]["containers"][0]["resources"]["limits"][WHOLE] == "0"
        cluster.delete(job)


def test_a_flux_job_is_refused(cluster, namespace):
    with pytest.raises(ApiError, match="its runtime uses Flux"):
        cluster.create(train_job(cluster, namespace, "flux", {}), namespace)


def test_spark_pays_under_a_limit_range_that_came_while_it_waited(cluster, namespace, server):
    limits = [{"type": "Container", "max": {MEM: "40"}, "default": {MEM: "0"}}]
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "gpu"}, "spec": {"limits": limits}}
    with (
        run_controller(cluster, server),
        gpu_queue(cluster, namespace, {H100: H100.quota(4)}, stopPolicy="Hold") as queue,
    ):
        job = cluster.create(make("SparkApplication", template("3g.40gb")), namespace)
        assert COMPUTE in eventually(lambda: overhead(cluster, job))
        cluster.create(limit_range, namespace)
        eventually(lambda: overhead(cluster, job).get(MEM) == "40")
        cluster.patch(queue, {"spec": {"stopPolicy": "None"}})
        eventually(lambda: reserved(cluster, queue).get("h100") == {MEM: 120, COMPUTE: 9, PAIRS: 3})
        cluster.delete(job)
