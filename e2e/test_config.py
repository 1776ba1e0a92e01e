"""The files under config/ and .github/, put to the programs that read them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from admission.cli import main
from admission.registration.webhooks import configuration
from admission.server import metrics
from admission.settings import parse_settings
from e2e.harness import ApiError, Cluster, eventually, install_crds, schemaless_crd, tool
from handlers import Context, Settings
from handlers.backends.claims import PREFIX, probe

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config"
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}


def run(program, *args, stdin=None):
    done = subprocess.run([program, *args], cwd=ROOT, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def load(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def chart(namespace="gpu", **values):
    values = yaml.safe_dump({"image": "example.com/slicetoll:1"} | values)
    flags = [f"--namespace={namespace}", "--kube-version=1.34.3", "--values=-"]
    return load(run(tool("helm"), "template", "slicetoll", "config/chart", *flags, stdin=values))


def webhooks_for(settings, namespace="gpu", kueue_namespace="kueue-system"):
    context = Context(parse_settings(yaml.safe_dump(settings)))
    return configuration(context, namespace=namespace, kueue_namespace=kueue_namespace)


def the(kind, objects):
    (found,) = (obj for obj in objects if obj["kind"] == kind)
    return found


def test_the_generated_files_are_current(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    run(CONFIG / "scripts/generate.sh", tmp_path)
    fresh = {file.relative_to(tmp_path): file.read_text() for file in tmp_path.rglob("*.yaml")}
    assert Path("default/webhooks.yaml") in fresh
    stale = [str(name) for name, text in fresh.items() if (CONFIG / name).read_text() != text]
    assert not stale, "run `make generate`"


@pytest.mark.local
@pytest.mark.parametrize("form", ["kustomize", "helm"])
def test_every_manifest_passes_a_strict_dry_run_in_a_restricted_namespace(cluster, namespace, tmp_path, form):
    monitoring = (schemaless_crd("monitoring.coreos.com", k) for k in ("ServiceMonitor", "PrometheusRule"))
    install_crds(cluster, *monitoring)
    restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}}
    cluster.patch(cluster.get("Namespace", namespace), restricted)
    if form == "helm":
        objects = chart(namespace, settings={"backend": "dra"}, advertise=True, prometheus=True)
    else:
        base = os.path.relpath(CONFIG, tmp_path.resolve())
        components = [f"{base}/components/{folder.name}" for folder in (CONFIG / "components").iterdir()]
        overlay = {"namespace": namespace, "resources": [f"{base}/default"], "components": components}
        (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        objects = load(run(tool("kustomize"), "build", tmp_path))
    assert {"ValidatingAdmissionPolicy", "PrometheusRule", "Deployment"} <= {obj["kind"] for obj in objects}
    for obj in objects:
        reply = cluster.apply(obj, dry_run=True, fieldValidation="Strict")
        assert not reply.warnings
        assert reply["metadata"].get("namespace", namespace) == namespace


def test_every_container_passes_flags_that_its_command_takes():
    sidecar = load((CONFIG / "sidecar/sidecar.yaml").read_text())
    deployments = [obj for obj in sidecar + chart(advertise=True) if obj["kind"] == "Deployment"]
    assert len(deployments) == 3
    for deployment in deployments:
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        name, *flags = (re.sub("=/etc/.*", f"={CONFIG}/default/settings.yaml", a) for a in container["args"])
        parsed = main.get_command(None, name).make_context(name, flags).params
        listening = {parsed[flag] for flag in ("port", "probe_port") if flag in parsed}
        assert {port["containerPort"] for port in container.get("ports", ())} == listening


HARMLESS = {
    "allowedProfiles": ["1g.5gb"],
    "das": {"schedulerName": "a", "runtimeClassName": "b", "requestDevices": True},
    "dra": {"deviceClassName": "c", "driver": "d"},
    "resize": {"onRestart": "deny"},
}


@pytest.mark.parametrize(
    ("settings", "namespace", "kueue_namespace"),
    [
        ({}, "gpu", "kueue-system"),
        ({"mode": "audit", **HARMLESS}, "queueing", "queueing"),
        ({"backend": "dra", **HARMLESS}, "kueue-system", "a"),
        ({"backend": "dra", "mode": "audit"}, "kube-system", "kueue-system"),
    ],
)
def test_the_chart_registers_what_slicetoll_manifests_prints(settings, namespace, kueue_namespace):
    objects = chart(namespace, settings=settings, kueueNamespace=kueue_namespace)
    assert the("MutatingWebhookConfiguration", objects) == webhooks_for(settings, namespace, kueue_namespace)
    assert yaml.safe_load(the("ConfigMap", objects)["data"]["settings.yaml"]) == settings
    assert any(obj["kind"] == "ValidatingAdmissionPolicy" for obj in objects) == ("backend" in settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"kinds": [TRAINER]},
        {"quotaResource": "example.com/mem"},
        {"multiKueue": {"enabled": False}},
        {"resize": {"autoElastic": True}},
        {"backend": "dra", "dra": {"priceUserTemplates": True}},
    ],
)
def test_the_chart_asks_for_the_webhooks_that_it_cannot_work_out(settings):
    with pytest.raises(AssertionError, match="cannot work out the webhooks"):
        chart(settings=settings)
    given = webhooks_for(settings)
    assert the("MutatingWebhookConfiguration", chart(settings=settings, webhooks=yaml.safe_dump(given))) == given


@pytest.mark.parametrize(
    "values",
    [{"namespace": "other"}, *({"settings": s} for s in ({"mode": "audit"}, {"backend": "dra"}, {"kinds": [TRAINER]}))],
)
def test_the_chart_refuses_webhooks_that_were_printed_for_other_values(values):
    with pytest.raises(AssertionError, match="webhooks is for another"):
        chart(**values, webhooks=yaml.safe_dump(webhooks_for({})))


@pytest.mark.local
def test_only_slicetoll_may_take_or_alter_a_reserved_template_name(cluster, namespace, tmp_path, request):
    def acting_as(account, rules=None):
        client = Cluster(cluster.kubeconfig_for(namespace, account, rules), tmp_path)
        request.addfinalizer(client.close)
        return client

    role, *policy = (
        obj for name in ("role", "policy") for obj in load((CONFIG / f"components/dra/{name}.yaml").read_text())
    )
    ours, user = acting_as("slicetoll", role["rules"]), acting_as("user")
    cluster.kubectl(
        "create", "rolebinding", "user", "-n", namespace, "--clusterrole=edit", f"--serviceaccount={namespace}:user"
    )
    template = probe(Settings(backend="dra"), namespace)

    def is_reserved(call, *args, **query):
        try:
            call(*args, **query, dry_run=True)
        except ApiError as error:
            return "reserved for slicetoll" in error.message
        return False

    with cluster.temporary(*policy):
        eventually(lambda: is_reserved(user.create, template))
        assert is_reserved(user.create, template | {"metadata": {"generateName": PREFIX}}, namespace)
        assert user.create(template | {"metadata": {"name": "mine"}}, namespace)

        stored = ours.create(template)
        owner = {"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "b"}
        assert is_reserved(user.patch, stored, {"metadata": {"labels": None}})
        assert is_reserved(user.patch, stored, {"metadata": {"ownerReferences": [owner]}})
        assert user.patch(stored, {"metadata": {"annotations": {"note": "harmless"}}})
        user.delete(stored)
        assert cluster.find(stored) is None
    eventually(lambda: user.create(template, dry_run=True))  # the policy is gone


def test_the_alerts_read_metrics_and_webhook_names_that_exist():
    alerts = (CONFIG / "components/prometheus/alerts.yaml").read_text()
    families = [*metrics.REGISTRY.collect(), *metrics.CacheAges(dict).collect()]
    suffixes = {"counter": "_total", "histogram": "_bucket"}
    exported = {family.name + suffixes.get(family.type, "") for family in families}
    assert {*re.findall(r"slicetoll_\w+", alerts)} - exported == set()
    (pattern,) = {*re.findall(r'name=~"(.*?)"', alerts)}
    for webhook in webhooks_for({"backend": "dra"})["webhooks"]:
        assert re.fullmatch(pattern.replace("\\\\", "\\"), webhook["name"])


def test_the_scripts_pass_shellcheck():
    run(tool("shellcheck"), "--external-sources", *CONFIG.rglob("*.sh"), *ROOT.glob("e2e/**/*.sh"))


def test_the_workflow_passes_actionlint():
    run(tool("actionlint"), f"-shellcheck={tool('shellcheck')}", *ROOT.glob(".github/workflows/*"))
