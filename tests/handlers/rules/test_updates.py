"""Updates keep the charge in step, and never wedge a workload."""

import pytest

from handlers import is_uncharged
from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.queues import kueue
from tests.support.workloads import (
    CASES,
    MEM,
    NO_GPU,
    PROFILES,
    QUEUE,
    RECORD,
    WORKLOADS,
    annotations_of,
    by_das,
    child_pod,
    container,
    gpu_limits,
    make,
    on_das,
    pods_of,
    summary,
    template,
)
from tests.support.writers import delivered

FROZEN = ["Job", "StatefulSet", "JobSet", "LeaderWorkerSet", "TrainJob", "AppWrapper"]
MUTABLE = [kind for kind in WORKLOADS if kind not in FROZEN]
TWO = template(container("1g.5gb", "a"), container("3g.20gb", "b"))


def labelled(obj, **labels):
    obj = clone(obj)
    obj["metadata"]["labels"] = {k: v for k, v in (obj["metadata"]["labels"] | labels).items() if v}
    return obj


def with_limits(obj, limits, index=0):
    obj = clone(obj)
    pods_of(obj)[0]["spec"]["containers"][index]["resources"]["limits"].update(limits)
    return obj


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("pod", [TWO, template(runtimeClassName="nvidia", schedulerName="default-scheduler")])
@pytest.mark.parametrize("queue", ["queue", None])
def test_applying_or_replacing_with_the_same_manifest_changes_nothing(kind, pod, queue):
    manifest = make(kind, pod, queue)
    stored = admit(applied(manifest))
    again = admit(applied(manifest, stored), stored)
    assert (again, again.warnings) == (stored, [])
    unpacked = admit(applied(manifest), pack=False) if kind == "Pod" else stored  # no bound Pod can be replaced
    assert admit(applied(manifest), unpacked) == unpacked


@pytest.mark.parametrize("kind", WORKLOADS)
@pytest.mark.parametrize("profile", ["1g.5gb", "1g.10GB"])
def test_an_object_stored_uncharged_stays_as_stored_with_a_warning(kind, profile):
    stored = make(kind, template(profile, schedulerName="volcano"))
    decision = judge(labelled(stored, team="a"), stored, allowedProfiles=["7g.40gb"])
    assert (decision.allowed, decision.patch) == (True, [])
    assert any("are not charged" in each for each in decision.warnings) == (kind != "Deployment")


def test_a_count_that_kueue_respells_is_not_a_change():
    stored = with_limits(make("PyTorchJob"), {"nvidia.com/mig-1g.5gb": 1})
    assert judge(make("PyTorchJob"), stored).patch == []


def test_changing_one_request_of_an_uncharged_object_charges_all_of_it():
    stored = make("PyTorchJob")
    updated = admit(with_limits(stored, {"nvidia.com/mig-1g.5gb": "2"}), stored)
    assert [summary(pod)[0] for pod in pods_of(updated)] == [10, 5]


@pytest.mark.parametrize("kind", CASES)
def test_an_object_that_is_being_deleted_is_never_touched(kind):
    stored = make(kind, template("junk"))
    stored["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    decision = judge(make(kind), stored)
    assert (decision.allowed, decision.patch, decision.warnings) == (True, [], [])


def test_other_controllers_edits_survive():
    stored = admit(make("Job", suspend=True))
    resumed = clone(stored)
    resumed["spec"]["suspend"] = False
    pods_of(resumed)[0]["spec"]["nodeSelector"] = {"flavor": "a100"}
    annotations_of(pods_of(resumed)[0])["kueue.x-k8s.io/workload"] = "w"
    assert judge(resumed, stored).patch == []


@pytest.mark.parametrize("kind", MUTABLE)
def test_taking_the_request_out_of_the_manifest_takes_all_of_ours_out(kind):
    stored = admit(applied(make(kind)))
    updated = admit(applied(make(kind, template(None)), stored), stored)
    assert {summary(pod) for pod in pods_of(updated)} == {NO_GPU}
    assert not any(word in str(updated["spec"]) for word in ("slicetoll", "num-gpus", "das"))


def test_the_users_own_scheduler_and_runtime_class_come_back():
    own = {"schedulerName": "das-scheduler", "runtimeClassName": "nvidia"}
    stored = admit(make("Deployment", template(**own)))
    updated = admit(with_limits(stored, {"nvidia.com/mig-1g.5gb": "0"}), stored)
    assert summary(pods_of(updated)[0]) == (0, None, "das-scheduler", "nvidia")


def test_applying_an_export_is_not_taking_the_request_out():
    stored = admit(applied(make("Deployment")))
    assert judge(applied(clone(stored), stored), stored).patch == []


def owned_by(obj, manager, *limits):
    main = {".": {}, "f:name": {}, "f:resources": {"f:limits": {f"f:{name}": {} for name in limits}}}
    fields = {"f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"main"}': main}}}}}
    obj = clone(obj)
    obj["metadata"].setdefault("managedFields", []).append(
        {"manager": manager, "operation": "Apply", "fieldsV1": fields}
    )
    return obj


def test_a_server_side_apply_takes_the_request_out_only_if_no_manager_still_asks():
    charged, slice_ = admit(make("Deployment")), "nvidia.com/mig-1g.5gb"
    stored, dropped = owned_by(charged, "argo", "cpu", slice_), owned_by(charged, "argo", "cpu")
    assert summary(pods_of(admit(dropped, stored, manager="argo"))[0]) == NO_GPU
    assert judge(owned_by(dropped, "flux", slice_), stored, manager="argo").patch == []
    assert judge(charged, stored, manager="argo").patch == []  # managedFields were reset


@pytest.mark.parametrize(
    "stored", [admit(make("Deployment", TWO)), make("Deployment", by_das(5, 20, profiles="1g.5gb:1,3g.20gb:1"))]
)
def test_changing_one_containers_profile_keeps_the_others(stored):
    updated = admit(with_limits(stored, {"nvidia.com/mig-2g.10gb": "1"}), stored, manager="kubectl-set")
    assert summary(pods_of(updated)[0]) == on_das(30, "2g.10gb:1,3g.20gb:1")


def test_an_edit_says_which_profile_it_replaced():
    stored = admit(make("Deployment"))
    updated = admit(with_limits(stored, {"nvidia.com/mig-2g.10gb": "1"}), stored)
    assert updated.warnings == ["container 'main' now asks for 2g.10gb:1, and no longer for 1g.5gb:1"]


def test_kubectl_patch_adds_a_profile_and_a_zero_removes_one():
    stored = admit(make("Deployment"))
    both = admit(with_limits(stored, {"nvidia.com/mig-2g.10gb": "1"}), stored, manager="kubectl-patch")
    assert summary(pods_of(both)[0]) == on_das(15, "1g.5gb:1,2g.10gb:1")
    one = admit(with_limits(both, {"nvidia.com/mig-1g.5gb": "0"}), both, manager="kubectl-patch")
    assert summary(pods_of(one)[0]) == on_das(10, "2g.10gb:1")


def test_an_edit_is_refused_where_the_other_containers_slices_cannot_be_told():
    stored = make("Deployment", by_das(10, 10, profiles="1g.10gb:1,2g.10gb:1"))
    message = refusal(with_limits(stored, {"nvidia.com/mig-1g.5gb": "1"}), stored)
    assert "nothing tells which slices the 10 GB of container 'c1' stand for" in message


@pytest.mark.parametrize("kind", ["Job", "Deployment", "PyTorchJob"])
def test_an_object_that_das_transformed_is_unchanged_by_its_own_manifest(kind):
    manifest = make(kind, template(container("1g.10gb", "c0"), container("2g.10gb", "c1")))
    stored = make(kind, by_das(10, 10, profiles="1g.10gb:1,2g.10gb:1"))
    stored["metadata"] = applied(manifest)["metadata"]
    assert admit(applied(manifest, stored), stored) == stored


def test_taking_the_request_out_works_on_an_object_that_das_transformed():
    stored = make("Deployment", by_das(5, profiles="1g.5gb:1"))
    stored["metadata"] = applied(make("Deployment", template(container("1g.5gb", "c0"))))["metadata"]
    updated = admit(applied(make("Deployment", template(container(None, "c0"))), stored), stored)
    assert summary(pods_of(updated)[0]) == NO_GPU


def test_rolling_back_gives_the_old_revision_exactly():
    first = admit(make("Deployment"))
    second = admit(make("Deployment", template("3g.20gb")), first)
    assert judge(first, second).patch == []
    assert judge(make("Deployment", template(None)), second).patch == []


def test_a_renamed_container_keeps_its_slices():
    stored = admit(make("Deployment"))
    renamed = clone(stored)
    pods_of(renamed)[0]["spec"]["containers"][0]["name"] = "other"
    assert '"other":{"1g.5gb":1}' in annotations_of(pods_of(admit(renamed, stored))[0])[RECORD]


@pytest.mark.parametrize(
    "forge",
    [
        lambda pod: pod["spec"]["containers"][0]["resources"]["requests"].update({MEM: "1"}),
        lambda pod: annotations_of(pod).update({PROFILES: "7g.40gb:1"}),
        lambda pod: annotations_of(pod).pop(RECORD),
        lambda pod: pod["metadata"].pop("annotations"),
        lambda pod: pod["spec"].pop("runtimeClassName"),
    ],
)
@pytest.mark.parametrize("kind", ["Job", "PyTorchJob"])
def test_an_edit_to_our_part_alone_is_undone(kind, forge):
    stored = admit(make(kind))
    forged = clone(stored)
    forge(pods_of(forged)[0])
    assert admit(forged, stored) == stored


def test_a_child_job_stays_in_step_though_it_has_no_label():
    stored = labelled(admit(make("Job")), **{QUEUE: None})
    owner = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "name": "x", "controller": True}
    stored["metadata"]["ownerReferences"] = [owner]
    forged = clone(stored)
    annotations_of(pods_of(forged)[0])[RECORD] = '{"v":1,"containers":{"main":{"7g.40gb":1}}}'
    assert summary(pods_of(admit(forged, stored))[0])[0] == 40


def test_switching_a_charged_template_to_another_scheduler_is_refused():
    stored = admit(make("Deployment"))
    assert "OtherScheduler" in refusal(make("Deployment", template(schedulerName="volcano")), stored)


def test_a_profile_that_is_no_longer_allowed_blocks_only_new_requests_for_it():
    stored, how = admit(make("Deployment", TWO)), {"allowedProfiles": ["1g.5gb"]}
    assert judge(with_limits(stored, {"nvidia.com/mig-1g.5gb": "2"}), stored, **how).allowed
    assert "ProfileNotAllowed" in refusal(with_limits(stored, {"nvidia.com/mig-3g.20gb": "2"}, 1), stored, **how)


@pytest.mark.parametrize(
    ("queue", "forge"),
    [
        ("queue", lambda pod: pod["metadata"]["annotations"].update({PROFILES: "7g.40gb:1"})),
        ("queue", lambda pod: pod["metadata"]["annotations"].update({RECORD: "{}"})),
        (
            "queue",
            lambda pod: pod["spec"]["containers"][0]["resources"]["limits"].update({"nvidia.com/mig-7g.40gb": "1"}),
        ),
        (None, lambda pod: pod["metadata"].update(annotations={PROFILES: "7g.40gb:1"})),
    ],
)
def test_a_pods_slices_are_frozen(queue, forge):
    stored = admit(make("Pod", queue=queue))
    forged = clone(stored)
    forge(forged)
    assert "a Pod's slices cannot change" in refusal(forged, stored)


def test_a_pod_may_gain_its_queue_label_later_as_statefulset_pods_do():
    stored = admit(make("Pod", queue=None))
    assert admit(labelled(stored, **{QUEUE: "queue"}), stored).decision.patch == []


@pytest.mark.parametrize("kind", MUTABLE)
def test_the_charge_comes_and_goes_with_the_queue_label(kind):
    raw = make(kind, TWO, queue=None)
    queued = admit(labelled(raw, **{QUEUE: "queue"}), raw)
    assert queued == admit(make(kind, TWO))
    for pod in pods_of(admit(labelled(queued, **{QUEUE: None}), queued)):
        assert summary(pod) == NO_GPU
        assert gpu_limits(pod, 1) == {"nvidia.com/mig-3g.20gb": "1"}


@pytest.mark.parametrize("kind", FROZEN)
def test_a_template_that_cannot_change_stays_as_stored_whatever_its_label(kind):
    raw, charged = make(kind, queue=None), admit(applied(make(kind)))
    queued = admit(labelled(raw, **{QUEUE: "queue"}), raw)
    assert queued["spec"] == raw["spec"]
    assert "are not charged" in queued.warnings[0]
    assert admit(applied(raw, charged), charged)["spec"] == charged["spec"]


@pytest.mark.parametrize(
    "pod", [template(None, annotations={PROFILES: "7g.40gb:1"}), template({"mig.das.com/7g.40gb": 1})]
)
def test_such_a_template_cannot_join_a_queue_with_slices_that_kueue_would_not_see(pod):
    raw = make("Job", pod, queue=None)
    assert "slices that Kueue would not see" in refusal(labelled(raw, **{QUEUE: "queue"}), raw)


@pytest.mark.parametrize("replaced", [("limits",), ("limits", "requests")])
def test_a_kubectl_patch_that_replaces_the_limits_replaces_the_slice(replaced):
    stored = admit(make("Deployment", template("3g.40gb")))
    patched = clone(stored)
    pods_of(patched)[0]["spec"]["containers"][0]["resources"] |= {
        key: {"nvidia.com/mig-1g.10gb": "1"} for key in replaced
    }
    updated = admit(patched, stored, manager="kubectl-patch")
    assert summary(pods_of(updated)[0]) == on_das(10, "1g.10gb:1")
    assert updated.warnings == ["container 'main' now asks for 1g.10gb:1, and no longer for 3g.40gb:1"]


def test_a_slice_that_helm_or_a_whole_gpu_may_have_been_meant_to_replace_gets_a_warning():
    stored = admit(make("Deployment"))
    warning = "container 'main' still holds 1g.5gb:1; if you meant to take that out, "
    warning += "set nvidia.com/mig-1g.5gb: 0 in its limits"
    assert judge(stored, stored, manager="helm").warnings == [warning]
    assert judge(with_limits(stored, {"nvidia.com/gpu": "1"}), stored).warnings == [warning]
    assert judge(with_limits(stored, {"nvidia.com/mig-1g.5gb": "1"}), stored, manager="helm").warnings == []
    assert judge(stored, stored, manager="kubectl-label").warnings == []


@pytest.mark.parametrize("kind", ["StatefulSet", "LeaderWorkerSet"])
@pytest.mark.parametrize(("old", "new"), [("1g.10gb", "2g.20gb"), (None, "1g.10gb"), ("1g.10gb", None)])
def test_a_stopped_notebook_changes_its_slice_in_no_field_that_kueue_holds_immutable(kind, old, new):
    def shape(obj):
        return [(p["spec"]["containers"][0]["resources"].get("requests"), summary(p)[3]) for p in pods_of(obj)]

    stored = admit(applied(make(kind, template(old), replicas=0)))
    manifest = applied(make(kind, template(new), replicas=0))
    for sent in (manifest, applied(make(kind, template(new), replicas=0), stored)):
        updated = admit(sent, stored, facts=[])
        assert shape(updated) == shape(stored)
        assert summary(pods_of(updated)[0])[1] == (new and f"{new}:1")


@pytest.mark.parametrize("kind", ["StatefulSet", "LeaderWorkerSet"])
def test_one_that_has_a_workload_may_change_only_to_what_that_workload_holds(kind):
    stored = admit(make(kind, template("2g.20gb")))
    for larger in ("3g.40gb", "3g.20gb"):
        assert "cannot hold the new ones; scale to 0" in refusal(make(kind, template(larger)), stored)
    assert "Kueue goes on counting the old slices" in admit(make(kind, template("1g.10gb")), stored).warnings[0]


def test_a_job_cannot_join_a_queue_with_a_profile_that_is_not_offered_or_that_the_queue_would_admit_for_no_gb():
    raw = make("Job", template("7g.80gb"), queue=None)
    queued = labelled(raw, **{QUEUE: "queue"})
    assert "ProfileNotAllowed" in refusal(queued, raw, allowedProfiles=["1g.10gb"])

    def covering(*names):
        groups = [{"coveredResources": [*names]}]
        return [kueue("LocalQueue", "queue", clusterQueue="q"), kueue("ClusterQueue", "q", resourceGroups=groups)]

    assert "would not see as GB" in refusal(queued, raw, facts=covering(MEM, "nvidia.com/mig-7g.80gb"))
    assert judge(queued, raw, facts=covering("nvidia.com/mig-7g.80gb")).allowed


@pytest.mark.parametrize("kind", ["Job", "Deployment", "RayCluster"])
def test_an_edited_export_without_its_queue_label_gets_the_new_slice(kind):
    export = clone(admit(make(kind, template("1g.5gb"))))
    export["metadata"]["labels"] = {}
    for pod in pods_of(export):
        pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/mig-3g.20gb"] = "1"
    for pod in pods_of(admit(export)):
        assert delivered(admit(child_pod(pod, admitted=False))) == {"main": {"3g.20gb": 1}}


def test_a_deployment_that_was_left_to_its_pods_is_not_called_uncharged_after_the_setting_changes():
    stored = admit(make("Deployment"), chargeDeployments="pods")
    scaled = clone(stored | {"spec": stored["spec"] | {"replicas": 5}})
    decision = judge(scaled, stored)
    assert (decision.patch, decision.warnings, is_uncharged(stored)) == ([], [], False)


@pytest.mark.parametrize("kind", ["StatefulSet", "LeaderWorkerSet"])
def test_where_kueue_would_never_let_the_runtime_class_go_only_the_pods_get_it(kind):
    pod = pods_of(admit(make(kind)))[0]
    assert "runtimeClassName" not in pod["spec"]
    assert admit(child_pod(pod))["spec"]["runtimeClassName"] == "nvidia-legacy"
    assert "'kata' is kept" in admit(make(kind, template(runtimeClassName="kata"))).warnings[0]


@pytest.mark.parametrize("kind", CASES)
def test_a_mistyped_queue_is_warned_of_on_every_kind(kind):
    assert str(admit(make(kind, queue="typo"), facts=[]).warnings).count("LocalQueue 'typo' does not exist") == 1
