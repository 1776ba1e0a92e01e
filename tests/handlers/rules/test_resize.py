import pytest
from hypothesis import given
from hypothesis import strategies as st

from handlers import compare
from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.queues import CLUSTER
from tests.support.reservation import workload_for
from tests.support.strategies import quick
from tests.support.workloads import CASES, ELASTIC, MULTIKUEUE, container, make, pods_of, template

AUTO = {"resize": {"autoElastic": True}}
DENY = {"resize": {"onRestart": "deny"}}
GATES = [{"name": ELASTIC}]


def ray(*counts, pod=None, **fields):
    cluster = make("RayCluster", pod, **fields)
    group = cluster["spec"]["workerGroupSpecs"][0]
    cluster["spec"]["workerGroupSpecs"] = [group | {"groupName": f"g{i}", "replicas": n} for i, n in enumerate(counts)]
    return clone(cluster)


def cluster_of(obj):
    return obj["spec"].get("rayClusterConfig") or obj["spec"].get("rayClusterSpec") or obj["spec"]


def group(obj, index=0):
    return cluster_of(obj)["workerGroupSpecs"][index]


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=4), st.booleans())
def test_the_verdict_follows_the_counts_at_every_index_unless_a_shape_changed(counts, reshape):
    before, after = zip(*counts, strict=True)
    old, new = admit(ray(*before)), admit(ray(*after))
    if reshape:
        pods_of(new)[-1]["spec"]["containers"][0]["image"] = "other"
    wanted = "upsized" if any(b > a for a, b in counts) else "downsized" if before != after else "unchanged"
    found = compare(old, new)
    assert found.verdict == ("reshaped" if reshape else wanted)
    assert found.gb == 5 * (sum(after) - sum(before)) == -compare(new, old).gb


@pytest.mark.parametrize("kind", CASES)
def test_every_kind_is_compared_after_the_charge(kind):
    stored = admit(make(kind, template("3g.20gb")))
    assert compare(stored, admit(make(kind, template("3g.20gb")), stored)).verdict == "unchanged"
    if kind != "Pod":
        assert compare(stored, admit(make(kind, template("2g.10gb")), stored)).verdict == "reshaped"


def test_what_a_round_trip_through_go_changes_is_no_change():
    def with_container(**fields):
        return ray(2, pod=template(container(**fields)))

    field = {"resourceFieldRef": {"resource": "limits.cpu"}}
    typed = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "0"}}
    old = with_container(
        resources={"limits": {"cpu": 1}}, env=[{"name": "A", "value": "x"}, {"name": "A", "valueFrom": field}]
    )
    new = with_container(
        resources={"limits": {"cpu": "1000m"}, "requests": {}}, env=[{"name": "A", "valueFrom": typed}], stdin=False
    )
    pods_of(new)[1]["spec"]["nodeSelector"] = {"a": "b"}
    assert compare(old, new).verdict == "unchanged"


def test_a_job_is_as_large_as_the_lesser_of_parallelism_and_completions():
    assert compare(*(make("Job", parallelism=n, completions=3) for n in (6, 4))).verdict == "unchanged"


def test_order_matters_in_a_list_of_groups_but_not_in_a_map_of_roles():
    swapped, job = ray(1, 1), make("PyTorchJob")
    swapped["spec"]["workerGroupSpecs"].reverse()
    job["spec"]["pytorchReplicaSpecs"] = dict(reversed(job["spec"]["pytorchReplicaSpecs"].items()))
    assert compare(ray(1, 1), swapped).verdict == "reshaped"
    assert compare(make("PyTorchJob"), job).verdict == "unchanged"


@pytest.mark.parametrize("count", ["4", -1, 1.5, True, [], 2**64 - 1])
def test_a_malformed_count_is_left_to_the_api_server(count):
    stored = admit(ray(4))
    assert judge(ray(count), stored, **DENY).allowed


def test_an_update_that_restarts_a_job_names_the_change_and_the_way_around_it():
    stored = admit(ray(4))
    cause = "Kueue will stop and requeue this RayCluster: pod set 'g0' goes from 4 to 2"
    remedy = 'to resize in place, create it with the annotation kueue.x-k8s.io/elastic-job: "true"'
    assert admit(ray(2), stored).warnings == [f"{cause}; {remedy}"]
    assert refusal(ray(2), stored, **DENY) == f"spec: {cause}; {remedy} (Restart)"
    assert admit(ray(2), stored, resize={"onRestart": "allow"}).warnings == []


def spared():
    child, finished = ray(4), ray(4)
    child["metadata"]["ownerReferences"] = [{"apiVersion": "ray.io/v1", "kind": "RayJob", "controller": True}]
    finished["status"] = {"conditions": [{"type": "Failed", "status": "True"}]}
    return [child, finished, ray(4, queue=None)]


@pytest.mark.parametrize("manifest", spared())
def test_children_finished_and_unqueued_jobs_are_not_guarded(manifest):
    stored = admit(manifest)
    smaller = clone(stored)
    group(smaller)["replicas"] = 2
    assert judge(smaller, stored, **DENY).allowed


@pytest.mark.parametrize(("before", "after"), [(True, False), (False, True), (True, True)])
def test_kueues_own_writes_are_not_guarded(before, after):
    stored = admit(make("Job", parallelism=9, suspend=before))
    assert judge(make("Job", parallelism=3, suspend=after), stored, **DENY).allowed


def gates(obj):
    return [pod["spec"].get("schedulingGates") for pod in pods_of(obj)]


def autoscaling(kind, queue="queue"):
    obj = make(kind, queue=queue)
    cluster_of(obj)["enableInTreeAutoscaling"] = True
    return obj


@pytest.mark.parametrize(
    ("manifest", "wanted"),
    [
        (make("Job", template(None)), [GATES]),
        (make("RayCluster", queue="local"), [GATES] * 2),
        (autoscaling("RayService"), [GATES] * 2),
        (autoscaling("RayJob"), [None] * 3),
    ],
)
def test_auto_elastic_adds_the_annotation_and_the_gates_together(manifest, wanted):
    assert ELASTIC not in str(admit(manifest))
    made = admit(manifest, facts=CLUSTER, **AUTO)
    assert (made["metadata"]["annotations"][ELASTIC], gates(made)) == ("true", wanted)
    assert judge(made, facts=CLUSTER, **AUTO).patch == []


@pytest.mark.parametrize(
    "manifest",
    [
        spared()[0],
        make("Job", queue=None),
        make("JobSet"),
        make("RayJob"),
        make("RayService"),
        make("Job", annotations={ELASTIC: "false"}),
        make("Job", annotations={"kueue.x-k8s.io/job-min-parallelism": "1"}),
        make("Job", annotations={"kueue.x-k8s.io/prebuilt-workload-name": "w"}),
        make("RayCluster", template(annotations={"kueue.x-k8s.io/podset-required-topology": "rack"})),
        *(make(kind, queue="remote") for kind in ("Job", "RayCluster", "RayService")),
        autoscaling("RayCluster", "remote"),
        autoscaling("RayJob", "remote"),
    ],
)
def test_auto_elastic_skips_what_kueue_cannot_resize(manifest):
    assert admit(manifest, facts=CLUSTER, **AUTO) == admit(manifest, facts=CLUSTER)


def resized_to(kind, *counts, queue="remote", **fields):
    """A job of two workers as it is stored, by default on a MultiKueue manager, and then with each of these counts."""
    stored = admit(make(kind, queue=queue, **fields), facts=CLUSTER)
    resized = [clone(stored) for _ in counts]
    for job, count in zip(resized, counts, strict=True):
        job["spec"].update(parallelism=count) if kind == "Job" else group(job).update(replicas=count)
    return stored, *resized


@pytest.mark.parametrize("kind", ["Job", "RayCluster"])
def test_under_multikueue_these_are_resized_in_place_if_they_are_elastic(kind):
    stored, *resized = resized_to(kind, 1, 3, annotations={ELASTIC: "true"})
    assert [admit(job, stored, facts=CLUSTER, **DENY).warnings for job in resized] == [[], []]
    stored, smaller = resized_to(kind, 1)
    assert f"create it with the annotation {ELASTIC}" in refusal(smaller, stored, facts=CLUSTER, **DENY)


@pytest.mark.parametrize("kind", ["RayService", "RayJob"])
@pytest.mark.parametrize("queue", ["local", "remote"])
def test_what_kuberay_does_not_resize_is_not_let_off_the_quota_of_its_pods(kind, queue):
    stored, smaller, larger = resized_to(kind, 1, 3, queue=queue, annotations={ELASTIC: "true"})
    assert "would free the quota of Pods that stay" in refusal(smaller, stored, facts=CLUSTER)
    (warning,) = admit(larger, stored, facts=CLUSTER, **DENY).warnings
    assert "takes more quota but gets no more Pods" in warning
    stored, smaller = resized_to(kind, 1, queue=queue)
    (warning,) = admit(smaller, stored, facts=CLUSTER).warnings
    assert (warning.startswith("Kueue will stop and requeue"), ELASTIC in warning) == (True, False)


def test_a_dispatched_cluster_keeps_the_min_replicas_that_its_worker_has():
    lower, stored = resized_to("RayCluster", 2, annotations={ELASTIC: "true"})
    group(stored)["minReplicas"] = 2
    assert "the worker would keep at least 2 Pods" in refusal(lower, stored, facts=CLUSTER)
    assert judge(stored, lower, facts=CLUSTER).allowed


def workers_copy(count=3, labels=(MULTIKUEUE + "-origin",), **annotations):
    workload = workload_for({"main": template(None)}, "queue")
    workload["spec"]["podSets"][0]["count"] = count
    workload["metadata"] |= {"labels": dict.fromkeys(labels, "manager"), "annotations": {ELASTIC: "true"} | annotations}
    return workload


def test_a_workers_elastic_workload_is_spared_the_check_that_would_stop_its_job_halfway_through_a_scale_down():
    key, unmarked = (
        "kueue.x-k8s.io/workload-slice-replacement-for",
        workers_copy() | {"status": {"admission": {"a": 1}}},
    )
    for sent, old in ((workers_copy(), None), (unmarked | {"spec": workers_copy(2)["spec"]}, unmarked)):
        stored = admit(sent, old)
        assert (stored["metadata"]["annotations"][key], stored["spec"]) == ("slicetoll.io/none", sent["spec"])
    for other in (workers_copy(labels=()), workers_copy(**{ELASTIC: "false"}), workers_copy(**{key: "team/older"})):
        assert judge(other).patch == []
    assert judge(unmarked, unmarked).patch == []


def running(manifest, **how):
    """As stored once Kueue has admitted it."""
    stored = admit(applied(manifest), **how)
    for pod in pods_of(stored):
        pod["metadata"]["labels"] |= {"kueue.x-k8s.io/podset": "g", "added": "by-someone"}
        pod["metadata"]["annotations"]["kueue.x-k8s.io/workload-slice-name"] = "w"
        pod["spec"].setdefault("nodeSelector", {})["flavor"] = "a100"
        pod["spec"].setdefault("tolerations", []).append({"key": "gpu"})
    return stored


def test_an_elastic_cluster_shrinks_by_apply_or_replace_and_keeps_only_what_kueue_put_there():
    stored = running(ray(4, pod=template(nodeSelector={"mine": "x"}, tolerations=[{"key": "mine"}])), **AUTO)
    for update in (applied(ray(2), stored), ray(2)):
        smaller = admit(update, stored, **DENY)
        worker = group(smaller)["template"]
        assert (smaller["metadata"]["annotations"][ELASTIC], gates(smaller)) == ("true", [GATES] * 2)
        assert worker["metadata"]["labels"] == {"app": "test", "kueue.x-k8s.io/podset": "g"}
        assert worker["metadata"]["annotations"] == group(stored)["template"]["metadata"]["annotations"]
        assert (worker["spec"]["nodeSelector"], worker["spec"]["tolerations"]) == ({"flavor": "a100"}, [{"key": "gpu"}])
        assert (compare(stored, smaller).gb, smaller.warnings) == (-10, [])


def test_nothing_is_carried_when_kueue_suspends_the_cluster():
    stored = running(ray(4), **AUTO)
    suspended = admit(ray(4, suspend=True), stored)
    assert "nodeSelector" not in group(suspended)["template"]["spec"]
    assert gates(suspended) == [GATES] * 2


def test_no_gate_is_added_where_kueue_added_none_because_its_feature_is_off():
    stored = admit(ray(4, annotations={ELASTIC: "true"}))
    assert gates(admit(ray(2), stored)) == [None] * 2


@pytest.mark.parametrize("suspend", [True, False])
@pytest.mark.parametrize(
    "pod",
    [
        template(container(resources={"limits": {"cpu": "50", "nvidia.com/mig-1g.5gb": "1"}})),
        template("7g.40gb"),
        template("1g.5gb", container(name="extra")),
    ],
)
def test_an_elastic_jobs_resources_cannot_change(pod, suspend):
    stored = admit(ray(4, suspend=suspend), **AUTO)
    assert "which Kueue does not notice on an elastic job" in refusal(ray(4, pod=pod, suspend=suspend), stored)


def test_an_elastic_job_may_grow_or_change_its_image_but_a_new_group_restarts_it():
    stored = admit(ray(4), **AUTO)
    assert admit(ray(9, pod=template(container("1g.5gb", image="new"))), stored).warnings == []
    added = admit(ray(4, 1), stored)
    assert "pod set 'g1' is added" in added.warnings[0]
    assert gates(added) == [GATES] * 3


def test_a_ray_count_below_min_replicas_is_refused_unless_it_was_stored_so():
    low = ray(1)
    group(low)["minReplicas"] = 2
    for old in (None, admit(ray(4))):
        assert "charge for 1 Pods of 'g0' while minReplicas keeps 2 running" in refusal(low, old)
    assert judge(low, low).allowed


@pytest.mark.parametrize("kind", ["RayJob", "RayService"])
def test_a_count_edit_to_an_autoscaling_parent_is_sent_to_its_cluster(kind):
    stored = admit(autoscaling(kind), **AUTO)
    smaller = clone(stored)
    group(smaller)["replicas"] = 1
    (warning,) = admit(smaller, stored).warnings
    assert "change the counts in its RayCluster" in warning


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_a_ray_services_cluster_may_take_the_slices_that_the_service_is_charged_for_and_no_more(backend):
    def service_and_cluster(profile, **spec):
        service = admit(make("RayService", template(profile)), backend=backend)
        service["metadata"]["uid"] = "uid"
        owner = {"apiVersion": "ray.io/v1", "kind": "RayService", "name": "test", "uid": "uid", "controller": True}
        cluster = make("RayCluster") | {"spec": cluster_of(service) | spec}
        cluster["metadata"]["ownerReferences"] = [owner]
        return service, cluster

    (unedited, running), (edited, stopped) = (
        service_and_cluster("1g.10gb"),
        service_and_cluster("2g.20gb", suspend=True),
    )
    assert admit(stopped, running, backend=backend, facts=[edited]) == stopped
    namesake = edited | {"metadata": edited["metadata"] | {"uid": "another"}}
    for facts in ([unedited], [namesake], []):
        assert "FreeGrowth" in refusal(stopped, running, backend=backend, facts=facts)


def test_an_elastic_ray_job_may_gain_a_submitter_but_not_one_with_slices():
    manifest = autoscaling("RayJob")
    del manifest["spec"]["submitterPodTemplate"]
    stored = admit(manifest, **AUTO)
    started = clone(stored)
    started["spec"]["submitterPodTemplate"] = template(None)
    assert judge(started, stored, **DENY).allowed
    started["spec"]["submitterPodTemplate"] = template("7g.40gb")
    assert "pod set 'submitter', which Kueue does not notice" in refusal(started, stored)


def test_an_update_cannot_exempt_itself_by_posing_as_a_child():
    stored, posing = admit(ray(4)), ray(2)
    posing["metadata"]["ownerReferences"] = spared()[0]["metadata"]["ownerReferences"]
    assert "Restart" in refusal(posing, stored, **DENY)


def test_not_even_a_child_gets_larger_slices_for_free():
    child, *_ = spared()
    larger = ray(4, pod=template("7g.40gb")) | {"metadata": child["metadata"]}
    assert "FreeGrowth" in refusal(larger, admit(child))


def test_a_group_below_min_replicas_cannot_come_by_its_slices_or_its_queue_later():
    def low(pod, queue="queue"):
        cluster = ray(0, pod=pod, queue=queue)
        group(cluster)["minReplicas"] = 8
        return cluster

    without_slices = admit(low(template(None)))
    assert "minReplicas keeps 8 running" in without_slices.warnings[0]
    for stored in (without_slices, admit(low(template(), None))):
        assert "minReplicas keeps 8 running" in refusal(low(template()), stored)


def test_an_elastic_jobs_claims_cannot_change():
    def claiming(name):
        return ray(4, pod=template(None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": name}]))

    assert "FreeGrowth" in refusal(claiming("large"), admit(claiming("small"), **AUTO))


def test_a_template_that_was_stored_without_its_gate_stays_so():
    stored = admit(ray(4), **AUTO)
    del pods_of(stored)[0]["spec"]["schedulingGates"]
    assert admit(stored, stored).decision.patch == []
