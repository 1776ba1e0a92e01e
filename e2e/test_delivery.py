"""What is paid for is delivered, beside the API server's own plugins, kubectl, Helm and Kueue."""

import json
import subprocess

import pytest
import yaml

from e2e.harness import ApiError, ControlPlane, eventually, run_slicetoll, tool
from e2e.quota import is_admitted, usage, workload_of
from tests.support.workloads import (
    MEM,
    NO_GPU,
    RECORD,
    annotations_of,
    child_pod,
    container,
    gpu_limits,
    make,
    on_das,
    pods_of,
    summary,
    template,
)

SMALL, DEVICE = "nvidia.com/mig-1g.10gb", "mig.das.com/1g.10gb"
DEPLOYMENT_CHART = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: test, labels: {kueue.x-k8s.io/queue-name: queue}}
spec:
  selector: {matchLabels: {app: test}}
  template:
    metadata: {labels: {app: test}}
    spec:
      containers: [{name: main, image: none, resources: {limits: {{ toJson .Values.limits }} }}]
"""


@pytest.fixture(scope="class")
def server(slicetoll, backend):
    with slicetoll({"backend": backend}) as server:
        yield server


@pytest.fixture
def apply(cluster, namespace):
    def apply(manifest, *flags):
        return json.loads(cluster.kubectl("apply", "-n", namespace, "-f-", "-ojson", *flags, stdin=manifest).stdout)

    return apply


@pytest.fixture
def limit_range(cluster, namespace):
    def create(**limits):
        spec = {"limits": [{"type": "Container"} | limits]}
        cluster.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "gpu"}, "spec": spec}, namespace)
        cpu_only = make("Pod", template(None), None)
        eventually(lambda: gpu_limits(cluster.create(cpu_only, namespace, dry_run=True)))

    return create


@pytest.fixture
def helm(cluster, namespace, tmp_path):
    """Upgrades a release on the client's side, as Helm 3 does. Gives the template and Helm's warnings."""
    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: model, version: 0.1.0}")
    (tmp_path / "chart/templates/deployment.yaml").write_text(DEPLOYMENT_CHART)

    def upgrade(limits):
        flags = ["--install", "--server-side=false", f"--namespace={namespace}", f"--kubeconfig={cluster.kubeconfig}"]
        command = [tool("helm"), "upgrade", "model", tmp_path / "chart", "--values=-", *flags]
        done = subprocess.run(
            command, input=yaml.safe_dump({"limits": {"cpu": "1"} | limits}), text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return pods_of(cluster.get("Deployment", "test", namespace))[0], done.stdout + done.stderr

    return upgrade


def pod_of(cluster, namespace, template):
    """As its operator would make it."""
    pod = child_pod(template)
    pod["metadata"] = {key: pod["metadata"].get(key) for key in ("name", "labels", "annotations")}
    return cluster.create(pod, namespace, dry_run=True)


def controllers_pod(cluster, namespace, kind, pod):
    cluster.create(make(kind, pod), namespace)
    return eventually(lambda: cluster.list("Pod", namespace))[0]


@pytest.mark.local
@pytest.mark.usefixtures("server")
@pytest.mark.parametrize("backend", ["das"], scope="class")
class TestOnDas:
    @pytest.mark.parametrize(("kind", "default"), [("Job", "0"), ("Deployment", "1")])
    def test_a_limit_ranges_default_leaves_a_pod_its_slice(self, cluster, namespace, limit_range, kind, default):
        limit_range(default={SMALL: default})
        pod = controllers_pod(cluster, namespace, kind, template("3g.40gb"))
        assert gpu_limits(pod) == {MEM: "40", "mig.das.com/3g.40gb": "1"}
        for queue in ("queue", None):
            plain = cluster.create(make("Pod", template({"1g.10gb": 2}), queue), namespace, dry_run=True)
            assert gpu_limits(plain) == {MEM: "20", DEVICE: "2"}

    def test_a_maximum_on_a_slice_lets_cpu_pods_be_and_no_zero_reach_das(self, cluster, namespace, limit_range):
        limit_range(max={SMALL: "1"}, default={SMALL: "0"})
        assert gpu_limits(cluster.create(make("Pod", template(None), None), namespace)) == {SMALL: "0"}
        with pytest.raises(ApiError, match="No limit is specified"):  # `doctor` names the LimitRange
            cluster.create(make("Pod", template("1g.10gb"), name="gpu"), namespace)

    def test_a_maximum_on_the_quota_resource_caps_slices_in_its_place(self, cluster, namespace, limit_range):
        limit_range(max={MEM: "10"}, default={MEM: "0"})
        pod = controllers_pod(cluster, namespace, "Job", template("1g.10gb", container(None, "cpu")))
        assert (gpu_limits(pod), gpu_limits(pod, 1)) == ({MEM: "10", DEVICE: "1"}, {MEM: "0"})
        with pytest.raises(ApiError, match="per Container is 10, but limit is 40"):
            cluster.create(make("Pod", template("3g.40gb")), namespace)

    @pytest.mark.parametrize("kind", ["json", "merge"])
    def test_a_patch_that_replaces_the_resources_replaces_the_slice(self, cluster, namespace, apply, kind):
        apply(make("Deployment", template("3g.40gb"), replicas=0))
        small = container("1g.10gb")
        patch = {
            "json": [
                {"op": "replace", "path": "/spec/template/spec/containers/0/resources", "value": small["resources"]}
            ],
            "merge": {"spec": {"template": {"spec": {"containers": [small]}}}},
        }[kind]
        done = cluster.kubectl(
            "patch", "-n", namespace, "deploy/test", f"--type={kind}", "-p", json.dumps(patch), "-ojson"
        )
        assert summary(pods_of(json.loads(done.stdout))[0]) == on_das(10, "1g.10gb:1")
        assert "several profiles" not in done.stderr

    def test_helm_is_told_of_a_slice_that_it_cannot_take_out(self, helm):
        assert "still holds" not in helm({SMALL: "1"})[1] + helm({SMALL: "1", "memory": "1Gi"})[1]
        for limits in ({"memory": "1Gi"}, {"nvidia.com/gpu": "1"}):
            assert f"if you meant to take that out, set {SMALL}: 0" in helm(limits)[1]
        assert summary(helm({SMALL: "0"})[0]) == NO_GPU

    def test_a_debug_copy_gets_a_slice_or_is_told_how_to(self, cluster, namespace):
        cluster.create(make("Pod", template("1g.10gb")), namespace)
        cluster.kubectl("debug", "-n", namespace, "test", "--copy-to=copy", "--image=none", "--profile=general")
        assert gpu_limits(cluster.get("Pod", "copy", namespace)) == {MEM: "10", DEVICE: "1"}
        (warning,) = cluster.create(make("Pod", template({MEM: 10}), None, "bare"), namespace).warnings
        assert "but gets no GPU; to get one" in warning

    def test_force_conflicts_takes_a_created_workload_over_unchanged(self, cluster, namespace, apply):
        manifest = make("Deployment", replicas=0)
        stored = apply(manifest)
        assert apply(manifest, "--server-side", "--force-conflicts")["spec"] == stored["spec"]
        assert apply(manifest, "--server-side")["spec"] == stored["spec"]


def test_on_dra_a_limit_ranges_maximum_and_its_zeros_stop_no_pod(cluster, namespace, slicetoll, limit_range):
    with slicetoll({"backend": "dra"}):
        limit_range(max={SMALL: "1", MEM: "10"}, default={SMALL: "0", MEM: "0"})
        made = controllers_pod(cluster, namespace, "Job", template("1g.10gb"))
        for pod in (made, cluster.create(make("Pod", template("1g.10gb"), None), namespace)):
            assert gpu_limits(pod) == {SMALL: "0", MEM: "0"}
            assert json.loads(annotations_of(pod)[RECORD])["containers"] == {"main": {"1g.10gb": 1}}
            assert len(pod["spec"]["resourceClaims"]) == 1


@pytest.mark.local
def test_a_templates_pod_keeps_the_toleration_that_the_plugin_gives_a_plain_pod():
    with ControlPlane("--enable-admission-plugins=ExtendedResourceToleration", bare=True) as plane:
        cluster = plane.cluster
        with run_slicetoll(cluster, {"das": {"runtimeClassName": ""}, "multiKueue": {"enabled": False}}):
            job = cluster.create(make("Job", template("1g.10gb")), dry_run=True)
            plain = cluster.create(make("Pod", template("1g.10gb")), dry_run=True)
            for pod in (plain, pod_of(cluster, "default", pods_of(job)[0])):
                assert {SMALL, MEM, DEVICE} <= {toleration["key"] for toleration in pod["spec"]["tolerations"]}


def test_with_charge_deployments_pods_helm_and_operators_get_what_they_wrote(cluster, namespace, slicetoll, helm):
    def held():
        return [gpu_limits(pod) for pod in cluster.list("Pod", namespace)]

    with slicetoll({"chargeDeployments": "pods"}):
        for limits, wanted in (({SMALL: "1"}, {MEM: "10", DEVICE: "1"}), ({"nvidia.com/gpu": "1"}, None), ({}, None)):
            stored, _ = helm(limits)
            assert (gpu_limits(stored), summary(stored)) == (limits, NO_GPU)
            if wanted:
                eventually(lambda wanted=wanted: wanted in held())


def test_a_stored_charge_survives_an_audit(cluster, namespace, slicetoll, apply):
    manifests = [make("Job", template("1g.10gb"), suspend=True), make("Deployment", replicas=0)]
    with slicetoll():
        stored = [apply(manifest) for manifest in manifests]
    with slicetoll({"mode": "audit"}):
        assert [apply(manifest)["spec"] for manifest in manifests] == [obj["spec"] for obj in stored]
        cluster.patch(stored[0], {"spec": {"suspend": False}})
        pod, *_ = eventually(lambda: cluster.list("Pod", namespace))
        assert gpu_limits(pod) == {MEM: "10", DEVICE: "1"}


@pytest.mark.local
@pytest.mark.usefixtures("kueue", "server")
@pytest.mark.parametrize("backend", ["das", "dra"], scope="class")
class TestUnderKueue:
    def test_kueue_stops_and_resumes_a_job_while_we_are_down(self, cluster, namespace, make_queue, apply, server):
        queue = make_queue(200)
        jobs = [apply(make(kind, name=kind.lower())) for kind in ("PyTorchJob", "RayCluster", "SparkApplication")]

        def are_running():
            return {"kueue.x-k8s.io/podset" in str(cluster.get(job)["spec"]) for job in jobs}

        eventually(lambda: are_running() == {True})
        server.stop()
        try:
            for active in (False, True):
                for job in jobs:
                    cluster.patch(workload_of(cluster, job), {"spec": {"active": active}})
                eventually(lambda active=active: are_running() == {active})
            eventually(lambda: usage(cluster, queue) == 45)
        finally:
            server.start()

    def test_a_notebook_changes_its_slice_while_kueue_has_no_workload_for_it(
        self, cluster, namespace, make_queue, apply
    ):
        queue = make_queue(200)
        for profile, replicas in ((None, 0), ("1g.10gb", 0), ("2g.20gb", 0), ("2g.20gb", 1)):
            notebook = apply(make("StatefulSet", template(profile), replicas=replicas))
        eventually(lambda: usage(cluster, queue) == 20)
        apply(make("StatefulSet", template("2g.20gb"), replicas=0))
        workload, larger = workload_of(cluster, notebook), make("StatefulSet", template("3g.40gb"), replicas=0)
        eventually(lambda: usage(cluster, queue) == 0 == len(cluster.list("Pod", namespace)))
        with pytest.raises(AssertionError, match=f"delete Workload {workload['metadata']['name']} and apply"):
            apply(larger)

        cluster.delete(workload)
        eventually(lambda: apply(larger))
        eventually(lambda: apply(make("StatefulSet", template("3g.40gb"), replicas=1)))
        eventually(lambda: usage(cluster, queue) == 40)

    @pytest.mark.parametrize(("kind", "gb"), [("StatefulSet", 10), ("LeaderWorkerSet", 15), ("Job", 10)])
    def test_a_default_of_0_for_the_quota_resource_is_not_what_kueue_counts(
        self, cluster, namespace, make_queue, limit_range, kind, gb
    ):
        queue = make_queue(200)
        limit_range(default={MEM: "0"})
        job = cluster.create(make(kind), namespace)
        eventually(lambda: usage(cluster, queue) == gb)
        if kind != "LeaderWorkerSet":  # its operator does not run here
            eventually(lambda: any("schedulingGates" not in pod["spec"] for pod in cluster.list("Pod", namespace)))
        assert is_admitted(cluster, job)
