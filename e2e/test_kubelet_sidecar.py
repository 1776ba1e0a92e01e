"""What only a cluster with a kubelet and cert-manager can show: `make e2e-kind`."""

import time
from base64 import b64decode

import pytest
from cryptography import x509
from prometheus_client.parser import text_string_to_metric_families

from e2e.harness import eventually
from e2e.harness.kueue import NAMESPACE, QUOTA

pytestmark = pytest.mark.kind

CONTAINER = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {"containers": [CONTAINER]}}


def kueue_pod(cluster):
    pods = cluster.list("Pod", NAMESPACE, labelSelector="control-plane=controller-manager")
    (pod,) = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return pod


def served_expiry(cluster):
    text = cluster.request("GET", f"/api/v1/namespaces/{NAMESPACE}/services/slicetoll:metrics/proxy/metrics")
    values = {family.name: family.samples for family in text_string_to_metric_families(text)}
    return values["slicetoll_certificate_expiry_timestamp_seconds"][0].value


def issued_expiry(cluster):
    pem = b64decode(cluster.get("Secret", "slicetoll-tls", NAMESPACE)["data"]["tls.crt"])
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc.timestamp()


def test_the_sidecar_runs_beside_kueue_and_has_never_restarted(cluster):
    statuses = kueue_pod(cluster)["status"]["containerStatuses"]
    assert {status["name"]: status["ready"] for status in statuses} == {"manager": True, "slicetoll": True}
    assert [status["restartCount"] for status in statuses if status["name"] == "slicetoll"] == [0]


def test_a_renewed_certificate_is_served_with_no_restart_and_no_failed_request(cluster, namespace):
    before, old = kueue_pod(cluster)["status"]["containerStatuses"], served_expiry(cluster)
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
