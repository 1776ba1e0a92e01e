"""What is particular to one kind."""

import pytest

from handlers import pod_sets
from tests.support.admit import admit, applied, judge, refusal
from tests.support.workloads import (
    MEM,
    PROFILES,
    annotations_of,
    child_pod,
    container,
    gpu_limits,
    make,
    on_das,
    pods_of,
    summary,
    template,
)


def ray_worker(cluster):
    return cluster["spec"]["workerGroupSpecs"][0]


def test_ray_is_told_how_many_slices_its_container_has():
    cluster = admit(make("RayCluster", template({"1g.5gb": 3}, container("1g.5gb", "side"))))
    assert cluster["spec"]["headGroupSpec"]["rayStartParams"] == {"num-gpus": "3"}
    assert ray_worker(cluster)["rayStartParams"] == {"num-gpus": "3"}


@pytest.mark.parametrize(
    ("given", "parameters", "resources"),
    [
        ({"rayStartParams": {"num-gpus": "0"}}, {"num-gpus": "0"}, None),
        ({"resources": {"CPU": "1"}}, {}, {"CPU": "1", "GPU": "1"}),
        ({"resources": {"GPU": "4"}}, {}, {"GPU": "4"}),
        ({"resources": {"nvidia.com/gpu": "4"}}, {}, {"nvidia.com/gpu": "4"}),
    ],
)
def test_a_ray_group_keeps_its_own_count_and_never_gets_both_fields(given, parameters, resources):
    cluster = make("RayCluster")
    ray_worker(cluster).update(given)
    group = ray_worker(admit(cluster))
    assert (group["rayStartParams"], group.get("resources")) == (parameters, resources)


def test_our_ray_count_follows_the_request_and_moves_to_resources_when_they_appear():
    stored = admit(applied(make("RayCluster")))
    manifest = make("RayCluster", template({"1g.5gb": 2}))
    stored = admit(applied(manifest, stored), stored)
    assert stored["spec"]["headGroupSpec"]["rayStartParams"] == {"num-gpus": "2"}
    manifest["spec"]["headGroupSpec"]["resources"] = {"CPU": "1"}
    head = admit(applied(manifest, stored), stored)["spec"]["headGroupSpec"]
    assert (head.get("rayStartParams", {}), head["resources"]) == ({}, {"CPU": "1", "GPU": "2"})


def test_a_ray_job_for_an_existing_cluster_has_only_its_submitter():
    job = make("RayJob", clusterSelector={"ray.io/cluster": "x"})
    del job["spec"]["rayClusterSpec"]
    assert [(s.name, s.gb) for s in pod_sets(admit(job))] == [("submitter", 5)]
    del job["spec"]["submitterPodTemplate"]
    assert judge(job).patch == []


def test_trainer_is_told_how_many_processes_to_run_unless_the_user_did():
    job = make("TrainJob", template({"3g.20gb": 2}))
    assert admit(job)["spec"]["trainer"]["numProcPerNode"] == 2
    job["spec"]["trainer"]["numProcPerNode"] = 7
    assert admit(job)["spec"]["trainer"]["numProcPerNode"] == 7


def test_a_train_job_with_its_own_environment_is_unchanged_by_a_second_apply():
    manifest = make("TrainJob")
    manifest["spec"]["trainer"]["env"] = [{"name": "A", "value": "1"}]
    stored = admit(applied(manifest))
    assert admit(applied(manifest, stored), stored) == stored


def test_a_spark_pod_is_promised_nothing_until_the_operator_has_added_its_charge():
    whole = child_pod(pods_of(admit(make("SparkApplication", template("1g.5gb", container("2g.10gb", "side")))))[0])
    first_pass = admit(whole | {"spec": {"containers": [container(name="spark-kubernetes-driver")]}})
    assert PROFILES not in annotations_of(first_pass)
    assert summary(admit(first_pass | {"spec": whole["spec"]})) == on_das(15, "1g.5gb:1,2g.10gb:1")


def test_a_spark_container_with_another_name_keeps_its_slices():
    pod = child_pod(pods_of(admit(make("SparkApplication")))[0])
    pod["spec"]["containers"][0]["name"] = "custom"
    assert summary(admit(pod)) == on_das(5, "1g.5gb:1")


@pytest.mark.parametrize(
    "hidden", [template(), template({MEM: 40}), template(None, annotations={PROFILES: "7g.40gb:1"})]
)
def test_slices_in_a_spark_template_are_refused_because_kueue_ignores_it(hidden):
    app = make("SparkApplication", template(None))
    stored = admit(app)
    app["spec"]["executor"]["template"] = hidden
    for old in (None, stored):
        assert "spec.executor.template: asks for slices where Kueue does not count them" in refusal(app, old)


def test_a_spark_batch_scheduler_is_refused_before_any_pod_is():
    assert "spec.batchScheduler: is 'volcano'" in refusal(make("SparkApplication", batchScheduler="volcano"))


def test_a_whole_gpu_on_a_spark_role_is_never_overwritten():
    inits = [container("1g.5gb", "a"), container("2g.10gb", "b")]
    app = admit(make("SparkApplication", template({"nvidia.com/gpu": 1}, initContainers=inits)))
    assert app["spec"]["driver"]["gpu"] == {"name": "nvidia.com/gpu", "quantity": 1}
    assert summary(pods_of(app)[0])[:2] == (15, "1g.5gb:1,2g.10gb:1")


def test_app_wrapper_components_go_through_their_own_handlers_or_their_declared_paths():
    custom = {"apiVersion": "example.com/v1", "kind": "Other", "spec": {"pods": [template("2g.10gb")]}}
    components = [
        {"template": make("Pod", queue=None)},
        {"template": make("RayCluster", queue=None), "podSets": [{"path": "template.spec.headGroupSpec.template"}]},
        {"template": custom, "podSets": [{"path": "template.spec.pods[0]", "replicas": 3}]},
        {"template": {"apiVersion": "v1", "kind": "Service"}},
    ]
    wrapper = admit(make("AppWrapper", components=components))
    assert [(s.name, s.count, s.gb) for s in pod_sets(wrapper)] == [
        ("0/main", 1, 5),
        ("1/head", 1, 5),
        ("1/gpu", 2, 5),
        ("2/0", 3, 10),
    ]
    pod, ray, *_ = (component["template"] for component in wrapper["spec"]["components"])
    assert gpu_limits(pod) == {MEM: "5"}
    assert ray_worker(ray)["rayStartParams"] == {"num-gpus": "1"}


TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers"}


@pytest.mark.parametrize(
    "workers", [[{"template": template()}, {"template": template()}], {"a": {"template": template()}, "b": None}]
)
def test_a_star_in_an_in_house_path_is_every_list_item_or_map_value(workers):
    obj = make("Job") | {"apiVersion": "example.com/v1", "kind": "Trainer", "spec": {"workers": workers}}
    stored = admit(obj, kinds=[TRAINER | {"templates": ["spec.workers.*.template"]}])["spec"]["workers"]
    groups = [group for group in (stored.values() if isinstance(stored, dict) else stored) if group]
    assert {summary(group["template"]) for group in groups} == {on_das(5, "1g.5gb:1")}
    assert judge(obj).patch == []


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_rays_clean_up_job_has_the_heads_annotations_and_gets_no_slice(backend):
    head = pods_of(admit(make("RayCluster"), backend=backend))[0]
    head["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "200m"}}
    job = make("Job", head)
    job["metadata"]["ownerReferences"] = [{"apiVersion": "ray.io/v1", "kind": "RayCluster", "controller": True}]
    for pod in (pods_of(admit(job, backend=backend))[0], admit(child_pod(head), backend=backend)):
        assert summary(pod)[:2] == (0, None)
        assert "resourceClaims" not in pod["spec"]


def test_taking_our_ray_count_out_leaves_the_map_that_older_kuberay_requires():
    stored = admit(applied(make("RayCluster")))
    bare = admit(applied(make("RayCluster", template(None)), stored), stored)
    assert bare["spec"]["headGroupSpec"]["rayStartParams"] == {}


@pytest.mark.parametrize(("before", "after"), [("log main", "main"), ("main", "log main")])
def test_our_ray_count_follows_whichever_container_is_first(before, after):
    def cluster(names):
        return make("RayCluster", template(*(container("1g.5gb" if n == "main" else None, n) for n in names.split())))

    stored = admit(applied(cluster(before)))
    updated = admit(applied(cluster(after), stored), stored)
    for group in (updated["spec"]["headGroupSpec"], ray_worker(updated)):
        assert group["rayStartParams"] == ({"num-gpus": "1"} if after == "main" else {})


def test_ray_is_told_of_a_slice_beside_a_count_of_no_whole_gpus():
    cluster = admit(make("RayCluster", template({"nvidia.com/gpu": 0, "1g.10gb": 1})))
    assert ray_worker(cluster)["rayStartParams"] == {"num-gpus": "1"}


def test_a_launcher_that_the_training_operator_would_make_a_rank_gets_a_warning():
    (warning,) = admit(make("MPIJob-v1")).warnings
    assert "this launcher becomes an MPI rank too" in warning
    assert admit(make("MPIJob-v1"), quotaResource="example.com/vram").warnings == admit(make("MPIJob")).warnings == []
