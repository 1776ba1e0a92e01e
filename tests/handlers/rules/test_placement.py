"""A Pod that no Node could take must not hold quota, and one that some can must go to those."""

import pytest

from handlers import Context, Settings, StaticFacts, ruled_out
from handlers.core.node_summary import read_summary, summarize
from handlers.kube.selectors import matches
from tests.support.admit import ANY_SEARCH, admit, judge
from tests.support.queues import covering, kueue, strategy
from tests.support.reservation import GPUS, PRODUCT, THREE, Queued, counted, ours, product, requiring, reserve, spec_of
from tests.support.workloads import FALLBACK, MEM, child_pod, container, make, pods_of, summary, template

NO_NODE, FAMILY = "slicetoll.io/fits-no-node", "nvidia.com/gpu.family"
both_back_ends = pytest.mark.parametrize("backend", ["das", "dra"])


def room(cards, gb=80):
    one = {f"1g.{gb // 8}gb": 7, f"1g.{gb // 4}gb": 4, f"3g.{gb // 2}gb": 2, f"4g.{gb // 2}gb": 1, f"7g.{gb}gb": 1}
    return {name: cards * n for name, n in (one | {"gb": gb} | dict(zip(THREE, (7, 3, 1), strict=True))).items()}


def flavor(name, labels, *nodes):
    """`nodes` are each Node's further labels and its room."""
    made = kueue("ResourceFlavor", name, nodeLabels=labels)
    made["metadata"]["annotations"] = {"slicetoll.io/nodes": summarize((labels | own, held) for own, held in nodes)}
    return made


def cluster(*flavors, **spec):
    local, queue = covering("queue", MEM, flavors=["cpu-only", *(each["metadata"]["name"] for each in flavors)])
    queue["spec"] |= spec
    return [local, queue, kueue("ResourceFlavor", "cpu-only"), *flavors]


A100 = flavor("a100", {PRODUCT: "A100"}, ({FAMILY: "ampere", "mib": "40960", "host": "a"}, room(8, 40)))
H100 = flavor(
    "h100",
    {PRODUCT: "H100"},
    ({FAMILY: "hopper", "mib": "81559", "host": "big"}, room(8)),
    ({FAMILY: "hopper", "mib": "81559", "host": "small", "spot": "true"}, room(1)),
)
BOTH = cluster(A100, H100)


def reserved(pod, facts=BOTH, kind="Job", **settings):
    queued = Queued(pod, "queue", kind, dra=ANY_SEARCH, **settings)
    return queued.reserve(facts=[*facts, *queued.owner.decision.prerequisites])


@both_back_ends
@pytest.mark.parametrize("kind", ["Job", "Pod"])
@pytest.mark.parametrize(
    ("pod", "cause"),
    [
        (template({"7g.80gb": 9}), "none of its Nodes holds more than 8 of 7g.80gb"),
        (template({"7g.80gb": 5}, container({"4g.40gb": 4}, "b")), "none of its Nodes holds all the slices of one Pod"),
        (template({"7g.80gb": 2}, nodeSelector={"spot": "true"}), "that the selector leaves holds more than 1 of"),
        (template("7g.80gb", nodeSelector={FAMILY: "ampere"}), "the node selector or affinity rules out all its Nodes"),
        (template("2g.20gb"), "none of its Nodes has 2g.20gb"),
    ],
)
def test_a_pod_that_fits_no_node_is_told_so_and_takes_no_quota(backend, kind, pod, cause):
    job = admit(make(kind, pod), backend=backend, dra=ANY_SEARCH, facts=BOTH)
    (warning,) = job.warnings
    assert "fits no Node of queue 'queue', and will wait until one comes" in warning
    assert cause in warning.partition("in flavor 'h100', ")[2]
    assert cause in ruled_out(job, Context(Settings(backend=backend), StaticFacts(BOTH)))["main"]["h100"]
    workload = reserved(pod, kind=kind, backend=backend)
    assert counted(workload)[NO_NODE] == 1
    assert ours("NotIn", "A100", "H100") in expressions(workload)


def expressions(workload):
    required = spec_of(workload)["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return required["nodeSelectorTerms"][0]["matchExpressions"]


@pytest.mark.parametrize(
    "own",
    [
        {"nodeSelector": {FAMILY: "hopper"}},
        {"nodeSelector": {"host": "small"}},
        {"affinity": requiring([{"key": "mib", "operator": "Gt", "values": ["50000"]}])},
        {"affinity": requiring([{"key": "spot", "operator": "Exists"}])},
    ],
    ids=str,
)
def test_a_selector_on_a_label_that_flavors_lack_keeps_the_pod_off_those_it_rules_out(own):
    pod = template("1g.10gb", **own)
    assert admit(make("Job", pod), facts=BOTH, gpus=GPUS).warnings == []
    workload = reserved(pod, gpus=GPUS)
    assert expressions(workload)[-2:] == [ours("In", "A100", "H100"), ours("NotIn", "A100")]
    assert NO_NODE not in counted(workload)


def test_a_pod_that_fits_with_a_fallback_is_left_every_flavor_that_has_one():
    workload = reserved(template({"7g.80gb": 9}, annotations={FALLBACK: "7g.40gb*8"}), backend="dra")
    assert expressions(workload) == [ours("NotIn", "H100")]
    assert NO_NODE not in counted(workload)


def test_containers_fit_together_if_their_least_alternatives_do():
    lists = {f"fallback.slicetoll.io/{name}": "1g.10gb" for name in ("main", "b")}
    pod = template({"7g.80gb": 8}, container({"7g.80gb": 8}, "b"), annotations=lists)
    assert NO_NODE not in counted(reserved(pod, cluster(flavor("h100", {}, ({}, room(8)))), backend="dra"))


def test_flavors_of_one_model_are_told_apart_by_their_other_labels():
    small, large = (flavor(name, {PRODUCT: "H100", "pool": name}, ({}, room(n))) for name, n in (("s", 1), ("l", 8)))
    workload = reserved(template({"7g.80gb": 2}), cluster(small, large), gpus=GPUS)
    assert expressions(workload) == [ours("In", "H100"), ours("NotIn", "s") | {"key": "pool"}]


def test_an_exclusion_names_no_label_that_the_wanted_nodes_have_too():
    small = flavor("small", {PRODUCT: "H100", "pool": "small"}, ({}, room(1)))
    large = flavor("large", {"pool": "large"}, ({PRODUCT: "H100"}, room(8)))
    workload = reserved(template({"7g.80gb": 2}), cluster(small, large))
    assert expressions(workload) == [ours("NotIn", "small") | {"key": "pool"}]


def test_a_flavor_that_is_left_to_an_autoscaler_counts_though_it_has_no_model_and_no_quota_of_its_own():
    grows = kueue("ResourceFlavor", "large", nodeLabels={"pool": "large"})
    grows["metadata"]["annotations"] = {"slicetoll.io/nodes": "any"}
    assert NO_NODE not in counted(reserved(template({"7g.80gb": 9}), cluster(H100, grows)))


def test_a_flavor_without_labels_is_closed_by_the_overhead_alone():
    workload = reserved(template({"7g.80gb": 9}), cluster(flavor("default", {}, ({}, room(8)))))
    assert (counted(workload)[NO_NODE], spec_of(workload).get("affinity")) == (1, None)


def checked_by(controller):
    return [*cluster(A100, H100, **strategy("check")), kueue("AdmissionCheck", "check", controllerName=controller)]


def test_a_check_that_brings_no_nodes_changes_nothing_but_one_that_is_missing_may_bring_some():
    pod = template({"7g.80gb": 9})
    assert NO_NODE in counted(reserved(pod, checked_by("example.com/budget")))
    assert NO_NODE not in counted(reserved(pod, cluster(A100, H100, **strategy("missing"))))


@pytest.mark.parametrize(
    "facts",
    [
        cluster(A100, flavor("h100", {PRODUCT: "H100"})),
        cluster(A100, H100 | {"metadata": {"name": "h100", "annotations": {"slicetoll.io/nodes": "any"}}}),
        checked_by("kueue.x-k8s.io/provisioning-request"),
        checked_by("kueue.x-k8s.io/multikueue"),
    ],
    ids=["scaled to zero", "any", "provisioning", "MultiKueue"],
)
def test_nodes_that_may_yet_be_made_rule_nothing_out(facts):
    pod = template({"7g.80gb": 9})
    assert admit(make("Job", pod), facts=facts).warnings == []
    workload = reserved(pod, facts)
    assert NO_NODE not in counted(workload)
    assert "H100" not in str(workload)


def test_it_is_let_in_when_a_large_enough_node_comes():
    pod, grown = template({"7g.80gb": 9}), cluster(A100, flavor("h100", {PRODUCT: "H100"}, ({}, room(16))))
    waiting = reserved(pod, gpus=GPUS)
    assert reserve(waiting, waiting, gpus=GPUS, facts=grown) == reserved(pod, grown, gpus=GPUS)
    assert NO_NODE in counted(waiting)


def test_a_summary_of_many_nodes_keeps_its_size_and_forgets_only_the_longest_lists():
    nodes = [({"host": f"{index:040}", FAMILY: "hopper"}, room(8)) for index in range(5000)]
    assert summarize(nodes[:9]) == summarize(nodes[8::-1])
    (group,) = read_summary(summarize(nodes))
    assert group.labels == {"host": None, FAMILY: ["hopper"]}
    assert group.is_selected_by({"nodeSelector": {"host": "any"}})


def with_quota(**gb):
    flavors = [{"name": name, "resources": [{"name": MEM, "nominalQuota": amount}]} for name, amount in gb.items()]
    return cluster(A100, H100, resourceGroups=[{"coveredResources": [MEM], "flavors": flavors}])


@pytest.mark.parametrize("kind", ["Job", "Pod"])
@pytest.mark.parametrize(
    ("facts", "memory", "profile"),
    [
        (with_quota(h100=80), "4Gi", "1g.10gb"),
        (with_quota(a100=0, h100=80), "4Gi", "1g.10gb"),
        (with_quota(h100=0), "4Gi", "1g.10gb"),
        (with_quota(a100=40, h100=80), "4Gi", "1g.5gb"),
        (with_quota(a100=40), "30Gi", "7g.40gb"),
        (with_quota(a100=40), "60Gi", "7g.80gb"),
        ([], "4Gi", "1g.5gb"),
    ],
)
def test_on_das_memory_is_answered_in_the_teams_own_models(kind, facts, memory, profile):
    job = admit(make(kind, template({"slicetoll.io/gpu-memory": memory})), facts=facts, gpus=GPUS)
    assert summary(pods_of(job)[0])[1] == f"{profile}:1"
    assert any("its GPU model lacks the profile" in each for each in job.warnings) == (memory == "60Gi")


PACK = {"pack": True}


@both_back_ends
def test_with_pack_a_pod_prefers_nodes_that_hold_its_like_and_its_job_stays_as_it_is(backend):
    manifest = make("Job", template(affinity=requiring([product("In", "A100")])))
    job = admit(manifest, backend=backend, **PACK)
    assert job == admit(manifest, backend=backend, pack=False)
    pod = admit(child_pod(pods_of(job)[0]), backend=backend, **PACK)
    (preferred,) = pod["spec"]["affinity"].pop("podAffinity")["preferredDuringSchedulingIgnoredDuringExecution"]
    assert matches(pod["metadata"]["labels"], preferred["podAffinityTerm"]["labelSelector"]["matchExpressions"])
    assert pod["spec"] == admit(child_pod(pods_of(job)[0]), backend=backend, pack=False)["spec"]


@pytest.mark.parametrize(
    "pod",
    [
        template(None),
        template(topologySpreadConstraints=[{"maxSkew": 1}]),
        template(affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}}),
        template(affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}}),
    ],
)
def test_pack_leaves_alone_a_pod_with_no_slice_or_with_rules_of_its_own(pod):
    assert admit(make("Pod", pod), **PACK) == admit(make("Pod", pod))


def test_pack_adds_nothing_to_a_stored_pod_or_on_a_second_pass():
    earlier, packed = admit(make("Pod")), admit(make("Pod"), **PACK)
    assert judge(earlier, earlier, **PACK).patch == judge(packed, **PACK).patch == []
