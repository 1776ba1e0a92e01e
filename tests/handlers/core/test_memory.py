"""Asking by `slicetoll.io/gpu-memory`."""

import json

import pytest

from tests.support.admit import admit, alternatives, applied, clone, judge, refusal
from tests.support.workloads import (
    CASES,
    FALLBACK,
    NO_GPU,
    QUEUE,
    RECORD,
    annotations_of,
    child_pod,
    container,
    gpu_limits,
    kueue_charge,
    make,
    pods_of,
    summary,
    template,
)
from tests.support.writers import delivered

MEMORY = "slicetoll.io/gpu-memory"
LABEL = "nvidia.com/gpu.product"


def on(*cards, **settings):
    return {"gpus": {"models": {card.upper(): card for card in cards}}} | settings


BOTH = ("a100-40gb", "h100-80gb")


def chosen(memory, how, **spec):
    pod = admit(make("Pod", template({MEMORY: memory}, **spec)), **how)
    return [name for name, _ in alternatives(pod)[0]] if pod.decision.prerequisites else [*delivered(pod)["main"]]


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize("kind", CASES)
def test_every_kind_gets_the_slice_and_keeps_it_when_applied_again_under_other_settings(kind, backend):
    manifest = make(kind, template({MEMORY: 18 * 2**30}))
    first = on(*BOTH, backend=backend) | {"chargeDeployments": "template"}
    stored = admit(applied(manifest), **first)
    assert judge(stored, **first).patch == []
    for how in (on(*BOTH, backend=backend), on("h200-141gb", backend=backend), {"backend": backend}):
        again = admit(applied(manifest, stored), stored, **how)
        assert (again, again.warnings) == (stored, [])
        for pod in pods_of(stored) if kind != "Pod" else ():
            assert [*delivered(admit(child_pod(pod), **how)).values()] == [{"1g.20gb": 1}]


@pytest.mark.parametrize(
    ("memory", "cards", "profiles"),
    [
        ("18Gi", ["a100-40gb"], ["3g.20gb"]),
        ("18Gi", BOTH, ["1g.20gb", "3g.20gb"]),
        ("4Gi", BOTH, ["1g.5gb", "1g.10gb"]),
        ("10Gi", BOTH, ["1g.20gb", "3g.20gb"]),  # a 10gb slice has less than 10Gi
        ("10G", BOTH, ["1g.10gb"]),
        ("9.62Gi", BOTH, ["1g.10gb"]),
        ("50Gi", BOTH, ["7g.80gb"]),
        ("39.4Gi", ["h100-80gb"], ["3g.40gb"]),
        ("20Gi", ["h100-80gb", "b300-269gb"], ["3g.40gb"]),  # nobody has published the B300's sizes
    ],
)
def test_the_cheapest_profile_with_that_much_is_chosen_and_on_dra_the_other_models_follow(memory, cards, profiles):
    assert chosen(memory, on(*cards, backend="dra")) == profiles
    assert chosen(memory, on(*cards)) == profiles[:1]


def test_the_choice_heeds_the_users_selector_the_allowed_profiles_and_the_other_containers():
    assert chosen("18Gi", on(*BOTH), nodeSelector={LABEL: "A100-40GB"}) == ["3g.20gb"]
    assert chosen("18Gi", on(*BOTH, allowedProfiles=["2g.20gb", "7g.80gb"])) == ["2g.20gb"]
    pod = template({MEMORY: "18Gi"}, container("1g.5gb", "b"))
    assert delivered(admit(make("Pod", pod), **on(*BOTH))) == {"main": {"3g.20gb": 1}, "b": {"1g.5gb": 1}}
    pod = template({MEMORY: "4Gi"}, container({MEMORY: "50Gi"}, "b"))
    assert delivered(admit(make("Pod", pod), **on(*BOTH))) == {"main": {"1g.10gb": 1}, "b": {"7g.80gb": 1}}


def test_a_profile_that_is_too_small_on_another_model_is_chosen_only_where_the_claim_can_check_it():
    cards = "h100-80gb", "a100-80gb"  # the A100's 3g.40gb has only 39.25Gi
    assert chosen("39.4Gi", on(*cards)) == ["7g.80gb"]
    assert chosen("39.4Gi", on(*cards, backend="dra")) == ["3g.40gb", "7g.80gb"]
    for memory, is_checked in (("39.4Gi", True), ("39Gi", False)):
        pod = admit(make("Pod", template({MEMORY: memory})), **on(*cards, backend="dra"))
        assert ("device.capacity" in str(pod.decision.prerequisites)) == is_checked
        assert judge(pod, **on("h100-80gb", backend="dra")).patch == []


def test_on_dra_the_template_holds_the_cheapest_models_charge():
    job = admit(make("Job", template({MEMORY: "18Gi"})), **on("h100-80gb", "h200-141gb", backend="dra"))
    assert kueue_charge(pods_of(job)[0]) == 20


@pytest.mark.parametrize("kind", ["Deployment", "RayCluster"])
def test_it_can_be_changed_swapped_for_a_profile_and_taken_out(kind):
    stored = None
    for slices, wanted in [
        ({MEMORY: "18Gi"}, "1g.20gb:1"),
        ({MEMORY: "30Gi"}, "3g.40gb:1"),
        ("1g.10gb", "1g.10gb:1"),
        ({MEMORY: "4Gi"}, "1g.5gb:1"),
    ]:
        stored = admit(applied(make(kind, template(slices)), stored), stored, **on(*BOTH))
        assert {summary(pod)[1] for pod in pods_of(stored)} == {wanted}
    bare = admit(applied(make(kind, template(None)), stored), stored, **on(*BOTH))
    assert {summary(pod) for pod in pods_of(bare)} == {NO_GPU}


@pytest.mark.parametrize("memory", ["18Gi", "9.5Gi", "512Mi", "10329396347"])
def test_it_comes_back_as_it_was_written_when_the_queue_label_goes(memory):
    stored = admit(make("Deployment", template({MEMORY: memory})), **on(*BOTH))
    unqueued = clone(stored)
    del unqueued["metadata"]["labels"][QUEUE]
    assert gpu_limits(pods_of(admit(unqueued, stored, **on(*BOTH)))[0]) == {MEMORY: memory}


def test_an_unqueued_pod_keeps_its_slice_through_a_second_pass_and_a_second_apply():
    how, manifest = on(*BOTH), make("Pod", template({MEMORY: "18Gi"}), None)
    stored = admit(applied(manifest), **how)
    assert delivered(admit(stored, **how)) == delivered(stored) == {"main": {"1g.20gb": 1}}
    assert admit(applied(manifest, stored), stored, **on("a100-40gb")) == stored


def test_the_record_is_still_version_1_with_one_more_key():
    job = admit(make("Job", template({MEMORY: "18Gi"})), **on(*BOTH, backend="dra"))
    assert json.loads(annotations_of(pods_of(job)[0])[RECORD]) == {
        "v": 1,
        "containers": {"main": {"1g.20gb": 1}},
        "fallbacks": {"main": "3g.20gb"},
        "memory": {"main": "18Gi"},
    }


@pytest.mark.parametrize(
    ("pod", "how", "message"),
    [
        *[
            (
                template({MEMORY: bad}),
                on(*BOTH),
                f"is not an amount of GPU memory; write it with a unit, like {MEMORY}: 18Gi",
            )
            for bad in ("18", "18GB", "-1Gi", "18m", "")
        ],
        (template({MEMORY: "18Gi", "1g.10gb": 1}), on(*BOTH), "asks both for a profile and for"),
        (template({MEMORY: "80Gi"}), on(*BOTH), f"the largest is 7g.80gb, so ask for at most {MEMORY}: 79.25Gi"),
        (template({MEMORY: "1Gi"}), on("b300-269gb"), "no slice here is known to have 1Gi of usable memory"),
        (template({MEMORY: "18Gi"}), {}, "it knows no GPU model here"),
        (template({MEMORY: "18Gi"}, annotations={FALLBACK: "1g.10gb"}), on(*BOTH, backend="dra"), "chosen for it"),
        (template(container(resources={"limits": {MEMORY: "18Gi"}, "requests": {MEMORY: "9Gi"}})), on(*BOTH), "'9Gi'"),
    ],
)
def test_bad_input_is_refused_with_an_example(pod, how, message):
    assert message in refusal(make("Job", pod), **how)


def test_a_new_selector_is_checked_against_the_models_and_chooses_again_if_it_must():
    def pinned(slices, card, stored=None):
        return applied(make("Deployment", template(slices, nodeSelector={LABEL: card})), stored)

    stored = admit(pinned("3g.40gb", "H100-80GB"), **on(*BOTH))
    assert "NoModel" in refusal(pinned("3g.40gb", "A100-40GB", stored), stored, **on(*BOTH))
    stored = admit(pinned({MEMORY: "18Gi"}, "H100-80GB"), **on(*BOTH))
    moved = admit(pinned({MEMORY: "18Gi"}, "A100-40GB", stored), stored, **on(*BOTH))
    assert [summary(pods_of(each)[0])[1] for each in (stored, moved)] == ["1g.20gb:1", "3g.20gb:1"]
    assert judge(moved, stored, **on(*BOTH)).patch == []


def test_another_amount_that_gives_the_same_slice_restarts_nothing():
    stored = admit(make("PyTorchJob", template({MEMORY: "18Gi"})), **on(*BOTH))
    updated = admit(make("PyTorchJob", template({MEMORY: "17Gi"})), stored, **on(*BOTH))
    assert (pods_of(updated)[0]["spec"], updated.warnings) == (pods_of(stored)[0]["spec"], [])
