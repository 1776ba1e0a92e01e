import pytest

from admission.diagnosis.checks import workloads
from tests.support.admit import admit
from tests.support.doctor import KUEUE, only, passes, queues, stored, target, thing
from tests.support.workloads import CASES, MEM, child_pod, make, pods_of, template

TEMPLATED = [kind for kind in CASES if kind != "Pod"]


def test_uncharged_workloads_are_listed_where_they_are_queued():
    job = stored(make("Job"))
    assert only("FAULT", workloads.workloads(target(job))).details == ["Job default/test"]
    assert only("WARNING", workloads.workloads(target(job, mode="audit")))
    assert passes(workloads.workloads(target(job, exemptNamespaces=["default"])))
    selected = {"managedNamespaceSelector": {"matchLabels": {"gpu": "true"}}}
    assert passes(workloads.workloads(target(job, thing("v1", "Namespace", "default"), **selected)))
    assert not passes(
        workloads.workloads(target(job, thing("v1", "Namespace", "default", labels={"gpu": "true"}), **selected))
    )


@pytest.mark.parametrize("kind", TEMPLATED)
def test_a_charged_workload_is_stranded_by_an_exemption_or_another_quota_resource(kind):
    obj = stored(admit(make(kind)))
    assert passes(workloads.workloads(target(obj)))
    assert "now exempt" in only("FAULT", workloads.workloads(target(obj, exemptNamespaces=["default"]))).cause
    (said,) = only("FAULT", workloads.workloads(target(obj, quotaResource="example.com/gb"))).details
    assert said.endswith("default/test: it was charged in another resource than example.com/gb")


def test_a_change_of_back_end_strands_just_those_whose_pods_are_refused():
    fallbacks = template("3g.40gb", annotations={"slicetoll.io/fallback": "1g.10gb"})
    for manifest, then, now in [(make("Job"), "das", "dra"), (make("Job", fallbacks), "dra", "das")]:
        finding = only("FAULT", workloads.workloads(target(stored(admit(manifest, backend=then)), backend=now)))
        assert finding.details == ["Job default/test: it was charged for another backend"]
    portable = admit(make("Job"), backend="dra")
    assert admit(child_pod(pods_of(portable)[0]))
    assert passes(workloads.workloads(target(stored(portable))))


def test_a_waiting_workload_is_out_of_date_once_its_queue_covers_more_or_less():
    spec = {"queueName": "queue", "podSets": [{"name": "main", "template": pods_of(admit(make("Job")))[0]}]}
    workload, covered = thing(KUEUE, "Workload", "job", spec=spec), [[MEM], [MEM, "slicetoll.io/compute"]]
    old, new = (stored(admit(workload, facts=queues(covered=each)), "team") for each in covered)
    before, after = (queues(covered=each, namespace="team") for each in covered)
    assert passes(workloads.counts(target(old, *before)))
    assert passes(workloads.counts(target(new, *after)))
    assert only("FAULT", workloads.counts(target(old, *after))).details == ["Workload team/job"]
    assert only("FAULT", workloads.counts(target(new, *before))).details == ["Workload team/job"]
    assert not [*workloads.counts(target(old | {"status": {"admission": {"clusterQueue": "queue"}}}, *after))]
