"""The invariants, over every kind. `judge` checks on each call that the patch applies to Object alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support import strategies, writers
from tests.support.admit import ANY_SEARCH, admit, alternatives, applied, claim_templates, clone, judge, stands_for
from tests.support.queues import CLUSTER
from tests.support.strategies import configurations, quick, templates
from tests.support.workloads import (
    CASES,
    MEM,
    PROFILES,
    QUEUE,
    WORKLOADS,
    annotations_of,
    child_pod,
    kueue_charge,
    make,
    pods_of,
)

OURS = {
    *(MEM, PROFILES, "slicetoll.io/request", "schedulerName", "runtimeClassName"),
    *("resourceClaims", "claims", "num-gpus", "numProcPerNode", "gpu"),
    *("slicetoll.io/packed", "podAffinity"),
}

RESTORED = ("PyTorchJob", "MPIJob", "RayCluster", "RayJob", "RayService", "SparkApplication")
"""Kinds whose request can change, and whose annotations Kueue restores."""


def not_ours(value):
    if isinstance(value, list):
        return [
            not_ours(item) for item in value if not (isinstance(item, dict) and item.get("name") == "SLICETOLL_REQUEST")
        ]
    if isinstance(value, dict):
        kept = {k: not_ours(v) for k, v in value.items() if k not in OURS and "mig" not in k}
        return {k: v for k, v in kept.items() if v not in ({}, [])}
    return value


def kueue_defaults(obj):
    """Kueue's own webhook, as far as it touches what we read."""
    obj = clone(obj)
    obj["metadata"]["labels"].setdefault(QUEUE, "default")
    if obj["kind"] == "Pod":
        obj["metadata"]["labels"]["kueue.x-k8s.io/managed"] = "true"
        obj["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    else:
        obj["spec"]["suspend"] = True
    return obj


@pytest.mark.parametrize("kind", CASES)
class TestEveryKind:
    @quick
    @given(pod=templates() | templates(forged=True), how=configurations, queue=st.sampled_from(["queue", None]))
    def test_a_patch_touches_only_what_is_ours_and_a_second_pass_finds_nothing(self, kind, pod, how, queue):
        obj = make(kind, pod, queue)
        if judge(obj, **how).allowed:
            stored = admit(obj, **how)
            assert not_ours(stored) == not_ours(obj)
            assert admit(stored, **how).decision.patch == []
            assert admit(stored, stored, **how).decision.patch == []

    @quick
    @given(pod=templates(), how=configurations, queue=st.sampled_from(["queue", None]))
    def test_the_result_is_the_same_before_and_after_kueues_webhook(self, kind, pod, how, queue):
        obj = make(kind, pod, queue)
        assert admit(kueue_defaults(admit(obj, **how)), **how) == admit(kueue_defaults(obj), **how)

    @quick
    @given(old=templates(), new=templates(), how=configurations)
    def test_an_update_patches_the_new_object_and_takes_nothing_from_the_old(self, kind, old, new, how):
        stored = admit(make(kind, old), **how)
        stored["spec"]["onlyInOld"] = True
        obj = make(kind, new)
        if kind in ("StatefulSet", "LeaderWorkerSet"):  # Kueue would not count a running one again
            stored["spec"]["replicas"] = 0
        if kind != "Pod":
            updated = admit(obj, stored, **how)
            assert not_ours(updated) == not_ours(obj)
            assert list(map(kueue_charge, pods_of(updated))) == list(map(kueue_charge, pods_of(admit(obj, **how))))
            assert admit(updated, stored, **how).decision.patch == []

    @quick
    @given(data=st.data(), how=configurations)
    def test_a_malformed_object_gets_a_decision_whose_patch_applies(self, kind, data, how):
        how = how | {"facts": CLUSTER, "resize": {"autoElastic": True, "onRestart": "deny"}}
        raw = applied(make(kind, data.draw(templates()), "remote"))
        stored = admit(raw, **how)
        for obj in (raw, stored):
            broken = clone(obj)
            holder, key = data.draw(st.sampled_from(list(places(broken))))
            holder[key] = clone(data.draw(strategies.junk))
            for new, old in ((broken, None), (broken, stored), (obj, broken)):
                decision = judge(new, old, **how)
                assert not (decision.refusals and decision.patch)
            assert admit(broken, broken, **how).decision.allowed


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(child)


def gb_of(profile):
    return int(profile.split(".")[1].removesuffix("gb"))


def can_be_given(pod):
    """The most GB that an allocator would hand to an admitted Pod."""
    sizes = {}
    for made, options in zip(claim_templates(pod), alternatives(pod), strict=True):
        worst = max if "firstAvailable" in str(made) else sum
        sizes[made["metadata"]["name"]] = worst(gb_of(profile) * count for profile, count in options)
    total = sum(sizes[stands_for(claim)] for claim in pod["spec"].get("resourceClaims", []))
    entries = [entry.split(":") for entry in annotations_of(pod).get(PROFILES, "").split(",") if entry]
    return total + sum(gb_of(profile) * max(int(count), 0) for profile, count in entries)


def maps_in(value):
    return [(holder, key) for holder, key in places(value) if isinstance(holder, dict)]


class Tenant(RuleBasedStateMachine):
    """Creates a workload, then edits and forges it in any order. Whatever is stored must be fully charged."""

    stored = None

    @initialize(kind=st.sampled_from(list(CASES)), how=configurations)
    def choose(self, kind, how):
        self.kind, self.how = kind, how

    def submit(self, obj, manager=""):
        if judge(obj, self.stored, manager=manager, **self.how).allowed:
            self.stored = admit(obj, self.stored, manager=manager, **self.how)

    @rule(pod=templates() | templates(forged=True), by_apply=st.booleans(), queue=st.sampled_from(["q", "q", None]))
    def write(self, pod, by_apply, queue):
        manifest = make(self.kind, pod, queue)
        self.submit(applied(manifest, self.stored) if by_apply else manifest)

    @precondition(lambda self: self.stored)
    @rule(
        data=st.data(),
        annotations=strategies.forged_annotations,
        resources=strategies.forged_resources,
        manager=st.sampled_from(["", "kubectl-patch"]),
    )
    def forge(self, data, annotations, resources, manager):
        obj = clone(self.stored)
        maps = [(key, holder[key]) for holder, key in places(obj) if key in ("annotations", "limits", "requests")]
        if maps:
            key, target = data.draw(st.sampled_from(maps))
            for name in data.draw(st.sets(st.sampled_from(sorted(target)), max_size=2)) if target else ():
                del target[name]
            target.update(annotations if key == "annotations" else resources)
            self.submit(obj, manager)

    @precondition(lambda self: self.stored)
    @rule(queue=st.sampled_from(["q", None]))
    def relabel(self, queue):
        obj = clone(self.stored)
        obj["metadata"]["labels"] = {QUEUE: queue} if queue else {}
        self.submit(obj)

    @invariant()
    def a_no_op_update_is_allowed_and_changes_nothing(self):
        if self.stored:
            assert admit(self.stored, self.stored, **self.how).decision.patch == []

    @invariant()
    def the_charge_covers_all_that_a_pod_can_be_given(self):
        if not self.stored or QUEUE not in self.stored["metadata"]["labels"]:
            return
        if self.kind == "Pod" and self.how.get("backend") == "dra":
            return  # it has traded its charge for claims: test_dra.py follows it into the Workload
        for pod in pods_of(self.stored):
            if any(key.startswith("nvidia.com/mig-") and int(holder[key]) for holder, key in maps_in(pod["spec"])):
                # Only a template that cannot change joins a queue uncharged, and Kueue sees its slices by name.
                assert any("not charged" in w for w in admit(self.stored, self.stored, **self.how).warnings)
            elif judge(child_pod(pod), **self.how).allowed:
                assert can_be_given(admit(child_pod(pod), **self.how)) <= kueue_charge(pod)


TestTenant = Tenant.TestCase
TestTenant.settings = settings(quick, max_examples=120, stateful_step_count=8)


class Delivery(RuleBasedStateMachine):
    """A user edits a queued workload while others write too. Each Pod gets exactly what the user last asked for."""

    @initialize(kind=st.sampled_from(WORKLOADS), backend=st.sampled_from(["das", "dra"]), pod=templates())
    def create(self, kind, backend, pod):
        self.kind, self.how, self.manifest = kind, {"backend": backend, "dra": ANY_SEARCH}, make(kind, pod)
        self.stored = self.admitted = admit(applied(self.manifest), **self.how)

    @rule(pod=templates(), whole=st.booleans())
    def edit(self, pod, whole):
        manifest = make(self.kind, pod)
        sent = applied(manifest, None if whole else self.stored)
        if judge(sent, self.stored, **self.how).allowed:
            self.manifest, self.stored = manifest, admit(sent, self.stored, **self.how)

    @precondition(lambda self: self.kind in RESTORED)
    @rule()
    def kueue_stops_it_and_admits_it_again(self):
        stopped = admit(writers.stopped_by_kueue(self.stored, self.admitted), self.stored, **self.how)
        self.stored = self.admitted = admit(writers.set_suspend(clone(stopped), False), stopped, **self.how)

    def check(self, create):
        for wanted, pod in zip(pods_of(self.manifest), pods_of(self.stored), strict=True):
            assert writers.delivered(create(child_pod(pod))) == writers.asked(wanted)

    @rule(profile=strategies.profiles)
    def a_limit_range_defaults_zeros(self, profile):
        self.check(
            lambda pod: writers.through_limit_range(pod, {f"nvidia.com/mig-{profile}": "0", MEM: "0"}, **self.how)
        )

    @rule(profile=strategies.profiles)
    def a_runtime_merges_its_own_slice_into_the_charged_containers(self, profile):
        def create(pod):
            for container in writers.containers_of(pod):
                if MEM in (limits := container["resources"].get("limits", {})):
                    limits[f"nvidia.com/mig-{profile}"] = "1"
            return admit(pod, **self.how)

        self.check(create)

    @rule()
    def containers_are_added_after_our_first_pass(self):
        self.check(lambda pod: writers.with_late_containers(pod, **self.how))

    @invariant()
    def nobody_else_writes(self):
        self.check(lambda pod: admit(pod, **self.how))


TestDelivery = Delivery.TestCase
TestDelivery.settings = settings(quick, max_examples=80, stateful_step_count=6)
