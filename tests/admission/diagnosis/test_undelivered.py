import pytest

from admission.diagnosis.undelivered import why_no_gpu
from admission.inventory.holdings import Claim
from handlers import Context
from tests.support.admit import admit
from tests.support.doctor import stored
from tests.support.workloads import MEM, child_pod, make, pods_of, template


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", ["Job", "TrainJob"])
def test_a_charged_templates_pod_has_no_gpu_unless_the_webhook_saw_it(kind, backend):
    missed = child_pod(pods_of(admit(make(kind), backend=backend))[0])
    assert "has the charge but no devices" in why_no_gpu(missed, {}, Context())
    assert why_no_gpu(admit(missed, backend=backend), {}, Context()) == ""


@pytest.mark.parametrize("slices", [None, "1g.5gb", {MEM: 10}])
def test_a_pod_that_was_never_charged_for_slices_is_not_named(slices):
    assert why_no_gpu(make("Pod", template(slices)), {}, Context()) == ""


@pytest.mark.parametrize(
    ("is_reserved", "devices", "is_named"),
    [(True, (), True), (True, (("driver", "pool", "gpu"),), False), (False, (), False)],
    ids=["empty", "allocated", "waiting"],
)
def test_a_claim_is_empty_if_it_is_reserved_with_no_device(is_reserved, devices, is_named):
    pod = stored(admit(make("Pod"), backend="dra"))
    pod["status"] = {"resourceClaimStatuses": [{"name": "slicetoll-main", "resourceClaimName": "c"}]}
    claim = Claim("default", "c", (pod["metadata"]["uid"],) if is_reserved else (), devices)
    assert ("ResourceClaim c is empty" in why_no_gpu(pod, {("default", "c"): claim}, Context())) == is_named
