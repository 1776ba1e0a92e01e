"""Making room, with the real Kueue and scheduler. tests/admission/desired/room has the choice and each step."""

import json

import pytest

from admission.inventory.clearings import HOLD, MOVABLE
from e2e.commands import run, tenant_kubeconfig
from e2e.harness import eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import devices_of
from e2e.harness.kueue import API
from e2e.teams import Teams, app_of, is_reserved, running

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

URGENT, MARKED = {"kueue.x-k8s.io/priority-class": "urgent"}, {MOVABLE: "true"}
SMALL, WHOLE = "1g.10gb", "7g.80gb"


class Fragmented(Teams):
    def scatter(self, team, nodes, **more):
        """One small slice on each Node. An affinity for it would keep the slice from moving, so the others are shut."""
        jobs = []
        for node in nodes:
            others = [each for each in self.slices if each != node]
            for other in others:
                self.cluster.create(self._filling(other), "default")
                self.cluster.patch(self.cluster.get(self._filling(other)), self._allocation(other), "status")
            jobs.append(self.start(team, SMALL, **more))
            for other in others:
                self.cluster.delete(self._filling(other))
        assert sorted(pod["spec"]["nodeName"] for pod in self.placed_pods().values() if app_of(pod) in jobs) == nodes
        return jobs

    def _filling(self, node):
        spec = {"devices": {"requests": [{"name": "all", "exactly": {"deviceClassName": "mig.nvidia.com"}}]}}
        metadata = {"name": node, "namespace": "default"}
        return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": metadata, "spec": spec}

    def _allocation(self, node):
        result = {"request": "all", "driver": "gpu.nvidia.com", "pool": node, "device": "gpu-0"}
        return {"status": {"allocation": {"devices": {"results": [result]}}}}

    def holds(self):
        return self.cluster.list("ResourceClaim", "kueue-system", labelSelector=HOLD)

    def events(self, team, reason):
        return [e["message"] for e in self.cluster.list("v1/Event", self.namespaces[team]) if e["reason"] == reason]

    def command(self, *args):
        return run(self.cluster.kubeconfig, *args, self.config).stdout

    def explain(self, job):
        return self.command("explain", f"job/{job}", "-n", self.namespaces[job.rpartition("-")[0]])

    def comes_to_rest(self):
        eventually(lambda: self.pods() is not None and not self.holds(), interval=0.3)
        assert all(each["spec"]["active"] for each in self.workloads())
        assert '"level":"error"' not in self.controller.log


@pytest.fixture
def site(cluster, slicetoll):
    urgent = {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": "urgent"}, "value": 1000}
    with cluster.temporary(urgent), running(Fragmented, cluster, slicetoll) as made:
        for name in ("room-0", "room-1"):
            made.add_node(name, cards=1)
        yield made


def test_an_urgent_whole_card_starts_and_one_small_job_runs_elsewhere(site):
    site.add_teams(vision=1)
    older, newer = site.scatter("vision", ["room-0", "room-1"])
    before, urgent = site.placed_pods(), site.submit("vision", WHOLE, labels=URGENT)
    namespace = site.namespaces["vision"]
    eventually(lambda: "controller will preempt Job" in site.explain(urgent), interval=0.5)
    assert json.loads(site.command("usage", "-ojson", "-n", namespace))["teams"][0]["waiting"] == {
        "workloads": 1,
        "gb": 80,
    }

    # No kubelet ends the victim's Pod until the test looks at the Pods, so it is in its grace period meanwhile.
    (told,) = eventually(lambda: site.events("vision", "MakingRoom"), interval=0.3)
    (victim,) = (job for job in (older, newer) if f"Job {namespace}/{job}," in told)
    assert f"held for Job {namespace}/{urgent}: 7g.80gb at place 0 of gpu-0" in site.command("usage", "--cards")
    assert "holds a place for it on gpu-0" in site.explain(urgent)
    ending = eventually(
        lambda: [p for p in site.cluster.list("Pod", namespace) if "deletionTimestamp" in p["metadata"]]
    )
    assert [(app_of(pod), pod["metadata"]["deletionGracePeriodSeconds"]) for pod in ending] == [(victim, 30)]
    tenant = f"--kubeconfig={tenant_kubeconfig(site.cluster, namespace)}"
    assert site.cluster.kubectl(tenant, "-nkueue-system", "delete", "resourceclaims", "--all", check=False).returncode

    site.wait_until_placed(urgent), site.wait_until_placed(victim)
    site.comes_to_rest()
    pods = {app_of(pod): pod for pod in site.placed_pods().values()}
    assert "7g80gb" in devices_of(site.cluster, pods[urgent])[0]
    assert pods[older]["spec"]["nodeName"] == pods[newer]["spec"]["nodeName"] != pods[urgent]["spec"]["nodeName"]
    assert len(before.keys() & site.placed_pods().keys()) == 1
    assert "failed" not in site.cluster.get("Job", victim, namespace)["status"]
    assert any(f"for Job {namespace}/{urgent}" in each for each in site.events("vision", "Preempted"))

    site.end(urgent)
    eventually(lambda: len(site.cluster.list("ResourceClaim", namespace)) == 2)


def test_nobody_is_stopped_until_a_job_is_marked_movable_and_its_budget_allows(site):
    site.add_teams(serving=1, vision=1)
    first, second = site.scatter("serving", ["room-0", "room-1"], kind="Deployment")
    before, big, namespace = site.placed_pods(), site.submit("vision", WHOLE, labels=URGENT), site.namespaces["serving"]
    spec = {"selector": {"matchLabels": {"app": second}}, "maxUnavailable": 0}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "it"}, "spec": spec}
    budget = site.cluster.create(budget, namespace)
    site.cluster.patch(site.cluster.get("Deployment", second, namespace), {"metadata": {"annotations": MARKED}})
    eventually(lambda: "slicetoll stops nobody for it" in site.explain(big), interval=0.5)
    assert "make room" not in site.command("controller", "--once", "--dry-run")

    status = {"disruptionsAllowed": 1, "observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 0}
    site.controller.kill()
    site.cluster.patch(budget, {"status": status | {"expectedPods": 1}}, "status")
    assert f"move Deployment {namespace}/{second}" in site.command("controller", "--once", "--dry-run")
    assert (site.placed_pods(), site.holds()) == (before, [])
    site.controller.start()
    site.wait_until_placed(big), site.wait_until_placed(second)
    site.comes_to_rest()
    assert [app_of(pod) for name, pod in site.placed_pods().items() if name in before] == [first]


def test_a_gang_gets_all_its_places_though_the_controller_is_killed_again_and_again(site):
    site.add_node("room-2", cards=1)
    site.add_teams(vision=1)
    small = site.scatter("vision", ["room-0", "room-1", "room-2"], annotations=MARKED)
    gang = site.submit("vision", WHOLE, pods=2)
    for has_happened in (site.holds, lambda: site.events("vision", "Moved"), lambda: site.placed()[gang]):
        eventually(has_happened, interval=0.02)
        site.controller.kill()
        site.controller.start()
    site.wait_until_placed(gang, 2)
    for job in small:
        site.wait_until_placed(job)
    site.comes_to_rest()
    evictions = [each["status"].get("conditions") for each in site.workloads() if is_reserved(each)]
    assert sum("to make room" in str(each) for each in evictions) == 2


@pytest.mark.parametrize("pods", [1, 2])
def test_two_controllers_at_once_stop_no_more_than_one_would(site, pods):
    """As during a rollout. Each of four cards has a small job, so every card would do, and one stop frees it."""
    for name in ("room-2", "room-3"):
        site.add_node(name, cards=1)
    site.add_teams(vision=1)
    small = site.scatter("vision", [f"room-{number}" for number in range(4)])
    before = site.placed_pods()
    with run_controller(site.cluster, site.server, log="second.log") as second:
        urgent = site.submit("vision", WHOLE, pods=pods, labels=URGENT)
        site.wait_until_placed(urgent, pods)
        for job in small:
            site.wait_until_placed(job)
        site.comes_to_rest()
    assert all(
        "the hold on room-" in each.log and '"level":"error"' not in each.log for each in (site.controller, second)
    )
    after = site.placed_pods()
    stopped = [pod for name, pod in before.items() if name not in after]
    cleared = [pod for pod in after.values() if app_of(pod) == urgent]
    assert sorted(pod["spec"]["nodeName"] for pod in stopped) == sorted(pod["spec"]["nodeName"] for pod in cleared)
    assert len(site.events("vision", "MakingRoom")) == pods


def test_a_hold_goes_when_its_job_does(site):
    site.add_teams(vision=1)
    small = site.scatter("vision", ["room-0", "room-1"])
    urgent = site.submit("vision", WHOLE, labels=URGENT)
    (hold,) = eventually(site.holds, interval=0.05)
    assert [(each["kind"], each["name"]) for each in hold["metadata"]["ownerReferences"]] == [
        ("ServiceAccount", "controller")
    ]
    site.end(urgent)
    site.comes_to_rest()
    for job in small:
        site.wait_until_placed(job)


def test_a_pod_that_is_preempted_behind_its_gate_starts_later(site):
    """A check keeps it there. In a busy cluster, it is enough that an urgent job comes a moment after it."""
    check = {"apiVersion": API, "kind": "AdmissionCheck", "metadata": {"name": "slow"}}
    site.add_teams(vision=1)
    with site.cluster.temporary(check | {"spec": {"controllerName": "example.com/slow"}}):
        active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
        status = {"conditions": [active | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
        site.cluster.patch(site.cluster.get(check), {"status": status}, "status")
        rule = {"admissionChecksStrategy": {"admissionChecks": [{"name": "slow"}]}}
        site.cluster.patch(site.queue("vision"), {"spec": rule})
        service = site.submit("vision", WHOLE, kind="Deployment")
        eventually(lambda: any(map(is_reserved, site.workloads(service))))
        urgent = site.submit("vision", WHOLE, pods=2, labels=URGENT)
        eventually(lambda: any(map(is_reserved, site.workloads(urgent))))
        eventually(lambda: "its Pod outlived a preemption" in site.controller.log)
        site.cluster.patch(site.queue("vision"), {"spec": {"admissionChecksStrategy": None}})
    site.end(urgent)
    site.wait_until_placed(service)
