import pytest

from tests.support.admit import ANY_SEARCH, admit, alternatives, applied, clone, judge, refusal
from tests.support.workloads import (
    CASES,
    FALLBACK,
    MEM,
    PROFILES,
    WORKLOADS,
    annotations_of,
    by_das,
    child_pod,
    container,
    gpu_limits,
    kueue_charge,
    make,
    pods_of,
    summary,
    template,
)

DRA = {"backend": "dra"}
LIST = {FALLBACK: "2g.20gb*2, 1g.10gb"}
FOR = "fallback.slicetoll.io/"


@pytest.mark.parametrize("kind", WORKLOADS)
def test_a_template_is_charged_the_dearest_alternative_and_its_pods_get_all_of_them(kind):
    workload = admit(make(kind, template("3g.30gb"), annotations=LIST), **DRA)
    assert workload.decision.prerequisites == []
    for stored in pods_of(workload):
        assert summary(stored) == (40, None, "default-scheduler", None)
        pod = admit(child_pod(stored), **DRA)
        assert gpu_limits(pod) == {}
        assert alternatives(pod) == [[("3g.30gb", 1), ("2g.20gb", 2), ("1g.10gb", 1)]]


def test_version_1_of_the_template_keeps_its_name_and_content():
    pod = admit(make("Pod", template("3g.40gb", annotations={FALLBACK: "1g.10gb.me*2"}), queue=None), **DRA)
    name = "slicetoll-v1-8dc35dcff969631a1093"

    def devices(profile, count):
        selector = {"cel": {"expression": f"device.attributes['gpu.nvidia.com'].profile == '{profile}'"}}
        return {
            "deviceClassName": "mig.nvidia.com",
            "selectors": [selector],
            "allocationMode": "ExactCount",
            "count": count,
        }

    choices = [{"name": "alt0-3g-40gb"} | devices("3g.40gb", 1), {"name": "alt1-1g-10gb-me"} | devices("1g.10gb+me", 2)]
    (made,) = pod.decision.prerequisites
    assert made["spec"] == {"spec": {"devices": {"requests": [{"name": "mig", "firstAvailable": choices}]}}}
    assert (made["metadata"]["name"], made["metadata"]["namespace"]) == (name, "default")
    assert pod["spec"]["resourceClaims"] == [{"name": "slicetoll-main", "resourceClaimTemplateName": name}]
    assert pod["spec"]["containers"][0]["resources"] == {"limits": {"cpu": "1"}, "claims": [{"name": "slicetoll-main"}]}


def test_a_request_without_fallbacks_is_exact_and_keeps_its_scheduler_and_other_claims():
    nic = {"name": "nic", "resourceClaimTemplateName": "nic"}
    pod = admit(make("Pod", template({"1g.5gb": 2}, schedulerName="volcano", resourceClaims=[nic])), **DRA)
    assert "exactly" in pod.decision.prerequisites[0]["spec"]["spec"]["devices"]["requests"][0]
    assert alternatives(pod) == [[("1g.5gb", 2)]]
    assert (pod["spec"]["schedulerName"], pod["spec"]["resourceClaims"][0]) == ("volcano", nic)


def test_a_copied_pod_is_unchanged_but_still_needs_its_template():
    first = admit(child_pod(pods_of(admit(make("Job", annotations=LIST), **DRA))[0]), **DRA)
    second = judge(first, **DRA)
    assert (second.patch, second.prerequisites) == ([], first.decision.prerequisites)


def test_a_claim_under_our_name_that_points_elsewhere_is_replaced():
    forged = {"name": "slicetoll-main", "resourceClaimTemplateName": "large"}
    (claim,) = admit(make("Pod", template(resourceClaims=[forged])), **DRA)["spec"]["resourceClaims"]
    assert claim["resourceClaimTemplateName"].startswith("slicetoll-for-slicetoll-v1-")


def test_long_container_names_give_distinct_legal_claim_names():
    pod = admit(make("Pod", template(*(container("1g.5gb", "a" * 62 + end) for end in "xy"))), **DRA)
    names = {claim["name"] for claim in pod["spec"]["resourceClaims"]}
    assert [len(name) for name in names] == [63, 63]
    assert len(alternatives(pod)) == 1


def test_an_init_containers_claim_is_held_for_life_and_charged_on_top():
    job = make("Job", template("3g.40gb", initContainers=[container("3g.40gb", "init")]))
    assert kueue_charge(pods_of(admit(job, **DRA))[0]) == 80


def test_a_containers_own_list_wins_and_a_templates_lists_hide_the_workloads():
    lists = {FOR + "a": "7g.80gb", FALLBACK: "2g.20gb"}
    job = make("Job", template(container("1g.5gb", "a"), container("1g.5gb", "b"), annotations=lists), annotations=LIST)
    pod = admit(child_pod(pods_of(admit(job, **DRA))[0]), **DRA)
    assert alternatives(pod) == [[("1g.5gb", 1), ("7g.80gb", 1)], [("1g.5gb", 1), ("2g.20gb", 1)]]


def test_ray_is_told_the_fewest_devices_it_may_get():
    cluster = admit(make("RayCluster", template({"1g.5gb": 4}), annotations={FALLBACK: "2g.10gb*2"}), **DRA)
    assert cluster["spec"]["headGroupSpec"]["rayStartParams"] == {"num-gpus": "2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "entry 1 ('', character 1) is empty"),
        ("2g.20gb,, 1g.10gb", "entry 2 ('', character 9) is empty"),
        ("2g.20gb, 1g.10gb x2", "entry 2 ('1g.10gb x2', character 10) is not a slice profile"),
        ("1g.5gb' || true || '", "is not a slice profile"),
        ("2g.20gb*0", "needs a count from 1 to 32"),
        ("2g.20gb*33", "needs a count from 1 to 32"),
        ("2g.20gb*", "needs a count from 1 to 32"),
        ("2g.20gb, 2g.20gb*1", "repeats an earlier entry"),
        (",".join(f"2g.20gb*{n}" for n in range(1, 9)), "entry 8 ('2g.20gb*8', character 71) makes more than 8"),
    ],
)
def test_a_bad_list_is_refused_with_the_position_and_an_example(text, cause):
    message = refusal(make("Job", template(annotations={FALLBACK: text})), **DRA)
    assert message.startswith("spec.template.metadata.annotations[slicetoll.io/fallback]: ")
    assert cause in message
    assert '"2g.20gb*2, 1g.10gb"' in message


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (make("Job", template(annotations={FOR + "mian": "1g.10gb"})), "no container named 'mian' asks for a slice"),
        (make("JobSet", annotations={FOR + "mian": "1g.10gb"}), "no container named 'mian' asks for a slice"),
        (make("Job", template("1g.5gb", container("1g.5gb", "b"), annotations=LIST)), "'main' and 'b' both ask"),
        (make("Job", template({"1g.5gb": 1, "2g.10gb": 1}, annotations=LIST)), "asks for more than one profile"),
        (make("Job", template({"1g.5gb": 33})), "more than the 32 devices"),
    ],
)
def test_a_list_that_fits_no_single_request_is_refused(job, cause):
    assert cause in refusal(job, dra=ANY_SEARCH, **DRA)


def test_fallbacks_must_be_allowed_profiles_too():
    assert "profile 2g.20gb is not offered" in refusal(make("Job", annotations=LIST), allowedProfiles=["1g.5gb"], **DRA)


@pytest.mark.parametrize("kind", CASES)
def test_applying_the_same_manifest_changes_nothing(kind):
    manifest = make(kind, template(annotations=LIST))
    stored = admit(applied(manifest), **DRA)
    assert admit(applied(manifest, stored), stored, **DRA) == stored


def test_the_charge_follows_an_edited_or_removed_list():
    stored = admit(make("Deployment", annotations=LIST), **DRA)
    for annotations, gb in (({FALLBACK: "7g.80gb"}, 80), ({}, 5)):
        edited = clone(stored)
        edited["metadata"]["annotations"] = annotations
        assert kueue_charge(pods_of(admit(edited, stored, chargeDeployments="template", **DRA))[0]) == gb


@pytest.mark.parametrize("stored", [pods_of(admit(make("Job"), **DRA))[0], template()])
def test_a_pod_whose_list_outgrew_its_templates_charge_is_refused(stored):
    pod = child_pod(stored)
    pod["metadata"]["annotations"] = annotations_of(pod) | LIST
    assert "promise 40 GB" in refusal(pod, **DRA)


def test_the_pod_of_an_unqueued_job_gets_its_claims():
    assert len(alternatives(admit(child_pod(template(annotations=LIST), admitted=False), **DRA))[0]) == 3


def test_a_template_charged_for_das_gives_a_pod_with_claims():
    pod = admit(child_pod(by_das(5, 20, profiles="1g.5gb:1,3g.20gb:1")), **DRA)
    assert alternatives(pod) == [[("3g.20gb", 1)], [("1g.5gb", 1)]]
    assert PROFILES not in annotations_of(pod)


def test_pods_of_a_group_that_differ_only_in_fallbacks_get_different_roles():
    def role(fallbacks):
        pod = make("Pod", annotations={FALLBACK: fallbacks, "kueue.x-k8s.io/role-hash": "abcd1234"})
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "group"
        stored = admit(pod, **DRA)
        assert judge(stored, **DRA).patch == []
        return annotations_of(stored)["kueue.x-k8s.io/role-hash"]

    assert role("1g.10gb") == role("1g.10gb") != role("7g.80gb")


@pytest.mark.parametrize("kind", ["AppWrapper", "RayCluster"])
@pytest.mark.parametrize("queue", ["queue", None], ids=["placeholder", "template"])
def test_a_workload_cannot_name_one_of_our_templates_by_hand(kind, queue):
    pod = admit(make("Pod", queue=queue), **DRA)
    named = make(kind, template(None, resourceClaims=pod["spec"]["resourceClaims"]))
    for old in (None, make(kind, template(None))):
        assert "which slicetoll gives only to Pods" in refusal(named, old, **DRA)
    assert judge(named, named, **DRA).allowed


def test_init_containers_charged_for_das_do_not_each_get_a_claim_for_free():
    pod = by_das(40, profiles="7g.40gb:1", initContainers=[container({MEM: 40}, f"i{n}") for n in range(5)])
    assert "promise 240 GB" in refusal(child_pod(pod), **DRA)


@pytest.mark.parametrize("holder", [lambda obj: obj, lambda obj: pods_of(obj)[0]], ids=["workload", "template"])
def test_an_edit_that_adds_a_list_for_an_unknown_container_is_refused(holder):
    stored = make("Deployment", annotations={"a": "b"})
    pods_of(stored)[0]["metadata"]["annotations"] = {"a": "b"}
    annotations_of(holder(stored)).update(LIST)
    stored = admit(stored, **DRA)
    edited = clone(stored)
    annotations_of(holder(edited))[FOR + "typo"] = "1g.10gb"
    assert "no container named 'typo'" in refusal(edited, stored, **DRA)
    assert judge(edited, edited, **DRA).allowed
