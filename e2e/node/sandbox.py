"""Run a command in namespaces and cgroups of its own, and leave nothing behind.

The command gets a new child of each cgroup that we are in, and new network, mount, PID, UTS, IPC and cgroup
namespaces, which sandbox.sh fences off. When PID 1 ends, the kernel kills every process inside and drops the mounts
and the network. Only the cgroups are then left to remove.
"""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.process import eventually

BRIDGE, NODE_ADDRESS, POD_RANGE = "pods", "10.244.0.1", "10.244.0.0/24"
SERVICE_RANGE, API_SERVICE_ADDRESS = "10.96.0.0/24", "10.96.0.1"
CGROUPS = Path("/sys/fs/cgroup")
NAMESPACES = ["--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup"]
# However we die, unshare dies with us, and PID 1 with it.
UNSHARE = ["setpriv", "--pdeathsig=KILL", "unshare", "--fork", "--kill-child", "--mount-proc", "--propagation=private"]


def run(command, folder, env):
    """Gives the command's exit code. `folder` backs /var/lib and /var/log."""
    network = {"BRIDGE": BRIDGE, "BRIDGE_ADDRESS": f"{NODE_ADDRESS}/24", "SERVICE_RANGE": SERVICE_RANGE}
    cgroups = [parent / "slicetoll-e2e-node" for parent in _own_cgroups()]

    def enter_cgroups():
        for cgroup in cgroups:
            (cgroup / "cgroup.procs").write_text("0")

    with ExitStack() as stack:
        for cgroup in cgroups:
            _remove(cgroup)  # of a run that got SIGKILL
            stack.callback(_remove, cgroup)
            _make(cgroup)
        child = subprocess.Popen(
            [*UNSHARE, *NAMESPACES, Path(__file__).with_suffix(".sh"), folder, *command],
            env=os.environ | network | env,
            preexec_fn=enter_cgroups,
            start_new_session=True,  # Ctrl-C is for us alone
        )
        stack.callback(child.wait)
        stack.callback(child.kill)
        return child.wait()


def _own_cgroups():
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        hierarchy = CGROUPS / (controllers.removeprefix("name=") or "unified")
        if hierarchy.exists():
            yield hierarchy / path.lstrip("/")


def _make(cgroup):
    cgroup.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):  # a new cpuset is empty, and takes no process
        if (cgroup / name).exists():
            (cgroup / name).write_text((cgroup.parent / name).read_text())
    if (cgroup / "cpu.shares").exists():  # or on a busy machine the whole cluster gets the time of one process
        (cgroup / "cpu.shares").write_text(str(8 * 1024))


def _remove(cgroup):
    def remove():
        try:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                Path(folder).rmdir()
        except OSError as error:  # busy until its last process has gone
            raise AssertionError(error) from error
        return True

    eventually(remove)
