import pytest

from admission.diagnosis.checks import workers
from tests.support.doctor import A100, H100, MODELS, flavor, only, passes, queues, target
from tests.support.workloads import MEM

COMPUTE = "slicetoll.io/compute"
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}


def manager(*covered, **settings):
    return target(*queues(covered=(MEM, *covered), dispatches=True), **settings)


def worker(*covered, model=None, **settings):
    return target(*queues(covered=(MEM, *covered)), flavor("any", model), **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "audit"},
        {"backend": "dra"},
        {"quotaResource": "example.com/gb"},
        {"chargeDeployments": "pods"},
        {"kinds": [TRAINER]},
        {"das": {"schedulerName": "other", "runtimeClassName": ""}},
        {"backend": "dra", "dra": {"deviceClassName": "a.example.com", "driver": "b.example.com"}},
    ],
    ids=str,
)
def test_the_lines_that_are_given_make_a_worker_agree(settings):
    finding = only("FAULT", workers.settings(manager(**settings), worker()))
    assert worker(**finding.snippet).settings == manager(**settings).settings
    assert passes(workers.settings(manager(**settings), worker(**finding.snippet)))


def test_settings_that_change_no_copy_may_differ():
    own = {"gpus": {"models": MODELS}, "unqueued": "deny", "dra": {"driver": "unused.example.com"}}
    assert passes(workers.settings(manager(), worker(**own)))


def test_a_workers_queue_covers_what_the_manager_counts_and_no_more():
    assert passes(workers.queues(manager(COMPUTE), worker(COMPUTE)))
    assert only("FAULT", workers.queues(manager(COMPUTE), worker())).snippet == {"coveredResources": [COMPUTE]}
    ignoring = {"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}
    assert passes(workers.queues(manager(COMPUTE), worker(kueue=ignoring)))
    assert "pass uncounted" in only("WARNING", workers.queues(manager(), worker(COMPUTE))).cause


def test_a_worker_needs_the_managers_local_queue_in_a_namespace_that_it_reviews():
    assert "no such LocalQueue" in only("FAULT", workers.queues(manager(), target(*queues("other")))).details[0]
    assert "leave out" in only("FAULT", workers.queues(manager(), worker(exemptNamespaces=["default"]))).details[0]


def test_an_integration_that_the_worker_lacks_is_named():
    finding = only("WARNING", workers.integrations(manager(), worker(kueue={"integrations": None})))
    assert finding.snippet == {"integrations": {"frameworks": ["batch/job", "pod", "deployment"]}}


def test_profiles_that_a_worker_would_refuse_are_listed():
    strict = worker(allowedProfiles=["1g.10gb"])
    assert only("FAULT", workers.profiles(manager(), strict)).snippet == {"allowedProfiles": ["1g.10gb"]}
    finding = only("FAULT", workers.profiles(manager(allowedProfiles=["1g.10gb", "7g.80gb"]), strict))
    assert finding.details == ["7g.80gb"]
    assert passes(workers.profiles(manager(**finding.snippet), strict))
    assert passes(workers.profiles(manager(), worker()))


def test_models_may_differ_where_the_workers_flavors_name_theirs():
    both, a100 = manager(gpus={"models": MODELS}), {"gpus": {"models": {A100: "a100-40gb"}}}
    assert "7g.80gb" in only("FAULT", workers.profiles(both, worker(**a100))).details
    labelled = worker(model=A100, **a100)
    assert passes(workers.profiles(both, labelled))
    assert "7g.80gb" in only("FAULT", workers.unserved(both, {"a": labelled})).details
    assert not [*workers.unserved(both, {"a": labelled, "h": worker(model=H100)})]
