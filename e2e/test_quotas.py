"""The controller keeps the quota of the queues that `slicetoll queues --follow` prints. No Kueue is needed."""

from contextlib import ExitStack
from urllib.request import urlopen

import pytest
import yaml

from admission.inventory.terms import CAPS, SHARE
from e2e.commands import run
from e2e.harness import Process, eventually, free_port
from e2e.harness.controller import controller_kubeconfig
from e2e.harness.gpus import A100, H100, dra_node
from e2e.harness.kueue import API, QUOTA
from e2e.harness.server import SLICETOLL
from handlers.kube.names import NODE_SUMMARY
from tests.support.gpu_nodes import driver_slices

pytestmark = pytest.mark.local

FLAVOR, OTHER = H100.product.lower(), A100.product.lower()


def test_two_copies_keep_the_quota_and_a_deploy_tool_keeps_the_rest(cluster, namespace, tmp_path):
    a, b, ports = namespace, f"{namespace}-b", (free_port(), free_port())
    (tmp_path / "settings").write_text("backend: dra")
    config, kubeconfig = f"--config={tmp_path}/settings", controller_kubeconfig(cluster)

    def queue(name):
        return cluster.get("ClusterQueue", name)

    def gb(name):
        flavors = (each for group in queue(name)["spec"].get("resourceGroups", []) for each in group["flavors"])
        return {f["name"]: int(r["nominalQuota"]) for f in flavors for r in f["resources"] if r["name"] == QUOTA}

    def events(name):
        found = cluster.list("v1/Event", "default", fieldSelector=f"involvedObject.name={name}")
        return [f"{each['reason']}: {each['message']}" for each in sorted(found, key=lambda each: each["eventTime"])]

    def becomes(of_a, of_b):
        eventually(lambda: (gb(a).get(FLAVOR), gb(b).get(FLAVOR)) == (of_a, of_b))

    def samples(name):
        pages = (urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30).read().decode() for port in ports)
        return [[line for line in page.splitlines() if name in line and '"quotas"' in line] for page in pages]

    def pass_again():
        before = samples("last_pass")
        cluster.patch(first[0], {"metadata": {"annotations": {"changed": str(before)}}})
        eventually(lambda: all(old != new for old, new in zip(before, samples("last_pass"), strict=True)))

    with ExitStack() as stack:
        first = stack.enter_context(cluster.temporary(*dra_node("quotas-1", H100, 3)))
        printed = run(cluster.kubeconfig, "queues", "--follow", f"--team={a}=2", f"--team={b}", config).stdout
        flavors = [{"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": n}} for n in (FLAVOR, OTHER)]
        for obj in (*flavors, *yaml.safe_load_all(printed)):
            stack.callback(cluster.delete, obj)
        cluster.kubectl("apply", "-f", "-", stdin=printed)

        tried = run(kubeconfig, "controller", "--once", "--dry-run", config).stdout
        assert f"clusterqueue/{a}: set {FLAVOR} from 0 to 160 GB" in tried
        assert (gb(a), events(a), cluster.find(flavors[0])) == ({}, [], None)

        for port in ports:
            flags = config, f"--kubeconfig={kubeconfig}", "--listen=127.0.0.1", f"--probe-port={port}"
            copy = stack.enter_context(Process([*SLICETOLL, "controller", *flags], tmp_path / str(port)))
        copy.wait_until(lambda: all(samples("last_pass")))
        becomes(160, 80)

        # A flavor that is edited is put back, with the summary of its Nodes, which is not this reconciler's.
        eventually(lambda: NODE_SUMMARY in cluster.get(flavors[0])["metadata"]["annotations"])
        summary = cluster.get(flavors[0])["metadata"]["annotations"]
        cluster.patch(flavors[0], {"spec": {"nodeTaints": [{"key": "stray", "effect": "NoSchedule"}]}})
        mended = eventually(
            lambda: (found := cluster.get(flavors[0])) and not found["spec"].get("nodeTaints") and found
        )
        assert mended["metadata"]["annotations"] == summary

        # Nothing is written for a deploy tool's next run, nor for a pool that is published again.
        pass_again()
        pass_again()
        at_rest = samples("writes_total"), queue(a)["metadata"]["generation"]
        for how in ([], ["--server-side"], ["--server-side", "--field-manager=argocd-controller"]):
            cluster.kubectl("apply", *how, "-f", "-", stdin=printed)
        for old in first[1:]:
            cluster.delete(old)
        pass_again()
        for new in driver_slices("quotas-1", 3, generation=2):
            first += stack.enter_context(cluster.temporary(new))
            pass_again()
        assert (samples("writes_total"), queue(a)["metadata"]["generation"]) == at_rest

        second = stack.enter_context(cluster.temporary(*dra_node("quotas-2", H100, 3)))
        becomes(320, 160)
        cluster.patch(queue(b), {"metadata": {"annotations": {CAPS: "7g.80gb"}}})
        eventually(lambda: events(b)[-1].startswith(f"BadAnnotation: goes on as before: {CAPS} has '7g.80gb'"))
        cluster.patch(second[0], {"spec": {"unschedulable": True}})
        becomes(160, 80)
        told = eventually(lambda: [each for each in events(a) if "from 320 to 160 GB" in each])
        # The copy that writes may see the bad annotation in the same pass, and then names both.
        assert "node/quotas-2 is left out, since it is cordoned" in told[0]
        cluster.patch(queue(b), {"metadata": {"annotations": {CAPS: None, SHARE: "4"}}})
        stack.enter_context(cluster.temporary(*dra_node("quotas-3", A100, 3)))
        eventually(lambda: (gb(a), gb(b)) == ({FLAVOR: 80, OTHER: 40}, {FLAVOR: 160, OTHER: 80}))

        used = [{"name": OTHER, "resources": [{"name": QUOTA, "total": "5"}]}]
        cluster.patch(queue(a), {"status": {"flavorsReservation": used}}, "status")
        cluster.delete(cluster.get("Node", "quotas-3"))
        eventually(lambda: (gb(a), gb(b)) == ({FLAVOR: 80, OTHER: 0}, {FLAVOR: 160}))

        # The last Node with GPUs leaves its quota behind, so that a job can wake an autoscaler.
        cluster.patch(queue(a), {"status": {"flavorsReservation": None}}, "status")
        cluster.delete(second[0])
        cluster.delete(first[0])
        cluster.patch(queue(b), {"metadata": {"annotations": {SHARE: "1"}}})
        eventually(lambda: (gb(a), gb(b)) == ({FLAVOR: 160}, {FLAVOR: 80}))
        for flavor in flavors:
            cluster.delete(flavor)
        eventually(lambda: events(a)[-1].startswith("NoCards: keeps its quota"))
        assert gb(a)[FLAVOR] == 160
