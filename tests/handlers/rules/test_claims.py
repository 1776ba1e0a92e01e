"""Kueue compares a Workload's claims with its job's, and must find nothing in them to count."""

import pytest

from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.workloads import FALLBACK, MEM, child_pod, make, pods_of, template

DRA = {"backend": "dra"}
LIST = {FALLBACK: "2g.20gb*2, 1g.10gb"}


def workload(spec, **fields):
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": spec}}]
    return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "spec": {"podSets": pod_sets}} | fields


def reserved(obj):
    return obj["spec"]["podSets"][0]["template"]["spec"]


def named(pod):
    return [claim["resourceClaimTemplateName"] for claim in pod["spec"]["resourceClaims"]]


MARK = {"slicetoll.io/placeholder": "true"}
NIC = {"name": "nic", "resourceClaimTemplateName": "nic"}
POD = admit(make("Pod", template(annotations=LIST, resourceClaims=[NIC], overhead={"cpu": "1"})), **DRA)
NIC_REQUEST = {"name": "nic", "exactly": {"deviceClassName": "nic.example.com"}}
NIC_TEMPLATE = POD.decision.prerequisites[0] | {
    "metadata": {"name": "nic"},
    "spec": {"spec": {"devices": {"requests": [NIC_REQUEST]}}},
}
TEMPLATES = [*POD.decision.prerequisites, NIC_TEMPLATE]


def test_a_workload_built_from_a_pod_pays_through_its_overhead():
    priced = admit(workload(POD["spec"]), facts=TEMPLATES, **DRA)
    assert reserved(priced) == POD["spec"] | {"overhead": {"cpu": "1", MEM: "40"}}
    assert judge(priced, facts=TEMPLATES, **DRA).patch == []


def test_what_kueue_reads_of_a_queued_pods_claim_asks_for_nothing():
    real, placeholder, _ = TEMPLATES
    assert named(POD) == ["nic", placeholder["metadata"]["name"]]
    assert placeholder["metadata"]["name"] == "slicetoll-for-" + real["metadata"]["name"]
    assert placeholder["spec"] == {"metadata": {"labels": MARK}, "spec": {"devices": {}}}


def test_a_pod_that_kueue_counts_by_its_template_needs_no_placeholder():
    pod = admit(child_pod(pods_of(admit(make("Job"), **DRA))[0]), manageJobsWithoutQueueName=True, **DRA)
    assert named(pod) == [made["metadata"]["name"] for made in pod.decision.prerequisites]
    assert named(pod)[0].startswith("slicetoll-v1-")


def test_a_pod_that_was_exported_after_it_ran_gets_a_placeholder():
    pod = admit(make("Pod", queue=None), **DRA)
    pod["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "queue", "kueue.x-k8s.io/podset": "main"}
    assert named(admit(pod, **DRA))[0].startswith("slicetoll-for-")


def test_a_pod_that_was_stored_without_a_placeholder_still_has_its_claim_taken_out_and_priced():
    earlier = clone(POD["spec"])
    earlier["resourceClaims"][1]["resourceClaimTemplateName"] = TEMPLATES[0]["metadata"]["name"]
    priced = admit(workload(earlier), facts=TEMPLATES, **DRA)
    assert reserved(priced) == earlier | {"resourceClaims": [NIC], "overhead": {"cpu": "1", MEM: "40"}}
    assert judge(priced, priced, facts=[], **DRA).patch == []


def test_a_priced_workload_can_be_updated_after_its_template_is_deleted():
    priced = admit(workload(POD["spec"]), facts=TEMPLATES, **DRA)
    assert admit(priced, priced, facts=[], **DRA) == priced


def test_a_workers_copy_is_unchanged_and_gets_its_placeholder():
    copy = workload(POD["spec"], metadata={"labels": {"kueue.x-k8s.io/multikueue-origin": "manager"}})
    decision = judge(copy, facts=[], **DRA)
    assert (decision.patch, decision.prerequisites) == ([], TEMPLATES[1:2])


def test_a_workload_with_quota_reserved_is_left_alone():
    stored = workload(POD["spec"], status={"admission": {"clusterQueue": "q"}})
    assert judge(stored, stored, facts=TEMPLATES, **DRA).patch == []


def test_a_workload_whose_template_is_missing_is_refused_so_that_kueue_tries_again():
    assert "does not exist" in refusal(workload(POD["spec"]), facts=[], **DRA)


def users(change=lambda request: None):
    made = clone(TEMPLATES[0])
    made["metadata"]["name"] = "mine"
    change(made["spec"]["spec"]["devices"]["requests"][0])
    return made


MINE = workload(
    {"containers": [], "runtimeClassName": "kata", "resourceClaims": [NIC | {"resourceClaimTemplateName": "mine"}]}
)
OPT_OUT = DRA | {"dra": {"priceUserTemplates": False}}


def test_a_users_own_template_is_priced_unless_that_is_off_and_keeps_the_runtimes_overhead():
    kata = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "kata"}}
    facts = [users(), kata | {"overhead": {"podFixed": {"memory": "1Gi"}}}]
    assert judge(MINE, facts=facts, **OPT_OUT).patch == []
    assert reserved(admit(MINE, facts=facts, **DRA))["overhead"] == {"memory": "1Gi", MEM: "40"}
    assert "ProfileNotAllowed" in refusal(MINE, facts=facts, allowedProfiles=["1g.5gb"], **DRA)


def asking(name="mine"):
    return template(None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": name}])


@pytest.mark.parametrize("kind", ["Pod", "Job", "RayCluster", "StatefulSet"])
def test_a_users_own_template_is_named_through_a_placeholder_and_the_manifest_can_be_applied_again(kind):
    manifest, how = make(kind, asking()), DRA | {"facts": [users()]}
    stored = admit(applied(manifest), **how)
    assert {name for pod in pods_of(stored) for name in named(pod)} == {"slicetoll-for-mine"}
    assert admit(applied(manifest, stored), stored, facts=[], **DRA) == stored
    spec = pods_of(stored)[0]["spec"]
    assert reserved(admit(workload(spec), **how)) == spec | {"overhead": {MEM: "40"}}


@pytest.mark.parametrize(
    ("manifest", "how"),
    [
        (make("Job", asking()), OPT_OUT),
        (make("Job", asking(), queue=None), DRA),
        (make("Deployment", asking()), DRA),
        (make("Job", asking("nic")), DRA),
    ],
)
def test_other_templates_stay_as_they_are_named(manifest, how):
    assert admit(manifest, facts=[users(), NIC_TEMPLATE], **how) == manifest


def test_a_job_that_was_stored_with_its_own_template_keeps_it():
    stored = make("Job", asking())
    assert admit(stored, stored, facts=[users()], **DRA) == stored


def test_a_job_that_comes_before_its_template_is_told_what_that_means():
    job = admit(make("Job", asking()), facts=[], **DRA)
    assert any("'mine' does not exist" in each and "create it first" in each for each in job.warnings)


def test_a_template_whose_name_is_too_long_for_a_placeholder_is_refused():
    facts = [users() | {"metadata": {"name": "a" * 241}}]
    assert "shorten it by 2 characters" in refusal(make("Job", asking("a" * 241)), facts=facts, **DRA)


def test_a_placeholder_hides_nothing_that_we_cannot_price():
    facts = [users(lambda request: request["firstAvailable"][1].update(allocationMode="All"))]
    assert "which no quota can count" in refusal(workload(asking("slicetoll-for-mine")["spec"]), facts=facts, **DRA)


def claim_of(pod, name="gpu"):
    """As Kubernetes makes it from a placeholder."""
    pod["metadata"]["uid"] = "uid"
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": "uid", "controller": True}
    annotations = {"resource.kubernetes.io/pod-claim-name": name}
    metadata = {"labels": dict(MARK), "annotations": annotations, "ownerReferences": [owner]}
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": metadata, "spec": {"devices": {}}}


@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_a_claim_from_a_placeholder_gets_all_of_the_template_that_it_stands_for(mode):
    pod, mine = make("Pod", asking("slicetoll-for-mine")), users()
    mine["spec"]["metadata"] = {"labels": {"team": "vision"}}
    how = DRA | {"facts": [pod, mine], "mode": mode}
    filled = admit(claim_of(pod), **how)
    assert (filled["spec"], filled["metadata"]["labels"]) == (mine["spec"]["spec"], MARK | {"team": "vision"})
    assert judge(filled, **how).patch == []


def test_a_claim_is_not_filled_for_a_pod_whose_workload_does_not_pay_for_it():
    pod = make("Pod", asking("mine"))
    assert "no Pod that names a placeholder" in refusal(claim_of(pod), facts=[pod, users()], **DRA)
    pod = make("Pod", asking("slicetoll-for-mine"))
    claim = claim_of(pod)
    assert "'mine' does not exist" in refusal(claim, facts=[pod], **DRA)
    pod["metadata"]["uid"] = "a namesake"
    assert "no Pod that names a placeholder" in refusal(claim, facts=[pod, users()], **DRA)


def test_a_placeholder_never_becomes_a_pod_without_its_gpu():
    pod = make("Pod", asking("slicetoll-for-mine"))
    assert "does not exist" in refusal(claim_of(pod), facts=[pod], mode="audit", **DRA)
    assert "backend is now das" in refusal(pod)
