"""A TrainJob gets the slices that it asked for, and Trainer's runtimes count those."""

import pytest

from tests.support.admit import admit, applied, clone, judge, refusal
from tests.support.queues import covering
from tests.support.workloads import MEM, child_pod, make, pods_of, template

WHOLE = "nvidia.com/gpu"
TWO = {WHOLE: "2"}


def runtime(policy="torch", kind="ClusterTrainingRuntime", name="torch", container="node", **resources):
    pod = {"spec": {"containers": [{"name": container, "resources": resources}]}}
    jobs = [{"name": "node", "template": {"spec": {"template": pod}}}]
    spec = {"mlPolicy": {policy: {}}, "template": {"spec": {"replicatedJobs": jobs}}}
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def whole_gpus(job):
    resources = job["spec"]["trainer"]["resourcesPerNode"]
    return {section: amounts[WHOLE] for section, amounts in resources.items() if WHOLE in amounts}


def wrapped(job):
    return make("AppWrapper", components=[{"template": job}])


@pytest.mark.parametrize(
    ("resources", "zeros"),
    [
        ({}, {}),
        ({"limits": TWO}, {"limits": "0"}),
        ({"limits": TWO, "requests": TWO}, {"limits": "0", "requests": "0"}),
    ],
)
def test_slices_take_the_place_of_the_runtimes_whole_gpus(resources, zeros):
    manifest, facts = make("TrainJob", template("3g.40gb")), [runtime(**resources)]
    stored = admit(applied(manifest), facts=facts)
    assert whole_gpus(stored) == zeros
    assert not judge(stored, facts=facts).patch
    for sent in (applied(manifest, stored), manifest):
        assert admit(sent, stored, facts=[])["spec"] == stored["spec"]


def test_a_wrapped_job_loses_them_too_and_keeps_that_when_it_is_applied_again():
    manifest = wrapped(make("TrainJob", template("3g.40gb"), queue=None))
    stored = admit(applied(manifest), facts=[runtime(limits=TWO)])
    assert whole_gpus(stored["spec"]["components"][0]["template"]) == {"limits": "0"}
    assert admit(applied(manifest, stored), stored)["spec"] == stored["spec"]


def test_a_job_without_slices_or_one_that_is_stored_keeps_the_runtimes_gpus():
    facts = [runtime(limits=TWO)]
    assert whole_gpus(admit(make("TrainJob", template({})), facts=facts)) == {}
    manifest = make("TrainJob", template("3g.40gb"))
    stored = admit(applied(manifest))
    assert admit(applied(manifest, stored), stored, facts=facts)["spec"] == stored["spec"]


@pytest.mark.parametrize("kind", ["ClusterTrainingRuntime", "TrainingRuntime"])
def test_flux_is_refused_a_charge_that_it_would_take_for_gpus(kind):
    job, facts = make("TrainJob", runtimeRef={"name": "hpc", "kind": kind}), [runtime("flux", kind, "hpc")]
    assert f"would take each GB of {MEM} for a GPU; ask for whole GPUs" in refusal(job, facts=facts)
    assert judge(job, facts=facts, quotaResource="example.com/vram").allowed


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_flux_takes_the_whole_gpus_that_its_refusal_advises(backend):
    job = make("TrainJob", template({WHOLE: 2}))
    assert admit(job, facts=[runtime("flux")], backend=backend)["spec"] == job["spec"]


def test_a_count_of_slices_beside_memory_is_not_kept_as_whole_gpus():
    manifest = make("TrainJob", template({"slicetoll.io/gpu-memory": "9Gi", WHOLE: 2}))
    how = {"facts": [runtime(limits=TWO)], "backend": "dra", "gpus": {"models": {"H100": "h100-80gb"}}}
    stored = admit(applied(manifest), **how)
    assert (whole_gpus(stored), stored["spec"]["trainer"]["numProcPerNode"]) == ({"limits": "0"}, 2)
    assert admit(applied(manifest, stored), stored, **how)["spec"] == stored["spec"]


@pytest.mark.parametrize("resource", ["nvidia.com/mig-1g.5gb", "slicetoll.io/gpu-memory"])
def test_slices_in_the_runtime_too_are_refused_before_the_job_takes_quota(resource):
    assert "take them out of the runtime" in refusal(make("TrainJob"), facts=[runtime(limits={resource: "1"})])
    assert judge(make("TrainJob"), facts=[runtime(limits={resource: "0"})]).allowed


@pytest.mark.parametrize("trainer", [None, {"numNodes": 2}])
@pytest.mark.parametrize("container", ["node", "dataset-initializer"])
def test_slices_that_are_only_in_the_runtime_are_refused_where_the_queue_counts_gb(trainer, container):
    capped = "nvidia.com/mig-1g.5gb"
    job, with_slices = make("TrainJob", template({})), runtime(container=container, limits={capped: "1"})
    job["spec"]["trainer"] = trainer
    assert "take them out of the runtime" in refusal(job, facts=[with_slices, *covering("queue", MEM, capped)])
    assert judge(job, facts=[with_slices, *covering("queue", capped)]).allowed
    assert judge(job, facts=[runtime(), *covering("queue", MEM, capped)]).allowed


def test_xgboost_is_refused_slices_where_trainer_would_count_its_workers_at_random():
    job, facts = make("TrainJob"), [runtime("xgboost", limits=TWO)]
    assert f"take {WHOLE} out of the runtime" in refusal(job, facts=facts)
    assert judge(job, facts=[runtime("xgboost")]).allowed
    assert judge(make("TrainJob", template({WHOLE: 1})), facts=facts).allowed


def test_a_runtime_is_known_by_its_policy_and_not_by_its_name():
    assert judge(make("TrainJob", runtimeRef={"name": "flux-lora"}), facts=[runtime(name="flux-lora")]).allowed


def test_a_stored_flux_job_can_be_resumed_and_sent_to_a_worker():
    stored, facts = admit(make("TrainJob", suspend=True)), [runtime("flux")]
    assert judge(stored | {"spec": stored["spec"] | {"suspend": False}}, stored, facts=facts).allowed
    copy = clone(stored)
    copy["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"] = "w"
    assert judge(copy, facts=facts).allowed


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize(
    ("slices", "tracker", "told", "right"),
    [
        ({"3g.40gb": 1}, "boost-node-0-0.boost", "120", "3"),
        ({"1g.5gb": 2}, "boost-node-0-0.boost", "50", "10"),
        ({"3g.40gb": 1}, "the-users-own", "120", "120"),
    ],
)
def test_xgboost_waits_for_one_worker_for_each_slice(backend, slices, tracker, told, right):
    pod = child_pod(pods_of(admit(make("TrainJob", template(slices)), backend=backend))[0])
    pod["metadata"]["labels"]["jobset.sigs.k8s.io/jobset-name"] = "boost"
    env = [{"name": "DMLC_TRACKER_URI", "value": tracker}, {"name": "DMLC_NUM_WORKER", "value": told}]
    pod["spec"]["containers"][0]["env"] += env
    pod = admit(pod, backend=backend)
    assert pod["spec"]["containers"][0]["env"][-1] == {"name": "DMLC_NUM_WORKER", "value": right}
    assert not judge(pod, backend=backend).patch
