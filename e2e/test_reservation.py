"""Admitted means it fits: Kueue and kube-scheduler themselves, on a Node of A100s and one of H100s."""

import re
from contextlib import ExitStack

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.gpus import (
    A100,
    COMPUTE,
    H100,
    MODELS,
    PAIRS,
    PRODUCT,
    QUADS,
    WHOLE_GPU,
    devices_of,
    gpu_nodes,
    gpu_queue,
    resource_groups,
)
from e2e.harness.kueue import API
from e2e.harness.server import shipped_rules
from e2e.quota import condition, is_admitted, reserved, why_waiting, workload_of
from handlers import pod_sets
from tests.support.workloads import CASES, ELASTIC, FALLBACK, MEM, QUEUE, make, template

pytestmark = pytest.mark.usefixtures("server")

# The A100 comes first, so it is where Kueue would put everything.
ROOMY = {A100: A100.quota(8), H100: H100.quota(8)}
CAP = "nvidia.com/mig-7g.80gb"
WITH_PODS = ("Pod", "Job", "Deployment", "StatefulSet")
"""The kinds whose controllers run here."""


@pytest.fixture(scope="module", params=["das", "dra"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def nodes(cluster, kueue):
    with gpu_nodes(cluster, cards=8):
        yield


@pytest.fixture(scope="module")
def server(cluster, slicetoll, nodes, backend):
    """It may watch, but get only a StatefulSet, a replaced Workload, claim templates, runtimes and a claim's Pod."""
    rules = [rule | {"verbs": verbs} for rule in shipped_rules(backend) if (verbs := without_get(rule))]
    rules.append({"apiGroups": ["apps"], "resources": ["statefulsets"], "verbs": ["get"]})
    rules.append({"apiGroups": ["kueue.x-k8s.io"], "resources": ["workloads"], "verbs": ["get"]})
    rules += [rule for rule in shipped_rules(backend) if "trainingruntimes" in rule["resources"]]
    rules += [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}] * (backend == "dra")
    gpus = {"models": MODELS, "chargeWhole": True}
    settings = {"backend": backend, "das": {"schedulerName": "default-scheduler"}, "gpus": gpus}
    with slicetoll(settings, kubeconfig=cluster.kubeconfig_for("kueue-system", f"watcher-{backend}", rules)) as server:
        yield server


def without_get(rule):
    return [verb for verb in rule["verbs"] if verb != "get" or "create" in rule["verbs"]]


def failed_lookups(server, namespace):
    return [line for line in server.log.splitlines() if re.search(f'"unavailable".*"Workload".*{namespace}', line)]


@pytest.fixture
def queue_of(cluster, namespace):
    def make_one(quotas, name="queue", **spec):
        made = stack.enter_context(gpu_queue(cluster, namespace, quotas, name, **spec))
        eventually(lambda: cluster.create(make("Job", queue=name), namespace, dry_run=True))  # the cache has it
        return made

    with ExitStack() as stack:
        stack.callback(free_the_cards, cluster, namespace)
        yield make_one


def free_the_cards(cluster, namespace):
    for kind in ("Job", "Deployment", "StatefulSet"):
        for obj in cluster.list(kind, namespace):
            cluster.delete(obj)
    stop(cluster, cluster.list("Pod", namespace))


def stop(cluster, pods):
    """What a kubelet would do."""
    for pod in pods:
        cluster.delete(pod, gracePeriodSeconds=0)


def bound(cluster, namespace, count):
    def find():
        pods = cluster.list("Pod", namespace)
        stop(cluster, [pod for pod in pods if "deletionTimestamp" in pod["metadata"]])
        found = [pod for pod in pods if pod["spec"].get("nodeName") and "deletionTimestamp" not in pod["metadata"]]
        return len(found) == count and found

    return eventually(find)


def halves(count):
    """What so many slices of 3g.40gb reserve."""
    return {"h100": {MEM: 40 * count, COMPUTE: 3 * count, PAIRS: count}}


def assert_untouched(obj):
    assert not re.search("nodeAffinity|overhead|slicetoll.io/compute", str(obj["spec"]))


@pytest.mark.parametrize("kind", [kind for kind in CASES if kind != "MPIJob-v1"])
def test_every_kind_lands_on_the_flavor_that_has_its_profile(cluster, namespace, queue_of, server, backend, kind):
    queue = queue_of(ROOMY)
    at_once = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    stored = cluster.create(make(kind, template("3g.40gb"), **at_once), namespace)
    count = 1 if kind == "Pod" else sum(each.count for each in pod_sets(stored) if each.slices)
    eventually(lambda: reserved(cluster, queue) == halves(count))

    for pod in bound(cluster, namespace, count) if kind in WITH_PODS else ():
        assert pod["spec"]["nodeName"] == "h100-0"
        assert [name.split("-")[3] for name in devices_of(cluster, pod)] == ["3g40gb"] * (backend == "dra")
        assert_untouched(pod)
    assert_untouched(cluster.get(stored))
    assert {workload["metadata"]["generation"] for workload in cluster.list("Workload", namespace)} == {1}
    assert not {"DeletedWorkload", "UpdatedWorkload"} & {event["reason"] for event in cluster.list("Event", namespace)}
    assert failed_lookups(server, namespace) == []


def make_group(cluster, namespace, *profiles):
    for index, profile in enumerate(profiles):
        pod = template(profile, annotations={"kueue.x-k8s.io/pod-group-total-count": str(len(profiles))})
        pod = make("Pod", pod, name=f"member-{index}")
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "group"
        cluster.create(pod, namespace)


def test_each_role_of_a_pod_group_gets_its_own_flavor(cluster, namespace, queue_of):
    queue = queue_of(ROOMY)
    make_group(cluster, namespace, "3g.40gb", "7g.40gb", "3g.40gb")  # equal in GB
    eventually(lambda: reserved(cluster, queue) == halves(2) | {"a100": A100.quota(1)})
    assert [pod["spec"]["nodeName"] for pod in bound(cluster, namespace, 3)] == ["h100-0", "a100-0", "h100-0"]


def test_a_lookup_that_is_not_allowed_would_show(cluster, namespace, server):
    pod_sets = [{"name": "main", "count": 1, "template": template({MEM: 40})}]
    workload = {"apiVersion": API, "kind": "Workload", "metadata": {"name": "w"}}
    with pytest.raises(ApiError, match="failed calling webhook"):
        cluster.create(workload | {"spec": {"queueName": "unknown", "podSets": pod_sets}}, namespace)
    assert eventually(lambda: failed_lookups(server, namespace))


def test_the_users_own_affinity_still_holds(cluster, namespace, queue_of):
    queue = queue_of(ROOMY)
    term = {"matchExpressions": [{"key": PRODUCT, "operator": "NotIn", "values": [A100.product]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    cluster.create(make("Job", template("1g.10gb", affinity=affinity)), namespace)  # both models have it
    eventually(lambda: reserved(cluster, queue) == {"h100": {MEM: 20, COMPUTE: 2}})
    assert [pod["spec"]["affinity"]["nodeAffinity"] for pod in bound(cluster, namespace, 2)] == [*affinity.values()] * 2


def test_a_profile_that_no_model_has_is_refused(cluster, namespace):
    with pytest.raises(ApiError, match=r"no GPU model here has 2g\.18gb.*the nearest to 2g\.18gb are 2g\.20gb"):
        cluster.create(make("Job", template("2g.18gb")), namespace)


def test_two_slices_that_cannot_share_a_card_do_not_share_its_quota(cluster, namespace, queue_of):
    queue_of({A100: A100.quota(1)})
    first = cluster.create(make("Job", template("4g.20gb"), name="first", parallelism=1), namespace)
    eventually(lambda: is_admitted(cluster, first))
    second = cluster.create(make("Job", template("4g.20gb"), name="second", parallelism=1), namespace)
    assert COMPUTE in why_waiting(cluster, second)
    cluster.create(make("Job", template("3g.20gb"), name="third", parallelism=1), namespace)
    bound(cluster, namespace, 2)


def test_a_cap_on_one_profile_holds(cluster, namespace, queue_of):
    queue = queue_of({H100: {MEM: 200, CAP: 0}})
    large = cluster.create(make("Job", template("7g.80gb"), name="large", parallelism=1), namespace)
    assert CAP in why_waiting(cluster, large)
    cluster.create(make("Job", template("3g.40gb")), namespace)
    eventually(lambda: reserved(cluster, queue) == {"h100": {MEM: 80}})
    assert not is_admitted(cluster, large)


def test_fallbacks_count_at_their_worst_and_open_another_model(cluster, namespace, queue_of, backend):
    queue = queue_of(ROOMY)
    cluster.create(make("Job", template("3g.40gb"), annotations={FALLBACK: "4g.20gb"}, parallelism=1), namespace)
    expected = {"dra": {"a100": {MEM: 40, COMPUTE: 4, PAIRS: 2, QUADS: 1}}, "das": halves(1)}[backend]
    eventually(lambda: reserved(cluster, queue) == expected)
    bound(cluster, namespace, 1)


def test_an_elastic_job_is_counted_as_it_shrinks_and_grows(cluster, namespace, queue_of):
    queue = queue_of(ROOMY)
    job = cluster.create(make("Job", template("3g.40gb"), annotations={ELASTIC: "true"}, completions=9), namespace)
    bound(cluster, namespace, 2)
    for count in (1, 3):
        cluster.patch(job, {"spec": {"parallelism": count}})
        eventually(lambda count=count: reserved(cluster, queue) == halves(count))
        assert {pod["spec"]["nodeName"] for pod in bound(cluster, namespace, count)} == {"h100-0"}
    assert_untouched(cluster.get(job))


def test_an_evicted_job_comes_back_on_the_same_terms(cluster, namespace, queue_of):
    queue = queue_of(ROOMY)
    job = cluster.create(make("Job", template("3g.40gb")), namespace)
    pods, workload = bound(cluster, namespace, 2), workload_of(cluster, job)
    cluster.patch(workload, {"spec": {"active": False}})
    eventually(lambda: cluster.get(job)["spec"]["suspend"])
    stop(cluster, pods)
    eventually(lambda: reserved(cluster, queue) == {})
    assert_untouched(cluster.get(job))  # Kueue has restored the template from the Workload

    cluster.patch(workload, {"spec": {"active": True}})
    eventually(lambda: reserved(cluster, queue) == halves(2))
    assert {pod["spec"]["nodeName"] for pod in bound(cluster, namespace, 2)} == {"h100-0"}
    assert cluster.get(workload)["spec"]["podSets"] == workload["spec"]["podSets"]


@pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet"])
@pytest.mark.parametrize("counts_compute", [True, False])
def test_a_waiting_workload_is_counted_again_in_its_new_queue(cluster, namespace, queue_of, kind, counts_compute):
    plain, full = {H100: {MEM: 640}}, {H100: H100.quota(8)}
    queue_of(plain if counts_compute else full, stopPolicy="Hold")
    other = queue_of(full if counts_compute else plain, "other")
    stored = cluster.create(make(kind, template("3g.40gb")), namespace)
    eventually(lambda: condition(workload_of(cluster, stored), "QuotaReserved"))
    cluster.patch(stored, {"metadata": {"labels": {QUEUE: "other"}}})
    count = 1 if kind == "Pod" else 2
    eventually(lambda: reserved(cluster, other) == (halves(count) if counts_compute else {"h100": {MEM: 40 * count}}))


def test_an_annotation_has_a_waiting_workload_counted_for_its_changed_queue(cluster, namespace, queue_of):
    queue = queue_of({H100: {MEM: 640}}, stopPolicy="Hold")
    workload = workload_of(cluster, cluster.create(make("Job", template("3g.40gb")), namespace))
    cluster.patch(queue, {"spec": {"resourceGroups": resource_groups(ROOMY)}})
    eventually(lambda: cluster.get(queue)["status"]["conditions"][0]["observedGeneration"] == 2)
    cluster.kubectl("annotate", "workloads", "--all", "--namespace", namespace, "example.com/recount=1")
    assert COMPUTE in str(cluster.get(workload)["spec"])
    cluster.patch(queue, {"spec": {"stopPolicy": "None"}})
    eventually(lambda: reserved(cluster, queue) == halves(2))


def test_a_waiting_job_that_changes_to_a_profile_of_equal_gb_is_counted_anew(cluster, namespace, queue_of):
    queue = queue_of(ROOMY, stopPolicy="Hold")
    apply = ("apply", "--namespace", namespace, "-f-")
    cluster.kubectl(*apply, stdin=make("RayCluster", template("3g.40gb")))
    eventually(lambda: cluster.list("Workload", namespace))
    cluster.kubectl(*apply, stdin=make("RayCluster", template("7g.40gb")))
    eventually(lambda: A100.product in str([w["spec"] for w in cluster.list("Workload", namespace)]))
    cluster.patch(queue, {"spec": {"stopPolicy": "None"}})
    eventually(lambda: reserved(cluster, queue) == {"a100": A100.quota(3)})


def test_the_runtime_class_overhead_is_still_counted(cluster, namespace, queue_of):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": namespace}}
    with cluster.temporary(runtime | {"handler": "kata", "overhead": {"podFixed": {"cpu": "2"}}}):
        queue_of(ROOMY)
        job = cluster.create(make("Job", template("3g.40gb", runtimeClassName=namespace)), namespace)
        eventually(lambda: is_admitted(cluster, job))
        (assignment,) = workload_of(cluster, job)["status"]["admission"]["podSetAssignments"]
    assert assignment["resourceUsage"] == {"cpu": "6", MEM: "80", COMPUTE: "6", PAIRS: "2"}


def test_a_whole_gpu_comes_out_of_the_same_budget(cluster, namespace, queue_of):
    queue = queue_of({H100: H100.quota(1) | {WHOLE_GPU: 1}})
    cluster.create(make("Job", template({WHOLE_GPU: 1}), name="whole", parallelism=1), namespace)
    eventually(lambda: reserved(cluster, queue) == {"h100": H100.quota(1) | {WHOLE_GPU: 1}})
    (pod,) = bound(cluster, namespace, 1)
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "1", WHOLE_GPU: "1"}
    assert_untouched(pod)
    assert "insufficient unused quota" in why_waiting(
        cluster, cluster.create(make("Pod", template("1g.10gb")), namespace)
    )
