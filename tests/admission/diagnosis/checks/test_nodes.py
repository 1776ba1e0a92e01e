import pytest

from admission.diagnosis.checks import nodes
from admission.diagnosis.findings import Status
from tests.support.doctor import das_node, only, passes, queues, target, thing
from tests.support.gpu_nodes import driver_slices, labelled_node, partitions, resource_slice, whole_gpu
from tests.support.workloads import MEM


def test_a_node_must_offer_the_quota_resource_beside_its_slices():
    assert passes(nodes.nodes(target(*queues(), das_node())))
    elsewhere = thing("v1", "Node", "cpu", status={"allocatable": {MEM: "80"}})
    finding = only("FAULT", nodes.nodes(target(*queues(), das_node(offers=()), elsewhere)))
    assert (MEM in finding.cause, "--advertise" in finding.remedy) == (True, True)
    assert "mig.das.com/<profile>" in only("FAULT", nodes.nodes(target(*queues(), elsewhere))).cause
    assert only("WARNING", nodes.nodes(target(*queues(), das_node(), das_node("new", offers=())))).cause.endswith("new")


def test_a_node_that_is_cordoned_down_or_empty_offers_nothing():
    down, empty = das_node("down"), das_node("empty")
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    empty["status"]["allocatable"] = dict.fromkeys(empty["status"]["allocatable"], "0")
    findings = nodes.nodes(target(*queues(), das_node(unschedulable=True), down, empty))
    assert [finding.status for finding in findings] == [Status.FAULT, Status.FAULT, Status.WARNING]


def test_on_dra_a_device_of_the_driver_must_be_a_slice():
    def judged(*slices):
        return nodes.nodes(target(*queues(), thing("v1", "Node", "n"), *slices, backend="dra"))

    assert passes(judged(*driver_slices("n", 1)))
    useless = resource_slice([whole_gpu(0)]), resource_slice(partitions(0), driver="other.example.com")
    assert next(judged(*useless)).snippet["featureGates"] == {"DynamicMIG": True}


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_a_manager_needs_no_gpus_unless_a_queue_keeps_its_jobs(backend):
    assert passes(nodes.nodes(target(*queues(dispatches=True), *queues("cpus", ["cpu"]), backend=backend)))
    first, *_ = nodes.nodes(target(*queues(dispatches=True), *queues("here"), backend=backend))
    assert first.status is Status.FAULT
    assert first.details[0].startswith("ClusterQueue here has no MultiKueue AdmissionCheck")


def test_a_manager_needs_a_runtime_class_only_to_dispatch_pods():
    manager = queues(dispatches=True)
    finding = only("FAULT", nodes.required_class(target(*manager)))
    assert "GPU Operator" not in finding.remedy
    assert passes(nodes.required_class(target(*manager, finding.snippet)))
    assert passes(nodes.required_class(target(*manager, kueue={"integrations": None})))
    assert passes(nodes.required_class(target(*manager, backend="dra")))
    assert "GPU Operator" in only("FAULT", nodes.required_class(target(*queues()))).remedy
    assert not [*nodes.required_class(target(*queues(), das={"runtimeClassName": ""}))]


def test_settings_for_the_other_back_end_are_named_as_the_cause():
    on_dra = only("FAULT", nodes.nodes(target(labelled_node("n"), *driver_slices("n", 1))))
    assert on_dra.cause.startswith("backend is das, but this cluster has only dra")
    on_das = only("FAULT", nodes.nodes(target(das_node(), backend="dra")))
    assert on_das.cause.startswith("backend is dra, but this cluster has only das")
