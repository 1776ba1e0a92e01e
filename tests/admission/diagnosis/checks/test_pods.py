import pytest

from admission.diagnosis.checks.pods import pods
from tests.support.admit import admit
from tests.support.doctor import KUEUE, only, passes, stored, target, thing
from tests.support.gpu_nodes import DRIVER, partitions, resource_slice
from tests.support.workloads import child_pod, container, make, pods_of, template

BACKENDS = pytest.mark.parametrize("backend", ["das", "dra"])


def workload(owner, pod_template, conditions=("Admitted",), **settings):
    spec = {"podSets": [{"name": "main", "template": pod_template}]}
    status = {"conditions": [{"type": each, "status": "True"} for each in conditions]}
    return stored(thing(KUEUE, "Workload", "admitted", spec=spec, status=status), owner=owner)


def running_job(**settings):
    job = stored(admit(make("Job", template("1g.10gb")), **settings))
    (charged,) = pods_of(job)
    return job, stored(admit(child_pod(charged), **settings), owner=job), charged


@BACKENDS
def test_a_pod_needs_a_workload_that_is_admitted_and_has_not_finished(backend):
    job, pod, charged = running_job(backend=backend)
    assert passes(pods(target(job, pod, workload(job, charged), backend=backend)))
    for others in ([], [workload(job, charged, ["QuotaReserved"])], [workload(job, charged, ["Admitted", "Finished"])]):
        finding = only("FAULT", pods(target(job, pod, *others, backend=backend)))
        assert finding.details == ["Pod default/child holds 10 GB"]


def test_a_pod_that_is_gated_over_or_exempt_holds_nothing():
    job, pod, _ = running_job()
    assert passes(pods(target(job, pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": "gate"}]}})))
    assert passes(pods(target(job, pod | {"status": {"phase": "Succeeded"}})))
    assert passes(pods(target(job, pod, exemptNamespaces=["default"])))


@BACKENDS
def test_an_unqueued_pod_is_a_warning_until_such_pods_are_denied(backend):
    pod = stored(admit(make("Pod", template("7g.80gb"), queue=None), backend=backend))
    finding = only("WARNING", pods(target(pod, backend=backend)))
    assert finding.details == ["Pod default/test holds 80 GB"]
    assert only("WARNING", pods(target(pod, backend=backend, unqueued="allow"))).snippet == {"unqueued": "auto"}
    assert only("FAULT", pods(target(pod, backend=backend, unqueued="deny")))


@BACKENDS
def test_a_sidecar_that_was_added_after_admission_is_more_than_was_charged(backend):
    job, pod, charged = running_job(backend=backend)
    pod["spec"]["containers"].append(container("3g.40gb", "injected"))
    finding = only("FAULT", pods(target(job, pod, workload(job, charged), backend=backend)))
    assert finding.details == ["Pod default/child holds 50 GB, and Workload admitted counts 10"]


def test_a_pod_is_held_to_its_own_pod_set():
    job, pod, charged = running_job()
    admitted = workload(job, template(container()))
    admitted["spec"]["podSets"].append({"name": "dear", "template": charged})
    assert only("FAULT", pods(target(job, pod, admitted))).details[0].endswith("counts 0")


def test_the_claims_of_a_plain_pod_are_charged_in_its_workloads_overhead():
    pod = admit(make("Pod"), backend="dra")
    made = workload(stored(pod), {"spec": pod["spec"]})
    priced = admit(made | {"status": {}}, backend="dra", facts=pod.decision.prerequisites)
    assert passes(pods(target(stored(pod), priced | {"status": made["status"]}, backend="dra")))


def test_the_workload_may_be_any_number_of_owners_up():
    _, pod, charged = running_job()
    wrapper = stored(make("AppWrapper"))
    deployment = stored(make("Deployment", queue=None), owner=wrapper)
    replica_set = stored(thing("apps/v1", "ReplicaSet", "set"), owner=deployment)
    objects = wrapper, deployment, stored(pod, owner=replica_set), workload(wrapper, charged)
    assert passes(pods(target(*objects, replica_set)))
    assert only("UNCHECKED", pods(target(*objects, unread=["replicasets"])))


def test_kueues_annotation_is_believed_below_an_unknown_kind_but_not_on_a_copy():
    job, pod, charged = running_job()
    pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"] = "admitted"
    unknown = stored(thing("example.com/v1", "Rank", "rank"))
    assert passes(pods(target(job, stored(pod, owner=unknown), workload(job, charged))))
    del pod["metadata"]["ownerReferences"]
    assert not passes(pods(target(job, pod, workload(job, charged))))


def test_a_slice_in_a_users_own_claim_is_found_by_its_allocation():
    pod = stored(make("Pod", template(container()), queue=None))

    def judged(device):
        allocation = {"devices": {"results": [{"driver": DRIVER, "pool": "n", "device": device}]}}
        status = {"allocation": allocation, "reservedFor": [{"uid": pod["metadata"]["uid"]}]}
        claim = thing("resource.k8s.io/v1", "ResourceClaim", "own", "default", status=status)
        return pods(target(pod, claim, thing("v1", "Node", "n"), resource_slice(partitions(0)), backend="dra"))

    assert only("WARNING", judged("gpu-0-mig-7")).details == ["Pod default/test holds 40 GB"]
    assert only("WARNING", judged("gpu-0")).details == ["Pod default/test holds 80 GB"]
    assert passes(judged("gpu-1"))
