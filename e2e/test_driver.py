"""What the cluster says of its cards beside their ResourceSlices, under the real Kueue, scheduler and controller."""

import pytest

from e2e.harness import eventually
from e2e.harness.doctor import doctor
from e2e.harness.gpus import H100, devices_of
from e2e.harness.kueue import API
from e2e.teams import SETTINGS, Teams, app_of, running
from tests.support.gpu_nodes import DRIVER

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

ABOUT_QUOTA = {"quota", "flavors", "capacity", "summaries"}


@pytest.fixture
def site(cluster, slicetoll):
    with running(Teams, cluster, slicetoll) as made:
        yield made


def test_a_pool_that_a_rule_taints_has_no_quota_and_a_job_waits_in_its_queue(site):
    site.add_node("driver-0", cards=1), site.add_node("driver-1", cards=1)
    site.add_teams(vision=1)
    spec = {"deviceSelector": {"driver": DRIVER, "pool": "driver-0"}, "taint": {"key": "sick", "effect": "NoSchedule"}}
    rule = {"apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": {"name": "sick"}}
    with site.cluster.temporary(rule | {"spec": spec}):
        eventually(lambda: site.gb() == [80])
        site.start("vision", "7g.80gb")
        site.wait_until_refused(second := site.submit("vision", "7g.80gb"))
        assert [pod["spec"]["nodeName"] for pod in site.placed_pods().values()] == ["driver-1"]
    site.wait_until_placed(second)


def test_a_topology_aware_flavor_with_a_share_runs_scarce_and_capped_slices_and_outlasts_a_new_taint(site):
    levels = {"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}
    topology = {"apiVersion": API, "kind": "Topology", "metadata": {"name": "hosts"}, "spec": levels}
    spec = {"nodeLabels": {"nvidia.com/gpu.product": H100.product}, "topologyName": "hosts"}
    aware = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": H100.product.lower()}, "spec": spec}
    site.stack.callback(site.cluster.delete, site.cluster.create(topology))
    site.cluster.create(aware)
    site.add_node("driver-0", cards=1), site.add_node("driver-1", cards=1)
    site.add_teams(vision=1)
    site.annotate("vision", caps="3g.40gb=1")
    eventually(lambda: site.gb(resource="nvidia.com/mig-3g.40gb") == [1])
    media = site.start("vision", "1g.10gb.me", pods=2)
    pods = [pod for pod in site.placed_pods().values() if app_of(pod) == media]
    assert sorted((pod["spec"]["nodeName"], "-me-" in devices_of(site.cluster, pod)[0]) for pod in pods) == [
        ("driver-0", True),
        ("driver-1", True),
    ]
    site.start("vision", "3g.40gb")
    site.wait_until_refused(site.submit("vision", "3g.40gb"))

    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    site.edit_node("driver-0", taints=[taint]), site.edit_node("driver-1", taints=[taint])
    eventually(lambda: site.cluster.get(aware)["spec"].get("nodeTaints") == [taint])
    site.start("vision", "1g.10gb", tolerations=[taint])
    eventually(lambda: not ABOUT_QUOTA & doctor(site.cluster, SETTINGS).not_passed.keys())
    assert (site.gb(), "immutable" in site.controller.log) == ([160], False)
