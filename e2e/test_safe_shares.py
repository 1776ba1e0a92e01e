"""Nobody is stopped for nothing, and a team's share holds: single cases, followed through to the Pods."""

import pytest

from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.gpus import A100, COMPUTE, H100, devices_of
from e2e.harness.kueue import API, QUOTA
from e2e.quota import reserved
from e2e.teams import Teams, app_of, is_reserved, running
from handlers.kube.quantity import parse_quantity

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

WHOLE, HALF, SMALL = "7g.80gb", "3g.40gb", "1g.10gb"
MEMORY = "slicetoll.io/gpu-memory"
BY_MEMORY = {MEMORY: "30Gi"}


@pytest.fixture
def site(cluster, slicetoll):
    with running(Teams, cluster, slicetoll) as made:
        yield made


def events(cluster, namespace, reason):
    return [each["message"] for each in cluster.list("v1/Event", namespace, fieldSelector=f"reason={reason}")]


def test_a_cordon_stops_nobody_and_what_is_admitted_when_a_stranded_job_ends_goes_back(cluster, site):
    for name in ("safe-0", "safe-1", "safe-2"):
        site.add_node(name)
    site.add_teams(research=3, serving=2, notebooks=1)
    stranded = [site.start("research", WHOLE, node="safe-1") for _ in range(2)]
    site.start("serving", HALF, 4, kind="Deployment")
    before = site.placed_pods().keys()
    site.edit_node("safe-1", unschedulable=True)
    eventually(lambda: len(events(cluster, site.namespaces["research"], "Stranded")) == 2)
    site.start("notebooks", SMALL, kind="StatefulSet")
    assert (site.gb(), before <= site.placed_pods().keys()) == ([240, 160, 80], True)
    shown = run(cluster.kubeconfig, "usage", "-A", site.config).stdout
    assert f"Of {site.namespaces['research']}'s quota, 160 GB is held on Nodes that are out of service." in shown

    # With the controller away, Kueue admits a job to a card that it cannot have.
    waiting = site.submit("research", WHOLE, 2)
    site.wait_until_refused(waiting)
    eventually(lambda: site.gb() == [160, 240, 80])  # so the job gains no right to preempt
    site.controller.kill()
    site.end(stranded[0])
    eventually(lambda: is_reserved(site.workloads(waiting)[0]))
    kept = {name for name, pod in site.placed_pods().items() if app_of(pod) != waiting}
    site.controller.start()
    site.wait_until_refused(waiting)
    assert (sum(site.gb()), site.placed_pods().keys()) == (400, kept)
    site.edit_node("safe-1", unschedulable=None)
    eventually(lambda: site.workloads(stranded[1])[0]["spec"]["priority"] == 0)
    site.end(stranded[1])
    site.wait_until_placed(waiting, 2)


def test_an_urgent_job_preempts_one_that_frees_a_usable_card(cluster, site):
    site.add_node("safe-0", cards=1), site.add_node("safe-1", cards=1)
    site.add_teams(vision=1)
    usable, stranded = (site.start("vision", WHOLE, node=name) for name in ("safe-0", "safe-1"))
    site.edit_node("safe-1", unschedulable=True)  # the later one, which Kueue would choose
    eventually(lambda: events(cluster, site.namespaces["vision"], "Stranded"))
    kept = {name for name, pod in site.placed_pods().items() if app_of(pod) == stranded}
    with cluster.temporary(
        {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": "high"}, "value": 9}
    ):
        site.start("vision", WHOLE, labels={"kueue.x-k8s.io/priority-class": "high"})
    assert (site.placed()[usable], kept <= site.placed_pods().keys()) == (0, True)


def test_a_team_under_its_gb_reclaims_though_it_borrows_cpus(site):
    site.add_node("safe-0", cards=1), site.add_node("safe-1", cards=1)
    site.add_teams(vision=1, speech=1)
    site.start("vision", SMALL, 2, cpu=36)
    own, burst = site.start("speech", SMALL, 7), site.start("speech", SMALL, 5)
    site.start("vision", SMALL)
    assert sorted(site.placed()[name] for name in (own, burst)) in ([0, 7], [0, 5])
    eventually(lambda: site.gb(resource="cpu") == [64, 64])


def test_a_ceiling_and_what_is_not_lent_and_a_limit_that_was_written_all_hold(cluster, site):
    site.add_node("safe-0", cards=4)
    site.add_teams("--max={batch}=160", "--lend={serving}=0", batch=1, serving=1, other=1, idle=1)
    field = "/spec/resourceGroups/0/flavors/0/resources/0"
    cluster.patch(site.queue("other"), [{"op": "add", "path": f"{field}/borrowingLimit", "value": 0}])
    cluster.patch(site.queue("other"), [{"op": "replace", "path": f"{field}/nominalQuota", "value": 999}])
    eventually(lambda: any("slicetoll.io/min" in each for each in events(cluster, "default", "EditUndone")))
    assert [parse_quantity(site.quota("other")[QUOTA][key]) for key in ("nominalQuota", "borrowingLimit")] == [80, 0]
    site.wait_until_refused(site.submit("other", WHOLE, 2))
    site.start("batch", WHOLE, 2)
    site.wait_until_refused(site.submit("batch", SMALL))
    site.annotate("batch", max=None)
    eventually(lambda: site.placed().total() == 3)
    site.wait_until_refused(site.submit("batch", WHOLE))  # one card is wholly free, and it is serving's
    before = site.placed_pods().keys()
    site.start("serving", WHOLE)
    assert before <= site.placed_pods().keys()
    table = run(cluster.kubeconfig, "usage", "-A", site.config).stdout.splitlines()
    assert table[0].split() == ["TEAM", "FLAVOR", "GB", "COMPUTE", "LEND", "BORROWED", "WAITING"]


def test_a_team_uses_its_own_quota_in_any_flavor_before_it_borrows(site):
    site.add_node("safe-a", A100), site.add_node("safe-h", H100)
    site.add_teams(vision=1, speech=1)
    site.start("vision", SMALL, 8, kind="Deployment")

    def in_use():
        return [each for flavor in site.queue("vision")["status"]["flavorsUsage"] for each in flavor["resources"]]

    eventually(lambda: sum(int(each["total"]) for each in in_use() if each["name"] == COMPUTE) == 8)
    assert {each["borrowed"] for each in in_use()} == {"0"}


def test_a_second_model_neither_raises_a_price_nor_makes_a_borrower(site):
    for name in ("safe-0", "safe-1", "safe-2"):
        site.add_node(name)
    site.add_node("safe-a", A100, 6)
    site.add_teams(research=3, serving=2, notebooks=1)
    site.start("serving", BY_MEMORY, 4, kind="Deployment")
    before = site.placed_pods()
    assert all("3g40gb" in devices_of(site.cluster, pod)[0] for pod in before.values())
    site.start("research", "7g.40gb")
    site.start("research", HALF, 6)
    assert before.keys() <= site.placed_pods().keys()
    eventually(lambda: reserved(site.cluster, site.queue("serving")).get(H100.product.lower(), {}).get(COMPUTE) == 12)
    fifth = site.start("serving", BY_MEMORY)  # its own H100s are full, and so this is its own A100
    (pod,) = (pod for pod in site.pods() if app_of(pod) == fifth)
    assert "7g40gb" in devices_of(site.cluster, pod)[0]


@pytest.mark.parametrize(("kind", "asks"), [("Job", SMALL), ("Deployment", SMALL), ("Job", {MEMORY: "4Gi"})])
def test_a_job_whose_model_has_lost_its_last_node_starts_on_another(site, kind, asks):
    site.add_node("safe-a", A100), site.add_node("safe-h", H100)
    site.add_teams(vision=1)
    eventually(lambda: str(site.cluster.list("ResourceFlavor")).count("'slicetoll.io/nodes'") >= 2)
    site.controller.kill()
    site.remove_node("safe-a")
    name = site.submit("vision", asks, kind=kind)
    eventually(lambda: [pod for pod in site.pods() if A100.product in str(pod["spec"].get("nodeSelector"))])
    site.controller.start()
    site.wait_until_placed(name)


def test_a_pool_that_has_scaled_to_zero_is_woken_by_a_pending_pod_and_may_grow(cluster, site):
    site.add_node("safe-0"), site.add_node("safe-a", A100)
    site.add_teams(vision=1, speech=1)
    flavor = cluster.get("ResourceFlavor", H100.product.lower())
    site.edit_node("safe-0", taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}])
    eventually(lambda: '"autoscaled":true' in str(cluster.get(flavor)["metadata"]))
    site.remove_node("safe-0")
    first = site.submit("vision", WHOLE, 2)
    eventually(
        lambda: [pod["status"].get("conditions", [{}])[0].get("reason") for pod in site.pods()] == ["Unschedulable"] * 2
    )
    pending = {pod["metadata"]["name"] for pod in site.pods()}
    second = site.submit("vision", WHOLE, 2)
    site.wait_until_refused(second)
    site.add_node("safe-1")
    site.wait_until_placed(first, 2)
    assert site.placed_pods().keys() == pending

    cluster.patch(flavor, {"metadata": {"annotations": {"slicetoll.io/max-nodes": "2"}}})
    eventually(lambda: len(site.pods()) == 4)
    site.add_node("safe-2")
    site.wait_until_placed(second, 2)
    assert site.gb() == [160, 160]
