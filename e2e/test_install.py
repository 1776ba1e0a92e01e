"""`make install` and `make uninstall`, against a Deployment shaped like Kueue's.

The API server, the Deployment controller, kubectl, our controller and the server that answers are real. `Site` plays
what a control plane on loopback lacks: the kubelet, cert-manager and kube-proxy.
"""

import json
import os
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from e2e.harness import ApiError, Process, eventually, free_port, install_crds, schemaless_crd, tool
from e2e.harness.controller import controller_of, is_ready
from e2e.harness.pki import write_certificate
from e2e.harness.server import SLICETOLL
from e2e.rendering import ROOT, load
from tests.support.workloads import MEM, make

pytestmark = pytest.mark.local

NAMESPACE = "queueing"  # not the default, so that a name that was not replaced shows
LABELS = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}
KUEUE = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "kueue-controller-manager", "namespace": NAMESPACE, "labels": LABELS},
    "spec": {
        "selector": {"matchLabels": LABELS},
        "template": {
            "metadata": {"labels": LABELS},
            "spec": {
                "serviceAccountName": "kueue-account",
                "imagePullSecrets": [{"name": "registry"}],
                "containers": [{"name": "manager", "image": "kueue"}],
                "volumes": [{"name": "cert", "secret": {"secretName": "kueue-webhook-server-cert"}}],
            },
        },
    },
}
OURS = {**KUEUE, "metadata": {"name": "slicetoll-controller", "namespace": NAMESPACE}, "spec": {}}
KINDS = "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ClusterRole"
KINDS += " Role RoleBinding ClusterRoleBinding Service ServiceAccount ConfigMap Secret Deployment Issuer Certificate"
KINDS += " ServiceMonitor PrometheusRule"
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}
DAS_WEBHOOK = {
    "apiVersion": "admissionregistration.k8s.io/v1",
    "kind": "MutatingWebhookConfiguration",
    "metadata": {"name": "das-mutating-webhook-configuration"},
}
ABSENT = {"key": "example.com/unmanaged", "operator": "DoesNotExist"}
READY = {"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Played"}]}}

KIND, KEPT = "MutatingWebhookConfiguration", "slicetoll-webhooks"
KUBECTL = """#!/usr/bin/env bash
exec {kubectl} --cache-dir={folder}/cache "${{@/#--timeout=*/--timeout=120s}}"
"""
# Nothing forwards a Service's port 443 here, so the webhooks are given the server's own port.
CONTROLLER = """
from admission import cli
from admission.desired.registration import webhooks
webhooks.SERVICE_PORT = {port}
cli.main()
"""


class Site:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.port = cluster, folder, free_port()
        self.routed_to = self.port
        self.controllers = {}
        """By Pod: the process, and the port of its probes."""
        self.outcomes = set()
        """What has become of a job with a slice, which is tried all the time while the site is played."""
        self.pair = write_certificate(folder, f"slicetoll.{NAMESPACE}.svc")
        (folder / "kubectl").write_text(KUBECTL.format(kubectl=tool("kubectl"), folder=folder))
        (folder / "kubectl").chmod(0o755)

    def make(self, target, settings=None, **variables):
        variables = {"IMAGE": "example.com/slicetoll:1", "KUEUE_NAMESPACE": NAMESPACE} | variables
        if settings is not None:
            variables["CONFIG"] = self.folder / "my settings.yaml"
            variables["CONFIG"].write_text(yaml.safe_dump(settings))
        command = ["make", "--old-file=setup", f"BIN={Path(sys.executable).parent}", target]
        env = {"PATH": f"{self.folder}:{os.environ['PATH']}", "KUBECONFIG": str(self.cluster.kubeconfig)}
        command += [f"{name}={value}" for name, value in variables.items()]
        with self.played():
            return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=400)

    @contextmanager
    def played(self):
        done = threading.Event()
        player = threading.Thread(target=self._play, args=[done])
        player.start()
        try:
            yield
        finally:
            done.set()
            player.join()

    def install(self, settings=None, **variables):
        done = self.make("install", settings, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def pod(self):
        return self.cluster.get(KUEUE)["spec"]["template"]["spec"]

    def controller(self):
        return self.cluster.get(OURS)["spec"]["template"]["spec"]

    def registered(self):
        found = self.cluster.list(KIND, labelSelector="app.kubernetes.io/name=slicetoll")
        return {each["metadata"]["name"]: each.get("webhooks") for each in found}

    def webhooks(self):
        return self.registered()[KEPT]

    def write_out(self, name):
        """Leave the sidecar as 0.3.0 installed it: with webhooks that are written out, and that no controller keeps."""
        kept = self.cluster.get(KIND, KEPT)
        self.cluster.create(kept | {"metadata": {"name": name, "labels": kept["metadata"]["labels"]}})
        self.cluster.delete(kept)
        self.cluster.patch(OURS, [{"op": "remove", "path": "/spec/template/spec/containers/0/args/4"}])
        assert "--registration" not in str(self.controller())

    def outcome(self):
        try:
            job = self.cluster.create(make("Job"), "default", dry_run=True)
        except ApiError:
            return "refused"
        return "charged" if MEM in str(job["spec"]) else "uncharged"

    def mounted_settings(self):
        name = self.pod()["volumes"][-1]["projected"]["sources"][0]["configMap"]["name"]
        return yaml.safe_load(self.cluster.get("ConfigMap", name, NAMESPACE)["data"]["settings.yaml"])

    def ours(self):
        found = (obj for kind in KINDS.split() for obj in self.cluster.list(kind, NAMESPACE))
        names = ((obj["kind"], obj["metadata"]["name"]) for obj in found)
        return [f"{kind}/{name}" for kind, name in names if name.startswith("slicetoll")]

    def rolled_out(self):
        self._kubelet()
        kueue = self.cluster.get(KUEUE)
        status = kueue["status"]
        counts = [status.get(count) for count in ("replicas", "updatedReplicas", "availableReplicas")]
        return status.get("observedGeneration") == kueue["metadata"]["generation"] and counts == [1, 1, 1]

    def _play(self, done):
        while not done.wait(0.2):
            self.outcomes.add(self.outcome())
            with suppress(ApiError):  # the object went meanwhile
                self._kubelet()
                self._cert_manager()

    def _kubelet(self):
        pods = {pod["metadata"]["name"]: pod for pod in self.cluster.list("Pod", NAMESPACE)}
        self.stop_controllers(but=pods)
        for pod in pods.values():
            containers = pod["spec"]["containers"]
            if pod["status"]["phase"] == "Running" or any(each["image"] == "missing" for each in containers):
                continue
            if (containers[0]["name"], containers[0]["image"]) == ("controller", "only-serves"):
                continue
            if containers[0]["name"] != "controller" or self._controller_is_ready(pod):
                self.cluster.patch(pod, {"status": READY["status"] | {"phase": "Running"}}, "status")

    def stop_controllers(self, but=()):
        for name in self.controllers.keys() - but:
            self.controllers.pop(name)[0].kill()

    def _controller_is_ready(self, pod):
        name = pod["metadata"]["name"]
        if name not in self.controllers:
            program = [sys.executable, "-c", CONTROLLER.format(port=self.routed_to)]
            self.controllers[name] = controller_of(self.cluster, pod, self.folder, program)
            self.controllers[name][0].start()
        return is_ready(self.controllers[name][1])

    def _cert_manager(self):
        for certificate in self.cluster.list("Certificate", NAMESPACE):
            if "status" not in certificate:
                service = self.cluster.get("Service", "slicetoll", NAMESPACE)
                self.cluster.patch(service, {"spec": {"type": "ExternalName", "externalName": "localhost"}})
                secret = {"name": certificate["spec"]["secretName"]}
                self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": secret}, NAMESPACE)
                self.cluster.patch(certificate, READY, "status")
        for name, webhooks in self.registered().items():
            if not all("caBundle" in webhook["clientConfig"] for webhook in webhooks or ()):
                stored = self.cluster.get(KIND, name)
                client = {"caBundle": b64encode(self.pair[0].read_bytes()).decode()}
                stored["metadata"] = {key: stored["metadata"][key] for key in ("name", "uid", "resourceVersion")}
                stored["webhooks"] = [{"name": hook["name"], "clientConfig": client} for hook in stored["webhooks"]]
                self.cluster.apply(stored, fieldManager="cainjector")


@pytest.fixture(scope="module")
def served_site(cluster, tmp_path_factory):
    site = Site(cluster, tmp_path_factory.mktemp("site"))
    monitoring = (schemaless_crd("monitoring.coreos.com", k) for k in ("ServiceMonitor", "PrometheusRule"))
    install_crds(cluster, *monitoring)
    cluster.ensure_namespace(NAMESPACE)
    flags = ["--listen=127.0.0.1", f"--port={site.port}", f"--tlscert={site.pair[0]}", f"--tlskey={site.pair[1]}"]
    with Process([*SLICETOLL, "serve", *flags], site.folder / "serve.log"):
        yield site


@pytest.fixture
def site(served_site, cluster):
    cluster.apply(KUEUE, fieldManager="kueue")
    eventually(served_site.rolled_out)
    yield served_site
    served_site.stop_controllers()
    served_site.routed_to = served_site.port
    if served_site.ours():
        served_site.make("uninstall")
    served_site.stop_controllers()
    assert served_site.ours() == []
    cluster.delete(KUEUE)


def paths(webhooks):
    return {webhook["clientConfig"]["service"]["path"] for webhook in webhooks}


def may_get_trainers(cluster):
    asked = {"verb": "get", "group": "example.com", "resource": "trainers"}
    spec = {"user": f"system:serviceaccount:{NAMESPACE}:kueue-account", "resourceAttributes": asked}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}, "spec": spec}
    return cluster.create(review)["status"]["allowed"]


def test_settings_decide_what_is_installed_and_uninstall_gives_kueue_back(site, cluster):
    before = site.pod()
    settings = {"backend": "dra", "kinds": [TRAINER]}
    site.install(settings, COMPONENTS="advertise prometheus")
    assert [container["name"] for container in site.pod()["containers"]] == ["manager", "slicetoll"]
    assert site.pod()["containers"][1]["image"] == "example.com/slicetoll:1"
    assert site.mounted_settings() == settings
    assert "/mutate-trainer" in paths(site.webhooks())
    assert may_get_trainers(cluster)
    assert {"ValidatingAdmissionPolicy/slicetoll-reserved-names", "PrometheusRule/slicetoll"} <= {*site.ours()}
    account = {"kind": "ServiceAccount", "name": "kueue-account", "namespace": NAMESPACE}
    assert cluster.get("ClusterRoleBinding", "slicetoll-dra")["subjects"] == [account]
    controller = site.controller()
    assert f"ConfigMap/{controller['volumes'][0]['configMap']['name']}" in site.ours()
    assert controller["imagePullSecrets"] == [{"name": "registry"}]
    assert "--advertise" in controller["containers"][0]["args"]
    revision = controller["containers"][0]["env"]
    assert revision == site.pod()["containers"][1]["env"]

    # An audit may stand beside DAS's webhook. The Deployment `slicetoll-advertise` of 0.2.0 goes.
    earlier = {"app.kubernetes.io/name": "slicetoll", "slicetoll.io/install": "earlier"}
    (advertise,) = load((ROOT / "config/controller/deployment.yaml").read_text())
    advertise["spec"]["replicas"] = 0
    cluster.create(advertise | {"metadata": {"name": "slicetoll-advertise", "labels": earlier}}, NAMESPACE)
    audit = {"mode": "audit", "backend": "das", "exemptNamespaces": ["default"]}
    with cluster.temporary(DAS_WEBHOOK):
        site.install(audit)
    assert revision != site.controller()["containers"][0]["env"] == site.pod()["containers"][1]["env"]
    assert "--advertise" not in site.controller()["containers"][0]["args"]
    assert not may_get_trainers(cluster)
    assert site.mounted_settings() == audit
    assert "/mutate-trainer" not in paths(site.webhooks())
    assert {webhook["failurePolicy"] for webhook in site.webhooks()} == {"Ignore"}
    assert not [name for name in site.ours() if name.endswith(("dra", "names", "advertise"))]
    assert len([name for name in site.ours() if name.startswith("ConfigMap/slicetoll-settings")]) == 1

    cluster.kubectl("set", "env", "deploy/kueue-controller-manager", "-n", NAMESPACE, "-cslicetoll", "A=b")
    done = site.make("uninstall")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("mutatingwebhookconfiguration")
    assert (site.pod(), site.ours()) == (before, [])


def fail_to_upgrade(site, fault):
    """And see that what ran before comes back."""

    def state():
        return site.pod(), site.controller(), site.registered(), site.mounted_settings()

    before, settings = state(), {"unqueued": "allow"}
    if fault != "no answer":
        deployment, image = {"image": (KUEUE, "missing"), "controller": (OURS, "only-serves")}[fault]
        site.cluster.patch(deployment, {"spec": {"progressDeadlineSeconds": 1}})
        done, cause = site.make("install", settings, IMAGE=image), "exceeded its progress deadline"
        site.cluster.patch(deployment, {"spec": {"progressDeadlineSeconds": 600}})
    else:
        # The new controller has registered its webhooks when this shows, since the probe's namespace is spared.
        settings["exemptNamespaces"] = ["kube-public", "kube-node-lease", "default"]
        done, cause = site.make("install", settings, TIMEOUT=1), "got no answer from slicetoll"
    assert done.returncode
    assert cause in done.stderr
    with site.played():
        eventually(lambda: state() == before and site.outcome() == "charged", interval=0.5)
    eventually(site.rolled_out)


@pytest.mark.slow
def test_the_defaults_then_failed_upgrades_an_emergency_and_a_good_upgrade(site, cluster):
    """One story, since each install takes seconds."""
    findings = site.install().partition("what slicetoll doctor finds")[2]
    assert f"{KIND} {KEPT} has" in findings
    assert "Jobs may not run until that is mended" in findings  # Kueue itself is not installed here
    assert "name its settings with CONFIG=FILE" in site.make("install").stderr
    fail_to_upgrade(site, "image")
    fail_to_upgrade(site, "no answer")

    # The emergency step holds until the next install, whose controller is the one that runs already.
    cluster.kubectl("delete", KIND, "--selector=app.kubernetes.io/name=slicetoll")
    ((controller, _),) = site.controllers.values()
    controller.wait_until(lambda: "only an install makes it" in controller.log)
    assert site.registered() == {}
    site.install({})
    assert site.outcome() == "charged"

    # As 0.3.0's install leaves it after a rollback, with the webhooks noted as applied.
    kept = cluster.get(KIND, KEPT)
    kept |= {"metadata": {"name": KEPT}, "webhooks": [hook | {"timeoutSeconds": 9} for hook in kept["webhooks"]]}
    cluster.kubectl("apply", "-f-", stdin=kept)
    site.outcomes.clear()
    site.install({"unqueued": "allow", "managedNamespaceSelector": {"matchExpressions": [ABSENT, ABSENT]}})
    assert len(json.dumps(site.webhooks())) > 2**18  # more than `kubectl apply` can note
    assert site.outcomes == {"charged"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slicetoll", "zz-slicetoll"])  # doctor may advise a name that sorts later
def test_webhooks_that_were_written_out_charge_jobs_until_the_controllers_do(site, name):
    site.install()
    site.write_out(name)
    eventually(lambda: site.outcome() == "charged")
    site.outcomes.clear()
    if name == "slicetoll":
        fail_to_upgrade(site, "controller")
    site.install({"unqueued": "allow"})
    assert [*site.registered()] == [f"{name}-webhooks"]
    assert site.outcome() == "charged"
    # The controller takes over the CA bundle of `slicetoll` alone. For another name it waits for cert-manager.
    assert site.outcomes <= ({"charged"} if name == "slicetoll" else {"charged", "refused"})

    site.make("uninstall")
    assert site.registered() == {}


@pytest.mark.parametrize("fault", ["image", "network"])
@pytest.mark.slow
def test_a_first_install_that_fails_is_removed(site, cluster, fault):
    before = site.pod()
    if fault == "image":
        cluster.patch(KUEUE, {"spec": {"progressDeadlineSeconds": 1}})
        done, cause = site.make("install", IMAGE="missing"), "exceeded its progress deadline"
    else:
        site.routed_to = free_port()
        done, cause = site.make("install", TIMEOUT=1), "got no answer from slicetoll"
    assert done.returncode
    assert cause in done.stderr
    assert (site.pod(), site.ours()) == (before, [])
    eventually(site.rolled_out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"settings": {"backnd": "dra"}}, "did you mean backend?"),
        ({"IMAGE": "a|b"}, "IMAGE must name an image"),
        ({"COMPONENTS": "grafana"}, "not grafana"),
        ({"COMPONENTS": "advertise,no-advertise"}, "has both"),
        ({"KUEUE_DEPLOYMENT": "other"}, f"there is no deployment/other in {NAMESPACE}"),
    ],
)
def test_bad_input_changes_nothing(site, cluster, arguments, cause):
    done = site.make("install", **arguments)
    assert done.returncode
    assert cause in done.stderr.splitlines()[0]
    assert (cluster.get(KUEUE)["metadata"]["generation"], site.ours()) == (1, [])


@pytest.mark.slow
def test_install_does_not_join_the_das_webhook(site, cluster):
    with cluster.temporary(DAS_WEBHOOK):
        assert "the DAS webhook is still registered" in site.make("install").stderr
    assert site.ours() == []


@pytest.mark.slow
def test_openshifts_kueue_operator_is_recognised(site, cluster):
    crd = schemaless_crd("kueue.openshift.io", "Kueue")
    install_crds(cluster, crd)
    operated = {"apiVersion": "kueue.openshift.io/v1", "kind": "Kueue", "metadata": {"name": "cluster"}}
    operated["metadata"]["namespace"] = NAMESPACE
    with cluster.temporary(operated):
        done = site.make("install", KUEUE_NAMESPACE="kueue-system")
    cluster.delete(crd)
    assert done.returncode
    assert "--set kueueNamespace=openshift-kueue-operator" in done.stderr
    assert site.ours() == []


def test_uninstall_does_not_create_a_kueue_that_is_gone(served_site, cluster):
    done = served_site.make("uninstall", KUEUE_NAMESPACE="gone")
    assert done.returncode == 0, done.stderr
    assert cluster.find("Namespace", "gone") is None


def test_deleting_the_kustomization_leaves_kueue(cluster):
    cluster.ensure_namespace("kueue-system")
    kueue = KUEUE | {"metadata": KUEUE["metadata"] | {"namespace": "kueue-system"}}
    with cluster.temporary(kueue):
        cluster.kubectl("apply", "--server-side", "-f", ROOT / "config/sidecar/sidecar.yaml")
        cluster.kubectl("delete", "--ignore-not-found", "-k", ROOT / "config/default")
        assert "deletionTimestamp" not in cluster.get(kueue)["metadata"]
        assert cluster.get("Namespace", "kueue-system")["status"]["phase"] == "Active"
