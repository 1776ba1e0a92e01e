import pytest

from admission.diagnosis.checks.driver import driver
from admission.inventory.room import use_of
from admission.usage.cards import view
from tests.support.doctor import A100, H100, only, passes, stored, target, thing
from tests.support.gpu_nodes import DRIVER, driver_slices, labelled_node, resource_slice, whole_gpu
from tests.support.workloads import MEM, make, template

WHOLE = "nvidia.com/gpu"


def cluster(*objects, count=2, offers=None):
    node = labelled_node("n", H100, count, offers=offers)
    return target(node, *driver_slices("n", 2), *objects, backend="dra")


def rule(effect="NoSchedule", **selector):
    spec = {"taint": {"key": "example.com/sick", "effect": effect}, "deviceSelector": selector}
    return thing("resource.k8s.io/v1alpha3", "DeviceTaintRule", "sick", spec=spec)


@pytest.mark.parametrize(
    ("taint_rule", "gb"),
    [
        (rule(), 0),
        (rule(driver=DRIVER, pool="n"), 0),
        (rule("NoExecute", pool="n", device="gpu-1"), 80),
        (rule(deviceClassName="mig.nvidia.com"), 0),
        (rule(deviceClassName="nic.example.com"), 160),
        (rule(driver="nic.example.com"), 160),
        (rule(pool="other"), 160),
        (rule("None"), 160),
        (rule() | {"spec": {"taint": {"key": "a", "effect": "NoSchedule"}}}, 160),
    ],
)
def test_cards_that_a_rule_taints_do_not_count(taint_rule, gb):
    assert sum(each.amounts[MEM] for each in cluster(taint_rule).inventory.nodes if each.counts) == gb


def test_a_rule_that_cannot_be_followed_is_a_fault():
    assert "sick selects by CEL" in only("FAULT", driver(cluster(rule(selectors=[{"cel": {}}])))).cause


@pytest.mark.parametrize("offers", [{WHOLE: "2"}, {"nvidia.com/mig-1g.10gb": "7"}])
def test_a_device_plugin_must_not_offer_the_drivers_cards(offers):
    assert "the same cards as the DRA driver on n" in only("FAULT", driver(cluster(offers=offers))).cause
    assert passes(driver(cluster(count=4, offers=offers)))
    assert passes(driver(cluster(offers=dict.fromkeys(offers, "0"))))


def test_a_card_from_the_device_plugin_is_not_called_free():
    pod = stored(make("Pod", template({WHOLE: 1}, nodeName="n"), None))
    snapshot = cluster(pod, offers={WHOLE: "2"})
    (node,) = map(view, use_of(snapshot.cards.nodes, snapshot.holdings))
    assert (node.fits, [each.gb for each in node.slices]) == (None, [80])
    assert cluster(pod, count=4, offers={WHOLE: "2"}).holdings == []


@pytest.mark.parametrize(
    ("image", "product", "cause"),
    [
        ("k8s-dra-driver-gpu:v25.8.1", H100, "v25.8.1, which cannot cut slices"),
        ("k8s-dra-driver-gpu:v25.12.0", A100, "v25.12.0, which cannot cut NVIDIA A100 SXM4 40GB"),
        ("k8s-dra-driver-gpu:v25.12.0", H100, ""),
        ("dra-driver-nvidia-gpu:v0.4.1", A100, ""),
        ("another:v25.3.0", A100, ""),
    ],
)
def test_a_driver_that_is_too_old_for_the_cards_is_named(image, product, cause):
    spec = {"template": {"spec": {"containers": [{"image": f"registry.example/nvidia/{image}"}]}}}
    card = whole_gpu(0, "40Gi" if product == A100 else "80Gi")
    card["attributes"]["productName"] = {"string": product.replace("-", " ")}
    objects = (
        labelled_node("n", product, 1),
        resource_slice([card]),
        thing("apps/v1", "DaemonSet", "plugin", "nvidia", spec=spec),
    )
    findings = [*driver(target(*objects, backend="dra"))]
    if cause:
        assert cause in only("WARNING", findings).cause
    else:
        assert passes(findings)
