"""The files under config/ and .github/, put to the programs that read them."""

import os
import re
import sys
from pathlib import Path

import pytest
import yaml

from admission.cli import main
from admission.controller import metrics as controllers
from admission.server import metrics
from e2e.harness import ApiError, Cluster, eventually, install_crds, schemaless_crd, tool
from e2e.rendering import ROOT, chart, load, run, webhooks_for
from handlers import Settings
from handlers.backends.claims import PREFIX, probe
from handlers.backends.placeholders import placeholder
from tests.support.admit import admit, clone
from tests.support.reservation import workload_for
from tests.support.workloads import child_pod, make, pods_of

CONFIG = ROOT / "config"


def test_the_generated_files_are_current(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    run(CONFIG / "scripts/generate.sh", tmp_path)
    fresh = {file.relative_to(tmp_path): file.read_text() for file in tmp_path.rglob("*.yaml")}
    assert Path("chart/files/settings.yaml") in fresh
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
        components = [f"{base}/components/prometheus"]
        overlay = {"namespace": namespace, "resources": [f"{base}/default"], "components": components}
        (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        objects = load(run(tool("kustomize"), "build", tmp_path))
    assert {"ValidatingAdmissionPolicy", "PrometheusRule", "Deployment"} <= {obj["kind"] for obj in objects}
    assert "--registration=slicetoll-webhooks" in str(objects)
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

    with cluster.temporary(*policy[:2]):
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


@pytest.mark.local
def test_a_placeholders_claim_is_refused_unless_it_was_filled(cluster, namespace):
    def claim(labels, **devices):
        head = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim"}
        return head | {"metadata": {"name": "claim", "labels": labels}, "spec": {"devices": devices}}

    def is_refused(obj):
        try:
            cluster.create(obj, namespace, dry_run=True)
        except ApiError as error:
            assert "did not fill this claim" in error.message  # noqa: PT017
            return True
        return False

    labels = placeholder("any", namespace)["spec"]["metadata"]["labels"]
    with cluster.temporary(*load((CONFIG / "components/dra/policy.yaml").read_text())[2:4]):
        eventually(lambda: is_refused(claim(labels)))
        assert is_refused(claim(labels, requests=[]))
        assert not is_refused(claim(labels, requests=[{"name": "gpu", "exactly": {"deviceClassName": "any"}}]))
        assert not is_refused(claim({}))
    eventually(lambda: not is_refused(claim(labels)))


@pytest.mark.local
def test_a_pod_or_a_workload_that_the_webhook_missed_is_refused_and_no_other(cluster, namespace):
    def refusal(obj):
        obj = clone(obj)
        obj["metadata"].pop("ownerReferences", None)
        try:
            cluster.create(obj, namespace, dry_run=True)
        except ApiError as error:
            return error.message
        return ""

    def pod_of(kind, backend):
        return child_pod(pods_of(admit(make(kind), backend=backend))[0])

    queued = admit(make("Pod"), backend="dra")
    missed = workload_for({"main": {"spec": queued["spec"]}}, "queue")
    counted = admit(missed, backend="dra", facts=queued.decision.prerequisites)
    with cluster.temporary(*load((CONFIG / "components/dra/policy.yaml").read_text())[4:]):
        eventually(lambda: "did not count this Workload" in refusal(missed))
        for kind in ("Job", "TrainJob"):
            eventually(lambda kind=kind: "did not give this Pod its slices" in refusal(pod_of(kind, "dra")))
            for backend in ("das", "dra"):
                assert refusal(admit(pod_of(kind, backend), backend=backend)) == ""
        for other in (counted, workload_for({"main": make("Job")["spec"]["template"]}, "queue"), make("Pod"), queued):
            assert refusal(other) == ""
    eventually(lambda: not refusal(missed) and not refusal(pod_of("Job", "dra")))


def test_the_charts_policy_on_pods_follows_the_quota_resource():
    objects = chart(settings={"backend": "dra", "quotaResource": "example.com/gb"})
    (policy, _) = (obj for obj in objects if obj["metadata"]["name"] == "slicetoll-completed-pods")
    assert "'example.com/gb'" in str(policy["spec"]["matchConditions"][0]["expression"])


def test_the_alerts_read_metrics_and_webhook_names_that_exist():
    alerts = (CONFIG / "components/prometheus/alerts.yaml").read_text()
    families = [*metrics.REGISTRY.collect(), *metrics.CacheAges(dict).collect(), *controllers.REGISTRY.collect()]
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
