from admission.diagnosis.checks import models
from admission.diagnosis.findings import Status
from tests.support.doctor import A100, H100, MODELS, PRODUCT, das_node, flavor, only, passes, queues, target, thing
from tests.support.site import Site
from tests.support.workloads import MEM

BOTH = das_node("a", A100), das_node("h", H100)
COMPUTE = "slicetoll.io/compute"


def test_the_models_that_the_controller_has_found_need_no_listing():
    site = Site()
    site.add_node("a", model=A100)
    site.add_node("h", model=H100)
    site.team("team")
    site.settle()
    assert passes(models.models(site.target()))
    assert passes(models.flavors(site.target()))


def test_models_with_different_profiles_that_the_controller_has_not_found():
    assert not [*models.models(target(*BOTH))]
    finding = only("WARNING", models.models(target(*BOTH, flavor("any"))))
    assert finding.snippet == {"gpus": {"models": MODELS}}
    assert passes(models.models(target(*BOTH, **finding.snippet)))
    assert not [*models.models(target(das_node(), das_node("a", "NVIDIA-A100-SXM4-80GB", "a100-80gb")))]


def test_a_model_that_is_not_listed_comes_with_its_card():
    finding = only("WARNING", models.models(target(*BOTH, gpus={"models": {A100: "a100-40gb"}})))
    assert (finding.details, finding.snippet) == ([f"{H100}: h"], {"gpus": {"models": {H100: "h100-80gb"}}})


def test_an_unknown_card_comes_with_a_table_that_the_settings_take():
    odd = thing(
        "v1",
        "Node",
        "odd",
        labels={PRODUCT: "Odd", "nvidia.com/gpu.count": "1"},
        status={"allocatable": {"mig.das.com/7g.79gb": "1"}},
    )
    unlisted, absent = models.models(target(odd, gpus={"models": {A100: "a100-40gb"}}))
    assert (unlisted.status, absent.status) == (Status.FAULT, Status.WARNING)
    assert A100 in absent.cause
    assert passes(models.models(target(odd, **unlisted.snippet)))


def test_the_wrong_card_is_a_fault_and_a_shorter_table_is_not():
    finding = only("FAULT", models.models(target(das_node(), gpus={"models": {H100: "a100-40gb"}})))
    assert finding.snippet == {"gpus": {"models": {H100: "h100-80gb"}}}
    assert passes(models.models(target(das_node(), gpus={"models": {H100: {"1g.10gb": "9.5Gi"}}})))


def test_each_flavor_names_a_listed_model():
    def judged(*flavors, listed=MODELS, **how):
        objects = queues(flavors=[each["metadata"]["name"] for each in flavors], **how)
        return models.flavors(target(*BOTH, *objects, *flavors, gpus={"models": listed}))

    assert passes(judged(flavor("a", A100), flavor("h", H100)))
    assert only("FAULT", judged(flavor("any"))).snippet == {"spec": {"nodeLabels": {PRODUCT: A100}}}
    assert passes(judged(flavor("any"), dispatches=True))
    assert passes(judged(flavor("any"), listed={A100: "a100-40gb"}))
    assert "does not list" in only("FAULT", judged(flavor("h", H100), listed={A100: "a100-40gb"})).cause


def test_a_flavor_with_quota_and_no_nodes_is_a_fault_once():
    objects = das_node(), flavor("any", A100), *queues(), *queues("second")
    assert only("FAULT", models.flavors(target(*objects))).details == [f"{PRODUCT}: {A100}"]


def test_a_topology_aware_flavor_needs_all_that_is_counted_on_its_nodes():
    def judged(node, *counted, **spec):
        return models.flavors(target(node, flavor("any", H100, **spec), *queues(covered=(MEM, *counted))))

    assert passes(judged(das_node(), COMPUTE))
    assert only("FAULT", judged(das_node(), COMPUTE, topologyName="racks")).cause.endswith(f": {COMPUTE}")
    assert passes(judged(das_node(offers=(MEM, COMPUTE)), COMPUTE, topologyName="racks"))
    assert "--advertise" in only("FAULT", judged(das_node(), "nvidia.com/mig-7g.80gb", topologyName="racks")).remedy
