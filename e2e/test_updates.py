"""Updates with the real kubectl."""

import json

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.server import unregistered
from tests.support.workloads import (
    MEM,
    NO_GPU,
    PROFILES,
    QUEUE,
    by_das,
    container,
    make,
    on_das,
    pods_of,
    summary,
    template,
)

pytestmark = pytest.mark.usefixtures("webhook")
SIDES = pytest.mark.parametrize("side", ["--server-side=false", "--server-side=true"], ids=["client", "server"])
TWO = template(container("1g.5gb", "a"), container("3g.20gb", "b"))


@pytest.fixture
def kubectl(cluster, namespace):
    return lambda *args, **options: cluster.kubectl("--namespace", namespace, *args, **options)


@pytest.fixture
def apply(kubectl):
    return lambda manifest, *flags: json.loads(kubectl("apply", "-f-", "-ojson", *flags, stdin=manifest).stdout)


def first(obj):
    return summary(pods_of(obj)[0])


@SIDES
@pytest.mark.parametrize(
    "kind", ["Pod", "Job", "Deployment", "PyTorchJob", "RayCluster", "TrainJob", "SparkApplication"]
)
def test_applying_the_same_manifest_again_changes_nothing(kubectl, apply, kind, side):
    manifest = make(kind, TWO)
    stored, again = apply(manifest, side), apply(manifest, side)
    assert (again["spec"], again["metadata"].get("generation")) == (
        stored["spec"],
        stored["metadata"].get("generation"),
    )
    assert kubectl("diff", "-f-", side, stdin=manifest, check=False).stdout == ""


@SIDES
def test_an_unqueued_pod_can_be_applied_again_but_not_changed(kubectl, apply, side):
    manifest = make("Pod", queue=None)
    created, again = (apply(manifest, side)["spec"] | {"nodeName": ""} for _ in range(2))  # a scheduler may bind it
    assert created == again
    for pod in (template("2g.10gb"), template(None)):
        assert "cannot change" in kubectl("apply", "-f-", side, stdin=make("Pod", pod, None), check=False).stderr


@SIDES
@pytest.mark.parametrize("kind", ["Deployment", "PyTorchJob", "RayCluster"])
def test_the_charge_follows_the_manifest_until_the_request_is_taken_out(apply, kind, side):
    apply(make(kind, TWO), side)
    changed = apply(make(kind, template(container("2g.10gb", "a"), container("3g.20gb", "b"))), side)
    assert first(changed) == on_das(30, "2g.10gb:1,3g.20gb:1")
    assert first(apply(make(kind, template(container(None, "a"), container("3g.20gb", "b"))), side)) == on_das(
        20, "3g.20gb:1"
    )
    bare = apply(make(kind, template(container(None, "a"), container(None, "b"))), side)
    assert {summary(pod) for pod in pods_of(bare)} == {NO_GPU}
    assert not any(word in str(bare["spec"]) for word in ("slicetoll", "num-gpus", MEM))


@SIDES
def test_taking_the_request_out_of_a_job_is_not_reported_as_done(kubectl, apply, side):
    apply(make("Job"), side)
    assert "field is immutable" in kubectl("apply", "-f-", side, stdin=make("Job", template(None)), check=False).stderr


def test_set_resources_changes_one_container_and_patch_adds_a_profile(kubectl, apply):
    apply(make("Deployment", TWO))
    changed = kubectl("set", "resources", "deployment/test", "-c=a", "--limits=nvidia.com/mig-2g.10gb=1", "-ojson")
    assert first(json.loads(changed.stdout)) == on_das(30, "2g.10gb:1,3g.20gb:1")
    patch = {"spec": {"template": {"spec": {"containers": [container("1g.5gb", "a")]}}}}
    added = kubectl("patch", "deployment/test", "-p", json.dumps(patch), "-ojson")
    assert first(json.loads(added.stdout)) == on_das(35, "1g.5gb:1,2g.10gb:1,3g.20gb:1")


@SIDES
def test_rollout_undo_returns_to_each_earlier_replica_set(cluster, namespace, kubectl, apply, side):
    revisions = []
    for slices in (None, "1g.5gb", "3g.20gb"):
        revisions.append(apply(make("Deployment", template(slices), replicas=0), side)["spec"]["template"])
        eventually(lambda: len(cluster.list("ReplicaSet", namespace)) == len(revisions))
    for number in (2, 1, 3):
        kubectl("rollout", "undo", "deployment/test", f"--to-revision={number}")
        assert cluster.get("Deployment", "test", namespace)["spec"]["template"] == revisions[number - 1]


@SIDES
@pytest.mark.parametrize("kind", ["Deployment", "PyTorchJob"])
def test_an_export_can_be_applied_again_here_or_elsewhere(apply, kind, side):
    stored = apply(make(kind, TWO), side)
    export = stored | {"metadata": {"name": "test", "labels": stored["metadata"]["labels"]}}
    assert apply(export, side)["spec"] == stored["spec"]
    export["metadata"]["name"] = "copy"
    assert apply(export, side)["spec"] == stored["spec"]


def test_a_job_that_das_transformed_takes_its_own_manifest_unchanged(apply, cluster, namespace):
    stored = cluster.create(make("Job", by_das(5, profiles="1g.5gb:1")), namespace)
    assert apply(make("Job", template(container("1g.5gb", "c0"))))["spec"] == stored["spec"]


def test_a_pods_annotation_is_frozen(kubectl, apply):
    apply(make("Pod"))
    refused = kubectl("annotate", "pod/test", "--overwrite", f"{PROFILES}=7g.40gb:1", check=False)
    assert "a Pod's slices cannot change" in refused.stderr


def test_a_suspended_jobs_annotation_cannot_outgrow_its_charge(cluster, namespace):
    job = cluster.create(make("Job", suspend=True), namespace)

    def annotate(name, value):
        return cluster.patch(job, {"spec": {"template": {"metadata": {"annotations": {name: value}}}}})

    assert first(annotate(PROFILES, "7g.40gb:1")) == on_das(5, "1g.5gb:1")
    with pytest.raises(ApiError, match="field is immutable"):
        annotate("slicetoll.io/request", '{"v":1,"containers":{"main":{"7g.40gb":1}}}')


@pytest.mark.local
def test_the_charge_comes_and_goes_with_the_queue_label(cluster, namespace):
    deployment = cluster.create(make("Deployment", queue=None), namespace)
    assert first(cluster.patch(deployment, {"metadata": {"labels": {QUEUE: "queue"}}})) == on_das(5, "1g.5gb:1")
    assert cluster.patch(deployment, {"metadata": {"labels": None}})["spec"] == deployment["spec"]


@pytest.mark.local
def test_objects_stored_before_slicetoll_can_be_labelled_resumed_and_deleted(cluster, namespace, kubectl):
    manifests = [make("Job", suspend=True), make("Deployment"), make("PyTorchJob"), make("RayCluster")]
    with unregistered(cluster):
        for manifest in manifests:
            kubectl("apply", "-f-", stdin=manifest)

    for manifest in manifests:
        stored = cluster.get(manifest["kind"], "test", namespace)
        told = kubectl("label", manifest["kind"], "test", "team=a").stderr
        assert ("are not charged" in told) == (manifest["kind"] != "Deployment")  # whose Pods are charged
        kubectl("apply", "-f-", stdin=manifest)
        after = cluster.get(stored)
        assert (after["spec"], after["metadata"]["generation"]) == (stored["spec"], stored["metadata"]["generation"])
    kubectl("patch", "job/test", '-p={"spec":{"suspend":false}}')
    eventually(lambda: cluster.list("Pod", namespace, labelSelector="job-name=test"))
    kubectl("delete", "job,deployment,pytorchjob,raycluster", "test", "--cascade=foreground", "--timeout=120s")
    assert cluster.list("Job", namespace) == []
