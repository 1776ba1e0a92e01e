"""Quota under Kueue itself, on the DAS back end."""

import json

import pytest

from e2e.harness import eventually
from e2e.harness.server import unregistered
from e2e.quota import is_admitted, usage, why_waiting, workload_of
from handlers import pod_sets
from tests.support.workloads import CASES, MEM, PROFILES, QUEUE, make, on_das, pods_of, summary, template

pytestmark = pytest.mark.usefixtures("webhook", "kueue")


def test_a_job_within_quota_is_admitted_and_the_next_one_waits(cluster, namespace, make_queue):
    queue = make_queue(50)
    first = cluster.create(make("Job", template("3g.20gb"), name="first"), namespace)
    eventually(lambda: usage(cluster, queue) == 40)
    pod, *_ = eventually(lambda: cluster.list("Pod", namespace))
    assert summary(pod) == on_das(20, "3g.20gb:1")

    second = cluster.create(make("Job", template("3g.20gb"), name="second"), namespace)
    assert f"insufficient unused quota for {MEM}" in why_waiting(cluster, second)
    cluster.delete(first)
    eventually(lambda: cluster.get(second)["spec"]["suspend"] is False)


@pytest.mark.parametrize(("kind", "gb"), [("Job", 10), ("Pod", 5), ("Deployment", 10)])
def test_a_workload_queued_only_by_the_default_queue_is_charged(cluster, namespace, make_queue, kind, gb):
    queue = make_queue(50, "default")
    stored = cluster.create(make(kind, queue=None), namespace)
    assert stored["metadata"]["labels"][QUEUE] == "default"
    assert summary(pods_of(stored)[0]) == on_das(5, "1g.5gb:1")
    eventually(lambda: usage(cluster, queue) == gb)


@pytest.mark.local
@pytest.mark.parametrize("kind", [kind for kind in CASES if kind != "MPIJob-v1"])
def test_kueue_charges_every_kind_what_we_say_it_does(cluster, namespace, make_queue, kind):
    queue = make_queue(100)
    stored = cluster.create(make(kind), namespace)
    expected = sum(pod_set.count * pod_set.gb for pod_set in pod_sets(stored))
    assert expected >= 5
    eventually(lambda: usage(cluster, queue) == expected)


@pytest.mark.parametrize(
    "pod", [template({"3g.20gb": 1, MEM: 1}), template({MEM: 1}, annotations={PROFILES: "3g.20gb:1"})]
)
@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_a_large_slice_cannot_be_had_for_a_small_charge(cluster, namespace, make_queue, kind, pod):
    make_queue(10)
    assert MEM in why_waiting(cluster, cluster.create(make(kind, pod), namespace))


@pytest.mark.local
@pytest.mark.parametrize("kind", ["Job", "PyTorchJob", "RayCluster"])
def test_applying_the_manifest_of_a_running_job_changes_nothing(cluster, namespace, make_queue, kind):
    queue = make_queue(100)
    flavor = cluster.get("ResourceFlavor", queue["metadata"]["name"])
    cluster.patch(
        flavor, {"spec": {"nodeLabels": {"gpu": "a100"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}}
    )
    manifest, apply = make(kind), ("apply", "--namespace", namespace, "-f-", "-ojson")
    job = json.loads(cluster.kubectl(*apply, stdin=manifest).stdout)
    eventually(lambda: "a100" in str(cluster.get(job)["spec"]))
    running, workload = cluster.get(job), workload_of(cluster, job)

    again = cluster.kubectl(*apply, stdin=manifest)
    assert (json.loads(again.stdout)["spec"], again.stderr) == (running["spec"], "")
    assert cluster.kubectl("diff", "--namespace", namespace, "-f-", stdin=manifest).stdout == ""
    assert workload_of(cluster, job)["metadata"]["uid"] == workload["metadata"]["uid"]
    assert is_admitted(cluster, job)


def test_kueue_starts_a_job_that_was_stored_before_slicetoll(cluster, namespace, make_queue):
    with unregistered(cluster):
        job = cluster.create(make("Job"), namespace)
    make_queue({"nvidia.com/mig-1g.5gb": 2})
    eventually(lambda: cluster.get(job)["spec"]["suspend"] is False)


def test_the_result_is_the_same_before_kueues_webhook_as_after(cluster, namespace, make_queue, slicetoll):
    make_queue(100, "default")
    manifests = [make(kind, queue="default") for kind in ("Job", "Deployment", "PyTorchJob", "RayCluster")]
    manifests += [make("Pod", queue="default"), make("Pod", queue=None)]

    def results():
        stored = [pods_of(cluster.create(manifest, namespace, dry_run=True)) for manifest in manifests]
        for pod in (pod for pods in stored for pod in pods):
            pod["metadata"]["annotations"].pop("kueue.x-k8s.io/role-hash", None)  # of the Pod as Kueue saw it
        return [
            [(pod["metadata"]["annotations"], pod["spec"]["containers"][0]["resources"], summary(pod)) for pod in pods]
            for pods in stored
        ]

    after = results()
    with unregistered(cluster), slicetoll({"unqueued": "allow"}, name="before-kueue"):
        assert results() == after
