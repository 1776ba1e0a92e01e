"""From a cluster as NVIDIA's operator leaves it in DRA mode, through every command, to the devices that Pods get."""

import json
from contextlib import ExitStack

import pytest
import yaml

from e2e.commands import applied_queues, run
from e2e.harness import eventually
from e2e.harness.doctor import doctor
from e2e.harness.gpus import H100, MODELS, WHOLE_GPU, devices_of, dra_node, flavor, gpu_queue
from e2e.harness.kueue import API
from e2e.quota import condition, is_admitted, why_waiting, workload_of
from tests.support.gpu_nodes import MIG_CLASS, WHOLE_CLASS, device, labelled_node, resource_slice, static_mig
from tests.support.workloads import MEM, make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

ABOUT_QUEUES = ("quota", "nodes", "models", "flavors", "capacity", "groups", "whole-gpus")


class Team:
    """The steps of a first install, and then what one team does."""

    def __init__(self, cluster, slicetoll, stack, name, folder):
        self.cluster, self.name, self._slicetoll, self._stack = cluster, name, slicetoll, stack
        self._file = folder / "settings.yaml"
        self._config = f"--config={self._file}"

    def install(self, *objects, **changed):
        self._stack.enter_context(self.cluster.temporary(MIG_CLASS, *objects))
        self.settings = yaml.safe_load(run(self.cluster.kubeconfig, "queues", "--settings").stdout) | changed
        self._file.write_text(json.dumps(self.settings))
        self.run("controller", "--once", "--advertise")
        self._stack.enter_context(self._slicetoll(self.settings))
        self.printed = self._stack.enter_context(applied_queues(self.cluster, f"--team={self.name}", self._config))
        report = doctor(self.cluster, self.settings)
        assert not [report[check] for check in ABOUT_QUEUES if "FAULT" in report.get(check, "")]
        return report

    def run(self, *args):
        return run(self.cluster.kubeconfig, *args, self._config).stdout

    def submit(self, name, asks, pods=1, kind="Job", **spec):
        more = {"parallelism": pods} if kind == "Job" else {}
        return self.cluster.create(make(kind, template(asks, **spec), "gpu", name, **more), self.name)

    def is_told(self, target, *parts):
        def check():
            told = self.run("explain", target, "-n", self.name)
            assert all(part in told for part in parts), told
            return told

        print(eventually(check, interval=0.5))


@pytest.fixture
def team(cluster, slicetoll, namespace, tmp_path):
    with ExitStack() as stack:
        yield Team(cluster, slicetoll, stack, namespace, tmp_path)


def test_whole_gpus_and_slices_share_one_budget_and_cpu_jobs_stay_away(cluster, team):
    examined = labelled_node("plain", labels={"feature.node.kubernetes.io/cpu-cpuid.AVX": "true"})
    report = team.install(WHOLE_CLASS, *dra_node("gpu-node", H100, 2), examined)
    gpus = {"models": {H100.product: H100.card}}
    assert (team.settings, team.printed.stderr) == ({"backend": "dra", "gpus": gpus}, "")
    assert report.not_passed.keys().isdisjoint(ABOUT_QUEUES)

    whole = team.submit("whole", {WHOLE_GPU: 1})
    team.is_told("job/whole", "Its Pod is placed on gpu-node", "The devices are gpu-")
    told = team.run("explain", "job/whole", "-n", team.name)  # the scheduler may take either card
    (free,) = (card for card in ("gpu-0", "gpu-1") if f"The devices are {card}." not in told)
    (assigned,) = workload_of(cluster, whole)["status"]["admission"]["podSetAssignments"]
    assert (assigned["resourceUsage"][MEM], assigned["resourceUsage"][WHOLE_GPU]) == ("80", "1")
    team.submit("slice", "1g.10gb")
    team.is_told("job/slice", f"The devices are {free}-mig-1g10gb-19-")
    assert "insufficient unused quota" in why_waiting(cluster, team.submit("no-room", {WHOLE_GPU: 1}))

    # Left to itself, the scheduler would spread these over both Nodes.
    on_cpu = template({})
    on_cpu["spec"]["containers"][0]["resources"] = {"limits": {"cpu": 15}}
    cluster.create(make("Job", on_cpu, "gpu", "cpu", parallelism=4), team.name)
    team.is_told("job/cpu", "on the flavor cpu-only", "Its 4 Pods are placed on plain.")


def test_a_card_takes_one_slice_with_media_engines_and_whole_gpus_need_the_one_budget(cluster, team):
    gpus = {"models": {H100.product: H100.card}, "chargeWhole": False}
    report = team.install(*dra_node("gpu-node", H100, 1), labelled_node("plain"), gpus=gpus)
    assert report["whole-gpus"].startswith("WARNING this cluster cannot serve nvidia.com/gpu")
    team.submit("whole", {WHOLE_GPU: 1})
    team.is_told("job/whole", "cannot serve that resource through DRA", "chargeWhole: false")

    team.submit("first", "1g.10gb.me")
    team.is_told("job/first", "The devices are gpu-0-mig-1g10gb-me-20-")
    assert "nvidia.com/mig-1g.10gb.me" in why_waiting(cluster, team.submit("second", "1g.10gb.me"))


def test_two_slices_with_media_engines_leave_each_card_only_one_half(cluster, team):
    team.install(*dra_node("gpu-node", H100, 2))
    team.run("controller", "--once")  # which tells the webhook of the counters, now that there is a flavor
    team.submit("media", "1g.10gb.me", pods=2)
    team.is_told("job/media", "Its 2 Pods are placed on gpu-node")
    assert "insufficient unused quota" in why_waiting(cluster, team.submit("three", "3g.40gb", pods=3))
    team.submit("two", "3g.40gb", pods=2)
    team.is_told("job/two", "Kueue has admitted it")


def test_a_card_with_mig_off_has_quota_for_a_whole_gpu_and_none_for_slices(cluster, team):
    uncut = resource_slice([device("gpu-0", "81559Mi", type="gpu", productName=H100.product)], node="mig-off")
    team.install(WHOLE_CLASS, *dra_node("gpu-node", H100, 1), labelled_node("mig-off"), uncut)
    team.run("controller", "--once")
    team.submit("small", "1g.10gb")
    team.is_told("job/small", "Its Pod is placed on gpu-node")
    assert "counter-sliced-" in why_waiting(cluster, team.submit("large", "7g.80gb"))
    team.submit("whole", {WHOLE_GPU: 1})
    team.is_told("job/whole", "Its Pod is placed on mig-off")


def test_a_profile_that_cut_cards_lack_takes_no_quota_and_an_own_claim_is_counted(cluster, team):
    cut = [static_mig(0, start, "3g.40gb", "40448Mi") for start in (0, 4)]
    team.install(labelled_node("cut", H100.product, 1), resource_slice(cut, node="cut"), unqueued="allow")
    other = team.submit("other", "1g.10gb")
    team.is_told("job/other", "has 1g.10gb, so it can never run", "create it again with one of 3g.40gb.")
    team.submit("fits", "3g.40gb")
    team.is_told("job/fits", "Its Pod is placed on cut")
    assert not is_admitted(cluster, other)

    request = {"name": "any", "exactly": {"deviceClassName": MIG_CLASS["metadata"]["name"]}}
    claim = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": "own"}}
    cluster.create(claim | {"spec": {"devices": {"requests": [request]}}}, team.name)
    own = template({}, resourceClaims=[{"name": "own", "resourceClaimName": "own"}])
    pod = cluster.create(make("Pod", own, None, "outsider"), team.name)
    eventually(lambda: cluster.get(pod)["spec"].get("nodeName"))
    assert f"{team.name} holds 40 GB and 3 compute units in 1 Pod" in team.run("usage", "-A")
    assert f"Pod {team.name}/outsider holds 40 GB" in doctor(cluster, team.settings)["pods"]
    team.submit("blocked", "3g.40gb")
    team.is_told("job/blocked", f"takes to be free: Pod {team.name}/outsider (40 GB)")


def test_a_tainted_card_is_named_and_so_is_a_model_that_no_flavor_has(team):
    node, *slices = dra_node("gpu-node", H100, 2)
    for each in slices[1]["spec"]["devices"]:
        each["taints"] = [{"key": "gpu.nvidia.com/xid", "value": "79", "effect": "NoSchedule"}]
    team.install(node, *slices, gpus={"models": MODELS})
    assert ": 1 card, 80 GB" in team.printed.stdout
    team.submit("two", "7g.80gb", pods=2)
    team.is_told("job/two", "can ever give", "tainted gpu-1 with gpu.nvidia.com/xid=79:NoSchedule")
    team.submit("absent", "1g.5gb", kind="Pod")
    team.is_told("pod/absent", f"No flavor of ClusterQueue {team.name}", "has 1g.5gb", "one of 1g.10gb")


def test_a_job_stored_in_audit_mode_is_told_to_be_created_again(team):
    team.install(*dra_node("gpu-node", H100, 1), mode="audit")
    team.submit("early", "1g.10gb")
    team.is_told("job/early", "audit mode", "set `mode: enforce`; then delete it, and create it again")


def test_a_topology_aware_flavor_admits_slices_with_no_flag_to_the_controller(cluster, slicetoll, team):
    levels = {"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}
    topology = {"apiVersion": API, "kind": "Topology", "metadata": {"name": "hosts"}, "spec": levels}
    aware = flavor(model := H100._replace(flavor="aware"))
    aware["spec"]["topologyName"] = "hosts"
    with (
        cluster.temporary(MIG_CLASS, topology, aware, *dra_node("gpu-node", H100, 1)),
        slicetoll({"backend": "dra", "gpus": {"models": MODELS}}) as server,
        gpu_queue(cluster, team.name, {model: H100.quota(1)}, "gpu"),
    ):
        controller = (cluster.kubeconfig, "controller", "--once", f"--config={server.settings_file}")
        run(*controller, "--no-advertise")
        job = team.submit("aware", "3g.40gb", pods=2)
        eventually(lambda: "topology" in condition(workload_of(cluster, job), "QuotaReserved").get("message", ""))
        run(*controller)
        eventually(lambda: len(cluster.list("Pod", team.name, fieldSelector="spec.nodeName=gpu-node")) == 2)
        given = {device for pod in cluster.list("Pod", team.name) for device in devices_of(cluster, pod)}
        assert given == {"gpu-0-mig-3g40gb-9-0", "gpu-0-mig-3g40gb-9-4"}
