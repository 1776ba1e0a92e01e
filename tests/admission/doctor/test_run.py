import pytest

from admission.cluster.reader import NAMESPACES, PODS, WORKLOADS, Forbidden
from admission.diagnosis.findings import Status, ok
from admission.doctor import run
from admission.inventory.sources import NODES
from tests.support.doctor import (
    das_node,
    flavor,
    queues,
    target,
    thing,
)

PURE = run.SETUP | run.USAGE
SOUND = *queues(), flavor("any"), das_node(), thing("node.k8s.io/v1", "RuntimeClass", "nvidia-legacy")


def not_passed(report):
    return {check: each.status.name for check, found in report.items() for each in found if each.status != Status.OK}


def test_a_sound_cluster_passes_with_kueues_configuration_or_without():
    assert not_passed(run.judge(target(*SOUND), PURE)) == {}
    assert not_passed(run.judge(target(*SOUND, kueue=None), PURE)) == {}


@pytest.mark.parametrize(
    ("kind", "checks"),
    [
        (NODES, "nodes models flavors capacity whole-gpus"),
        (NAMESPACES, "scope"),
        (PODS, "workloads pods waiting"),
        (WORKLOADS, "counts pods"),
    ],
)
def test_what_could_not_be_read_is_never_taken_for_empty(kind, checks):
    report = run.judge(target(*SOUND, unread={kind: Forbidden("list", kind)}), PURE)
    assert not_passed(report) == dict.fromkeys(checks.split(), "UNCHECKED")
    assert f"cannot list {kind.plural}" in str(report)


def test_a_workers_own_faults_are_reported_under_its_name():
    read = {"east": (target(*queues(), flavor("any"), das_node(offers=())), {"settings": [ok("read")]})}
    findings = run.judge_workers(target(*queues(dispatches=True)), read)
    faults = [finding.summary.split(": ")[:2] for finding in findings if finding.status is Status.FAULT]
    assert faults == [["east", "registration"], ["east", "nodes"], ["east", "class"]]
    assert "dispatches to workers" in run.judge_workers(target(*SOUND), read)[0].summary
