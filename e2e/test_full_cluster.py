"""One long, seeded run on a cluster that is kept full, with borrowers, a Deployment, and preemption on.

The test knows which Nodes are in service, and judges by the Pods alone. Every slice is half a card, so that the free
room is a number. After each change, and again after each new job, everything comes to rest, and then:

- no job that was stopped could go on running, or freed only a Node that is out of service, or was within its floor;
- every admitted job runs, and no waiting job has room.

Now and then a job asks for a whole card while the free halves are scattered, and exactly one other job must move.
"""

import os
import random
from collections import Counter

import pytest

from admission.inventory.clearings import MOVABLE
from e2e.harness import eventually
from e2e.harness.gpus import A100, H100, devices_of
from e2e.teams import Teams, app_of, is_reserved, running, workload_app

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

SEED, ROUNDS = int(os.environ.get("SLICETOLL_E2E_SEED", "27")), 2
HALF = {H100: "3g.40gb", A100: "3g.20gb"}
POOL = {"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}
SICK = {"key": "nvidia.com/gpu-xid-error", "value": "true", "effect": "NoSchedule"}
BATCH, REPLICAS = ("research", "vision", "speech"), 2
STILL_FOR = 8
"""Looks in a row that find nothing new. Kueue takes a second to act on a change of quota."""


class FullCluster(Teams):
    def __init__(self, *args):
        super().__init__(*args)
        self.random = random.Random(SEED)
        self.models, self.out, self.jobs, self.before = {}, set(), {}, {}
        self.stops, self.moves, self.service = 0, 0, None

    # The changes.

    def add_a_node(self, model=H100, is_tainted=False):
        """It joins before it has the taint of its pool."""
        name = f"full-{next(self.numbers)}"
        self.models[name] = model
        self.add_node(name, model, self.random.randint(1, 2) if self.service else 2, [POOL] if is_tainted else [])
        if not is_tainted:
            self.rest()
            self.edit_node(name, taints=[POOL])

    def add_a_model(self):
        self.add_a_node(A100, is_tainted=True)
        eventually(lambda: any(self.gb(A100)))
        for _ in range(3):
            self.submit_batch(A100)

    def cordon(self):
        name = self.take_out()
        self.edit_node(name, unschedulable=True)
        return name

    def quarantine(self):
        self.edit_node(self.take_out(), taints=[POOL, SICK])

    def drain(self):
        name = self.cordon()
        self.rest()
        for pod in self.placed_pods().values():
            if pod["spec"]["nodeName"] == name:
                self.before.pop(pod["metadata"]["name"], None)
                if self.jobs.get(app_of(pod), (0, 1))[1] > 1:
                    self.finish(app_of(pod))  # its other Pod would hold quota for this one
                self.cluster.delete(pod)

    def mend(self):
        while self.out:
            self.edit_node(self.out.pop(), unschedulable=None, taints=[POOL])

    def restart_driver(self):
        """Its ResourceSlices all go, the controller restarts, and they come back Node by Node.

        Meanwhile a team that runs nothing asks for its share.
        """
        for each in (each for slices in self.slices.values() for each in slices):
            self.cluster.delete(each)
        self.restart_controller()
        first, *others = self.slices.values()
        for each in first:
            self.cluster.create(each)
        self.jobs[visitor := self.submit("notebooks", HALF[H100], tolerations=[POOL])] = H100, 1
        self.look_until_still()
        for each in (each for slices in others for each in slices):
            self.cluster.create(each)
        self.rest()
        self.finish(visitor)

    def restart_controller(self):
        self.controller.kill()
        starts = self.controller.log.count('"started"')
        self.controller.start()
        eventually(lambda: self.controller.log.count('"started"') > starts)

    def scale_shares(self):
        """One team after another, and to the same proportions, so that nobody has cause to be stopped."""
        for team in BATCH:  # so that whoever gains has a job to preempt with
            self.submit_batch(team=team)
        self.rest()
        stops = self.stops
        for team in reversed(self.namespaces):
            share = self.queue(team)["metadata"]["annotations"]["slicetoll.io/share"]
            self.annotate(team, share=f"{share}0")
            self.rest()
        self.let_shares_settle()
        self.rest()
        assert self.stops == stops, "a half-finished edit has stopped jobs"

    def change_a_share(self):
        team = self.random.choice(BATCH)
        share = self.queue(team)["metadata"]["annotations"]["slicetoll.io/share"]
        self.annotate(team, share=str(int(share) * 3))
        self.rest()
        self.let_shares_settle()

    def end_a_job(self):
        """One on a Node that is out of service, if there is any."""
        pods = [pod for pod in self.placed_pods().values() if app_of(pod) in self.jobs]
        stranded = [pod for pod in pods if pod["spec"]["nodeName"] in self.out]
        self.finish(self.random.choice(sorted({app_of(pod) for pod in stranded or pods})))

    def ask_for_a_whole_card(self):
        """While the free halves are on different cards. Every batch job may move, and the service may not."""
        for job in self.jobs.keys() - self.placed().keys():
            self.finish(job)
        self.rest()
        if not self.scatter_two_halves():
            return
        for job in self.jobs:
            found = self.cluster.get("Job", job, self.namespaces[job.rpartition("-")[0]])
            self.cluster.patch(found, {"metadata": {"annotations": {MOVABLE: "true"}}})
        before, whole = self.placed_pods(), self.submit("notebooks", "7g.80gb", tolerations=[POOL])
        eventually(lambda: self.cluster.list("ResourceClaim", "kueue-system"), interval=0.1)
        self.restart_controller()
        self.wait_until_placed(whole)
        eventually(lambda: self.placed() - Counter([whole]) == Counter(map(app_of, before.values())), interval=0.2)
        (moved,) = {app_of(pod) for name, pod in before.items() if name not in self.placed_pods()}
        assert moved != self.service
        self.moves += 1
        self.end(whole)
        self.before = self.placed_pods()

    def scatter_two_halves(self):
        """End jobs until no H100 in service is empty, and two are half free beside a job that was never stopped."""
        stopped = {workload_app(each) for each in self.workloads() if "Evicted" in str(each["status"])}
        cards = {
            (n, f"gpu-{i}"): []
            for n in self.slices
            if self.models[n] is H100 and n not in self.out
            for i in range(len(self.slices[n]))
        }
        for pod in self.placed_pods().values():
            cards.get((pod["spec"]["nodeName"], devices_of(self.cluster, pod)[0][:5]), []).append(app_of(pod))
        single = {job for job, (_, pods) in self.jobs.items() if pods == 1}
        shared = [jobs for jobs in cards.values() if len(jobs) == 2 and single & {*jobs}]
        shared.sort(key=lambda jobs: not ({*jobs} <= single and {*jobs} - stopped))
        if not all(cards.values()) or len(shared) < 2 or not ({*shared[0]} <= single and {*shared[0]} - stopped):
            return False
        self.finish(max(shared[0], key=stopped.__contains__))
        self.finish(min(single & {*shared[1]}))
        return True

    def take_out(self):
        """Two Nodes of H100s stay, so that the floor can be met."""
        while len(usable := sorted(n for n, model in self.models.items() if model is H100 and n not in self.out)) < 3:
            self.add_a_node()
        self.out.add(name := self.random.choice(usable))
        return name

    def submit_batch(self, model=H100, team=None):
        """For the team that runs the least, which is the likeliest to reclaim."""
        running = Counter(name.partition("-")[0] for name in self.placed().elements())
        team, pods = team or min(BATCH, key=running.__getitem__), self.random.choice([1, 1, 2])
        self.jobs[self.submit(team, HALF[model], pods, tolerations=[POOL])] = model, pods

    def finish(self, job):
        del self.jobs[job]
        self.before = {name: pod for name, pod in self.before.items() if app_of(pod) != job}
        self.end(job)

    # The judging.

    def free(self, pods):
        """By model, the halves of cards in service that nobody holds."""
        room = Counter()
        for name, model in self.models.items():
            if name not in self.out:
                room[model] += 2 * len(self.slices[name]) - sum(
                    pod["spec"]["nodeName"] == name for pod in pods.values()
                )
        return room

    def look_until_still(self):
        looks = []

        def is_still():
            queues = [self.queue(team)["metadata"]["generation"] for team in self.namespaces]
            pods = [(pod["metadata"]["name"], pod["spec"].get("nodeName")) for pod in self.pods()]
            looks.append((queues, pods, [(w["metadata"]["uid"], is_reserved(w)) for w in self.workloads()]))
            return looks[-STILL_FOR:] == looks[-1:] * STILL_FOR

        eventually(is_still, interval=0.25)

    def rest(self):
        def is_at_rest():
            self.look_until_still()
            pods = self.placed_pods()
            self.judge_stops(pods)
            placed, free = Counter(map(app_of, pods.values())), self.free(pods)
            admitted = {workload_app(each) for each in self.workloads() if is_reserved(each)}
            for job, (model, size) in self.jobs.items():
                assert placed[job] == size or job not in admitted, f"{job} is admitted, and does not run"
                assert job in admitted or size > free[model], f"{job} waits beside {free[model]} free slices"
            assert not self.service or placed[self.service] == REPLICAS
            return True

        eventually(is_at_rest, timeout=90)
        self.judge_stops(pods := self.placed_pods())
        self.stops += len({app_of(pod) for name, pod in self.before.items() if name not in pods})
        self.before = pods

    def judge_stops(self, pods):
        """No waiting can mend these."""
        placed, free = Counter(map(app_of, pods.values())), self.free(pods)
        stopped = [pod for name, pod in self.before.items() if name not in pods]
        for job in {*map(app_of, stopped)}:
            nodes = {pod["spec"]["nodeName"] for pod in stopped if app_of(pod) == job}
            if job == self.service:
                pytest.fail("the Deployment lost a Pod, though it is within its floor")
            if nodes <= self.out:
                pytest.fail(f"{job} was stopped on {nodes}, which frees nothing usable")
            model, size = self.jobs[job]
            if placed[job] or (size <= free[model] and not self.is_anyone_starting()):
                pytest.fail(f"{job} was stopped, though the cards have room for it")

    def is_anyone_starting(self):
        placed = self.placed()
        return any(is_reserved(each) and not placed[workload_app(each)] for each in self.workloads())


@pytest.fixture
def site(cluster, slicetoll):
    with running(FullCluster, cluster, slicetoll) as made:
        yield made


def test_on_a_full_cluster_only_the_cards_ever_stop_a_job(site):
    for _ in range(3):
        site.add_a_node(is_tainted=True)
    site.add_teams(serving=1, notebooks=2, research=2, vision=1, speech=1)
    site.annotate("serving", min=f"0, {H100.product}={40 * REPLICAS}")
    site.service = site.start("serving", HALF[H100], REPLICAS, kind="Deployment", tolerations=[POOL])
    site.let_shares_settle()
    for _ in range(9):
        site.submit_batch(team="research")
    site.rest()

    changes = [site.add_a_node, site.cordon, site.quarantine, site.drain, site.mend, site.restart_driver]
    changes += [site.restart_controller, site.scale_shares, site.change_a_share, site.end_a_job, site.end_a_job]
    changes += [site.ask_for_a_whole_card]
    for number in range(ROUNDS):
        due = changes if number else [*changes, site.add_a_model]
        for change in site.random.sample(due, len(due)):
            print(change.__name__, site.gb(), site.out)
            change()
            site.rest()
            site.submit_batch()
            while len(site.jobs) < len(site.before) / 1.2 + 3:  # so that it stays full, and someone always waits
                site.submit_batch(team=site.random.choice(BATCH))
            site.rest()
    print(f"{site.stops} jobs were preempted, and {site.moves} moved")
    assert site.stops >= 3, "the run has shown too little"
    assert site.moves, "no room was ever made"
    assert '"level":"error"' not in site.controller.log
