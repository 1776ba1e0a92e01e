"""The user's Kueue program in a Pod, under the names, labels and restrictions that the sidecar meets in a release."""

from contextlib import contextmanager

from e2e.harness import eventually
from e2e.harness.kueue import (
    ACCOUNT,
    CONFIG_KEY,
    CONFIG_MAP,
    DEPLOYMENT,
    NAMESPACE,
    PROBE,
    SECRET,
    SERVICE,
    default_settings,
    registered,
    write_pair,
)
from e2e.node.names import KUEUE_IMAGE

LABELS = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}
# The ports are a release's, so that a clash with the sidecar's would show.
SETTINGS = {
    "health": {"healthProbeBindAddress": ":8081"},
    "metrics": {"bindAddress": ":8443"},
    "webhook": {"port": 9443, "certDir": "/certs"},
    "leaderElection": {"leaderElect": True},  # two Pods run during a rollout
}
POD = {
    "serviceAccountName": ACCOUNT,
    "terminationGracePeriodSeconds": 10,
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {
            "name": "manager",
            "image": KUEUE_IMAGE,
            "command": ["/manager", f"--config=/config/{CONFIG_KEY}"],
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": 8081}, "periodSeconds": 2, "timeoutSeconds": 5},
            "volumeMounts": [
                {"name": "manager-config", "mountPath": "/config"},
                {"name": "cert", "mountPath": "/certs"},
            ],
        }
    ],
    "volumes": [
        {"name": "manager-config", "configMap": {"name": CONFIG_MAP}},
        {"name": "cert", "secret": {"secretName": SECRET}},
    ],
}


@contextmanager
def kueue_in_a_pod(cluster, folder):
    def client_config(path):
        return {"service": {"namespace": NAMESPACE, "name": SERVICE, "path": path}}

    def create(api_version, kind, name, **fields):
        metadata = {"name": name, "labels": LABELS}
        cluster.create({"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields, NAMESPACE)

    (folder / "kueue").mkdir()
    with registered(cluster, default_settings() | SETTINGS, write_pair(folder / "kueue"), client_config):
        create("v1", "ServiceAccount", ACCOUNT)
        create("v1", "Service", SERVICE, spec={"selector": LABELS, "ports": [{"port": 443, "targetPort": 9443}]})
        template = {"metadata": {"labels": LABELS}, "spec": POD}
        create("apps/v1", "Deployment", DEPLOYMENT, spec={"selector": {"matchLabels": LABELS}, "template": template})
        eventually(lambda: cluster.create(PROBE, dry_run=True), timeout=180, interval=1)
        yield
