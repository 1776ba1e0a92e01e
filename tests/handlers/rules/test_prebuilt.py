"""A Workload that a user builds must hold what its job does once that is charged."""

import pytest

from tests.support.admit import admit, judge, refusal
from tests.support.reservation import CLUSTER, COMPUTE, GPUS, counted, spec_of, workload_for
from tests.support.workloads import FALLBACK, MEM, make, pods_of, template


def naming(kind, pod, **how):
    job = make(kind, pod, **how)
    job["metadata"]["labels"]["kueue.x-k8s.io/prebuilt-workload-name"] = "w"
    return job


def prebuilt(pod, **settings):
    return admit(workload_for({"main": pod}, "full"), facts=CLUSTER, **settings)


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_it_is_charged_as_its_job_is(backend):
    pod = template("3g.40gb", annotations={FALLBACK: "7g.80gb"})
    workload = prebuilt(pod, backend=backend)
    job = admit(naming("Job", pod), facts=[*CLUSTER, workload], backend=backend)
    assert spec_of(workload)["containers"] == pods_of(job)[0]["spec"]["containers"]
    assert counted(workload)[COMPUTE] == {"das": 3, "dra": 7}[backend]
    assert judge(workload, workload, facts=CLUSTER, backend=backend).patch == []


@pytest.mark.parametrize(
    ("job", "backend", "remedy"),
    [
        (naming("Job", template("7g.80gb")), "das", f'"{MEM}":80'),
        (naming("Job", template("3g.40gb"), annotations={FALLBACK: "7g.80gb"}), "dra", f'"{MEM}":80'),
        (naming("Pod", template("3g.40gb")), "das", '"mig.das.com/3g.40gb":1'),
        (naming("Pod", template("3g.40gb")), "dra", '"slicetoll-main":"slicetoll-for-'),
    ],
)
def test_a_job_that_would_be_out_of_sync_is_refused_with_what_the_workload_must_hold(job, backend, remedy):
    told = refusal(job, facts=[*CLUSTER, prebuilt(template("3g.40gb"), backend=backend)], backend=backend)
    assert "would finish it as out of sync" in told
    assert remedy in told


def test_a_job_that_comes_first_is_warned():
    assert "prebuilt Workload 'w' does not exist" in admit(naming("Job", template()), facts=CLUSTER).warnings[0]


@pytest.mark.parametrize("status", [{}, {"admission": {"clusterQueue": "full"}}], ids=["waiting", "admitted"])
def test_its_manifest_can_be_applied_again_once_the_job_owns_it(status):
    manifest = workload_for({"main": template("3g.40gb")}, "full")
    stored = admit(manifest, facts=CLUSTER, gpus=GPUS) | {"status": status}
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "test", "controller": True}
    stored["metadata"]["ownerReferences"] = [owner]
    assert admit(stored | {"spec": manifest["spec"]}, stored, facts=CLUSTER, gpus=GPUS) == stored
