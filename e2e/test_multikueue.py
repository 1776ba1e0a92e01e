"""Jobs that a real MultiKueue manager sends to a real worker. No kubelet runs, so the tests end the Pods."""

import os
import re
import secrets
from datetime import UTC, datetime

import pytest

from e2e.commands import run
from e2e.harness import ApiError, eventually
from e2e.harness.doctor import doctor
from e2e.harness.kueue import API
from e2e.harness.multikueue import page_file, run_fleet
from e2e.harness.operators import PROGRAMS, operators
from e2e.harness.pods import live_pods
from e2e.operators.jobs import JOBS, kinds
from e2e.quota import condition, workload_of
from tests.support import gpu_nodes
from tests.support.doctor import das_node
from tests.support.queues import FIELDS, holder, kueue
from tests.support.workloads import ELASTIC, MEM, MULTIKUEUE, annotations_of, child_pod, gpu_limits, make, template

pytestmark = [pytest.mark.kueue, pytest.mark.local]

COMPUTE, MODEL = "slicetoll.io/compute", "nvidia.com/gpu.product"
A100, H100 = "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3"
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer"}
POD_COUNTS = {"Job": 2, "Trainer": 2, "Pod": 1, "Deployment": 2}
OPERATED = {"MPIJob": (3, "Succeeded"), "JobSet": (4, "Completed")}
"""The number of Pods, and the condition that the operator sets at the end."""


@pytest.fixture(scope="module")
def fleet():
    """The worker has a Node with slices enough for every test, since no kubelet lets go of a Pod."""
    node = das_node("n", H100, "h100-80gb")
    node["status"]["allocatable"] |= {"cpu": "256", "memory": "1Ti", "pods": "250"}
    devices = [
        gpu_nodes.device(f"{profile.replace('.', '-')}-{index}", memory, type="mig", profile=profile)
        for profile, memory in {
            "1g.10gb": "9984Mi",
            "2g.20gb": "20096Mi",
            "3g.40gb": "40448Mi",
            "7g.80gb": "81152Mi",
        }.items()
        for index in range(32)
    ]
    mig = {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "mig.nvidia.com"}}
    with run_fleet(os.environ["SLICETOLL_E2E_KUEUE"]) as fleet:
        for obj in (node, mig | {"spec": {}}, gpu_nodes.resource_slice(devices) | {"metadata": {"name": "gpus"}}):
            fleet.worker.create(obj)
        yield fleet


@pytest.fixture
def team(fleet):
    """The name of a namespace that both clusters have, each with a LocalQueue "queue" for the page's ClusterQueue."""
    name = f"team-{secrets.token_hex(4)}"
    for cluster in (fleet.manager, fleet.worker):
        cluster.ensure_namespace(name)
        queue = cluster.create(kueue("LocalQueue", "queue", clusterQueue="gpus"), name)
        eventually(lambda c=cluster, q=queue: condition(c.get(q), "Active").get("status") == "True")
    yield name
    for kind in (
        "StatefulSet",
        "RayCluster",
        *OPERATED,
        *reversed(POD_COUNTS),
    ):  # owners first; the next test needs the quota
        for job in fleet.manager.list(kind, name):
            fleet.manager.delete(job)
    eventually(lambda: not fleet.manager.list("Workload", name) + fleet.worker.list("Workload", name), timeout=120)


def held(fleet, namespace, queue="queue"):
    """GB and compute units that a LocalQueue holds, on the manager and on the worker."""

    def on(cluster):
        flavors = cluster.get("LocalQueue", queue, namespace)["status"].get("flavorsReservation", [])
        totals = [(each["name"], each["total"]) for flavor in flavors for each in flavor["resources"]]
        return tuple(sum(int(total) for name, total in totals if name == wanted) for wanted in (MEM, COMPUTE))

    return [on(fleet.manager), on(fleet.worker)]


def wait_until_both_hold(fleet, namespace, gb, compute, queue="queue"):
    def check():
        assert held(fleet, namespace, queue) == [(gb, compute)] * 2
        return True

    eventually(check)


def dispatched(fleet, namespace, count=1):
    """The manager's Workloads once all are admitted, having checked that the worker's are equal to them."""

    def admitted():
        found = [
            w for w in fleet.manager.list("Workload", namespace) if condition(w, "Admitted").get("status") == "True"
        ]
        return len(found) == count and found

    workloads = eventually(admitted)
    for workload in workloads:
        copy = fleet.worker.get(workload)
        assert (workload["status"]["clusterName"], copy["spec"]) == ("worker-1", workload["spec"])
        assert not workload["status"].get("schedulingStats", {}).get("evictions")
    return workloads


def models_of(workload):
    """The GPU models that each pod set may run on."""
    affinities = (each["template"]["spec"]["affinity"]["nodeAffinity"] for each in workload["spec"]["podSets"])
    terms = (each["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] for each in affinities)
    found = ([e["values"] for term in each for e in term["matchExpressions"] if e["key"] == MODEL] for each in terms)
    return [[[model for model in values if model != "set-by-slicetoll"] for values in each] for each in found]


def slices_of(worker, pod):
    """The profiles of the devices that the scheduler allocated to a Pod, or that it asks of DAS's device plugin."""
    if not pod["spec"].get("resourceClaims"):
        assert pod["spec"]["schedulerName"] == "das-scheduler"
        limits = gpu_limits(pod).items()
        return [name.split("/")[1] for name, n in limits if name.startswith("mig.das.com/") for _ in range(int(n))]
    assert pod["spec"].get("nodeName") == "n"
    (status,) = pod["status"]["resourceClaimStatuses"]
    claim = worker.get("ResourceClaim", status["resourceClaimName"], pod["metadata"]["namespace"])
    results = claim["status"]["allocation"]["devices"]["results"]
    return [result["device"].rpartition("-")[0].replace("-", ".") for result in results]


def wait_for_pods(fleet, namespace, count, profile):
    """The worker's Pods, once each is free to start with one slice of this profile."""

    def pods():
        found = fleet.worker.list("Pod", namespace)
        assert not any(pod["spec"].get("schedulingGates") for pod in found)
        assert [slices_of(fleet.worker, pod) for pod in found] == [[profile]] * count
        return found

    return eventually(pods)


def submit(manager, namespace, kind, pod):
    if kind != "Trainer":
        return manager.create(make(kind, pod), namespace)
    trainer = manager.create(make("Job") | TRAINER | {"spec": {"workers": [{"template": pod}]}}, namespace)
    owner = TRAINER | {"name": "test", "uid": trainer["metadata"]["uid"], "controller": True}
    pod_set = {"name": "main", "count": 2, "template": trainer["spec"]["workers"][0]["template"]}
    workload = {"apiVersion": API, "kind": "Workload", "metadata": {"name": "test", "ownerReferences": [owner]}}
    manager.create(
        workload | {"spec": {"queueName": "queue", "podSets": [pod_set]}}, namespace
    )  # as its operator would
    return trainer


def operate(worker, trainer):
    """Do what a worker's operator for the in-house kind would: make its Pods."""
    copy = eventually(lambda: worker.get(trainer))
    owner = TRAINER | {"name": "test", "uid": copy["metadata"]["uid"], "controller": True}
    for index in range(POD_COUNTS["Trainer"]):
        pod = child_pod(copy["spec"]["workers"][0]["template"], admitted=False)
        pod["metadata"] |= {"name": f"main-{index}", "ownerReferences": [owner]}
        worker.create(pod, trainer["metadata"]["namespace"])


def finish(fleet, job, pods):
    """End a job as its Pods or its operator would, on the worker. A Deployment never ends, so its user deletes it."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    done = {"status": "True", "reason": "Done", "message": "", "lastTransitionTime": now}
    if job["kind"] == "Deployment":
        fleet.manager.delete(job)
    elif job["kind"] == "Trainer":
        workload = fleet.worker.get("Workload", "test", job["metadata"]["namespace"])
        add = {"op": "add", "path": "/status/conditions/-", "value": done | {"type": "Finished"}}
        fleet.worker.patch(workload, [add], "status")
    else:
        for pod in pods:
            fleet.worker.patch(pod, {"status": {"phase": "Succeeded"}}, "status")


def managed_by(job):
    return holder(job, FIELDS.get(job["kind"], FIELDS["Job"])[0]).get("managedBy")


@pytest.fixture(scope="class", params=["das", "dra"])
def differing_servers(request, fleet):
    """The manager lists GPU models that the worker does not, and the worker refuses slices outside a queue."""
    both = page_file("in-house-settings.yaml") | {"backend": request.param, "resize": {"autoElastic": True}}
    models = {A100: "a100-80gb", H100: "h100-80gb", "NVIDIA-A30": "a30-24gb"}
    with fleet.slicetoll(both, manager={"gpus": {"models": models}}, worker={"unqueued": "deny"}):
        yield request.param


@pytest.mark.usefixtures("differing_servers")
class TestDispatch:
    @pytest.mark.parametrize("kind", POD_COUNTS)
    def test_a_job_counts_the_same_on_both_gets_its_slices_and_frees_its_quota(self, fleet, team, kind):
        count, is_pods = POD_COUNTS[kind], kind in ("Pod", "Deployment")
        job = submit(fleet.manager, team, kind, template("2g.20gb"))
        workloads = dispatched(fleet, team, count if is_pods else 1)
        assert all(models == [[A100, H100]] for workload in workloads for models in models_of(workload))
        wait_until_both_hold(fleet, team, 20 * count, 2 * count)

        if kind == "Trainer":
            operate(fleet.worker, job)
        pods = wait_for_pods(fleet, team, count, "2g.20gb")
        on_manager = [bool(pod["spec"]["schedulingGates"]) for pod in fleet.manager.list("Pod", team)]
        assert on_manager == [True] * count * is_pods
        if not is_pods:
            assert (managed_by(job), managed_by(fleet.worker.get(job))) == (MULTIKUEUE, None)
        assert dispatched(fleet, team, len(workloads))  # still, now that the worker has seen the job itself

        finish(fleet, job, pods)
        wait_until_both_hold(fleet, team, 0, 0)
        if kind != "Deployment":
            assert condition(fleet.manager.get(*workloads), "Finished")["status"] == "True"

    @pytest.mark.parametrize("kind", kinds(*OPERATED))
    def test_only_the_workers_operator_runs_a_job_and_its_status_comes_back(self, fleet, team, kind):
        (program,), (count, ended) = JOBS[kind].programs, OPERATED[kind]
        with operators(fleet.worker) as on_worker:
            with operators(fleet.manager) as on_manager:
                on_manager(program)
                if PROGRAMS[program].service:  # two MPI Operators would want the same port, so those take turns
                    on_worker(program)
                job = fleet.manager.create(make(kind, template("2g.20gb")), team)
                (workload,) = dispatched(fleet, team)
                eventually(lambda: not holder(fleet.manager.get(job), FIELDS[kind][0]).get("suspend"))
                fleet.manager.create(make(kind, template(None), queue=None, name="local"), team)
                eventually(lambda: len(fleet.manager.list("Pod", team)) == count)  # so its operator has seen both
                made = [each for child in ("Pod", "Job", "Service") for each in fleet.manager.list(child, team)]
                assert all(each["metadata"]["name"].startswith("local") for each in made)
            on_worker(program)
            pods = wait_for_pods(fleet, team, count, "2g.20gb")
            wait_until_both_hold(fleet, team, 20 * count, 2 * count)
            assert (managed_by(job), managed_by(fleet.worker.get(job)) == MULTIKUEUE) == (MULTIKUEUE, False)
            assert dispatched(fleet, team)

            finish(fleet, job, sorted(pods, key=lambda pod: "launcher" in pod["metadata"]["name"]))
            eventually(lambda: condition(fleet.manager.get(job), ended).get("status") == "True")
            wait_until_both_hold(fleet, team, 0, 0)
            assert condition(fleet.manager.get(workload), "Finished")["status"] == "True"

    def test_a_job_submitted_while_its_queue_is_on_hold_runs_afterwards(self, fleet, team):
        queue = fleet.manager.patch(fleet.manager.get("LocalQueue", "queue", team), {"spec": {"stopPolicy": "Hold"}})
        eventually(lambda: condition(fleet.manager.get(queue), "Active")["status"] == "False")
        job = fleet.manager.create(make("Job", template("3g.40gb")), team)
        workload = workload_of(fleet.manager, job)
        eventually(lambda: condition(fleet.manager.get(workload), "QuotaReserved").get("status") == "False")
        assert (managed_by(job), fleet.worker.list("Workload", team)) == (MULTIKUEUE, [])

        fleet.manager.patch(queue, {"spec": {"stopPolicy": "None"}})
        dispatched(fleet, team)
        wait_until_both_hold(fleet, team, 80, 6)
        wait_for_pods(fleet, team, 2, "3g.40gb")

    @pytest.mark.parametrize("kind", ["Job", "Pod", "Deployment"])
    def test_the_manager_chooses_the_slice_for_a_request_by_memory(self, fleet, team, differing_servers, kind):
        """A 3g.40gb has 39.5 GiB on an H100 and less on an A100, so the worker alone would count only that profile.

        A claim can check a slice's memory, and so gets it all the same.
        """
        count = POD_COUNTS[kind]
        fleet.manager.create(make(kind, template({"slicetoll.io/gpu-memory": "39.4Gi"})), team)
        dispatched(fleet, team, 1 if kind == "Job" else count)
        wait_for_pods(fleet, team, count, {"das": "7g.80gb", "dra": "3g.40gb"}[differing_servers])
        wait_until_both_hold(fleet, team, 80 * count, 7 * count)

    def test_a_stateful_set_counts_its_compute_on_both(self, fleet, team):
        """Kueue leaves the record out of its Workload, and the worker has no owner to read it from."""
        fleet.manager.create(make("StatefulSet", template("3g.40gb"), podManagementPolicy="Parallel"), team)
        assert models_of(*dispatched(fleet, team)) == [[[A100, H100]]]
        wait_until_both_hold(fleet, team, 80, 6)
        wait_for_pods(fleet, team, 2, "3g.40gb")

    def test_a_worker_does_not_admit_a_job_for_a_model_that_it_lacks(self, fleet, team):
        workload = workload_of(fleet.manager, fleet.manager.create(make("Job", template("1g.6gb")), team))
        reserved = eventually(lambda: condition(fleet.worker.get(workload), "QuotaReserved"))
        assert (reserved["status"], "doesn't match node affinity" in reserved["message"]) == ("False", True)
        eventually(lambda: held(fleet, team) == [(12, 2), (0, 0)])

    def test_the_worker_still_refuses_a_pod_outside_a_queue(self, fleet, team):
        with pytest.raises(ApiError, match="outside any queue"):
            fleet.worker.create(make("Pod", template("2g.20gb"), queue=None), team)

    def test_auto_elastic_leaves_a_job_alone_on_both_clusters(self, fleet, team):
        job = fleet.manager.create(make("Job", template("1g.10gb")), team)
        dispatched(fleet, team)
        assert [ELASTIC in annotations_of(each) for each in (job, fleet.worker.get(job))] == [False, False]
        assert ELASTIC in annotations_of(
            fleet.worker.create(make("Job", template(None), name="own"), team, dry_run=True)
        )

    @pytest.mark.parametrize("profile", ["1g.10gb", None])
    def test_an_elastic_job_shrinks_and_grows_in_place(self, fleet, team, profile):
        job = make("Job", template(profile), annotations={ELASTIC: "true"}, completions=9, parallelism=5)
        job = fleet.manager.create(job, team)
        before = eventually(lambda: running(fleet, team, 5))
        eventually(lambda: fleet.manager.get(job)["spec"]["suspend"] is False)
        for count in (4, 3, 2, 4, 3):
            assert fleet.manager.patch(job, {"spec": {"parallelism": count}}).warnings == []
            after = eventually(lambda count=count: running(fleet, team, count))
            assert after < before or before < after
            wait_until_both_hold(fleet, team, *((10 * count, count) if profile else (0, 0)))
            before = after

    @pytest.mark.parametrize("kind", kinds("RayCluster"))
    def test_an_elastic_ray_cluster_shrinks_in_place(self, fleet, team, kind):
        with operators(fleet.worker) as on_worker:
            on_worker(*JOBS[kind].programs)
            job = fleet.manager.create(make(kind, template("1g.10gb"), annotations={ELASTIC: "true"}), team)
            before = eventually(lambda: running(fleet, team, 3))
            eventually(lambda: fleet.manager.get(job)["spec"]["suspend"] is False)
            fleet.manager.patch(job, [{"op": "replace", "path": "/spec/workerGroupSpecs/0/replicas", "value": 1}])
            assert eventually(lambda: running(fleet, team, 2)) < before
            wait_until_both_hold(fleet, team, 20, 2)


def running(fleet, namespace, count):
    """The UIDs of the worker's Pods, if just so many are free to run."""
    pods = live_pods(fleet.worker, namespace)  # Kueue counts one that is still ending against a scale-up
    assert [pod["spec"].get("schedulingGates") for pod in pods] == [None] * count
    return {pod["metadata"]["uid"] for pod in pods}


def test_the_pages_job_runs_as_it_says(fleet):
    with fleet.slicetoll():
        assert "the settings that must agree with the manager's do" in fleet.follow("Check the two against each other")
        assert "worker-1" in fleet.follow("Run a job")
        wait_until_both_hold(fleet, "vision", 80, 6, "fleet")
        job = page_file("job.yaml")
        finish(fleet, job, wait_for_pods(fleet, "vision", 2, "3g.40gb"))
        eventually(lambda: condition(fleet.manager.get(job), "Complete"))
        wait_until_both_hold(fleet, "vision", 0, 0, "fleet")
        assert fleet.manager.list("Pod", "vision") == []


def doctor_on(fleet):
    return doctor(fleet.manager, None, f"--worker={fleet.worker.kubeconfig}")


class TestTraps:
    """What the page says goes wrong when the clusters differ, and that doctor names the cause."""

    def test_a_profile_that_the_worker_refuses_holds_quota_on_both(self, fleet, team):
        with fleet.slicetoll(worker={"allowedProfiles": ["1g.10gb"]}):
            workload = workload_of(fleet.manager, fleet.manager.create(make("Job", template("3g.40gb")), team))
            eventually(lambda: re.search(f"{team}.*ProfileNotAllowed", fleet.kueue.log))
            wait_until_both_hold(fleet, team, 80, 6)
            (check,) = fleet.manager.get(workload)["status"]["admissionChecks"]
            assert (check["state"], check["message"], fleet.worker.list("Job", team)) == ("Pending", "", [])
            assert re.search(r"FAULT .* would refuse profiles .* 3g.40gb", doctor_on(fleet)["workers"])

    def test_a_manager_without_the_runtime_class_rejects_pods(self, fleet, team):
        with fleet.slicetoll(manager={"das": {"runtimeClassName": "absent"}}):
            with pytest.raises(ApiError, match='RuntimeClass "absent" not found'):
                fleet.manager.create(make("Pod", template("3g.40gb")), team)
            assert "this MultiKueue manager rejects Pods" in doctor_on(fleet)["class"]


def test_explain_follows_a_job_to_its_worker(fleet, team):
    def says(cluster, sentence, target="job/test"):
        told = run(cluster.kubeconfig, "explain", target, "-n", team).stdout
        assert sentence in told, told
        return told

    queue = fleet.worker.get("LocalQueue", "queue", team)
    fleet.worker.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: condition(fleet.worker.get(queue), "Active")["status"] == "False")
    with fleet.slicetoll():
        fleet.manager.create(make("Job", template("3g.40gb"), parallelism=1), team)
        eventually(lambda: says(fleet.manager, "through MultiKueue. It has been offered to worker-1."), interval=0.5)
        advised = re.search(r"explain (workload/\S+)", says(fleet.manager, "ask each worker"))[1]
        eventually(lambda: says(fleet.worker, "admits nothing", advised), interval=0.5)  # the Job is not there yet
        fleet.worker.patch(queue, {"spec": {"stopPolicy": "None"}})
        eventually(lambda: says(fleet.manager, "handed it to the worker cluster worker-1."), interval=0.5)
        eventually(lambda: says(fleet.worker, "Kueue has admitted it in ClusterQueue gpus"), interval=0.5)
