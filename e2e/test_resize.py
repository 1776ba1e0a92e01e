"""Resizes through a real API server, and what Kueue then does."""

import json

import pytest

from e2e.harness import ApiError, eventually
from e2e.quota import usage
from tests.support.workloads import ELASTIC, container, make, pods_of, template

GATES = [{"name": ELASTIC}]


@pytest.fixture(scope="module", autouse=True)
def server(slicetoll):
    with slicetoll({"resize": {"autoElastic": True, "onRestart": "deny"}}):
        yield


@pytest.fixture
def send(cluster, namespace):
    def send(verb, manifest, check=True):
        done = cluster.kubectl(verb, "--namespace", namespace, "-f-", "-ojson", stdin=manifest, check=check)
        return json.loads(done.stdout) if check else done.stderr

    return send


def ray(workers, pod=None, **fields):
    manifest = make("RayCluster", pod or template("3g.20gb"), **fields)
    manifest["spec"]["workerGroupSpecs"][0]["replicas"] = workers
    return manifest


def gates(obj):
    return [pod["spec"].get("schedulingGates") for pod in pods_of(obj)]


@pytest.mark.parametrize("kind", ["Job", "RayCluster"])
def test_new_jobs_are_made_elastic(send, kind):
    stored = send("apply", make(kind, template(None)))
    assert stored["metadata"]["annotations"][ELASTIC] == "true"
    assert gates(stored) == [GATES] * len(pods_of(stored))


@pytest.mark.parametrize("verb", ["apply", "replace"])
def test_an_elastic_cluster_keeps_its_gates_and_admission_through_a_scale_down(cluster, send, verb):
    stored = send("apply", ray(4))
    worker = "/spec/workerGroupSpecs/0/template"
    admission = {f"{worker}/metadata/labels/kueue.x-k8s.io~1podset": "gpu", f"{worker}/spec/nodeSelector": {"a": "b"}}
    stored = cluster.patch(stored, [{"op": "add", "path": path, "value": value} for path, value in admission.items()])
    smaller = send(verb, ray(2))
    assert smaller["metadata"]["annotations"][ELASTIC] == "true"
    assert pods_of(smaller) == pods_of(stored)


def test_free_growth_is_refused(send):
    send("apply", ray(4))
    larger = template(container(resources={"limits": {"cpu": "50", "nvidia.com/mig-3g.20gb": "1"}}))
    assert "Kueue does not notice on an elastic job" in send("apply", ray(4, larger), check=False)
    low = ray(1)
    low["spec"]["workerGroupSpecs"][0]["minReplicas"] = 2
    assert "minReplicas keeps 2 running" in send("apply", low, check=False)


def test_a_restart_is_refused_while_running_but_not_while_suspended(cluster, namespace):
    job = cluster.create(make("PyTorchJob", template(None)), namespace)
    smaller = {"pytorchReplicaSpecs": {"Worker": {"replicas": 1}}}
    with pytest.raises(ApiError, match="will stop and requeue this PyTorchJob: pod set 'worker' goes from 2 to 1"):
        cluster.patch(job, {"spec": smaller})
    assert cluster.patch(job, {"spec": smaller | {"runPolicy": {"suspend": True}}})["metadata"]["generation"] == 2


class TestUnderKueue:
    def test_a_job_shrinks_in_place_and_its_remaining_pods_stay(self, cluster, namespace, kueue, make_queue, send):
        def released():
            pods = cluster.list("Pod", namespace)
            return {pod["metadata"]["uid"] for pod in pods if not pod["spec"].get("schedulingGates")}

        queue = make_queue(100)
        send("apply", make("Job", parallelism=4, completions=100))
        before = eventually(lambda: len(released()) == 4 and released())
        send("apply", make("Job", parallelism=2, completions=100))
        eventually(lambda: usage(cluster, queue) == 10 and len(released()) == 2)
        assert released() < before

    @pytest.mark.parametrize("mark", ["origin", "owner"])
    def test_a_cluster_that_poses_as_a_copy_or_a_child_cannot_grow_for_free(
        self, cluster, namespace, kueue, make_queue, mark
    ):
        queue, manifest = make_queue(100), ray(1, annotations={ELASTIC: "false"})
        if mark == "origin":
            manifest["metadata"]["labels"]["kueue.x-k8s.io/multikueue-origin"] = "manager"
        else:
            job = cluster.create(make("Job", template(None), None, suspend=True), namespace)
            owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "test", "uid": job["metadata"]["uid"]}
            manifest["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        stored = cluster.create(manifest, namespace)
        eventually(lambda: usage(cluster, queue) == 40 and not cluster.get(stored)["spec"]["suspend"])
        with pytest.raises(ApiError, match="minReplicas keeps 8 running"):
            cluster.patch(stored, [{"op": "replace", "path": "/spec/workerGroupSpecs/0/minReplicas", "value": 8}])
