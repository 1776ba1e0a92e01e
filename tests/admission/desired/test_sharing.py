"""What hand-written queues, caps and running Workloads make of the teams' quota."""

import pytest

from admission.diagnosis.checks.capacity import capacity as check_capacity
from admission.errors import InputError
from admission.inventory.terms import CAPS, SHARE
from tests.support.clusters import FOUR, Printed
from tests.support.doctor import H100, target
from tests.support.gpu_nodes import driver_slices, labelled_node, resource_slice, static_mig
from tests.support.queues import CLUSTER, kueue, strategy
from tests.support.workloads import MEM

A100, OURS, NODE = "NVIDIA-A100-SXM4-40GB", H100.lower(), labelled_node("n", H100, 4)
BIG, MEDIA = "nvidia.com/mig-7g.80gb", "nvidia.com/mig-1g.10gb.me"
THEIRS = kueue("ResourceFlavor", "theirs", nodeLabels={"nvidia.com/gpu.product": H100})
CHECKS = [*CLUSTER[:2], kueue("AdmissionCheck", "budget", controllerName="example.com/budget")]


def stored(name, quotas=None, flavor="theirs", annotations=None, kind="ClusterQueue", **spec):
    resources = [{"name": key, "nominalQuota": value} for key, value in (quotas or {}).items()]
    groups = [{"coveredResources": [*quotas], "flavors": [{"name": flavor, "resources": resources}]}] if quotas else []
    made = kueue(kind, name, resourceGroups=groups, **spec)
    made["metadata"]["annotations"] = annotations or {}
    return made


@pytest.mark.parametrize(
    ("other", "four", "cpu"),
    [
        (stored("old", {MEM: 80}), [240, 21, 9, 3], 48),
        (stored("old", {MEM: 80}, OURS), [240, 21, 9, 3], 48),
        (stored("old", {MEM: 80}, kind="Cohort"), [240, 21, 9, 3], 48),
        (stored("old", {MEM: 40, FOUR[1]: 3, "cpu": "500m"}), [280, 25, 10, 3], "63500m"),
        (stored("old", {MEM: 80, "cpu": 1000}), [240, 21, 9, 3], 48),
        (stored("old", {MEM: "80Gi"}), [0, 0, 0, 0], 0),
        (stored("old", {MEM: 80}, annotations={SHARE: "two"}), [240, 21, 9, 3], 48),
        (stored("old", {MEM: 80}, OURS, {SHARE: " 1 "}), [160, 14, 6, 2], 32),
        (stored("old", {MEM: 80}, "absent"), [320, 28, 12, 4], 64),
        (stored("old", {MEM: 80}, admissionChecks=["dispatch"]), [320, 28, 12, 4], 64),
        (stored("old", {MEM: 80}, admissionChecks=["provision"]), [320, 28, 12, 4], 64),
        (stored("old", {MEM: 80}, admissionChecks=["budget"]), [240, 21, 9, 3], 48),
        (stored("old", {MEM: 80}, **strategy("provision")), [240, 21, 9, 3], 48),  # which is for another flavor
    ],
)
def test_what_other_queues_hold_comes_off_the_top(other, four, cpu):
    printed = Printed([NODE, THEIRS, other, *CHECKS])
    assert (printed.four(), printed.quotas["a", OURS]["cpu"]) == (four, cpu)


def test_a_flavor_for_all_nodes_is_taken_off_once_and_doctor_agrees():
    objects = [labelled_node("n", H100), *driver_slices("n", 4), labelled_node("m", A100)]
    objects += driver_slices("m", 2, product=A100, gb=40, mib=40960)
    objects += [kueue("ResourceFlavor", "theirs"), stored("old", {MEM: 160})]
    printed = Printed(objects, config="backend: dra")
    assert (printed.gb, printed.shared.holders) == (240, {"clusterqueue/old": 160})
    assert [each.status.name for each in check_capacity(target(*objects, *printed.objects, backend="dra"))] == ["OK"]


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (stored("pool", {MEM: 80}, kind="Cohort"), "FAULT"),
        (stored("more", {MEM: 80}, admissionChecks=["budget"]), "FAULT"),
        (stored("more", {MEM: 80}, admissionChecks=["provision"]), "OK"),
    ],
)
def test_doctor_counts_all_quota_that_stands_for_these_cards(other, status):
    objects = [labelled_node("n", H100), *driver_slices("n", 1), THEIRS, stored("team", {MEM: 80}), other, *CHECKS]
    (finding,) = check_capacity(target(*objects, backend="dra"))
    assert finding.status.name == status
    assert ("Cohort pool adds its own quota to its queues'" in finding.details) == (other["kind"] == "Cohort")


def test_of_cards_that_are_cut_already_whole_slices_come_off():
    cut = resource_slice([static_mig(card, start, "3g.40gb", "40Gi") for card in (0, 1) for start in (0, 4)])
    printed = Printed([labelled_node("n", H100), cut, THEIRS, stored("old", {MEM: 50})], config="backend: dra")
    assert (printed.four(), printed.quotas["a", OURS]["nvidia.com/mig-3g.40gb"]) == ([80, 6, 2, 0], 2)


def test_a_cap_holds_in_each_flavor_with_the_profile_and_cannot_be_borrowed_past():
    capped = stored("a", annotations={CAPS: "7g.80gb=1, 1g.10gb+me = 1,"})
    printed = Printed([NODE, labelled_node("m", A100, 2), capped], {"a": 1, "b": 1})
    a100, h100 = next(o for o in printed.objects if o["kind"] == "ClusterQueue")["spec"]["resourceGroups"][0]["flavors"]
    for name in (BIG, MEDIA):
        assert {"name": name, "nominalQuota": 1, "borrowingLimit": 0} in h100["resources"]
    assert {"name": BIG, "nominalQuota": 2} in a100["resources"]
    assert (printed.quotas["b", OURS][MEDIA], BIG in printed.quotas["b", OURS]) == (3, False)


@pytest.mark.parametrize("caps", ["7g.80gb", "7g.80gb=-1", "big=1", "7g.80gb=1;1g.10gb=1", "7g.80gb=1,7g.80gb=2"])
def test_bad_caps_are_named(caps):
    with pytest.raises(InputError, match=f"clusterqueue/a: {CAPS} has "):
        Printed([NODE, stored("a", annotations={CAPS: caps})])


@pytest.mark.parametrize(("gb", "seen", "used", "stays"), [(80, 2, 0, 1), (0, 1, 0, 1), (0, 2, 10, 1), (0, 2, 0, 0)])
def test_a_flavor_without_nodes_goes_once_no_workload_can_have_it(gb, seen, used, stays):
    queue = stored("a", {MEM: gb}, "gone", {SHARE: "1"})
    queue["metadata"]["generation"] = 2
    queue["status"] = {
        "conditions": [{"type": "Active", "status": "True", "observedGeneration": seen}],
        "flavorsReservation": [{"name": "gone", "resources": [{"name": MEM, "total": str(used)}]}],
    }
    quotas = Printed([NODE, queue]).quotas
    assert [set(quota.values()) for (_, flavor), quota in quotas.items() if flavor == "gone"] == [{0}] * stays


def test_a_queue_that_is_given_a_share_holds_its_old_flavor_until_those_jobs_end():
    queue = stored("a", {MEM: 160}, annotations={SHARE: "1"})
    assert Printed([NODE, THEIRS, queue]).gb == 160
    queue = stored("a", {MEM: 0}, annotations={SHARE: "1"})
    assert Printed([NODE, THEIRS, queue]).gb == 320
    queue["status"] = {"flavorsReservation": [{"name": "theirs", "resources": [{"name": MEM, "total": "80"}]}]}
    assert Printed([NODE, THEIRS, queue]).gb == 240


def test_with_follow_nothing_is_printed_that_the_controller_writes():
    queue, local = Printed([NODE], {"a": 100}, follow=True).objects
    assert (queue["metadata"]["annotations"], local["kind"]) == ({SHARE: "100"}, "LocalQueue")
    assert "resourceGroups" not in queue["spec"]
