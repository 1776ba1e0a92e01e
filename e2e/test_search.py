"""kube-scheduler settles a Pod of several slices on a busy Node of eight cards, and does not run out of time."""

import pytest

from e2e.harness import eventually
from e2e.harness.gpus import H100, devices_of, gpu_nodes
from tests.support.workloads import container, make, template

pytestmark = pytest.mark.local
SMALL, WHOLE = "1g.10gb", "7g.80gb"


@pytest.fixture(scope="module", autouse=True)
def _node(cluster, slicetoll):
    with gpu_nodes(cluster, [H100], cards=8), slicetoll({"backend": "dra"}):
        yield


def verdict(cluster, pod):
    """The allocator's, or "" while the Pod waits for its claims to be made."""
    said = "".join(each.get("message", "") for each in cluster.get(pod)["status"].get("conditions", ()))
    return said if "allocate" in said else ""


@pytest.mark.parametrize(
    "pod",
    [template({SMALL: 5, WHOLE: 1}), template(*(container(SMALL, f"c{n}") for n in range(5)), container(WHOLE))],
    ids=["one container", "six containers"],
)
def test_small_slices_beside_a_whole_card_are_not_tried_in_every_place(cluster, namespace, pod):
    def create(name, spec):
        return cluster.create(make("Pod", spec, queue=None, name=name), namespace)

    def is_placed(made):
        return eventually(lambda: "nodeName" in cluster.get(made)["spec"])

    try:
        # A card has one slice with media engines, so these leave 48 small places and no whole card.
        blockers = [create(name, template({f"{SMALL}.me": 4})) for name in ("a", "b")]
        assert all(map(is_placed, blockers))
        several = create("several", pod)
        assert "cannot allocate all claims" in eventually(lambda: verdict(cluster, several))

        cluster.delete(blockers[0], gracePeriodSeconds=0)
        assert is_placed(several)
        assert len(devices_of(cluster, cluster.get(several))) == 6
    finally:
        for each in cluster.list("Pod", namespace):
            cluster.delete(each, gracePeriodSeconds=0)
        eventually(lambda: not cluster.list("ResourceClaim", namespace))
