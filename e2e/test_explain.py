"""`slicetoll explain` and `usage`, for each way of being stuck, under Kueue and the real scheduler."""

import json
import os
import subprocess
import sysconfig
from contextlib import ExitStack

import pytest

from e2e.commands import run, tenant_kubeconfig
from e2e.harness import eventually, tool
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, COMPUTE, DEVICE_CLASS, H100, MODELS, PRODUCT, flavor, gpu_node, gpu_queue
from e2e.harness.kueue import queue as queue_in
from e2e.quota import is_admitted, workload_of
from tests.support.gpu_nodes import labelled_node, resource_slice, static_mig
from tests.support.queues import kueue as kueue_object
from tests.support.workloads import CASES, MEM, MULTIKUEUE, QUEUE, make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue", "server")]

SETTINGS = {"backend": "dra", "unqueued": "allow", "gpus": {"models": MODELS}}


@pytest.fixture(scope="module")
def server(request, cluster, slicetoll):
    with cluster.temporary(DEVICE_CLASS), slicetoll(getattr(request, "param", SETTINGS)) as running:
        yield running


@pytest.fixture
def node(cluster, namespace):
    """An H100 with a single 3g.40gb."""
    devices = [static_mig(0, 0, "3g.40gb", "40448Mi")]
    with cluster.temporary(labelled_node(namespace, H100.product, 1), resource_slice(devices, node=namespace)):
        yield


@pytest.fixture
def admin(cluster, namespace, tmp_path):
    """`admin("explain", "job/test")` runs a command in the namespace."""
    (tmp_path / "settings").write_text(json.dumps(SETTINGS))
    return lambda *args: run(cluster.kubeconfig, *args, "-n", namespace, f"--config={tmp_path}/settings")


@pytest.fixture
def tenant(cluster, namespace):
    """The same with a tenant's rights, no settings, and the namespace of its context."""
    kubeconfig = tenant_kubeconfig(cluster, namespace)
    eventually(lambda: run(kubeconfig, "usage"))
    return lambda *args, **expected: run(kubeconfig, *args, **expected)


@pytest.fixture
def says(admin, tenant):
    """Waits until `explain` tells both an administrator and a tenant all of these."""

    def check(target, *parts, users=(admin, tenant)):
        def is_told():
            for user in users:
                told = user("explain", target).stdout
                assert all(part in told for part in parts), told
            return told

        print(eventually(is_told, interval=0.5))

    return check


def job(name="test", slices="3g.40gb", queue="queue", parallelism=1, **spec):
    return make("Job", template(slices, **spec), queue, name, parallelism=parallelism)


def on_model(cluster, queue, model):
    cluster.patch(
        cluster.get("ResourceFlavor", queue["metadata"]["name"]), {"spec": {"nodeLabels": {PRODUCT: model.product}}}
    )


def test_no_queue_or_a_misspelt_one(cluster, namespace, make_queue, says):
    cluster.create(job("none", queue=None), namespace)
    says("job/none", "It is in no queue", f"slicetoll queues --follow --team {namespace}=1")
    make_queue(80, "research")
    says("job/none", f"create it again with the label {QUEUE}: research")
    cluster.create(job("misspelt", queue="reserch"), namespace)
    says("job/misspelt", "has no such LocalQueue. Did you mean research?")
    make_queue(80, "stopped", stopPolicy="Hold")
    cluster.create(job("held", queue="stopped"), namespace)
    says("job/held", "Its queue stopped", "admits nothing")


def test_over_quota_by_how_much_and_who_holds_it(cluster, namespace, make_queue, says):
    make_queue(100)
    first = cluster.create(job("first", parallelism=2), namespace)
    eventually(lambda: is_admitted(cluster, first))
    cluster.create(job("second"), namespace)
    says(
        "job/second",
        f"Job {namespace}/second asks for 1 Pod with 3g.40gb: 40 GB and 3 compute units in all.",
        f"is short of 20 GB. Its quota is held by Job {namespace}/first (80 GB).",
    )
    cluster.create(job("equal"), namespace)
    says("job/equal", "is short of 20 GB")
    cluster.create(job("huge", parallelism=3), namespace)
    says("job/huge", "can ever give, even by borrowing: at most 100 GB")
    make_queue(100, "idle")
    cluster.create(job("fpga", {"1g.10gb": 1, "example.com/fpga": 1}, "idle"), namespace)
    says("job/fpga", "It needs example.com/fpga", "does not cover")


def test_a_borrower_is_seen_by_the_administrator_alone(cluster, namespace, make_queue, says, admin, tenant):
    mine, other = make_queue({MEM: 40, COMPUTE: 7}, cohortName=namespace), f"{namespace}-other"
    with ExitStack() as stack:
        stack.callback(cluster.delete, cluster.ensure_namespace(other))
        stack.enter_context(
            queue_in(cluster, other, 0, cohortName=namespace, resourceGroups=mine["spec"]["resourceGroups"])
        )
        borrower = cluster.create(job("borrower", parallelism=2), other)
        eventually(lambda: is_admitted(cluster, borrower))
        cluster.create(job(), namespace)
        says("job/test", "short of 40 GB", f"held by Job {other}/borrower (80 GB)", users=[admin])
        says("job/test", "short of 40 GB", "workloads that this account cannot see", users=[tenant])
        assert "cannot list clusterqueues.kueue.x-k8s.io at the cluster scope" in tenant("explain", "job/test").stderr

        def borrowed():
            teams = {each["namespace"]: each for each in json.loads(admin("usage", "-A", "-ojson").stdout)["teams"]}
            assert teams[other]["flavors"][0]["gb"] == {"used": 80, "quota": 40, "borrowed": 40}
            assert teams[other]["flavors"][0]["compute"] == {"used": 6, "quota": 7, "borrowed": 0}
            return teams[namespace]["waiting"] == {"workloads": 1, "gb": 40}

        eventually(borrowed, interval=0.5)


def test_no_flavor_has_a_model_with_the_profile(cluster, namespace, make_queue, says, admin, tenant):
    on_model(cluster, make_queue(80), A100)
    cluster.create(job(), namespace)
    says("job/test", "has a GPU model with 3g.40gb", "ask for a profile of those models", users=[tenant])
    says("job/test", "has 3g.40gb, so it can never run", "one of 7g.40gb", users=[admin])


@pytest.mark.parametrize("server", [{"backend": "dra"}], indirect=True, ids=["no-models"])
def test_admitted_to_a_model_without_the_profile(cluster, namespace, make_queue, says):
    on_model(cluster, make_queue(80), A100)
    with cluster.temporary(labelled_node(namespace, A100.product)):
        cluster.create(job(), namespace)
        says(
            "job/test", "Kueue has admitted it", f"({A100.product}) has 3g.40gb, so it can never run", "one of 7g.40gb"
        )


def test_waiting_on_a_worker_cluster(cluster, namespace, make_queue, says):
    """The worker is not connected, so the check is made active by hand, under a controller that Kueue leaves alone."""
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    with cluster.temporary(kueue_object("AdmissionCheck", namespace, controllerName="example.com/check")) as (check,):
        status = {"conditions": [active | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
        cluster.patch(check, {"status": status}, "status")
        make_queue(80, admissionChecksStrategy={"admissionChecks": [{"name": namespace}]})
        cluster.create(job("local"), namespace)
        says("job/local", f"It waits for the admission check {namespace}, which is Pending")
        dispatched = job("remote")
        dispatched["spec"]["managedBy"] = MULTIKUEUE
        cluster.create(dispatched, namespace)
        says("job/remote", "It has quota in ClusterQueue", "It waits for a worker cluster", "--context")


@pytest.mark.parametrize("kind", ["Job", "Deployment"])
def test_pods_refused(cluster, namespace, make_queue, says, kind):
    make_queue(100)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch(cluster.get("Namespace", namespace), {"metadata": {"labels": labels}})
    cluster.create(make(kind), namespace)
    says(f"{kind}/test", "Its Pods are refused", "violates PodSecurity")


def test_pods_gated(cluster, namespace, make_queue, says):
    make_queue(100)
    cluster.create(job(parallelism=2, schedulingGates=[{"name": "example.com/approval"}]), namespace)
    says("job/test", "2 of its 2 Pods are held back by the scheduling gate example.com/approval")


@pytest.mark.usefixtures("node")
def test_admitted_with_no_free_placement_and_then_placed(cluster, namespace, make_queue, says, admin, tenant):
    make_queue({MEM: 80, COMPUTE: 7})
    outsider = cluster.create(make("Pod", template("3g.40gb"), None, "outsider"), namespace)
    eventually(lambda: cluster.get(outsider)["spec"].get("nodeName"))
    cluster.create(job(), namespace)
    says("job/test", "Its Pod is without a free placement", "No device is allocated to the ResourceClaim test-")
    says("job/test", f"takes to be free: Pod {namespace}/outsider (40 GB)", users=[admin])

    eventually(lambda: "40/80" in admin("usage").stdout, interval=0.5)  # a queue's status trails its Workloads
    outside = f"Outside any queue, {namespace} holds 40 GB and 3 compute units in 1 Pod."
    for user, cells in (
        (admin, ["40/80", "█████░░░░░", "3/7", "-", "1", "(40", "GB)"]),
        (tenant, ["40/?", "3/?", "?", "1", "(40", "GB)"]),
    ):
        _, row, last = user("usage").stdout.splitlines()
        assert (row.split()[2:], last) == (cells, outside)

    cluster.delete(outsider, gracePeriodSeconds=0)
    says("job/test", f"Its Pod is placed on {namespace}", "The devices are gpu-0-mig-0", "Nothing is stuck.")
    pod, *_ = cluster.list("Pod", namespace)
    workload = workload_of(cluster, cluster.get("Job", "test", namespace))
    for target in (f"po/{pod['metadata']['name']}", f"workloads.kueue.x-k8s.io/{workload['metadata']['name']}"):
        says(target, "3g.40gb", "Kueue has admitted it", "The devices are gpu-0-mig-0")
    cluster.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
    says("job/test", "It has ended")


@pytest.fixture
def cards(cluster, namespace):
    """An H100 and an A100 on a Node each, and a queue with quota for more."""
    made = [*gpu_node("h100", H100, 1), *gpu_node("a100", A100, 1), flavor(H100), flavor(A100)]
    with cluster.temporary(*made), gpu_queue(cluster, namespace, {A100: A100.quota(2), H100: H100.quota(2)}):
        yield
        for obj in (*cluster.list("Job", namespace), *cluster.list("Pod", namespace)):
            cluster.delete(obj, gracePeriodSeconds=0)
    eventually(lambda: not any(cluster.find(flavor(each)) for each in (A100, H100)))


def drawn_slices(admin):
    nodes = json.loads(admin("usage", "--cards", "-A", "-ojson").stdout)["nodes"]
    return [each for node in nodes for card in node["cards"] for each in card["slices"]]


@pytest.mark.usefixtures("cards")
def test_the_job_in_the_way_is_named_and_its_end_makes_room(cluster, namespace, says, admin):
    def end(name):
        cluster.delete(cluster.get("Job", name, namespace))
        for pod in cluster.list("Pod", namespace):
            if pod["metadata"]["name"].startswith(f"{name}-"):
                cluster.delete(pod, gracePeriodSeconds=0)

    for number in range(7):
        cluster.create(job(f"s{number}", "1g.10gb", nodeSelector={PRODUCT: H100.product}), namespace)
    eventually(lambda: len(drawn_slices(admin)) == 7, interval=0.5)
    at = {each["places"][0]: each["name"] for each in drawn_slices(admin)}
    for place in (2, 3, 4, 6):
        end(at[place])
    eventually(lambda: len(drawn_slices(admin)) == 3, interval=0.5)
    assert "gpu-0  [a][b] ·  ·  · [c] ·  ·   fits 2g.20gb" in admin("usage", "--cards").stdout
    cluster.create(job("big"), namespace)
    in_the_way = f"The end of Job {namespace}/{at[5]} (1g.10gb at place 5 of gpu-0) would make room on h100."
    says("job/big", "fragmented: 50 GB are free", in_the_way, users=[admin])
    end(at[5])
    says("job/big", "Its Pod is placed on h100", users=[admin])


@pytest.mark.usefixtures("cards")
def test_a_3g_slice_takes_the_only_place_of_a_4g(cluster, namespace, says, admin):
    cluster.create(job("first"), namespace)
    assert eventually(lambda: drawn_slices(admin), interval=0.5)[0]["places"] == [0, 1, 2, 3]
    cluster.create(job("second", "4g.40gb"), namespace)
    says("job/second", "fragmented: 40 GB", f"Job {namespace}/first (3g.40gb at place 0 of gpu-0)", users=[admin])


@pytest.mark.usefixtures("cards")
def test_a_pod_that_fits_no_node_is_told_the_cause(cluster, namespace, server, says, admin, tenant):
    with run_controller(cluster, server):
        eventually(lambda: all("slicetoll.io/nodes" in str(cluster.get(flavor(each))) for each in (A100, H100)))
        cluster.create(job("large", {"7g.80gb": 2}), namespace)
        cluster.create(make("Pod", template({"7g.80gb": 2}), name="large"), namespace)
        cluster.create(job("picky", "1g.10gb", nodeSelector={"nvidia.com/gpu.family": "volta"}), namespace)
        says("job/large", "No Node of its queue queue could take one of its Pods")
        for target in ("job/large", "pod/large"):
            says(target, "flavor h100: none of its Nodes holds more than 1 of 7g.80gb.", users=[admin])
        says("job/picky", "flavor h100: the node selector or affinity rules out all its Nodes.", users=[admin])
    with cluster.temporary(*gpu_node("larger", H100, 2)):
        says("job/large", "but one could take it now", "the controller is not running", users=[admin])


def test_every_kind_is_followed_to_its_workload(cluster, namespace, make_queue, says, tenant):
    make_queue(1)
    kinds = [kind for kind in CASES if kind != "MPIJob-v1"]
    for kind in kinds:
        cluster.create(make(kind, name=kind.lower()), namespace)
    job_template = {key: job()[key] for key in ("metadata", "spec")}
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": job_template}
    cluster.create({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "cj"}, "spec": spec}, namespace)
    cluster.kubectl("create", "job", "by-cron", "--from=cronjob/cj", "-n", namespace)
    for target in [*(f"{kind}/{kind.lower()}" for kind in kinds), "cj/cj"]:
        says(target, " GB and ", "at most 1 GB", users=[tenant])


def test_what_cannot_be_found_is_named(cluster, namespace, tenant):
    cluster.create(job("train"), namespace)
    assert "did you mean train?" in tenant("explain", "job", "trian", code=2).stderr
    assert "did you mean pytorchjob?" in tenant("explain", "pytorhjob/train", code=2).stderr
    refused = tenant("explain", "job/train", "-n", "default", code=2).stderr
    assert refused == "Error: this account cannot get jobs.batch train in namespace default\n"


def test_it_works_as_a_kubectl_plugin_with_a_context(cluster, namespace, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("KUBECONFIG", str(tenant_kubeconfig(cluster, namespace)))
    cluster.create(job(queue="absent"), namespace)
    command = [tool("kubectl"), "slicetoll", "explain", "job/test", "--context=e2e"]
    assert "It names the queue 'absent'" in subprocess.check_output(command, text=True)
