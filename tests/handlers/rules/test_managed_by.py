import pytest

from handlers import Context, FactMissing, decide
from tests.support.admit import admit, clone, judge, refusal
from tests.support.queues import CLUSTER, FIELDS, holder
from tests.support.workloads import MULTIKUEUE, QUEUE, make, template


def cpu(kind="Job", queue="remote", **spec):
    return make(kind, template(None), queue, **spec)


@pytest.mark.parametrize("kind", FIELDS)
def test_an_absent_or_native_value_is_defaulted_and_any_other_is_kept(kind):
    path, native = FIELDS[kind]
    for given, wanted in {None: MULTIKUEUE, native: MULTIKUEUE, "example.com/x": "example.com/x", "": ""}.items():
        workload = cpu(kind)
        if given is not None:
            holder(workload, path)["managedBy"] = given
        assert holder(admit(workload, facts=CLUSTER), path)["managedBy"] == wanted


@pytest.mark.parametrize(
    "kind", ["MPIJob-v1", "SparkApplication", "LeaderWorkerSet", "Deployment", "StatefulSet", "Pod"]
)
def test_kinds_without_an_adapter_field_are_left_alone(kind):
    assert judge(cpu(kind), facts=CLUSTER).patch == []


@pytest.mark.parametrize("queue", ["held", "old"])
def test_a_held_queue_and_a_v1beta1_queue_count(queue):
    assert admit(make("Job", queue=queue), facts=CLUSTER)["spec"]["managedBy"] == MULTIKUEUE


@pytest.mark.parametrize(
    ("queue", "missing"),
    [("typo", "LocalQueue 'typo'"), ("orphan", "ClusterQueue 'orphan'"), ("unchecked", "AdmissionCheck 'gone'")],
)
def test_what_is_missing_gives_a_warning_and_no_guess(queue, missing):
    decision = judge(cpu(queue=queue), facts=CLUSTER)
    assert decision.patch == []
    assert decision.warnings == [
        f"{missing} does not exist, so this Job will wait until it does; check the namespace, and the label {QUEUE}"
    ]


@pytest.mark.parametrize(
    ("queue", "how"),
    [("local", {"facts": CLUSTER}), ("remote", {}), ("remote", {"facts": CLUSTER, "multiKueue": {"enabled": False}})],
)
def test_nothing_happens_for_a_local_queue_without_facts_or_when_turned_off(queue, how):
    decision = judge(cpu(queue=queue), **how)
    assert (decision.patch, decision.warnings) == ([], [])


def owned(api_version, kind):
    job = cpu()
    job["metadata"]["ownerReferences"] = [{"apiVersion": api_version, "kind": kind, "controller": True}]
    return job


def test_children_are_skipped_but_a_cron_jobs_job_is_not():
    assert judge(owned("jobset.x-k8s.io/v1alpha2", "JobSet"), facts=CLUSTER).patch == []
    assert admit(owned("batch/v1", "CronJob"), facts=CLUSTER)["spec"]["managedBy"] == MULTIKUEUE


def moved(stored, queue):
    job = clone(stored)
    job["metadata"]["labels"] = {QUEUE: queue} if queue else {}
    return job


@pytest.mark.parametrize(("start", "end"), [("remote", "local"), ("local", "remote"), ("remote", None), (None, "held")])
def test_a_move_against_managed_by_is_refused(start, end):
    stored = admit(cpu(queue=start), facts=CLUSTER)
    assert "but spec.managedBy says otherwise and cannot change" in refusal(moved(stored, end), stored, facts=CLUSTER)


@pytest.mark.parametrize(("start", "end"), [("remote", "held"), ("remote", "typo"), ("local", None), ("typo", "local")])
def test_any_other_move_is_allowed_and_sets_nothing(start, end):
    stored = admit(cpu(queue=start), facts=CLUSTER)
    assert admit(moved(stored, end), stored, facts=CLUSTER).decision.patch == []


def test_a_manifest_that_names_the_native_controller_can_be_applied_again():
    manifest = cpu(managedBy="kubernetes.io/job-controller")
    stored = admit(manifest, facts=CLUSTER)
    assert admit(manifest, stored, facts=CLUSTER) == stored


class Cold:
    def get(self, source, namespace, name):
        raise FactMissing(source, namespace, name)


def test_only_a_workload_that_needs_facts_asks_for_them():
    context = Context(facts=Cold())
    with pytest.raises(FactMissing, match="LocalQueue 'remote'"):
        decide(cpu(), context=context)
    for obj, old in [(make("Pod", template(None), None), None), (cpu(), cpu()), (cpu(queue=None), None)]:
        assert decide(obj, old, context).allowed


def test_an_in_house_kind_gets_managed_by_at_its_own_path():
    field = {"path": "spec.run.by", "native": "example.com/operator"}
    kinds = [{"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "managedBy": field}]
    obj = cpu() | {"apiVersion": "example.com/v1", "kind": "Trainer", "spec": {}}
    assert admit(obj, facts=CLUSTER, kinds=kinds)["spec"] == {"run": {"by": MULTIKUEUE}}


def test_a_move_by_replace_is_judged_by_the_stored_value():
    stored = admit(cpu("PyTorchJob"), facts=CLUSTER)
    assert admit(cpu("PyTorchJob", "held"), stored, facts=CLUSTER)["spec"] == stored["spec"]
    assert "QueueMove" in refusal(cpu("PyTorchJob", "local"), stored, facts=CLUSTER)
