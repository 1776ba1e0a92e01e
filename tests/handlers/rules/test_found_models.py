"""From what the driver publishes, through the controller's annotation, to what a job is given."""

import jsonpatch
import pytest

from handlers import StaticFacts, decide
from handlers.core.found_cards import FOUND_CARDS, read_cards
from handlers.gpu.profile import parse_profile
from tests.support.admit import clone
from tests.support.gpu_nodes import driver_slices, labelled_node, resource_slice, static_mig, whole_gpu
from tests.support.listings import MODELS
from tests.support.queues import kueue, strategy
from tests.support.reservation import PRODUCT, WHOLE, counted, ours, requiring, spec_of, workload_for
from tests.support.site import Site
from tests.support.workloads import MEM, MULTIKUEUE, make, pods_of, template

MEMORY = "slicetoll.io/gpu-memory"
H100, B200, A100 = "NVIDIA-H100-80GB-HBM3", "NVIDIA-B200", "NVIDIA-A100-PCIE-40GB"


class Cluster(Site):
    def __init__(self, *models, **settings):
        super().__init__(**settings)
        self.team("a")
        self.add(kueue("LocalQueue", "queue", clusterQueue="a"), namespace="default")
        for model in models:
            self.bring(model)

    def bring(self, model, **sizes):
        """`sizes` has MiB by profile, as in `_1g_10gb`."""
        name = f"n{len(self.objects)}x"
        slices = driver_slices(name, 1, **MODELS[model] if isinstance(model, str) else model)
        for device in slices[0]["spec"]["devices"]:
            if mib := sizes.get("_" + device["attributes"].get("profile", {}).get("string", "").replace(".", "_")):
                device["capacity"]["memory"] = {"value": f"{mib}Mi"}
        self.add(labelled_node(name), *slices)
        self.settle()
        return name

    @property
    def context(self):
        objects = ({"apiVersion": "kueue.x-k8s.io/v1beta2"} | obj for obj in self.objects.values())
        context = self.target().context
        context.facts = StaticFacts(objects)
        return context

    def admit(self, obj):
        decision = decide(obj, context=self.context)
        assert decision.allowed, decision.refusals
        return jsonpatch.apply_patch(clone(obj), decision.patch)

    def reserve(self, job):
        return self.admit(workload_for({"main": pods_of(job)[0]}, "queue"))

    def submit(self, asks):
        return self.reserve(self.admit(make("Job", template(asks))))

    def refusal(self, asks):
        return str(decide(make("Job", template(asks)), context=self.context).refusals[0])


def test_with_no_settings_a_job_is_held_to_the_models_that_have_its_profile():
    cluster = Cluster("h100", "a100")
    assert spec_of(cluster.submit("3g.40gb"))["affinity"] == requiring([ours("In", H100)])
    assert "no GPU model here has 9g.4gb" in cluster.refusal("9g.4gb")
    assert "no GPU model here has 3g.90gb" in cluster.refusal("3g.90gb")
    cluster.bring("b200")
    assert spec_of(cluster.submit("3g.90gb"))["affinity"] == requiring([ours("In", B200)])


def test_a_slice_counts_the_counters_that_it_is_short_of_and_so_does_a_whole_gpu():
    cluster = Cluster("b200", gpus={"models": {B200: "b200-180gb"}, "chargeWhole": True})

    def counters(asks):
        return {name.split("-")[1]: n for name, n in counted(cluster.submit(asks)).items() if "counter" in name}

    assert counters("4g.90gb") == {"memory": 1, "places": 4}
    assert counters("1g.23gb") == {"places": 1}
    assert counters({WHOLE: 1}) == counters("7g.180gb") == {"memory": 1, "ofa": 1, "places": 8}
    assert "slicetoll.io/fits-no-node" in counted(cluster.submit({"3g.90gb": 1, "4g.90gb": 1}))


@pytest.mark.parametrize("models", [{}, {H100: "h100-80gb"}, {H100: {"1g.10gb": "9.9Gi", "1g.20gb": None}}])
def test_a_published_size_beats_the_table_and_the_settings(models):
    cluster = Cluster(gpus={"models": models})
    cluster.bring("h100")
    assert counted(cluster.submit({MEMORY: "9900Mi"}))[MEM] == 10
    cluster.bring("h100", _1g_10gb=9728)
    assert counted(cluster.submit({MEMORY: "9900Mi"}))[MEM] == 20


def test_an_admins_table_may_lower_a_size_and_leave_a_profile_out():
    cluster = Cluster("h100", gpus={"models": {H100: {"1g.10gb": "9Gi", "3g.40gb": None}}})
    assert counted(cluster.submit({MEMORY: "9.5Gi"}))[MEM] == 40


def test_the_claim_of_a_request_by_memory_passes_over_a_smaller_slice():
    decision = decide(make("Pod", template({MEMORY: "9Gi"})), context=Cluster("h100").context)
    assert f"memory.compareTo(quantity('{9 * 2**30}')) >= 0" in str(decision.prerequisites)


@pytest.mark.parametrize(("mib", "operator"), [(9728, "In"), (9000, "NotIn")])
def test_a_waiting_job_whose_slice_turns_out_a_little_smaller_still_runs(mib, operator):
    cluster = Cluster(gpus={"models": {H100: "h100-80gb"}})
    job = cluster.admit(make("Job", template({MEMORY: "9900Mi"})))
    cluster.bring("h100", _1g_10gb=mib)
    (term,) = spec_of(cluster.reserve(job))["affinity"]["nodeAffinity"].popitem()[1]["nodeSelectorTerms"]
    assert term["matchExpressions"][0] == ours(operator, H100)


def test_a_card_that_nobody_has_heard_of_needs_no_table():
    cluster = Cluster({"product": "NVIDIA Z900", "gb": 160, "mib": 160000})
    assert (cluster.gb("NVIDIA-Z900"), counted(cluster.submit({MEMORY: "20Gi"}))[MEM]) == ([160], 40)


def test_nor_does_one_of_two_compute_units():
    cluster, slices = Cluster(), driver_slices("n", 1, **MODELS["rtx"] | {"product": "RTX Z"})
    spec = slices[0]["spec"]
    spec["devices"] = [d for d in spec["devices"] if d["name"].endswith(("-14-0", "-14-1", "-5-0"))]
    spec["sharedCounters"][0]["counters"] = spec["devices"][-1]["consumesCounters"][0]["counters"]
    cluster.add(labelled_node("n"), *slices)
    cluster.settle()
    assert (cluster.gb("RTX-Z"), cluster.gb("RTX-Z", "slicetoll.io/compute")) == ([48], [2])


def test_nor_does_one_that_is_cut_already_and_a_request_by_memory_gets_a_slice_that_exists():
    cluster = Cluster()
    for name, profile, memory in (("m", "3g.50gb", "49Gi"), ("n", "2g.25gb", "24Gi")):
        cluster.add(
            labelled_node(name, "Z900"),
            resource_slice([static_mig(0, 0, profile, memory)], node=name) | {"metadata": {"name": name}},
        )
    cluster.settle()
    assert cluster.gb("Z900") == [75]
    assert [counted(cluster.submit({MEMORY: size}))[MEM] for size in ("1Gi", "25Gi")] == [25, 50]


def test_a_model_outlasts_its_nodes():
    cluster = Cluster("h100")
    cluster.remove_node(cluster.bring("b200"))
    cluster.settle(minutes=10)
    assert sorted(cluster.context.models) == [B200, H100]


def test_a_flavor_of_whole_gpus_leaves_no_doubt():
    cluster = Cluster("h100")
    cluster.add(
        labelled_node("t4", "T4", offers={WHOLE: "2"}),
        resource_slice([whole_gpu(0)], node="t4") | {"metadata": {"name": "t4"}},
    )
    cluster.settle()
    assert cluster.flavor("T4")["metadata"]["annotations"][FOUND_CARDS] == "{}"
    assert "no GPU model here" in cluster.refusal("9g.4gb")


@pytest.mark.parametrize("how", ["never had a Node", "any Node", "MultiKueue"])
def test_a_queue_that_may_reach_other_cards_refuses_no_profile(how):
    cluster = Cluster("b200")
    group = cluster.objects["clusterqueues", "a"]["spec"]["resourceGroups"][0]
    if how == "never had a Node":
        cluster.add(kueue("ResourceFlavor", "later", nodeLabels={PRODUCT: H100}))
        group["flavors"].append(group["flavors"][0] | {"name": "later"})
    elif how == "any Node":
        cluster.edit("resourceflavors", B200.lower(), {"metadata": {"annotations": {"slicetoll.io/nodes": "any"}}})
    else:
        cluster.add(kueue("AdmissionCheck", "dispatch", controllerName=MULTIKUEUE))
        cluster.edit("clusterqueues", "a", {"spec": strategy("dispatch")})
        assert not any("counter" in name for name in counted(cluster.submit("3g.90gb")))
    assert spec_of(cluster.submit("3g.40gb"))["affinity"] == requiring([ours("NotIn", B200)])


def test_a_pod_outside_every_queue_is_not_held_to_the_flavors_models():
    assert decide(make("Pod", template("3g.90gb"), None), context=Cluster("h100", unqueued="allow").context).allowed


@pytest.mark.parametrize("text", ["", "any", "[]", '{"m": {"profiles": {}}}', '{"m": {"profiles": {"x": 1}}}'])
def test_an_annotation_that_cannot_be_read_counts_as_absent(text):
    assert read_cards(text) is None


def test_the_stored_form():
    (card,) = read_cards(
        '{"m":{"profiles":{"1g.5gb":7,"7g.40gb":null},"scarce":{"r":{"most":1,"takes":{"1g.5gb":2}}}}}'
    ).values()
    small = parse_profile("1g.5gb")
    assert (card.profiles[small], card.compute, card.scarce["r"].of(small), card.is_partial) == (7, 7, 2, False)
