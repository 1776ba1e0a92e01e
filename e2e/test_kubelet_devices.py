"""With default settings, an admitted Pod starts and each container sees its slice. Run by `make e2e-node` and
`make e2e-kind`, with DAS itself if it is given, or else the stand-ins of e2e/node/das.py.
"""

import subprocess

import pytest

from e2e.harness import eventually
from e2e.harness.server import SLICETOLL
from e2e.node.das import scheduler
from e2e.node.pods import container, deployment, job, pod, pod_spec, running_pod, wait_for_usage
from e2e.node.real_das import assert_given

pytestmark = [pytest.mark.kubelet, pytest.mark.usefixtures("kueue", "das_scheduler")]


@pytest.fixture(scope="module")
def das_scheduler(cluster, tmp_path_factory):
    with scheduler(cluster, tmp_path_factory.mktemp("scheduler")):
        yield


@pytest.mark.parametrize("workload", [job, pod, deployment])
def test_a_queued_workload_is_charged_and_sees_its_slice(cluster, namespace, make_queue, workload):
    queue = make_queue(40)
    spec = pod_spec(container("main", {"2g.10gb": 1}), container("logger", {}))
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=workload(spec))
    started = running_pod(cluster, namespace)
    assert_given(cluster, started, main={"2g.10gb": 1}, logger={})
    wait_for_usage(cluster, queue, 10)


@pytest.mark.parametrize("workload", [job, pod])
def test_an_init_container_has_a_slice_of_its_own(cluster, namespace, make_queue, workload):
    queue = make_queue(40)
    init = container("init", {"1g.5gb": 1}, then="true")
    cluster.create(workload(pod_spec(container("main", {"1g.5gb": 1}), initContainers=[init])), namespace)
    started = running_pod(cluster, namespace)
    assert_given(cluster, started, init={"1g.5gb": 1}, main={"1g.5gb": 1})
    # DAS cuts only as many as this says.
    assert started["metadata"]["annotations"]["das.openshift.io/mig-profiles"] == "1g.5gb:2"
    wait_for_usage(cluster, queue, 10)


def test_a_pod_outside_any_queue_sees_all_of_its_slices(cluster, namespace):
    spec = pod_spec(container("main", {"1g.5gb": 2}), container("other", {"3g.20gb": 1}))
    eventually(lambda: cluster.create(pod(spec, labels={}), namespace))  # once the last test's queue has gone
    started = running_pod(cluster, namespace)
    assert_given(cluster, started, main={"1g.5gb": 2}, other={"3g.20gb": 1})


def test_usage_shows_who_holds_a_slice(cluster, namespace, make_queue):
    make_queue(40)
    cluster.create(job(pod_spec(container("main", {"3g.20gb": 1})), "drawn"), namespace)
    running_pod(cluster, namespace)
    command = [*SLICETOLL, "usage", "--cards", f"--kubeconfig={cluster.kubeconfig}"]
    picture = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert any("3g.20gb" in line and "drawn" in line for line in picture.splitlines()), picture


def test_a_job_over_quota_starts_when_the_one_before_it_is_gone(cluster, namespace, make_queue):
    queue = make_queue(20)
    first = cluster.create(job(pod_spec(container("main", {"3g.20gb": 1})), "first"), namespace)
    running_pod(cluster, namespace)
    second = cluster.create(job(pod_spec(container("main", {"1g.5gb": 1})), "second"), namespace)
    eventually(lambda: cluster.get(queue)["status"]["pendingWorkloads"] == 1)
    assert cluster.get(second)["spec"]["suspend"]

    cluster.delete(first)
    assert_given(cluster, running_pod(cluster, namespace, labelSelector="job-name=second"), main={"1g.5gb": 1})
    wait_for_usage(cluster, queue, 5)
