"""Which Nodes count, as taints, conditions, drivers and autoscalers come and go."""

import pytest

from admission.diagnosis.checks.capacity import capacity
from admission.diagnosis.checks.models import flavors
from admission.diagnosis.checks.nodes import nodes
from admission.diagnosis.obstacles import obstacle
from admission.inventory.flavors import MAX_NODES
from admission.inventory.nodes import CPU_ONLY
from admission.inventory.taints import Meaning, Taint
from handlers.core.node_summary import read_summary
from handlers.kube.names import NODE_SUMMARY
from tests.support.doctor import A100, H100, PRODUCT, das_node, passes
from tests.support.queues import kueue
from tests.support.site import Site, busy

FAREWELL = "karpenter.sh/disrupted"


def alone(*taints, **node):
    site = Site()
    site.team("a")
    site.add_node("n", taints=taints, **node)
    site.settle()
    return site


def report(site, node, name="Ready", status="False"):
    said = {"type": name, "status": status, "lastTransitionTime": site.now.isoformat()}
    site.edit("nodes", node, {"status": {"conditions": [said]}})


@pytest.mark.parametrize(
    ("taint", "meaning"),
    [
        ("nvidia.com/gpu=present", Meaning.HAS_GPUS),
        ("nvidia.com/gpu=unhealthy", Meaning.SICK),
        ("nvidia.com/gpu-xid-error=true", Meaning.SICK),
        ("example.com/GpuQuarantined=", Meaning.SICK),
        ("node.kubernetes.io/out-of-service=nodeshutdown", Meaning.SICK),
        ("node.cilium.io/agent-not-ready=true", Meaning.STARTING),
        ("ToBeDeletedByClusterAutoscaler=1700000000", Meaning.LEAVING),
        ("node.kubernetes.io/unreachable=", Meaning.NOTHING),
        ("dedicated=default", Meaning.OTHER),
        ("repair.example.com/team=health", Meaning.OTHER),
    ],
)
def test_what_a_taint_says(taint, meaning):
    assert Taint(*taint.split("="), "NoSchedule").meaning is meaning


@pytest.mark.parametrize(
    "taint", ["nvidia.com/gpu-xid-error=true", "nvidia.com/gpu=faulty", "nvidia.com/gpu=down", "nvidia.com/odd", "x=y"]
)
def test_a_quarantined_node_is_left_out_and_never_tolerated(taint):
    site = busy(taints=["nvidia.com/gpu=present"])
    spec = site.flavor()["spec"]
    site.taint("n2", "nvidia.com/gpu=present", taint)
    assert (sum(site.settle()), site.flavor()["spec"]) == (320, spec)


def test_a_toleration_that_lets_pods_onto_a_sick_node_is_taken_out_and_an_admins_stays():
    site = alone("nvidia.com/gpu=present", "dedicated=gpu")
    own = {"key": "dedicated", "operator": "Exists"}
    stored = [
        own,
        {"key": "nvidia.com/gpu-xid-error", "operator": "Exists"},
        {"key": "nvidia.com/gpu", "operator": "Exists"},
    ]
    site.edit("resourceflavors", H100.lower(), {"spec": {"tolerations": stored}})
    site.add_node("sick", taints=["nvidia.com/gpu=broken"])
    assert site.settle() == [160]
    exact = {"key": "nvidia.com/gpu", "operator": "Equal", "value": "present", "effect": "NoSchedule"}
    assert site.flavor()["spec"]["tolerations"] == [own, exact]
    assert "no longer tolerates nvidia.com/gpu-xid-error," in site.warnings("EditUndone")[0]


def test_nodes_that_join_before_they_are_tainted_lower_nothing():
    site = busy(taints=["dedicated=gpu"])
    for count, name in enumerate("wxyz", start=4):
        site.add_node(name)
        assert sum(site.settle()) == 160 * count
        assert [each["key"] for each in site.flavor()["spec"]["nodeTaints"]] == ["dedicated"]


def test_a_taint_is_the_pools_while_all_have_it_and_a_quarantine_ends_when_it_is_lifted():
    site = alone()
    site.add_node("m")
    site.taint("n", "x=y")
    assert site.settle(minutes=6) == [160]
    site.taint("m", "x=y")
    assert (site.settle(), len(site.flavor()["spec"]["nodeTaints"])) == ([320], 1)
    site.taint("n")
    assert (site.settle(), site.flavor()["spec"]["nodeTaints"]) == ([160], [])
    assert not site.warnings("EditUndone")


def test_the_quarantine_of_a_lone_node_does_not_close_the_nodes_that_join_it():
    site = alone()
    site.taint("n", "ops/hold=true")
    site.settle()
    site.add_node("m", 4)
    assert (site.settle(minutes=6), site.flavor()["spec"]["nodeTaints"]) == ([320], [])


@pytest.mark.parametrize(
    ("pools", "stray"), [("dedicated=gpu", "dedicated=maintenance"), ("nvidia.com/pool=a", "nvidia.com/pool=hold")]
)
def test_a_toleration_that_is_too_wide_is_narrowed_to_the_pools_taint(pools, stray):
    site, (key, value) = busy(taints=[pools]), pools.split("=")
    site.edit("resourceflavors", H100.lower(), {"spec": {"tolerations": [{"key": key, "operator": "Exists"}]}})
    site.taint("n2", stray)
    assert sum(site.settle()) == 320
    assert site.flavor()["spec"]["tolerations"] == [
        {"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"}
    ]


def test_a_summary_has_the_nodes_that_its_flavor_counts():
    site = alone(cards=1)
    site.add_node("m", 1)
    site.add_node("large", 4, taints=["spot=true"], labels={"kind": "spot"})
    taints = [{"key": "spot", "value": "true", "effect": "NoSchedule"}]
    site.add(
        kueue("ResourceFlavor", "spot", nodeLabels={"kind": "spot"}), kueue("ResourceFlavor", "all", nodeTaints=taints)
    )
    site.settle()
    summaries = (site.flavor(name)["metadata"]["annotations"][NODE_SUMMARY] for name in (H100, "spot", "all"))
    assert [sorted(group.room["7g.80gb"] for group in read_summary(each)) for each in summaries] == [[1], [4], [1, 4]]


def test_cards_stay_for_five_minutes_while_the_driver_is_away():
    site = busy()
    summary = site.flavor()["metadata"]["annotations"][NODE_SUMMARY]
    site.remove("resourceslices", "n")
    assert site.settle() == [160] * 3
    site.publish("n0")
    site.publish("n2")
    site.remove("resourceslices", "n2-gpu-1")  # half a pool
    assert site.settle(seconds=298) == [160] * 3
    assert site.flavor()["metadata"]["annotations"][NODE_SUMMARY] == summary
    assert site.settle(seconds=3) == [80, 160, 80]  # n0, and what b has stranded on n1
    site.publish("n1"), site.publish("n2")
    assert site.settle() == [160] * 3


def test_cards_stay_for_five_minutes_while_the_daemon_of_das_is_away():
    site = Site(backend="das")
    site.team("a")
    site.add(das_node("n"), das_node("m"))
    assert site.settle() == [1280]
    site.edit("nodes", "n", {"status": {"allocatable": dict.fromkeys(das_node()["status"]["allocatable"], "0")}})
    assert (site.settle(), site.settle(minutes=6), site.settle(minutes=6)) == ([1280], [640], [640])


@pytest.mark.parametrize("then", [("Ready", "Unknown"), ("DiskPressure", "True")])
def test_a_node_that_has_been_down_stays_down_however_its_condition_is_worded(then):
    site = alone()
    site.add_node("m")
    report(site, "n")
    assert (site.settle(), site.settle(minutes=6)) == ([320], [160])
    report(site, "n", *then)
    assert site.settle() == [160]
    site.remove("resourceslices", "n-")
    report(site, "n", status="True")
    assert site.settle() == [160]
    site.publish("n")
    assert site.settle() == [320]


def test_a_new_node_is_for_cpu_jobs_only_once_it_is_known_to_have_no_gpus():
    site = alone()
    small = {"node.kubernetes.io/instance-type": "small"}
    site.add_node("gpu", is_published=False)
    site.add_node("cpu", is_published=False, labels=small)
    site.add_node("examined", is_published=False, labels={"feature.node.kubernetes.io/cpu-cpuid.AVX": "true"})

    def for_cpu_jobs(**later):
        site.settle(**later)
        labelled = [name for (_, name), obj in site.objects.items() if CPU_ONLY in obj["metadata"].get("labels", {})]
        assert site.gb("cpu-only", "cpu") == [64_000 * len(labelled)]
        return labelled

    assert for_cpu_jobs(seconds=100) == ["examined"]
    site.publish("gpu")
    assert for_cpu_jobs(seconds=30) == ["cpu", "examined"]
    site.add_node("another", is_published=False, labels=small)
    assert for_cpu_jobs() == ["cpu", "examined", "another"]


@pytest.mark.parametrize("farewell", [[FAREWELL], ["ToBeDeletedByClusterAutoscaler=1"], []])
def test_a_pool_that_scales_to_zero_keeps_quota_for_one_node(farewell):
    site = alone("nvidia.com/gpu=present", "dedicated=gpu")
    spec = site.flavor()["spec"]
    site.taint("n", "nvidia.com/gpu=present", "dedicated=gpu", *farewell)
    site.cordon("n", not farewell)
    site.settle()
    site.remove_node("n")
    job = site.run("a", "7g.80gb", None)
    assert (site.settle(hours=9), site.gb(resource="cpu"), site.flavor()["spec"]) == ([160], [64_000], spec)
    found, pod = site.target(), {"spec": {"nodeSelector": {PRODUCT: H100}}}
    assert passes(nodes(found))
    assert f"{MAX_NODES}=0" in obstacle(found, pod).remedy
    site.add_node("new", is_published=False, labels={PRODUCT: H100}, taints=["dedicated=gpu"])
    assert (site.settle(minutes=3), site.spec(job).get("active")) == ([160], None)
    site.publish("new")
    assert site.settle() == [160]


@pytest.mark.parametrize(("labels", "gb"), [({"karpenter.sh/nodepool": "gpus"}, 160), ({}, 0)])
def test_beside_another_model_only_an_autoscaled_pool_keeps_quota_and_is_tried_last(labels, gb):
    site = alone(model=A100, labels=labels, cards=4)
    site.add_node("m")
    site.settle()
    site.remove_node("n")
    site.settle()
    assert (site.gb(A100), [*site.queues()["a"].quotas]) == ([gb], [H100.lower(), *[A100.lower()] * bool(gb)])
    site.remove_node("m")
    site.settle()
    assert site.gb(A100) == [gb]


def test_doctor_finds_no_fault_in_a_flavor_whose_only_quota_is_stranded():
    site = alone()
    site.add_node("other", model=A100)
    site.run("a", "7g.80gb", "n")
    site.settle()
    site.cordon("n")
    assert not passes(flavors(site.target()))
    assert (site.settle(), passes(flavors(site.target()))) == ([80], True)


@pytest.mark.parametrize(("most", "gb", "at_zero"), [("4", 640, 640), ("0", 160, 0), ("many", 160, 160)])
def test_an_admin_says_how_far_a_pool_may_grow(most, gb, at_zero):
    site = alone()
    site.edit("resourceflavors", H100.lower(), {"metadata": {"annotations": {MAX_NODES: most}}})
    assert site.settle() == [gb]
    assert passes(capacity(site.target()))
    site.remove_node("n")
    assert (site.settle(), bool(site.warnings("BadAnnotation"))) == ([at_zero], most == "many")
