"""The real `slicetoll controller`, under the role that is shipped for it."""

from contextlib import contextmanager

import yaml

from e2e.harness.server import CONFIG, SLICETOLL
from tests.support.process import Process


def controller_kubeconfig(cluster):
    rules = yaml.safe_load((CONFIG / "controller/role.yaml").read_text())["rules"]
    return cluster.kubeconfig_for("kueue-system", "controller", rules)


def controller_flags(cluster, server):
    """With the settings of a running `Server`."""
    return [f"--kubeconfig={controller_kubeconfig(cluster)}", f"--config={server.settings_file}"]


@contextmanager
def run_controller(cluster, server, *flags):
    """Gives the Process."""
    command = [*SLICETOLL, "controller", *controller_flags(cluster, server), *flags]
    with Process(command, server.settings_file.with_name("controller.log")) as process:
        process.wait_until(lambda: "started" in process.log)
        yield process
