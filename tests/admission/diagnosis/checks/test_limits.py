import pytest

from admission.diagnosis.checks import limits
from tests.support.doctor import only, passes, target, thing
from tests.support.workloads import MEM

SLICE = "nvidia.com/mig-3g.40gb"
IN_GB = {"type": "Container", "max": {MEM: 80}, "default": {MEM: 0}}


def ranged(limit, **settings):
    obj = thing("v1", "LimitRange", "slices", "team", spec={"limits": [{"type": "Container"} | limit]})
    return limits.limit_ranges(target(obj, **settings))


def capped(hard, **settings):
    return limits.resource_quotas(
        target(thing("v1", "ResourceQuota", "slices", "team", spec={"hard": hard}), **settings)
    )


@pytest.mark.parametrize(("backend", "effect"), [("das", "refuses Pods with slices"), ("dra", "caps nothing")])
def test_a_max_on_a_slice_is_replaced_by_one_in_gb_where_that_holds(backend, effect):
    finding = only("FAULT", ranged({"max": {SLICE: "2"}, "default": {SLICE: "0"}}, backend=backend))
    assert finding.cause.startswith("LimitRange team/slices")
    (said,) = finding.details
    assert effect in said
    assert finding.snippet == ({"spec": {"limits": [IN_GB]}} if backend == "das" else None)


def test_the_replacement_holds_on_das_and_in_part_on_dra():
    assert passes(ranged(IN_GB))
    assert "Pods and Deployments" in only("WARNING", ranged(IN_GB, backend="dra")).cause


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize(
    ("limit", "effect"),
    [
        ({"default": {SLICE: "1"}}, "its default gives"),
        ({"defaultRequest": {"slicetoll.io/gpu-memory": "18Gi"}}, "its default gives"),
        ({"min": {SLICE: "1"}, "defaultRequest": {SLICE: "1"}}, "refuses Pods"),
        ({"type": "Pod", "max": {SLICE: "1"}}, "refuses Pods"),
        ({"default": {MEM: "10"}}, "to containers that get no slice"),
    ],
)
def test_other_limits_that_are_defeated(limit, effect, backend):
    finding = only("FAULT", ranged(limit, backend=backend))
    assert effect in " ".join((finding.cause, *finding.details))


def test_harmless_limits_and_exempt_namespaces_pass():
    assert passes(ranged({"default": {SLICE: "0", "cpu": "1"}, "max": {"cpu": "2", "nvidia.com/gpu": "1"}}))
    assert passes(ranged({"max": {SLICE: "1"}}, exemptNamespaces=["team"]))
    assert passes(capped({f"requests.{SLICE}": "0"}, exemptNamespaces=["team"]))
    assert passes(capped({f"requests.{MEM}": "80", "requests.nvidia.com/gpu": "1", "pods": "5"}))


def test_on_das_a_quota_on_a_slice_moves_to_its_device():
    hard = {f"requests.{SLICE}": "0"}
    instead = only("FAULT", capped(hard)).snippet["spec"]["hard"]
    assert instead == {"requests.mig.das.com/3g.40gb": "0"}
    assert passes(capped(instead))
    assert passes(capped(hard | instead))


@pytest.mark.parametrize("name", [SLICE, MEM])
def test_on_dra_a_quota_moves_to_the_cluster_queue(name):
    snippet = only("FAULT", capped({f"requests.{name}": "2"}, backend="dra")).snippet
    assert snippet["flavors"] == [{"resources": [{"name": name, "nominalQuota": "2"}]}]
