"""The kubelet plugin of NVIDIA's DRA driver, from the program that SLICETOLL_E2E_NVIDIA_PLUGIN names.

That program is linked with a mock of NVML: an `NVIDIA A100-SXM4-40GB` in MIG mode for each device file, whose slices
outlast the plugin and show in /proc/driver/nvidia as the kernel's do. The plugin writes beside the kubelet's sockets,
so this is only for use inside the sandbox.
"""

import os
import re
import stat
from pathlib import Path

from e2e.harness import Process
from e2e.node.cluster import LOGS, NODE

PROGRAM = os.environ.get("SLICETOLL_E2E_NVIDIA_PLUGIN")
CARDS = 2
_VERSION = "580.65.06"
_MAJOR, _CAPABILITIES_MAJOR = 195, 508
# In a mount namespace of the plugin's own.
_WITH_PROC = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /proc/driver; exec "$@"']


def can_run():
    return bool(PROGRAM) and "IMAGE_ARCHIVES" in os.environ  # which only the sandbox has


class Driver:
    """`with Driver(cluster, folder) as driver:` runs the plugin, with DynamicMIG."""

    def __init__(self, cluster, folder):
        self._cluster, self._folder = cluster, folder
        self.capabilities = folder / "proc/nvidia/capabilities"
        """Here the mock keeps its slices."""

    def __enter__(self):
        self.capabilities.mkdir(parents=True)
        _install_files(self._folder / "root")
        devices = f"Character devices:\n{_MAJOR} nvidia\n{_CAPABILITIES_MAJOR} nvidia-caps\n\nBlock devices:\n"
        (self._folder / "devices").write_text(devices)
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self, dynamic=True):
        env = {
            "KUBECONFIG": str(self._cluster.kubeconfig),
            "NODE_NAME": NODE,
            "IMAGE_NAME": "unused",
            "FEATURE_GATES": f"DynamicMIG={str(dynamic).lower()}",
            "CDI_ROOT": "/var/run/cdi",
            "DRIVER_ROOT_CTR_PATH": str(self._folder / "root"),
            "NVIDIA_DRIVER_ROOT": str(self._folder / "root"),
            "NVIDIA_CDI_HOOK_PATH": "/bin/true",
            "ALT_PROC_DEVICES_PATH": str(self._folder / "devices"),
        }
        self._plugin = Process([*_WITH_PROC, self._folder / "proc", PROGRAM], LOGS / "nvidia-plugin.log", env)
        self._plugin.start()
        try:
            self._plugin.wait_until(lambda: self._has_published(dynamic))
        except BaseException:
            self._plugin.kill()
            raise

    def stop(self):
        self._plugin.terminate()

    def _has_published(self, dynamic):
        specs = [each["spec"] for each in self.published()]
        is_whole = all(spec["pool"]["resourceSliceCount"] == len(specs) for spec in specs)
        return specs and is_whole and any(spec.get("sharedCounters") for spec in specs) == dynamic

    def published(self):
        return self._cluster.list("ResourceSlice", fieldSelector=f"spec.nodeName={NODE}")

    def slices(self):
        """The device files that give access to each slice that exists now, its card's among them."""
        found = []
        for instance in self.capabilities.glob("gpu*/mig/gi*"):
            card = instance.parents[1].name.removeprefix("gpu")
            minors = (re.search(r"DeviceFileMinor: (\d+)", file.read_text())[1] for file in instance.rglob("access"))
            found.append({f"/dev/nvidia{card}", *(f"/dev/nvidia-caps/nvidia-cap{minor}" for minor in minors)})
        return found


def _install_files(root):
    """What the plugin looks for in an installed driver. Nothing opens them."""
    libraries = [f"usr/lib64/{name}.so.{end}" for name in ("libnvidia-ml", "libcuda") for end in ("1", _VERSION)]
    for name in (*libraries, "usr/bin/nvidia-smi"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch(0o755)
    Path(root, "dev").mkdir()
    for name, minor in {"ctl": 255, **{index: index for index in range(CARDS)}}.items():
        os.mknod(root / f"dev/nvidia{name}", stat.S_IFCHR | 0o666, os.makedev(_MAJOR, minor))
