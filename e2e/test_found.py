"""An install with no settings: the chart's objects and roles, the real controller, and the real server behind them."""

import json
import sys
from base64 import b64encode
from contextlib import ExitStack

import pytest
import yaml

from e2e.commands import run
from e2e.harness import ApiError, ControlPlane, Process, eventually, free_port
from e2e.harness.gpus import A100, DEVICE_CLASS, dra_node, gpu_node
from e2e.harness.kueue import config_map, queue
from e2e.harness.pki import write_certificate
from e2e.harness.server import SLICETOLL
from e2e.rendering import chart, webhooks_for
from e2e.test_install import CONTROLLER
from tests.support.queues import kueue as kueue_object
from tests.support.workloads import MEM, MULTIKUEUE, make, template

pytestmark = [pytest.mark.local, pytest.mark.slow]

HOME, KIND, KEPT = "gpu", "MutatingWebhookConfiguration", "slicetoll-webhooks"
DAS_NODE = gpu_node("das", A100, 1)[0]
CHECK = kueue_object("AdmissionCheck", "dispatch", controllerName=MULTIKUEUE)


class Install:
    def __init__(self, cluster, folder, stack):
        self.cluster, self._folder, self._stack, self._port = cluster, folder, stack, free_port()
        self._pair = write_certificate(folder, f"slicetoll.{HOME}.svc")
        self.bundle = b64encode(self._pair[0].read_bytes()).decode()
        self.server = self.controller = None
        cluster.ensure_namespace(HOME)
        for obj in chart(HOME):
            if obj["kind"] not in ("Deployment", "Issuer", "Certificate"):
                cluster.apply(obj)
        service = cluster.get("Service", "slicetoll", HOME)
        cluster.patch(service, {"spec": {"type": "ExternalName", "externalName": "localhost"}})

    def start(self, settings=None, controller=True):
        """In place of what runs."""
        for process in filter(None, (self.server, self.controller)):
            process.kill()
        file = self._folder / "settings.yaml"
        file.write_text(yaml.safe_dump(settings or {}))
        stored = self.cluster.get("ConfigMap", "slicetoll-settings", HOME)
        self.cluster.patch(stored, {"data": {"settings.yaml": file.read_text()}})
        flags = [
            "--listen=127.0.0.1",
            f"--port={self._port}",
            f"--tlscert={self._pair[0]}",
            f"--tlskey={self._pair[1]}",
        ]
        self.server = self._run("slicetoll", *SLICETOLL, "serve", f"--config={file}", *flags)
        self.server.wait_until(lambda: "configured" in self.server.log)
        if controller:
            program = [sys.executable, "-c", CONTROLLER.format(port=self._port), "controller", f"--config={file}"]
            flags = [f"--registration={KEPT}", "--kueue-namespace=kueue-system"]
            self.controller = self._run("slicetoll-controller", *program, *flags)
            eventually(self._trust, interval=0.2)

    def register_as_released(self, settings):
        webhooks = webhooks_for(settings, HOME)["webhooks"]
        for each in webhooks:
            each["clientConfig"]["caBundle"] = self.bundle
            each["clientConfig"]["service"]["port"] = self._port
        self.cluster.patch(self.cluster.get(KIND, KEPT), {"webhooks": webhooks})

    def found(self):
        return json.loads(
            self.cluster.get("ConfigMap", "slicetoll-found", HOME).get("data", {}).get("found.json", "{}")
        )

    def tried(self, obj, namespace="default"):
        try:
            return self.cluster.create(obj, namespace, dry_run=True)
        except ApiError:
            return {"spec": {}}

    def backend(self):
        """By what a Pod is given."""
        spec = self.tried(make("Pod"))["spec"]
        return "dra" if "resourceClaims" in spec else "das" if spec.get("schedulerName") == "das-scheduler" else None

    def comes_to_serve(self, backend):
        eventually(lambda: self.backend() == backend, interval=0.2)
        eventually(lambda: ("resourceclaims" in str(self.webhook_names())) == (backend == "dra"), interval=0.2)

    def webhook_names(self):
        return [each["name"] for each in self.cluster.get(KIND, KEPT).get("webhooks", ())]

    def _trust(self):
        stored = self.cluster.get(KIND, KEPT)
        for each in stored.get("webhooks", ()):
            each["clientConfig"]["caBundle"] = self.bundle
        return stored.get("webhooks") and self.cluster.replace(stored)

    def _run(self, account, *command):
        kubeconfig = self.cluster.kubeconfig_for(HOME, account)
        content = json.loads(kubeconfig.read_text())
        content["contexts"][0]["context"]["namespace"] = HOME  # as a Pod's credentials have it
        kubeconfig.write_text(json.dumps(content))
        log = self._folder / f"{kubeconfig.stem}.log"
        return self._stack.enter_context(Process([*command, f"--kubeconfig={kubeconfig}"], log))


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.delenv("SLICETOLL_E2E_CRDS", raising=False)  # upstream's are slow, and only Kueue needs them
    with ControlPlane() as plane, ExitStack() as stack:
        yield Install(plane.cluster, tmp_path, stack)


def test_the_first_allocator_to_come_decides_for_good(install):
    cluster = install.cluster
    install.start()
    install.comes_to_serve("dra")
    assert install.found() == {"backend": "dra", "isProvisional": True}
    early = cluster.create(make("Job", parallelism=1), "default")

    cluster.create(DAS_NODE)
    install.comes_to_serve("das")
    assert install.found() == {"backend": "das"}
    pod = {"apiVersion": "v1", "kind": "Pod"} | early["spec"]["template"]
    pod["metadata"]["name"] = "early"
    assert install.tried(pod)["spec"]["containers"][0]["resources"]["limits"]["mig.das.com/1g.5gb"] == "1"

    cluster.delete(DAS_NODE)
    for obj in (DEVICE_CLASS, *dra_node("dra", A100, 1)):
        cluster.create(obj)
    install.start()
    install.controller.wait_until(lambda: '"has {' in install.controller.log)
    assert (install.found(), install.backend()) == ({"backend": "das"}, "das")

    # One that the settings name stays when later settings name none, and the server needs no controller to know it.
    install.start({"backend": "dra"})
    eventually(lambda: install.found() == {"backend": "dra"})
    install.comes_to_serve("dra")
    install.start(controller=False)
    assert install.backend() == "dra"
    printed = yaml.safe_load(run(cluster.kubeconfig, "queues", "--settings").stdout)
    assert printed["backend"] == "dra"


@pytest.mark.parametrize(("settings", "backend"), [({}, "das"), ({"backend": "dra"}, "dra")])
def test_an_install_of_an_earlier_release_keeps_its_back_end_on_a_cluster_with_the_other(install, settings, backend):
    for obj in (DEVICE_CLASS, *dra_node("dra", A100, 1)) if backend == "das" else [DAS_NODE]:
        install.cluster.create(obj)
    install.register_as_released(settings)
    install.start(controller=False)
    install.comes_to_serve(backend)
    install.start()
    assert eventually(install.found) == {"backend": backend}
    install.comes_to_serve(backend)


def test_what_is_managed_follows_kueue_unless_the_settings_say(install):
    cluster, unlabelled = install.cluster, make("Job", queue=None)

    def is_charged(namespace):
        return MEM in str(install.tried(unlabelled, namespace)["spec"])

    cluster.ensure_namespace("kueue-system")
    cluster.patch(cluster.ensure_namespace("managed"), {"metadata": {"labels": {"tier": "gpu"}}})
    stored = cluster.create(config_map({"kind": "Configuration"}), "kueue-system")
    cluster.create(make("Deployment", template(None), None, "kueue-controller-manager", replicas=1), "kueue-system")
    (pod,) = eventually(lambda: cluster.list("Pod", "kueue-system"))
    install.start()
    install.comes_to_serve("dra")
    assert not is_charged("managed")
    assert not [name for name in install.webhook_names() if name.startswith("outside")]

    scope = {"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": {"matchLabels": {"tier": "gpu"}}}
    cluster.patch(stored, {"data": config_map({"kind": "Configuration"} | scope)["data"]})
    passes = install.controller.log.count('"finder"')
    incomplete = {"data": {"found.json": '{"manageJobsWithoutQueueName": false}'}}  # so that the next pass shows
    cluster.patch(cluster.get("ConfigMap", "slicetoll-found", HOME), incomplete)
    install.controller.wait_until(lambda: install.controller.log.count('"finder"') > passes)
    assert install.found() == {"backend": "dra", "manageJobsWithoutQueueName": False}  # as the running Kueue has it
    cluster.delete(pod)
    eventually(lambda: any(name.startswith("outside") for name in install.webhook_names()), interval=0.5)
    eventually(lambda: is_charged("managed"), interval=0.5)
    assert not is_charged("default")
    report = run(cluster.kubeconfig, "doctor", code=1).stdout
    assert "the webhooks match the settings" in report
    assert "Kueue and slicetoll agree on what is managed" in report

    cluster.delete(stored)  # what was last read holds
    install.start({"managedNamespaceSelector": {}})
    eventually(lambda: is_charged("default"), interval=0.5)


def test_a_job_without_a_gpu_needs_us_only_with_multikueue_and_none_slips_by_as_that_is_added(install):
    cluster, on_cpu = install.cluster, make("Job", template(None), "remote")
    install.start()
    install.comes_to_serve("dra")
    strategy = {"admissionChecks": [{"name": "dispatch"}]}
    with queue(cluster, "default", 80, "remote", admissionChecksStrategy=strategy):
        install.server.kill()
        assert "managedBy" not in cluster.create(on_cpu, "default", dry_run=True)["spec"]
        cluster.create(kueue_object("AdmissionCheck", "other", controllerName="example.com/other"))

        install.start(controller=False)
        cluster.create(CHECK, dry_run=True)
        with pytest.raises(ApiError, match="NotRouted"):
            cluster.create(CHECK)
        expected = {"metadata": {"annotations": {"slicetoll.io/multikueue-expected": "2020-01-01T00:00:00+00:00"}}}
        found = cluster.patch(cluster.get("ConfigMap", "slicetoll-found", HOME), expected)

        install.start()
        install.controller.wait_until(lambda: "webhooks" in install.controller.log)
        assert "managedBy" not in cluster.create(on_cpu, "default", dry_run=True)["spec"]
        cluster.create(CHECK)
        assert cluster.create(on_cpu, "default", dry_run=True)["spec"]["managedBy"] == MULTIKUEUE  # with no wait

        cluster.patch(found, expected)
        assert "the webhooks match the settings" in run(cluster.kubeconfig, "doctor", code=1).stdout
        assert cluster.create(on_cpu, "default", dry_run=True)["spec"]["managedBy"] == MULTIKUEUE
        cluster.delete(CHECK)
        install.server.kill()
        eventually(lambda: install.tried(on_cpu)["spec"])
