"""Every kind through a real API server, and what the match conditions keep away."""

import pytest

from e2e.harness import ApiError, eventually, install_crds, schemaless_crd
from tests.support.admit import clone
from tests.support.workloads import (
    CASES,
    MEM,
    QUEUE,
    WORKLOADS,
    child_pod,
    container,
    gpu_limits,
    make,
    on_das,
    pods_of,
    summary,
    template,
)

pytestmark = pytest.mark.usefixtures("webhook")


@pytest.mark.parametrize("kind", CASES)
def test_kubectl_apply_stores_the_charged_object_and_its_pods_are_completed(cluster, namespace, kind):
    manifest = make(kind, template({"3g.20gb": 2}))
    cluster.kubectl("apply", "--namespace", namespace, "--filename=-", stdin=manifest)
    for stored in pods_of(cluster.get(f"{manifest['apiVersion']}/{manifest['kind']}", "test", namespace)):
        assert gpu_limits(stored) == {MEM: "40"} | ({"mig.das.com/3g.20gb": "2"} if kind == "Pod" else {})
        pod = child_pod(stored)
        del pod["metadata"]["ownerReferences"]
        pod["metadata"] = {key: pod["metadata"].get(key) for key in ("name", "labels", "annotations")}
        assert summary(cluster.create(pod, namespace, dry_run=True)) == on_das(40, "3g.20gb:2")


def test_unqueued_workloads_are_stored_as_written(cluster, namespace):
    for kind in WORKLOADS:
        for pod in pods_of(cluster.create(make(kind, queue=None), namespace, dry_run=True)):
            assert gpu_limits(pod) == {"nvidia.com/mig-1g.5gb": "1"}, kind


@pytest.mark.local
@pytest.mark.parametrize("kind", ["Job", "Deployment", "StatefulSet"])
@pytest.mark.parametrize(("queue", "profiles"), [("queue", "1g.5gb:1"), (None, None)])
def test_the_pods_of_real_controllers_are_charged_once(cluster, namespace, kind, queue, profiles):
    cluster.create(make(kind, queue=queue), namespace)
    pod, *_ = eventually(lambda: cluster.list("Pod", namespace))
    assert summary(pod) == on_das(5, profiles)
    assert gpu_limits(pod) == {MEM: "5", "mig.das.com/1g.5gb": "1"}


def test_a_cron_job_works_through_its_jobs(cluster, namespace):
    job = make("Job")
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"metadata": {"labels": {QUEUE: "queue"}}, "spec": job["spec"]}}
    cluster.create(job | {"kind": "CronJob", "spec": spec}, namespace)
    cluster.kubectl("create", "job", "now", "--from=cronjob/test", "--namespace", namespace)
    assert summary(pods_of(cluster.get("Job", "now", namespace))[0]) == on_das(5, "1g.5gb:1")


def test_kubectl_shows_refusals_and_warnings(cluster, namespace):
    def apply(pod):
        return cluster.kubectl("apply", "--namespace", namespace, "--filename=-", stdin=make("Job", pod), check=False)

    refused = apply(template("1g.10GB"))
    assert refused.returncode == 1
    assert "limits[nvidia.com/mig-1g.10GB]: '1g.10GB' is not a slice profile; write it like" in refused.stderr
    assert (
        "Warning: spec.template.spec.runtimeClassName: 'kata' is kept"
        in apply(template(runtimeClassName="kata")).stderr
    )


@pytest.mark.parametrize(
    "pod",
    [
        template({MEM: 1}, annotations={"das.openshift.io/mig-profiles": "7g.40gb:1"}),
        template(None, annotations={"das.openshift.io/mig-profiles": "7g.40gb:1"}),
        template({"mig.das.com/7g.40gb": 1}),
        template(None, initContainers=[container("7g.40gb", "init")]),
    ],
)
def test_every_way_of_asking_reaches_the_webhook(cluster, namespace, pod):
    for kind in ("Pod", "Deployment", "LeaderWorkerSet", "MPIJob-v1", "SparkApplication"):
        assert summary(pods_of(cluster.create(make(kind, pod), namespace, dry_run=True))[-1])[0] == 40, kind


def test_an_in_house_kind_needs_only_settings_and_any_shape_of_it_gets_through(cluster, namespace, slicetoll):
    install_crds(cluster, schemaless_crd("example.com", "Trainer"))
    declared = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers"}

    def create(spec):
        return cluster.create(
            make("Job") | {"apiVersion": "example.com/v1", "kind": "Trainer", "spec": spec}, namespace, dry_run=True
        )

    with slicetoll({"kinds": [declared | {"templates": ["spec.workers.*.template", "spec.in.pod-template"]}]}):
        stored = create({"workers": {"a": {"template": template()}}, "in": {"pod-template": template("2g.10gb")}})[
            "spec"
        ]
        assert summary(stored["workers"]["a"]["template"]) == on_das(5, "1g.5gb:1")
        assert summary(stored["in"]["pod-template"]) == on_das(10, "2g.10gb:1")

        whole = {"workers": [{"template": template(None, annotations={"a": "b"})}]}
        path = ["workers", 0, "template", "spec", "containers", 0, "resources", "limits"]
        for keys in [path[:n] for n in range(1, len(path) + 1)] + [[*path[:3], "metadata", "annotations"]]:
            for junk in (None, 1, "x", [], [None], {}):
                spec = holder = clone(whole)
                for key in keys[:-1]:
                    holder = holder[key]
                holder[keys[-1]] = junk
                assert create(spec)["spec"] == spec


def test_audit_mode_stores_what_was_sent_and_says_what_it_would_do(cluster, namespace, slicetoll):
    with slicetoll({"mode": "audit"}):
        for profile, warning in (("1g.5gb", "audit: would be patched"), ("big", "audit: would be refused")):
            job = cluster.create(make("Job", template(profile)), namespace, dry_run=True)
            assert gpu_limits(pods_of(job)[0]) == {f"nvidia.com/mig-{profile}": "1"}
            assert job.warnings[0].startswith(warning)


@pytest.fixture(scope="class")
def stored(cluster, slicetoll):
    """One object of every kind, left behind by a server that has died."""
    namespace = cluster.ensure_namespace("e2e-outage")
    with slicetoll() as server:
        objects = {}
        for kind in CASES:
            manifest = make(kind, name=kind.lower())
            manifest["metadata"]["finalizers"] = ["example.com/a", "example.com/b"]
            objects[kind] = cluster.apply(manifest, "e2e-outage")
        eventually(lambda: cluster.list("Pod", "e2e-outage", labelSelector="job-name=job"))
        server.stop()
        yield objects
    cluster.delete(namespace)


class TestWhileTheWebhookIsDown:
    def test_gpu_pods_and_workloads_are_held_back_with_a_queue_or_without(self, cluster, namespace, stored):
        whole = make("Pod", template({"nvidia.com/gpu": 1}))
        for manifest in (whole, *(make(kind) for kind in CASES), make("Job", queue=None)):
            with pytest.raises(ApiError, match="failed calling webhook"):
                cluster.create(manifest, namespace, dry_run=True)

    def test_pods_and_workloads_without_gpus_are_created(self, cluster, namespace, stored):
        bare = template(container(resources={}))
        # Webhooks that are written out, as here, take a queued Job whether or not there is a MultiKueue.
        for manifest in (make("Pod", bare), make("Deployment", bare), make("Job", bare, queue=None)):
            assert cluster.create(manifest, namespace, dry_run=True)["metadata"]["uid"]

    def test_an_invalid_pod_gets_the_api_servers_own_answer(self, cluster, namespace, stored):
        with pytest.raises(ApiError, match=r"spec\.containers: Required value"):
            cluster.create(make("Pod") | {"spec": {}}, namespace)

    @pytest.mark.parametrize("spared", ["kube-system", "kueue-system"])
    def test_system_namespaces_never_wait_for_us(self, cluster, stored, spared):
        assert gpu_limits(cluster.create(make("Pod"), spared, dry_run=True)) == {"nvidia.com/mig-1g.5gb": "1"}

    def test_kueue_can_suspend_and_resume(self, cluster, stored):
        kueue = ("--as=system:serviceaccount:kueue-system:kueue-controller-manager", "--as-group=system:masters")
        patch = (
            "patch",
            "raycluster/raycluster",
            "--namespace=e2e-outage",
            "--type=merge",
            '-p={"spec":{"suspend":true}}',
        )
        assert "failed calling webhook" in cluster.kubectl(*patch, check=False).stderr
        assert "patched" in cluster.kubectl(*patch, *kueue).stdout

    def test_a_job_finishes(self, cluster, stored):
        for pod in cluster.list("Pod", "e2e-outage", labelSelector="job-name=job"):
            cluster.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
        eventually(lambda: cluster.get(stored["Job"])["status"].get("succeeded"))

    def test_everything_loses_its_finalizers_and_is_deleted(self, cluster, stored):
        for obj in stored.values():
            cluster.patch(obj, {"metadata": {"finalizers": ["example.com/a"]}})
            cluster.delete(obj, propagationPolicy="Foreground")
            cluster.patch(obj, [{"op": "remove", "path": "/metadata/finalizers/0"}])
        eventually(lambda: not any(map(cluster.find, stored.values())))
