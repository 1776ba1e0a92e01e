import pytest

from e2e.harness import ApiError, eventually, install_crds, schemaless_crd
from e2e.harness.server import unregistered
from tests.support.queues import FIELDS, holder
from tests.support.queues import kueue as kueue_object
from tests.support.workloads import MULTIKUEUE, QUEUE, make, on_das, summary, template

pytestmark = pytest.mark.usefixtures("webhook")


@pytest.fixture
def remote(cluster, namespace, make_queue):
    """The ClusterQueue behind the LocalQueue "remote". The LocalQueue "queue" is an ordinary one."""
    with cluster.temporary(kueue_object("AdmissionCheck", namespace, controllerName=MULTIKUEUE)):
        make_queue(80)
        yield make_queue(80, "remote", admissionChecksStrategy={"admissionChecks": [{"name": namespace}]})


def test_every_kind_in_a_queue_made_a_moment_ago_is_handed_to_multikueue(cluster, namespace, remote):
    for kind, (path, _) in FIELDS.items():
        stored = {
            q: cluster.create(make(kind, template(None), q), namespace, dry_run=True) for q in ("remote", "queue")
        }
        assert [q for q in stored if holder(stored[q], path).get("managedBy") == MULTIKUEUE] == ["remote"], kind


@pytest.mark.local  # Kueue's own webhook would take it for the other version
def test_the_mpi_job_that_multikueue_cannot_dispatch_is_not_handed_over(cluster, namespace, remote):
    assert "runPolicy" not in cluster.create(make("MPIJob-v1", queue="remote"), namespace, dry_run=True)["spec"]


def test_a_held_queue_counts_and_a_changed_queue_is_followed(cluster, namespace, remote):
    def managed_by():
        return cluster.create(make("Job", queue="remote"), namespace, dry_run=True)["spec"].get("managedBy")

    cluster.patch(cluster.get("LocalQueue", "remote", namespace), {"spec": {"stopPolicy": "Hold"}})
    assert managed_by() == MULTIKUEUE
    cluster.patch(remote, {"spec": {"admissionChecksStrategy": None}})
    eventually(lambda: managed_by() is None)


def test_a_missing_queue_gives_a_warning(cluster, namespace):
    job = cluster.create(make("Job", queue="typo"), namespace, dry_run=True)
    assert "managedBy" not in job["spec"]
    assert "LocalQueue 'typo' does not exist" in job.warnings[0]


@pytest.mark.parametrize(("start", "end"), [("remote", "queue"), ("queue", "remote")])
def test_a_move_against_managed_by_is_refused(cluster, namespace, remote, start, end):
    job = cluster.create(make("Job", template("7g.40gb"), start, suspend=True, parallelism=3), namespace)
    with pytest.raises(ApiError, match="QueueMove"):
        cluster.patch(job, {"metadata": {"labels": {QUEUE: end}}})


def test_an_in_house_kind_is_charged_and_handed_over(cluster, namespace, remote, slicetoll):
    install_crds(cluster, schemaless_crd("example.com", "Trainer"))
    head = {"apiVersion": "example.com/v1", "kind": "Trainer"}
    field = {"path": "spec.managedBy", "native": "example.com/operator"}
    spec = {"managedBy": "example.com/operator", "workers": [{"template": template()}]}
    with slicetoll(
        {"kinds": [head | {"plural": "trainers", "templates": ["spec.workers.*.template"], "managedBy": field}]}
    ):
        stored = cluster.create(make("Job", queue="remote") | head | {"spec": spec}, namespace)["spec"]
    assert (stored["managedBy"], summary(stored["workers"][0]["template"])) == (MULTIKUEUE, on_das(5, "1g.5gb:1"))


@pytest.mark.local
def test_we_agree_with_kueue_and_add_the_held_queue(cluster, namespace, kueue, remote):
    def handed_over(queue):
        stored = {kind: cluster.create(make(kind, template(None), queue), namespace, dry_run=True) for kind in FIELDS}
        return {kind for kind, obj in stored.items() if holder(obj, FIELDS[kind][0]).get("managedBy") == MULTIKUEUE}

    assert (handed_over("remote"), handed_over("queue")) == (set(FIELDS), set())
    with unregistered(cluster):
        eventually(lambda: (handed_over("remote"), handed_over("queue")) == (set(FIELDS), set()))
        cluster.patch(cluster.get("LocalQueue", "remote", namespace), {"spec": {"stopPolicy": "Hold"}})
        eventually(lambda: handed_over("remote") == set())
    assert handed_over("remote") == set(FIELDS)
