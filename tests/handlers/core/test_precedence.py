"""What is paid for is delivered, whoever else writes between the template and the Pod."""

import pytest

from tests.support.admit import admit, alternatives, applied, clone, judge, refusal
from tests.support.workloads import (
    FALLBACK,
    MEM,
    RECORD,
    annotations_of,
    by_das,
    child_pod,
    container,
    gpu_limits,
    kueue_charge,
    make,
    pods_of,
    template,
)
from tests.support.writers import delivered, limit_ranger, stopped_by_kueue, through_limit_range, with_late_containers

SMALL = "nvidia.com/mig-1g.10gb"


@pytest.fixture(params=["das", "dra"])
def how(request):
    return {"backend": request.param}


def pod_of(kind, pod, how, index=0, **fields):
    return child_pod(pods_of(admit(make(kind, pod), **how))[index], **fields)


@pytest.mark.parametrize("kind", ["PyTorchJob", "RayCluster", "RayService", "MPIJob", "SparkApplication"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("3g.40gb", "1g.10gb"), ("1g.10gb", "3g.40gb"), (None, "3g.40gb"), ("3g.40gb", None), ("4g.40gb", "3g.40gb")],
)
def test_kueue_stopping_a_job_does_not_undo_the_change_that_it_stops_it_for(how, kind, old, new):
    admitted = admit(applied(make(kind, template(old))), **how)
    edited = admit(applied(make(kind, template(new)), admitted), admitted, **how)
    stopped = admit(stopped_by_kueue(edited, admitted), edited, **how)
    assert pods_of(stopped) == pods_of(edited)
    for pod in pods_of(stopped):
        assert [*delivered(admit(child_pod(pod), **how)).values()] == ([{new: 1}] if new else [])


def test_nor_a_change_to_the_users_own_fallbacks():
    def manifest(fallbacks):
        return make("PyTorchJob", template("1g.10gb", annotations={FALLBACK: fallbacks}))

    admitted = admit(applied(manifest("2g.20gb")), backend="dra")
    edited = admit(applied(manifest("3g.40gb"), admitted), admitted, backend="dra")
    assert pods_of(admit(stopped_by_kueue(edited, admitted), edited, backend="dra")) == pods_of(edited)


def test_a_change_between_profiles_of_equal_gb_shows_in_the_containers_that_kueue_compares(how):
    def containers(obj):
        return pods_of(obj)[0]["spec"]["containers"]

    first = admit(applied(make("RayCluster", template("3g.40gb"))), **how)
    assert "env" not in containers(first)[0]
    second = admit(applied(make("RayCluster", template("4g.40gb")), first), first, **how)
    assert containers(second) != containers(first)
    assert "Kueue will stop and requeue" in second.warnings[-1]
    assert admit(applied(make("RayCluster", template("4g.40gb")), second), second, **how) == second
    third = admit(applied(make("RayCluster", template("3g.40gb")), second), second, **how)
    assert containers(third) != containers(second)
    assert "SLICETOLL" not in str(admit(applied(make("RayCluster", template(None)), third), third, **how)["spec"])


def test_where_kueue_cannot_be_shown_such_a_change_it_must_fit_the_old_workload():
    stored = admit(make("SparkApplication", template("3g.40gb")))
    assert "would keep its Workload" in refusal(make("SparkApplication", template("4g.40gb")), stored)
    elastic = {"kueue.x-k8s.io/elastic-job": "true"}
    stored = admit(make("RayCluster", template("3g.40gb"), annotations=elastic))
    assert "FreeGrowth" in refusal(make("RayCluster", template("4g.40gb"), annotations=elastic), stored)


@pytest.mark.parametrize("default", ["0", "1"])
@pytest.mark.parametrize("slices", [{"1g.10gb": 2}, {"3g.40gb": 1}])
@pytest.mark.parametrize("kind", ["Job", "Deployment", "TrainJob"])
def test_a_limit_ranges_default_does_not_replace_what_a_template_asked_for(how, kind, slices, default):
    pod = pod_of(kind, template(slices), how | {"chargeDeployments": "template"}, admitted=kind != "Deployment")
    assert [*delivered(through_limit_range(pod, {SMALL: default}, **how)).values()] == [slices]


@pytest.mark.parametrize("queue", ["queue", None])
@pytest.mark.parametrize("default", ["0", "1"])
def test_nor_what_a_plain_pod_asked_for_when_we_are_called_again(how, queue, default):
    pod = through_limit_range(make("Pod", template({"1g.10gb": 2}), queue), {SMALL: default}, **how)
    assert delivered(pod) == {"main": {"1g.10gb": 2}}
    again = applied(make("Pod", template({"1g.10gb": 2}), queue), pod)
    assert admit(again, pod, **how)["spec"] == pod["spec"]


def test_nor_what_the_das_webhook_wrote():
    pod = through_limit_range(child_pod(by_das(40, profiles="3g.40gb:1")), {SMALL: "1"})
    assert delivered(pod) == {"c0": {"3g.40gb": 1}}


def test_a_user_who_edits_an_exported_pod_gets_what_they_wrote(how):
    exported = clone(admit(make("Pod", template("3g.40gb")), **how))
    exported["spec"]["containers"][0]["resources"] = {"limits": {SMALL: "1"}}
    assert delivered(admit(exported, **how)) == {"main": {"1g.10gb": 1}}


def test_zeros_stay_wherever_they_buy_nothing_so_that_a_limit_ranges_maximum_is_met(how):
    defaults = {SMALL: "0", MEM: "0"}
    assert judge(limit_ranger(make("Pod", template(None), None), defaults), **how).patch == []
    pod = through_limit_range(pod_of("Job", template("1g.10gb", container(None, "cpu")), how), defaults, **how)
    assert delivered(pod) == {"main": {"1g.10gb": 1}}
    assert gpu_limits(pod, 1) == ({MEM: "0"} if how["backend"] == "das" else defaults)


def test_a_pod_with_no_slice_that_names_das_scheduler_gets_none_for_a_zero():
    head = pod_of("RayCluster", template(), {})
    head["spec"]["containers"][0]["resources"] = {}
    assert delivered(through_limit_range(head, {SMALL: "0"})) == {}


def test_a_runtimes_own_slice_does_not_replace_the_train_jobs(how):
    pod = pod_of("TrainJob", template("1g.10gb"), how)
    for section in pod["spec"]["containers"][0]["resources"].values():
        section["nvidia.com/mig-7g.80gb"] = "1"
    assert delivered(admit(pod, **how)) == {"node": {"1g.10gb": 1}}


@pytest.mark.parametrize(
    ("pod", "renamed", "holder"),
    [
        (template(None, container("1g.10gb", "model")), None, "model"),
        (template(None, initContainers=[container("1g.10gb", "warm")]), None, "warm"),
        (template("1g.10gb"), "executor", "executor"),
    ],
)
def test_containers_that_spark_adds_after_our_first_pass_get_their_slices(how, pod, renamed, holder):
    made = pod_of("SparkApplication", pod, how, index=1)
    if renamed:
        made["spec"]["containers"][0]["name"] = renamed
    assert delivered(with_late_containers(made, **how)) == {holder: {"1g.10gb": 1}}


@pytest.mark.parametrize("first_pass", [False, True])
@pytest.mark.parametrize("where", ["containers", "initContainers"])
def test_a_slice_that_another_webhook_adds_to_an_admitted_pod_is_refused(how, first_pass, where):
    pod = pod_of("Job", template("1g.10gb"), how)
    pod = clone(admit(pod, **how)) if first_pass else pod
    pod["spec"].setdefault(where, []).append(container("1g.10gb", "added"))
    assert "asks for a slice that the Pod's template does not" in refusal(pod, **how)


def test_but_is_charged_where_kueue_counts_the_pod_itself():
    pod = pod_of("Deployment", template("1g.10gb"), {}, admitted=False)
    pod["spec"]["containers"].append(container("3g.40gb", "added"))
    assert kueue_charge(admit(pod)) == 50
    annotations_of(pod)["kueue.x-k8s.io/pod-suspending-parent"] = "statefulset"
    assert "NotCharged" in refusal(pod)


def test_a_pod_tolerates_the_taint_of_its_slices_if_the_plugin_that_does_so_is_on(how):
    def toleration(key):
        return {"key": key, "operator": "Exists", "effect": "NoSchedule"}

    pod = pod_of("Job", template("1g.10gb"), how)
    assert "tolerations" not in admit(pod, **how)["spec"]
    pod["spec"]["tolerations"] = [toleration(MEM)]
    assert admit(pod, **how)["spec"]["tolerations"] == [toleration(MEM), toleration(SMALL)]


def test_a_record_keeps_a_pods_fallbacks_against_a_default():
    pod = pod_of("Job", template("3g.40gb", annotations={FALLBACK: "2g.20gb"}), {"backend": "dra"})
    made = through_limit_range(pod, {SMALL: "1"}, backend="dra")
    assert alternatives(made) == [[("3g.40gb", 1), ("2g.20gb", 1)]]
    assert annotations_of(made)[RECORD] == annotations_of(pod)[RECORD]


def test_a_train_jobs_job_set_is_not_charged_for_the_runtimes_slice_when_kueue_manages_all(how):
    node = pods_of(admit(make("TrainJob", template("1g.10gb")), **how))[0]
    node["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/mig-7g.80gb"] = "1"
    job_set = make("JobSet", node, queue=None)
    owner = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "controller": True}
    job_set["metadata"]["ownerReferences"] = [owner]
    how = how | {"manageJobsWithoutQueueName": True}
    stored = admit(admit(job_set, **how), job_set, **how)
    pod = admit(child_pod(pods_of(stored)[0]), **how)
    assert delivered(pod) == {"node": {"1g.10gb": 1}}
    assert "gets the slices that it was charged for, and not 'nvidia.com/mig-7g.80gb'" in pod.warnings[0]


def test_a_late_sidecars_own_fallbacks_do_not_get_the_pod_refused():
    pod = template("1g.5gb", container("1g.10gb", "model"), annotations={"fallback.slicetoll.io/model": "2g.20gb"})
    made = with_late_containers(pod_of("SparkApplication", pod, {"backend": "dra"}), backend="dra")
    assert alternatives(made) == [[("1g.5gb", 1)], [("1g.10gb", 1), ("2g.20gb", 1)]]
