"""When a job starts and what would start instead, checked by submitting that. With the real Kueue and scheduler."""

import json
import re
import shlex
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.pods import live_pods
from e2e.teams import Teams, app_of, running

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

ROLE = Path(__file__).parents[1] / "config/rbac/tenant.yaml"
LIMIT = "kueue.x-k8s.io/max-exec-time-seconds"


class Asking(Teams):
    def says(self, job, *parts, kind="job", kubeconfig=None):
        def check():
            where = f"{kind}/{job}", "-n", self.namespaces[job.rpartition("-")[0]]
            said = run(kubeconfig or self.cluster.kubeconfig, "explain", *where, self.config).stdout
            assert all(part in said for part in parts), said
            return said

        return eventually(check, timeout=30, interval=0.5)

    def waiting(self, team, *asks, **more):
        self.wait_until_refused(name := self.submit(team, *asks, **more))
        return name

    @contextmanager
    def tenant(self, team):
        namespace = self.namespaces[team]
        kubeconfig = self.cluster.kubeconfig_for(namespace, "member")
        self.cluster.kubectl(
            "config", f"--kubeconfig={kubeconfig}", "set-context", "--current", "--namespace", namespace
        )
        objects = [*yaml.safe_load_all(ROLE.read_text().replace("my-team", namespace))]
        for subject in (each for obj in objects for each in obj.get("subjects", ())):
            subject["name"] = f"system:serviceaccounts:{namespace}"
        with self.cluster.temporary(*objects):
            yield kubeconfig


@pytest.fixture
def site(cluster, slicetoll):
    with running(Asking, cluster, slicetoll) as made:
        for name in ("outlook-0", "outlook-1"):
            made.add_node(name, cards=1)
        made.add_teams(vision=1, speech=1)
        yield made


def options(said, after="start now"):
    (line,) = (each for each in said.splitlines() if after in each)
    return [(int(pods), profile) for pods, profile in re.findall(r"(\d+) Pods? with (\dg\.\d+gb)", line)]


def test_what_would_start_now_does_and_one_more_pod_does_not(site):
    site.start("speech", "4g.40gb"), site.start("vision", "4g.40gb"), site.start("vision", "1g.10gb")
    job = site.waiting("vision", "3g.40gb", pods=4)
    found = options(site.says(job, "It is number 1 of 1 in line.", "would start now"))
    assert options(site.says(site.waiting("vision", "4g.40gb", 4), "can ever give", "would start now")) == found
    assert found == [(1, "3g.40gb"), (4, "1g.10gb")]
    for pods, profile in found:
        site.end(site.start("vision", profile, pods))
    site.waiting("vision", "3g.40gb", 2), site.waiting("vision", "1g.20gb", 4)


def test_quota_alone_does_not_make_an_option(site):
    for node in site.slices:
        site.start("vision", "1g.10gb", node=node)
    job = site.waiting("vision", "7g.80gb", pods=2)
    assert options(site.says(job, "would start now")) == [(2, "3g.40gb")]
    site.start("vision", "3g.40gb", 2)


def test_cpu_is_named_and_limits_the_pods(site):
    cpus = int(site.cluster.get("Node", "outlook-0")["status"]["allocatable"]["cpu"])
    site.start("speech", "1g.10gb", cpu=cpus * 3 // 4)
    job = site.waiting("vision", "1g.10gb", pods=2, cpu=cpus * 3 // 4)
    said = site.says(job, f"is short of {cpus // 4} of cpu", "would start now")
    assert (options(said), "short of 10 GB" in said) == ([(1, "1g.10gb")], False)
    site.start("vision", "1g.10gb", cpu=cpus * 3 // 4)


def test_its_place_in_line_and_the_latest_start(site):
    site.start("speech", "7g.80gb")
    first = site.start("vision", "7g.80gb", labels={LIMIT: "3600"})
    second = site.waiting("vision", "7g.80gb")
    site.cluster.patch(
        site.cluster.get("Job", second, site.namespaces["vision"]), {"spec": {"activeDeadlineSeconds": 1800}}
    )
    made = datetime.fromisoformat(site.workloads(second)[0]["metadata"]["creationTimestamp"])
    eventually(lambda: datetime.now(UTC) - made > timedelta(seconds=1))  # within one second, Kueue goes by UID
    third = site.waiting("vision", "4g.40gb")
    site.says(second, "number 1 of 2", "its quota in 1 h 0 min at the latest", "Not even one Pod")
    site.says(third, "number 2 of 2", "its quota in 1 h 30 min at the latest")
    with site.tenant("vision") as tenant:
        site.says(third, "number 2 of 2 in line from this namespace", "in 1 h 30 min", kubeconfig=tenant)
    site.end(first), site.wait_until_placed(second)
    assert "at the latest" not in site.says(site.waiting("speech", "7g.80gb", 2), "number 1 of 1")


def test_the_cards_are_read_only_where_quota_is_left(site):
    site.start("speech", "7g.80gb")
    first, job = site.start("vision", "4g.40gb"), site.waiting("vision", "7g.80gb")
    rules = [{"apiGroups": ["kueue.x-k8s.io", "batch"], "resources": ["*"], "verbs": ["get", "list"]}]
    namespace = site.namespaces["vision"]
    without_nodes = site.cluster.kubeconfig_for(namespace, "without-nodes", rules)

    def explained():
        return run(without_nodes, "explain", f"job/{job}", "-n", namespace, site.config)

    assert "list nodes" in explained().stderr
    site.start("vision", "3g.40gb")
    site.says(job, "Not even one Pod", first, kubeconfig=without_nodes)
    assert "list nodes" not in explained().stderr


def test_a_tenant_sees_their_own_quota_and_cards_and_no_other_name(site):
    site.start("speech", "4g.40gb", 2)
    mine = site.start("vision", "3g.40gb")
    job = site.waiting("vision", "7g.80gb")
    with site.tenant("vision") as tenant:
        said = site.says(job, "own quota has room", kubeconfig=tenant)
        usage, cards = (run(tenant, "usage", *flags).stdout for flags in (["-ojson"], ["--cards"]))
        readable = "nodes,resourceflavors,resourceslices,deviceclasses"
        everything = site.cluster.kubectl(f"--kubeconfig={tenant}", "get", readable, "-ojson").stdout
    assert json.loads(usage)["teams"][0]["flavors"][0]["gb"] == {"used": 40, "quota": 80, "borrowed": 0}
    assert (mine in cards, "fits ?" in cards, "speech" in said + usage + cards + everything) == (True, True, False)
    assert options(said, "own quota") == [(1, "4g.40gb")]
    site.start("vision", "4g.40gb")


def test_a_rollout_that_waits_on_its_own_old_pod_is_named_and_the_remedy_ends_it(site):
    site.start("speech", "7g.80gb")
    chat, namespace = site.start("vision", "4g.40gb", kind="Deployment"), site.namespaces["vision"]
    eventually(lambda: site.pods() and site.cluster.get("Deployment", chat, namespace)["status"].get("readyReplicas"))
    site.cluster.kubectl("-n", namespace, "set", "image", f"deployment/{chat}", "main=x:2")
    said = site.says(chat, "rollout waits on its own 1 old Pod", "maxSurge: 0", kind="deployment")
    assert "wait for a running job" not in said
    site.cluster.kubectl(*shlex.split(said.partition("kubectl ")[2].splitlines()[0].removesuffix(".")))

    def images():
        pods = (pod for pod in live_pods(site.cluster, namespace) if app_of(pod) == chat)
        return [(pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) for pod in pods]

    eventually(lambda: images() == [("x:2", "Running")], interval=0.3)
