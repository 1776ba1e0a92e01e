"""Each kind's life under its own operator, Kueue and kube-scheduler, on both back ends."""

import time
from contextlib import contextmanager

import pytest

from e2e.harness import eventually
from e2e.harness.gpus import MODELS
from e2e.harness.kueue import API
from e2e.harness.operators import operators
from e2e.operators.jobs import IN_PLACE, JOBS, RESTARTS, kinds, manifest
from tests.support.workloads import make, template

URGENT = {"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": "urgent"}, "value": 100}
SMALL, LARGER = "1g.10gb", "2g.20gb"


@pytest.fixture(scope="module")
def start(cluster):
    with cluster.temporary(URGENT), operators(cluster) as start:
        yield start


@pytest.fixture(scope="module", params=["das", "dra"])
def server(request, slicetoll):
    with slicetoll({"backend": request.param, "gpus": {"models": MODELS}}) as server:
        yield server


@pytest.fixture
def job(kind, start, server):
    for program in JOBS[kind].programs:
        start(program)
    return JOBS[kind]


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def runs(team, job, profile, workers):
    return uids(team.runs(profile, workers, job.others + workers * job.leaders))


def wait_until_nothing_is_rewritten(team, server):
    """An operator that undid our patch, or we its write, would keep sending us reviews and never pass this."""

    def is_still():
        before = server.metric("slicetoll_admission_requests_total"), uids(team.pods())
        time.sleep(2.5)  # longer than KubeRay waits between two passes
        return before == (server.metric("slicetoll_admission_requests_total"), uids(team.pods()))

    eventually(is_still, timeout=20)


@contextmanager
def preempted(team):
    urgent = make("Job", template("7g.80gb"), name="urgent")
    urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "urgent"
    urgent = team.cluster.create(urgent, team.namespace)
    team.runs("7g.80gb", 2)  # both cards, whole
    yield
    team.cluster.delete(urgent)


@pytest.mark.parametrize("kind", kinds(*JOBS))
def test_a_job_runs_on_its_slices_through_a_preemption_and_every_edit(team, server, kind, job):
    team.apply(manifest(kind, SMALL, 3))
    first = runs(team, job, SMALL, 3)
    if job.applies_again:
        team.apply(manifest(kind, SMALL, 3))
    wait_until_nothing_is_rewritten(team, server)
    assert runs(team, job, SMALL, 3) == first

    with preempted(team):
        if not job.edited_running:
            team.apply(manifest(kind, LARGER, 2))
    if not job.edited_running:
        runs(team, job, LARGER, 2)
        return
    assert not runs(team, job, SMALL, 3) & first

    profile = SMALL if job.refuses_slice else LARGER
    if job.refuses_slice:
        with pytest.raises(AssertionError, match=job.refuses_slice):
            team.apply(manifest(kind, LARGER, 3))
    else:
        team.apply(manifest(kind, LARGER, 3))
    before = runs(team, job, profile, 3)

    if job.scale_down in (RESTARTS, IN_PLACE):
        team.apply(manifest(kind, profile, 2))
        after = runs(team, job, profile, 2)
        assert after < before if job.scale_down == IN_PLACE else not after & before
    else:
        with pytest.raises(AssertionError, match=job.scale_down):
            team.apply(manifest(kind, profile, 2))


@pytest.mark.parametrize("kind", kinds("PyTorchJob", "RayCluster", "RayService"))
def test_a_running_job_gains_a_slice_trades_it_for_one_of_equal_charge_and_gives_it_up(team, kind, job):
    for profile in (None, "3g.40gb", "4g.40gb", None):
        team.apply(manifest(kind, profile, 2))
        team.runs(profile, 2, job.others)


@pytest.mark.parametrize("kind", kinds(*(kind for kind, job in JOBS.items() if not job.applies_again)))
def test_a_manifest_that_cannot_be_applied_again_fares_no_better_without_a_slice(team, kind, job):
    team.apply(manifest(kind, None, 1))
    team.runs(None, 1, job.others)
    with pytest.raises(AssertionError, match="immutable"):
        team.apply(manifest(kind, None, 1))


@pytest.mark.parametrize("kind", kinds("RayJob"))
def test_the_quota_follows_rays_autoscaler(team, server, kind, job):
    """The autoscaler runs in the head's Pod, so the test makes its writes to the job's RayCluster."""
    autoscaling = manifest(kind, SMALL, 3, elastic=True)
    autoscaling["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"] = True
    team.apply(autoscaling)
    pods = team.runs(SMALL, 3, job.others)
    idle = next(pod for pod in pods if team.slices_of(pod))
    (cluster,) = team.cluster.list("RayCluster", team.namespace)
    for replicas, names in ((2, [idle["metadata"]["name"]]), (4, [])):
        edits = {"replicas": replicas, "scaleStrategy": {"workersToDelete": names}}
        patch = [{"op": "add", "path": f"/spec/workerGroupSpecs/0/{k}", "value": v} for k, v in edits.items()]
        team.cluster.patch(cluster, patch)
        assert runs(team, job, SMALL, replicas) & uids(pods) == uids(pods) - uids([idle])


@pytest.mark.parametrize("kind", kinds("RayCluster"))
def test_an_elastic_job_shrinks_and_grows_with_no_restart(team, server, kind, job):
    team.apply(manifest(kind, SMALL, 3, elastic=True))
    first = runs(team, job, SMALL, 3)
    team.apply(manifest(kind, SMALL, 2, elastic=True))
    kept = runs(team, job, SMALL, 2)
    team.apply(manifest(kind, SMALL, 4, elastic=True))
    assert kept < first
    assert kept < runs(team, job, SMALL, 4)
    wait_until_nothing_is_rewritten(team, server)
