"""Waiting Workloads follow their queues, the Nodes and the settings, and one that fits no Node takes no quota."""

from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from admission.commands.controller import command
from e2e.harness import eventually
from e2e.harness.controller import controller_flags, run_controller
from e2e.harness.gpus import A100, COMPUTE, H100, MODELS, gpu_node, gpu_nodes, gpu_queue, resource_groups
from e2e.harness.kueue import API
from e2e.quota import condition, is_admitted, reserved, why_waiting, workload_of
from tests.support.admit import ANY_SEARCH
from tests.support.workloads import ELASTIC, MEM, make, pods_of, template

CAP, NO_NODE, FAMILY = "nvidia.com/mig-7g.80gb", "slicetoll.io/fits-no-node", "nvidia.com/gpu.family"
DRA = {"backend": "dra", "gpus": {"models": MODELS}}
ROOMY = {A100: A100.quota(16), H100: H100.quota(16)}


def spec_for(cluster, namespace, pod):
    """Kueue compares it with a job in which the API server has filled in its defaults."""
    defaulted = cluster.create(make("Job", pod, queue=None, name="defaults"), "kube-system", dry_run=True)
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": pods_of(defaulted)[0]["spec"]}}]
    return {"queueName": "queue", "podSets": pod_sets}


def prebuilt(cluster, namespace, pod, name="waiting", **metadata):
    spec = spec_for(cluster, namespace, pod)
    return cluster.create(
        {"apiVersion": API, "kind": "Workload", "metadata": {"name": name} | metadata, "spec": spec}, namespace
    )


def overhead(cluster, workload):
    return cluster.get(workload)["spec"]["podSets"][0]["template"]["spec"].get("overhead", {})


def test_a_workload_follows_its_queue_and_the_nodes(cluster, namespace, slicetoll):
    with gpu_nodes(cluster), slicetoll(DRA) as server:
        workload = prebuilt(cluster, namespace, template({"7g.80gb": 3}))
        copy = prebuilt(
            cluster, namespace, template({MEM: 80}), "copy", labels={"kueue.x-k8s.io/multikueue-origin": "m"}
        )
        with gpu_queue(cluster, namespace, ROOMY) as queue:
            tried = CliRunner().invoke(command, ["--once", "--dry-run", *controller_flags(cluster, server)])
            assert f"workload/{namespace}/waiting: counted again (dry run)" in tried.stdout
            assert cluster.get(workload) == workload

            with run_controller(cluster, server):
                eventually(lambda: overhead(cluster, workload).keys() >= {COMPUTE, NO_NODE})
                with cluster.temporary(*gpu_node("larger", H100, 4)):
                    eventually(lambda: NO_NODE not in overhead(cluster, workload))
                cluster.patch(queue, {"spec": {"resourceGroups": resource_groups({H100: {MEM: 640}})}})
                eventually(lambda: overhead(cluster, workload) == {NO_NODE: "1"})
                fresh = prebuilt(cluster, namespace, template({"7g.80gb": 3}), "fresh")
                assert (cluster.get(workload)["spec"], cluster.get(copy)) == (fresh["spec"], copy)


def bound(cluster, namespace):
    return sorted(pod["spec"]["nodeName"] for pod in cluster.list("Pod", namespace) if pod["spec"].get("nodeName"))


@pytest.fixture
def tidy(cluster, namespace):
    """Frees the cards, as a kubelet would."""
    yield
    for obj in (*cluster.list("Job", namespace), *cluster.list("Pod", namespace)):
        cluster.delete(obj, gracePeriodSeconds=0)


@pytest.fixture(scope="class")
def running(cluster, kueue, slicetoll):
    settings = DRA | {"pack": True, "dra": ANY_SEARCH}
    with gpu_nodes(cluster, cards=8), slicetoll(settings) as server, run_controller(cluster, server):
        cluster.patch(cluster.get("Node", "h100-0"), {"metadata": {"labels": {FAMILY: "hopper"}}})
        eventually(lambda: "hopper" in str(cluster.get("ResourceFlavor", H100.flavor)))
        eventually(lambda: "slicetoll.io/nodes" in str(cluster.get("ResourceFlavor", A100.flavor)))
        yield
    eventually(lambda: not any(cluster.find("ResourceFlavor", each.flavor) for each in ROOMY))  # Kueue's finalizers


@pytest.mark.usefixtures("running", "tidy")
class TestUnderKueue:
    @pytest.fixture
    def queue_of(self, cluster, namespace, tidy):
        with ExitStack() as stack:
            yield lambda quotas, **spec: stack.enter_context(gpu_queue(cluster, namespace, quotas, **spec))

    @pytest.mark.parametrize("kind", ["Job", "Pod"])
    def test_a_job_that_comes_before_its_queue_meets_its_cap_and_starts_when_that_is_lifted(
        self, cluster, namespace, queue_of, kind
    ):
        job = cluster.create(make(kind, template("7g.80gb")), namespace)
        eventually(lambda: "slicetoll.io/awaits-queue" in overhead(cluster, workload_of(cluster, job)))
        queue = queue_of({H100: H100.quota(8) | {CAP: 0}})
        assert CAP in why_waiting(cluster, job)
        cluster.patch(queue, {"spec": {"resourceGroups": resource_groups({H100: H100.quota(8)})}})
        eventually(lambda: bound(cluster, namespace))

    def test_an_elastic_job_grows_after_its_queue_gains_compute(self, cluster, namespace, queue_of):
        queue = queue_of({H100: {MEM: 640}})
        job = cluster.create(make("Job", template("3g.40gb"), annotations={ELASTIC: "true"}, completions=9), namespace)
        eventually(lambda: len(bound(cluster, namespace)) == 2)
        cluster.patch(queue, {"spec": {"resourceGroups": resource_groups({H100: H100.quota(8)})}})
        eventually(lambda: cluster.get(queue)["status"]["conditions"][0]["observedGeneration"] == 2)
        cluster.patch(job, {"spec": {"parallelism": 3}})
        eventually(lambda: len(bound(cluster, namespace)) == 3)

    def test_a_pod_larger_than_any_node_preempts_nobody_and_starts_when_a_node_comes(
        self, cluster, namespace, queue_of
    ):
        queue = queue_of({H100: H100.quota(9)}, preemption={"withinClusterQueue": "LowerPriority"})
        small = cluster.create(make("Job", template("1g.10gb"), name="small", parallelism=1), namespace)
        eventually(lambda: is_admitted(cluster, small))
        urgent = {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": namespace}, "value": 9}
        with cluster.temporary(urgent):
            large = make("Job", template({"7g.80gb": 9}), parallelism=1)
            large["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = namespace
            large = cluster.create(large, namespace)
            assert "none of its Nodes holds more than 8 of 7g.80gb" in large.warnings[0]
            assert eventually(lambda: condition(workload_of(cluster, large), "QuotaReserved"))["status"] == "False"
            eventually(lambda: reserved(cluster, queue) == {"h100": {MEM: 10, COMPUTE: 1}})
            assert not condition(workload_of(cluster, small), "Evicted")
            cluster.delete(small)
            with cluster.temporary(*gpu_node("larger", H100, 9)):
                eventually(lambda: "larger" in bound(cluster, namespace))

    def test_a_selector_on_a_label_that_no_flavor_has_leads_to_its_nodes(self, cluster, namespace, queue_of):
        queue_of(ROOMY)
        cluster.create(make("Job", template("1g.10gb", nodeSelector={FAMILY: "hopper"})), namespace)
        eventually(lambda: bound(cluster, namespace) == ["h100-0"] * 2)

    def test_packed_pods_leave_a_node_whole_and_kueue_still_knows_them(self, cluster, namespace, queue_of):
        queue_of({H100: H100.quota(16)})
        with cluster.temporary(*gpu_node("h100-1", H100, 8)):
            for count, kind in enumerate(("Job", "Pod"), start=1):
                one = {"parallelism": 1} if kind == "Job" else {}
                cluster.create(make(kind, template("1g.20gb"), **one), namespace)
                eventually(lambda count=count: len(bound(cluster, namespace)) == count)
            cluster.create(make("Pod", template({"7g.80gb": 8}), name="large"), namespace)
            eventually(lambda: len(bound(cluster, namespace)) == 3)
        assert {workload["metadata"]["generation"] for workload in cluster.list("Workload", namespace)} == {1}

    def test_a_job_runs_on_its_prebuilt_workload(self, cluster, namespace, queue_of):
        queue = queue_of(ROOMY)
        workload = prebuilt(cluster, namespace, template("3g.40gb"))
        job = make("Job", template("3g.40gb"), parallelism=1)
        job["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"] = "waiting"
        job = cluster.create(job, namespace)
        eventually(lambda: bound(cluster, namespace) == ["h100-0"])
        eventually(lambda: reserved(cluster, queue).get("h100", {}).get(MEM) == 40)
        assert not condition(cluster.get(workload), "Finished")
        admitted = cluster.get(workload)
        applied_again = cluster.patch(workload, {"spec": spec_for(cluster, namespace, template("3g.40gb"))})
        assert applied_again["spec"] == admitted["spec"]


@pytest.mark.usefixtures("kueue", "tidy")
def test_a_waiting_job_starts_on_a_model_that_the_settings_gain(cluster, namespace, slicetoll):
    only_a100 = DRA | {"gpus": {"models": {A100.product: A100.card}}}
    with gpu_nodes(cluster), gpu_queue(cluster, namespace, {A100: A100.quota(0), H100: H100.quota(2)}):
        with slicetoll(only_a100):
            why_waiting(cluster, cluster.create(make("Job", template("1g.10gb")), namespace))
        with slicetoll(DRA) as server, run_controller(cluster, server):
            eventually(lambda: bound(cluster, namespace) == ["h100-0"] * 2)
