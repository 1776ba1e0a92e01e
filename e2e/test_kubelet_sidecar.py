"""The real image in Kueue's Pod, as `make install` leaves it. Run by `make e2e-node` and `make e2e-kind`."""

import subprocess
import time
from base64 import b64decode

import pytest
from cryptography import x509
from prometheus_client.parser import text_string_to_metric_families

from e2e.harness import eventually
from e2e.harness.kueue import DEPLOYMENT, NAMESPACE, PROBE, QUOTA
from e2e.harness.server import SLICETOLL
from e2e.node.das import scheduler
from e2e.node.suite import make

pytestmark = pytest.mark.kubelet

CONTAINER = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {"containers": [CONTAINER]}}


def kueue_pod(cluster):
    pods = cluster.list("Pod", NAMESPACE, labelSelector="control-plane=controller-manager")
    assert len(pods) == 1, "a rollout is under way"
    return pods[0]


def ready_containers(cluster):
    return {status["name"] for status in kueue_pod(cluster)["status"].get("containerStatuses", ()) if status["ready"]}


def served_expiry(cluster):
    text = cluster.request("GET", f"/api/v1/namespaces/{NAMESPACE}/services/slicetoll:metrics/proxy/metrics")
    values = {family.name: family.samples for family in text_string_to_metric_families(text)}
    return values["slicetoll_certificate_expiry_timestamp_seconds"][0].value


def issued_expiry(cluster):
    pem = b64decode(cluster.get("Secret", "slicetoll-tls", NAMESPACE)["data"]["tls.crt"])
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc.timestamp()


def test_the_sidecar_runs_beside_kueue_and_has_never_restarted(cluster):
    eventually(lambda: ready_containers(cluster) == {"manager", "slicetoll"})
    statuses = kueue_pod(cluster)["status"]["containerStatuses"]
    assert [status["restartCount"] for status in statuses if status["name"] == "slicetoll"] == [0]


def test_the_node_comes_to_offer_the_memory_of_its_two_cards(cluster):
    eventually(lambda: [node["status"]["allocatable"].get(QUOTA) for node in cluster.list("Node")] == ["80"])


def test_doctor_finds_no_fault(cluster, make_queue, tmp_path):
    make_queue(40)
    eventually(lambda: all(QUOTA in node["status"]["allocatable"] for node in cluster.list("Node")))
    with scheduler(cluster, tmp_path):
        command = [*SLICETOLL, "doctor", f"--kubeconfig={cluster.kubeconfig}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_renewed_certificate_is_served_with_no_restart_and_no_failed_request(cluster, namespace):
    before, old = eventually(lambda: kueue_pod(cluster))["status"]["containerStatuses"], served_expiry(cluster)
    charges = []

    def renewed():
        charges.append(None)  # stays if the request fails
        pod = cluster.create(POD, namespace, dry_run=True)
        charges[-1] = pod["spec"]["containers"][0]["resources"]["limits"][QUOTA]
        return served_expiry(cluster) == issued_expiry(cluster) != old

    # cert-manager issues again, with a new key, when the Secret goes.
    cluster.delete(cluster.get("Secret", "slicetoll-tls", NAMESPACE))
    eventually(renewed, timeout=300, interval=0.5)

    # A pooled connection would hide a bad certificate, and the API server keeps an idle one for 90 s.
    time.sleep(95)
    assert renewed()
    assert set(charges) == {"5"}
    assert kueue_pod(cluster)["status"]["containerStatuses"] == before


def test_uninstall_leaves_kueue_working_and_nothing_of_ours(cluster, namespace):
    kinds = "pods,deployments,services,configmaps,secrets,serviceaccounts,certificates,issuers"
    kinds += ",clusterroles,clusterrolebindings,mutatingwebhookconfigurations"

    def ours():
        names = cluster.kubectl("get", kinds, "--all-namespaces", "--output=name").stdout.split()
        return [name for name in names if "slicetoll" in name]

    assert "service/slicetoll" in ours()
    try:
        assert make(cluster, "uninstall") == 0
        rollout = cluster.kubectl("rollout", "status", f"deployment/{DEPLOYMENT}", "-n", NAMESPACE, "--watch=false")
        assert "successfully rolled out" in rollout.stdout
        eventually(lambda: ready_containers(cluster) == {"manager"})
        eventually(lambda: cluster.create(PROBE, dry_run=True))  # through Kueue's webhooks
        eventually(lambda: ours() == [], interval=1)
        untouched = cluster.create(POD, namespace, dry_run=True)
        assert untouched["spec"]["containers"][0]["resources"]["limits"] == CONTAINER["resources"]["limits"]
    finally:
        installed_again = make(cluster, "install") == 0  # for the tests that follow
    assert installed_again
