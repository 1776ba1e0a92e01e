"""From Kueue's objects to the table, with no cluster."""

from admission.output.terminal import answer
from admission.usage.report import Outside, TeamUsage, Waiting, usage_by_team
from admission.usage.table import as_table
from tests.support.admit import admit
from tests.support.doctor import KUEUE, stored, target, thing
from tests.support.workloads import MEM, container, make, template

COMPUTE = "slicetoll.io/compute"


def flavors(key, **amounts):
    """Each amount is (GB, compute)."""
    return [
        {"name": name, "resources": [{"name": MEM, key: str(gb)}, {"name": COMPUTE, key: str(compute)}]}
        for name, (gb, compute) in amounts.items()
    ]


def local_queue(namespace, behind, **used):
    status = {"flavorsReservation": flavors("total", **used)}
    return thing(KUEUE, "LocalQueue", str(used), namespace, spec={"clusterQueue": behind}, status=status)


def cluster_queue(name, borrowed=(0, 0), **quotas):
    spec = {"resourceGroups": [{"flavors": flavors("nominalQuota", **quotas)}]}
    status = {"flavorsReservation": flavors("borrowed", h100=borrowed)}
    return thing(KUEUE, "ClusterQueue", name, spec=spec, status=status)


def test_the_table_has_a_row_for_each_team_and_flavor_with_gpus(capsys):
    local = [
        local_queue("vision", "vision", h100=(80, 7), a100=(5, 1)),
        local_queue("vision", "vision", h100=(120, 9)),
        local_queue("a", "pool", h100=(1000, 70)),
        local_queue("b", "pool"),
    ]
    queues = [
        cluster_queue("vision", (40, 2), cpu=(0, 0), a100=(80, 14), h100=(160, 14)),
        cluster_queue("pool", h100=("2k", 175)),
    ]
    rows = {team.namespace: team.flavors for team in usage_by_team(target(*local, *queues))}
    teams = [TeamUsage(name, rows[name], Waiting(2, 60) if name == "vision" else Waiting()) for name in rows]
    answer(as_table([*teams, TeamUsage("web", [], None, Outside(1, 10, 1))]), [])
    assert capsys.readouterr().out.splitlines() == [
        "TEAM    FLAVOR         GB              COMPUTE  BORROWED  WAITING",
        "a       h100 *  1000/2000  █████░░░░░   70/175  -         -",
        "b       h100 *     0/2000  ░░░░░░░░░░    0/175  -         -",
        "vision  a100         5/80  █░░░░░░░░░     1/14  -         2 (60 GB)",
        "        h100      200/160  ██████████    16/14  40 GB",
        "web     -                                                 ?",
        "* Other teams use this ClusterQueue too. Its quota, and what it borrows, are theirs as well.",
        "Outside any queue, web holds 10 GB and 1 compute unit in 1 Pod.",
    ]


def test_only_workloads_that_would_take_quota_wait():
    pod = template(container({MEM: 10}), initContainers=[container({MEM: 30}, "init")], overhead={MEM: "5"})

    def workload(status=None, **spec):
        head = {
            "apiVersion": "kueue.x-k8s.io/v1beta2",
            "kind": "Workload",
            "metadata": {"namespace": "a", "name": f"{status}{spec}"},
        }
        return head | {"spec": {"podSets": [{"name": "main", "count": 2, "template": pod}]} | spec, "status": status}

    workloads = (
        workload(),
        workload({"resourceRequests": [{"name": "main", "resources": {MEM: "1k"}}]}),
        workload(active=False),
        workload({"admission": {"clusterQueue": "a"}}),
        workload({"conditions": [{"type": "Finished", "status": "True"}]}),
    )
    assert [team.waiting for team in usage_by_team(target(*workloads))] == [Waiting(2, 1070)]


def test_a_pod_outside_any_queue_holds_its_slices_though_it_is_not_charged():
    asks = {"sliced": {"3g.40gb": 2}, "whole": {"nvidia.com/gpu": 1}}
    pods = [stored(admit(make("Pod", template(each, nodeName="n"), None, name))) for name, each in asks.items()]
    assert [team.outside_queues for team in usage_by_team(target(*pods))] == [Outside(1, 80, 6)]
