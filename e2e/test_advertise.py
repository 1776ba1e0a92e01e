"""What the controller writes to Nodes, under its shipped ClusterRole. The tests write as a kubelet would."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import yaml
from click.testing import CliRunner

from admission.commands.controller import command
from admission.controller.nodes import Nodes
from admission.inventory.nodes import ADVERTISED
from admission.inventory.records import NODE_RECORD
from e2e.harness import ControlPlane, Process, eventually, free_port
from e2e.harness.kueue import QUOTA
from e2e.harness.server import CONFIG, SLICETOLL
from tests.support.gpu_nodes import cards_to_cut, counter_set, gpu_labels, partitions, resource_slice

pytestmark = pytest.mark.local

RULES = yaml.safe_load((CONFIG / "controller/role.yaml").read_text())["rules"]
ROOM = {"cpu": "8", "memory": "8Gi", "pods": "10"}
COMPUTE = {"slicetoll.io/compute": "14", "slicetoll.io/compute-pairs": "6", "slicetoll.io/compute-quads": "2"}


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    return cluster.kubeconfig_for("kueue-system", "advertiser", RULES)


@pytest.fixture
def make(cluster):
    with ExitStack() as stack:
        yield lambda obj: stack.enter_context(cluster.temporary(obj))[0]


def new_node(labels=None):
    name = f"advertise-{secrets.token_hex(4)}"
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name} | (labels or {})},
        # Keeps other tests' Pods away.
        "spec": {"taints": [{"key": "advertise", "effect": "NoSchedule"}]},
        "status": {"capacity": ROOM, "allocatable": ROOM},
    }


def name_of(node):
    return node["metadata"]["name"]


def offered(cluster, node):
    status = cluster.get(node)["status"]
    assert status["capacity"].get(QUOTA) == status["allocatable"].get(QUOTA)
    return status["allocatable"].get(QUOTA)


def kubelet_writes(cluster, node, value):
    status = {"capacity": {QUOTA: value}, "allocatable": {QUOTA: value}}
    cluster.patch(node, {"status": status}, "status", fieldManager="kubelet")


def flags_for(kubeconfig):
    return ["--advertise", f"--config={CONFIG}/default/settings.yaml", f"--kubeconfig={kubeconfig}"]


def once(kubeconfig, *flags):
    return CliRunner().invoke(command, ["--once", *flags_for(kubeconfig), *flags], catch_exceptions=False)


@contextmanager
def running(kubeconfig, folder):
    with Process([*SLICETOLL, "controller", *flags_for(kubeconfig)], folder / "controller.log") as process:
        yield process


def said_of(process, node):
    entries = map(json.loads, process.log.splitlines())
    return [entry["message"] for entry in entries if entry.get("node") == name_of(node)]


def test_a_pod_that_requests_the_advertised_resource_binds_and_one_too_many_does_not(
    cluster, namespace, kubeconfig, make
):
    node = make(new_node())
    make(resource_slice(partitions(0), [counter_set(0)], name_of(node)))

    def pod(gb):
        spec = {
            "nodeSelector": {"kubernetes.io/hostname": name_of(node)},
            "tolerations": [{"key": "advertise", "operator": "Exists"}],
            "containers": [{"name": "main", "image": "none", "resources": {"limits": {QUOTA: gb}}}],
        }
        metadata = {"generateName": "gpu-", "namespace": namespace}
        return make({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def lacks_room(pod):
        return f"Insufficient {QUOTA}" in str(cluster.get(pod)["status"])

    whole_card = pod("80")
    eventually(lambda: lacks_room(whole_card))
    result = once(kubeconfig)
    assert f"node/{name_of(node)}: set {QUOTA}=80,slicetoll.io/compute=7," in result.stdout
    assert eventually(lambda: cluster.get(whole_card)["spec"].get("nodeName")) == name_of(node)
    extra = pod("5")
    eventually(lambda: lacks_room(extra))
    cluster.delete(whole_card, gracePeriodSeconds=0)


def test_a_second_run_writes_nothing(cluster, kubeconfig, make):
    node = make(new_node(gpu_labels()))
    assert once(kubeconfig).exit_code == 0
    written = cluster.get(node)
    assert written["status"]["allocatable"] == written["status"]["capacity"] == ROOM | COMPUTE | {QUOTA: "160"}
    assert f"node/{name_of(node)}: has {QUOTA}=160,slicetoll.io/compute=14," in once(kubeconfig).stdout
    assert cluster.get(node) == written


def test_a_dry_run_says_what_it_would_do_and_stores_nothing(cluster, kubeconfig, make):
    node = make(new_node(gpu_labels()))
    compute = ",".join(map("=".join, COMPUTE.items()))
    assert f"node/{name_of(node)}: set {QUOTA}=160,{compute} (dry run)\n" in once(kubeconfig, "--dry-run").stdout
    assert cluster.get(node) == node


def test_the_settings_name_the_resource_and_the_driver(cluster, kubeconfig, make, tmp_path):
    node = make(new_node())
    make(cards_to_cut(1, node=name_of(node)))
    make(cards_to_cut(2, node=name_of(node), driver="gpu.example.com"))
    once(kubeconfig)
    assert offered(cluster, node) == "80"
    (tmp_path / "settings.yaml").write_text("{quotaResource: example.com/gb, dra: {driver: gpu.example.com}}")
    once(kubeconfig, f"--config={tmp_path}/settings.yaml")
    assert cluster.get(node)["status"]["allocatable"] == ROOM | COMPUTE | {"example.com/gb": "160"}


def test_a_listed_model_is_found_by_the_label_that_the_settings_name(cluster, kubeconfig, make, tmp_path):
    node = make(new_node(gpu_labels("2", "143771") | {"example.com/card": "big"}))
    (tmp_path / "settings.yaml").write_text("gpus: {nodeLabel: example.com/card, models: {big: h200-141gb}}")
    once(kubeconfig, f"--config={tmp_path}/settings.yaml")
    assert offered(cluster, node) == "286"


def let_grace_pass(cluster, node):
    """Once it has been noted that the Node's GPUs have gone, make that long ago."""

    def noted():
        record = json.loads(cluster.get(node)["metadata"]["annotations"][NODE_RECORD])
        return "downSince" in record and record

    aged = json.dumps(eventually(noted) | {"downSince": "2000-01-01T00:00:00Z"})
    cluster.patch(node, {"metadata": {"annotations": {NODE_RECORD: aged}}})


def test_a_context_that_the_kubeconfig_lacks_is_named(kubeconfig):
    result = once(kubeconfig, "--context=elsewhere")
    assert result.exit_code == 2
    assert "elsewhere" in result.stderr


def test_bad_labels_get_one_line_and_cost_no_node_its_value(cluster, kubeconfig, make):
    spoilt = make(new_node(gpu_labels()))
    once(kubeconfig)
    cluster.patch(spoilt, {"metadata": {"labels": gpu_labels("two")}})
    sound = make(new_node(gpu_labels("1")))
    result = once(kubeconfig)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"node/{name_of(spoilt)}: left as it is: label nvidia.com/gpu.count is 'two'")
    assert (offered(cluster, spoilt), offered(cluster, sound)) == ("160", "80")


def test_a_device_plugin_that_writes_between_our_read_and_our_write_wins(cluster, kubeconfig, make, monkeypatch):
    node, visit = make(new_node(gpu_labels())), Nodes.reconcile

    async def overtaken(*args):
        kubelet_writes(cluster, node, "158")
        return await visit(*args)

    monkeypatch.setattr(Nodes, "reconcile", overtaken)
    result = once(kubeconfig)
    assert (result.exit_code, offered(cluster, node)) == (0, "158")
    assert f"node/{name_of(node)}: left alone" in result.stdout


def test_nothing_is_removed_while_the_slices_cannot_be_listed(cluster, kubeconfig, make, tmp_path):
    node = make(new_node())
    gpus = make(cards_to_cut(1, node=name_of(node)))
    once(kubeconfig)
    blind = cluster.kubeconfig_for(
        "kueue-system", "blind", [r for r in RULES if "resource.k8s.io" not in r["apiGroups"]]
    )

    result = once(blind)
    assert result.exit_code == 2
    assert "cannot list resourceslices" in result.stderr
    with running(blind, tmp_path) as process:
        process.wait_until(lambda: "cannot watch resourceslices" in process.log and "v1/nodes" in process.log)
        cluster.grant("kueue-system", "blind", RULES)
        (said,) = process.wait_until(lambda: said_of(process, node))
        assert said.startswith(f"has {QUOTA}=80,")
        cluster.delete(gpus)
        let_grace_pass(cluster, node)
        process.wait_until(lambda: offered(cluster, node) is None)


def test_a_write_that_is_refused_is_reported(cluster, make):
    node = make(new_node(gpu_labels()))
    result = once(cluster.kubeconfig_for("kueue-system", "reader", [r for r in RULES if "list" in r["verbs"]]))
    assert result.exit_code == 1
    assert f"node/{name_of(node)}: not written" in result.stderr
    assert 'cannot patch resource "nodes/status"' in result.stderr


def test_a_cluster_without_the_dra_api_works_from_labels(tmp_path):
    with ControlPlane(
        "--runtime-config=resource.k8s.io/v1=false", "--feature-gates=DynamicResourceAllocation=false", bare=True
    ) as plane:
        cluster = plane.cluster
        first = cluster.create(new_node(gpu_labels()))
        assert once(plane.kubeconfig).exit_code == 0
        assert offered(cluster, first) == "160"
        with running(plane.kubeconfig, tmp_path) as process:
            second = cluster.create(new_node(gpu_labels("1")))
            process.wait_until(lambda: offered(cluster, second) == "80")
            assert "does not serve resourceslices" in process.log


def test_a_cluster_that_is_down_is_one_line_and_exit_2(cluster):
    down = cluster.kubeconfig_with({"token": "none"}, server=f"https://127.0.0.1:{free_port()}")
    done = subprocess.run([*SLICETOLL, "controller", "--once", *flags_for(down)], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "no usable answer from https://127.0.0.1" in done.stderr


class TestWhileItRuns:
    @pytest.fixture(scope="class")
    @classmethod
    def process(cls, kubeconfig, tmp_path_factory):
        with running(kubeconfig, tmp_path_factory.mktemp("advertise")) as process:
            yield process

    @pytest.fixture
    def node(self, cluster, process, make):
        node = make(new_node(gpu_labels()))
        process.wait_until(lambda: offered(cluster, node) == "160")
        return node

    def test_the_value_comes_back_after_a_kubelet_zeroes_it(self, cluster, node):
        kubelet_writes(cluster, node, "0")
        eventually(lambda: offered(cluster, node) == "160")

    def test_the_value_follows_the_newest_generation_of_slices(self, cluster, node, make):
        make(cards_to_cut(4, node=name_of(node)))
        eventually(lambda: offered(cluster, node) == "320")
        make(cards_to_cut(1, node=name_of(node), generation=2))
        eventually(lambda: offered(cluster, node) == "80")

    def test_the_values_go_with_the_gpus(self, cluster, node):
        cluster.patch(node, {"metadata": {"labels": dict.fromkeys(gpu_labels())}})
        let_grace_pass(cluster, node)
        eventually(lambda: offered(cluster, node) is None)
        assert not cluster.get(node)["metadata"].get("annotations")
        assert cluster.get(node)["status"]["capacity"] == ROOM

    def test_a_device_plugin_that_comes_later_keeps_its_value_and_its_zero(self, cluster, process, node):
        kubelet_writes(cluster, node, "158")
        eventually(lambda: QUOTA not in cluster.get(node)["metadata"]["annotations"][ADVERTISED])
        assert cluster.get(node)["status"]["capacity"] == ROOM | COMPUTE | {QUOTA: "158"}
        kubelet_writes(cluster, node, "0")
        eventually(lambda: said_of(process, node)[-1].startswith(f"left alone: {QUOTA} is 0,"))
        assert offered(cluster, node) == "0"

    def test_sigterm_ends_it_quietly_and_the_values_stay(self, cluster, process, node):
        assert process.terminate() == 0
        assert {json.loads(line)["level"] for line in process.log.splitlines()} == {"info"}
        assert offered(cluster, node) == "160"
        process.start()
