"""`slicetoll doctor` beside the real Kueue: what it calls a fault does happen, and its remedy ends that."""

import re
from contextlib import contextmanager

import pytest

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import eventually
from e2e.harness.doctor import doctor
from e2e.harness.kueue import MUTATING, QUOTA, run_kueue
from tests.support.doctor import das_node
from tests.support.workloads import make, template

pytestmark = [pytest.mark.kueue, pytest.mark.local]

COMPUTE = "slicetoll.io/compute"


@pytest.fixture
def running(cluster, slicetoll):
    @contextmanager
    def run(configuration=None, settings=None):
        with run_kueue(cluster, KUEUE_PROGRAM, configuration), slicetoll(settings), cluster.temporary(das_node()):
            yield

    return run


def runs(cluster, namespace, count):
    pods = cluster.list("Pod", namespace)
    return len(pods) == count and not any(pod["spec"].get("schedulingGates") for pod in pods)


@pytest.mark.parametrize(("is_on", "status"), [(True, "OK"), (False, "FAULT")])
def test_kueues_elastic_gate_is_a_fault_only_where_auto_elastic_needs_it(cluster, running, is_on, status):
    gates = {"VisibilityOnDemand": False, "SparkApplicationIntegration": True, "ElasticJobsViaWorkloadSlices": is_on}
    elastic = {"resize": {"autoElastic": True}}
    # With autoElastic the server adds gates of its own, which must not be taken for Kueue's.
    with running({"featureGates": gates}, elastic):
        report, without = doctor(cluster, elastic), doctor(cluster, {})
    seen = f"Kueue's ElasticJobsViaWorkloadSlices is {'on' if is_on else 'off'}"
    assert re.match(f"{status} .*{seen}", report["elastic-jobs"])
    assert without["elastic-jobs"].startswith(f"OK {seen}")
    assert report["order"] == f"OK slicetoll sorts after {MUTATING}"
    assert report["dry-run"].endswith("OK a Pod with one 1g.5gb slice is charged 5 GB")


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_the_pods_of_admitted_workloads_pass_and_an_unqueued_jobs_do_not(
    cluster, namespace, running, make_queue, backend
):
    settings, init = {"backend": backend}, template("1g.10gb")["spec"]["containers"][0] | {"name": "init"}
    with running(settings=settings | {"unqueued": "allow"}):
        make_queue(200)
        for kind in ("Job", "Pod", "Deployment", "StatefulSet"):
            pod = template("1g.10gb", initContainers=[init])
            cluster.create(
                make(kind, pod, name=kind.lower(), **{"Pod": {}, "Job": {"parallelism": 1}}.get(kind, {"replicas": 1})),
                namespace,
            )
        cluster.create(make("Job", template("7g.80gb"), queue=None, name="unqueued", parallelism=1), namespace)
        eventually(lambda: runs(cluster, namespace, 5))
        report = doctor(cluster, settings)
    listed = re.findall(rf"{namespace}/([a-z]+)\S* holds (\d+) GB", report["pods"])
    assert listed == [("unqueued", "80")]
    assert re.findall(rf"{namespace}/\w+", report["workloads"] + report["integrations"]) == [f"{namespace}/unqueued"]
    assert report.not_passed.keys().isdisjoint({"kueue", "scope", "devices"})


def test_a_pod_stays_gated_for_its_device_until_kueue_has_the_given_lines(cluster, namespace, running, make_queue):
    with running({"resources": {}}):
        make_queue(80)
        cluster.create(make("Pod", template("1g.10gb")), namespace)
        eventually(lambda: "mig.das.com/1g.10gb unavailable" in str(cluster.list("Workload", namespace)))
        report = doctor(cluster)
    assert report["devices"].startswith("FAULT Kueue would gate Pods")
    with running(report.snippets["devices"]):
        eventually(lambda: runs(cluster, namespace, 1))
        assert doctor(cluster)["devices"].startswith("OK")


def test_a_deployment_escapes_a_kueue_that_has_its_default_integrations(cluster, namespace, running, make_queue):
    # Kueue's webhooks for the kinds that it has off change nothing.
    with running({"integrations": {}}):
        make_queue(40)
        cluster.create(make("Deployment", template("7g.80gb")), namespace)
        eventually(lambda: runs(cluster, namespace, 2))
        report = doctor(cluster)
    assert f"- Deployment {namespace}/test " in report["integrations"]
    assert report.snippets["integrations"]["integrations"]["frameworks"][:2] == ["batch/job", "deployment"]
    assert len(re.findall(rf"Pod {namespace}/\S+ holds 80 GB", report["pods"])) == 2


def test_a_new_label_recounts_a_workload_that_is_out_of_date(cluster, namespace, running, make_queue):
    with running():
        cluster_queue = make_queue({QUOTA: 5})
        cluster.create(make("Job", template("3g.40gb")), namespace)
        (workload,) = eventually(lambda: cluster.list("Workload", namespace))
        assert namespace not in doctor(cluster)["counts"]
        group = "/spec/resourceGroups/0"
        added = {
            f"{group}/coveredResources/-": COMPUTE,
            f"{group}/flavors/0/resources/-": {"name": COMPUTE, "nominalQuota": 7},
        }
        cluster.patch(cluster_queue, [{"op": "add", "path": path, "value": value} for path, value in added.items()])
        name = workload["metadata"]["name"]
        assert re.match(f"FAULT .* Workload {namespace}/{name} ", doctor(cluster)["counts"])
        cluster.kubectl("label", "workload", name, "-n", namespace, "--overwrite", "at=1")
        assert namespace not in doctor(cluster)["counts"]
