"""The real `slicetoll controller`, under the role that is shipped for it."""

from contextlib import contextmanager, suppress
from urllib.request import urlopen

import yaml

from e2e.harness.server import CONFIG, SLICETOLL
from tests.support.process import Process, free_port


def controller_kubeconfig(cluster):
    rules = yaml.safe_load((CONFIG / "controller/role.yaml").read_text())["rules"]
    kubeconfig = cluster.kubeconfig_for("kueue-system", "controller", rules)
    role, binding = yaml.safe_load_all((CONFIG / "controller/holds.yaml").read_text())
    role["metadata"]["name"] = binding["metadata"]["name"] = binding["roleRef"]["name"] = "e2e-holds"
    binding["subjects"][0]["name"] = "controller"
    cluster.apply(role), cluster.apply(binding)
    return kubeconfig


def controller_flags(cluster, server):
    """With the settings of a running `Server`."""
    return [f"--kubeconfig={controller_kubeconfig(cluster)}", f"--config={server.settings_file}", "-nkueue-system"]


@contextmanager
def run_controller(cluster, server, *flags, log="controller.log"):
    """Gives the Process."""
    command = [*SLICETOLL, "controller", *controller_flags(cluster, server), *flags]
    with Process(command, server.settings_file.with_name(log)) as process:
        process.wait_until(lambda: "started" in process.log)
        yield process


def controller_of(cluster, pod, folder, program=SLICETOLL):
    """The Process that a kubelet would start for the controller's Pod, under its account, and its probes' port."""
    name, namespace, (container,) = pod["metadata"]["name"], pod["metadata"]["namespace"], pod["spec"]["containers"]
    mounted = cluster.get("ConfigMap", pod["spec"]["volumes"][0]["configMap"]["name"], namespace)
    (folder / name).write_text(mounted["data"]["settings.yaml"])
    port, kubeconfig = free_port(), cluster.kubeconfig_for(namespace, "slicetoll-controller")
    args = [arg.replace("/etc/slicetoll/settings.yaml", str(folder / name)) for arg in container["args"]]
    args += [f"--kubeconfig={kubeconfig}", f"-n{namespace}", "--listen=127.0.0.1", f"--probe-port={port}"]
    env = {each["name"]: each["value"] for each in container["env"]}
    return Process([*program, *args], folder / f"{name}.log", env), port


def is_ready(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/readyz", timeout=10):
        return True
    return False
