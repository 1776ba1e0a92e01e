"""`slicetoll doctor`: every check passing and failing.

It judges a whole cluster, so most of these tests have an API server to themselves.
"""

import json
import re
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from admission.cluster import client
from admission.commands.doctor import command
from admission.desired.registration.webhooks import configuration
from admission.doctor import dry_runs
from admission.version import VERSION
from e2e.commands import run
from e2e.harness import ApiError, ControlPlane, eventually, free_port, install_crds, run_slicetoll, schemaless_crd
from e2e.harness.doctor import doctor
from e2e.harness.gpus import A100, DEVICE_CLASS, dra_node
from e2e.harness.kueue import MUTATING, config_map
from e2e.harness.server import SLICETOLL, Server
from handlers import Context
from tests.support.doctor import CONFIGURATION as KUEUES
from tests.support.doctor import das_node, flavor, queues, thing
from tls.selfsign import self_sign

pytestmark = pytest.mark.local

ROOT = Path(__file__).parents[1]
SYSTEM = "kueue-system"
CONFIGURATION = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
SLICE = "nvidia.com/mig-1g.5gb"


def shipped(file):
    return list(yaml.safe_load_all((ROOT / "config" / file).read_text()))


def job(name, queue="queue"):
    container = {"name": "main", "image": "none", "resources": {"limits": {SLICE: "1"}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    made = thing("batch/v1", "Job", name, "default", spec={"template": template})
    made["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": queue} if queue else {}
    return made


def ruleless(name, webhook):
    """Another project's configuration. Without rules, it is never called."""
    fields = {"admissionReviewVersions": ["v1"], "sideEffects": "None"}
    client_config = {"service": {"name": "other", "namespace": SYSTEM}}
    return thing(*CONFIGURATION, name, webhooks=[{"name": webhook, "clientConfig": client_config, **fields}])


def encoded(pem):
    return b64encode(pem).decode()


@contextmanager
def changed(cluster, obj, change):
    before = cluster.get(obj)
    cluster.patch(obj, change)
    try:
        yield
    finally:
        cluster.replace(before | {"metadata": cluster.get(obj)["metadata"]})


@pytest.fixture(scope="module")
def own():
    """A cluster that lacks nothing but slicetoll, Kueue's program and DRAPrioritizedList."""
    with ControlPlane("--feature-gates=DRAPrioritizedList=false", bare=True) as plane:
        cluster = plane.cluster
        cluster.ensure_namespace(SYSTEM)
        scopes = {"ClusterQueue": "Cluster", "ResourceFlavor": "Cluster", "LocalQueue": "Namespaced"}
        install_crds(cluster, *(schemaless_crd("kueue.x-k8s.io", k, ("v1beta2",), s) for k, s in scopes.items()))
        for obj in (*queues(), flavor("any"), das_node(), config_map(KUEUES)):
            cluster.create(obj)
        cluster.create(thing("node.k8s.io/v1", "RuntimeClass", "nvidia-legacy", handler="nvidia"))
        cluster.create(ruleless(MUTATING, "mworkload.kb.io"))
        yield cluster


class TestWithAServer:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def server(cls, own):
        with run_slicetoll(own) as server:
            yield server

    def test_a_sound_cluster_passes_and_nothing_in_it_changes(self, own):
        def stored():
            return [own.list(kind) for kind in ("Job", "Pod", "ConfigMap", CONFIGURATION[1])]

        with own.temporary(job("charged")):
            before = stored()
            report = doctor(own)
            assert stored() == before
        assert report.exit_code == 0, report.not_passed
        assert report.pop("elastic-jobs").startswith("WARNING Kueue does not act on Jobs in namespace default")
        assert report.not_passed == {}
        assert " ".join(report) == (
            "settings kueue registration order rules das-webhook certificate version dry-run kueue-version pods-ready"
            " scope devices quota nodes flavors capacity class limit-ranges resource-quotas"
            " integrations workloads pods"
        )
        assert report["dry-run"] == (
            "OK a Job with one 1g.5gb slice is charged 5 GB OK a Pod with one 1g.5gb slice is charged 5 GB"
        )
        assert report["workloads"].startswith("OK none of 1 ")

    def test_a_command_of_another_version_than_the_server_is_told(self, own, monkeypatch):
        assert doctor(own)["version"] == f"OK the server and this command are both {VERSION}"
        monkeypatch.setattr(dry_runs, "VERSION", "9.0.0")
        assert doctor(own)["version"].startswith(f"WARNING the server is {VERSION} and this command is 9.0.0,")

    def test_each_collection_is_read_once(self, own, monkeypatch):
        listed, pages = [], client.Api.pages
        monkeypatch.setattr(client.Api, "pages", lambda api, path, **query: listed.append(path) or pages(api, path))
        doctor(own, {"backend": "dra"})
        assert "/api/v1/pods" in listed
        assert [path for path in set(listed) if listed.count(path) > 1] == []

    def test_the_dry_runs_take_a_profile_that_a_listed_model_has(self, own):
        assert "one 1g.10gb slice is charged" in doctor(own, {"gpus": {"models": {"H100": "h100-80gb"}}})["dry-run"]

    def test_no_dry_run_is_made_in_a_namespace_that_the_settings_leave_out(self, own):
        said = doctor(own, {"exemptNamespaces": ["kube-public"]}, "--namespace=kube-public")["dry-run"]
        assert re.match("UNCHECKED the settings leave out namespace kube-public .* such as default", said)

    def test_the_replacements_for_a_limit_range_and_a_resource_quota_hold(self, own):
        def outcome(profile):
            pod = job("")["spec"]["template"]["spec"]
            pod["containers"][0]["resources"] = {"limits": {f"nvidia.com/mig-{profile}": "1"} if profile else {}}
            queued = thing("v1", "Pod", "pod", "capped", spec=pod, labels=job("")["metadata"]["labels"])
            try:
                return own.create(queued, dry_run=True) and "created"
            except ApiError as error:
                return error.message

        own.ensure_namespace("capped")
        limit = {"type": "Container", "max": {SLICE: 2}, "default": {SLICE: 0}}
        limit_range = thing("v1", "LimitRange", "slices", "capped", spec={"limits": [limit]})
        quota = thing("v1", "ResourceQuota", "slices", "capped", spec={"hard": {"requests.nvidia.com/mig-2g.10gb": 0}})
        with own.temporary(limit_range, quota):
            eventually(lambda: "No limit is specified" in outcome("1g.5gb"))
            snippets = doctor(own).snippets
        with own.temporary(limit_range | snippets["limit-ranges"], quota | snippets["resource-quotas"]) as (_, made):
            hard = made["spec"]["hard"]
            own.patch(made, {"status": {"hard": hard, "used": hard}}, "status")  # as its controller would
            eventually(lambda: "exceeded quota" in outcome("2g.10gb"))
            eventually(lambda: outcome("1g.5gb") == outcome(None) == "created")
            assert "maximum gpu.das.openshift.io/mem usage per Container is 10" in outcome("3g.20gb")
            assert doctor(own).exit_code == 0

    def test_the_dry_runs_suit_a_restricted_namespace_and_the_allowed_profiles(self, own):
        restricted = own.ensure_namespace("restricted")
        own.patch(restricted, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
        report = doctor(own, {"allowedProfiles": ["3g.40gb+me"]}, "--namespace=restricted")
        assert "OK a Pod with one 3g.40gb+me slice is charged 40 GB" in report["dry-run"]

    @pytest.mark.parametrize(
        "settings",
        [
            {"quotaResource": "example.com/gb"},
            {"das": {"schedulerName": "other"}},
            {"backend": "dra"},
            {"mode": "audit"},
        ],
        ids=json.dumps,
    )
    def test_a_server_with_other_settings_is_a_fault(self, own, settings):
        report = doctor(own, settings)
        assert re.search("FAULT a (Job|Pod) with one 1g.5gb slice is changed", report["dry-run"])
        assert report.exit_code == 1

    def test_a_namespace_that_the_webhook_skips_is_named(self, own):
        said = doctor(own, None, "--namespace=kube-system")["dry-run"]
        assert said.startswith("FAULT a Job with one 1g.5gb slice is not charged: in namespace kube-system")

    def test_rules_for_other_settings_are_a_fault(self, own):
        trainer = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}
        said = doctor(own, {"kinds": [trainer], "manageJobsWithoutQueueName": True})["rules"]
        assert said.startswith("FAULT")
        assert "- missing: trainers.v1.example.com.slicetoll.io - other matchConditions: " in said

    def test_a_ca_bundle_that_does_not_fit_the_served_certificate_is_a_fault(self, own, server):
        stranger = encoded(self_sign(["127.0.0.1"]).ca)
        change = [{"op": "add", "path": "/webhooks/3/clientConfig/caBundle", "value": stranger}]
        with changed(own, server.configuration, change):
            said = doctor(own)["certificate"]
        assert f"OK the certificate at 127.0.0.1:{server.port} agrees" in said
        assert f"FAULT the API server would not trust the certificate at 127.0.0.1:{server.port}" in said

    def test_an_account_without_permissions_passes_nothing(self, own):
        report = doctor(own.kubeconfig_for("default", "nobody"), {"backend": "dra"})
        del report["settings"]
        assert {said.split()[0] for said in report.values()} == {"UNCHECKED"}
        assert (
            'no permission: jobs.batch is forbidden: User "system:serviceaccount:default:nobody"' in report["dry-run"]
        )
        assert "Pod: this account cannot list pods" in report["workloads"]
        assert "RayCluster" not in report["workloads"]  # which is not installed
        assert report.exit_code == 1

    def test_the_shipped_role_is_enough(self, own):
        rules = shipped("rbac/doctor.yaml")[0]["rules"]
        kubeconfig = own.kubeconfig_for("default", "checker", rules)
        assert doctor(kubeconfig).exit_code == 0
        assert "no permission" not in str(doctor(kubeconfig, {"backend": "dra"}))


@contextmanager
def registered(cluster, webhooks, is_in_force):
    with cluster.temporary(webhooks):
        eventually(is_in_force)
        yield
    eventually(lambda: not is_in_force())


def test_a_server_that_is_down_is_a_fault(own, tmp_path):
    server = Server(own, tmp_path, {}, own.kubeconfig)
    with registered(own, server.manifest("slicetoll"), server.is_missed):
        report = doctor(own)
    assert report["dry-run"].startswith("FAULT the API server gets no answer")
    assert report["certificate"].startswith(f"UNCHECKED no TLS handshake at 127.0.0.1:{server.port}")


@pytest.mark.slow
def test_audit_mode_is_reported_as_such_and_may_run_beside_das(own, tmp_path):
    def audits():
        return "audit: " in str(own.create(job("probe"), dry_run=True).warnings)

    audit, das = {"mode": "audit"}, ruleless("das-mutating-webhook-configuration", "job.das.redhat.com")
    server = Server(own, tmp_path, audit, own.kubeconfig)
    with server, registered(own, server.manifest("slicetoll"), audits), own.temporary(das, job("let-through")):
        report = doctor(own, audit)
        assert report["dry-run"].startswith("WARNING the webhook answers in audit mode")
        assert report["das-webhook"].startswith("WARNING")
        assert report["workloads"].startswith("WARNING 1 of 1")
        assert report.exit_code == 0, report.not_passed
        enforcing = doctor(own)
        assert enforcing["dry-run"].startswith("FAULT a Job with one 1g.5gb slice is only audited")
        assert enforcing["das-webhook"].startswith("FAULT the DAS webhook is registered too (das-mutating-")


def test_a_cluster_without_slicetoll_is_a_fault(own):
    report = doctor(own)
    assert report["registration"].startswith("FAULT slicetoll has no MutatingWebhookConfiguration")
    assert report["dry-run"].startswith("FAULT a Job with one 1g.5gb slice is not charged")
    assert report["settings"].startswith("OK the defaults")
    assert report.exit_code == 1


def test_before_an_install_it_goes_by_the_back_end_that_the_controller_would_find(own):
    assert doctor(own)["class"] == "OK RuntimeClass nvidia-legacy exists"
    own.delete(das_node())
    try:
        with own.temporary(DEVICE_CLASS, *dra_node("on-dra", A100, 1)):
            report = doctor(own)
    finally:
        own.create(das_node())
    assert "turn on DRAPartitionableDevices" in report["nodes"]  # which this cluster lacks
    assert report["class"] == "OK DeviceClass mig.nvidia.com exists"


def test_usage_draws_the_cards_of_das_as_far_as_its_claims_tell(own):
    def drawn():
        return run(own.kubeconfig, "usage", "--node=gpu").stdout

    api, card, spec = "inference.redhat.com/v1alpha1", "GPU-31cfe05c-ed13", job("")["spec"]["template"]["spec"]
    spec["containers"][0]["resources"] = {"limits": {"mig.das.com/3g.40gb": "1"}}
    places = {"3g.40gb": [(0, 4), (4, 4)], "4g.40gb": [(0, 4)]}
    found = {name: {"placements": [{"start": a, "size": b} for a, b in each]} for name, each in places.items()}
    status = {"nodeResources": {"nodeGpus": [{"gpuUuid": card}], "migPlacement": found}}
    with own.temporary(thing("v1", "Pod", "train", "default", spec=spec | {"nodeName": "gpu"})) as (pod,):
        assert "  8 cards  fits ?\n    a  Pod default/train  3g.40gb\n" in drawn()
        install_crds(own, *(schemaless_crd(api[:-9], k, ["v1alpha1"]) for k in ("NodeAccelerator", "AllocationClaim")))
        taken = {"profile": "3g.40gb", "gpuUUID": card, "nodename": "gpu", "migPlacement": {"start": 0, "size": 4}}
        claim = thing(api, "AllocationClaim", "c", SYSTEM, spec=taken | {"podRef": {"uid": pod["metadata"]["uid"]}})
        with own.temporary(claim, thing(api, "NodeAccelerator", "gpu", SYSTEM)) as (_, accelerator):
            own.patch(accelerator, {"status": status}, "status")
            assert "  GPU-31cfe05c  [a 3g.40gb ] ·  ·  ·  ·   fits 3g.40gb\n    a  Pod default/train" in drawn()
        own.delete(pod, gracePeriodSeconds=0)
    assert "no Node 'cpu' with GPUs" in run(own.kubeconfig, "usage", "--node=cpu", code=2).stderr


def test_a_missing_runtime_class_is_a_fault(own):
    said = doctor(own, {"das": {"runtimeClassName": "other"}})["class"]
    assert said.startswith("FAULT RuntimeClass other does not exist")


def test_uncharged_workloads_are_listed_across_pages_unless_finished_or_unqueued(own, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    done = thing("v1", "Pod", "done", "default", spec=job("")["spec"]["template"]["spec"])
    done["metadata"]["labels"] = job("")["metadata"]["labels"]
    with own.temporary(done, job("unqueued", queue=None), *(job(f"early-{i}") for i in range(3))):
        assert "- Pod default/done" in doctor(own)["workloads"]
        own.patch(done, {"status": {"phase": "Succeeded"}}, "status")
        said = doctor(own, {"unqueued": "allow"})["workloads"]
        assert said.startswith("FAULT 3 of 3 ")
        assert re.findall(r"- (\w+ \S+)", said) == [f"Job default/early-{i}" for i in range(3)]
        assert "- Job default/unqueued" in doctor(own, {"manageJobsWithoutQueueName": True})["workloads"]


def test_what_the_dra_back_end_lacks_is_reported(own):
    report = doctor(own, {"backend": "dra"})
    assert report["fallbacks"].startswith("FAULT DRAPrioritizedList is off")
    assert report["class"].startswith("FAULT DeviceClass mig.nvidia.com does not exist")
    assert report["name-policy"].startswith("FAULT ValidatingAdmissionPolicy slicetoll-reserved-names does not exist")
    policy, *_ = shipped("components/dra/policy.yaml")
    with own.temporary(policy):
        assert "has no binding that denies" in doctor(own, {"backend": "dra"})["name-policy"]


def test_the_dra_back_end_passes_once_the_server_may_make_templates(cluster, namespace, slicetoll):
    settings = {"backend": "dra", "dra": {"deviceClassName": "doctor.example.com"}}
    policy = shipped("components/dra/policy.yaml")
    device_class = thing("resource.k8s.io/v1", "DeviceClass", "doctor.example.com", spec={})
    rule = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaimtemplates"], "verbs": ["create"]}
    user = cluster.kubeconfig_for(namespace, "user", [rule])
    reserved = thing("resource.k8s.io/v1", "ResourceClaimTemplate", "slicetoll-x", namespace, spec={"spec": {}})

    def policy_refuses_the_user():
        flags = f"--as=system:serviceaccount:{namespace}:user", "--dry-run=server", "--validate=false"
        return "reserved" in cluster.kubectl("create", *flags, "-f", "-", stdin=reserved, check=False).stderr

    def dry_run():
        return doctor(cluster, settings, f"--namespace={namespace}")["dry-run"]

    account = cluster.kubeconfig_for(namespace, "server", shipped("rbac/role.yaml")[0]["rules"])
    with cluster.temporary(device_class, *policy), slicetoll(settings, kubeconfig=account):
        assert "FAULT a Pod with one 1g.5gb slice is refused: " in dry_run()
        rules = [rule for file in ("components/dra/role.yaml", "rbac/role.yaml") for rule in shipped(file)[0]["rules"]]
        cluster.grant(namespace, "server", rules)
        eventually(lambda: dry_run().endswith("OK a Pod with one 1g.5gb slice is charged 5 GB"))
        eventually(policy_refuses_the_user)
        report = doctor(cluster, settings, f"--namespace={namespace}")
        assert {report[check].split()[0] for check in ("rules", "class", "name-policy", "fallbacks")} == {"OK"}
        assert doctor(user, settings, f"--namespace={namespace}")["fallbacks"].startswith("OK")
    assert cluster.list("ResourceClaimTemplate", namespace) == []


@pytest.mark.slow
class TestBehindTheService:
    """The shipped objects, with nothing running: an objectSelector keeps the API server from calling."""

    pair = self_sign([f"slicetoll.{SYSTEM}.svc"])

    def registration(self, ca=pair.ca, name="slicetoll"):
        made = configuration(Context(), name=name, ca_bundle=ca)
        made["webhooks"] = [w | {"objectSelector": {"matchLabels": {"never": "set"}}} for w in made["webhooks"]]
        return made

    def secret(self, pair=pair, key=None):
        data = {"tls.crt": encoded(pair.certificate), "tls.key": encoded(key or pair.key)}
        return thing("v1", "Secret", "slicetoll-tls", SYSTEM, data=data)

    def settings(self, name, content):
        return thing("v1", "ConfigMap", name, SYSTEM, data={"settings.yaml": content})

    def test_the_certificate_is_read_from_its_secret(self, own):
        def said(*secret):
            with own.temporary(*secret):
                return doctor(own)["certificate"]

        other = self_sign([f"slicetoll.{SYSTEM}.svc"])
        with own.temporary(self.registration()):
            assert said(self.secret()).startswith(f"OK the certificate in Secret {SYSTEM}/slicetoll-tls agrees")
            assert said(self.secret(other)).startswith("FAULT the API server would not trust")
            assert re.match("FAULT .* the key does not belong", said(self.secret(key=other.key)))
            assert re.match("FAULT .* the Secret does not exist", said())

    @pytest.mark.parametrize(("ca", "cause"), [(None, "is empty"), (b"text", "is not PEM")])
    def test_an_unusable_ca_bundle_is_a_fault(self, own, ca, cause):
        with own.temporary(self.registration(ca), self.secret()):
            assert doctor(own)["certificate"].startswith(f"FAULT the CA bundle {cause}")

    def test_a_name_that_sorts_before_kueues_is_a_fault_and_a_tuned_selector_a_warning(self, own):
        with own.temporary(self.registration(name="gpu")):
            report = doctor(own)
        assert report["order"].startswith(f"FAULT gpu runs before {MUTATING}")
        assert "`slicetoll manifests --config SETTINGS --name slicetoll " in report["order"]
        assert re.match("WARNING .* other objectSelector", report["rules"])

    def test_the_settings_are_those_that_the_sidecar_mounts(self, own):
        (service,) = shipped("base/service.yaml")
        sidecar = (ROOT / "config/sidecar/sidecar.yaml").read_text()
        kueue = yaml.safe_load(sidecar.replace("slicetoll-settings", "slicetoll-settings-1"))
        labels, pod = service["spec"]["selector"], kueue["spec"]["template"]
        kueue["spec"]["selector"], pod["metadata"] = {"matchLabels": labels}, {"labels": labels}
        mount = {"name": "kueues", "mountPath": "/config"}
        pod["spec"]["containers"].insert(0, {"name": "manager", "image": "none", "volumeMounts": [mount]})
        pod["spec"]["volumes"].insert(0, {"name": "kueues", "configMap": {"name": "kueue-manager-config"}})
        in_use = self.settings("slicetoll-settings-1", "quotaResource: example.com/gb")
        with own.temporary(self.registration(), service, kueue, in_use, self.settings("slicetoll-settings-2", "")):
            report = doctor(own)
            assert report["settings"] == f"OK from ConfigMap {SYSTEM}/slicetoll-settings-1"
            assert "example.com/gb" in report["quota"]
            assert doctor(own, {})["settings"] == "OK from --config"

    def test_a_controller_that_is_absent_or_has_no_pod_up_is_a_warning(self, own):
        labels = {"app": "controller"}
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
        spec = {"selector": {"matchLabels": labels}, "template": pod}
        with own.temporary(self.registration()):
            assert re.match("WARNING .* does not run.* install slicetoll again", doctor(own)["controller"])
            with own.temporary(thing("apps/v1", "Deployment", "slicetoll-controller", SYSTEM, spec=spec)) as (made,):
                assert re.match("WARNING .* describe deployment slicetoll-controller", doctor(own)["controller"])
                own.patch(made, {"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}}, "status")
                assert doctor(own)["controller"] == f"OK Deployment {SYSTEM}/slicetoll-controller runs"

    def test_installed_settings_that_cannot_be_used_are_a_fault(self, own):
        with own.temporary(self.settings("slicetoll-settings", "backnd: dra")):
            assert re.match("FAULT going by the defaults.* did you mean backend", doctor(own)["settings"])


@pytest.mark.slow
class TestKueuesConfiguration:
    def deployment(self, **metadata):
        """As Kueue's chart makes it, under a release's own name."""
        labels, file = {"control-plane": "controller-manager"}, "controller_manager_config.yaml"
        mounts = [{"name": "other", "mountPath": "/other"}, {"name": "own", "mountPath": f"/{file}", "subPath": file}]
        manager = {"name": "manager", "image": "none", "args": [f"--config=/{file}"], "volumeMounts": mounts}
        volumes = [{"name": name, "configMap": {"name": f"{name}-config"}} for name in ("other", "own")]
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [manager], "volumes": volumes}}
        made = thing("apps/v1", "Deployment", "team-kueue", SYSTEM)
        made["metadata"] |= metadata
        service = thing("v1", "Service", "other", SYSTEM, spec={"selector": labels, "ports": [{"port": 443}]})
        return made | {"spec": {"selector": {"matchLabels": labels}, "template": pod}}, service

    def config(self, content):
        return thing("v1", "ConfigMap", "own-config", SYSTEM, data={"controller_manager_config.yaml": content})

    def test_it_is_the_one_that_kueues_deployment_mounts(self, own):
        with own.temporary(*self.deployment(), self.config("kind: Configuration\r\nmanageJobsWithoutQueueName: yes")):
            report = doctor(own)
        assert report["kueue"] == f"OK from ConfigMap {SYSTEM}/own-config"
        assert report.snippets["scope"] == {"manageJobsWithoutQueueName": True}

    @pytest.mark.parametrize(("content", "said"), [("a: [", "FAULT .* is not YAML"), ("", "UNCHECKED .* there is no")])
    def test_one_that_cannot_be_used_passes_nothing(self, own, content, said):
        with own.temporary(*self.deployment(), self.config(content)):
            report = doctor(own)
        assert re.match(said, report["kueue"])
        assert not report.keys() & {"scope", "devices", "integrations"}

    def test_openshifts_operator_leads_to_the_chart(self, own):
        owner = {"apiVersion": "kueue.openshift.io/v1", "kind": "Kueue", "name": "cluster", "uid": "1"}
        with own.temporary(*self.deployment(ownerReferences=[owner]), self.config("kind: Configuration")):
            report = doctor(own)
            with own.temporary(TestBehindTheService().registration()):
                assert doctor(own)["kueue"].endswith("which OpenShift's Kueue operator writes")
        assert re.match("FAULT OpenShift's Kueue operator .* with its Helm chart", report["kueue"])
        assert report.snippets["kueue"] == {"kueueNamespace": SYSTEM}


@pytest.mark.slow
def test_a_manager_is_compared_with_each_worker(cluster, namespace, own):
    down = own.kubeconfig_with({"token": "none"}, server=f"https://127.0.0.1:{free_port()}")
    settings = thing(
        "v1", "ConfigMap", "slicetoll-settings", SYSTEM, data={"settings.yaml": "allowedProfiles: [1g.5gb]"}
    )
    with cluster.temporary(*queues(namespace, namespace=namespace, dispatches=True)), own.temporary(settings):
        said = doctor(cluster, {"chargeDeployments": "pods"}, f"--worker={own.kubeconfig}", f"--worker={down}")[
            "workers"
        ]
    assert 'chargeDeployments: "auto" here, "pods" on the manager' in said
    assert f"{namespace}/{namespace}: no such LocalQueue" in said
    assert f"FAULT {own.kubeconfig}: the manager accepts any profile, and this worker refuses all but 1" in said
    assert f"UNCHECKED {down}: cluster: cannot reach the cluster" in said


def test_a_cluster_that_is_down_is_one_line_and_exit_2(own, monkeypatch):
    down = own.kubeconfig_with({"token": "none"}, server=f"https://127.0.0.1:{free_port()}")
    monkeypatch.setenv("KUBECONFIG", str(down))
    done = subprocess.run([*SLICETOLL, "doctor"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("Error: cannot reach the cluster: no usable answer from https://127.0.0.1")


@pytest.mark.parametrize(
    ("token", "namespace", "cause"),
    [("stale", "default", "Unauthorized"), (None, "nowhere", "no namespace 'nowhere'"), (None, "a/b", "no namespace")],
)
def test_bad_credentials_or_a_bad_namespace_are_one_line_and_exit_2(own, token, namespace, cause):
    kubeconfig = own.kubeconfig_with({"token": token}) if token else own.kubeconfig
    result = CliRunner().invoke(command, [f"--kubeconfig={kubeconfig}", f"--namespace={namespace}"])
    (line,) = result.output.splitlines()
    assert result.exit_code == 2
    assert cause in line
