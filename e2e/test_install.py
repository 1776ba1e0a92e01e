"""`make install` and `make uninstall`, against a Deployment shaped like Kueue's.

The API server, the Deployment controller, kubectl and the server that answers are real. `Site` plays
what a control plane on loopback lacks: the kubelet, cert-manager and kube-proxy.
"""

import json
import os
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from e2e.harness import ApiError, Process, eventually, free_port, install_crds, schemaless_crd, tool
from e2e.harness.pki import write_certificate
from e2e.harness.server import SLICETOLL
from e2e.rendering import ROOT, load, webhooks_for
from handlers.kube.names import LAST_APPLIED
from handlers.kube.unstructured import dig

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
KINDS = "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ClusterRole"
KINDS += " ClusterRoleBinding Service ServiceAccount ConfigMap Secret Deployment Issuer Certificate"
KINDS += " ServiceMonitor PrometheusRule"
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}
DAS_WEBHOOK = {
    "apiVersion": "admissionregistration.k8s.io/v1",
    "kind": "MutatingWebhookConfiguration",
    "metadata": {"name": "das-mutating-webhook-configuration"},
}
READY = {"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Played"}]}}

# Nothing forwards a Service's port 443 here, so the webhooks are given the server's own port.
KUBECTL = """#!/usr/bin/env bash
for arg; do
  [[ $arg != */webhooks.yaml ]] || {{ sed "s/port: 443$/port: $PORT/" "$arg" >"$arg.new"; mv "$arg.new" "$arg"; }}
done
exec {kubectl} --cache-dir={folder}/cache "${{@/#--timeout=*/--timeout=120s}}"
"""


class Site:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.port = cluster, folder, free_port()
        self.registered_as = "slicetoll"
        self.pair = write_certificate(folder, f"slicetoll.{NAMESPACE}.svc")
        (folder / "kubectl").write_text(KUBECTL.format(kubectl=tool("kubectl"), folder=folder))
        (folder / "kubectl").chmod(0o755)

    def make(self, target, settings=None, **variables):
        variables = {"IMAGE": "example.com/slicetoll:1", "KUEUE_NAMESPACE": NAMESPACE} | variables
        if settings is not None:
            variables["CONFIG"] = self.folder / "my settings.yaml"
            variables["CONFIG"].write_text(yaml.safe_dump(settings))
        command = ["make", "--old-file=setup", f"BIN={Path(sys.executable).parent}", target]
        env = {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "KUBECONFIG": str(self.cluster.kubeconfig),
            "PORT": str(self.port),
        }
        command += [f"{name}={value}" for name, value in variables.items()]
        done = threading.Event()
        player = threading.Thread(target=self._play, args=[done])
        player.start()
        try:
            return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=400)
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
        return self.cluster.get("Deployment", "slicetoll-controller", NAMESPACE)["spec"]["template"]["spec"]

    def webhooks(self):
        return self.cluster.get("MutatingWebhookConfiguration", self.registered_as)["webhooks"]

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
        while not done.wait(0.1):
            with suppress(ApiError):  # the object went meanwhile
                self._kubelet()
                self._cert_manager()

    def _kubelet(self):
        for pod in self.cluster.list("Pod", NAMESPACE):
            pulled = all(container["image"] != "missing" for container in pod["spec"]["containers"])
            if pulled and pod["status"]["phase"] != "Running":
                self.cluster.patch(pod, {"status": READY["status"] | {"phase": "Running"}}, "status")

    def _cert_manager(self):
        for certificate in self.cluster.list("Certificate", NAMESPACE):
            if "status" not in certificate:
                service = self.cluster.get("Service", "slicetoll", NAMESPACE)
                self.cluster.patch(service, {"spec": {"type": "ExternalName", "externalName": "localhost"}})
                secret = {"name": certificate["spec"]["secretName"]}
                self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": secret}, NAMESPACE)
                self.cluster.patch(certificate, READY, "status")
        stored = self.cluster.get("MutatingWebhookConfiguration", self.registered_as)
        if not all("caBundle" in webhook["clientConfig"] for webhook in stored["webhooks"]):
            client = {"caBundle": b64encode(self.pair[0].read_bytes()).decode()}
            stored["metadata"] = {"name": self.registered_as, "uid": stored["metadata"]["uid"]}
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
    if served_site.ours():
        served_site.make("uninstall")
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
    assert controller["containers"][0]["args"][-1] == "--advertise"
    revision = controller["containers"][0]["env"]
    assert revision == site.pod()["containers"][1]["env"]

    # An audit may stand beside DAS's webhook. The Deployment `slicetoll-advertise` of 0.2.0 goes.
    earlier = {"app.kubernetes.io/name": "slicetoll", "slicetoll.io/install": "earlier"}
    (advertise,) = load((ROOT / "config/controller/deployment.yaml").read_text())
    cluster.create(advertise | {"metadata": {"name": "slicetoll-advertise", "labels": earlier}}, NAMESPACE)
    with cluster.temporary(DAS_WEBHOOK):
        site.install({"mode": "audit", "exemptNamespaces": ["default"]})
    assert revision != site.controller()["containers"][0]["env"] == site.pod()["containers"][1]["env"]
    assert "--advertise" not in site.controller()["containers"][0]["args"]
    assert not may_get_trainers(cluster)
    assert site.mounted_settings() == {"mode": "audit", "exemptNamespaces": ["default"]}
    assert "/mutate-trainer" not in paths(site.webhooks())
    assert {webhook["failurePolicy"] for webhook in site.webhooks()} == {"Ignore"}
    assert not [name for name in site.ours() if name.endswith(("dra", "names", "advertise"))]
    assert len([name for name in site.ours() if name.startswith("ConfigMap/")]) == 1

    cluster.kubectl("set", "env", "deploy/kueue-controller-manager", "-n", NAMESPACE, "-cslicetoll", "A=b")
    done = site.make("uninstall")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("mutatingwebhookconfiguration")
    assert (site.pod(), site.ours()) == (before, [])


@pytest.mark.slow
def test_the_defaults_then_a_failed_upgrade_then_a_good_one(site, cluster, monkeypatch):
    """One story, since each install takes seconds."""

    def registration():
        return cluster.get("MutatingWebhookConfiguration", site.registered_as)

    def send(verb, document):
        (site.folder / "sent.json").write_text(json.dumps(document))
        cluster.kubectl(verb, "-f", site.folder / "sent.json")

    def each(*keys):
        return [dig(webhook, *keys) for webhook in site.webhooks()]

    findings = site.install().partition("what slicetoll doctor finds")[2]
    assert "MutatingWebhookConfiguration slicetoll has" in findings
    assert "Jobs may not run until that is mended" in findings  # Kueue itself is not installed here
    assert "name its settings with CONFIG=FILE" in site.make("install").stderr

    # An upgrade that cannot go through leaves what ran before.
    before = site.pod(), site.webhooks(), site.mounted_settings()
    (bundle,) = {*each("clientConfig", "caBundle")}
    cluster.patch(KUEUE, {"spec": {"progressDeadlineSeconds": 1}})
    done = site.make("install", {"mode": "audit"}, IMAGE="missing")
    assert done.returncode
    assert "exceeded its progress deadline" in done.stderr
    assert (site.pod(), site.webhooks(), site.mounted_settings()) == before
    assert "caBundle" not in registration()["metadata"]["annotations"][LAST_APPLIED]
    cluster.patch(KUEUE, {"spec": {"progressDeadlineSeconds": 600}})
    eventually(site.rolled_out)

    # A copy under a later name, as doctor may advise, with the bundles noted as applied, as the first release's
    # rollback left them. cert-manager rests, so that a bundle that is lost stays lost.
    send("apply", registration() | {"metadata": {"name": "zz-slicetoll"}})
    monkeypatch.setattr(site, "registered_as", "zz-slicetoll")
    monkeypatch.setattr(site, "_cert_manager", lambda: None)
    site.install({"unqueued": "warn", "managedNamespaceSelector": {"matchLabels": {"a": "b", "c": "d"}}})
    assert cluster.find("MutatingWebhookConfiguration", "slicetoll") is None
    assert len(json.dumps(site.webhooks())) > 2**18  # more than `kubectl apply` can note
    assert {*each("clientConfig", "caBundle")} == {bundle}

    # The first release installs by `kubectl apply`, and must be left with nothing that it does not list.
    pods = webhooks_for({}, NAMESPACE, NAMESPACE)["webhooks"][0]
    pods["matchConditions"][0]["name"] = "earlier"
    send("apply", registration() | {"metadata": {"name": "zz-slicetoll"}, "webhooks": [pods]})
    assert (each("matchConditions"), each("clientConfig", "caBundle")) == ([pods["matchConditions"]], [bundle])

    site.make("uninstall")
    assert cluster.find("MutatingWebhookConfiguration", "zz-slicetoll") is None


@pytest.mark.parametrize("fault", ["image", "network"])
@pytest.mark.slow
def test_a_first_install_that_fails_is_removed(site, cluster, fault):
    before = site.pod()
    if fault == "image":
        cluster.patch(KUEUE, {"spec": {"progressDeadlineSeconds": 1}})
        done, cause = site.make("install", IMAGE="missing"), "exceeded its progress deadline"
    else:
        done, cause = site.make("install", PORT=free_port(), TIMEOUT=1), "got no answer from slicetoll"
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


def test_a_cluster_with_dra_and_no_das_needs_its_back_end_named(site, cluster):
    driver = {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "mig.nvidia.com"}}
    with cluster.temporary(driver | {"spec": {}}):
        for settings in (None, {"mode": "audit"}):
            assert "Install with settings that say backend: dra" in site.make("install", settings).stderr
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
