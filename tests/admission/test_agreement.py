"""On what `slicetoll queues` printed, `doctor` finds no fault, and every command counts the same cards."""

from typing import NamedTuple

import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from admission.desired.flavors import capacity
from admission.diagnosis.checks import table
from admission.diagnosis.checks.capacity import capacity as check_capacity
from admission.diagnosis.findings import Status
from handlers.gpu.cards import CARDS
from tests.support.clusters import Printed, advertised
from tests.support.doctor import only, target, thing
from tests.support.gpu_nodes import WHOLE_CLASS, driver_slices, labelled_node, resource_slice, static_mig, whole_gpu
from tests.support.workloads import MEM

MODELS = [("NVIDIA-H100-80GB-HBM3", "h100-80gb", 80, 81559), ("NVIDIA-A100-SXM4-40GB", "a100-40gb", 40, 40960)]
ANYWHERE = ["sound", "sound", "no GPUs", "cordoned", "NotReady", "MIG off"]
FAULTS = {"das": [*ANYWHERE, "one card on"], "dra": [*ANYWHERE, "no slices", "tainted", "old pool", "cut", "half"]}
ABOUT_QUEUES = "devices quota nodes models flavors capacity groups whole-gpus"


class Made(NamedTuple):
    objects: list
    gb: int
    """What its cards hold, by how it was made."""
    takes_pods: bool


def made_node(name, backend, model, cards, fault, split):
    product, card, gb, mib = model
    if fault == "no GPUs":
        return Made([labelled_node(name)], 0, True)
    on = {"MIG off": 0, "one card on": 1, "no slices": 0, "half": 0, "tainted": cards - 1}.get(fault, cards)
    slices = []
    if backend == "das":
        offers = {profile.das_resource: str(on * 7 // profile.compute) for profile in CARDS[card].profiles}
        labels = {"nvidia.com/mig.strategy": "mixed"}
        node = labelled_node(name, product, cards, mib, (), offers | {"nvidia.com/gpu": str(cards - on)}, labels)
    else:
        node = labelled_node(name, product if fault in ("no slices", "cut", "MIG off") else None, cards, mib)
        published = {"product": product.replace("-", " "), "gb": gb, "mib": mib}
        slices = driver_slices(name, cards, split, generation=2, **published)
        if fault == "tainted":
            slices[0]["spec"]["devices"][0]["taints"] = [{"key": "gpu.nvidia.com/gpu-lost", "effect": "NoSchedule"}]
        cut = [static_mig(index, start, f"3g.{gb // 2}gb", "1Gi") for index in range(cards) for start in (0, 4)]
        slices = {
            "no slices": [],
            "half": driver_slices(name, cards + 1, split, **published)[1:],
            "old pool": slices + driver_slices(name, cards + 1, split, **published),
            "cut": [resource_slice(cut, node=name)],
            "MIG off": [resource_slice([whole_gpu(index, f"{mib}Mi") for index in range(cards)], node=name)],
        }.get(fault, slices)
    node["spec"]["unschedulable"] = fault == "cordoned"
    node["status"]["conditions"][0]["status"] = str(fault != "NotReady")
    return Made([node, *slices], on * gb, fault not in ("cordoned", "NotReady"))


@st.composite
def clusters(draw):
    backend = draw(st.sampled_from(sorted(FAULTS)))
    one = st.tuples(st.sampled_from(MODELS), st.integers(1, 3), st.sampled_from(FAULTS[backend]), st.booleans())
    drawn = draw(st.lists(one, min_size=1, max_size=5))
    return backend, [made_node(f"n{index}", backend, *each) for index, each in enumerate(drawn)]


@settings(max_examples=60, deadline=None)
@given(clusters(), st.booleans(), st.lists(st.integers(1, 20), min_size=1, max_size=3))
def test_the_commands_agree(cluster, serves_whole, weights):
    backend, nodes = cluster
    usable = sum(each.gb for each in nodes if each.takes_pods)
    assume(usable)
    objects = [obj for each in nodes for obj in each.objects] + [WHOLE_CLASS] * serves_whole
    config = Printed(objects, config=f"backend: {backend}").settings
    installed = yaml.safe_load(config)
    objects = advertised(objects, **installed)
    printed = Printed(objects, {f"t{index}": weight for index, weight in enumerate(weights)}, config)
    teams = [thing("v1", "Namespace", f"t{n}", labels={"kubernetes.io/metadata.name": f"t{n}"}) for n in range(3)]
    judged = target(*objects, *teams, *printed.objects, kueue={"resources": {}}, **installed)

    report = table.judge(judged, {check: table.SETUP[check] for check in ABOUT_QUEUES.split()})
    assert [
        each for found in report.values() for each in found if each.status in (Status.FAULT, Status.UNCHECKED)
    ] == []
    assert [int(obj["status"]["allocatable"].get(MEM, 0)) for obj in objects[: len(nodes)]] == [n.gb for n in nodes]
    flavors = [each for each in capacity(judged.inventory, judged.context).flavors if each.cards_with or each.cut]
    sliced = {flavor.name for flavor in flavors}
    # A card that is only handed out whole brings the GB that it is charged.
    only_whole = sum((each.cards - max(each.cards_with.values(), default=0)) * each.per_card[MEM] for each in flavors)
    assert sum(quota[MEM] for (_, flavor), quota in printed.quotas.items() if flavor in sliced) == usable + only_whole

    # Nor does doctor allow any more than was printed.
    queue = next(obj for obj in printed.objects if obj["kind"] == "ClusterQueue")
    flavor = next(each for each in queue["spec"]["resourceGroups"][0]["flavors"] if each["name"] in sliced)
    flavor["resources"][0]["nominalQuota"] += 1
    assert flavor["name"] in only("FAULT", check_capacity(target(*objects, *printed.objects, **installed))).cause
