"""A change of settings never strands a stored workload. Where it must, its new Pods are refused with the cause."""

import pytest

from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.workloads import (
    FALLBACK,
    NO_GPU,
    WORKLOADS,
    by_das,
    child_pod,
    make,
    on_das,
    pods_of,
    summary,
    template,
)
from tests.support.writers import delivered

PODS = {"chargeDeployments": "pods"}


def first_pod(stored):
    return child_pod(pods_of(stored)[0])


@pytest.mark.parametrize("kind", WORKLOADS)
@pytest.mark.parametrize(
    "how",
    [
        {"das": {"schedulerName": "new", "runtimeClassName": ""}},
        {"mode": "audit"},
        {"allowedProfiles": ["7g.80gb"]},
        {"gpus": {"models": {"H100": "h100-80gb"}}},
        {"unqueued": "deny"},
        PODS,
    ],
)
def test_a_stored_workload_is_applied_again_unchanged_and_its_pods_get_their_slices(kind, how):
    manifest = make(kind, name="x")
    stored = admit(applied(manifest))
    assert admit(applied(manifest, stored), stored, **how) == stored
    pod = first_pod(stored)
    pod["metadata"]["ownerReferences"][0] |= {key: stored[key] for key in ("apiVersion", "kind")}
    made = admit(pod, facts=[stored], **how)
    assert made["spec"]["containers"][0]["resources"]["limits"]["mig.das.com/1g.5gb"] == "1"
    assert summary(made)[2:] == (("new", None) if "das" in how else ("das-scheduler", "nvidia-legacy"))
    assert judge(made, facts=[stored], **how).patch == []


def test_only_the_profiles_that_its_queued_owner_has_stay_allowed_for_a_pod():
    how, small = {"allowedProfiles": ["1g.5gb"]}, admit(make("Job", name="x"))
    large = first_pod(admit(make("Job", template("7g.40gb"))))
    assert "ProfileNotAllowed" in refusal(large, facts=[small], **how)
    assert "ProfileNotAllowed" in refusal(large, facts=[], **how)


def test_pods_of_what_the_das_webhook_wrote_get_the_new_scheduler_too():
    pod = admit(child_pod(by_das(5, profiles="1g.5gb:1")), das={"schedulerName": "new"})
    assert pod["spec"]["schedulerName"] == "new"


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", WORKLOADS)
def test_under_another_quota_resource_new_pods_are_refused_and_updates_are_not(kind, backend):
    stored = admit(make(kind), backend=backend, chargeDeployments="template")
    how = {"backend": backend, "quotaResource": "example.com/vram"}
    message = refusal(first_pod(stored), **how)
    assert "was charged in 'gpu.das.openshift.io/mem', but the setting quotaResource is now example.com/vram" in message
    assert judge(stored, stored, **how).allowed


def test_under_another_back_end_new_pods_are_refused_unless_they_can_have_all_that_they_asked_for():
    assert "the setting backend is now dra" in refusal(first_pod(admit(make("Job"))), backend="dra")
    listed = admit(make("Job", annotations={FALLBACK: "2g.10gb"}), backend="dra")
    assert "the setting backend is now das" in refusal(first_pod(listed))
    assert delivered(admit(first_pod(admit(make("Job"), backend="dra")))) == {"main": {"1g.5gb": 1}}


def test_an_audit_leaves_new_workloads_and_their_pods_alone_and_keeps_what_it_would_have_done():
    for obj in (make("Job"), child_pod(template()), child_pod(by_das(5, profiles="1g.5gb:1"))):
        decision = judge(obj, mode="audit")
        assert (decision.patch, decision.audited.patch) == ([], judge(obj).patch)
    assert judge(make("Job", template("big")), mode="audit").audited.refusals[0].reason == "BadProfile"


def test_in_an_audit_a_charged_deployment_never_ends_with_both_forms():
    stored = admit(applied(make("Deployment")))
    changed = admit(applied(make("Deployment", template("3g.20gb")), stored), stored, mode="audit")
    assert "nvidia.com" not in str(changed["spec"])
    assert summary(pods_of(changed)[0]) == on_das(20, "3g.20gb:1")


def test_a_listed_scheduler_is_replaced_and_comes_back_and_the_refusal_names_the_setting():
    manifest, how = make("Deployment", template(schedulerName="hub")), {"das": {"replaceSchedulers": ["hub"]}}
    assert "das.replaceSchedulers" in refusal(manifest)
    assert summary(admit(make("Pod", template(schedulerName="hub"), None), **how))[2] == "das-scheduler"
    stored = admit(applied(manifest), **how)
    assert admit(applied(manifest, stored), stored) == stored
    bare = admit(applied(make("Deployment", template(None, schedulerName="hub")), stored), stored, **how)
    assert summary(pods_of(bare)[0]) == (0, None, "hub", None)


@pytest.mark.parametrize("own", [None, "nvidia", "kata"])
def test_an_empty_runtime_class_writes_none_and_warns_of_none(own):
    pod = admit(make("Pod", template(**{"runtimeClassName": own} if own else {})), das={"runtimeClassName": ""})
    assert (summary(pod)[3], pod.warnings) == (own, [])


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_with_charge_deployments_pods_a_deployment_stays_as_written_and_is_still_checked(backend):
    how, stored = PODS | {"backend": backend}, None
    for slices in ("3g.20gb", "3g.20gb", "1g.5gb", {"nvidia.com/gpu": 1}):
        decision = judge(make("Deployment", template(slices)), stored, **how)
        assert (decision.allowed, decision.patch, decision.warnings) == (True, [], [])
        stored = make("Deployment", template(slices))
    for old in (None, stored):
        assert "BadProfile" in refusal(make("Deployment", template("big")), old, **how)
    pod = child_pod(template("3g.20gb"), admitted=False)
    pod["metadata"]["labels"] |= stored["metadata"]["labels"]
    assert delivered(admit(pod, **how)) == {"main": {"3g.20gb": 1}}
    assert (
        "put them on the pod template"
        in judge(make("Deployment", annotations={FALLBACK: "2g.10gb"}), **how).warnings[-1]
    )


def test_a_charged_deployment_becomes_as_written_when_it_is_replaced_or_its_request_changes():
    stored = admit(applied(make("Deployment")))
    scaled = clone(stored)
    scaled["spec"]["replicas"] = 9
    assert judge(scaled, stored, **PODS).patch == judge(make("Deployment"), stored, **PODS).patch == []
    for slices in ("3g.20gb", None):
        manifest = make("Deployment", template(slices))
        assert admit(applied(manifest, stored), stored, **PODS)["spec"] == manifest["spec"]
    assert summary(pods_of(manifest)[0]) == NO_GPU


def test_an_audit_that_would_refuse_a_change_keeps_the_old_slices_and_says_so():
    stored = admit(applied(make("Deployment")))
    kept = admit(applied(make("Deployment", template("big")), stored), stored, mode="audit")
    assert kept["spec"] == stored["spec"]
    assert kept.warnings[-1] == "audit: pod set 'main' keeps the slices that it was charged for"


def test_under_another_quota_resource_a_new_slice_is_not_charged_beside_the_old_charge():
    stored, how = admit(applied(make("Deployment"))), {"quotaResource": "example.com/vram"}
    manifest = make("Deployment", template("3g.20gb"))
    assert "SettingsChanged" in refusal(applied(manifest, stored), stored, **how)
    assert admit(manifest, stored, **how)["spec"] == admit(manifest, **how)["spec"]


def test_an_edited_export_gets_its_new_slice_with_charge_deployments_pods():
    export = admit(make("Deployment"))
    pods_of(export)[0]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/mig-3g.20gb"] = "1"
    assert admit(export, **PODS)["spec"] == make("Deployment", template("3g.20gb"))["spec"]
