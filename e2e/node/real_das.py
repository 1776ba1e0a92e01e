"""DAS's own scheduler and daemon, in their emulated mode, from the folder that SLICETOLL_E2E_DAS names.

The daemon writes beside the kubelet's sockets, so `running` is only for use inside the sandbox.
"""

import os
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from e2e.harness import Process, eventually, free_port, install_crds, schemaless_crd
from e2e.node.cluster import LOGS, NODE
from e2e.node.das import is_real, scheduler_settings
from e2e.node.pods import devices_of, seen

FOLDER = os.environ.get("SLICETOLL_E2E_DAS")
PROGRAMS = DAEMON, SCHEDULER = "das-daemonset", "das-scheduler"
NAMESPACE = "das-operator"
KINDS = "AllocationClaim", "NodeAccelerator", "DASOperator"
PLUGIN = {
    "plugins": {"multiPoint": {"enabled": [{"name": "MigAccelerator"}]}},
    "pluginConfig": [{"name": "MigAccelerator", "args": {"namespace": NAMESPACE}}],
}


@contextmanager
def running(cluster, folder):
    """The daemon emulates two A100s of 40 GB."""
    crds = [schemaless_crd("inference.redhat.com", kind, ("v1alpha1",)) for kind in KINDS]
    policies = schemaless_crd("nvidia.com", "ClusterPolicy", scope="Cluster", plural="clusterpolicies")
    install_crds(cluster, *crds, policies)
    cluster.ensure_namespace(NAMESPACE)
    # The daemon waits for NVIDIA's operator to say this.
    policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "gpu-cluster-policy"}}
    cluster.patch(cluster.create(policy), {"status": {"state": "ready"}}, "status")
    Path("/var/run/cdi").mkdir(exist_ok=True)

    def run(program, *flags):
        common = f"--kubeconfig={cluster.kubeconfig}", f"--namespace={NAMESPACE}", f"--listen=127.0.0.1:{free_port()}"
        env = {"NODE_NAME": NODE, "EMULATED_MODE": "enabled"}
        return Process([Path(FOLDER, program), *flags, *common], LOGS / f"{program}.log", env)

    settings = scheduler_settings(cluster, folder, **PLUGIN)
    with (
        run(DAEMON, "daemonset") as daemon,
        run(SCHEDULER, f"--config={settings}", "--secure-port=0", "--feature-gates=DynamicResourceAllocation=false"),
    ):
        daemon.wait_until(lambda: cluster.find("NodeAccelerator", NODE, NAMESPACE))
        yield


def claims(cluster, pod):
    """How many AllocationClaims the Pod has, by profile and state. One goes when its container ends."""
    return Counter(
        (claim["spec"]["profile"], claim["status"]["state"])
        for claim in cluster.list("AllocationClaim", NAMESPACE)
        if claim["spec"]["podRef"]["uid"] == pod["metadata"]["uid"]
    )


def has_lacked_a_claim():
    """The emulated daemon then starts the container all the same, where the real one would give it no slice."""
    return "failed to get allocations" in (LOGS / f"{DAEMON}.log").read_text()


def assert_given(cluster, pod, **containers):
    """Each of these containers got these slices, from DAS or from its stand-in."""
    if not is_real(cluster):
        assert {name: seen(cluster, pod, name) for name in containers} == containers
        return
    # The emulated daemon calls every slice "test", so only the claims tell the profiles.
    for name, slices in containers.items():
        assert len(devices_of(cluster, pod, name)) == sum(slices.values()), name
    assert not has_lacked_a_claim()
    held = sum((Counter(containers.get(each["name"])) for each in pod["spec"]["containers"]), Counter())
    eventually(lambda: claims(cluster, pod) == {(profile, "inUse"): n for profile, n in held.items()})
