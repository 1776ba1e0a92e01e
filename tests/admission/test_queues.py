"""From Nodes to Kueue's objects, with no cluster."""

from collections import Counter

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.cli import main
from handlers.gpu.cards import CARDS
from handlers.kube.quantity import parse_quantity
from tests.support.clusters import FOUR, Printed, advertised
from tests.support.doctor import das_node
from tests.support.gpu_nodes import (
    WHOLE_CLASS,
    driver_slices,
    labelled_node,
    partitions,
    resource_slice,
    static_mig,
    whole_gpu,
)
from tests.support.workloads import MEM

A100, H100 = "NVIDIA-A100-SXM4-40GB", "NVIDIA-H100-80GB-HBM3"
DRA = "backend: dra"
PRODUCT, GPU = "nvidia.com/gpu.product", "nvidia.com/gpu"


def mig(config, state="success", strategy="none", **node):
    labels = {"config": config, "config.state": state, "strategy": strategy}
    return labelled_node("odd", H100, labels={f"nvidia.com/mig.{key}": value for key, value in labels.items()}, **node)


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(sorted(CARDS)),
    st.lists(st.tuples(st.integers(1, 8), st.integers(1, 200_000), st.integers(1, 2**31)), min_size=1, max_size=4),
    st.lists(st.decimals("0.01", 100, places=2), min_size=1, max_size=6),
)
def test_nothing_is_lost_to_rounding(card, sizes, weights):
    offers = [{"cpu": f"{cpu}m", "memory": f"{kib}Ki", "rdma/hca": str(count)} for count, cpu, kib in sizes]
    nodes = [labelled_node(f"n{i}", "x", size[0], offers=offers[i]) for i, size in enumerate(sizes)]
    shares = {f"t{i}": weight for i, weight in enumerate(weights)}
    printed = Printed(nodes, shares, f"gpus: {{models: {{x: {card}}}}}")

    total = Counter()
    for quota in printed.quotas.values():
        assert all(parse_quantity(amount) >= 0 for amount in quota.values())
        total.update({name: parse_quantity(amount) for name, amount in quota.items()})
    cards, gb, units = sum(size[0] for size in sizes), CARDS[card].gb, CARDS[card].compute
    assert [total[name] for name in FOUR] == [cards * n for n in (gb, units, units // 2, units // 4)]
    for name in offers[0]:
        assert total[name] == sum(parse_quantity(offer[name]) for offer in offers)


@pytest.mark.parametrize(
    ("cards", "vision", "speech"),
    [(6, [320, 28, 12, 4], [160, 14, 6, 2]), (4, [240, 21, 9, 3], [80, 7, 3, 1]), (1, [50, 4, 2, 1], [30, 3, 1, 0])],
)
def test_teams_get_whole_cards_unless_one_would_get_none(cards, vision, speech):
    printed = Printed([labelled_node("n", H100, cards)], {"vision": 2, "speech": 1})
    assert (printed.four("vision"), printed.four("speech")) == (vision, speech)


def test_an_unknown_model_is_named_and_gets_whole_gpus_alone():
    without_mig = {"nvidia.com/mig.capable": "false"}
    printed = Printed(
        [
            labelled_node("new", "NVIDIA-Z900", memory=99000, offers={GPU: "2"}),
            labelled_node("small", "Tesla-T4", offers={GPU: "2"}, labels=without_mig),
        ]
    )
    assert "node/new: no quota for slices, since the model NVIDIA-Z900 with 99000 MiB is unknown" in printed.notes
    assert "T4" not in printed.notes
    assert [(quota[MEM], quota[GPU]) for quota in printed.quotas.values()] == [(0, 2), (0, 2)]


def test_the_printed_settings_keep_a_table_of_ones_own_and_settle_every_note():
    nodes = [labelled_node("n", "Z900", 3), labelled_node("m", f"{H100}-SHARED", offers={GPU: "8"})]
    first = Printed(nodes, config="gpus: {models: {Z900: {1g.6gb: 5Gi, 4g.24gb: null}}}")
    assert first.four(model="Z900") == [72, 12, 6, 3]
    assert "count twice" in Printed(nodes, config="gpus: {chargeWhole: false}").notes
    assert yaml.safe_load(first.settings)["gpus"]["models"] == {
        f"{H100}-SHARED": "h100-80gb",
        "Z900": {"1g.6gb": "5Gi", "4g.24gb": None},
    }
    second = Printed(nodes, config=first.settings)
    assert (second.notes, second.quotas) == ("", first.quotas)


@pytest.mark.parametrize(
    ("other", "note"),
    [
        (labelled_node("odd", f"{H100}-MIG-1g.10gb", 14, 9984), "the MIG strategy is single"),
        (labelled_node("odd", H100, "many"), "nvidia.com/gpu.count is 'many'"),
        (labelled_node("odd", H100, memory=40960), "with 40960 MiB is unknown"),
        (labelled_node("odd", H100, taints=["team=x"]), "left out, since it has the taint team=x:NoSchedule"),
        (labelled_node("odd", H100) | {"spec": {"unschedulable": True}}, "left out, since it is cordoned"),
        (labelled_node("odd", H100) | {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, "NotReady"),
        (mig("all-disabled", offers={GPU: "2"}), "2 of its 2 cards: MIG is off"),
        (mig("all-1g.10gb"), "has cut them already"),
        (mig("all-enabled", state="failed"), "may or may not be in MIG mode"),
        (mig("first-card-only"), "nothing tells which cards have MIG on"),
        (labelled_node("odd", offers={GPU: "1"}), f"kubectl label node NAME {PRODUCT}=MODEL"),
    ],
)
def test_cards_that_an_admitted_pod_could_not_use_are_not_counted(other, note):
    printed = Printed([labelled_node("n", H100), other])
    assert sum(quota[MEM] for quota in printed.quotas.values()) == 160
    assert any(line.startswith("node/odd: ") and note in line for line in printed.notes.splitlines())


def test_the_gpu_taint_is_tolerated_and_any_other_must_be():
    taints = ["nvidia.com/gpu=present", "team=x", "node.kubernetes.io/not-ready"]
    nodes = [labelled_node("n", H100, taints=taints), labelled_node("cp", taints=["control-plane"]), labelled_node("c")]
    printed = Printed(nodes)
    assert list(printed.flavors.items()) == [
        ("cpu-only", {"nodeLabels": {"slicetoll.io/cpu-only": "true"}}),
        (
            H100.lower(),
            {
                "nodeLabels": {PRODUCT: H100},
                "nodeTaints": [{"key": "team", "value": "x", "effect": "NoSchedule"}],
                "tolerations": [{"key": GPU, "operator": "Equal", "value": "present", "effect": "NoSchedule"}],
            },
        ),
    ]
    assert (printed.quotas["a", "cpu-only"]["cpu"], printed.quotas["a", "cpu-only"]["memory"]) == (64, "256Gi")


@pytest.mark.parametrize(
    ("config", "excluded", "most"),
    [
        ("", (), 4),
        ("", ("mig.das.com/",), None),
        ("backend: dra", (), None),
    ],
)
def test_devices_are_covered_where_kueue_counts_them(config, excluded, most):
    printed = Printed([labelled_node("n", H100), *driver_slices("n", 2)], config=config, excluded=excluded)
    assert printed.quotas["a", H100.lower()].get("mig.das.com/4g.40gb") == most


@pytest.mark.parametrize(
    ("devices", "four", "note"),
    [
        (partitions(0) + partitions(1) + partitions(2), [240, 21, 9, 3], ""),
        ([static_mig(0, 0, "3g.40gb", "40Gi"), static_mig(0, 4, "2g.20gb", "20Gi")], [60, 5, 2, 0], ""),
        ([*partitions(0), whole_gpu(1)], [160, 14, 6, 2], "no slices of 1 card; if they have MIG, turn on"),
    ],
)
def test_on_dra_the_newest_resource_slices_say_what_can_be_had(devices, four, note):
    devices[0]["attributes"]["gpu.nvidia.com/productName"] = {"string": "NVIDIA H100 80GB HBM3"}
    slices = [resource_slice(devices, generation=2), resource_slice(partitions(7))]
    config = "{backend: dra, gpus: {nodeLabel: pool}}"
    printed = Printed([labelled_node("n", labels={"pool": "big"}), *slices], config=config)
    assert printed.four(model="big") == four
    assert note in printed.notes
    assert yaml.safe_load(printed.settings)["gpus"]["models"] == {"big": "h100-80gb"}


def test_a_node_with_mig_on_one_card_of_eight_has_one_to_cut_and_seven_whole():
    printed = Printed([mig("first-card-only", strategy="mixed", count=8, offers={GPU: "7"})])
    assert (printed.four(), printed.quotas["a", H100.lower()][GPU]) == ([80, 7, 3, 1], 7)
    assert "no slices can be had of 7 of its 8 cards" in printed.notes
    assert yaml.safe_load(printed.settings)["gpus"]["chargeWhole"] is False


def test_a_node_on_which_das_does_not_run_is_left_out():
    printed = Printed([das_node(), labelled_node("odd", H100)])
    assert (printed.gb, "node/odd: left out, since it offers no slices" in printed.notes) == (640, True)


def test_on_dra_labels_alone_give_no_quota():
    printed = Printed([labelled_node("n"), *driver_slices("n", 1), labelled_node("odd", H100, 8)], config=DRA)
    assert (printed.gb, list(printed.flavors)) == (80, [H100.lower()])
    assert "node/odd: left out, since the DRA driver gpu.nvidia.com publishes no device of it" in printed.notes


@pytest.mark.parametrize(("effect", "gb"), [("NoSchedule", 80), ("NoExecute", 80), ("None", 160)])
def test_a_card_that_the_driver_has_tainted_is_not_counted(effect, gb):
    slices = driver_slices("n", 2)
    slices[1]["spec"]["devices"][3]["taints"] = [{"key": "gpu.nvidia.com/xid", "value": "79", "effect": effect}]
    printed = Printed([labelled_node("n"), *slices, WHOLE_CLASS], config=DRA)
    assert (printed.gb, printed.quotas["a", H100.lower()][GPU]) == (gb, gb // 80)
    assert (f"tainted gpu-1 with gpu.nvidia.com/xid=79:{effect}" in printed.notes) == (gb == 80)


def test_nodes_without_labels_get_the_same_queues_as_once_they_are_labelled():
    objects = [labelled_node("n"), *driver_slices("n", 2, split=True), labelled_node("c")]
    before = Printed(objects, config=DRA)
    assert f"node/n: no job gets there until it has the label {PRODUCT}={H100}" in before.notes
    after = Printed(advertised(objects, backend="dra"), config=before.settings)
    assert (after.notes, after.objects, [*after.flavors]) == ("", before.objects, ["cpu-only", H100.lower()])


def test_a_gpu_node_whose_driver_is_not_up_is_not_for_cpu_jobs():
    waking = labelled_node("new", labels={"nvidia.com/gpu.present": "true"})
    labelled, *_ = advertised([labelled_node("n"), *driver_slices("n", 1)], backend="dra")
    assert advertised([waking, labelled], backend="dra")[1]["metadata"]["labels"] == {PRODUCT: H100}
    assert Printed([waking, labelled, das_node("das")]).flavors.keys() == {H100.lower()}


def test_a_model_that_only_its_driver_describes_gets_a_table():
    objects = [labelled_node("n"), *driver_slices("n", 1, product="NVIDIA Z900 (new)", gb=160, mib=160000)]
    first = Printed(objects, config=DRA)
    assert yaml.safe_load(first.settings)["gpus"]["models"]["NVIDIA-Z900-new"]["3g.80gb"] == "80000Mi"
    assert first.four(model="NVIDIA-Z900-new") == [160, 7, 3, 1]
    assert Printed(objects, config=first.settings).quotas == first.quotas


def test_a_card_holds_one_slice_with_media_engines():
    quotas = Printed([labelled_node("n", H100, 3), labelled_node("m", A100, 3)], {"a": 2, "b": 1}).quotas
    assert [quotas[team, H100.lower()]["nvidia.com/mig-1g.10gb.me"] for team in "ab"] == [2, 1]
    assert quotas["a", A100.lower()]["nvidia.com/mig-1g.10gb.me"] == 14  # as a fallback, it must not keep a job off
    assert "nvidia.com/mig-1g.10gb" not in quotas["a", H100.lower()]


def test_cards_that_are_cut_already_have_quota_for_their_own_slices_alone():
    cut = [static_mig(card, start, "3g.40gb", "40Gi") for card in (0, 1) for start in (0, 4)]
    printed = Printed([labelled_node("n", H100), resource_slice(cut)], {"a": 3, "b": 1}, DRA)
    slices = {
        k.removeprefix("nvidia.com/mig-"): n for k, n in printed.quotas["a", H100.lower()].items() if "/mig-" in k
    }
    assert (printed.four(), slices.pop("3g.40gb"), len(slices), sum(slices.values())) == ([120, 9, 3, 0], 3, 6, 0)


@pytest.mark.parametrize(("classes", "without_budget"), [([], 0), ([WHOLE_CLASS], 2)])
def test_on_dra_whole_gpus_have_quota_whether_or_not_a_device_class_serves_them(classes, without_budget):
    objects = [labelled_node("n"), *driver_slices("n", 2), *classes]
    assert Printed(objects, config=DRA).quotas["a", H100.lower()][GPU] == 2
    printed = Printed(objects, config="{backend: dra, gpus: {chargeWhole: false}}")
    assert printed.quotas["a", H100.lower()][GPU] == without_budget
    assert yaml.safe_load(printed.settings)["gpus"]["chargeWhole"] is False


def test_a_listed_model_with_mig_off_has_gb_for_whole_gpus_and_no_slice_can_take_it():
    config = f"gpus: {{chargeWhole: true, models: {{{H100}: h100-80gb}}}}"
    quota = Printed([mig("all-disabled", offers={GPU: "2"})], config=config).quotas["a", H100.lower()]
    assert (quota[MEM], quota[GPU], quota["nvidia.com/mig-1g.10gb"]) == (160, 2, 0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--min=b=80"], "--min names b, and no --team does"),
        (["--max=a"], "a has no value"),
        (["--lend=a=80Gi"], "not a number of GB with no unit"),
        (["--min=a=80", "--max=a=160, NVIDIA-A30=24"], "is 80 GB and slicetoll.io/max only 24, for nvidia-a30"),
    ],
)
def test_bad_bounds_are_refused_before_the_cluster_is_read(flags, cause):
    result = CliRunner().invoke(main, ["queues", "--kubeconfig=absent", "--team=a", *flags])
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_an_older_kueue_gets_its_own_name_for_the_cohort():
    printed = Printed([labelled_node("n", A100)], api_version="kueue.x-k8s.io/v1beta1")
    assert printed.objects[1]["spec"]["cohort"] == "all"


@pytest.mark.parametrize(
    ("teams", "cause"),
    [
        ([], "name each team"),
        (["Vision=1"], "'Vision' is not a name"),
        (["a=0"], "not a number above 0"),
        (["a=50%"], "'50%', which is not a number"),
        (["a="], "a has no value"),
        (["a=1", "a=2"], "a is given twice"),
    ],
)
def test_bad_teams_are_refused_before_the_cluster_is_read(teams, cause):
    result = CliRunner().invoke(main, ["queues", "--kubeconfig=absent", *(f"--team={team}" for team in teams)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
