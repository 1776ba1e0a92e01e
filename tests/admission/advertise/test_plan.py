import pytest

from admission.advertise.plan import ADVERTISED, plan, read_node

QUOTA = "example.com/gpu-mem"


def step(gb, capacity=None, allocatable=None, record=None, resource=QUOTA):
    node = {
        "metadata": {"name": "n", "resourceVersion": "7", "annotations": {ADVERTISED: record}},
        "status": {"capacity": {QUOTA: capacity}, "allocatable": {QUOTA: allocatable or capacity}},
    }
    return plan(read_node(node), resource, gb)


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
