"""A label, an annotation or an owner that a tenant can write turns off no guard and no charge."""

import json

import pytest

from tests.support.admit import admit, clone, judge, refusal
from tests.support.doctor import stored
from tests.support.queues import CLUSTER
from tests.support.reservation import workload_for
from tests.support.workloads import (
    ELASTIC,
    FALLBACK,
    MEM,
    MULTIKUEUE,
    annotations_of,
    by_0_1_0,
    child_pod,
    container,
    kueue_charge,
    make,
    pods_of,
    template,
)

KUEUE = "kueue.x-k8s.io/"
ORIGIN, PREBUILT, ROLE = KUEUE + "multikueue-origin", KUEUE + "prebuilt-workload-name", KUEUE + "role-hash"
MARKS = {
    "copy": {ORIGIN: "manager"},
    "copy-of-no-workload": {ORIGIN: "manager", PREBUILT: ""},
    "copy-of-a-missing-workload": {ORIGIN: "manager", PREBUILT: "missing"},
    "admitted": {KUEUE + "podset": "main", KUEUE + "managed": "true"},
    "suspended-by-parent": {KUEUE + "pod-suspending-parent": "statefulset"},
    "spark": {"spark-role": "executor"},
}
UNQUEUED_JOB = stored(make("Job", template(None), None, "owner"))
DRA = {"backend": "dra"}


def marked(obj, marks):
    obj = clone(obj)
    for section in ("labels", "annotations"):
        obj["metadata"][section] = obj["metadata"].get(section, {}) | marks
    return obj


@pytest.fixture(params=[*MARKS, "owner"])
def posing(request):
    if request.param == "owner":
        return lambda obj: stored(obj, owner=UNQUEUED_JOB)
    return lambda obj: marked(obj, MARKS[request.param])


def ray(pod=None, annotations=None, **group):
    cluster = make("RayCluster", pod, annotations=annotations)
    cluster["spec"]["workerGroupSpecs"][0] |= group
    return cluster


def test_a_ray_cluster_does_not_grow_for_free(posing):
    for old in (None, admit(posing(ray()))):
        assert "minReplicas keeps 8" in refusal(posing(ray(minReplicas=8)), old, facts=[UNQUEUED_JOB])


def test_an_elastic_job_keeps_its_resources(posing):
    more_cpu = template(container(resources={"limits": {"cpu": "50", "nvidia.com/mig-1g.5gb": "1"}}))
    old, new = (posing(ray(pod, {ELASTIC: "true"})) for pod in (None, more_cpu))
    assert "FreeGrowth" in refusal(new, admit(old), facts=[UNQUEUED_JOB])


def test_a_restart_is_refused_where_the_settings_say_so(posing):
    how = {"facts": [UNQUEUED_JOB], "resize": {"onRestart": "deny"}}
    assert "Restart" in refusal(posing(ray(replicas=1)), admit(posing(ray())), **how)


def test_a_stateful_set_does_not_outgrow_its_workload(posing):
    old, new = (posing(make("StatefulSet", template(profile))) for profile in ("1g.5gb", "7g.40gb"))
    assert "FreeGrowth" in refusal(new, admit(old), facts=[UNQUEUED_JOB])


def test_a_job_in_a_queue_that_dispatches_is_handed_to_multikueue():
    assert admit(marked(make("Job", queue="remote"), MARKS["copy"]), facts=CLUSTER)["spec"]["managedBy"] == MULTIKUEUE


@pytest.mark.parametrize("kind", ["Job", "Pod"])
@pytest.mark.parametrize("marks", MARKS.values(), ids=MARKS)
def test_a_slice_is_charged_or_needs_a_queue(kind, marks):
    charged = admit(marked(make(kind, template("7g.40gb")), marks), facts=[])
    assert kueue_charge(pods_of(charged)[0]) == 40
    assert "Unqueued" in refusal(marked(make(kind, queue=None), marks), facts=[], unqueued="deny")


def test_a_record_in_the_environment_does_not_spare_a_job_its_charge(posing):
    record = {"name": "SLICETOLL_REQUEST", "value": json.dumps({"v": 1, "containers": {"main": {"1g.5gb": 1}}})}
    job = posing(make("Job", template(container("7g.40gb", env=[record]))))
    assert kueue_charge(pods_of(admit(job, facts=[UNQUEUED_JOB]))[0]) == 40


def test_only_a_copy_whose_workload_has_a_dated_charge_keeps_it(posing):
    dated = make("Job", by_0_1_0())
    assert kueue_charge(pods_of(dated)[0]) == 5
    assert kueue_charge(pods_of(admit(posing(dated), facts=[UNQUEUED_JOB]))[0]) == 10
    workload = workload_for({"main": pods_of(dated)[0]}, "queue")
    copy = marked(dated, {ORIGIN: "manager", PREBUILT: workload["metadata"]["name"]})
    assert judge(copy, facts=[workload]).patch == []


@pytest.mark.parametrize(("kind", "is_counted"), [("Job", False), ("SparkApplication", True)])
@pytest.mark.parametrize("mark", ["admitted", "suspended-by-parent"])
def test_only_a_kind_that_has_a_pod_set_for_them_covers_the_pods_of_its_pods(kind, is_counted, mark):
    parent = stored(make(kind))
    driver = stored(child_pod(template(None)), owner=parent)
    executor = stored(marked(make("Pod", queue=None), MARKS[mark]), owner=driver)
    assert judge(executor, facts=[parent, driver], unqueued="deny").allowed == is_counted


def member(fallback, prebuilt):
    pod = make("Pod", template("1g.10gb"), annotations={FALLBACK: fallback, ROLE: "abcd1234"})
    pod["metadata"]["labels"] |= {KUEUE + "pod-group-name": "group", PREBUILT: prebuilt}
    return pod


def test_a_group_with_an_empty_prebuilt_mark_has_a_role_for_each_charge():
    cheap, dear = (annotations_of(admit(member(each, ""), **DRA))[ROLE] for each in ("1g.5gb", "7g.80gb"))
    assert cheap != dear


def test_a_prebuilt_groups_pod_keeps_its_role_only_if_that_pays_for_it():
    workload = workload_for({"abcd1234": template(None, overhead={MEM: "20"})}, "queue")
    name = workload["metadata"]["name"]
    assert annotations_of(admit(member("2g.20gb", name), facts=[workload], **DRA))[ROLE] == "abcd1234"
    for pod in (member("7g.80gb", name), member("2g.20gb", "missing")):
        assert "that pays for this Pod's slices" in refusal(pod, facts=[workload], **DRA)


def test_a_stateful_sets_pod_may_come_before_its_workload():
    parent = stored(admit(make("StatefulSet"), **DRA))
    pod = marked(child_pod(pods_of(parent)[0]), {KUEUE + "pod-group-name": "w", PREBUILT: "w", ROLE: "main"})
    assert annotations_of(admit(stored(pod, owner=parent), facts=[parent], **DRA))[ROLE] == "main"
