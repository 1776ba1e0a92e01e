"""`slicetoll controller` under its shipped ClusterRole, and the runner under reconcilers made for the test."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.request import urlopen

import pytest
import yaml
from click.testing import CliRunner

from admission.cluster.client import connect
from admission.cluster.reflector import Named
from admission.commands.controller import command
from admission.controller import runner
from admission.controller.reconciler import Ref, Report
from e2e.harness import Process, eventually, free_port
from e2e.harness.crds import install_crds, schemaless_crd
from e2e.harness.gpus import H100, dra_node
from e2e.harness.kueue import API, QUOTA
from e2e.harness.server import CONFIG, SLICETOLL
from handlers import Settings
from handlers.core.facts import Source
from tests.support.gpu_nodes import gpu_labels

pytestmark = pytest.mark.local

RULES = yaml.safe_load((CONFIG / "controller/role.yaml").read_text())["rules"]
READERS = {
    "volcano": {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue"},
    "topology": {"apiVersion": API, "kind": "ResourceFlavor", "spec": {"nodeLabels": {"a": "b"}, "topologyName": "t"}},
}


@pytest.fixture(scope="module")
def flags(cluster):
    kubeconfig = cluster.kubeconfig_for("kueue-system", "controller", RULES)
    return [f"--kubeconfig={kubeconfig}", f"--config={CONFIG}/default/settings.yaml"]


def gpu_node(offers=None):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": f"controller-{secrets.token_hex(4)}", "labels": gpu_labels()},
        "spec": {"taints": [{"key": "controller", "effect": "NoSchedule"}]},  # keeps other tests' Pods away
        "status": {"capacity": {QUOTA: offers} if offers else {}, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def offered(cluster, node):
    return cluster.get(node)["status"].get("allocatable", {}).get(QUOTA)


def once(*flags):
    return CliRunner().invoke(command, ["--once", *flags], catch_exceptions=False)


def test_one_pass_tells_what_it_would_do_and_then_does_it(cluster, flags):
    with cluster.temporary(gpu_node()) as (node,):
        tried = once(*flags, "--dry-run")
        assert (tried.exit_code, offered(cluster, node)) == (0, None)
        assert f"node/{node['metadata']['name']}: set {QUOTA}=160" in tried.stdout
        assert once(*flags).stdout == tried.stdout.replace(" (dry run)", "")
        assert offered(cluster, node) == "160"


def test_it_does_not_guess_at_settings_that_it_cannot_read(flags):
    done = once(flags[0])
    assert (done.exit_code, "name a file with --config" in done.stderr) == (2, True)


def test_nodes_are_left_alone_where_a_device_plugin_offers_the_quota_resource(cluster, flags):
    with cluster.temporary(gpu_node(offers="158"), gpu_node()) as nodes:
        assert once(*flags).exit_code == 0
        assert [cluster.get(node)["status"] for node in nodes] == [node["status"] for node in nodes]
        once(*flags, "--advertise")
        assert [offered(cluster, node) for node in nodes] == ["158", "160"]


@pytest.mark.parametrize("reader", READERS)
def test_on_dra_nodes_offer_the_quota_only_to_what_reads_it_there(cluster, flags, tmp_path, reader):
    (tmp_path / "settings.yaml").write_text("backend: dra")
    on_dra = flags[0], f"--config={tmp_path}/settings.yaml"
    with cluster.temporary(*dra_node(f"controller-{secrets.token_hex(4)}", H100, 2)) as (node, *_):
        assert (once(*on_dra).exit_code, offered(cluster, node)) == (0, None)
        install_crds(cluster, schemaless_crd("scheduling.volcano.sh", "Queue", ("v1beta1",), "Cluster"))
        with cluster.temporary(READERS[reader] | {"metadata": {"name": "reader"}}):
            assert (once(*on_dra).exit_code, offered(cluster, node)) == (0, "160")


def test_two_copies_follow_the_cluster_rest_and_stop_cleanly(cluster, flags, tmp_path):
    ports = free_port(), free_port()
    one, other = (
        Process([*SLICETOLL, "controller", *flags, "--listen=127.0.0.1", f"--probe-port={port}"], tmp_path / str(port))
        for port in ports
    )

    def get(route, port):
        with urlopen(f"http://127.0.0.1:{port}/{route}", timeout=30) as reply:
            return reply.read().decode()

    def samples(name):
        return [[line for line in get("metrics", port).splitlines() if line.startswith(name)] for port in ports]

    def pass_again(node):
        before = samples(last_pass := 'slicetoll_controller_last_pass_timestamp_seconds{reconciler="nodes"}')
        cluster.patch(node, {"metadata": {"labels": {"changed": secrets.token_hex(4)}}})
        eventually(lambda: all(a != b for a, b in zip(before, samples(last_pass), strict=True)))

    with one, other:
        one.wait_until(lambda: all(get(route, port) for route in ("healthz", "readyz") for port in ports))
        with cluster.temporary(gpu_node()) as (node,):
            eventually(lambda: offered(cluster, node) == "160")
            pass_again(node)
            pass_again(node)  # the first may have begun before the other copy's write was seen
            at_rest = samples("slicetoll_controller_writes_total")
            assert any(at_rest)
            pass_again(node)
            assert samples("slicetoll_controller_writes_total") == at_rest
        assert [one.terminate(), other.terminate()] == [0, 0]
        assert '"message":"stopped"' in one.log
        assert '"level":"error"' not in one.log + other.log


@dataclass
class Copier:
    """Copies one ConfigMap's data into another, and complains of it in an Event."""

    name: str
    namespace: str
    others: list = field(default_factory=list)
    passes: int = 0

    def __post_init__(self):
        self.source = Named("ConfigMap", "", ("v1",), "configmaps", True, lambda obj: obj, self.namespace, "original")
        self.sources = [self.source, *self.others]

    async def reconcile(self, cluster):
        self.passes += 1
        if self.name == "broken":
            raise KeyError
        original = cluster.items(self.source)[self.source.key]
        await cluster.warn(Ref(self.source, self.source.key, "v1", original["metadata"]["uid"]), "Odd", "é" * 600)
        copy = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.name}, "data": original["data"]}
        report = await cluster.apply(Ref(self.source, (self.namespace, self.name)), copy, "copied")
        assert report == Report("copied")
        return {f"configmap/{self.name}": report}


async def test_a_reconciler_runs_whatever_befalls_the_others(cluster, namespace):
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "patch"]},
        {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["original"], "verbs": ["list", "watch"]},
        {"apiGroups": ["events.k8s.io", "example.com"], "resources": ["events", "absent"], "verbs": ["create", "list"]},
    ]
    kubeconfig = cluster.kubeconfig_for(namespace, "runner", rules)
    original = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "original", "namespace": namespace}}
    cluster.create(original | {"data": {"a": "1"}})
    broken = Copier("broken", namespace)
    forbidden = Copier("forbidden", namespace, [Source("Secret", "", ("v1",), "secrets", True, str)])
    sound = Copier("sound", namespace, [Source("Absent", "example.com", ("v1",), "absent", False, str)])

    async def copied(data):
        await asyncio.to_thread(eventually, lambda: cluster.get("ConfigMap", "sound", namespace)["data"] == data)

    async with connect(kubeconfig) as api:
        task = asyncio.create_task(runner.forever(api, Settings(), [broken, forbidden, sound], False))
        await copied({"a": "1"})
        cluster.patch(original, {"data": {"a": None, "b": "2"}})
        await copied({"b": "2"})  # an apply drops what it no longer lists
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
    assert (broken.passes > 0, forbidden.passes) == (True, 0)
    (event,) = cluster.list("v1/Event", namespace)
    assert (event["type"], event["reason"], event["message"]) == ("Warning", "Odd", "é" * 512)
