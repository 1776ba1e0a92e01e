"""Kueue as a plain process on loopback, and queues for tests to use."""

import secrets
from base64 import b64encode
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from e2e.harness.cluster import ApiError
from e2e.harness.pki import write_certificate
from e2e.harness.upstream import upstream
from tests.support.process import Process, eventually, free_port

API = "kueue.x-k8s.io/v1beta2"
NAMESPACE = "kueue-system"
ACCOUNT = DEPLOYMENT = "kueue-controller-manager"
CONFIG_MAP, CONFIG_KEY = "kueue-manager-config", "controller_manager_config.yaml"
SERVICE, SECRET = "kueue-webhook-service", "kueue-webhook-server-cert"
MUTATING = "kueue-mutating-webhook-configuration"
QUOTA = "gpu.das.openshift.io/mem"

# API version -> the kinds that Kueue has webhooks for. All but its own are integrations.
KINDS = {
    "v1": "pod",
    "apps/v1": "deployment statefulset",
    "batch/v1": "job",
    "jobset.x-k8s.io/v1alpha2": "jobset",
    "leaderworkerset.x-k8s.io/v1": "leaderworkerset",
    "kubeflow.org/v1": "pytorchjob tfjob xgboostjob paddlejob jaxjob",
    "kubeflow.org/v2beta1": "mpijob",
    "trainer.kubeflow.org/v1alpha1": "trainjob",
    "ray.io/v1": "raycluster rayjob rayservice",
    "workload.codeflare.dev/v1beta2": "appwrapper",
    "sparkoperator.k8s.io/v1beta2": "sparkapplication",
    API: "clusterqueue resourceflavor workload",
}
MUTATED_ON_UPDATE = {"deployment", "statefulset", "leaderworkerset"}
CONVERTED = ("localqueues", "clusterqueues", "workloads", "cohorts", "multikueueclusters")

PROBE = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": "probe"}}


def _kinds():
    for api_version, kinds in KINDS.items():
        group, _, version = api_version.rpartition("/")
        yield from ((group, version, kind) for kind in kinds.split())


def _configuration(flavour, verb, client_config):
    """Kueue's Mutating or Validating configuration, with the paths that controller-runtime serves."""
    outside = {
        "key": "kubernetes.io/metadata.name",
        "operator": "NotIn",
        "values": ["kube-system", NAMESPACE],
    }
    webhooks = []
    for group, version, kind in _kinds():
        updates = verb == "validate" or kind in MUTATED_ON_UPDATE
        rule = {
            "apiGroups": [group],
            "apiVersions": [version],
            "resources": [f"{kind}s", *["workloads/status"] * (updates and kind == "workload")],
            "operations": ["CREATE", "UPDATE"] if updates else ["CREATE"],
        }
        path = f"/{verb}-{group.replace('.', '-')}-{version}-{kind}"
        webhooks.append(
            {
                "name": f"{verb[0]}{kind}.kb.io",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "clientConfig": client_config(path),
                "namespaceSelector": {"matchExpressions": [outside]},
                "rules": [rule],
            }
        )
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": f"{flavour}WebhookConfiguration",
        "metadata": {"name": f"kueue-{flavour.lower()}-webhook-configuration"},
        "webhooks": webhooks,
    }


def default_settings():
    frameworks = [
        kind if group in ("", "apps") else f"{group}/{kind}" for group, _, kind in _kinds() if group != "kueue.x-k8s.io"
    ]
    return {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "namespace": NAMESPACE,
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"qps": 500, "burst": 1000},
        "integrations": {"frameworks": frameworks},
        "resources": {"excludeResourcePrefixes": ["mig.das.com/"]},
        "featureGates": {"VisibilityOnDemand": False, "SparkApplicationIntegration": True},
    }


def config_map(settings):
    """Kueue's Configuration, where an installed Kueue keeps it."""
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": CONFIG_MAP, "namespace": NAMESPACE},
        "data": {CONFIG_KEY: yaml.safe_dump(settings)},
    }


def _roles():
    """Kueue's own, if SLICETOLL_E2E_CRDS holds its release's manifest. Otherwise it is bound to cluster-admin."""
    rbac, account = "rbac.authorization.k8s.io", {"kind": "ServiceAccount", "namespace": NAMESPACE, "name": ACCOUNT}
    given = upstream("ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
    if bindings := [obj for obj in given if account in obj.get("subjects", ())]:
        bound = {(binding["roleRef"]["kind"], binding["roleRef"]["name"]) for binding in bindings}
        return [obj for obj in given if (obj["kind"], obj["metadata"]["name"]) in bound] + bindings
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}
    head = {"apiVersion": f"{rbac}/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "e2e-kueue"}}
    return [head | {"roleRef": role, "subjects": [account]}]


@contextmanager
def registered(cluster, configuration, pair, client_config):
    """All that an installed Kueue has but its process. `client_config(path)` says where its webhooks are."""
    assert cluster.find("CustomResourceDefinition", "cohorts.kueue.x-k8s.io"), "Kueue needs SLICETOLL_E2E_CRDS"
    cert, key = (b64encode(file.read_bytes()).decode() for file in pair)

    def trusted(path):
        return client_config(path) | {"caBundle": cert}

    # Unless it manages its own certificates, Kueue wants a pair under /etc. So it does, and finds
    # a good pair in its Secret, and conversion webhooks to put the CA in.
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": SECRET, "namespace": NAMESPACE},
        "data": {"ca.crt": cert, "ca.key": key, "tls.crt": cert, "tls.key": key},
    }
    cluster.ensure_namespace(NAMESPACE)
    with ExitStack() as stack:
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": trusted("/convert")}
        for plural in CONVERTED:
            crd = cluster.get("CustomResourceDefinition", f"{plural}.kueue.x-k8s.io")
            cluster.patch(crd, {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}})
            stack.callback(cluster.patch, crd, {"spec": {"conversion": None}})
        mutating = _configuration("Mutating", "mutate", trusted)
        validating = _configuration("Validating", "validate", trusted)
        with cluster.temporary(*_roles(), config_map(configuration), secret, validating, mutating):
            yield


def _drop_finalizers(cluster):
    """With Kueue gone, its finalizers would keep a name taken for the tests that follow."""
    for obj in (*cluster.list("ClusterQueue"), *cluster.list("ResourceFlavor")):
        with suppress(ApiError):  # it went meanwhile
            cluster.patch(obj, {"metadata": {"finalizers": None}})


def write_pair(folder):
    return write_certificate(folder, "kueue-ca", f"{SERVICE}.{NAMESPACE}.svc")


@contextmanager
def run_kueue(cluster, program, settings=None):
    """Gives the Process once Kueue acts. `settings` replace top-level keys of its Configuration."""

    def is_missed():
        try:
            cluster.create(PROBE, dry_run=True)
        except ApiError as error:
            return url in error.message
        return False

    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(TemporaryDirectory(prefix="slicetoll-kueue-"))), free_port()
        url = f"https://127.0.0.1:{port}"
        listener = {"webhook": {"host": "127.0.0.1", "port": port, "certDir": str(folder)}}
        configuration = default_settings() | listener | (settings or {})
        (folder / "config.yaml").write_text(yaml.safe_dump(configuration))
        # Under its real name: the webhooks' match conditions know Kueue's own writes by it.
        kueue = Process(
            [program, f"--config={folder}/config.yaml"],
            folder / "kueue.log",
            {"KUBECONFIG": str(cluster.kubeconfig_for(NAMESPACE, ACCOUNT))},
        )
        stack.callback(_drop_finalizers, cluster)
        stack.callback(eventually, lambda: not is_missed())
        stack.callback(kueue.kill)
        stack.enter_context(registered(cluster, configuration, write_pair(folder), lambda path: {"url": url + path}))

        eventually(is_missed)
        kueue.start()
        kueue.wait_until(lambda: not is_missed())
        yield kueue


@contextmanager
def queue(cluster, namespace, quota, name="queue", **spec):
    """A flavor, a ClusterQueue and a LocalQueue called `name`. Gives the ClusterQueue.

    `quota` is GB of GPU memory, or a dict of resources. CPU and memory are plentiful unless it names them.
    `spec` is added to the ClusterQueue's.
    """
    quotas = {"cpu": 1000, "memory": "10Ti"} | (quota if isinstance(quota, dict) else {QUOTA: quota})
    shared = f"{namespace}-{secrets.token_hex(2)}"
    flavor = {"name": shared, "resources": [{"name": k, "nominalQuota": v} for k, v in quotas.items()]}
    groups = [{"coveredResources": list(quotas), "flavors": [flavor]}]
    with (
        cluster.temporary({"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": shared}}),
        queue_with(cluster, namespace, name, shared, **{"resourceGroups": groups} | spec) as cluster_queue,
    ):
        yield cluster_queue


@contextmanager
def queue_with(cluster, namespace, name, shared=None, **spec):
    """A ClusterQueue called `shared` with this spec, which it gives, and a LocalQueue called `name`."""
    shared = shared or f"{namespace}-{name}"
    with cluster.temporary(
        {
            "apiVersion": API,
            "kind": "ClusterQueue",
            "metadata": {"name": shared},
            "spec": {"namespaceSelector": {}} | spec,
        },
        {
            "apiVersion": API,
            "kind": "LocalQueue",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"clusterQueue": shared},
        },
    ) as (cluster_queue, local_queue):
        if cluster.find("MutatingWebhookConfiguration", MUTATING):  # Kueue has seen it once it has a status
            eventually(lambda: cluster.get(local_queue).get("status", {}).get("conditions"))
        yield cluster_queue
