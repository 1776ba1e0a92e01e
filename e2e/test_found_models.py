"""With no list of models, on the real Kueue and scheduler: cards come, and what is admitted to them starts."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import DEVICE_CLASS, devices_of
from e2e.harness.kueue import API
from e2e.rendering import ROOT
from e2e.teams import Teams, app_of, is_reserved
from tests.support.gpu_nodes import driver_slices, labelled_node
from tests.support.listings import MODELS
from tests.support.workloads import make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

BEFORE_COUNTERS = "9b6ed6b"
UNHEARD_OF = {"product": "NVIDIA Z900", "gb": 160, "mib": 160000}


def test_models_come_from_the_cluster_and_outlast_the_controller(cluster, slicetoll):
    def bring(name, model):
        flavor = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": f"nvidia-{name}"}}
        flavors.callback(cluster.delete, flavor)
        stack.enter_context(cluster.temporary(labelled_node(name), *driver_slices(name, 1, **model)))

    def is_refused(asks):
        try:
            cluster.create(make("Job", template(asks), "gpu"), teams.namespaces["a"], dry_run=True)
        except ApiError as error:
            assert "no GPU model here has" in str(error)  # noqa: PT017
            return True
        return False

    with ExitStack() as flavors, ExitStack() as stack:
        stack.enter_context(cluster.temporary(DEVICE_CLASS))
        with slicetoll({"backend": "dra"}) as server, run_controller(cluster, server) as controller:
            teams = Teams(cluster, server, controller, stack)
            bring("b200", MODELS["b200"])
            teams.add_teams(a=1)
            eventually(lambda: is_refused("3g.80gb"))

            first = teams.start("a", "3g.90gb")
            second = teams.submit("a", "4g.90gb")  # its places and its compute are free
            teams.wait_until_refused(second)
            teams.end(first)
            teams.wait_until_placed(second)

            bring("z900", UNHEARD_OF)
            eventually(lambda: not is_refused("3g.80gb"))
            teams.start("a", "4g.80gb")

        with slicetoll({"backend": "dra"}):
            name = teams.start("a", {"slicetoll.io/gpu-memory": "20001Mi"})  # 1 MiB more than the Z900's smallest
            (pod,) = (pod for pod in teams.pods() if app_of(pod) == name)
            assert "-mig-1g23gb-" in devices_of(cluster, pod)[0]
            teams.clear()


@pytest.mark.slow
def test_an_upgrade_that_brings_counters_stops_no_job_and_strands_none(cluster, slicetoll, tmp_path):
    archive = subprocess.run(["git", "archive", BEFORE_COUNTERS], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"NOT RUN: this checkout's history lacks {BEFORE_COUNTERS}")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    earlier = ("env", f"PYTHONPATH={tmp_path}", sys.executable, "-P", "-m", "admission")
    flavor = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": "nvidia-b200"}}

    def counters(name):
        (workload,) = teams.workloads(name)
        return [each for each in workload["spec"]["podSets"][0]["template"]["spec"]["overhead"] if "counter" in each]

    with ExitStack() as stack:
        stack.callback(cluster.delete, flavor)
        node = labelled_node("b200"), *driver_slices("b200", 1, **MODELS["b200"])
        stack.enter_context(cluster.temporary(DEVICE_CLASS, *node))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("e2e.harness.server.SLICETOLL", earlier)
            patch.setattr("e2e.harness.controller.SLICETOLL", earlier)
            with slicetoll({"backend": "dra"}) as server, run_controller(cluster, server) as controller:
                teams = Teams(cluster, server, controller, stack)
                teams.add_teams(a=1)
                running = [teams.start("a", profile) for profile in ("4g.90gb", "1g.23gb.me")]
                waiting = [teams.submit("a", profile) for profile in ("7g.180gb", "1g.23gb.me")]
                for name in waiting:
                    teams.wait_until_refused(name)
                pods = teams.placed_pods().keys()
                assert not any(map(counters, running + waiting))

        with slicetoll({"backend": "dra"}) as server, run_controller(cluster, server):
            eventually(lambda: all(map(counters, waiting)), interval=0.2)
            assert teams.placed_pods().keys() == pods
            assert [is_reserved(each) for name in running + waiting for each in teams.workloads(name)] == [1, 1, 0, 0]
            teams.end(running[1])
            teams.wait_until_placed(waiting[1])
            teams.end(running[0])
            teams.end(waiting[1])
            teams.wait_until_placed(waiting[0])
            teams.clear()
