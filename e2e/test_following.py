"""One long, seeded run with Kueue and the scheduler: the cluster keeps changing while jobs keep coming.

After each change has settled, the quotas are what `slicetoll queues` would print, each waiting Workload is what a new
one would be, and every job that was placed still is. Preemption is off, so an eviction could only be our doing.
test_full_cluster.py has it on.
"""

import copy
import itertools
import random

import pytest
import yaml

from admission.inventory.queues import read_groups
from admission.inventory.terms import CAPS
from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.doctor import doctor
from e2e.harness.gpus import A100, H100, dra_node
from e2e.harness.kueue import API, QUOTA
from e2e.harness.pods import live_pods
from e2e.quota import is_admitted, why_waiting
from e2e.teams import SETTINGS, let_shares_settle, running
from e2e.test_queues_dra import ABOUT_QUEUES
from handlers.kube.names import RESERVATION
from tests.support.workloads import make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

SEED, ROUNDS = 21, 2
REQUESTS = ["1g.5gb", "1g.10gb", "1g.10gb.me", "3g.20gb", "3g.40gb", "7g.40gb", "7g.80gb", {"7g.80gb": 3}]
SOME_CAPS = ["7g.80gb=0", "7g.80gb=1, 1g.10gb+me=1", "3g.40gb=1, 1g.5gb=0"]


class Site:
    def __init__(self, cluster, server, controller, stack):
        self.cluster, self.controller, self.stack = cluster, controller, stack
        self.config, self.random, self.numbers = (
            f"--config={server.settings_file}",
            random.Random(SEED),
            itertools.count(),
        )
        self.nodes, self.cordoned, self.shares, self.jobs = {}, set(), {}, []
        self.admitted, self.compared, self.recounted = {}, 0, set()

    def add_node(self, model=None, cards=None):
        name, cards = f"following-{next(self.numbers)}", cards or self.random.randint(1, 3)
        model = model or self.random.choice([A100, H100])
        self.nodes[name] = model.gb * cards
        self.stack.enter_context(self.cluster.temporary(*dra_node(name, model, cards)))
        return name

    def remove_node(self):
        name = self.spare_node()
        pods = self.cluster.list("Pod", fieldSelector=f"spec.nodeName={name}")
        for job in [j for j in self.jobs if any(j["metadata"]["uid"] in str(pod["metadata"]) for pod in pods)]:
            self.end(job)
        self.cluster.delete(self.cluster.get("Node", name))
        del self.nodes[name]

    def cordon(self, name=None):
        self.cordoned.add(name := name or self.spare_node())
        self.cluster.patch(self.cluster.get("Node", name), {"spec": {"unschedulable": True}})

    def uncordon(self):
        while self.cordoned:
            self.cluster.patch(self.cluster.get("Node", self.cordoned.pop()), {"spec": {"unschedulable": None}})

    def spare_node(self):
        """`queues` prints nothing for a cluster with no usable card, so one Node always stays."""
        if len(self.nodes) - len(self.cordoned) < 2:
            self.add_node()
        return self.random.choice(sorted(self.nodes.keys() - self.cordoned))

    def add_team(self, has_job=True):
        team = f"following-team-{next(self.numbers)}"
        self.stack.callback(self.cluster.delete, self.cluster.ensure_namespace(team))
        if has_job:
            self.submit(team)  # before its queue
        self.change_share(team)
        return team

    def change_share(self, team=None):
        """As a deploy tool would."""
        team = team or self.random.choice(sorted(self.shares))
        self.shares[team] = self.random.choice([n for n in (1, 2, 5) if n != self.shares.get(team)])
        for obj in self.printed("--follow", f"--team={team}={self.shares[team]}"):
            obj["spec"].pop("preemption", None)
            self.stack.callback(self.cluster.delete, self.cluster.apply(obj, force="false"))

    def remove_team(self):
        del self.shares[team := self.random.choice(sorted(self.shares))]
        for job in [job for job in self.jobs if job["metadata"]["namespace"] == team]:
            self.end(job)
        self.cluster.delete(self.cluster.get("ClusterQueue", team))

    def change_caps(self):
        for team in self.shares:
            queue = self.cluster.get("ClusterQueue", team)
            caps = None if CAPS in queue["metadata"]["annotations"] else self.random.choice(SOME_CAPS)
            self.cluster.patch(queue, {"metadata": {"annotations": {CAPS: caps}}})

    def kill_controller(self):
        """In the middle of one change, and it misses another."""
        self.add_node()
        self.controller.kill()
        self.change_caps()
        self.submit()
        self.controller.start()

    def submit(self, team=None, asks=None, pods=None):
        pod, name = template(asks or self.random.choice(REQUESTS)), f"job-{next(self.numbers)}"
        job = make("Job", pod, "gpu", name, parallelism=pods or self.random.randint(1, 3))
        self.jobs.append(self.cluster.create(job, team or self.random.choice(sorted(self.shares))))
        return self.jobs[-1]

    def end(self, job):
        self.jobs.remove(job)
        self.cluster.delete(job)
        for pod in self.pods_of(job):
            self.cluster.delete(pod, gracePeriodSeconds=0)  # no kubelet would confirm it

    def pods_of(self, job):
        meta = job["metadata"]
        return [
            pod
            for pod in live_pods(self.cluster, meta["namespace"])
            if pod["metadata"]["labels"]["job-name"] == meta["name"]
        ]

    def placed(self, job):
        return [pod["spec"]["nodeName"] for pod in self.pods_of(job) if pod["spec"].get("nodeName")]

    def printed(self, *flags):
        text = run(self.cluster.kubeconfig, "queues", *flags, self.config).stdout
        return [*yaml.load_all(text, yaml.CSafeLoader)]

    def settle(self):
        eventually(self.quotas_are_right, interval=0.5)
        eventually(self.workloads_are_right, interval=0.5)

    def clear(self):
        for job in [*self.jobs]:
            self.end(job)

    def quotas_are_right(self):
        let_shares_settle(self.cluster, self.shares)
        stored = {
            team: self.cluster.get("ClusterQueue", team)["spec"].get("resourceGroups", []) for team in self.shares
        }
        flavors = [quotas for groups in stored.values() for group in read_groups(groups) for _, quotas in group]
        usable = sum(gb for name, gb in self.nodes.items() if name not in self.cordoned)
        on_cordoned = (job for job in self.jobs for node in self.placed(job) if node in self.cordoned)
        stranded = sum(
            int(job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"][QUOTA]) for job in on_cordoned
        )
        assert sum(quotas[QUOTA].nominal for quotas in flavors) == usable + stranded
        if stranded:
            return True  # who holds how much then depends on what runs, which `queues` does not read
        for obj in self.printed(*(f"--team={team}={share}" for team, share in self.shares.items())):
            if obj["kind"] == "ClusterQueue":
                assert read_groups(stored[obj["metadata"]["name"]]) == read_groups(obj["spec"]["resourceGroups"])
            elif obj["kind"] == "ResourceFlavor":
                assert {key: value for key, value in self.cluster.get(obj)["spec"].items() if value} == obj["spec"]
        return True

    def workloads_are_right(self):
        workloads = {w["metadata"]["ownerReferences"][0]["uid"]: w for w in self.cluster.list("Workload")}
        for job in self.jobs:
            workload = workloads.get(uid := job["metadata"]["uid"])
            assert workload
            now = workload["metadata"]["uid"], workload["spec"]["podSets"], workload.get("status", {}).get("admission")
            if self.admitted.get(uid, now) != now:
                pytest.fail(f"{job['metadata']['name']} was disturbed: {workload}")  # which no waiting can mend
            if now[2]:
                if len(self.placed(job)) == job["spec"]["parallelism"]:
                    self.admitted[uid] = now
                continue
            assert counted(workload) == counted(self.cluster.create(fresh(workload, job), dry_run=True))
            self.compared += 1
            if workload["metadata"]["generation"] > 1:
                self.recounted.add(uid)
        return True


def fresh(workload, job):
    """What Kueue would send if the job were submitted now."""
    metadata = {key: workload["metadata"][key] for key in ("namespace", "labels", "ownerReferences")}
    spec = copy.deepcopy(workload["spec"])
    spec["podSets"][0]["template"] = job["spec"]["template"]
    return {"apiVersion": API, "kind": "Workload", "metadata": metadata | {"name": "fresh"}, "spec": spec}


def counted(workload):
    return workload["spec"]["podSets"][0]["template"]["spec"], workload["metadata"].get("annotations", {}).get(
        RESERVATION
    )


@pytest.fixture
def site(cluster, slicetoll):
    with running(Site, cluster, slicetoll) as made:
        yield made


def test_quotas_and_waiting_jobs_follow_the_cluster(cluster, site):
    drained, kept = site.add_node(H100, 2), site.add_node(H100, 2)
    team = site.add_team(has_job=False)
    site.settle()
    site.cordon(drained)
    site.settle()
    one = site.submit(team, "7g.80gb", 2)
    eventually(lambda: is_admitted(cluster, one))
    other = site.submit(team, "7g.80gb", 2)
    why_waiting(cluster, other)
    eventually(lambda: site.placed(one) == [kept] * 2)
    assert not site.pods_of(other)
    site.uncordon()
    eventually(lambda: site.placed(other) == [drained] * 2)

    site.add_team()
    changes = [site.add_node, site.remove_node, site.cordon, site.uncordon, site.kill_controller]
    changes += [site.add_team, site.remove_team, site.change_share, site.change_caps]
    for _ in range(ROUNDS):
        for change in site.random.sample(changes, len(changes)):
            print(change.__name__)
            site.submit()
            change()
            site.submit()
            site.settle()
            if len(site.jobs) > 12:
                site.end(site.jobs[0])
        report = doctor(cluster, SETTINGS)
        assert not [report[check] for check in ABOUT_QUEUES if "FAULT" in report.get(check, "")]
    print(f"{len(site.admitted)} admitted, {site.compared} comparisons, {len(site.recounted)} counted again")
    assert min(len(site.admitted), len(site.recounted)) >= 5, "the run has shown too little"
    assert '"level":"error"' not in site.controller.log
