from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from admission.diagnosis.checks.claims import claims
from tests.support.doctor import KUEUE, only, target, thing

POLICIES = [*yaml.safe_load_all((Path(__file__).parents[4] / "config/components/dra/policy.yaml").read_text())]


def workload(*templates):
    spec = {"resourceClaims": [{"name": "slicetoll-main", "resourceClaimTemplateName": name} for name in templates]}
    made = thing(KUEUE, "Workload", "w", "default", spec={"podSets": [{"name": "main", "template": {"spec": spec}}]})
    made["metadata"]["annotations"] = {"slicetoll.io/reservation": '{"main":[[["1g.10gb",1]]]}'}
    return made


@pytest.mark.parametrize(
    ("tag", "status"),
    [("v0.18.6", "WARNING"), ("v0.18.7", "FAULT"), ("v0.19.2", "WARNING"), ("v0.19.3", "FAULT"), ("main", "WARNING")],
)
def test_a_workload_without_its_claims_is_a_fault_where_kueue_compares_them(tag, status):
    def judged(obj):
        cluster = target(obj, *POLICIES, backend="dra")
        return claims(replace(cluster, kueue=replace(cluster.kueue, image=f"kueue:{tag}")))

    assert only(status, judged(workload())).details == ["Workload default/w"]
    assert not [*judged(workload("slicetoll-for-slicetoll-v1-0"))]


def test_kueue_must_not_reject_every_claim():
    off = {"KueueDRAIntegration": False}
    finding = only("FAULT", claims(target(*POLICIES, kueue={"featureGates": off}, backend="dra")))
    assert not [
        *claims(target(*POLICIES, kueue={"featureGates": off | finding.snippet["featureGates"]}, backend="dra"))
    ]


def test_a_policy_that_is_not_in_force_is_named():
    assert only("WARNING", claims(target(*POLICIES[:-1], backend="dra"))).details == ["slicetoll-completed-pods"]


def test_a_binding_whose_policy_is_gone_guards_nothing():
    left = *POLICIES[:-2], POLICIES[-1]
    assert only("WARNING", claims(target(*left, backend="dra"))).details == ["slicetoll-completed-pods"]
