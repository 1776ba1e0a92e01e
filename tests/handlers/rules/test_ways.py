"""However a Pod asks for a card that can be cut, it runs within quota, or its user is told at once what to write."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handlers.backends.selectors import read_selector
from handlers.backends.whole_claims import share_out
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import INIT, MAIN, SIDECAR, Container
from tests.support.admit import admit, applied, clone
from tests.support.gpu_nodes import DRIVER, MIG_CLASS, WHOLE_CLASS, device_class
from tests.support.queues import covering
from tests.support.reservation import COMPUTE, PRODUCT, WHOLE, counted, ours, requiring, spec_of, workload_for
from tests.support.strategies import quick
from tests.support.ways import ATTRIBUTES, T4, Cards, devices, naming, own, profile_is, t4_node
from tests.support.workloads import CASES, MEM, QUEUE, child_pod, gpu_limits, make, pods_of, template

MEMORY = "slicetoll.io/gpu-memory"
H100, A100 = "NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-PCIE-40GB"
HALF, CARD = own(devices(profile_is("3g.40gb"))), own(devices(of=DRIVER))
SHARED = own(devices(profile_is("3g.40gb")), kind="ResourceClaim")
NIC = own(devices(of="nic.example.com"))
WITH_CLAIMS = [kind for kind in CASES if kind not in ("TrainJob", "SparkApplication", "Deployment", "AppWrapper")]
LARGE = f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity(\"10Gi\"))"


@cache
def cards(*models, gate=False, **given):
    return Cards(*models, objects=[WHOLE_CLASS] * gate, **given)


def owned_by(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    obj["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return obj


def pod_of(job, admitted=True, **selector):
    pod = owned_by(child_pod(pods_of(job)[0], admitted=admitted), job)
    pod["spec"] |= {"nodeSelector": selector} if selector else {}
    return pod


def asked_of_driver(site, pod, *facts):
    """The alternatives of each request that a new Pod's claims of ours hold."""
    made = (each["spec"]["spec"]["devices"] for each in site.judge(pod, *facts).prerequisites)
    requests = (request for each in made for request in each.get("requests", ()))
    return [
        [
            (each["selectors"][0]["cel"]["expression"].split("'")[-2] if "selectors" in each else "gpu", each["count"])
            for each in request.get("firstAvailable") or [request["exactly"]]
        ]
        for request in requests
    ]


# One's own claims.


@pytest.mark.parametrize("kind", WITH_CLAIMS)
@pytest.mark.parametrize(("claim", "gb", "whole"), [(HALF, 40, None), (SHARED, 40, None), (CARD, 80, 1)])
def test_an_own_claim_is_charged_on_any_kind_and_can_be_applied_again(kind, claim, gb, whole):
    site, manifest = cards("h100"), make(kind, naming(claim))
    stored = site.admit(applied(manifest), claim)
    amounts = counted(site.reserve(stored, claim))
    assert (amounts[MEM], amounts.get(WHOLE)) == (gb, whole)
    assert site.admit(applied(manifest, stored), old=stored)["spec"] == stored["spec"]


@pytest.mark.parametrize("kind", ["AppWrapper", "SparkApplication"])
def test_claims_that_kueue_leaves_out_of_a_workload_are_charged_too(kind):
    site, manifest = cards("h100"), make(kind, naming(HALF))
    if kind == "SparkApplication":
        manifest["spec"]["driver"] = manifest["spec"]["driver"] | {"template": naming(HALF)}
    annotations = pods_of(site.admit(manifest, HALF))[0]["metadata"]["annotations"]
    workload = site.admit(workload_for({"main": template(None, annotations=annotations)}, "queue"), HALF)
    assert counted(workload)[MEM] == 40


@pytest.mark.parametrize(
    ("requests", "gb", "compute"),
    [
        ([devices(profile_is("1g.10gb"), count=2), devices(profile_is("2g.20gb"))], 40, 4),
        ([devices(f"{ATTRIBUTES}.profile in ['1g.10gb', \"2g.20gb\"]")], 20, 2),
        ([devices(f"({profile_is('1g.10gb')} || {profile_is('3g.40gb')}) && {LARGE}")], 40, 3),
        ([devices(f"{profile_is('1g.10gb')} || true")], 80, 7),
        ([devices(LARGE)], 80, 7),
        ([devices()], 80, 7),
        ([devices(of="small")], 10, 1),
        ([[devices(of=DRIVER), devices(profile_is("3g.40gb"))]], 80, 7),
        ([devices(profile_is("1g.10gb")), devices(of="nic.example.com")], 10, 1),
    ],
)
def test_a_claim_costs_the_most_that_it_could_get(requests, gb, compute):
    small = device_class("small", "mig")
    small["spec"]["selectors"].append({"cel": {"expression": profile_is("1g.10gb")}})
    site, facts = cards("h100"), (own(*requests), small)
    amounts = counted(site.reserve(site.admit(make("Job", naming(facts[0])), *facts), *facts))
    assert (amounts[MEM], amounts[COMPUTE]) == (gb, compute)


@pytest.mark.parametrize(
    ("request_", "remedy"),
    [
        (devices(allocationMode="All"), "write allocationMode: ExactCount"),
        (devices(profile_is("9g.4gb")), "ask for a profile that exists"),
        (devices(profile_is("junk")), "give it a selector like"),
        (devices(LARGE), f"add a nodeSelector with {PRODUCT}: {A100} or {H100}"),
    ],
)
def test_a_claim_that_could_not_run_is_refused_with_what_to_write(request_, remedy):
    assert remedy in cards("h100", "a100").refusal(make("Job", naming(own(request_))), own(request_))


def test_the_node_selector_that_a_refusal_names_gets_the_claim_in_at_that_models_price():
    site, claim = cards("h100", "a100"), own(devices(LARGE))
    job = site.admit(make("Job", naming(claim, nodeSelector={PRODUCT: A100})), claim)
    assert counted(site.reserve(job, claim))[MEM] == 40


@pytest.mark.parametrize("covered", [(MEM, "mig.nvidia.com"), ("example.com/slices",)])
def test_a_template_is_left_to_kueue_where_its_class_is_mapped(covered):
    job = make("Job", naming(HALF), "mapped")
    assert cards("h100").judge(job, HALF, *covering("mapped", *covered)).patch == []


def test_a_jobs_pods_share_its_resource_claim_and_a_plain_pod_is_told_that_it_gets_a_copy():
    site = cards("h100")
    job = site.admit(make("Job", naming(SHARED)), SHARED)
    assert site.admit(pod_of(job), job, SHARED)["spec"]["resourceClaims"] == naming(SHARED)["spec"]["resourceClaims"]
    assert "its own copy" in site.judge(make("Pod", naming(SHARED)), SHARED).warnings[0]


@pytest.mark.parametrize(("later", "gb"), [(HALF, 40), (NIC, None)])
def test_a_job_can_come_before_its_template(later, gb):
    site = cards("h100")
    workload = site.reserve(site.admit(make("Job", naming(later))), later)
    assert counted(workload).get(MEM) == gb
    assert "slicetoll.io/reservation" in workload["metadata"]["annotations"]


@pytest.mark.parametrize(("claim", "is_told"), [(HALF, True), (CARD, True), (NIC, False)])
def test_a_train_job_is_told_what_to_write_in_place_of_its_runtimes_claim_for_a_gpu(claim, is_told):
    jobs = [{"name": "node", "template": {"spec": {"template": naming(claim)}}}]
    runtime = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainingRuntime", "metadata": {"name": "own"}}
    runtime["spec"] = {"template": {"spec": {"replicatedJobs": jobs}}}
    job = make("TrainJob", template({}), runtimeRef={"name": "own", "kind": "TrainingRuntime"})
    warnings = cards("h100").judge(job, runtime, claim).warnings
    assert ["in resourcesPerNode.limits instead" in each for each in warnings] == [True] * is_told


@pytest.mark.parametrize("kind", ["Job", "Pod", "Deployment"])
def test_own_claims_that_could_hold_up_the_scheduler_are_refused_and_the_remedy_works(kind):
    site, small, large = cards("h100"), devices(profile_is("1g.10gb"), count=3), devices(profile_is("4g.40gb"))
    assert "list the largest first" in site.refusal(make(kind, naming(own(small, large))), own(small, large))
    assert site.admit(make(kind, naming(own(large, small))), own(large, small))


def test_the_search_is_reckoned_over_all_of_a_pods_own_claims_and_not_for_a_stored_job():
    site, claim = cards("h100"), own(devices(profile_is("1g.10gb"), count=4))
    pod = naming(claim)
    pod["spec"]["resourceClaims"].append(pod["spec"]["resourceClaims"][0] | {"name": "second"})
    assert "SlowToPlace" in site.refusal(make("Job", pod), claim)
    stored = site.admit(make("Job", pod))  # before its template
    assert site.judge(stored, claim, old=stored).allowed
    assert site.judge(pod_of(stored), stored, claim).allowed


def test_claims_cannot_change_behind_kueues_back():
    site, larger = cards("h100"), own(devices(of=DRIVER), name="larger")
    stored = site.admit(make("RayCluster", naming(HALF)), HALF)
    assert "create it again" in site.refusal(make("RayCluster", naming(larger)), larger, old=stored)
    assert "again with the label" in site.refusal(make("Job", naming(HALF)), HALF, old=make("Job", naming(HALF), None))


_PROFILES = ("1g.10gb", "2g.20gb", "3g.40gb")
_TERMS = st.sampled_from(
    [(profile_is(name), lambda device, name=name: device == name) for name in _PROFILES]
    + [("true", lambda _: True), ("'a || b' == ')'", lambda _: False)]
)


def _compound(parts):
    return st.one_of(
        st.tuples(parts, parts).map(lambda p: (f"({p[0][0]}) || {p[1][0]}", lambda d: p[0][1](d) or p[1][1](d))),
        st.tuples(parts, parts).map(lambda p: (f"({p[0][0]}) && ({p[1][0]})", lambda d: p[0][1](d) and p[1][1](d))),
        st.tuples(parts, parts).map(lambda p: (f"(({p[0][0]}) == ({p[1][0]}))", lambda d: p[0][1](d) == p[1][1](d))),
        st.tuples(parts, parts).map(
            lambda p: (f"(({p[0][0]}) && ({p[1][0]}) ? false : true)", lambda d: not (p[0][1](d) and p[1][1](d)))
        ),
        parts.map(lambda p: (f"!({p[0]})", lambda d: not p[1](d))),
    )


@settings(quick, max_examples=300)
@given(st.recursive(_TERMS, _compound, max_leaves=6))
def test_a_selector_is_never_read_as_narrower_than_it_is(selector):
    expression, passes = selector
    read, passing = read_selector(expression, DRIVER), {name for name in (*_PROFILES, "7g.80gb") if passes(name)}
    assert read.profiles is None or passing <= read.profiles
    assert not read.is_read or passing == read.profiles


# Whole GPUs.


@pytest.mark.parametrize(
    ("site", "model", "claims", "gb"),
    [
        (("h100",), H100, [[("gpu", 2)]], 160),
        (("a100",), A100, [[("7g.40gb", 2)]], 80),
        (("h100", T4), T4, [], None),
    ],
)
def test_a_jobs_pod_gets_whole_gpus_in_the_form_that_its_flavor_has(site, model, claims, gb):
    site = cards(*site)
    job = site.admit(make("Job", template({WHOLE: 2}), parallelism=1))
    assert counted(site.reserve(job)).get(MEM) == gb
    pod = pod_of(job, **{PRODUCT: model})
    assert asked_of_driver(site, pod, job) == claims
    assert (WHOLE in site.admit(pod, job)["spec"]["containers"][0]["resources"]["limits"]) == (not claims)


def test_where_the_scheduler_serves_the_resource_a_pod_keeps_it_and_still_pays():
    site = cards("h100", gate=True)
    pod = site.admit(make("Pod", template({WHOLE: 1})))
    assert pod["spec"] == make("Pod", template({WHOLE: 1}))["spec"]
    assert counted(site.reserve(pod))[MEM] == 80


def test_a_gated_pod_is_kept_to_the_flavors_that_have_its_form_and_pays_for_the_one_it_is_sent_to():
    site = cards("h100", "a100")
    manifest = make("Pod", template({WHOLE: 1}))
    assert asked_of_driver(site, manifest) == [[("gpu", 1), ("7g.40gb", 1)]]
    pod = site.admit(applied(manifest))
    workload = site.reserve(pod)
    assert spec_of(workload)["affinity"] == requiring([ours("In", A100)])
    assert (counted(workload)[MEM], counted(workload)[WHOLE]) == (40, 1)
    assert site.admit(applied(manifest, pod), old=pod)["spec"] == pod["spec"]
    assert "cannot change" in site.refusal(applied(make("Pod", template({WHOLE: 2})), pod), old=pod)

    mixed = cards("h100", T4)
    workload = mixed.reserve(mixed.admit(manifest))
    assert (counted(workload), spec_of(workload)["affinity"]) == ({}, requiring([ours("NotIn", H100)]))
    assert asked_of_driver(mixed, make("Pod", template({WHOLE: 1}, nodeSelector={PRODUCT: H100}))) == [[("gpu", 1)]]


def test_a_whole_gpu_costs_its_card_as_soon_as_its_flavor_has_quota():
    early = Cards("h100")
    early.context = early.context.finding(dict)
    assert counted(early.reserve(early.admit(make("Job", template({WHOLE: 1})))))[MEM] == 80


def test_a_pod_of_more_gpus_than_a_node_has_is_told_and_takes_no_quota():
    site, job = cards("h100"), make("Job", template({WHOLE: 3}))
    assert "has more than 2 whole" in site.judge(job).warnings[0]
    assert "slicetoll.io/fits-no-node" in counted(site.reserve(site.admit(job)))


def test_without_the_one_budget_whole_gpus_are_left_alone():
    site = Cards("h100", objects=[WHOLE_CLASS], gpus={"chargeWhole": False})
    for pod in (template({WHOLE: 1}), naming(CARD)):
        assert site.judge(make("Pod", pod), CARD).patch == site.judge(make("Pod", pod, None), CARD).refusals == []


@settings(quick, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from([MAIN, INIT, SIDECAR]), st.integers(0, 4)), max_size=6))
def test_a_pods_claims_hold_just_the_gpus_that_kubernetes_counts_for_it(asks):
    asks.sort(key=lambda each: each[0] is not MAIN)
    containers = [Container(None, f"c{index}", role) for index, (role, _) in enumerate(asks)]
    counts = {each.name: count for each, (_, count) in zip(containers, asks, strict=True) if count}
    shares = share_out(containers, counts)
    assert sum({k: n for claims in shares.values() for k, n in claims.items()}.values()) == peak(containers, counts)
    assert all(sum(shares[name].values()) >= count for name, count in counts.items())


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", ["Job", "Deployment", "RayCluster", "TrainJob"])
@pytest.mark.parametrize("count", [1, 2])
def test_beside_an_amount_of_memory_the_gpus_are_the_number_of_slices(backend, kind, count):
    how = {"backend": backend, "chargeDeployments": "template", "gpus": {"models": {"H": "h100-80gb"}}}
    manifest = make(kind, template({WHOLE: count, MEMORY: "8Gi"}))
    stored = admit(applied(manifest), **how)
    assert pods_of(stored)[0]["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "1", MEM: str(10 * count)}
    assert admit(applied(manifest, stored), stored, **how) == stored
    if kind == "Deployment":
        more = admit(applied(make(kind, template({WHOLE: 3, MEMORY: "8Gi"})), stored), stored, **how)
        assert gpu_limits(pods_of(more)[0]) == {MEM: "30"}


def test_a_job_that_was_stored_with_a_whole_gpu_beside_its_memory_can_be_applied_again():
    how = {"gpus": {"models": {"H": "h100-80gb"}}}
    stored = admit(make("Job", template({MEMORY: "8Gi"})), **how)
    pods_of(stored)[0]["spec"]["containers"][0]["resources"]["limits"][WHOLE] = "1"
    again = applied(make("Job", template({WHOLE: 1, MEMORY: "8Gi"})), stored)
    assert admit(again, stored, **how)["spec"] == stored["spec"]


# What can never run.

NEVER = {
    "nvidia.com/mig-1g.10gb.shared": "write nvidia.com/mig-1g.10gb: 1",
    "nvidia.com/gpu.shared": f"write {MEMORY}: 18Gi",
    "nvidia.com/gpumem": f"write {MEMORY}: 1Mi",
    "slicetoll.io/gpu-mem": f"write {MEMORY}: 18Gi",
    "deviceclass.resource.kubernetes.io/mig.nvidia.com": "write nvidia.com/mig-1g.10gb: 1",
    "deviceclass.resource.kubernetes.io/gpu.nvidia.com": "write nvidia.com/gpu: 1",
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("resource", NEVER)
def test_a_name_that_nothing_offers_is_refused_with_the_line_to_write(kind, resource):
    job = make(kind, template({resource: 1}))
    assert NEVER[resource] in cards("h100").refusal(job)
    assert cards("h100").judge(job, old=job).allowed


def test_a_name_that_a_device_plugin_offers_is_left_to_it():
    shared = "nvidia.com/gpu.shared"
    site = Cards("h100", objects=[t4_node(**{shared: "8"})])
    for queue in ("queue", None):
        decision = site.judge(make("Job", template({shared: 1}), queue))
        assert (decision.refusals, decision.patch) == ([], [])


def test_the_strategy_single_is_told_the_profile_to_write():
    job = make("Job", template({WHOLE: 1}, nodeSelector={PRODUCT: f"{H100}-MIG-1g.10gb"}))
    assert "write nvidia.com/mig-1g.10gb: 1" in cards("h100").refusal(job)


# Outside any queue.

FORMS = [template("1g.10gb"), template({MEMORY: "8Gi"}), template({WHOLE: 1}), naming(HALF), naming(SHARED)]


@pytest.mark.parametrize("pod", FORMS)
@pytest.mark.parametrize("kind", ["Job", "Deployment", "StatefulSet"])
def test_a_new_workload_is_told_its_queue_and_a_stored_one_keeps_getting_pods(kind, pod):
    site, manifest = cards("h100"), make(kind, pod, None)
    assert f"add the label {QUEUE}: queue (Unqueued)" in site.refusal(manifest, HALF, SHARED)
    stored = clone(manifest)
    stored["metadata"]["uid"] = "stored"
    rolled = clone(stored)
    pods_of(rolled)[0]["spec"]["containers"][0]["image"] = "example.com/app:2"
    assert site.judge(rolled, HALF, SHARED, old=stored).allowed
    assert site.judge(pod_of(stored, admitted=False), stored, HALF, SHARED).allowed
    assert not site.judge(pod_of(stored, admitted=False), HALF, SHARED).allowed


def test_nothing_is_refused_until_a_queue_shares_out_the_cards():
    job = make("Job", queue=None)
    assert admit(job, facts=covering("cpu-alone")) == job


def test_a_stored_cron_job_keeps_running():
    site, job = cards("h100"), make("Job", template("1g.10gb"), None)
    cron = job | {
        "kind": "CronJob",
        "metadata": {"name": "c", "uid": "c"},
        "spec": {"jobTemplate": {"spec": job["spec"]}},
    }
    assert "to its template" in site.refusal(cron)
    run = site.admit(owned_by(clone(job), cron), cron)
    assert site.judge(pod_of(run, admitted=False), run, cron).allowed


def test_an_owner_that_we_cannot_read_counts_as_stored_if_it_has_a_pod_with_a_gpu():
    site, owner = cards("h100"), {"apiVersion": "example.com/v1", "kind": "Flow", "metadata": {"name": "f", "uid": "f"}}
    pod, step = (owned_by(make("Pod", template(asks), None), owner) for asks in ("1g.10gb", None))
    assert [site.judge(pod, *others).allowed for others in ([], [step], [pod])] == [False, False, True]


def test_the_pods_of_a_kind_that_only_kueue_knows_pass_by_their_admitted_workload():
    site, owner = cards("h100"), {"apiVersion": "example.com/v1", "kind": "Flow", "metadata": {"name": "f", "uid": "f"}}
    pod = owned_by(make("Pod", template({WHOLE: 1}), None), owner)
    pod["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": "w"}
    waiting = workload_for({"main": template({WHOLE: 1})}, "queue", owner)
    admitted = waiting | {"status": {"admission": {"podSetAssignments": [{"name": "main", "flavors": {}}]}}}
    anothers = admitted | {"metadata": {"name": "w"}}
    assert [site.judge(pod, each).allowed for each in (waiting, anothers, admitted)] == [False, False, True]


def test_coming_before_ones_template_is_no_way_round():
    site, nic = cards("h100"), own(devices(of="nic.example.com"))
    stored = site.admit(make("Deployment", naming(HALF), None))
    stored = site.admit(make("Deployment", naming(HALF), None), old=stored)
    pod, user = pod_of(stored), "system:kube-controller-manager"  # with a copy of Kueue's label
    assert [site.judge(pod, stored, *then, user=user).allowed for then in ([], [HALF], [nic])] == [False, False, True]


def test_a_queued_jobs_pods_cost_no_look_up_and_a_tenant_cannot_pass_for_their_controller():
    site = cards("h100")
    pod = pod_of(site.admit(make("Job", template("1g.10gb"))))
    assert site.judge(pod, user="system:serviceaccount:kube-system:job-controller").allowed
    for tenant in ("alice", "system:serviceaccount:default:job-controller"):
        assert "Unqueued" in site.refusal(pod, user=tenant)


@pytest.mark.parametrize(
    ("gate", "selector", "is_allowed"), [(False, {}, True), (True, {}, False), (True, {"pool": "small"}, True)]
)
def test_a_gpu_that_cannot_be_cut_needs_no_queue(gate, selector, is_allowed):
    decision = cards("h100", T4, gate=gate).judge(make("Pod", template({WHOLE: 1}, nodeSelector=selector), None))
    assert (decision.allowed, decision.patch) == (is_allowed, [])


def test_nvidias_exporter_and_validator_still_run():
    site, watching = cards("h100", gate=True), own(devices(of=DRIVER, allocationMode="All", adminAccess=True))
    exporter = make("Deployment", naming(watching), None) | {"kind": "DaemonSet"}
    assert site.judge(exporter, watching).allowed
    assert site.judge(make("Pod", naming(watching), None), watching).allowed
    policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy", "uid": "p"}}
    for asks in ({WHOLE: 1}, "1g.10gb"):
        validator = owned_by(make("Pod", template(asks, nodeName="h100"), None), policy)
        assert site.judge(validator, policy | {"status": {"namespace": "default"}}).allowed
        assert "Unqueued" in site.refusal(validator, policy | {"status": {"namespace": "gpu-operator"}})


# Every way at once.

_SELECTORS = st.lists(st.sampled_from([*map(profile_is, ("1g.10gb", "3g.20gb", "7g.80gb")), LARGE]), max_size=1)
_DEVICES = st.builds(lambda each, n: devices(*each, count=n), _SELECTORS, st.integers(1, 2)) | st.builds(
    lambda n: devices(of=DRIVER, count=n), st.integers(1, 2)
)
_CLAIMS = st.builds(
    lambda requests, kind: own(*requests, kind=kind),
    st.lists(_DEVICES | st.lists(_DEVICES, min_size=2, max_size=2), min_size=1, max_size=2),
    st.sampled_from(["ResourceClaim", "ResourceClaimTemplate"]),
)
_LIMITS = st.dictionaries(st.sampled_from([WHOLE, "1g.10gb", *NEVER]), st.integers(1, 2), min_size=1, max_size=2)
_GB = {H100: 80, A100: 40}


def _most_gb(request, model):
    """What the scheduler could give for one request of a claim, on a Node of this model."""

    def gb(each):
        named = (selector["cel"]["expression"].split("'")[-2] for selector in each.get("selectors", ()))
        profile = next((name for name in named if name.endswith("gb")), None)
        has_it = profile in {H100: ("1g.10gb", "7g.80gb"), A100: ("1g.10gb", "3g.20gb", "7g.40gb")}[model]
        return each["count"] * (int(profile[3:-2]) * has_it if profile else _GB[model])

    return max(map(gb, request.get("firstAvailable") or [request["exactly"]]))


@settings(quick, max_examples=150)
@given(
    models=st.sampled_from([("h100",), ("a100",), ("h100", "a100")]),
    gate=st.booleans(),
    kind=st.sampled_from(["Pod", "Job", "StatefulSet"]),
    asks=_CLAIMS | _LIMITS,
)
def test_no_silent_wait_and_no_free_card(models, gate, kind, asks):
    site, facts = cards(*models, gate=gate), [asks, MIG_CLASS] if "kind" in asks else []
    pod = naming(asks) if facts else template(asks)
    unqueued = site.judge(make(kind, pod, None), *facts)
    decision = site.judge(make(kind, pod), *facts)
    if not decision.allowed:
        assert all(each.remedy for each in decision.refusals)
        return
    spec = spec_of(site.reserve(stored := site.admit(make(kind, pod), *facts), *facts))
    amounts = counted({"spec": {"podSets": [{"template": {"spec": spec}}]}})
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution", {})
    expressions = [each for term in terms.get("nodeSelectorTerms", ()) for each in term["matchExpressions"]]
    here = [{"h100": H100, "a100": A100}[each] for each in models]
    open_to = [m for m in here if all((m in each["values"]) == (each["operator"] == "In") for each in expressions)]
    if "slicetoll.io/fits-no-node" in amounts or not open_to:
        assert decision.warnings
        return
    assert not unqueued.allowed
    # Kueue admits only what names no claim that it would have to count, and only resources that its queue covers.
    assert all(
        each["resourceClaimTemplateName"].startswith("slicetoll-for-") for each in spec.get("resourceClaims", ())
    )
    covered = site.objects["clusterqueues", "a"]["spec"]["resourceGroups"][0]["coveredResources"]
    assert {*amounts, *spec["containers"][0]["resources"]["limits"]} <= {*covered}, stored
    for model in open_to:
        if facts:
            requests = asks["spec"].get("spec", asks["spec"])["devices"]["requests"]
            assert all(_most_gb(each, model) for each in requests)
            assert amounts[MEM] >= sum(_most_gb(each, model) for each in requests)
        else:
            assert amounts[MEM] == asks.get(WHOLE, 0) * _GB[model] + asks.get("1g.10gb", 0) * 10
