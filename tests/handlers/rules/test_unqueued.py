"""The scope of namespaces, and slices outside any queue."""

import pytest

from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.queues import kueue
from tests.support.workloads import CASES, MEM, PROFILES, QUEUE, child_pod, gpu_limits, make, pods_of, template

DENY = {"unqueued": "deny"}
ONLY_LABELLED = {"managedNamespaceSelector": {"matchLabels": {"kueue": "on"}}}
NOT_HERE = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["default"]}
OUTSIDE = {"managedNamespaceSelector": {"matchExpressions": [NOT_HERE]}}


def namespace(**labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": labels}}


def owned_by(obj, owner):
    meta = owner["metadata"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": meta["name"], "uid": meta["uid"]}
    obj["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return obj


def with_uid(obj, uid="1"):
    obj["metadata"]["uid"] = uid
    return obj


@pytest.mark.parametrize("kind", CASES)
def test_nothing_in_an_exempt_namespace_is_reviewed(kind):
    for pod in (template(), template("junk")):
        decision = judge(make(kind, pod), exemptNamespaces=["default"], **DENY)
        assert (decision.allowed, decision.patch, decision.warnings) == (True, [], [])
    assert judge(make(kind), exemptNamespaces=["other"]).patch


@pytest.mark.parametrize("queue", ["queue", None])
def test_outside_the_selector_a_workload_counts_as_unqueued(queue):
    how = OUTSIDE | {"manageJobsWithoutQueueName": True, "resize": {"autoElastic": True}}
    assert judge(make("Job", queue=queue), **how).patch == judge(make("Job", template(None), queue), **how).patch == []
    assert admit(make("Pod", queue=queue), **how)["spec"] == admit(make("Pod", queue=None))["spec"]
    assert "use a namespace that Kueue manages, which default is not" in refusal(
        make("Job", queue=queue), **how, **DENY
    )


def test_the_selector_reads_the_namespaces_labels_and_never_the_objects():
    job = make("Job")
    job["metadata"]["labels"]["kueue"] = "on"
    assert judge(job, facts=[namespace()], **ONLY_LABELLED).patch == []
    assert gpu_limits(pods_of(admit(job, facts=[namespace(kueue="on")], **ONLY_LABELLED))[0]) == {MEM: "5"}


def test_a_charged_job_can_still_be_applied_once_its_namespace_is_outside():
    stored = admit(applied(make("Job")))
    assert admit(applied(make("Job"), stored), stored, **OUTSIDE, **DENY) == stored


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", CASES)
def test_only_slices_are_warned_of_or_denied_and_the_user_hears_on_submitting(kind, backend):
    for pod, queue in ((template(None), None), (template({"nvidia.com/gpu": 1}), None), (template(), "queue")):
        assert admit(make(kind, pod, queue), backend=backend, **DENY) == admit(make(kind, pod, queue), backend=backend)
    unqueued = make(kind, queue=None)
    assert f"add the label {QUEUE} with the name of a LocalQueue (Unqueued)" in refusal(
        unqueued, backend=backend, **DENY
    )
    warned = admit(unqueued, backend=backend, unqueued="warn")
    assert warned == admit(unqueued, backend=backend)
    assert "asks for GPUs outside any queue" in warned.warnings[0]


@pytest.mark.parametrize(
    ("pod", "backend"),
    [
        (template({"mig.das.com/1g.5gb": 1}), "das"),
        (template(None, annotations={PROFILES: "7g.40gb:1"}), "das"),
        (pods_of(admit(make("Job"), backend="dra"))[0], "dra"),
        (template(None, resourceClaims=admit(make("Pod"), backend="dra")["spec"]["resourceClaims"]), "dra"),
    ],
)
@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_every_way_of_asking_is_denied(kind, pod, backend):
    assert "Unqueued" in refusal(make(kind, pod, None), backend=backend, **DENY)


def test_a_pod_passes_if_its_owners_are_queued_and_never_for_its_own_labels():
    job = with_uid(admit(make("Job")))
    pod = owned_by(child_pod(pods_of(job)[0]), job)
    assert judge(pod, facts=[job], **DENY).allowed
    unqueued = clone(job)
    unqueued["metadata"]["labels"] = {}
    for facts in ([], [unqueued], [with_uid(clone(job), "a namesake")]):
        assert "Unqueued" in refusal(pod, facts=facts, **DENY)
    del pod["metadata"]["ownerReferences"]
    assert "Unqueued" in refusal(pod, facts=[job], **DENY)


def test_owners_are_followed_through_children_and_replica_sets():
    wrapper = with_uid(admit(make("AppWrapper")))
    deployment = owned_by(with_uid(make("Deployment", pods_of(wrapper)[0], None), "2"), wrapper)
    replica_set = owned_by(with_uid(clone(deployment) | {"kind": "ReplicaSet"}, "3"), deployment)
    facts = [wrapper, deployment, replica_set]
    assert judge(deployment, facts=facts, **DENY).allowed
    assert judge(owned_by(child_pod(pods_of(wrapper)[0]), replica_set), facts=facts, **DENY).allowed
    loop = owned_by(clone(replica_set), replica_set)
    assert not judge(owned_by(child_pod(pods_of(wrapper)[0]), loop), facts=[loop], **DENY).allowed


def test_a_stored_workload_can_be_scaled_but_can_neither_grow_a_slice_nor_leave_its_queue():
    stored = make("Deployment", queue=None)
    assert judge(make("Deployment", queue=None, replicas=0), stored, **DENY).allowed
    assert judge(make("Deployment", template(None), None), stored, **DENY).allowed
    assert "Unqueued" in refusal(make("Deployment", template("7g.40gb"), None), stored, **DENY)
    for kind in ("Job", "Deployment"):
        queued = admit(make(kind))
        assert "Unqueued" in refusal(queued | {"metadata": {"name": "test"}}, queued, **DENY)


def test_a_cron_job_or_daemon_set_is_told_on_submitting_too():
    job = make("Job")
    cron = job | {"kind": "CronJob", "spec": {"jobTemplate": {"spec": job["spec"]}}}
    for obj in (cron, make("Deployment") | {"kind": "DaemonSet"}):
        assert "with the name of a LocalQueue to its template" in refusal(obj, facts=[], **DENY)
        assert judge(obj, facts=[kueue("LocalQueue", "default")], **DENY).allowed
        assert judge(obj) == judge(obj, manageJobsWithoutQueueName=True, **DENY)
    cron["spec"]["jobTemplate"]["metadata"] = {"labels": {QUEUE: "queue"}}
    assert judge(cron, **DENY).allowed
    assert admit(owned_by(make("Job"), with_uid(cron)), **DENY)["spec"] == admit(make("Job"))["spec"]


def test_a_pod_that_a_queued_jobs_own_pod_starts_is_not_queued():
    job = with_uid(make("Job", template(None)))
    driver = owned_by(with_uid(child_pod(template(None)), "2"), job)
    assert "Unqueued" in refusal(owned_by(make("Pod", queue=None), driver), facts=[job, driver], **DENY)


def test_a_job_set_whose_jobs_are_each_queued_passes():
    job_set = make("JobSet", queue=None)
    for job in job_set["spec"]["replicatedJobs"]:
        job["template"]["metadata"] = {"labels": {QUEUE: "queue"}}
    assert judge(job_set, facts=[], **DENY).allowed


def test_the_pods_of_a_queued_in_house_job_need_none_of_kueues_labels():
    head = {"apiVersion": "example.com/v1", "kind": "Trainer"}
    settings = DENY | {"kinds": [head | {"plural": "trainers", "templates": ["spec.template"]}]}
    trainer = with_uid(admit(make("Job") | head, **settings))
    pod = owned_by(child_pod(trainer["spec"]["template"], admitted=False), trainer)
    assert gpu_limits(admit(pod, facts=[trainer], **settings)) == {MEM: "5", "mig.das.com/1g.5gb": "1"}
    del trainer["metadata"]["labels"][QUEUE]
    assert "Unqueued" in refusal(pod, facts=[trainer], **settings)
