"""A waiting Workload ends up as one that is submitted now would be."""

import pytest

from tests.support.admit import admit, clone
from tests.support.queues import kueue
from tests.support.reservation import (
    CAP,
    CLUSTER,
    COMPUTE,
    GPUS,
    PAIRS,
    QUADS,
    Queued,
    counted,
    ours,
    product,
    requiring,
    reserve,
    spec_of,
    workload_for,
)
from tests.support.workloads import MEM, pods_of, template

A100, H100 = ({"models": {name: card}} for name, card in GPUS["models"].items())
PINNED = requiring([product("In", "A100")])


@pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet"])
@pytest.mark.parametrize("own", [{}, {"affinity": PINNED}, {"affinity": {"podAntiAffinity": {}}}], ids=str)
@pytest.mark.parametrize("now", [GPUS, H100, {}, GPUS | {"nodeLabel": "example.com/card"}], ids=str)
def test_its_models_follow_the_settings(kind, own, now):
    queued = Queued(template("1g.10gb", **own), kind=kind, backend="dra", gpus=A100)
    waiting = queued.reserve()
    assert reserve(waiting, waiting, **queued.how | {"gpus": now}) == queued.reserve(gpus=now)


@pytest.mark.parametrize("kind", ["Job", "Pod", "RayCluster", "AppWrapper"])
@pytest.mark.parametrize(
    ("own", "as_stored"),
    [
        ({}, PINNED),
        ({"affinity": PINNED}, PINNED),
        (
            {"affinity": requiring([product("NotIn", "T4")])},
            requiring([product("NotIn", "T4"), product("In", "A100")]),
        ),
    ],
    ids=["none", "the same as ours", "another"],
)
def test_what_the_second_release_wrote_is_told_from_the_users_own(kind, own, as_stored):
    queued = Queued(template("1g.10gb", **own), kind=kind, gpus=GPUS)
    queued.sent = workload_for({"main": pods_of(queued.owner)[0]}, "full", queued.owner)
    waiting = queued.reserve()
    spec_of(waiting)["affinity"] = as_stored
    assert reserve(waiting, waiting, gpus=GPUS, facts=[*CLUSTER, queued.owner]) == queued.reserve()


@pytest.mark.parametrize("kind", ["TrainJob", "Job"], ids=["it is in the runtime", "the owner is gone"])
def test_an_unmarked_expression_stays_where_nothing_tells_whose_it_is(kind):
    queued = Queued(template("1g.10gb"), kind=kind, gpus=GPUS)
    waiting = workload_for({"node": clone(pods_of(queued.owner)[0])}, "full", queued.owner)
    spec_of(waiting)["affinity"] = PINNED
    after = reserve(waiting, waiting, gpus=GPUS, facts=[*CLUSTER, *[queued.owner] * (kind == "TrainJob")])
    assert spec_of(after)["affinity"] == requiring([product("In", "A100"), ours("In", "A100", "H100")])


def test_an_expression_that_kueue_has_just_copied_from_the_job_is_the_users():
    before, after = (Queued(template("1g.10gb", **own), gpus=GPUS) for own in ({}, {"affinity": PINNED}))
    outdated = [*CLUSTER, before.owner]
    assert reserve(after.sent, before.reserve(), gpus=GPUS, facts=outdated) == after.reserve()


@pytest.mark.parametrize("is_running", [True, False])
def test_an_elastic_job_grows_in_the_resources_with_which_it_was_admitted(is_running):
    queued = Queued(template("3g.40gb"))
    queued.sent["metadata"]["annotations"] = {"kueue.x-k8s.io/workload-slice-replacement-for": "default/first"}
    status = {
        "admission": {"podSetAssignments": [{"name": "main", "flavors": {MEM: "any", COMPUTE: "any"}}]},
        "conditions": [{"type": "Finished", "status": str(not is_running)}],
    }
    grown = queued.reserve(facts=[*CLUSTER, kueue("Workload", "first") | {"status": status}])
    assert counted(grown) == ({MEM: 40, COMPUTE: 3} if is_running else counted(queued.reserve()))
    assert len(counted(queued.reserve())) == 3


@pytest.mark.parametrize(
    "facts",
    [[], [kueue("LocalQueue", "full", clusterQueue="new"), kueue("ClusterQueue", "new")]],
    ids=["none", "empty"],
)
def test_a_workload_is_held_from_the_start_until_its_queue_has_quota_and_any_write_then_ends_that(facts):
    queued = Queued(template("3g.40gb"))
    early = queued.reserve(facts=facts)
    assert counted(early)["slicetoll.io/awaits-queue"] == 1
    assert reserve(early, early, **queued.how) == queued.reserve()


def test_one_that_comes_before_its_queue_is_counted_in_full_for_a_kueue_that_ignores_the_hold():
    queued = Queued(template("4g.40gb"))
    in_full = {MEM: 40, COMPUTE: 4, PAIRS: 2, QUADS: 1, CAP: 1}
    assert counted(queued.reserve()) == in_full
    assert counted(queued.reserve(facts=[])) == in_full | {"slicetoll.io/awaits-queue": 1}


@pytest.mark.parametrize("kind", ["Pod", "StatefulSet"])
def test_a_hold_ends_in_audit_mode_too(kind):
    queued = Queued(template("3g.40gb"), kind=kind)
    waiting = admit(queued.sent, queued.sent, manager="slicetoll", facts=[queued.owner])
    assert admit(waiting, waiting, mode="audit", **queued.how)["spec"] == queued.reserve()["spec"] != waiting["spec"]


def limit_range(namespace="default", **limit):
    metadata = {"name": "gpu", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": [limit]}}


@pytest.mark.parametrize("backend", ["das", "dra"])
@pytest.mark.parametrize(
    ("limits", "added"),
    [
        (limit_range(type="Container", defaultRequest={MEM: "0"}), "40"),
        (limit_range(type="Container", defaultRequest={MEM: "10"}), "30"),
        (limit_range(type="Container", defaultRequest={"cpu": "1"}), None),
        (limit_range("elsewhere", type="Container", defaultRequest={MEM: "0"}), None),
    ],
)
def test_spark_pays_in_overhead_what_a_limit_ranges_default_hides_while_that_is_there(backend, limits, added):
    queued = Queued(template("3g.40gb"), kind="SparkApplication", backend=backend)
    pod = pods_of(queued.owner)[0]
    pod["spec"]["containers"][0]["resources"] = {"limits": {MEM: "40"}}
    queued.sent = workload_for({"driver": pod}, "full", queued.owner)
    waiting = queued.reserve(facts=[*CLUSTER, limits])
    assert (spec_of(waiting)["overhead"].get(MEM), counted(waiting)[COMPUTE]) == (added, 3)
    assert reserve(waiting, waiting, **queued.how)["spec"] == queued.reserve()["spec"]


@pytest.mark.parametrize("kind", ["Job", "StatefulSet"])
def test_a_charge_that_is_requested_is_not_counted_twice_under_a_limit_range(kind):
    queued = Queued(template("3g.40gb"), kind=kind)
    zero = limit_range(type="Container", defaultRequest={MEM: "0"})
    assert counted(queued.reserve(facts=[*queued.how["facts"], zero]))[MEM] == 40
