"""Following a remedy clears its finding, and undoes nothing else, also once the controller has been round.

e2e/test_remedies.py follows those for the registration, on each form of the install.
"""

import copy

import pytest
import yaml

from admission.diagnosis.checks.table import SETUP, judge
from admission.diagnosis.findings import Status
from admission.diagnosis.remedies import CONTROLLER_MENDS, SET, cap
from admission.inventory.queues import read_queue
from admission.inventory.terms import CAPS, SHARE
from tests.support.clusters import Printed
from tests.support.doctor import A100, thing
from tests.support.gpu_nodes import MIG_CLASS, WHOLE_CLASS
from tests.support.site import Site, merged
from tests.support.workloads import MEM

CHECKS = {name: check for name, check in SETUP.items() if name != "name-policy"}
BIG = "nvidia.com/mig-7g.80gb"


def sound(has_share):
    """Two Nodes and the teams a and b, as `slicetoll queues` sets them up. Team a has a cap already."""
    site = Site()
    site.add_node("n0"), site.add_node("n1")
    site.add(
        *copy.deepcopy([MIG_CLASS, WHOLE_CLASS]),
        *(thing("v1", "Namespace", name, labels={"kubernetes.io/metadata.name": name}) for name in "ab"),
    )
    site.settle()
    site.settings = yaml.safe_load(Printed(site.objects.values(), config="backend: dra").settings)
    teams = {"a": {"slicetoll.io/share": "1", CAPS: "1g.10gb=5"}, "b": 1}
    for obj in Printed(site.objects.values(), teams, yaml.safe_dump(site.settings), follow=has_share).objects:
        obj["metadata"]["name"] = obj["metadata"].get("namespace") or obj["metadata"]["name"]
        site.add(obj, namespace=obj["metadata"].get("namespace", ""))
    site.settle(), site.settle(minutes=2)
    assert wrong(site) == []
    return site


def wrong(site):
    return [each for found in judge(site.target(), CHECKS).values() for each in found if each.status is not Status.OK]


def entries(site, queue="a"):
    flavors = site.objects["clusterqueues", queue]["spec"]["resourceGroups"][0]["flavors"]
    return [entry for flavor in flavors for entry in flavor["resources"]]


def edit_quota(site, resource, amount, queue="a"):
    site.objects["clusterqueues", queue] = copy.deepcopy(site.objects["clusterqueues", queue])
    for entry in entries(site, queue):
        if entry["name"] == resource:
            entry["nominalQuota"] = amount


def add_to_group(site, snippet):
    queue = site.objects["clusterqueues", "a"] = copy.deepcopy(site.objects["clusterqueues", "a"])
    (group,) = queue["spec"]["resourceGroups"]
    group["coveredResources"] += snippet["coveredResources"]
    for flavor in group["flavors"]:
        flavor["resources"] += snippet["flavors"][0]["resources"]


def follow(site, finding):
    """As an admin would, going by the words and the lines alone."""
    remedy, snippet = finding.remedy, finding.snippet
    if remedy.startswith("take that out"):
        site.remove("resourcequotas", "")
    if remedy in (SET, "add this to slicetoll's settings, and install again:"):
        site.settings = merged(site.settings, snippet)
    elif "give ClusterQueue a this" in remedy:
        site.edit("clusterqueues", "a", snippet)
    elif "resource group for slices" in remedy:
        add_to_group(site, snippet)
    elif "takes no unit" in remedy:
        edit_quota(site, snippet["name"], snippet["nominalQuota"])
    elif remedy == "mend the Nodes, or lower the quota of clusterqueue/a and clusterqueue/b":
        edit_quota(site, MEM, 160)
    else:
        assert remedy == CONTROLLER_MENDS


def too_much_quota(site):
    edit_quota(site, MEM, 999)


def quota_in_bytes(site):
    edit_quota(site, MEM, "160Gi")


def resource_quota(site):
    site.add(thing("v1", "ResourceQuota", "big", spec={"hard": {f"requests.{BIG}": "1"}}), namespace="a")


def other_back_end(site):
    site.settings["backend"] = "das"


def stale_summary(site):
    site.edit("resourceflavors", "nvidia-h100-80gb-hbm3", {"metadata": {"annotations": {"slicetoll.io/nodes": STALE}}})


def _stale():
    site = Site()
    site.add_node("small", 1, A100), site.team("a"), site.settle()
    return site.flavor(A100)["metadata"]["annotations"]["slicetoll.io/nodes"]


STALE = _stale()


@pytest.mark.parametrize("has_share", [True, False])
@pytest.mark.parametrize("damage", [too_much_quota, quota_in_bytes, resource_quota, other_back_end, stale_summary])
def test_the_first_remedy_clears_all_and_undoes_nothing(damage, has_share):
    site = sound(has_share)
    before = site.gb(), site.gb(resource="nvidia.com/mig-1g.10gb"), dict(site.settings)
    damage(site)
    follow(site, wrong(site)[0])
    site.settle(minutes=2), site.settle(minutes=2)
    assert wrong(site) == []
    assert (site.gb(), site.gb(resource="nvidia.com/mig-1g.10gb"), site.settings) == before
    assert not site.warnings("EditUndone") or damage in (too_much_quota, quota_in_bytes)
    if damage is resource_quota:
        assert site.gb(resource=BIG)[0] == 1


def test_a_cap_replaces_the_one_on_the_same_profile_however_that_is_spelt():
    queue = read_queue({"metadata": {"name": "a", "annotations": {SHARE: "1", CAPS: "1g.10gb+me=5, 7g.80gb=1"}}})
    _, snippet = cap([queue], {"nvidia.com/mig-1g.10gb.me": 2})
    assert snippet["metadata"]["annotations"] == {CAPS: "1g.10gb+me=2, 7g.80gb=1"}
