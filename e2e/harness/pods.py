"""What a cluster with no kubelet and no DAS lacks before an operator's Pods can come and go."""

import json
from contextlib import suppress

from e2e.harness.cluster import ApiError
from e2e.harness.tools import tool
from tests.support.process import Process

_RUNNING = {"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}


def live_pods(cluster, namespace):
    """The Pods that are not being deleted. As a kubelet would, this starts those that are bound and ends the others."""
    pods = cluster.list("Pod", namespace)
    for pod in pods:
        with suppress(ApiError):  # it went meanwhile
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                cluster.delete(pod, gracePeriodSeconds=0)
            elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                cluster.patch(pod, {"status": _RUNNING}, "status")
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def scheduler_named(name, plane):
    """A second kube-scheduler, as a Process."""
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig)},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": name}],
    }
    file = plane.folder / f"{name}.json"
    file.write_text(json.dumps(configuration))
    return Process([tool("kube-scheduler"), f"--config={file}", "--secure-port=0"], file.with_suffix(".log"))
