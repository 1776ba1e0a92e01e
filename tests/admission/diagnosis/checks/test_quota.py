import pytest

from admission.diagnosis.checks.quota import quota
from admission.diagnosis.findings import Status
from tests.support.doctor import only, passes, queues, target, thing
from tests.support.workloads import MEM


def test_queues_must_cover_the_quota_resource():
    cluster = target(*queues(), *queues("cpus", ["cpu"]), *queues("static", ["nvidia.com/mig-1g.5gb"]))
    covered, stranded = quota(cluster)
    assert covered.cause == f"{MEM} is covered by 1 of 3 ClusterQueues: queue"
    assert (stranded.status, stranded.cause.rpartition(": ")[2]) == (Status.WARNING, "static")
    assert "covers example.com/gb" in only("FAULT", quota(target(*queues(), quotaResource="example.com/gb"))).cause


def inactive():
    cluster_queue, local_queue = queues()
    condition = {"type": "Active", "status": "False", "message": "FlavorNotFound"}
    return cluster_queue | {"status": {"conditions": [condition]}}, local_queue


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        (inactive(), "FlavorNotFound"),
        (queues(quota=0), "its quota is 0"),
        (queues(namespaceSelector=None), "no namespaceSelector"),
        (queues(namespaceSelector={"matchLabels": {"team": "a"}}), "namespaceSelector leaves out"),
        (queues()[:1], "no LocalQueue"),
        (queues(namespace="kube-system"), "no LocalQueue in a managed namespace"),
    ],
)
def test_a_queue_that_can_admit_nothing_is_a_fault_if_there_is_no_other(objects, cause):
    assert cause in only("FAULT", quota(target(*objects))).details[0]
    assert cause in only("WARNING", quota(target(*objects, *queues("other")))).details[0]


def test_a_queue_may_select_its_namespaces():
    labelled = thing("v1", "Namespace", "default", labels={"team": "a"})
    assert passes(quota(target(labelled, *queues(namespaceSelector={"matchLabels": {"team": "a"}}))))


def test_a_queue_may_live_on_what_it_borrows():
    borrower, lender = queues(quota=0, cohortName="all"), queues("lender", cohortName="all")
    assert passes(quota(target(*borrower, *lender)))
    assert passes(quota(target(*borrower, lender[0] | {"kind": "Cohort"})))
    assert "can borrow none" in only("FAULT", quota(target(*borrower))).details[0]


def test_a_prefix_that_hides_the_quota_resource_from_kueue_is_a_fault():
    excluded = {"resources": {"excludeResourcePrefixes": ["mig.das.com/", "gpu.das"]}}
    finding = only("FAULT", quota(target(*queues(), kueue=excluded)))
    assert finding.snippet == {"resources": {"excludeResourcePrefixes": ["mig.das.com/"]}}


def test_queues_cover_what_kueue_turns_the_quota_resource_into():
    def replaced(**outputs):
        return {"resources": {"transformations": [{"input": MEM, "strategy": "Replace", "outputs": outputs}]}}

    assert passes(quota(target(*queues(covered=["credits"]), kueue=replaced(credits=2))))
    assert "covers credits" in only("FAULT", quota(target(*queues(), kueue=replaced(credits=2)))).cause
    assert "resources.transformations" in only("FAULT", quota(target(*queues(), kueue=replaced()))).remedy


def test_a_queue_that_ignores_slices_is_named():
    ignoring = {"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}
    finding = only("WARNING", quota(target(*queues(), *queues("cpus", ["cpu"]), kueue=ignoring)))
    assert finding.cause.endswith("admit any amount of slices: cpus")


@pytest.mark.parametrize("hold", ["slicetoll.io/fits-no-node", "slicetoll.io/awaits-queue"])
def test_quota_for_what_holds_a_workload_back_is_a_fault(hold):
    assert f"has quota for {hold}," in only("FAULT", quota(target(*queues(covered=[MEM, hold])))).cause


def test_a_provisioning_check_is_a_warning_on_dra_alone():
    *queue, check = queues(dispatches=True)
    provisioning = check | {"spec": {"controllerName": "kueue.x-k8s.io/provisioning-request"}}
    assert "ProvisioningRequest" in only("WARNING", quota(target(*queue, provisioning, backend="dra"))).cause
    assert passes(quota(target(*queue, provisioning)))
    assert passes(quota(target(*queue, check, backend="dra")))
