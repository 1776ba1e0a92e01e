"""What Kueue counts for jobs whose framework, namespace or timing would hide a part of their slices."""

import pytest

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import COMPUTE, H100, MODELS, PAIRS, gpu_nodes, gpu_queue, resource_groups
from e2e.harness.kueue import run_kueue
from e2e.quota import reserved, workload_of
from tests.support.workloads import MEM, make, template

WHOLE = "nvidia.com/gpu"


@pytest.fixture(scope="module")
def server(cluster, slicetoll):
    with gpu_nodes(cluster, cards=4), slicetoll({"backend": "dra", "gpus": {"models": MODELS}}) as server:
        yield server


@pytest.fixture
def running_kueue(cluster, request):
    strategy = getattr(request, "param", "BlockUndeclared")
    with run_kueue(cluster, KUEUE_PROGRAM, {"resources": {"quotaCheckStrategy": strategy}}):
        yield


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


@pytest.mark.kueue
@pytest.mark.usefixtures("server", "running_kueue")
def test_a_train_job_pays_for_its_slices_and_not_for_its_runtimes_whole_gpus(cluster, namespace):
    manifest = train_job(cluster, namespace, "torch", {"limits": {WHOLE: "2"}})
    with gpu_queue(cluster, namespace, {H100: H100.quota(4)}) as queue:
        job = cluster.create(manifest, namespace)
        eventually(lambda: reserved(cluster, queue).get("h100") == {MEM: 80, COMPUTE: 6, PAIRS: 2})
        (pod_set,) = workload_of(cluster, job)["spec"]["podSets"]
        assert pod_set["template"]["spec"]["containers"][0]["resources"]["limits"][WHOLE] == "0"
        cluster.delete(job)


@pytest.mark.usefixtures("server")
def test_a_flux_job_is_refused(cluster, namespace):
    with pytest.raises(ApiError, match="its runtime uses Flux"):
        cluster.create(train_job(cluster, namespace, "flux", {}), namespace)


@pytest.mark.usefixtures("server")
def test_a_job_whose_slices_are_all_in_its_runtime_is_told_where_to_ask(cluster, namespace):
    manifest = train_job(cluster, namespace, "torch", {"limits": {"nvidia.com/mig-3g.40gb": "1"}})
    del manifest["spec"]["trainer"]
    with gpu_queue(cluster, namespace, {H100: H100.quota(4)}), pytest.raises(ApiError, match="out of the runtime"):
        cluster.create(manifest, namespace)


@pytest.mark.kueue
@pytest.mark.usefixtures("running_kueue")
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


@pytest.mark.kueue
@pytest.mark.usefixtures("running_kueue")
@pytest.mark.parametrize("running_kueue", ["BlockUndeclared", "IgnoreUndeclared"], indirect=True)
def test_a_job_that_comes_just_before_its_queue_is_counted_in_full(cluster, namespace, server):
    job = cluster.create(make("Job", template("3g.40gb")), namespace)
    assert "slicetoll.io/awaits-queue" in overhead(cluster, job)
    with gpu_queue(cluster, namespace, {H100: H100.quota(4)}) as queue, run_controller(cluster, server):
        assert eventually(lambda: reserved(cluster, queue)) == {"h100": {MEM: 80, COMPUTE: 6, PAIRS: 2}}
        cluster.delete(job)


@pytest.mark.kueue
@pytest.mark.usefixtures("running_kueue")
def test_so_is_one_that_comes_before_its_queue_is_filled_in(cluster, namespace, server):
    with gpu_queue(cluster, namespace, {H100: H100.quota(4)}) as queue, run_controller(cluster, server):
        cluster.patch(queue, {"spec": {"resourceGroups": None}})
        job = cluster.create(make("Job", template("3g.40gb")), namespace)
        eventually(lambda: "slicetoll.io/awaits-queue" in overhead(cluster, job))
        cluster.patch(queue, {"spec": {"resourceGroups": resource_groups({H100: H100.quota(4)})}})
        assert eventually(lambda: reserved(cluster, queue)) == {"h100": {MEM: 80, COMPUTE: 6, PAIRS: 2}}
        cluster.delete(job)
