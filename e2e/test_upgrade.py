"""From the last release to this one and back, with jobs running and waiting under the real Kueue.

That release's source comes from git's history.
"""

import re
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from admission.diagnosis.checks.kueue_version import parse_version
from e2e.harness import eventually
from e2e.harness.controller import run_controller
from e2e.harness.doctor import doctor
from e2e.harness.gpus import COMPUTE, H100, MODELS, devices_of, gpu_nodes, gpu_queue, resource_groups
from e2e.quota import condition, reserved
from e2e.rendering import ROOT, load
from tests.support.workloads import MEM, make, template

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("nodes")]

EARLIER = "d2b72ef"
PROFILE, GB, UNITS = "3g.40gb", 40, 3
KINDS = {"Job": {"parallelism": 1, "completions": 2}, "Pod": {}, "Deployment": {}, "StatefulSet": {}}
POD_BY_POD = ("Pod", "Deployment")


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"NOT RUN: this checkout's history lacks {EARLIER}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="module")
def nodes(cluster, kueue):
    with gpu_nodes(cluster, [H100], cards=8):
        yield


@pytest.fixture
def install(cluster, slicetoll, backend, earlier):
    """`install(source)` puts that tree's server, webhooks and policies in place of any others."""
    settings = {"backend": backend, "das": {"schedulerName": "default-scheduler"}, "gpus": {"models": MODELS}}

    def switch_to(source):
        rest.close()
        with pytest.MonkeyPatch.context() as patch:
            program = ("env", f"PYTHONPATH={source}", sys.executable, "-P", "-m", "admission")
            patch.setattr("e2e.harness.server.SLICETOLL", program)
            server = servers.enter_context(slicetoll(settings))
        if backend == "dra":
            rest.enter_context(cluster.temporary(*load((source / "config/components/dra/policy.yaml").read_text())))
        if source == ROOT:
            rest.enter_context(run_controller(cluster, server))
        said = doctor(cluster, settings)["version"]
        assert said.startswith("OK" if source == ROOT else "WARNING the server is older than 0.3.0")

    with ExitStack() as servers, ExitStack() as rest:
        yield switch_to


def compares_claims(kueue):
    version = parse_version(re.search(r'"gitVersion": ?"(.*?)"', kueue.log)[1])
    return version is None or version[:3] >= ((0, 18, 7) if version[:2] == (0, 18) else (0, 19, 3))


def manifest(kind, group):
    name = f"{group}-{kind.lower()}"
    pod = template(PROFILE)
    pod["metadata"]["labels"] = {"app": name}
    served = (
        {"replicas": 1, "selector": {"matchLabels": {"app": name}}} if kind in ("Deployment", "StatefulSet") else {}
    )
    made = make(kind, pod, name=name, **KINDS[kind] | served)
    made["metadata"]["labels"]["app"] = name
    return made


def running_pod(cluster, namespace, backend, obj):
    """Its one live Pod, once that is bound and has its slice. This starts it, as a kubelet would."""

    def bound():
        pods = cluster.list("Pod", namespace, labelSelector=f"app={obj['metadata']['name']}")
        live = [pod for pod in pods if pod["status"]["phase"] != "Succeeded"]
        return len(live) == 1 and "nodeName" in live[0]["spec"] and live[0]

    pod = eventually(bound)
    assert "deletionTimestamp" not in pod["metadata"]
    if backend == "dra":
        assert [device.split("-")[3] for device in devices_of(cluster, pod)] == [PROFILE.replace(".", "")]
    else:
        assert pod["spec"]["containers"][0]["resources"]["limits"][f"mig.das.com/{PROFILE}"] == "1"
    return cluster.patch(pod, {"status": {"phase": "Running"}}, "status")


def admissions(cluster, namespace):
    """By UID, since Kueue deletes a Workload that no longer fits its job, and makes another."""
    workloads = cluster.list("Workload", namespace)
    assert not [each["metadata"]["name"] for each in workloads if condition(each, "Evicted")]
    return {each["metadata"]["uid"]: each.get("status", {}).get("admission") for each in workloads}


def room_for(slices):
    return {H100: H100.quota(8) | {MEM: GB * slices}}


def free_the_cards(cluster, namespace):
    for kind in ("Job", "Deployment", "StatefulSet", "Pod"):
        for obj in cluster.list(kind, namespace):
            cluster.delete(obj, gracePeriodSeconds=0)


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("direction", ["up", "back"])
def test_running_jobs_stay_and_waiting_ones_start(cluster, namespace, kueue, install, earlier, backend, direction):
    first, second = (earlier, ROOT) if direction == "up" else (ROOT, earlier)
    # On DRA, 0.2.0 cannot start these under such a Kueue in the first place.
    left_out = POD_BY_POD if (backend, first) == ("dra", earlier) and compares_claims(kueue) else ()
    running, waiting = ([manifest(k, group) for k in KINDS if k not in left_out] for group in ("running", "waiting"))
    start = partial(running_pod, cluster, namespace, backend)
    with ExitStack() as stack:
        queue = stack.enter_context(gpu_queue(cluster, namespace, room_for(len(running))))
        stack.callback(free_the_cards, cluster, namespace)
        install(first)
        for obj in running:
            cluster.apply(obj, namespace)
        pods = [start(obj) for obj in running]
        admitted = admissions(cluster, namespace)
        for obj in waiting:
            cluster.apply(obj, namespace)
        eventually(lambda: cluster.get(queue)["status"]["pendingWorkloads"] == len(waiting))
        before = admissions(cluster, namespace)

        install(second)
        for obj in running + waiting:  # as a deploy tool does from time to time
            cluster.apply(obj, namespace)
        cluster.patch(pods[0], {"status": {"phase": "Succeeded"}}, "status")
        pods[0] = start(running[0])  # the Job's second Pod, from the template that the other release charged
        assert admissions(cluster, namespace) == before

        cluster.patch(queue, {"spec": {"resourceGroups": resource_groups(room_for(total := 2 * len(running)))}})
        for obj in waiting:
            start(obj)
        eventually(lambda: reserved(cluster, queue)[H100.flavor][MEM] == GB * total)
        assert reserved(cluster, queue)[H100.flavor][COMPUTE] == UNITS * total
        assert [start(obj)["metadata"]["uid"] for obj in running] == [pod["metadata"]["uid"] for pod in pods]
        after = admissions(cluster, namespace)
        assert (after.keys(), {uid: after[uid] for uid in admitted}) == (before.keys(), admitted)
