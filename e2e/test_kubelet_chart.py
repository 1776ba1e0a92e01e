"""The chart's Pods on a kubelet, in the sidecar's place. Run by `make e2e-node` and `make e2e-kind`."""

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.kueue import QUOTA
from e2e.node.das import scheduler
from e2e.node.helm import RELEASE, in_the_sidecars_place
from e2e.node.names import SLICETOLL_IMAGE
from e2e.node.pods import container, devices_of, job, pod, pod_spec, running_pod, wait_for_usage

pytestmark = [pytest.mark.kubelet, pytest.mark.usefixtures("kueue")]

SPEC = pod_spec(container("main", {"2g.10gb": 1}))


@pytest.fixture
def helm(cluster):
    with in_the_sidecars_place(cluster) as helm:
        yield helm


def test_the_chart_installs_changes_rolls_back_and_goes(cluster, namespace, make_queue, helm, tmp_path):
    def unqueued():
        """The charge on a Pod outside any queue, or why it was refused."""
        try:
            stored = cluster.create(pod(SPEC, labels={}), namespace, dry_run=True)
        except ApiError as error:
            return error.message
        return stored["spec"]["containers"][0]["resources"]["limits"].get(QUOTA, "untouched")

    try:
        helm("install", "config/chart", "--create-namespace", f"--set=image={SLICETOLL_IMAGE}", "--set=replicas=1")
        eventually(lambda: unqueued() == "10")
        queue = make_queue(40)
        with scheduler(cluster, tmp_path):
            cluster.create(job(SPEC, "queued"), namespace)
            assert len(devices_of(cluster, running_pod(cluster, namespace), "main")) == 1
        wait_for_usage(cluster, queue, 10)
        statuses = [status for each in cluster.list("Pod", RELEASE) for status in each["status"]["containerStatuses"]]
        assert [(status["ready"], status["restartCount"]) for status in statuses] == [(True, 0)] * 2

        assert "denied the request" in unqueued()  # now that a queue shares out the cards
        helm("upgrade", "config/chart", "--reuse-values", "--set=settings.unqueued=allow")
        eventually(lambda: unqueued() == "10", interval=0.5)
        helm("rollback")
        eventually(lambda: "denied the request" in unqueued(), interval=0.5)
    finally:
        helm("uninstall")
    assert cluster.list("MutatingWebhookConfiguration", labelSelector="app.kubernetes.io/name=slicetoll") == []
    eventually(lambda: unqueued() == "untouched")
    assert {secret["metadata"]["name"] for secret in cluster.list("Secret", RELEASE)} == {
        "slicetoll-ca",
        "slicetoll-tls",
    }
    cluster.kubectl("delete", "namespace", RELEASE)  # as the manual says, since cert-manager leaves those
