import pytest

from admission.diagnosis.checks import table
from admission.diagnosis.checks.workers import Worker, judge_workers
from admission.diagnosis.findings import Status, ok
from tests.support.doctor import das_node, flavor, queues, target, thing

PURE = table.SETUP | table.USAGE
SOUND = *queues(), flavor("any"), das_node(), thing("node.k8s.io/v1", "RuntimeClass", "nvidia-legacy")


def not_passed(report):
    return {check: each.status.name for check, found in report.items() for each in found if each.status != Status.OK}


def test_a_sound_cluster_passes_with_kueues_configuration_or_without():
    assert not_passed(table.judge(target(*SOUND), PURE)) == {}
    assert not_passed(table.judge(target(*SOUND, kueue=None), PURE)) == {}


@pytest.mark.parametrize(
    ("kind", "checks"),
    [
        ("nodes", "nodes models flavors capacity whole-gpus"),
        ("namespaces", "scope"),
        ("pods", "workloads pods waiting"),
        ("workloads", "counts pods waiting"),
    ],
)
def test_what_could_not_be_read_is_never_taken_for_empty(kind, checks):
    report = table.judge(target(*SOUND, unread=[kind]), PURE)
    assert not_passed(report) == dict.fromkeys(checks.split(), "UNCHECKED")
    assert f"cannot list {kind}" in str(report)


def test_a_workers_own_faults_are_reported_under_its_name():
    read = {"east": Worker(target(*queues(), flavor("any"), das_node(offers=())), {"settings": [ok("read")]})}
    findings = judge_workers(target(*queues(dispatches=True)), read)
    faults = [finding.cause.split(": ")[:2] for finding in findings if finding.status is Status.FAULT]
    assert faults == [["east", "registration"], ["east", "nodes"], ["east", "class"]]
    assert "dispatches to workers" in judge_workers(target(*SOUND), read)[0].cause
