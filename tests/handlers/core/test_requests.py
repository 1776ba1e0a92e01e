"""Requests at the edges of precedence, where a small slip in the core gives a Pod the wrong slice."""

import pytest

from handlers import is_uncharged, pod_sets
from tests.support.admit import admit, alternatives, clone, refusal
from tests.support.reservation import GPUS, PRODUCT
from tests.support.workloads import (
    FALLBACK,
    MEM,
    annotations_of,
    child_pod,
    container,
    gpu_limits,
    make,
    pods_of,
    template,
)

DRA = {"backend": "dra"}


def edited(stored, limits, replace=False):
    obj = clone(stored)
    for pod in pods_of(obj):
        resources = pod["spec"]["containers"][0]["resources"]
        resources |= {"limits": limits, "requests": {}} if replace else {"limits": resources["limits"] | limits}
    return obj


@pytest.mark.parametrize("names", [["x", "y"], ["x"]], ids=["both", "one, and the other removed"])
def test_containers_that_are_renamed_beyond_telling_apart_are_refused(names):
    stored = admit(make("Deployment", template(container("3g.40gb", "a"), container("4g.40gb", "b"))))
    renamed = clone(stored)
    spec = pods_of(renamed)[0]["spec"]
    spec["containers"] = [each | {"name": name} for each, name in zip(spec["containers"][::-1], names, strict=False)]
    assert "nothing tells which slices the 40 GB of container 'x' stand for" in refusal(renamed, stored)


def test_a_kept_workload_may_be_on_a_model_that_lacks_even_a_smaller_slice():
    stored = admit(make("StatefulSet", template("1g.10gb")), gpus=GPUS)
    smaller = make("StatefulSet", template("1g.5gb"))
    assert "cannot hold the new ones" in refusal(smaller, stored, gpus=GPUS)
    assert admit(smaller, stored, gpus={"models": {"A100": "a100-40gb"}}).warnings


def test_memory_that_kubectl_patch_adds_replaces_the_profile():
    stored = admit(make("Deployment", template("1g.5gb")), gpus=GPUS)
    patched = admit(edited(stored, {"slicetoll.io/gpu-memory": "70Gi"}), stored, manager="kubectl-patch", gpus=GPUS)
    assert pod_sets(patched)[0].slices == {"7g.80gb": 1}


def test_a_list_that_repeats_the_first_choice_offers_it_once():
    pod = admit(make("Pod", template("2g.20gb", annotations={FALLBACK: "2g.20gb, 1g.10gb"})), **DRA)
    assert alternatives(pod) == [[("2g.20gb", 1), ("1g.10gb", 1)]]


def test_a_copy_that_asks_for_another_slice_does_not_keep_the_fallbacks_on_record():
    export = clone(admit(make("Pod", template("2g.20gb", annotations={FALLBACK: "1g.10gb"})), **DRA))
    del annotations_of(export)[FALLBACK]
    assert alternatives(admit(edited(export, {"nvidia.com/mig-3g.40gb": "1"}), **DRA)) == [[("3g.40gb", 1)]]


def test_the_selector_that_kueue_put_on_a_running_job_does_not_tie_it_to_that_model():
    stored = admit(make("RayCluster", template("1g.5gb")), gpus=GPUS)
    for pod in pods_of(stored):
        pod["metadata"]["labels"]["kueue.x-k8s.io/podset"] = "main"
        pod["spec"]["nodeSelector"] = {PRODUCT: "A100"}
    changed = admit(edited(stored, {"nvidia.com/mig-3g.40gb": "1"}), stored, gpus=GPUS)
    assert pod_sets(changed)[0].slices == {"3g.40gb": 1}


def test_a_slice_that_stands_beside_a_large_enough_charge_is_not_charged():
    assert is_uncharged(make("Job", template({MEM: 40, "1g.5gb": 1})))


def test_a_deployment_that_kueue_counts_through_its_parent_is_charged_on_its_template():
    child = make("Deployment")
    owner = {"apiVersion": "workload.codeflare.dev/v1beta2", "kind": "AppWrapper", "name": "a", "controller": True}
    child["metadata"]["ownerReferences"] = [owner]
    assert gpu_limits(pods_of(admit(child, chargeDeployments="pods"))[0]) == {MEM: "5"}


def test_a_pod_whose_charge_is_one_gb_short_is_refused():
    short = edited(admit(make("Job", template("3g.40gb")), **DRA), {MEM: "39"}, replace=True)
    assert "promise 40 GB of slices, but the Pod's template was charged 39" in refusal(
        child_pod(pods_of(short)[0]), **DRA
    )
