"""The sentences for a trace. The messages are Kueue's own; e2e/test_explain.py has them from Kueue itself."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from admission.cli import main
from admission.desired.node_summaries import node_summary
from admission.diagnosis.family import family_of
from admission.explain.story import explain
from admission.inventory.sources import WORKLOADS
from tests.support.admit import admit
from tests.support.doctor import H100, KUEUE, das_node, flavor, queues, stored, target, thing
from tests.support.gpu_nodes import DRIVER, driver_slices, labelled_node, resource_slice, static_mig
from tests.support.workloads import FALLBACK, MEM, QUEUE, make, template

JOB = stored(admit(make("Job", template("3g.40gb"))), "vision")
LOCAL = thing(KUEUE, "LocalQueue", "queue", "vision", spec={"clusterQueue": "pool"})
NO_GPUS = (
    f"insufficient quota for {MEM} in flavor cpu-only, previously considered podsets requests (0)"
    " + current podset request (80) > maximum capacity (0)"
)


def workload(name="job-test", count=2, conditions=(), **status):
    listed = [dict(zip(("type", "status", "reason", "message"), each, strict=False)) for each in conditions]
    spec = {"queueName": "queue", "podSets": [{"name": "main", "count": count}]}
    return thing(KUEUE, "Workload", name, "vision", spec=spec, status={"conditions": listed} | status)


def admitted(*args, queue="pool", **more):
    assigned = {"name": "main", "count": 2, "flavors": {MEM: "h100"}, "resourceUsage": {MEM: "80"}}
    admission = {"clusterQueue": queue, "podSetAssignments": [assigned]}
    return workload(*args, **{"conditions": [("Admitted", "True")], "admission": admission} | more)


def waiting(*reasons, conditions=()):
    message = "couldn't assign flavors to pod set main: " + ", ".join(reasons)
    return workload(conditions=[("QuotaReserved", "False", "Pending", message), *conditions])


def short(resource, amount):
    return f"insufficient unused quota for {resource} in flavor h100, {amount} more needed"


def pod(name="p", status=None, **spec):
    made = thing("v1", "Pod", name, spec=spec, status=status or {})
    made["metadata"]["creationTimestamp"] = "2026-01-01T00:00:05Z"
    return made


def event(reason, regarding, message, time="2026-01-01T00:00:06Z"):
    about = {"uid": f"{regarding['kind']}/vision/{regarding['metadata']['name']}"}
    return thing(
        "v1", "Event", reason, "vision", reason=reason, message=message, lastTimestamp=time, involvedObject=about
    )


def told(*made, subject=JOB, beside=(), local_queues=(LOCAL,), **cluster):
    """`made` has the subject's Workloads and Pods. Nodes cannot be read unless there are some."""
    subject = stored(subject, "vision")
    cluster.setdefault("unread", [] if any(each["kind"] == "Node" for each in beside) else ["nodes"])
    snapshot = target(subject, *(stored(each, "vision", subject) for each in made), *beside, *local_queues, **cluster)
    return "\n".join(explain(family_of(snapshot, subject)))


@pytest.mark.parametrize(
    ("reasons", "sentence"),
    [
        ([NO_GPUS, short(MEM, 30), short("slicetoll.io/compute-pairs", 1)], "The flavor h100 is short of 30 GB."),
        ([short("slicetoll.io/compute-quads", 1)], "short of 1 place for a slice of 4 or more compute units."),
        ([short("cpu", "1500m"), short("memory", "2Gi")], "short of 1.5 of cpu and 2Gi of memory."),
        (
            [NO_GPUS, "flavor a100 doesn't match node affinity"],
            "with 3g.40gb that it may use. Kueue ruled out a100.",
        ),
        ([NO_GPUS], f"There is no quota at all for {MEM} in ClusterQueue pool."),
        (["resource mig.das.com/3g.40gb unavailable in ClusterQueue"], "to resources.excludeResourcePrefixes"),
        (["something new"], "Kueue says: couldn't assign flavors to pod set main: something new."),
    ],
)
def test_kueues_reasons_are_put_in_plain_words(reasons, sentence):
    assert sentence in told(waiting(*reasons))


def beyond(resource, amount):
    return (
        f"insufficient quota for {resource} in flavor h100, current podset request (999) > maximum capacity ({amount})"
    )


@pytest.mark.parametrize(
    ("reasons", "advice"),
    [
        ([beyond(MEM, 40)], "ask for less, or have an administrator raise the quota."),
        (
            [beyond("slicetoll.io/compute", 56), beyond(MEM, 640)],
            "at most 640 GB in the flavor h100.\nThe cards hold no",
        ),
        ([beyond("nvidia.com/mig-1g.10gb.me", 8)], "no more than that.\nWhat to do: ask for less."),
        ([beyond("nvidia.com/mig-2g.20gb", 0)], "without that profile, among its fallbacks too."),
        (
            ["resource slicetoll.io/compute unavailable in ClusterQueue"],
            "the controller is not running: tell an administrator, and meanwhile run: kubectl -n vision label",
        ),
    ],
)
def test_more_quota_is_advised_only_where_it_would_help(reasons, advice):
    beside = das_node(), flavor("h100", H100), *queues("pool", flavors=["h100"])
    assert advice in told(waiting(*reasons), beside=beside)


@pytest.mark.parametrize(
    ("overhead", "local_queues", "sentence"),
    [
        ("awaits-queue", [LOCAL], "If this lasts, the controller is not running"),
        ("awaits-queue", [], "has no such LocalQueue"),
        ("fits-no-node", [LOCAL], "No Node of its queue queue could take one of its Pods"),
        ("has-just-gone", [LOCAL], "It was counted before ClusterQueue pool or its Nodes changed."),
    ],
)
def test_nobody_is_told_to_cover_what_holds_a_workload_back(overhead, local_queues, sentence):
    held = waiting("resource slicetoll.io/fits-no-node unavailable in ClusterQueue")
    held["spec"]["podSets"][0]["template"] = {"spec": {"overhead": {f"slicetoll.io/{overhead}": "1"}}}
    story = told(held, local_queues=local_queues)
    assert (sentence in story, "cover" in story) == (True, False)


@pytest.mark.parametrize(
    ("spec", "sentence"),
    [
        ({"containers": [{"resources": {"limits": {"nvidia.com/mig-3g.40gb": "1"}}}]}, "Its TrainingRuntime asks for"),
        ({"overhead": {"nvidia.com/mig-3g.40gb": "1"}}, "It was counted before"),
    ],
)
def test_a_slice_in_a_training_runtime_is_told_from_a_cap_that_has_gone(spec, sentence):
    held = waiting("resource nvidia.com/mig-3g.40gb unavailable in ClusterQueue")
    held["spec"]["podSets"][0]["template"] = {"spec": spec}
    assert sentence in told(held, subject=admit(make("TrainJob", template({}))))


def test_cards_that_are_cut_already_are_named_as_the_cause():
    cut = labelled_node("n", H100), resource_slice([static_mig(0, 0, "2g.20gb", "20096Mi")])
    summed_up, (queue, local) = flavor("h100", H100), queues(flavors=["h100"], namespace="vision")
    cluster = target(*cut, summed_up, queue, local, backend="dra")
    summed_up["metadata"]["annotations"] = {"slicetoll.io/nodes": node_summary(cluster.inventory, {}, MEM)}
    held = waiting()
    held["spec"]["podSets"][0]["template"] = {"spec": {"overhead": {"slicetoll.io/fits-no-node": "1"}}}
    story = told(held, beside=[*cut, summed_up, queue], local_queues=[local], backend="dra")
    assert "It cannot use the flavor h100: none of its Nodes has 3g.40gb." in story


def test_a_job_stored_without_a_charge_must_be_created_again():
    story = told(waiting("resource nvidia.com/mig-3g.40gb unavailable in ClusterQueue"), subject=make("Job"))
    assert story.endswith("once slicetoll enforces, delete it, and create it again from its manifest.")


def test_a_job_whose_pods_did_not_start_in_time_says_when_it_is_tried_again():
    evicted = workload(
        conditions=[("Evicted", "True", "PodsReadyTimeout")], requeueState={"count": 2, "requeueAt": "noon"}
    )
    assert "its Pods did not start in time.\nIt goes back to the queue at noon." in told(evicted)


def test_a_workload_that_has_lost_its_claims_is_not_told_to_wait():
    lost = workload()
    lost["metadata"]["annotations"] = {"slicetoll.io/reservation": '{"main":[[["3g.40gb",1]]]}'}
    assert "Its Workload lacks its claims" in told(lost)


def test_the_request_is_told_with_its_fallbacks_though_the_settings_are_unknown():
    pod = template({"1g.10gb": 2}, annotations={FALLBACK: "3g.40gb"})
    asked = told(subject=admit(make("PyTorchJob", pod), backend="dra")).splitlines()[0]
    assert asked.endswith("asks for 3 Pods with 2 x 1g.10gb (or 3g.40gb) each: 120 GB and 9 compute units in all.")


def test_a_workers_copy_that_is_out_of_sync_is_stuck():
    finished = admitted(conditions=[("Finished", "True", "OutOfSync")])
    copy = JOB | {"metadata": JOB["metadata"] | {"labels": {QUEUE: "queue", "kueue.x-k8s.io/multikueue-origin": "a"}}}
    assert "delete it there and submit it again" in told(finished, subject=copy)
    assert "Nothing is stuck" in told(finished)


def test_holders_count_what_they_hold_now_in_this_cohort():
    others = [
        admitted("resized", 1),
        admitted("whole", queue="sibling"),
        admitted("ended", reclaimablePods=[{"name": "main", "count": 2}]),
        admitted("finished", conditions=[("Finished", "True")]),
        admitted("elsewhere", queue="stranger"),
    ]
    cohorts = {"pool": "x", "sibling": "x", "stranger": "y"}
    made = [thing(KUEUE, "ClusterQueue", name, spec={"cohortName": cohort}) for name, cohort in cohorts.items()]
    story = told(waiting(short(MEM, 30)), beside=[*others, *made])
    assert "Its quota is held by Workload vision/whole (80 GB) and Workload vision/resized (40 GB).\n" in story


def test_holders_include_the_teams_under_the_same_parent_cohort():
    made = [thing(KUEUE, "ClusterQueue", name, spec={"cohortName": name}) for name in ("pool", "cousin")]
    made += [thing(KUEUE, "Cohort", name, spec={"parentName": "lab"}) for name in ("pool", "cousin")]
    story = told(waiting(short(MEM, 30)), beside=[admitted("far", queue="cousin"), *made])
    assert "Its quota is held by Workload vision/far (80 GB)." in story


@pytest.mark.parametrize(
    ("more", "named"),
    [({}, ""), ({"max": "80"}, " or slicetoll.io/max"), ({"min": "8", "caps": "3g.40gb=1"}, " or slicetoll.io/caps")],
)
def test_only_a_ceiling_that_is_set_is_to_be_raised(more, named):
    queue = thing(KUEUE, "ClusterQueue", "pool")
    queue["metadata"]["annotations"] = {f"slicetoll.io/{key}": value for key, value in ({"share": "1"} | more).items()}
    assert told(waiting(short(MEM, 30)), beside=[queue]).endswith(
        "What to do: wait for a running job to end, ask for less, or have an administrator raise the quota, by the"
        f" ClusterQueue's annotation slicetoll.io/share{named}."
    )


def in_line(name, minute, priority=0, evicted_by=None):
    made = waiting(short(MEM, 30))
    made["metadata"] |= {"name": name, "creationTimestamp": f"2026-01-01T00:0{minute}:00Z"}
    made["spec"]["priority"] = priority
    if evicted_by:
        evicted = {"type": "Evicted", "status": "True", "reason": evicted_by}
        made["status"]["conditions"].append(evicted | {"lastTransitionTime": "2026-01-01T00:09:00Z"})
    return made


def test_of_several_workloads_the_place_in_line_is_that_of_the_first_to_go():
    assert "It is number 1 of 2 in line." in told(in_line("old", 1), in_line("urgent", 2, priority=5))


@pytest.mark.parametrize("now", [[], [admitted("old")]], ids=["deleted", "admitted"])
def test_a_workload_that_leaves_the_line_between_two_lists_has_no_place_in_it(now):
    mine, twin = stored(in_line("old", 1), "vision", JOB), in_line("twin", 0)
    first, second = target(JOB, LOCAL, mine, twin), target(*now, twin)
    snapshot = replace(first, parts=first.parts | {WORKLOADS: second.parts[WORKLOADS]})
    story = "\n".join(explain(family_of(snapshot, JOB)))
    assert ("It waits for quota" in story, "in line" in story) == (True, False)


@pytest.mark.parametrize(("reason", "place"), [("PodsReadyTimeout", 2), ("AdmissionCheck", 2), ("Preempted", 1)])
def test_a_workload_that_failed_to_start_goes_to_the_back_of_the_line(reason, place):
    assert f"It is number {place} of 2" in told(in_line("old", 1, evicted_by=reason), beside=[in_line("new", 2)])


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("InCohortReclamation", ", since it was using quota that another team needed back"),
        ("InClusterQueue", ", since another job of its ClusterQueue had priority over it"),
        ("OfALaterKueue", ": Preempted for a cause"),
    ],
)
def test_a_preempted_workload_says_so_and_why_it_still_waits(reason, cause):
    history = [("Evicted", "True", "Preempted", "Preempted for a cause"), ("Preempted", "True", reason)]
    assert f"preempted{cause}.\nIt waits for quota" in told(waiting(short(MEM, 30), conditions=history))


@pytest.mark.parametrize(("count", "sentence"), [(2, "short of 30 GB"), (3, "Kueue has not tried it yet")])
def test_a_workload_that_kueue_passes_over_has_the_reasons_of_an_equal_one(count, sentence):
    assert sentence in told(workload("later", count), beside=[waiting(short(MEM, 30))])


def test_a_dispatched_workload_names_its_workers():
    check = {"name": "multikueue", "state": "Pending"}
    offered = admitted(conditions=[], admissionChecks=[check], nominatedClusterNames=["east", "west"])
    assert "through MultiKueue. It has been offered to east and west." in told(offered)
    assert "handed it to the worker cluster east." in told(admitted(clusterName="east"))


def test_of_several_workloads_one_that_waits_is_explained():
    assert "Of its 2 Workloads, Kueue has admitted 1." in told(admitted("other"), waiting(short(MEM, 30)))


@pytest.mark.parametrize(
    ("one", "sentence"),
    [
        (pod(schedulerName="das-scheduler"), "waiting for the scheduler das-scheduler"),
        (
            pod(nodeName="n", status={"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}),
            "a container does not start: ImagePullBackOff.",
        ),
        (pod(nodeName="n", status={"phase": "Running"}), "Nothing is stuck."),
    ],
)
def test_an_admitted_pod_is_followed_until_it_runs(one, sentence):
    assert sentence in told(admitted(), one)


@pytest.mark.parametrize(("second", "is_current"), [(4, False), (6, True)])
def test_a_refusal_is_forgotten_once_a_pod_has_been_made(second, is_current):
    refusal = event("FailedCreate", JOB, "Error creating: exceeded quota", f"2026-01-01T00:00:0{second}Z")
    story = told(admitted(), pod(nodeName="n"), beside=[refusal])
    assert ("Its Pods are refused: exceeded quota." in story) == is_current


@pytest.mark.parametrize(
    ("metadata", "hint"),
    [
        ({"labels": {"kueue.k8s.io/queue-name": "queue"}}, "Its label kueue.k8s.io/queue-name is misspelt."),
        ({"labels": {}, "annotations": {QUEUE: "queue"}}, "counts only among the object's own labels."),
    ],
)
def test_a_queue_label_that_kueue_does_not_see_is_pointed_out(metadata, hint):
    assert hint in told(subject=JOB | {"metadata": JOB["metadata"] | metadata})


def test_what_the_account_cannot_see_is_never_taken_for_absent():
    story = told(unread=["workloads", "localqueues"])
    assert "this account cannot see what Kueue has decided" in story
    assert "cannot see its Pods" in told(admitted(), unread=["pods"])


@pytest.mark.parametrize("target", [[], ["train"], ["job/"], ["job/a", "job/b"]])
def test_one_kind_and_one_name_are_needed(target):
    result = CliRunner().invoke(main, ["explain", *target, "--kubeconfig=absent"])
    assert (result.exit_code, "as in: explain job/train" in result.stderr) == (2, True)


def test_a_cron_job_is_queued_by_the_label_of_its_jobs():
    def cron_job(labels):
        spec = {"jobTemplate": {"metadata": {"labels": labels}}}
        return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": JOB["metadata"], "spec": spec}

    assert f"{QUEUE}: queue, under spec.jobTemplate.metadata" in told(subject=cron_job({}))
    assert "Did you mean queue?" in told(subject=cron_job({QUEUE: "qeue"}))
    assert told(subject=cron_job({QUEUE: "queue"})).endswith("Nothing is stuck.")


@pytest.mark.parametrize(
    ("resource", "meant"),
    [
        ("slicetoll.io/gpu-mem", "slicetoll.io/gpu-memory"),
        ("slicetoll.com/gpu-memory", "slicetoll.io/gpu-memory"),
        ("nvidia.com/3g.40gb", "nvidia.com/mig-<profile>"),
        ("nvidia.com/mig_2g.20gb", "nvidia.com/mig-<profile>"),
        ("nvidia.com/gpu", None),
        ("nvidia.com/hostdev", None),
        ("rdma/ib", None),
    ],
)
def test_a_misspelt_request_is_told_from_a_resource_that_the_queue_lacks(resource, meant):
    said = told(waiting(f"resource {resource} unavailable in ClusterQueue"))
    assert (f"if you meant {meant}," in said, "if you meant" in said) == (bool(meant), bool(meant))


def unplaced():
    made = dict(admit(make("Pod", template("3g.40gb"), queue=None), backend="dra"))
    return made | {"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}}


def test_each_stuck_pod_is_told_of_though_another_waits_for_quota():
    gated = pod("gated", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
    broken = pod("broken", nodeName="n", status={"containerStatuses": [{"state": {"waiting": {"reason": "Bad"}}}]})
    story = told(admitted("a"), admitted("b"), waiting(short(MEM, 30)), gated, unplaced(), broken, backend="dra")
    parts = "1 of its 3 Pods is without a free placement", "does not start: Bad.", "is short of 30 GB"
    assert ([part in story for part in parts], story.count("What to do"), "gate" in story) == ([True] * 3, 3, False)


@pytest.mark.parametrize(
    ("state", "is_current"),
    [
        ({"waiting": {"reason": "ContainerCreating"}}, True),
        ({"running": {}}, False),
        ({"waiting": {"reason": "Bad"}}, False),
    ],
)
def test_a_slice_that_the_driver_fails_to_prepare_is_told_until_it_has_been_prepared(state, is_current):
    one = pod(nodeName="n", status={"phase": "Pending", "containerStatuses": [{"state": state}]})
    story = told(admitted(), one, beside=[event("FailedPrepareDynamicResources", one, "ERROR_NOT_SUPPORTED")])
    assert ("on n, where the DRA driver fails to prepare the slice: ERROR_NOT_SUPPORTED." in story) == is_current


def test_what_doctor_finds_of_its_own_queue_is_added_and_of_no_other():
    cluster = das_node(), flavor("h100", H100), flavor("gone", "NVIDIA-A30")
    mine, other = queues("pool", flavors=["h100"], quota=1000)[0], queues("other", flavors=["gone"])[0]
    story = told(waiting(beyond(MEM, 1000)), beside=[*cluster, mine, other])
    assert ("also finds that the quota in flavor h100 is more" in story, "gone" in story) == (True, False)


@pytest.mark.parametrize("is_terminating", [True, False])
def test_slices_that_a_preempted_job_still_holds_are_only_to_be_waited_for(is_terminating):
    holder = thing("v1", "Pod", "sweep-0", spec={"nodeName": "n", "resourceClaims": [{"name": "gpu"}]})
    holder = stored(holder, "speech", stored(thing("batch/v1", "Job", "sweep"), "speech"))
    holder["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z" if is_terminating else None
    status = {"allocation": {"devices": {"results": [{"driver": DRIVER, "pool": "n", "device": "gpu-0"}]}}}
    status["reservedFor"] = [{"uid": holder["metadata"]["uid"]}]
    claim = thing("resource.k8s.io/v1", "ResourceClaim", "sweep", "speech", status=status)
    beside = labelled_node("n", H100), *driver_slices("n", 1), holder, claim
    holder["metadata"]["labels"] = {"kueue.x-k8s.io/podset": "main"}
    said = told(admitted(), unplaced(), beside=beside, backend="dra")
    assert ("Terminating Pods of Job speech/sweep still hold" in said) == is_terminating
    assert ("The end of Job speech/sweep" in said) != is_terminating
