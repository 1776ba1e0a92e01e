from types import SimpleNamespace

import pytest

from admission.desired.nodes import Changes, add_labels, add_status, is_needed
from admission.inventory.nodes import ADVERTISED, ADVERTISED_COMPUTE, CPU_ONLY, LABELLED, read_node
from handlers.gpu.compute import compute_resources

QUOTA = "example.com/gpu-mem"


def state(capacity=None, allocatable=None, record=None):
    node = {
        "metadata": {"name": "n", "resourceVersion": "7", "annotations": {ADVERTISED: record}},
        "status": {"capacity": {QUOTA: capacity}, "allocatable": {QUOTA: allocatable or capacity}},
    }
    return read_node(node)


def plan(node, resource, amounts):
    add_status(found := Changes(), node, resource, amounts)
    return SimpleNamespace(patch=found.patch(node), summary="; ".join(found.said)) if found.said else None


def step(gb, *values, resource=QUOTA, **more):
    return plan(state(*values, **more), resource, {resource: gb})


def patch(record, values=None):
    metadata = {"metadata": {"resourceVersion": "7", "annotations": {ADVERTISED: record}}}
    return metadata | ({"status": {"capacity": values, "allocatable": values}} if values else {})


@pytest.mark.parametrize(
    "before",
    [
        {},
        {"capacity": "0", "record": f"{QUOTA}=80"},
        {"capacity": "80", "allocatable": "0", "record": f"{QUOTA}=80"},
        {"capacity": "40", "record": f"{QUOTA}=40"},
        {"record": "nonsense"},
    ],
    ids=["new", "zeroed", "half zeroed", "grown", "spoilt record"],
)
def test_capacity_allocatable_and_the_record_are_written_together(before):
    assert step(80, **before).patch == patch(f"{QUOTA}=80", {QUOTA: "80"})


def test_a_value_that_is_right_is_not_written_again_however_it_is_spelt():
    assert step(2000, "2k", record=f"{QUOTA}=2000").patch is None


def test_a_node_without_gpus_is_passed_over():
    assert step(0) is None


@pytest.mark.parametrize("capacity", ["80", "0"])
def test_our_value_goes_with_the_gpus(capacity):
    assert step(0, capacity, record=f"{QUOTA}=80").patch == patch(None, {QUOTA: None})


@pytest.mark.parametrize("gb", [0, 80])
@pytest.mark.parametrize("capacity", ["79", "80", "0"])
def test_a_value_that_we_never_wrote_is_left_alone(gb, capacity):
    found = step(gb, capacity)
    assert found.patch is None
    assert f"left alone: {QUOTA} is {capacity}" in found.summary


@pytest.mark.parametrize("values", [("79", "79"), ("80", "40")])
def test_the_record_is_given_up_when_another_value_replaces_ours(values):
    assert step(80, *values, record=f"{QUOTA}=80").patch == patch(None)


def test_a_renamed_quota_resource_takes_the_place_of_the_old_one():
    found = step(80, "80", record=f"{QUOTA}=80", resource="example.com/new")
    assert found.patch == patch("example.com/new=80", {QUOTA: None, "example.com/new": "80"})


COMPUTE = compute_resources(7)
WRITTEN = {name: str(amount) for name, amount in COMPUTE.items()}
COMPUTE_RECORD = "slicetoll.io/compute=7,slicetoll.io/compute-pairs=3,slicetoll.io/compute-quads=1"


def changes(amounts, values, annotations):
    metadata = {"name": "n", "resourceVersion": "7", "annotations": annotations}
    node = read_node({"metadata": metadata, "status": {"capacity": values, "allocatable": values}})
    found = plan(node, QUOTA, amounts).patch
    return found and (found["status"]["capacity"], found["metadata"]["annotations"])


def test_compute_joins_a_plugins_quota_resource_and_leaves_it_as_it_is():
    found = changes({QUOTA: 80, **COMPUTE}, {QUOTA: "80"}, {})
    assert found == (WRITTEN, {ADVERTISED: COMPUTE_RECORD})
    assert changes({QUOTA: 80, **COMPUTE}, {QUOTA: "80", **WRITTEN}, found[1]) is None


def test_the_two_records_of_0_3_0_become_one_and_the_values_stay_ours():
    values, one = {QUOTA: "80", **WRITTEN}, {ADVERTISED: f"{QUOTA}=80,{COMPUTE_RECORD}"}
    two = {ADVERTISED: f"{QUOTA}=80", ADVERTISED_COMPUTE: COMPUTE_RECORD}
    assert changes({QUOTA: 80, **COMPUTE}, values, two) == (values, one | {ADVERTISED_COMPUTE: None})
    assert changes({QUOTA: 80, **COMPUTE}, values, one) is None


@pytest.mark.parametrize("record", [ADVERTISED, ADVERTISED_COMPUTE])
def test_compute_goes_with_the_gpus_but_for_what_was_set_by_hand(record):
    found = changes({}, WRITTEN | {"slicetoll.io/compute": "6"}, {record: COMPUTE_RECORD})
    gone = {"slicetoll.io/compute-pairs": None, "slicetoll.io/compute-quads": None}
    assert found == (gone, {ADVERTISED: None, record: None})


@pytest.mark.parametrize(
    ("nodes", "needed"),
    [
        ([], True),
        ([state("0")], True),
        ([state(), state("80")], False),
        ([state("79", record=f"{QUOTA}=80")], False),
        ([state("80"), state("80", record=f"{QUOTA}=80")], True),
        ([state("80", record="example.com/former=80")], True),
        ([state("80", record=COMPUTE_RECORD)], False),
    ],
    ids=[
        "no Nodes",
        "a plugin has gone",
        "a plugin",
        "taken over",
        "one Node relies on us",
        "a former name",
        "compute",
    ],
)
def test_it_is_needed_unless_only_others_offer_the_quota_resource(nodes, needed):
    assert is_needed(nodes, QUOTA) == needed


@pytest.mark.parametrize(
    ("labels", "record", "patched", "recorded"),
    [
        ({}, None, {"model": "H100"}, "model=H100"),
        ({"model": "A100"}, "model=A100", {"model": "H100"}, "model=H100"),
        ({CPU_ONLY: "true"}, f"{CPU_ONLY}=true", {CPU_ONLY: None, "model": "H100"}, "model=H100"),
        ({CPU_ONLY: "true"}, None, {"model": "H100"}, "model=H100"),
        ({"model": "mine"}, "model=H100", {}, None),
    ],
    ids=["new", "another card", "its driver has started", "open to CPU jobs by hand", "taken over"],
)
def test_only_our_own_labels_are_changed(labels, record, patched, recorded):
    def changed(labels, record):
        node = read_node({"metadata": {"labels": labels, "annotations": {LABELLED: record}}})
        add_labels(found := Changes(), node, {"model": "H100"})
        return found

    assert (changed(labels, record).labels, changed(labels, record).annotations) == (patched, {LABELLED: recorded})
    assert changed({key: value for key, value in (labels | patched).items() if value}, recorded) == Changes()
