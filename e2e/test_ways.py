"""Every way to ask for a GPU, with no settings, on the real Kueue and scheduler: to a placed Pod and its device."""

from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from admission.cli import main
from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, H100, PRODUCT, WHOLE_GPU, devices_of
from e2e.harness.kueue import API, QUOTA
from e2e.teams import Teams, app_of, is_reserved
from tests.support.gpu_nodes import DRIVER, MIG_CLASS, device_class
from tests.support.ways import T4, devices, naming, own, profile_is, t4_node
from tests.support.workloads import QUEUE, make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("kueue")]

HALF = own(devices(profile_is("3g.40gb")), name="half")
CARD = own(devices(of=DRIVER), name="card")
SHARED = own(devices(profile_is("3g.40gb")), name="shared", kind="ResourceClaim")
WITHOUT_GATE = device_class(DRIVER, "gpu")
"""As an API server without DRAExtendedResource stores it."""
MEMORY = "slicetoll.io/gpu-memory"


class Ways(Teams):
    @property
    def namespace(self):
        return self.namespaces["a"]

    def manifest(self, kind, pod, queue="gpu", pods=1):
        name = f"a-{next(self.numbers)}"
        pod = pod | {"metadata": {"labels": {"app": name}}}
        size = {"Pod": {}, "Job": {"parallelism": pods}}.get(
            kind, {"replicas": pods, "selector": {"matchLabels": {"app": name}}}
        )
        obj = make(kind, pod, queue, name, **size)
        obj["metadata"]["labels"] = obj["metadata"].get("labels", {}) | {"app": name}
        return obj

    def send(self, *args, **more):
        return self.cluster.create(self.manifest(*args, **more), self.namespace)["metadata"]["name"]

    def devices(self, name, pods=1):
        """Of each Pod, once they are placed."""
        self.wait_until_placed(name, pods)
        return [devices_of(self.cluster, pod) for pod in self.pods() if app_of(pod) == name]

    def charged(self, name, resource=QUOTA):
        admissions = (each["status"]["admission"] for each in self.workloads(name) if is_reserved(each))
        return sum(int(each["resourceUsage"].get(resource, 0)) for a in admissions for each in a["podSetAssignments"])

    def end(self, name):
        if pod := self.cluster.find("Pod", name, self.namespace):
            self.cluster.delete(pod)
        super().end(name)
        eventually(lambda: not self.workloads(name))


@pytest.fixture(scope="module")
def site(cluster, slicetoll, kueue):
    """One Node of two H100s."""
    with ExitStack() as flavors, ExitStack() as stack:
        for model in (H100.product, A100.product, T4):
            flavor = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": model.lower()}}
            flavors.callback(eventually, lambda flavor=flavor: not cluster.find(flavor))
            flavors.callback(cluster.delete, flavor)
        stack.enter_context(cluster.temporary(MIG_CLASS, WITHOUT_GATE))
        with slicetoll({"backend": "dra"}) as server, run_controller(cluster, server) as controller:
            ways = Ways(cluster, server, controller, stack)
            ways.add_node("h100")
            ways.add_teams(a=1)
            for each in (HALF, CARD, SHARED):
                cluster.create(each, ways.namespace)
            yield ways


@pytest.fixture(autouse=True)
def _cleared(site):
    yield
    for pod in site.pods():
        if not pod["metadata"].get("ownerReferences"):
            site.cluster.delete(pod)
    site.clear()


@pytest.mark.parametrize("kind", ["Job", "Pod", "Deployment", "StatefulSet"])
@pytest.mark.parametrize(
    ("pod", "device", "gb"),
    [
        (naming(HALF), r"mig-3g40gb", 40),
        (naming(SHARED), r"mig-3g40gb", 40),
        (naming(CARD), None, 80),
        (template({WHOLE_GPU: 1}), None, 80),
    ],
    ids=["template", "claim", "claimed-card", "resource"],
)
def test_each_way_runs_on_its_device_and_is_charged_for_it(site, kind, pod, device, gb):
    name = site.send(kind, pod)
    ((found,),) = site.devices(name)
    assert device in found if device else found in ("gpu-0", "gpu-1")
    assert site.charged(name) == gb
    site.end(name)


def test_the_pods_of_a_job_share_its_resource_claim(site):
    name = site.send("Job", naming(SHARED), pods=2)
    site.wait_until_placed(name, 2)
    assert len(site.cluster.get("ResourceClaim", "shared", site.namespace)["status"]["reservedFor"]) == 2
    site.end(name)


def test_all_ways_draw_on_one_budget(site):
    whole, half = site.send("Job", template({WHOLE_GPU: 1})), site.send("Job", naming(HALF))
    site.wait_until_placed(whole)
    site.wait_until_placed(half)
    card = site.send("Job", naming(CARD))
    site.wait_until_refused(card)
    small = site.send("Job", template({WHOLE_GPU: 2, MEMORY: "8Gi"}))
    assert ["mig-1g10gb" in each for each in site.devices(small)[0]] == [True, True]
    assert site.charged(small) == 20
    site.end(whole)
    site.end(small)
    site.wait_until_placed(card)
    site.end(card)
    site.end(half)


def test_a_job_that_comes_before_its_template_starts_once_that_exists(site):
    late = own(devices(profile_is("1g.10gb")), name="late")
    name = site.send("Job", naming(late))
    site.cluster.create(late, site.namespace)
    assert "mig-1g10gb" in site.devices(name)[0][0]
    assert site.charged(name) == 10
    site.end(name)


@pytest.mark.parametrize("kind", ["Pod", "Job", "Deployment", "RayCluster", "TrainJob", "SparkApplication"])
def test_what_cannot_run_or_has_no_queue_is_refused_when_submitted(site, kind):
    def refusal(pod, queue):
        with pytest.raises(ApiError) as caught:
            site.cluster.create(make(kind, pod, queue), site.namespace, dry_run=True)
        return caught.value.message

    claims = [] if kind in ("TrainJob", "SparkApplication") else [naming(each) for each in (HALF, CARD, SHARED)]
    for pod in (template("1g.10gb"), template({WHOLE_GPU: 1}), *claims):
        assert f"add the label {QUEUE}: gpu" in refusal(pod, None)
    for resource in (
        "nvidia.com/mig-1g.10gb.shared",
        "nvidia.com/gpu.shared",
        "slicetoll.io/gpu-mem",
        "deviceclass.resource.kubernetes.io/mig.nvidia.com",
    ):
        for queue in ("gpu", None):
            assert "; write " in refusal(template({resource: 1}), queue)


def test_a_workload_that_was_stored_without_a_queue_keeps_getting_pods_and_doctor_lists_it(site, slicetoll):
    cluster, job = site.cluster, site.manifest("Job", template("1g.10gb"), None)
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job["spec"]}}
    cron = job | {"kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec}
    with slicetoll({"backend": "dra", "unqueued": "allow"}):
        name = site.send("Deployment", naming(HALF), None)
        cron = cluster.create(cron, site.namespace)
        site.wait_until_placed(name)

    def is_refused():
        try:
            return not cluster.create(job, site.namespace, dry_run=True)
        except ApiError as error:
            return "Unqueued" in error.message

    eventually(is_refused)
    cluster.kubectl("-n", site.namespace, "scale", f"deployment/{name}", "--replicas=2")
    site.wait_until_placed(name, 2)
    cluster.kubectl("-n", site.namespace, "set", "image", f"deployment/{name}", "main=x:2")
    eventually(lambda: any(pod["spec"]["containers"][0]["image"] == "x:2" for pod in site.placed_pods().values()))
    listed = CliRunner().invoke(main, ["doctor", site.config, f"--kubeconfig={cluster.kubeconfig}"]).stdout
    assert f"CronJob {site.namespace}/nightly" in listed
    assert f"Deployment {site.namespace}/{name}" in listed
    site.end(name)
    cluster.kubectl("-n", site.namespace, "create", "job", job["metadata"]["name"], "--from=cronjob/nightly")
    assert "mig-1g10gb" in site.devices(job["metadata"]["name"])[0][0]
    site.end(job["metadata"]["name"])
    cluster.delete(cron)


def test_under_the_gate_the_scheduler_serves_the_resource_within_the_same_budget(site):
    def is_claimed():
        pod = site.cluster.create(site.manifest("Pod", template({WHOLE_GPU: 1})), site.namespace, dry_run=True)
        return "resourceClaims" in pod["spec"]

    site.cluster.patch(WITHOUT_GATE, {"spec": {"extendedResourceName": WHOLE_GPU}})
    try:
        eventually(lambda: not is_claimed())
        name = site.send("Pod", template({WHOLE_GPU: 2}))
        assert (sorted(site.devices(name)[0]), site.charged(name)) == (["gpu-0", "gpu-1"], 160)
        with pytest.raises(ApiError, match="Unqueued"):
            site.send("Pod", template({WHOLE_GPU: 1}), None)
    finally:
        site.cluster.patch(WITHOUT_GATE, {"spec": {"extendedResourceName": None}})
        eventually(is_claimed)


def test_whole_gpus_of_several_models_each_cost_their_own_card_and_a_t4_goes_on_as_it_did(site):
    site.add_node("a100", A100, cards=1)
    site.stack.enter_context(site.cluster.temporary(t4_node()))
    eventually(lambda: len(site.queue("a")["spec"]["resourceGroups"][0]["flavors"]) == 3)

    names = [site.send("Job", template({WHOLE_GPU: 1})) for _ in range(5)]
    found = sorted((site.devices(name)[0], site.charged(name)) for name in names)
    assert found == [([], 0), ([], 0), (["gpu-0"], 80), (["gpu-0-mig-7g40gb-4-0"], 40), (["gpu-1"], 80)]
    for name in names:
        site.end(name)

    for queue, selector, node in (("gpu", {}, "t4"), (None, {}, "t4"), ("gpu", {PRODUCT: A100.product}, "a100")):
        name = site.send("Deployment", template({WHOLE_GPU: 1}, nodeSelector=selector), queue)
        site.wait_until_placed(name)
        assert [pod["spec"]["nodeName"] for pod in site.pods()] == [node]
        site.end(name)
