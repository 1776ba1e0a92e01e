"""From Nodes to Kueue's objects, with no cluster."""

from collections import Counter
from fractions import Fraction

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.cli import main
from admission.quota.queues.flavors import take_inventory
from admission.quota.queues.objects import Wanted
from admission.quota.queues.output import queues_yaml, settings_notes, settings_yaml
from admission.settings import parse_settings
from handlers import Context
from handlers.gpu.cards import CARDS
from handlers.kube.quantity import parse_quantity
from tests.support.gpu_nodes import labelled_node, partitions, resource_slice, static_mig, whole_gpu
from tests.support.workloads import MEM

A100, H100 = "NVIDIA-A100-SXM4-40GB", "NVIDIA-H100-80GB-HBM3"
FOUR = (MEM, "slicetoll.io/compute", "slicetoll.io/compute-pairs", "slicetoll.io/compute-quads")
PRODUCT, GPU = "nvidia.com/gpu.product", "nvidia.com/gpu"


class Printed:
    def __init__(self, nodes, shares=None, config="", slices=(), **wanted):
        context = Context(parse_settings(config))
        inventory = take_inventory(nodes, slices, context)
        self.notes = "\n".join([*inventory.notes, *settings_notes(inventory, context)])
        self.settings = settings_yaml(inventory, context)
        printed = queues_yaml(inventory, Wanted(shares or {"a": 1}, "gpu", "all", **wanted), context)
        self.objects = list(yaml.load_all(printed, yaml.CSafeLoader))
        self.flavors = {o["metadata"]["name"]: o["spec"] for o in self.objects if o["kind"] == "ResourceFlavor"}
        self.quotas = {
            (o["metadata"]["name"], flavor["name"]): {r["name"]: r["nominalQuota"] for r in flavor["resources"]}
            for o in self.objects
            if o["kind"] == "ClusterQueue"
            for flavor in o["spec"]["resourceGroups"][0]["flavors"]
        }

    def four(self, team="a", model=H100):
        return [self.quotas[team, model.lower()][name] for name in FOUR]


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(sorted(CARDS)),
    st.lists(st.tuples(st.integers(1, 8), st.integers(1, 200_000), st.integers(1, 2**31)), min_size=1, max_size=4),
    st.lists(st.fractions(Fraction(1, 100), 100, max_denominator=100), min_size=1, max_size=6),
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
    exact = {team: cards * share / sum(weights) for team, share in shares.items()}
    for team in shares:
        held = Fraction(printed.four(team, "x")[0], gb)
        assert abs(held - exact[team]) < 1
        assert held.denominator == 1 or min(exact.values()) < 1


@pytest.mark.parametrize(
    ("cards", "vision", "speech"),
    [(6, [320, 28, 12, 4], [160, 14, 6, 2]), (4, [240, 21, 9, 3], [80, 7, 3, 1]), (1, [53, 5, 2, 1], [27, 2, 1, 0])],
)
def test_teams_get_whole_cards_unless_one_would_get_none(cards, vision, speech):
    printed = Printed([labelled_node("n", H100, cards)], {"vision": 2, "speech": 1})
    assert (printed.four("vision"), printed.four("speech")) == (vision, speech)


def test_an_unknown_model_is_named_and_gets_whole_gpus_alone():
    without_mig = {"nvidia.com/mig.capable": "false"}
    printed = Printed(
        [
            labelled_node("new", "NVIDIA-Z900", offers={GPU: "2"}),
            labelled_node("small", "Tesla-T4", offers={GPU: "2"}, labels=without_mig),
        ]
    )
    assert "node/new: no quota for slices, since the model NVIDIA-Z900 is unknown" in printed.notes
    assert "T4" not in printed.notes
    assert [(quota[MEM], quota[GPU]) for quota in printed.quotas.values()] == [(0, 2), (0, 2)]


def test_the_printed_settings_keep_a_table_of_ones_own_and_settle_every_note():
    nodes = [labelled_node("n", "Z900", 3), labelled_node("m", f"{H100}-SHARED", offers={GPU: "8"})]
    first = Printed(nodes, config="gpus: {models: {Z900: {1g.6gb: 5Gi, 4g.24gb: null}}}")
    assert first.four(model="Z900") == [72, 12, 6, 3]
    assert "gpus.models lacks" in first.notes
    assert "count twice" in first.notes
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
        (labelled_node("odd", H100, "many"), "nvidia.com/gpu.count is missing or is not a number"),
        (labelled_node("odd", H100, memory=40960), "with 40960 MiB is unknown"),
        (labelled_node("odd", H100, taints=["team=x"]), "left out for the taint team=x:NoSchedule"),
        (labelled_node("odd", H100) | {"spec": {"unschedulable": True}}, "left out while cordoned"),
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
        ("cpu-only", {}),
        (
            H100.lower(),
            {
                "nodeLabels": {PRODUCT: H100},
                "nodeTaints": [{"key": "team", "value": "x", "effect": "NoSchedule"}],
                "tolerations": [{"key": GPU, "operator": "Exists"}],
            },
        ),
    ]
    assert (printed.quotas["a", "cpu-only"]["cpu"], printed.quotas["a", "cpu-only"]["memory"]) == (64, "256Gi")


@pytest.mark.parametrize(
    ("config", "excluded", "most"),
    [
        ("", (), 4),
        ("", ("mig.das.com/",), None),
        ("das: {requestDevices: false}", (), None),
        ("backend: dra", (), None),
    ],
)
def test_devices_are_covered_where_kueue_counts_them(config, excluded, most):
    printed = Printed([labelled_node("n", H100)], config=config, excluded=excluded)
    assert printed.quotas["a", H100.lower()].get("mig.das.com/4g.40gb") == most


@pytest.mark.parametrize(
    ("devices", "four", "note"),
    [
        (partitions(0) + partitions(1) + partitions(2), [240, 21, 9, 3], ""),
        ([static_mig(0, 0, "3g.40gb", "40Gi"), static_mig(0, 4, "2g.20gb", "20Gi")], [60, 5, 2, 0], ""),
        ([whole_gpu(0)], [0, 0, 0, 0], "DynamicMIG"),
    ],
)
def test_on_dra_the_newest_resource_slices_say_what_can_be_had(devices, four, note):
    devices[0]["attributes"]["gpu.nvidia.com/productName"] = {"string": "NVIDIA H100 80GB HBM3"}
    slices = [resource_slice(devices, generation=2), resource_slice(partitions(7))]
    config = "{backend: dra, gpus: {nodeLabel: pool}}"
    printed = Printed([labelled_node("n", labels={"pool": "big"})], config=config, slices=slices)
    assert printed.four(model="big") == four
    assert note in printed.notes
    assert yaml.safe_load(printed.settings)["gpus"]["models"] == {"big": "h100-80gb"}


def test_an_older_kueue_gets_its_own_name_for_the_cohort():
    printed = Printed([labelled_node("n", A100)], api_version="kueue.x-k8s.io/v1beta1")
    assert printed.objects[1]["spec"]["cohort"] == "all"


@pytest.mark.parametrize(
    ("teams", "cause"),
    [
        ([], "name each team"),
        (["Vision=1"], "'Vision' is not a name"),
        (["a=0"], "not a number above 0"),
        (["a=50%"], "not a number above 0"),
        (["a=1", "a=2"], "a is given twice"),
    ],
)
def test_bad_teams_are_refused_before_the_cluster_is_read(teams, cause):
    result = CliRunner().invoke(main, ["queues", "--kubeconfig=absent", *(f"--team={team}" for team in teams)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
