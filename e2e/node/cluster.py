"""The control plane, with one Node: containerd, a kubelet and kube-proxy. Only for use inside the sandbox."""

import json
import os
import subprocess
from pathlib import Path

from e2e.harness import ControlPlane, Process, tool
from e2e.node.names import STAND_IN_IMAGE
from e2e.node.sandbox import API_SERVICE_ADDRESS, BRIDGE, NODE_ADDRESS, POD_RANGE, SERVICE_RANGE

NODE = "gpu-node"
LOGS = Path("/var/log")
SOCKET = "/run/containerd/containerd.sock"

# Each path replaces a default under /etc, /opt or /usr, which the sandbox shares with the machine.
CONTAINERD = """
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
restrict_oom_score_adj = true
enable_cdi = true
cdi_spec_dirs = ["/var/run/cdi"]
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{bin_dir = "{cni_programs}", conf_dir = "{folder}/cni"}}
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": BRIDGE,
            "isDefaultGateway": True,
            "ipam": {"type": "host-local", "subnet": POD_RANGE},
        }
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    "protectKernelDefaults": True,  # fail, rather than write a sysctl
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "oomScoreAdj": 0,
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/volume-plugins",
    # The disk is the machine's: however full it is, an image that is removed cannot be pulled again.
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "1Mi", "nodefs.available": "1Mi", "imagefs.available": "1Mi"},
}


class SingleNode(ControlPlane):
    """A ControlPlane whose Pods run, from the images in `archives`."""

    addresses = (NODE_ADDRESS, API_SERVICE_ADDRESS)

    def __init__(self, archives):
        super().__init__()
        self._archives = archives

    def _run(self, name, *flags):
        return self._stack.enter_context(Process([tool(name), *flags], LOGS / f"{name}.log"))

    def _api_server_flags(self):
        return (
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            f"--kubelet-client-certificate={self.folder}/tls.crt",
            f"--kubelet-client-key={self.folder}/tls.key",
            "--kubelet-preferred-address-types=InternalIP",
        )

    def _controller_manager_flags(self):
        return (
            f"--root-ca-file={self.folder}/tls.crt",
            f"--service-account-private-key-file={self.folder}/tls.key",
            f"--flex-volume-plugin-dir={KUBELET['volumePluginDir']}",
        )

    def _start_controllers(self):
        super()._start_controllers()
        self._start_containerd()
        self._start_kubelet()
        self._run(
            "kube-proxy",
            f"--kubeconfig={self.kubeconfig}",
            f"--hostname-override={NODE}",
            "--proxy-mode=iptables",
            # At 0, each of these is left as the machine has it.
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
            "--oom-score-adj=0",
        )

    def _start_containerd(self):
        (self.folder / "cni").mkdir()
        (self.folder / "cni/pods.conflist").write_text(json.dumps(NETWORK))
        settings = self.folder / "containerd.toml"
        settings.write_text(
            CONTAINERD.format(folder=self.folder, sandbox_image=STAND_IN_IMAGE, cni_programs=os.environ["CNI_PATH"])
        )
        containerd = Process(["containerd", f"--config={settings}"], LOGS / "containerd.log")
        self._stack.enter_context(containerd).wait_until(Path(SOCKET).exists)
        for archive in self._archives:
            command = ["ctr", "--namespace=k8s.io", "images", "import", archive]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def _start_kubelet(self):
        access = {
            "authentication": {"x509": {"clientCAFile": f"{self.folder}/tls.crt"}},
            "authorization": {"mode": "AlwaysAllow"},
        }
        settings = self.folder / "kubelet.json"
        settings.write_text(json.dumps(KUBELET | access))
        kubelet = self._run(
            "kubelet",
            f"--config={settings}",
            f"--kubeconfig={self.kubeconfig}",
            f"--hostname-override={NODE}",
            f"--node-ip={NODE_ADDRESS}",
        )
        kubelet.wait_until(lambda: not self.cluster.get("Node", NODE)["spec"].get("taints"))
