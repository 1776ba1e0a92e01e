"""What a cluster with DAS has, as far as slicetoll can tell: Nodes with a card, a device plugin and a scheduler."""

import json
from contextlib import nullcontext

from e2e.harness import Process, eventually, tool
from e2e.node.pods import plugin

PROFILES = ["1g.5gb", "2g.10gb", "3g.20gb"]
# As NVIDIA's feature discovery labels a Node with two A100s of 40 GB.
CARDS = {
    "nvidia.com/gpu.count": "2",
    "nvidia.com/gpu.memory": "40960",
    "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB",
    "nvidia.com/mig.capable": "true",
}
SOCKETS = "/var/lib/kubelet/device-plugins"


def is_real(cluster):
    """Whether DAS's own daemon and scheduler run, so that no stand-in is needed."""
    return bool(cluster.find("CustomResourceDefinition", "nodeaccelerators.inference.redhat.com"))


def add_gpus(cluster):
    """Like upstream DAS, the plugin offers the slices and not the quota resource: that is left to `make install`."""
    if not is_real(cluster):
        cluster.apply(plugin("stand-in-device-plugin", ["/device_plugin.py", *PROFILES], [SOCKETS]))
    (node,) = cluster.list("Node")
    cluster.patch(node, {"metadata": {"labels": CARDS}})
    offered = {f"mig.das.com/{profile}" for profile in PROFILES}
    eventually(lambda: offered <= cluster.get(node)["status"]["allocatable"].keys(), timeout=180, interval=1)


def scheduler_settings(cluster, folder, **profile):
    settings = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "contentType": "application/json"},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": "das-scheduler"} | profile],
    }
    (file := folder / "das-scheduler.json").write_text(json.dumps(settings))
    return file


def scheduler(cluster, folder):
    """The stock scheduler under DAS's name. DAS's own is that with a plugin, so it too wants every resource to fit."""
    if is_real(cluster):
        return nullcontext()
    command = [tool("kube-scheduler"), f"--config={scheduler_settings(cluster, folder)}", "--secure-port=0"]
    return Process(command, folder / "scheduler.log")
