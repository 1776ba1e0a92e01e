from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from admission.inventory.capacity import allocator
from admission.inventory.devices import Unknown, read_slice
from admission.inventory.labels import card_gb
from admission.inventory.nodes import read_node
from admission.inventory.states import State
from handlers import Settings
from tests.support.clusters import FOUR
from tests.support.doctor import H100, das_node, target
from tests.support.gpu_nodes import (
    DRIVER,
    cards_to_cut,
    counter_set,
    device,
    driver_slices,
    gpu_labels,
    labelled_node,
    partitions,
    resource_slice,
    static_mig,
    whole_gpu,
)


def amounts(*slices, labels=None, model=None):
    """GB, then compute, pairs and quads."""
    node = labelled_node("n", labels=(labels or {}) | {"model": "x"})
    gpus = {"nodeLabel": "model", "models": {"x": model} if model else {}}
    (found,) = target(node, *slices, gpus=gpus).inventory.nodes
    if found.state is State.UNKNOWN:
        raise Unknown(found.cause)
    return tuple(found.amounts[name] for name in FOUR)


def offered(*slices, labels=None):
    return amounts(*slices, labels=labels)[0]


def card(memory, *profiles):
    counters = counter_set(0, memory)
    return resource_slice([device(name, "1Gi", counters["name"], profile=name) for name in profiles], [counters])


@pytest.mark.parametrize(
    ("mib", "gb"), [(24576, 24), (39538, 40), (40960, 40), (80896, 80), (81559, 80), (81920, 80), (143771, 144)]
)
def test_a_card_is_rounded_up_to_what_its_profiles_add_up_to(mib, gb):
    assert offered(labels=gpu_labels("1", str(mib))) == gb
    assert offered(card(f"{mib}Mi", "1g.5gb")) == gb


@given(st.integers(8, 400), st.lists(st.sampled_from([1, 2, 4, 8]), max_size=8).filter(lambda e: sum(e) <= 8))
def test_every_set_of_profiles_that_a_card_can_hold_fits(gib, eighths):
    names = [int(each / 8 * gib + 0.5) for each in eighths]  # how NVIDIA's library names a profile
    assert sum(names) <= card_gb(gib) < gib + 8


def test_a_count_of_cards_that_is_no_number_does_not_hide_a_device_plugin_beside_the_driver():
    node = labelled_node("n", H100, count="two", offers={"nvidia.com/gpu": "2"})
    (found,) = target(node, *driver_slices("n", 2), backend="dra").inventory.nodes
    assert found.is_handed_out_twice


def test_overlapping_placements_and_the_whole_card_count_once():
    cards = [resource_slice(partitions(i), [counter_set(i)], of=2) for i in range(2)]
    assert offered(*cards) == 160


def test_nothing_is_counted_where_the_api_server_has_dropped_the_counters():
    with pytest.raises(Unknown, match="DRAPartitionableDevices"):
        offered(resource_slice([each | {"consumesCounters": None} for each in partitions(0)]))


@pytest.mark.parametrize("split", [False, True], ids=["1.34", "1.35"])
def test_the_drivers_own_slices_give_the_model_the_cards_and_the_places(split):
    (found,) = target(labelled_node("n"), *driver_slices("n", 3, split), backend="dra").inventory.nodes
    assert (found.model, found.card_setting, found.on_demand) == (H100, "h100-80gb", 3)
    assert [found.amounts[name] for name in FOUR] == [240, 21, 9, 3]
    assert [gpu.name for gpu in found.gpus] == ["gpu-0", "gpu-1", "gpu-2"]
    places = {device.name: sorted(device.places) for device in found.gpus[1].devices}
    assert (places["gpu-1-mig-3g40gb-9-4"], places["gpu-1"]) == ([4, 5, 6, 7], [*range(8)])


def test_the_counters_give_the_size_of_a_card_that_offers_only_small_profiles():
    assert offered(resource_slice(partitions(0)[1:8], [counter_set(0)])) == 80


def test_static_slices_add_up_by_their_names():
    cut = [static_mig(0, 0, "3g.40gb", "40448Mi"), static_mig(0, 4, "1g.10gb+me", "9984Mi")]
    assert offered(resource_slice([*cut, whole_gpu(1)])) == 50
    assert amounts(resource_slice(cut)) == (50, 4, 1, 0)


def test_a_card_listed_beside_its_static_slices_counts_as_those():
    assert offered(resource_slice([whole_gpu(0), static_mig(0, 0, "3g.40gb", "40448Mi")])) == 40


def test_a_card_that_is_also_offered_for_passthrough_counts_once():
    vfio = {"name": "gpu-vfio-0", "attributes": {"uuid": {"string": "GPU-0"}}}
    assert offered(resource_slice([*partitions(0), vfio], [counter_set(0)])) == 80


def test_attributes_may_carry_the_drivers_domain():
    assert offered(resource_slice([device("a", "1Gi", **{f"{DRIVER}/profile": "2g.20gb"})])) == 20


def test_only_the_newest_generation_of_each_pool_counts():
    old = cards_to_cut(2, generation=1)
    new = cards_to_cut(1, generation=2)
    assert offered(new, old) == 80
    assert offered(old, new, cards_to_cut(2, pool="other")) == 240


def test_a_pool_that_is_half_published_is_unknown():
    with pytest.raises(Unknown, match="pool n has 1 of its 2 ResourceSlices"):
        offered(resource_slice([whole_gpu(0)]), resource_slice([whole_gpu(0)], generation=2, of=2))


def test_slices_win_over_labels():
    assert offered(cards_to_cut(1), labels=gpu_labels("many")) == 80


def test_cards_that_can_never_be_cut_count_for_nothing_whatever_the_labels_say():
    assert amounts(resource_slice(map(whole_gpu, range(8))), labels=gpu_labels("8")) == (0, 0, 0, 0)
    assert offered(resource_slice([*partitions(0), whole_gpu(1)], [counter_set(0)])) == 80
    assert offered(resource_slice(partitions(0)[:1], [counter_set(0)])) == 0


def test_compute_follows_the_units_of_each_card():
    assert amounts(cards_to_cut(2)) == amounts(labels=gpu_labels("2")) == (160, 14, 6, 2)
    assert amounts(card("24Gi", "1g.6gb", "4g.24gb")) == (24, 4, 2, 1)
    assert amounts(card("80Gi", "1g.10gb", "4g.40gb")) == (80, 7, 3, 1)
    assert amounts(labels=gpu_labels("4", "19968", product="A100-SXM4-40GB-MIG-3g.20gb")) == (0, 0, 0, 0)
    assert amounts(labels=gpu_labels("1", "24576", product="NVIDIA-A30")) == (24, 4, 2, 1)


def test_a_listed_model_has_its_own_size():
    assert amounts(labels=gpu_labels("2", "143771"), model="h200-141gb") == (286, 14, 6, 2)
    assert amounts(card("143771Mi", "1g.18gb", "3g.71gb"), model="h200-141gb") == (143, 7, 3, 1)
    assert amounts(labels=gpu_labels("1", "24576"), model="a30-24gb") == (24, 4, 2, 1)


def test_a_card_that_is_not_the_model_in_its_nodes_label_is_measured():
    assert amounts(cards_to_cut(1), model="a100-40gb") == (80, 7, 3, 1)


@pytest.mark.parametrize(
    ("labels", "gb"),
    [
        ({}, 0),
        (gpu_labels("0", None), 0),
        (gpu_labels(product="NVIDIA-H100-80GB-HBM3-SHARED", replicas="4"), 160),
        (gpu_labels() | {"nvidia.com/mig-1g.10gb.count": "14", "nvidia.com/mig-1g.10gb.memory": "9984"}, 160),
        (gpu_labels("14", "4864", product="A100-SXM4-40GB-MIG-1g.5gb"), 0),
        (gpu_labels("2", "9984", product="H100-MIG-1g.10gbme-SHARED", replicas="4"), 0),
        (gpu_labels("1", "15360") | {"nvidia.com/mig.capable": "false"}, 0),
    ],
    ids=["no GPUs", "count 0", "time-slicing", "mixed", "single", "single and shared", "cannot be sliced"],
)
def test_labels_are_read_under_every_strategy(labels, gb):
    assert offered(labels=labels) == gb


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (gpu_labels("two"), "gpu.count is 'two', not a whole number"),
        (gpu_labels(""), "gpu.count is '', not a whole number"),
        (gpu_labels("9" * 30), "at most 7 digits"),
        (gpu_labels(memory="80Gi"), "gpu.memory is '80Gi', not a whole number"),
        (gpu_labels(memory=None), "gpu.memory is missing"),
        (gpu_labels(memory="0"), "gpu.memory is missing or 0"),
        (gpu_labels("0", "0", product="A100-MIG-INVALID"), "MIG layout is invalid"),
    ],
)
def test_bad_labels_are_named(labels, cause):
    with pytest.raises(Unknown, match=cause):
        offered(labels=labels)


@pytest.mark.parametrize(
    ("minutes", "state"), [(1, State.BRIEFLY_DOWN), (4.9, State.BRIEFLY_DOWN), (5.1, State.UNUSABLE)]
)
def test_a_node_that_is_not_ready_counts_for_five_minutes(minutes, state):
    node, since = labelled_node("n", H100), datetime.now(UTC) - timedelta(minutes=minutes)
    node["status"]["conditions"] = [{"type": "Ready", "status": "False", "lastTransitionTime": f"{since:%FT%TZ}"}]
    (found,) = target(node).inventory.nodes
    assert (found.state, found.counts, found.on_demand) == (state, minutes < 5, 2)


def test_a_node_with_a_display_card_in_its_labels_is_unknown():
    node = das_node()
    node["metadata"]["labels"] = gpu_labels("1", "4096", product="NVIDIA-DGX-Display")
    (found,) = target(node).inventory.nodes
    assert (found.state, found.amounts) == (State.UNKNOWN, {})
    assert "two GPU models: its labels describe NVIDIA-DGX-Display, and DAS offers 7g.80gb" in found.cause


def test_on_dra_a_display_card_does_no_harm_and_a_second_mig_model_does():
    def beside(other):
        slices = (*driver_slices("n", 1), resource_slice([other], pool="other"))
        return target(labelled_node("n"), *slices, backend="dra").inventory.nodes[0]

    display = beside(device("gpu-1", "4Gi", type="gpu", productName="NVIDIA DGX Display"))
    assert (display.state, display.model) == (State.USABLE, H100)
    mixed = beside(device("gpu-1-mig", "20Gi", profile="3g.20gb", productName="NVIDIA A100-SXM4-40GB"))
    assert (mixed.state, mixed.model) == (State.UNUSABLE, "")
    assert "NVIDIA A100-SXM4-40GB and NVIDIA H100 80GB HBM3" in mixed.cause


@pytest.mark.parametrize(("has_das", "has_dra", "found"), [(1, 0, "das"), (0, 1, "dra"), (1, 1, ""), (0, 0, "")])
def test_the_allocator_is_the_one_that_offers_devices(has_das, has_dra, found):
    node = das_node("n") if has_das else labelled_node("n", H100)
    parts = [*driver_slices("n", has_dra), cards_to_cut(1, driver="other.example.com")]
    assert allocator([read_node(node)], map(read_slice, parts), Settings()) == found
