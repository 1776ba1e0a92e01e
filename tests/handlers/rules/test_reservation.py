"""What Kueue's Workload is given: the models that will do, and all that its queue counts."""

import pytest

from tests.support.admit import ANY_SEARCH, admit, clone, judge, refusal
from tests.support.queues import covering
from tests.support.reservation import (
    BUDGET,
    CAP,
    CLUSTER,
    COMPUTE,
    GPUS,
    PAIRS,
    PRODUCT,
    QUADS,
    WHOLE,
    Queued,
    counted,
    ours,
    product,
    requiring,
    reserve,
    spec_of,
    stored,
    workload_for,
)
from tests.support.workloads import FALLBACK, MEM, container, make, pods_of, template

both_back_ends = pytest.mark.parametrize("backend", ["das", "dra"])
every_source = pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet", "TrainJob"])


@both_back_ends
@every_source
@pytest.mark.parametrize(
    ("profile", "models", "counts"),
    [
        ("1g.5gb", ["A100"], {MEM: 5, COMPUTE: 1}),
        ("1g.10gb", ["A100", "H100"], {MEM: 10, COMPUTE: 1}),
        ("3g.40gb", ["H100"], {MEM: 40, COMPUTE: 3, PAIRS: 1}),
        ("4g.40gb", ["H100"], {MEM: 40, COMPUTE: 4, PAIRS: 2, QUADS: 1, CAP: 1}),
        ("7g.40gb", ["A100"], {MEM: 40, COMPUTE: 7, PAIRS: 3, QUADS: 1}),
    ],
)
def test_a_pod_set_gets_its_models_and_its_counts(backend, kind, profile, models, counts):
    workload = Queued(template(profile), kind=kind, backend=backend, gpus=GPUS).reserve()
    assert spec_of(workload)["affinity"] == requiring([ours("In", *models)])
    assert counted(workload) == counts


@both_back_ends
@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_every_containers_slices_count_and_one_model_must_have_them_all(backend, kind):
    pod = template({"1g.10gb": 2}, container("4g.40gb", "b"), initContainers=[container("2g.20gb", "warm")])
    workload = Queued(pod, kind=kind, backend=backend, gpus=GPUS).reserve()
    assert counted(workload) == {MEM: 80, COMPUTE: 8, PAIRS: 3, QUADS: 1, CAP: 1}
    assert spec_of(workload)["affinity"] == requiring([ours("In", "H100")])


@pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet"])
def test_each_resource_counts_the_alternative_that_is_worst_for_it(kind):
    pod = template("7g.80gb", annotations={FALLBACK: "1g.5gb*9, 4g.40gb*2"})
    workload = Queued(pod, kind=kind, backend="dra", dra=ANY_SEARCH, gpus=GPUS).reserve()
    assert counted(workload) == {MEM: 80, COMPUTE: 9, PAIRS: 4, QUADS: 2, CAP: 2}
    assert spec_of(workload)["affinity"] == requiring([ours("In", "A100", "H100")])


def test_fallbacks_that_the_back_end_cannot_give_open_no_model():
    workload = Queued(template("3g.40gb", annotations={FALLBACK: "4g.20gb"}), gpus=GPUS).reserve()
    assert spec_of(workload)["affinity"] == requiring([ours("In", "H100")])
    assert QUADS not in counted(workload)


def test_a_cap_names_a_profile_with_a_suffix_as_a_pod_does():
    cap = "nvidia.com/mig-1g.10gb.me"
    queued = Queued(template({"1g.10gb.me": 1, "1g.10gb": 2}), "capped")
    assert counted(queued.reserve(facts=covering("capped", MEM, cap))) == {MEM: 30, cap: 1}


@both_back_ends
@pytest.mark.parametrize("queue", ["plain", ""])
def test_a_queue_that_covers_only_gb_gets_nothing_new(backend, queue):
    queued = Queued(template("3g.40gb"), queue, backend=backend)
    assert queued.reserve() == queued.sent
    of_pod = Queued(template("3g.40gb"), queue, "Pod", backend=backend).reserve()
    assert spec_of(of_pod).get("overhead") == {"das": None, "dra": {MEM: "40"}}[backend]
    assert "affinity" not in spec_of(of_pod)


def test_pod_sets_without_a_charge_are_left_to_kueue():
    sent = workload_for({"head": template(container()), "older": template("4g.40gb")}, "full", stored(make("Job")))
    assert reserve(sent, facts=CLUSTER, gpus=BUDGET) == sent


@both_back_ends
@every_source
@pytest.mark.parametrize("queues", [("plain", "full"), ("full", "missing"), ("full", "plain", "small")])
def test_after_changes_of_queue_it_is_as_if_it_had_been_sent_to_the_last(backend, kind, queues):
    first, last = (Queued(template("4g.40gb"), queues[i], kind, backend=backend, gpus=GPUS) for i in (0, -1))
    workload = first.reserve()
    for queue in queues[1:]:
        workload = first.move(workload, queue)
    assert workload == last.reserve()


def test_a_spec_that_kueue_writes_anew_does_not_keep_the_old_claims():
    before, after = (Queued(template(p), kind="Pod", backend="dra") for p in ("4g.40gb", "1g.10gb"))
    old = before.reserve()
    assert counted(reserve(clone(old | {"spec": after.sent["spec"]}), old, **after.how)) == {MEM: 10, COMPUTE: 1}


@pytest.mark.parametrize("note", [None, "", "[", '{"main": [[["9g", 1]]]}', '{"main": [[]]}'])
def test_claims_that_were_priced_with_no_usable_note_keep_their_price(note):
    queued = Queued(template("4g.40gb"), "plain", "Pod", backend="dra")
    workload = queued.reserve()
    del spec_of(workload)["resourceClaims"]  # as 0.1.0 stored it
    workload["metadata"]["annotations"] = {} if note is None else {"slicetoll.io/reservation": note}
    assert counted(queued.move(workload, "full")) == {MEM: 40}


@both_back_ends
def test_a_workers_copy_and_a_workload_with_quota_are_left_alone(backend):
    queued = Queued(template("3g.40gb"), backend=backend, gpus=GPUS)
    assert judge(queued.sent, **queued.how).patch
    assert not judge(queued.sent, queued.sent | {"status": {"admission": {"clusterQueue": "full"}}}, **queued.how).patch
    queued.sent["metadata"]["labels"] = {"kueue.x-k8s.io/multikueue-origin": "manager"}
    assert not judge(queued.sent, **queued.how).patch


ZONE = {"key": "zone", "operator": "In", "values": ["a"]}
BY_NAME = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}
ONLY_H100 = ours("In", "H100")


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (requiring([ZONE]), requiring([ZONE, ONLY_H100])),
        (requiring([ZONE], BY_NAME), requiring([ZONE, ONLY_H100], BY_NAME | {"matchExpressions": [ONLY_H100]})),
        (requiring([product("In", "H100")]), requiring([product("In", "H100"), ONLY_H100])),
        (requiring([product("In", "A100", "H100")]), requiring([product("In", "A100", "H100"), ONLY_H100])),
        (requiring([product("NotIn", "T4")]), requiring([product("NotIn", "T4"), ONLY_H100])),
        ({"podAntiAffinity": {}}, {"podAntiAffinity": {}} | requiring([ONLY_H100])),
    ],
)
def test_each_of_the_users_own_terms_is_narrowed(own, expected):
    assert spec_of(Queued(template("3g.40gb", affinity=own), gpus=GPUS).reserve())["affinity"] == expected


def test_the_node_label_is_a_setting():
    workload = Queued(template("3g.40gb"), gpus=GPUS | {"nodeLabel": "example.com/card"}).reserve()
    assert spec_of(workload)["affinity"] == requiring([ONLY_H100 | {"key": "example.com/card"}])


def test_an_older_job_that_no_model_can_serve_is_kept_off_them_all():
    workload = Queued(template("2g.18gb")).reserve(gpus=GPUS)
    assert spec_of(workload)["affinity"] == requiring([ours("NotIn", "A100", "H100")])


@both_back_ends
def test_the_runtime_class_overhead_is_kept_beside_ours(backend):
    queued = Queued(template("1g.10gb", runtimeClassName="kata"), backend=backend)
    workload = queued.reserve()
    assert spec_of(workload)["overhead"] == {"cpu": "250m", COMPUTE: "1"}
    assert spec_of(queued.move(workload, "plain"))["overhead"] == {"cpu": "250m"}


def test_an_amount_that_kueue_spells_otherwise_is_no_change():
    queued = Queued(template({WHOLE: 25}), "small", gpus=BUDGET)
    workload = queued.reserve()
    assert spec_of(workload)["overhead"][MEM] == "1000"
    spec_of(workload)["overhead"][MEM] = "1k"
    assert not judge(workload, workload, **queued.how).patch


def test_a_stateful_set_that_was_just_replaced_does_not_lend_its_record():
    queued = Queued(template("3g.40gb"), kind="StatefulSet")
    queued.owner["metadata"]["uid"] = "another"
    assert "replaced by another of the same name" in refusal(queued.sent, **queued.how)


def test_pods_without_devices_are_read_from_the_owners_role_by_role():
    role = "kueue.x-k8s.io/role-hash"
    members = enumerate([("aa", "3g.40gb"), ("aa", "3g.40gb"), ("bb", "4g.40gb")])
    pods = [stored(make("Pod", template(p), name=f"p{i}", annotations={role: r})) for i, (r, p) in members]
    for pod in pods:  # as slicetoll 0.1.0 stored them
        pod["spec"]["containers"][0]["resources"] = {"limits": {MEM: "40"}, "requests": {MEM: "40"}}
    how = {"facts": CLUSTER + pods}
    group = reserve(
        workload_for({"aa": {"spec": pods[0]["spec"]}, "bb": {"spec": pods[2]["spec"]}}, "full", *pods), **how
    )
    assert [counted(group, index)[COMPUTE] for index in (0, 1)] == [3, 4]
    assert counted(reserve(workload_for({"main": {"spec": pods[2]["spec"]}}, "full", pods[2]), **how))[COMPUTE] == 4


@both_back_ends
@pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet"])
def test_a_record_copied_into_the_environment_does_not_lower_the_counts(backend, kind):
    env = pods_of(admit(make("TrainJob", template("3g.40gb"))))[0]["spec"]["containers"][0]["env"]
    pod = template(container("4g.40gb", "node", env=env))
    assert counted(Queued(pod, kind=kind, backend=backend).reserve())[CAP] == 1


@both_back_ends
@pytest.mark.parametrize(
    ("queue", "spec", "counts"),
    [
        ("whole", {"nodeSelector": {PRODUCT: "A100"}}, {MEM: 80, COMPUTE: 14, PAIRS: 6, QUADS: 2}),
        ("whole", {"affinity": requiring([product("NotIn", "H100")])}, {MEM: 80, COMPUTE: 14, PAIRS: 6, QUADS: 2}),
        ("whole", {"nodeSelector": {PRODUCT: "T4"}}, {}),
        ("small", {}, {MEM: 80, COMPUTE: 14}),
        ("plain", {}, {MEM: 160}),
        ("no-slices", {}, {}),
    ],
)
def test_whole_gpus_count_as_the_largest_card_that_they_could_get(backend, queue, spec, counts):
    pod = template({WHOLE: 2}, initContainers=[container({WHOLE: 1}, "warm")], **spec)
    queued = Queued(pod, queue, backend=backend, gpus=BUDGET)
    assert not queued.owner.decision.patch
    workload = queued.reserve()
    assert counted(workload) == counts
    assert spec_of(workload).get("affinity") == spec.get("affinity")
    assert counted(queued.move(workload, "no-slices")) == {}
    assert queued.reserve(gpus=GPUS | {"chargeWhole": False}) == queued.sent


@both_back_ends
@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_a_whole_gpu_beside_a_slice_is_of_the_slices_model(backend, kind):
    queued = Queued(template({WHOLE: 1, "1g.5gb": 1}), "whole", kind, backend=backend, gpus=BUDGET)
    assert counted(queued.reserve()) == {MEM: 45, COMPUTE: 8, PAIRS: 3, QUADS: 1}


@both_back_ends
@pytest.mark.parametrize("kind", ["Job", "Pod", "RayCluster"])
@pytest.mark.parametrize(
    ("pod", "told"),
    [
        (template("2g.18gb"), "has 2g.18gb; ask for a profile that exists; the nearest to 2g.18gb are 2g.20gb (H100)"),
        (template("1c.3g.40gb"), "the nearest to 1c.3g.40gb are 3g.40gb (H100)"),
        (template("1g.5gb", container("3g.40gb", "b")), "slices of different GPU models"),
        (template("3g.40gb", nodeSelector={PRODUCT: "A100"}), "rules out every GPU model that has its slices: H100"),
        (template("3g.40gb", affinity=requiring([product("NotIn", "H100")])), "nearest to 3g.40gb are 7g.40gb (A100)"),
    ],
)
def test_a_pod_that_no_model_can_serve_is_refused_with_the_nearest_profiles(backend, kind, pod, told):
    assert told in refusal(make(kind, pod), backend=backend, gpus=GPUS)
    assert judge(make(kind, pod), backend=backend).allowed


def test_only_allowed_profiles_are_suggested():
    told = refusal(make("Job", template("2g.18gb")), gpus=GPUS, allowedProfiles=["2g.18gb", "3g.40gb"])
    assert told.endswith("are 3g.40gb (H100) (NoModel)")
