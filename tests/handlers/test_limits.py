"""Objects past the stated limits."""

import pytest

from tests.support.admit import clone, judge, refusal
from tests.support.workloads import make, pods_of, template


def with_containers(count, kind="PyTorchJob", queue="queue"):
    job = make(kind, queue=queue)
    for pod in pods_of(job):
        pod["spec"]["containers"] += [{"name": f"c{index}"} for index in range(count - 1)]
    return job


def with_roles(count):
    return make("PyTorchJob", pytorchReplicaSpecs={f"r{index}": {"template": template()} for index in range(count)})


def test_objects_at_the_limits_are_charged():
    assert judge(with_containers(1024)).patch
    assert judge(with_roles(256)).patch


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (with_containers(1025), "spec: has more than 2,048 containers"),
        (with_containers(2049, "Pod", None), "spec.containers: has more than 2,048 entries"),
        (with_roles(257), "spec: has more than 256 pod templates"),
        (make("JobSet", replicatedJobs=[{}] * 2049), "spec.replicatedJobs: has more than 2,048 entries"),
        (make("AppWrapper", components=[{"podSets": [{}] * 257}]), "spec.components: has more than 256 pod sets"),
    ],
)
def test_one_more_is_refused_with_the_limit(obj, cause):
    assert refusal(obj) == f"{cause}; split it into several workloads (TooLarge)"


def test_one_that_is_stored_or_is_none_of_our_business_is_not_wedged():
    stored = with_containers(1025)
    labelled = clone(stored)
    labelled["metadata"]["labels"]["team"] = "a"
    assert judge(labelled, stored).allowed
    assert judge(make("PyTorchJob"), stored).allowed
    assert judge(with_containers(1025, queue=None)).allowed
    assert not judge(stored, with_containers(1025, queue=None)).allowed
