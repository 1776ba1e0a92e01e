"""Creating workloads and Pods on the DAS back end."""

import json

import pytest

from handlers import Context, decide, is_uncharged, pod_sets
from tests.support.admit import admit, clone, judge, refusal
from tests.support.workloads import (
    CASES,
    FALLBACK,
    MEM,
    NO_GPU,
    PROFILES,
    RECORD,
    WORKLOADS,
    annotations_of,
    by_0_1_0,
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

SIDECAR = {"restartPolicy": "Always"}


def charged(pod, kind="Job", **how):
    return pods_of(admit(make(kind, pod), **how))[0]


def test_every_kind_in_the_registry_has_a_test_case():
    served = {(kind.api_version, kind.name) for kind in Context().kinds if kind.stage in ("template", "pod")}
    assert served == {(case.api_version, case.kind) for case in CASES.values()}


@pytest.mark.parametrize("kind", CASES)
def test_every_pod_of_a_queued_workload_is_charged_and_sent_to_das(kind):
    for pod in pods_of(admit(make(kind, template({"3g.20gb": 2})))):
        assert gpu_limits(pod) == {MEM: "40"} | ({"mig.das.com/3g.20gb": "2"} if kind == "Pod" else {})
        made = admit(child_pod(pod))
        assert summary(made) == on_das(40, "3g.20gb:2")
        assert gpu_limits(made) == {MEM: "40", "mig.das.com/3g.20gb": "2"}


@pytest.mark.parametrize("kind", WORKLOADS)
@pytest.mark.parametrize("queue", [None, ""])
def test_a_workload_without_a_queue_is_left_alone_unless_kueue_manages_all(kind, queue):
    workload = make(kind, queue=None)
    workload["metadata"]["labels"] = {} if queue is None else {"kueue.x-k8s.io/queue-name": ""}
    assert judge(workload).patch == []
    assert gpu_limits(pods_of(admit(workload, manageJobsWithoutQueueName=True))[0]) == {MEM: "5"}


@pytest.mark.parametrize(
    ("profile", "device", "annotation"),
    [("1g.10gb", "1g.10gb", None), ("1g.10gb.me", "1g.10gb-plus-me", "1g.10gb+me:2")],
)
def test_an_unqueued_pod_asks_for_das_devices_and_is_annotated_only_for_a_suffix(profile, device, annotation):
    pod = admit(make("Pod", template({profile: 2}), queue=None))
    wanted = {MEM: "20", f"mig.das.com/{device}": "2"}
    assert pod["spec"]["containers"][0]["resources"] == {"limits": {"cpu": "1"} | wanted, "requests": wanted}
    assert summary(pod) == on_das(20, annotation)
    assert RECORD not in annotations_of(pod)


def test_the_init_containers_of_an_unqueued_pod_each_get_a_slice_once():
    inits = [container("1g.10gb.me", name) for name in "ab"]
    pod = admit(make("Pod", template(None, initContainers=inits), queue=None))
    assert summary(pod) == on_das(20, "1g.10gb+me:2")
    assert judge(pod).patch == []


def test_pods_request_their_devices_and_templates_never_do():
    stored = charged(template())
    assert gpu_limits(stored) == {MEM: "5"}
    for pod in (admit(child_pod(stored)), admit(make("Pod"))):
        assert gpu_limits(pod) == {MEM: "5", "mig.das.com/1g.5gb": "1"}
        assert summary(pod) == on_das(5, "1g.5gb:1")
        assert judge(pod).patch == []


def test_every_name_can_be_set():
    pod = charged(template(), quotaResource="a.io/gb", das={"schedulerName": "s", "runtimeClassName": "r"})
    assert gpu_limits(pod) == {"a.io/gb": "5"}
    assert summary(pod)[2:] == ("s", "r")


@pytest.mark.parametrize(
    "resources", [{"requests": {"nvidia.com/mig-1g.5gb": 2}}, {"limits": {"nvidia.com/mig-1g.5gb": "2000m"}}]
)
def test_a_request_counts_wherever_and_however_it_is_written(resources):
    pod = charged(template(container(resources=resources)))
    assert pod["spec"]["containers"][0]["resources"] == {"limits": {MEM: "10"}, "requests": {MEM: "10"}}


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *[("1g.10gb.me", "1g.10gb+me"), ("1g.10gb-plus-me", "1g.10gb+me"), ("1g.10gb.gfx", "1g.10gb+gfx")],
        *[("1g.10gb.me.all", "1g.10gb+me.all"), ("1g.10gb-me", "1g.10gb-me"), ("1c.2g.10gb", "1c.2g.10gb")],
    ],
)
def test_a_profile_is_annotated_under_the_name_that_das_places(spelling, name):
    assert summary(charged(template(spelling))) == on_das(10, f"{name}:1")


@pytest.mark.parametrize("kind", ["Pod", "Job"])
@pytest.mark.parametrize("resource", ["nvidia.com/gpu", "nvidia.com/mig-1g.5gb.shared", "mig.das.com/gpu", MEM])
def test_other_resources_are_left_alone(kind, resource):
    assert judge(make(kind, template({resource: 1}))).patch == []


@pytest.mark.parametrize("resource", ["nvidia.com/mig-7g.40gb", "mig.das.com/7g.40gb", "x.mig.das.com/7g.40gb"])
def test_a_count_of_zero_is_dropped_only_where_das_would_read_it_as_one(resource):
    assert judge(make("Pod", template({resource: 0}))).patch == []
    assert gpu_limits(charged(template({resource: 0}, schedulerName="das-scheduler"), "Pod")) == {}
    beside = charged(template("1g.5gb", container({resource: 0}, "b")), "Pod")
    assert gpu_limits(beside, 1) == {}
    assert summary(charged(template({resource: 0}))) == NO_GPU


@pytest.mark.parametrize("count", ["-1", "500m", "1e18", "257", "one"])
def test_a_bad_count_is_refused_with_its_path(count):
    message = refusal(make("Job", template({"1g.5gb": count})))
    assert message == (
        f"spec.template.spec.containers[0].resources.limits[nvidia.com/mig-1g.5gb]: '{count}' is not a count of "
        "slices; ask for a whole number from 0 to 256 (BadCount)"
    )


def test_requests_and_limits_must_agree():
    resources = {"limits": {"nvidia.com/mig-1g.5gb": 1}, "requests": {"nvidia.com/mig-1g.5gb": 2}}
    assert "requests 2 but the limit is 1" in refusal(make("Job", template(container(resources=resources))))


@pytest.mark.parametrize(
    "profile", ["1g.10GB", "1g10gb", "", "0g.5gb", "1g.0gb", "1g.5gb.x", "1g.5gb\n", "1g.\u0665gb"]
)
def test_an_unreadable_profile_is_refused_on_one_line(profile):
    message = refusal(make("Job", template({profile: 1})))
    assert "is not a slice profile; write it like nvidia.com/mig-1g.10gb (BadProfile)" in message
    assert message.isprintable()


def test_every_faulty_template_is_reported_at_once():
    assert len(judge(make("PyTorchJob", template("huge"))).refusals) == 2


@pytest.mark.parametrize(
    ("containers", "inits", "wanted"),
    [
        (["1g.5gb", "1g.5gb"], [], (10, "1g.5gb:2")),
        (["2g.10gb", "1g.5gb"], [], (15, "1g.5gb:1,2g.10gb:1")),
        (["1g.5gb"], [("1g.5gb", SIDECAR)], (10, "1g.5gb:2")),
        (["1g.5gb"], [("1g.5gb", {})], (10, "1g.5gb:2")),
        (["1g.5gb"], [("3g.20gb", {})], (25, "1g.5gb:1,3g.20gb:1")),
        ([None], [("1g.5gb", {}), ("3g.20gb", {})], (25, "1g.5gb:1,3g.20gb:1")),
        ([None], [("1g.5gb", SIDECAR), ({"1g.5gb": 2}, {})], (15, "1g.5gb:3")),
        ([None], [({"1g.5gb": 2}, {}), ("1g.5gb", SIDECAR)], (15, "1g.5gb:3")),
    ],
)
@pytest.mark.parametrize("kind", ["Pod", "Job", "SparkApplication"])
def test_the_charge_covers_all_that_a_pod_is_given(kind, containers, inits, wanted):
    pod = template(
        *(container(slices, f"c{i}") for i, slices in enumerate(containers)),
        initContainers=[container(slices, f"i{i}", **fields) for i, (slices, fields) in enumerate(inits)],
    )
    assert summary(charged(pod, kind))[:2] == wanted


def test_two_profiles_in_one_container_are_both_charged_with_a_warning():
    job = admit(make("Job", template({"1g.5gb": 1, "2g.10gb": 1})))
    assert summary(pods_of(job)[0]) == on_das(15, "1g.5gb:1,2g.10gb:1")
    assert "several profiles" in job.warnings[0]


def test_default_scheduler_and_nvidia_runtime_are_replaced():
    pod = charged(template(schedulerName="default-scheduler", runtimeClassName="nvidia"))
    assert summary(pod) == on_das(5, "1g.5gb:1")


def test_another_scheduler_is_refused():
    message = refusal(make("Job", template(schedulerName="volcano")))
    assert message.startswith("spec.template.spec.schedulerName: is 'volcano', but only das-scheduler can place")


def test_another_runtime_class_is_kept_with_a_warning():
    job = admit(make("Job", template(runtimeClassName="kata")))
    assert summary(pods_of(job)[0]) == (5, "1g.5gb:1", "das-scheduler", "kata")
    assert "'kata' is kept" in job.warnings[0]


def test_a_fallback_gives_the_first_choice_and_a_warning():
    job = admit(make("Job", template(annotations={FALLBACK: "7g.40gb"})))
    assert summary(pods_of(job)[0]) == on_das(5, "1g.5gb:1")
    assert "need the DRA back end" in job.warnings[0]


def test_containers_with_slices_need_names_of_their_own():
    assert "containers[0].name: is used twice" in refusal(make("PyTorchJob", template("1g.5gb", None)))
    assert "name: is missing" in refusal(make("PyTorchJob", template(container("1g.5gb", name=None))))


def test_a_mistyped_field_that_we_must_write_under_is_refused_not_overwritten():
    job = make("PyTorchJob")
    pods_of(job)[0]["metadata"]["annotations"] = "oops"
    assert "Master.template.metadata.annotations: is 'oops'; make it a map" in refusal(job)


def test_a_role_with_any_key_is_charged():
    job = make("PyTorchJob")
    roles = job["spec"]["pytorchReplicaSpecs"]
    roles["a/b~c"] = roles.pop("Worker")
    assert [summary(pod)[0] for pod in pods_of(admit(job))] == [5, 5]


@pytest.mark.parametrize(
    ("slices", "annotations", "gb", "profiles"),
    [
        ({"7g.40gb": 1, MEM: 1}, None, 40, "7g.40gb:1"),
        ({"1g.5gb": 1, MEM: 99}, None, 5, "1g.5gb:1"),
        ({MEM: 1}, {PROFILES: "7g.40gb:2"}, 80, "7g.40gb:2"),
        ({}, {PROFILES: "junk,7g.40gb:+1,7g.40gb:1,7g.40gb:-2"}, 80, "7g.40gb:2"),
        ({"1g.5gb": 1}, {PROFILES: "7g.40gb:1"}, 5, "1g.5gb:1"),
        ({"1g.5gb": 1}, {PROFILES: "huge:99999"}, 5, "1g.5gb:1"),
        ({"mig.das.com/7g.40gb": 1, MEM: 1}, None, 40, "7g.40gb:1"),
        ({MEM: 1}, {RECORD: '{"v":1,"containers":{"main":{"7g.40gb":1}}}'}, 40, "7g.40gb:1"),
        ({MEM: 5}, {RECORD: '{"v":1,"containers":{"main":{"1g.5gb":1}}}', PROFILES: "7g.40gb:1"}, 5, "1g.5gb:1"),
        ({}, {RECORD: '{"v":1,"containers":{}}', PROFILES: "7g.40gb:1"}, 0, None),
    ],
)
@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_what_is_written_by_hand_is_corrected(kind, slices, annotations, gb, profiles):
    pod = charged(template(slices, annotations=annotations), kind)
    assert summary(pod)[:2] == (gb, profiles)
    devices = dict([f"mig.das.com/{profiles}".split(":")]) if profiles and kind == "Pod" else {}
    assert gpu_limits(pod) == ({MEM: str(gb)} if gb else {}) | devices


def test_an_unqueued_pod_has_its_charge_recomputed_and_its_annotation_removed():
    pod = admit(make("Pod", template({"mig.das.com/7g.40gb": 1, MEM: 1}, annotations={PROFILES: "7g.40gb:9"}), None))
    assert summary(pod) == on_das(40, None)


@pytest.mark.parametrize(
    ("annotations", "reason"),
    [({PROFILES: "1g.5gb:999999999"}, "BadCount"), ({PROFILES: "big:1"}, "BadProfile"), ({RECORD: "{"}, "BadRecord")],
)
def test_a_promise_that_cannot_be_priced_is_refused(annotations, reason):
    assert reason in refusal(make("Job", template({MEM: 5}, annotations=annotations)))


@pytest.mark.parametrize(
    "annotations", [{PROFILES: "7g.40gb:1"}, {RECORD: '{"v":1,"containers":{"main":{"7g.40gb":1}}}'}]
)
def test_a_child_pod_that_is_promised_more_than_its_template_paid_is_refused(annotations):
    message = refusal(child_pod(template({MEM: 5}, annotations=annotations)))
    assert "promise 40 GB of slices, but the Pod's template was charged 5" in message


def test_an_admitted_pod_cannot_ask_for_devices_that_kueue_was_told_to_ignore():
    pod = child_pod(template({"mig.das.com/7g.40gb": 1, MEM: 5}, annotations={PROFILES: "1g.5gb:1"}))
    assert "NotCharged" in refusal(pod)


@pytest.mark.parametrize(
    "pod",
    [
        by_das(5, profiles="1g.5gb:1"),
        by_das(10, profiles="1g.10gb.me:1"),
        by_das(10, 10, profiles="1g.10gb:1,2g.10gb:1"),
        by_das(5, profiles="1g.5gb:1", initContainers=[container({MEM: 5}, "side", **SIDECAR)]),
    ],
)
def test_the_das_webhooks_work_passes_unchanged(pod):
    assert judge(make("Job", pod)).patch == []
    assert "mig.das.com/" in str(gpu_limits(admit(child_pod(pod))))


def test_the_das_webhooks_charge_for_an_init_container_is_raised_in_a_new_job_and_its_stored_pods():
    pod = by_das(5, profiles="1g.5gb:1", initContainers=[container({MEM: 5}, "init")])
    assert summary(charged(pod)) == summary(admit(child_pod(pod))) == on_das(10, "1g.5gb:2")


def test_a_workers_copy_keeps_the_charge_that_its_workload_has():
    copy = make("Job", by_0_1_0())
    copy["metadata"]["labels"]["kueue.x-k8s.io/multikueue-origin"] = "manager"
    assert summary(pods_of(admit(copy))[0])[0] == 10
    copy["metadata"]["annotations"] = {"kueue.x-k8s.io/prebuilt-workload-name": "w"}
    assert judge(copy).patch == []


@pytest.mark.parametrize(("main", "profiles", "gb"), [(5, "1g.5gb:1,3g.20gb:1", 25), (20, "3g.20gb:1,4g.20gb:1", 40)])
def test_pods_of_a_template_that_das_left_short_for_an_init_container_still_start(main, profiles, gb):
    pod = by_das(main, profiles=profiles, initContainers=[container({MEM: 20}, "init")])
    assert summary(admit(child_pod(pod))) == on_das(gb, profiles)
    assert is_uncharged(make("Job", pod))


def test_init_containers_do_not_excuse_a_promise_that_das_would_never_have_written():
    pod = by_das(40, profiles="7g.40gb:2", initContainers=[container({MEM: 40}, "init")])
    assert "NotCharged" in refusal(child_pod(pod))


def test_das_annotation_is_traced_to_the_containers():
    pod = admit(child_pod(by_das(5, 20, profiles="1g.5gb:1,3g.20gb:1")))
    assert gpu_limits(pod, 1) == {MEM: "20", "mig.das.com/3g.20gb": "1"}


def test_a_charge_that_the_api_server_respelt_is_not_patched_again():
    job = admit(make("Job", template({"1g.10gb": 100})))
    for section in pods_of(job)[0]["spec"]["containers"][0]["resources"].values():
        section[MEM] = "1k"
    assert judge(job).patch == []


@pytest.mark.parametrize(
    "pod", [template("7g.40gb"), template({"mig.das.com/7g.40gb": 1}), by_das(40, profiles="7g.40gb:1")]
)
@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_allowed_profiles_holds_in_every_spelling(kind, pod):
    message = refusal(make(kind, pod), allowedProfiles=["1g.5gb", "1g.10gb.me"])
    assert "profile 7g.40gb is not offered here; use one of 1g.5gb, 1g.10gb.me" in message
    assert judge(make(kind, template("1g.10gb-plus-me")), allowedProfiles=["1g.10gb.me"]).allowed


def test_audit_mode_only_warns():
    patched, refused = (judge(make("Job", template(profile)), mode="audit") for profile in ("1g.5gb", "big"))
    assert (patched.patch, refused.refusals) == ([], [])
    assert patched.warnings[0].startswith("audit: would be patched at /spec/template/")
    assert "audit: would be refused: " in refused.warnings[0]


def test_decide_leaves_its_argument_alone_and_parts_shared_maps():
    job = make("PyTorchJob")
    roles = job["spec"]["pytorchReplicaSpecs"]
    roles["Worker"]["template"] = roles["Master"]["template"]  # as a YAML anchor does
    before = clone(job)
    assert decide(job).patch == judge(before).patch
    assert job == before


@pytest.mark.parametrize(
    ("kind", "counts"),
    {
        "Pod": {"main": 1},
        "Job": {"main": 2},
        "Deployment": {"main": 2},
        "JobSet": {"a": 2, "b": 2},
        "LeaderWorkerSet": {"leader": 1, "worker": 2},
        "MPIJob": {"launcher": 1, "worker": 2},
        "TrainJob": {"node": 2},
        "RayJob": {"head": 1, "gpu": 2, "submitter": 1},
        "AppWrapper": {"0/main": 1},
        "SparkApplication": {"driver": 1, "executor": 2},
    }.items(),
)
def test_pod_sets_are_counted_as_kueue_counts_them(kind, counts):
    raw, stored = make(kind), admit(make(kind))
    assert [(s.name, s.count, s.slices, s.gb) for s in pod_sets(stored)] == [
        (name, count, {"1g.5gb": 1}, 5) for name, count in counts.items()
    ]
    assert (is_uncharged(raw), is_uncharged(stored)) == (kind != "Deployment", False)  # its Pods pay for themselves


@pytest.mark.parametrize("carrier", ["annotation", "environment"])
def test_pods_of_one_group_with_the_same_resources_and_different_promises_get_different_roles(carrier):
    def role(profile):
        pod = make("Pod", template({MEM: 1}), annotations={"kueue.x-k8s.io/role-hash": "abcd1234"})
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "group"
        if carrier == "annotation":
            annotations_of(pod)[PROFILES] = f"{profile}:1"
        else:
            record = json.dumps({"v": 1, "containers": {"main": {profile: 1}}})
            pod["spec"]["containers"][0]["env"] = [{"name": "SLICETOLL_REQUEST", "value": record}]
        return annotations_of(admit(pod))["kueue.x-k8s.io/role-hash"]

    assert role("1g.5gb") == role("1g.5gb") != role("7g.40gb")


def test_the_slices_of_all_a_pods_containers_are_bounded_together():
    inits = [container(f"1g.{gb}gb", f"i{gb}") for gb in range(1, 257)]
    assert "more than 256 slices in one Pod" in refusal(make("Pod", template(initContainers=inits)))


def test_decide_copes_with_what_only_a_yaml_parser_would_make():
    assert decide(make("Job") | {"metadata": {"annotations": {1: "a"}}}).allowed
    assert decide(make("Job", template(container("1g.5gb", "\ud800")))).refusals[0].cause == "holds invalid Unicode"


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_a_charge_with_no_slice_gets_a_warning_that_says_how_to_get_one(kind, backend):
    (warning,) = judge(make(kind, template({MEM: 18})), backend=backend).warnings
    assert warning.startswith(f"container 'main' holds 18 of {MEM} but gets no GPU; to get one, put a slice")


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_a_pod_that_no_scheduler_will_see_is_told_so(backend):
    pinned = template(nodeName="static-1")
    decision = judge(make("Pod", pinned, None), backend=backend)
    assert (decision.allowed, decision.patch) == (True, [])
    assert "spec.nodeName is set, so no slice is cut" in decision.warnings[0]
    for obj in (make("Job", pinned), make("Pod", template({"mig.das.com/1g.5gb": 1}, nodeName="a"), None)):
        assert "so no scheduler sees the Pod" in refusal(obj, backend=backend)
