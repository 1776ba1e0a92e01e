"""Where a Deployment is charged by default."""

import pytest

from tests.support.admit import admit, applied, clone
from tests.support.workloads import FALLBACK, MEM, container, make, pods_of, template

DRA = {"backend": "dra"}
MANIFEST = make("Deployment")


def test_on_dra_it_is_stored_as_it_was_sent_and_on_das_it_is_charged():
    assert admit(MANIFEST, **DRA) == MANIFEST
    assert MEM in str(admit(MANIFEST, backend="das")["spec"])


def test_fallbacks_on_the_deployment_itself_still_reach_its_pods():
    listed = make("Deployment", annotations={FALLBACK: "2g.10gb"})
    created, edited = admit(listed, **DRA), admit(listed, MANIFEST, **DRA)
    assert created == edited == admit(listed, chargeDeployments="template", **DRA)
    assert created.warnings == edited.warnings == []


@pytest.mark.parametrize("how", ["applied", "replaced", "scaled"])
def test_one_that_an_earlier_release_charged_keeps_its_template_and_so_its_pods(how):
    stored = admit(applied(MANIFEST), chargeDeployments="template", **DRA)
    scaled = clone(stored)
    scaled["spec"]["replicas"] = 9
    sent = {"applied": applied(MANIFEST, stored), "replaced": MANIFEST, "scaled": scaled}[how]
    assert pods_of(admit(sent, stored, **DRA)) == pods_of(stored)


def test_a_new_request_restarts_it_anyway_and_is_stored_as_it_was_sent():
    stored = admit(applied(MANIFEST), chargeDeployments="template", **DRA)
    larger = make("Deployment", template("2g.10gb"))
    for sent in (applied(larger, stored), larger):
        assert pods_of(admit(sent, stored, **DRA))[0]["spec"] == pods_of(larger)[0]["spec"]


@pytest.mark.parametrize(
    "resources", [{"limits": {"slicetoll.io/gpu-memory": "9.4Gi"}}, {"requests": {"nvidia.com/mig-1g.10gb": 1}}]
)
def test_one_that_kubernetes_would_not_store_as_written_is_charged_in_its_template(resources):
    how = {"backend": "dra", "gpus": {"models": {"H100": "h100-80gb"}}}
    written = make("Deployment", template(container(resources=resources)))
    stored = admit(written, **how)
    assert stored["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] == {MEM: "10"}
    assert admit(written, stored, **how)["spec"] == admit(stored, stored, **how)["spec"] == stored["spec"]
