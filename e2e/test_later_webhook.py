"""Spark's webhook adds a Pod's GPU, and its name sorts after ours. A stand-in does the same here."""

import json
import ssl
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from e2e.harness import eventually
from e2e.harness.pki import write_certificate
from handlers.core.gpu_nodes import GPU_NODES
from handlers.kube.names import POD_SET, SPARK_ROLE, WHOLE_GPU
from tests.support.workloads import gpu_limits, make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("server", "sparks_webhook")]

FLAVOR = {
    "apiVersion": "kueue.x-k8s.io/v1beta2",
    "kind": "ResourceFlavor",
    "metadata": {"name": "only-dra", "annotations": {GPU_NODES: '[{"model": "Tesla-T4", "whole": {"gpu": 1}}]'}},
}


class AddsGpu(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = [{"op": "add", "path": "/spec/containers/0/resources", "value": {"limits": {WHOLE_GPU: "1"}}}]
        response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
        review["response"] = response | {"patch": b64encode(json.dumps(patch).encode()).decode()}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@pytest.fixture
def sparks_webhook(cluster, namespace, tmp_path):
    cert, key = write_certificate(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(cert, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), AddsGpu) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        webhook = {
            "name": "pods.sparkoperator.k8s.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": b64encode(cert.read_bytes()).decode(),
            },
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        }
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
        Thread(target=server.serve_forever, daemon=True).start()
        with cluster.temporary(head | {"metadata": {"name": "spark-operator-webhook"}, "webhooks": [webhook]}):
            eventually(lambda: gpu_limits(cluster.create(make("Pod", template(None), None), namespace, dry_run=True)))
            yield
        server.shutdown()


@pytest.fixture(scope="module")
def server(cluster, slicetoll):
    with cluster.temporary(FLAVOR), slicetoll({"backend": "dra"}) as server:
        yield server


def executor(labels):
    pod = make("Pod", template(None), None)
    pod["metadata"]["labels"] = {SPARK_ROLE: "executor"} | labels
    return pod


def test_a_queued_executor_gets_a_claim_for_the_gpu_that_is_added_after_us(cluster, namespace):
    pod = cluster.create(executor({POD_SET: "executor"}), namespace)
    (claim,) = pod["spec"]["resourceClaims"]
    assert pod["spec"]["containers"][0]["resources"] == {"claims": [{"name": claim["name"]}]}
    stored = cluster.get("ResourceClaimTemplate", claim["resourceClaimTemplateName"], namespace)
    (request,) = stored["spec"]["spec"]["devices"]["requests"]
    assert (request["exactly"]["deviceClassName"], request["exactly"]["count"]) == ("gpu.nvidia.com", 1)


def test_an_executor_without_a_queue_is_not_sent_to_us_so_an_outage_never_blocks_it(cluster, namespace, server):
    before = server.metric("slicetoll_admission_duration_seconds_count")
    assert gpu_limits(cluster.create(executor({}), namespace)) == {WHOLE_GPU: "1"}
    assert server.metric("slicetoll_admission_duration_seconds_count") == before
