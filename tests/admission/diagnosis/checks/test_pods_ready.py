from types import SimpleNamespace

import pytest

from admission.diagnosis.checks.pods_ready import pods_ready
from admission.inventory.kueue_config import KueueConfig
from tests.support.doctor import only, passes

OLD_FORM = {"apiVersion": "config.kueue.x-k8s.io/v1beta1"}


def found(data, image="kueue:v0.19.2", arguments=()):
    return list(pods_ready(SimpleNamespace(kueue=KueueConfig(data, image=image, arguments=arguments))))


@pytest.mark.parametrize(
    ("data", "image", "timeout"),
    [({}, "kueue:v0.19.0", "30m"), ({}, "", "30m"), ({"waitForPodsReady": {"timeout": "10m"}}, "kueue:v0.18.6", "10m")],
)
def test_the_timeout_in_force_is_named(data, image, timeout):
    findings = found(data, image, ["--feature-gates=DisableWaitForPodsReady=false"])
    assert passes(findings)
    assert f"after {timeout} " in findings[0].cause


@pytest.mark.parametrize(
    ("data", "image", "snippet"),
    [
        ({"featureGates": {"DisableWaitForPodsReady": True}}, "", {"featureGates": {"DisableWaitForPodsReady": False}}),
        ({}, "kueue:v0.18.6", {"waitForPodsReady": {"timeout": "30m"}}),
        (OLD_FORM, "", {"waitForPodsReady": {"enable": True, "blockAdmission": False}}),
    ],
)
def test_each_way_to_have_it_off_has_its_remedy(data, image, snippet):
    finding = only("WARNING", found(data, image))
    assert ("is off" in finding.cause, finding.snippet) == (True, snippet)


def test_a_gate_on_the_command_line_is_not_mended_in_the_file():
    finding = only("WARNING", found({}, arguments=["--feature-gates=A=true,DisableWaitForPodsReady=true"]))
    assert "--feature-gates" in finding.remedy


@pytest.mark.parametrize(("form", "blocking"), [({}, {"blockAdmission": True}), (OLD_FORM, {"enable": True})])
def test_blocking_admission_gets_a_warning(form, blocking):
    finding = only("WARNING", found(form | {"waitForPodsReady": {"timeout": "5m"} | blocking}))
    assert "stops every queue for 5m" in finding.cause
