from datetime import UTC, datetime, timedelta

import pytest

from admission.desired.node_summaries import node_summary
from admission.diagnosis.checks import capacity, models, nodes, quota
from admission.diagnosis.checks.waiting import waiting
from tests.support.admit import admit
from tests.support.doctor import A100, H100, das_node, flavor, only, passes, queues, stored, target, thing
from tests.support.gpu_nodes import WHOLE_CLASS, driver_slices, gpu_labels, labelled_node
from tests.support.workloads import MEM, make, template

COMPUTE, GPU = "slicetoll.io/compute", "nvidia.com/gpu"
DRA_NODE = labelled_node("n", H100), *driver_slices("n", 1)


def test_quota_beyond_the_usable_cards_is_a_fault_that_names_the_nodes():
    def judged(*objects):
        return capacity.capacity(target(das_node(), das_node("off", unschedulable=True), flavor("any"), *objects))

    assert passes(judged(*queues(quota=320), *queues("second", quota=320)))
    assert only("FAULT", judged(*queues(quota=320), *queues("second", quota=321))).details == [
        f"{MEM}: 641 of quota, and 640 on usable cards",
        "node/off: left out, since it is cordoned",
    ]
    twice = judged(*queues(quota=400), flavor("h", H100), *queues("second", flavors=["h"], quota=400))
    assert "flavor any and h " in only("FAULT", twice).cause
    assert not [*judged(*queues(quota=9999, dispatches=True))]


def followed(share="1", **more):
    queue, local = queues(**more)
    queue["metadata"]["annotations"] = {"slicetoll.io/share": share}
    return queue, local


def test_nobody_is_told_to_edit_a_quota_that_the_controller_keeps():
    def remedy(check, *objects):
        return only("FAULT", check(target(das_node(), flavor("any"), *objects))).remedy

    assert "controller mends" in remedy(capacity.capacity, *followed(quota=641))
    mixed = capacity.capacity(target(das_node(), flavor("any"), *followed(), *queues("by-hand", quota=641)))
    assert next(mixed).remedy.endswith("lower the quota of clusterqueue/by-hand")
    assert "controller mends" in remedy(quota.quota, *followed(resourceGroups=[]))
    assert remedy(quota.quota, *followed("two")) == "correct the annotation"
    unlisted = das_node("a", A100), flavor("a", A100), *followed(flavors=["a"])
    assert passes(models.flavors(target(*unlisted, gpus={"models": {H100: "h100-80gb"}})))


@pytest.mark.parametrize("amount", ["80Gi", "80G", "81920Mi"])
def test_a_quota_in_bytes_is_a_fault_that_says_what_to_write(amount):
    finding = only("FAULT", capacity.capacity(target(das_node(), *queues(quota=amount))))
    assert finding.snippet == {"name": MEM, "nominalQuota": 80}


def grouped(other, *other_flavor):
    first, local = queues(flavors=["h"])
    first["spec"]["resourceGroups"] += queues(covered=[other], flavors=["other"])[0]["spec"]["resourceGroups"]
    flavors = flavor("h", H100), flavor("other", *other_flavor)
    return capacity.groups(target(das_node(), das_node("a", A100), first, local, *flavors))


def test_gb_and_compute_belong_in_one_resource_group():
    assert only("FAULT", grouped(COMPUTE)).details == [MEM, COMPUTE]


def test_the_flavors_of_other_groups_must_fit_the_same_nodes():
    assert passes(grouped("cpu"))
    assert passes(grouped("cpu", H100))
    assert only("FAULT", grouped("cpu", A100)).details == ["h with other"]


def test_whole_gpus_are_a_finding_only_where_the_one_budget_is_turned_off():
    def judged(*objects, **gpus):
        return capacity.whole_gpus(target(*DRA_NODE, *objects, backend="dra", gpus=gpus))

    whole = queues(covered=[MEM, GPU])
    assert "chargeWhole: false" in only("WARNING", judged(*queues(), chargeWhole=False)).remedy
    assert "stay Pending" in only("FAULT", judged(*whole, chargeWhole=False)).cause
    assert "count twice" in only("WARNING", judged(*whole, WHOLE_CLASS, chargeWhole=False)).cause
    assert not [*judged(*whole), *judged(*whole, WHOLE_CLASS)]


def test_a_display_card_is_named_and_nobody_is_told_to_list_it():
    station = das_node("station")
    station["metadata"]["labels"] = gpu_labels("1", "4096", product="NVIDIA-DGX-Display")
    cluster = target(das_node(), station, *queues(), gpus={"models": {H100: "h100-80gb"}})
    assert "node/station: left out, since it has two GPU models" in only("WARNING", nodes.nodes(cluster)).details[0]
    assert passes(models.models(cluster))


def test_a_flavor_for_cpu_jobs_needs_nodes_with_its_label():
    plain = flavor("any") | {"spec": {"nodeLabels": {"slicetoll.io/cpu-only": "true"}}}
    assert "controller writes it" in only("WARNING", nodes.nodes(target(das_node(), plain, *queues()))).remedy


def test_a_summary_of_nodes_that_have_changed_is_a_fault():
    def judged(summary, *objects):
        summed_up = flavor("h", H100)
        summed_up["metadata"]["annotations"] = {"slicetoll.io/nodes": summary}
        return [*nodes.summaries(target(summed_up, *objects))]

    summary = node_summary(target(das_node()).inventory, {}, MEM)
    assert passes(judged(summary, das_node(), das_node("other", A100)))
    assert "flavor h have changed" in only("FAULT", judged(summary, das_node(unschedulable=True))).cause
    assert not judged("any", das_node())


def pending(asks="3g.40gb", minutes=6, **spec):
    pod = stored(admit(make("Pod", template(asks, **spec), queue=None)))
    since = f"{datetime.now(UTC) - timedelta(minutes=minutes):%FT%TZ}"
    pod["metadata"]["labels"] = {"kueue.x-k8s.io/podset": "main"}
    refused = {"type": "PodScheduled", "status": "False", "message": "no room", "lastTransitionTime": since}
    return pod | {"status": {"conditions": [refused]}}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([pending(), das_node(unschedulable=True)], "node/gpu: left out, since it is cordoned"),
        ([pending("1g.5gb"), das_node()], "none of its Nodes has 1g.5gb"),
        ([pending({"7g.80gb": 9}), das_node()], "none of its Nodes holds more than 8 of 7g.80gb"),
        ([pending(nodeSelector={"rack": "7"}), das_node()], "No Node has rack=7"),
        (
            [pending(), das_node(), stored(make("Pod", template("7g.80gb", nodeName="gpu"), None, "outsider"))],
            "default/outsider (80 GB)",
        ),
    ],
)
def test_an_admitted_pod_that_has_waited_long_comes_with_its_cause(objects, cause):
    assert cause in only("FAULT", waiting(target(*objects))).details[0]


def test_a_pod_that_waits_for_busy_cards_is_a_warning_after_five_minutes():
    assert "Pod default/test. It is without a free" in only("WARNING", waiting(target(pending(), das_node()))).cause
    assert not [*waiting(target(pending(minutes=4), das_node(), thing("v1", "Pod", "other", "default")))]
