"""A request by memory pays for the slice that it gets: Kueue and kube-scheduler themselves, on two GPU models."""

import asyncio
from contextlib import AsyncExitStack, ExitStack

import pytest

from admission.cluster.client import connect
from admission.cluster.quotas import WatchedQuotas
from e2e.harness import eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, COMPUTE, H100, PAIRS, Model, devices_of, gpu_nodes, gpu_queue, resource_groups
from e2e.harness.kueue import API
from e2e.quota import condition, reserved, why_waiting, workload_of
from tests.support.workloads import ELASTIC, MEM, make, template

MEMORY = "slicetoll.io/gpu-memory"
A100_80 = Model("a100-80", "NVIDIA-A100-SXM4-80GB", "a100-80gb", 80, 80384)
"""It has the H100's profiles, with less memory."""
MODELS = (A100, H100, A100_80)
SETTINGS = {"backend": "dra", "gpus": {"models": {model.product: model.card for model in MODELS}}}
POLICY = {"flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}, "preemption": {"reclaimWithinCohort": "Any"}}


@pytest.fixture(scope="module")
def server(cluster, kueue, slicetoll):
    """The controller has summed up the Nodes, and is down."""
    with gpu_nodes(cluster, MODELS, cards=4), slicetoll(SETTINGS) as server:
        with run_controller(cluster, server):
            for model in MODELS:
                eventually(lambda m=model: "slicetoll.io/nodes" in str(cluster.get("ResourceFlavor", m.flavor)))
        yield server


class Teams:
    """The queues of one cohort, in one namespace."""

    def __init__(self, cluster, namespace, stack):
        self.cluster, self.namespace, self._stack = cluster, namespace, stack

    def queue(self, cards, name="queue", **spec):
        quotas = {model: model.quota(count) for model, count in cards.items()}
        made = gpu_queue(self.cluster, self.namespace, quotas, name, cohortName=self.namespace, **POLICY, **spec)
        queue = self._stack.enter_context(made)
        eventually(lambda: condition(self.cluster.get(queue), "Active").get("status") == str("stopPolicy" not in spec))
        return queue

    def submit(self, kind, asks, pods=1, queue="queue", name="work", **more):
        sizes = {
            "Job": {"parallelism": pods},
            "Deployment": {"replicas": pods},
            "StatefulSet": {"replicas": pods, "podManagementPolicy": "Parallel"},
        }
        manifest = make(kind, template(asks), queue, name, **sizes.get(kind, {}), **more)
        return self.cluster.create(manifest, self.namespace)

    def placed(self, count, name="work"):
        """The Node and the profile of each Pod, once so many are bound."""

        def find():
            pods = [pod for pod in self.cluster.list("Pod", self.namespace) if pod["metadata"]["name"].startswith(name)]
            return sum("nodeName" in pod["spec"] for pod in pods) == count and pods

        bound = (pod for pod in eventually(find) if "nodeName" in pod["spec"])
        return sorted((pod["spec"]["nodeName"], devices_of(self.cluster, pod)[0].split("-")[3]) for pod in bound)

    def holds(self, queue, wanted):
        def check():
            assert reserved(self.cluster, queue) == wanted
            return True

        eventually(check)

    def evicted(self):
        return [each for each in self.cluster.list("Workload", self.namespace) if condition(each, "Evicted")]

    def clear(self):
        for kind in ("Job", "Deployment", "StatefulSet"):
            for obj in self.cluster.list(kind, self.namespace):
                self.cluster.delete(obj)
        for pod in self.cluster.list("Pod", self.namespace):
            self.cluster.delete(pod, gracePeriodSeconds=0)


@pytest.fixture
def teams(cluster, namespace, server):
    with ExitStack() as stack:
        made = Teams(cluster, namespace, stack)
        yield made
        made.clear()


def halves(count):
    return {MEM: 40 * count, COMPUTE: 3 * count, PAIRS: count}


@pytest.mark.parametrize(("kind", "pods"), [("Job", 4), ("Deployment", 4), ("StatefulSet", 4), ("Pod", 1)])
def test_a_second_model_does_not_raise_the_compute(teams, kind, pods):
    queue = teams.queue({A100: 2, H100: 4})
    teams.submit(kind, {MEMORY: "30Gi"}, pods)
    assert teams.placed(pods) == [("h100-0", "3g40gb")] * pods
    teams.holds(queue, {"h100": halves(pods)})


@pytest.mark.parametrize("kind", ["Job", "Deployment", "StatefulSet"])
@pytest.mark.parametrize(("own", "other", "gb"), [(A100, H100, 5), (H100, A100, 10)], ids=["a100", "h100"])
def test_each_model_costs_its_own_gb_and_own_quota_comes_before_borrowing(teams, kind, own, other, gb):
    teams.queue({other: 2, own: 0}, "lender")
    queue = teams.queue({other: 0, own: 1})
    teams.submit(kind, {MEMORY: "4Gi"}, 2)
    assert teams.placed(2) == [(f"{own.flavor}-0", f"1g{gb}gb")] * 2
    teams.holds(queue, {own.flavor: {MEM: 2 * gb, COMPUTE: 2}})


def test_a_burst_of_pods_fills_the_teams_own_quota_in_both_flavors_and_then_borrows(teams):
    teams.queue({H100: 3, A100: 0}, "lender")
    queue = teams.queue({H100: 1, A100: 2})
    teams.submit("Deployment", {MEMORY: "30Gi"}, 5)
    assert teams.placed(5) == [("a100-0", "7g40gb")] * 2 + [("h100-0", "3g40gb")] * 3
    teams.holds(queue, {"h100": halves(3), "a100": A100.quota(2)})


def test_another_replica_counts_a_pick_that_the_queues_status_does_not_show(cluster, teams):
    name = teams.queue({H100: 1, A100: 1}, stopPolicy="Hold")["metadata"]["name"]

    async def replica():
        async with connect(cluster.kubeconfig) as api, AsyncExitStack() as stack:
            quotas = WatchedQuotas(api)
            for reflector in quotas.reflectors:
                await stack.enter_async_context(reflector.running())
            loop = asyncio.get_running_loop()

            async def expected_gb():
                return quotas.around(name).usage(name, (H100.flavor, MEM)) // 1000

            def submit_and_see():
                eventually(lambda: all(reflector.current for reflector in quotas.reflectors))
                teams.submit("Job", {MEMORY: "30Gi"})
                return eventually(lambda: asyncio.run_coroutine_threadsafe(expected_gb(), loop).result())

            return await asyncio.to_thread(submit_and_see)

    assert asyncio.run(replica()) == 40


def test_quota_that_a_cohort_holds_is_found(cluster, namespace, teams):
    spec = {"resourceGroups": resource_groups({A100: A100.quota(1)})}
    with cluster.temporary({"apiVersion": API, "kind": "Cohort", "metadata": {"name": namespace}, "spec": spec}):
        queue = teams.queue({H100: 0, A100: 0})
        teams.submit("Job", {MEMORY: "30Gi"})
        assert teams.placed(1) == [("a100-0", "7g40gb")]
        teams.holds(queue, {"a100": A100.quota(1)})


def test_nobody_is_preempted_while_another_model_has_room_and_then_own_quota_is_reclaimed(teams):
    other = teams.queue({H100: 0, A100: 1}, "other")
    queue = teams.queue({H100: 1, A100: 0})
    teams.submit("Job", "7g.80gb", queue="other", name="borrower")
    teams.holds(other, {"h100": H100.quota(1)})
    teams.submit("Job", {MEMORY: "30Gi"})
    assert teams.placed(1) == [("a100-0", "7g40gb")]
    assert teams.evicted() == []
    teams.submit("Job", {MEMORY: "30Gi"}, name="second")
    teams.holds(queue, {"h100": halves(1), "a100": A100.quota(1)})


def test_as_many_waiting_jobs_move_as_the_other_model_has_room_for(cluster, teams, server):
    queue = teams.queue({H100: 1, A100: 1})
    teams.submit("Job", "7g.80gb", name="on-h100")
    on_a100 = teams.submit("Job", "7g.40gb", name="on-a100")
    teams.holds(queue, {"h100": H100.quota(1), "a100": A100.quota(1)})
    jobs = [teams.submit("Job", {MEMORY: "30Gi"}, name=f"work-{number}") for number in range(3)]
    why_waiting(cluster, jobs[0])
    workload_of(cluster, jobs[-1])
    with run_controller(cluster, server):
        cluster.delete(on_a100)
        assert teams.placed(1) == [("a100-0", "7g40gb")]
    teams.holds(queue, {"h100": H100.quota(1), "a100": A100.quota(1)})
    assert sorted(workload_of(cluster, job)["metadata"]["generation"] for job in jobs) == [1, 1, 2]


def test_an_elastic_job_grows_in_its_flavor_though_a_cheaper_one_has_room(cluster, teams):
    queue = teams.queue({H100: 1, A100: 3})
    blocker = teams.submit("Job", "7g.80gb", name="blocker")
    teams.holds(queue, {"h100": H100.quota(1)})
    job = teams.submit("Job", {MEMORY: "30Gi"}, annotations={ELASTIC: "true"}, completions=9)
    teams.placed(1)
    cluster.delete(blocker)
    teams.holds(queue, {"a100": A100.quota(1)})
    cluster.patch(job, {"spec": {"parallelism": 2}})
    assert teams.placed(2) == [("a100-0", "7g40gb")] * 2
    teams.holds(queue, {"a100": A100.quota(2)})


@pytest.mark.parametrize("kind", ["Job", "Pod"])
@pytest.mark.parametrize(
    ("own", "profile", "price"), [(H100, "3g40gb", halves(1)), (A100_80, "7g80gb", A100_80.quota(1))], ids=["h", "a"]
)
def test_a_profile_that_is_too_small_on_one_model_is_taken_only_on_the_other(teams, kind, own, profile, price):
    queue = teams.queue({A100_80: 0, H100: 0} | {own: 1})
    teams.submit(kind, {MEMORY: "39.4Gi"})
    assert teams.placed(1) == [(f"{own.flavor}-0", profile)]
    teams.holds(queue, {own.flavor: price})
