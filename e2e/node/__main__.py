"""`make e2e-node`: the e2e tests on a real kubelet, with no Docker. Arguments go to pytest.

Here, with the machine's network, the programs are fetched and the images built. All else happens in the sandbox:
see inside.py.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e.harness.tools import PACKAGES, tool
from e2e.harness.upstream import upstream
from e2e.node import cache, debian, images, real_das, real_driver, sandbox
from e2e.node.names import ROOT

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LOGS = ROOT / ".cache/node-logs"
# Program -> the Debian package that has it.
PREREQUISITES = {"buildah": "buildah", "ip": "iproute2", "unshare": "util-linux", "setpriv": "util-linux"}
CONTAINERD_RELEASE = "trixie"  # the first whose containerd has CDI, which DRA needs
NODE_PACKAGES = ["runc", "containernetworking-plugins", "iptables"]
NODE_PACKAGES += ["libseccomp2", "libxtables12", "libnftnl11", "libmnl0"]


def obstacle():
    """Why the node cannot run here, if it cannot."""
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return "it needs Debian, whose packages of containerd it unpacks; elsewhere, use make e2e-kind"
    if os.geteuid() != 0:
        return "it needs root, to run containerd and a kubelet"
    if not (sandbox.CGROUPS / "memory").is_dir():
        return "it needs cgroup v1, and this machine has v2; use make e2e-kind"
    if missing := sorted({package for program, package in PREREQUISITES.items() if not shutil.which(program)}):
        return f"it lacks programs; run: apt-get install {' '.join(missing)}"
    if not debian.mirror():
        return "apt knows no mirror of Debian; on Debian, run: apt-get update"
    probe = subprocess.run([*sandbox.UNSHARE, *sandbox.NAMESPACES, "true"], capture_output=True, text=True)
    if probe.returncode or not os.access(sandbox.CGROUPS / "memory", os.W_OK):
        return f"it may not make namespaces or cgroups here, as in an unprivileged container. {probe.stderr}".strip()
    if not shutil.which(os.environ.get("SLICETOLL_E2E_KUEUE", "")):
        return "it needs Kueue: name its program in SLICETOLL_E2E_KUEUE"
    if not any(crd["spec"]["group"] == "kueue.x-k8s.io" for crd in upstream("CustomResourceDefinition")):
        return "it needs Kueue's CRDs: name a folder that holds them in SLICETOLL_E2E_CRDS"
    if real_das.FOLDER and not all(shutil.which(name, path=real_das.FOLDER) for name in real_das.PROGRAMS):
        return f"SLICETOLL_E2E_DAS must name a folder with the programs {' and '.join(real_das.PROGRAMS)}"
    if real_driver.PROGRAM and not shutil.which(real_driver.PROGRAM):
        return "SLICETOLL_E2E_NVIDIA_PLUGIN must name a program"
    return None


def unpack_node(root):
    debian.unpack(NODE_PACKAGES, root)
    debian.unpack(["containerd"], root, release=CONTAINERD_RELEASE)
    for name in ("iptables", "iptables-save", "iptables-restore"):  # installing the package would make these
        (root / "usr/sbin" / name).symlink_to("xtables-nft-multi")


def node_environment():
    root = cache.cached("programs", [*NODE_PACKAGES, CONTAINERD_RELEASE], unpack_node)
    (extensions,) = root.glob("usr/lib/*/xtables")
    for name in PACKAGES:  # the sandbox reaches no registry
        tool(name)
    folders = [tool("kubectl").parent, root / "usr/bin", root / "usr/sbin", os.environ["PATH"]]
    return {
        "PATH": os.pathsep.join(map(str, folders)),
        "LD_LIBRARY_PATH": str(extensions.parent),
        "XTABLES_LIBDIR": str(extensions),
        "CNI_PATH": str(root / "usr/lib/cni"),
    }


def run(pytest_args):
    env = node_environment()
    env["IMAGE_ARCHIVES"] = os.pathsep.join(map(str, images.build_all(shutil.which(os.environ["SLICETOLL_E2E_KUEUE"]))))
    shutil.rmtree(LOGS, ignore_errors=True)
    with TemporaryDirectory(prefix="slicetoll-node-") as folder:
        env |= {"TMPDIR": folder, "KUBECACHEDIR": f"{folder}/kubectl"}
        status = sandbox.run([sys.executable, "-m", "e2e.node.inside", *pytest_args], folder, env)
        if status and Path(folder, "log").exists():
            shutil.copytree(f"{folder}/log", LOGS, ignore=shutil.ignore_patterns("containers"))
            print(f"The logs of the node and its Pods are in {LOGS}", file=sys.stderr)
    return status


def interrupt(*_):
    for number in SIGNALS:  # a second one would cut the cleaning up short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main():
    if reason := obstacle():
        sys.exit(f"Error: make e2e-node cannot run: {reason}")
    for number in SIGNALS:
        signal.signal(number, interrupt)
    cache.FOLDER.mkdir(parents=True, exist_ok=True)
    with (cache.FOLDER / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit("Error: make e2e-node is running already")
        try:
            sys.exit(run(sys.argv[1:]))
        except KeyboardInterrupt:
            sys.exit("Interrupted; the node is gone")
        except subprocess.CalledProcessError as error:
            sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
