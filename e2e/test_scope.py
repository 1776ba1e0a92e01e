"""`exemptNamespaces`, `managedNamespaceSelector` and `unqueued`, in the registration and the server together."""

import pytest

from e2e.harness import ApiError, eventually
from tests.support.workloads import MEM, QUEUE, child_pod, gpu_limits, make, pods_of, template

AS_WRITTEN = {"nvidia.com/mig-1g.5gb": "1"}
SETTINGS = {
    "exemptNamespaces": ["e2e-exempt"],
    "managedNamespaceSelector": {
        "matchLabels": {"queueing": "on"},
        "matchExpressions": [{"key": "paused", "operator": "DoesNotExist"}],
    },
    "unqueued": "deny",
    "resize": {"autoElastic": True},
}


@pytest.fixture(scope="module", autouse=True)
def server(slicetoll):
    with slicetoll(SETTINGS) as server:
        yield server


@pytest.fixture
def label(cluster, namespace):
    return lambda **labels: cluster.patch(cluster.get("Namespace", namespace), {"metadata": {"labels": labels}})


def is_charged(cluster, namespace):
    return gpu_limits(pods_of(cluster.create(make("Job"), namespace, dry_run=True))[0]) == {MEM: "5"}


def test_a_pod_in_an_exempt_namespace_is_bound_to_its_statically_cut_node(cluster):
    room = {"cpu": "8", "pods": "9", "nvidia.com/mig-1g.5gb": "7"}
    metadata = {"name": "static", "labels": {"pool": "static"}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"capacity": room, "allocatable": room}}
    with cluster.temporary(node, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "e2e-exempt"}}):
        pod = cluster.create(make("Pod", template(nodeSelector={"pool": "static"}), None), "e2e-exempt")
        assert gpu_limits(pod) == AS_WRITTEN
        eventually(lambda: cluster.get(pod)["spec"].get("nodeName") == "static")
        cluster.delete(pod, gracePeriodSeconds=0)


def test_a_namespace_is_managed_while_it_meets_every_requirement(cluster, namespace, label):
    def is_outside():
        try:
            cluster.create(make("Job"), namespace, dry_run=True)
        except ApiError as error:
            return "use a namespace that Kueue manages" in error.message

    assert is_outside()
    assert "schedulingGates" not in str(cluster.create(make("Job", template(None)), namespace, dry_run=True))
    label(queueing="on")
    eventually(lambda: is_charged(cluster, namespace))
    label(paused="yes")
    eventually(is_outside)


def test_the_pods_of_a_queued_job_pass_and_no_label_gets_another_through(cluster, namespace, label):
    label(queueing="on")
    eventually(lambda: is_charged(cluster, namespace))
    job = cluster.create(make("Job"), namespace)
    pod, *_ = eventually(lambda: cluster.list("Pod", namespace))
    assert gpu_limits(pod) == {MEM: "5", "mig.das.com/1g.5gb": "1"}

    forged = child_pod(pods_of(job)[0])
    forged["metadata"]["ownerReferences"][0]["uid"] = job["metadata"]["uid"]
    cron = make("Job", queue=None) | {"kind": "CronJob"}
    cron["spec"] = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": cron["spec"]}}
    for obj in (forged, cron, *(make(kind, queue=None) for kind in ("Pod", "Deployment", "TrainJob", "RayJob"))):
        with pytest.raises(ApiError, match=f"outside any queue.*{QUEUE}"):
            cluster.create(obj, namespace, dry_run=True)


def test_cpu_only_work_outside_the_selector_does_not_wait_for_us(cluster, namespace, server):
    server.stop()
    try:
        for queue in ("queue", None):
            for kind in ("Pod", "Job", "Deployment", "RayCluster"):
                assert cluster.create(make(kind, template(None), queue), namespace, dry_run=True)
        assert cluster.create(make("Pod", template({"1g.5gb": 0}), None), namespace, dry_run=True)
        with pytest.raises(ApiError, match="failed calling webhook"):
            cluster.create(make("Job"), namespace, dry_run=True)
    finally:
        server.start()
