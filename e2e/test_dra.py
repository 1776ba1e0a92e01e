"""Prioritized alternatives with the real scheduler and claim controller, on a hand-made node."""

import pytest

from e2e.harness import ApiError, eventually
from e2e.quota import is_admitted, usage, why_waiting, workload_of
from tests.support.workloads import FALLBACK, MEM, gpu_limits, make, template

DRA = "resource.k8s.io/v1"
LIST = {FALLBACK: "2g.20gb*2, 1g.10gb"}
ALL_THREE = [["1g-10gb"], ["2g-20gb", "2g-20gb"], ["3g-40gb"]]


@pytest.fixture(scope="module", autouse=True)
def server(cluster, slicetoll):
    selector = {"cel": {"expression": "device.driver == 'gpu.nvidia.com'"}}
    mig = {
        "apiVersion": DRA,
        "kind": "DeviceClass",
        "metadata": {"name": "mig.nvidia.com"},
        "spec": {"selectors": [selector]},
    }
    card = {"1g.10gb": "9.5Gi", "2g.20gb": "19.5Gi", "3g.40gb": "39.5Gi"}
    settings = {"backend": "dra", "unqueued": "allow", "gpus": {"models": {"card": card}}}
    with cluster.temporary(mig), slicetoll(settings) as server:
        yield server


@pytest.fixture
def asking(cluster, namespace):
    """Makes pod templates for a node with one 3g.40gb, two 2g.20gb and one 1g.10gb."""
    room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": namespace, "labels": {"test": namespace}},
        "status": status,
    }
    devices = [
        {"name": f"{profile.replace('.', '-')}-{index}", "attributes": {"profile": {"string": profile}}}
        for index, profile in enumerate(["3g.40gb", "2g.20gb", "2g.20gb", "1g.10gb"])
    ]
    pool = {"name": namespace, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.nvidia.com", "nodeName": namespace, "pool": pool, "devices": devices}
    with cluster.temporary(
        node, {"apiVersion": DRA, "kind": "ResourceSlice", "metadata": {"name": namespace}, "spec": spec}
    ):
        yield lambda slices="3g.40gb", annotations=LIST, **spec: template(
            slices, annotations=annotations, nodeSelector={"test": namespace}, **spec
        )


def given(cluster, namespace):
    """The profiles of the devices that each bound Pod holds, in the order of the Pods' names."""

    def devices(pod):
        claim = cluster.get("ResourceClaim", pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"], namespace)
        return [result["device"].rpartition("-")[0] for result in claim["status"]["allocation"]["devices"]["results"]]

    return [devices(pod) for pod in cluster.list("Pod", namespace) if pod["spec"].get("nodeName")]


def test_three_pods_get_the_first_second_and_third_alternative(cluster, namespace, asking):
    for count, name in enumerate("abc", start=1):
        assert gpu_limits(cluster.create(make("Pod", asking(), None, name), namespace)) == {}
        eventually(lambda count=count: len(given(cluster, namespace)) == count)
    assert given(cluster, namespace) == ALL_THREE[::-1]
    assert len(cluster.list("ResourceClaimTemplate", namespace)) == 1


def test_a_jobs_pods_get_the_list_that_the_job_carries(cluster, namespace, asking):
    job = cluster.create(make("Job", asking(annotations=None), annotations=LIST, parallelism=3), namespace)
    assert gpu_limits(job["spec"]["template"]) == {MEM: "40"}
    eventually(lambda: sorted(given(cluster, namespace)) == ALL_THREE)


def test_a_request_without_fallbacks_gets_exactly_that_and_can_be_applied_again(cluster, namespace, asking):
    for _ in range(2):
        cluster.kubectl("apply", "--namespace", namespace, "-f-", stdin=make("Pod", asking({"2g.20gb": 2}, None)))
    eventually(lambda: given(cluster, namespace) == [["2g-20gb", "2g-20gb"]])


def test_a_queued_pods_claim_is_filled_from_the_template_behind_its_placeholder(cluster, namespace, asking):
    pod = cluster.create(make("Pod", asking()), namespace)
    assert pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"].startswith("slicetoll-for-")
    (claim,) = eventually(lambda: cluster.list("ResourceClaim", namespace))
    assert len(claim["spec"]["devices"]["requests"][0]["firstAvailable"]) == 3


def test_a_dry_run_makes_no_template(cluster, namespace, asking):
    assert cluster.create(make("Pod", asking()), namespace, dry_run=True)["spec"]["resourceClaims"]
    assert cluster.list("ResourceClaimTemplate", namespace) == []


def test_a_queued_jobs_list_cannot_be_made_dearer(cluster, namespace, asking):
    job = cluster.create(make("Job", asking("1g.10gb", None), suspend=True), namespace)
    for patch in ({"spec": {"template": {"metadata": {"annotations": LIST}}}}, {"metadata": {"annotations": LIST}}):
        with pytest.raises(ApiError, match="field is immutable"):
            cluster.patch(job, patch)


@pytest.mark.usefixtures("kueue")
class TestUnderKueue:
    def test_a_job_is_charged_3_times_40_gb_and_the_next_one_waits(self, cluster, namespace, asking, make_queue):
        queue = make_queue(120)
        cluster.create(make("Job", asking(), parallelism=3), namespace)
        eventually(lambda: sorted(given(cluster, namespace)) == ALL_THREE)
        eventually(lambda: usage(cluster, queue) == 120)
        assert "40 more needed" in why_waiting(
            cluster, cluster.create(make("Job", asking(), name="next", parallelism=1), namespace)
        )

    def test_a_plain_pod_and_a_deployment_are_admitted_with_no_churn(self, cluster, namespace, asking, make_queue):
        queue = make_queue(120)
        pod = cluster.create(make("Pod", asking()), namespace)
        workload = workload_of(cluster, pod)
        cluster.create(make("Deployment", asking()), namespace)
        eventually(lambda: sorted(given(cluster, namespace)) == ALL_THREE)
        eventually(lambda: usage(cluster, queue) == 120)
        assert [w["metadata"]["generation"] for w in cluster.list("Workload", namespace)] == [1, 1, 1]
        assert workload_of(cluster, pod)["metadata"]["uid"] == workload["metadata"]["uid"]

    def test_a_stateful_set_is_charged_from_its_template(self, cluster, namespace, asking, make_queue):
        queue = make_queue(120)
        cluster.create(make("StatefulSet", asking(), podManagementPolicy="Parallel"), namespace)
        eventually(lambda: sorted(given(cluster, namespace)) == ALL_THREE[1:])
        eventually(lambda: usage(cluster, queue) == 80)

    def test_a_group_whose_pods_differ_only_in_fallbacks_is_charged_in_full(
        self, cluster, namespace, asking, make_queue
    ):
        queue = make_queue(120)
        for name, fallbacks in (("a", "1g.5gb"), ("b", "3g.40gb")):
            pod = make(
                "Pod", asking("1g.10gb", {FALLBACK: fallbacks, "kueue.x-k8s.io/pod-group-total-count": "2"}), name=name
            )
            pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "group"
            cluster.create(pod, namespace)
        eventually(lambda: usage(cluster, queue) == 10 + 40)

    @pytest.mark.parametrize("kind", ["Job", "Deployment"])
    def test_a_users_own_template_is_priced(self, cluster, namespace, asking, make_queue, kind):
        queue = make_queue(120)
        cluster.create(make("Pod", asking(schedulerName="nobody"), None), namespace)
        (ours,) = cluster.list("ResourceClaimTemplate", namespace)
        cluster.create(ours | {"metadata": {"name": "mine"}}, namespace)
        pod = asking(None, None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "mine"}])
        pod["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpu"}]
        manifest = make(kind, pod, **{"parallelism" if kind == "Job" else "replicas": 3})
        for _ in range(2):
            cluster.kubectl("apply", "--namespace", namespace, "-f-", stdin=manifest)
        eventually(lambda: sorted(given(cluster, namespace)) == ALL_THREE)
        eventually(lambda: usage(cluster, queue) == 120)
        assert_no_churn(cluster, namespace)

    @pytest.mark.parametrize("kind", ["Pod", "Deployment", "group"])
    @pytest.mark.parametrize("slices", ["2g.20gb", {"slicetoll.io/gpu-memory": "18Gi"}], ids=["profile", "memory"])
    def test_pods_that_ask_for_one_slice_get_it(self, cluster, namespace, asking, make_queue, kind, slices):
        queue = make_queue(40)
        if kind == "Deployment":
            cluster.create(make(kind, asking(slices, None)), namespace)
        for name in "ab" if kind != "Deployment" else "":
            pod = make("Pod", asking(slices, None), name=name)
            if kind == "group":
                pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "group"
                pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
            cluster.create(pod, namespace)
        eventually(lambda: given(cluster, namespace) == [["2g-20gb"]] * 2)
        eventually(lambda: usage(cluster, queue) == 40)
        assert_no_churn(cluster, namespace)

    def test_a_pod_that_waits_starts_when_quota_is_freed(self, cluster, namespace, asking, make_queue):
        make_queue(40)
        first = cluster.create(make("Pod", asking(), name="first"), namespace)
        eventually(lambda: is_admitted(cluster, first))
        assert "40 more needed" in why_waiting(cluster, cluster.create(make("Pod", asking()), namespace))
        cluster.delete(first, gracePeriodSeconds=0)
        eventually(lambda: cluster.get("Pod", "test", namespace)["spec"].get("nodeName"))


def assert_no_churn(cluster, namespace):
    assert {workload["metadata"]["generation"] for workload in cluster.list("Workload", namespace)} == {1}
    assert not {"DeletedWorkload", "UpdatedWorkload"} & {event["reason"] for event in cluster.list("Event", namespace)}
