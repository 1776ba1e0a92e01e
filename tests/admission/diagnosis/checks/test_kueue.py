import pytest

from admission.diagnosis.checks import kueue
from handlers.gpu.cards import CARDS
from tests.support.admit import admit
from tests.support.doctor import das_node, only, passes, queues, stored, target, thing
from tests.support.workloads import CASES, MEM, QUEUE, container, make, template

NOTHING_EXCLUDED = {"resources": {}}
DEVICES = [profile.das_resource for profile in CARDS["h100-80gb"].profiles]


def namespace(name, **labels):
    return thing("v1", "Namespace", name, labels=labels)


def all_but(*names):
    return {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [*names]}]}


def test_the_prefix_to_exclude_is_added_to_those_that_kueue_has():
    cluster = target(*queues(), das_node(), kueue={"resources": {"excludeResourcePrefixes": ["example.com/"]}})
    finding = only("FAULT", kueue.devices(cluster))
    assert finding.snippet == {"resources": {"excludeResourcePrefixes": ["example.com/", "mig.das.com/"]}}
    assert "ConfigMap kueue-system/kueue-manager-config" in finding.remedy
    assert passes(kueue.devices(target(*queues(), das_node(), kueue=finding.snippet)))


@pytest.mark.parametrize(
    ("configuration", "gates"),
    [
        ({"resources": {"excludeResourcePrefixes": ["mig."]}}, False),
        ({"resources": {"excludeResourcePrefixes": ["mig.das.com/1g"]}}, True),
        ({"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}, False),
        ({"resources": {"quotaCheckStrategy": "BlockUndeclared"}}, True),
        (
            {"resources": {"quotaCheckStrategy": "IgnoreUndeclared"}, "featureGates": {"QuotaCheckStrategy": False}},
            True,
        ),
        ({"resources": {"transformations": [{"input": name, "strategy": "Replace"} for name in DEVICES]}}, False),
        ({"resources": {"transformations": [{"input": name} for name in DEVICES]}}, True),
        ({"resources": None, "integrations": None}, False),  # Jobs alone, by default
        ({"resources": None, "integrations": {"frameworks": ["deployment"]}}, True),
    ],
)
def test_whether_kueue_gates_pods_for_their_devices(configuration, gates):
    assert passes(kueue.devices(target(*queues(), das_node(), kueue=configuration))) != gates


def test_a_queue_must_cover_the_device_of_every_profile_that_can_be_asked_for():
    def judged(covered, **settings):
        objects = *queues(covered=(MEM, *covered)), das_node()
        return kueue.devices(target(*objects, kueue=NOTHING_EXCLUDED, **settings))

    assert passes(judged(DEVICES))
    assert only("FAULT", judged(DEVICES[:-1])).details == ["ClusterQueue queue does not cover mig.das.com/7g.80gb"]
    assert passes(judged(["mig.das.com/1g.10gb"], allowedProfiles=["1g.10gb"]))


def test_on_openshift_the_devices_go_into_the_queue():
    cluster = target(*queues(), das_node(), kueue=NOTHING_EXCLUDED, by_operator=True)
    assert only("FAULT", kueue.devices(cluster)).snippet["coveredResources"] == sorted(DEVICES)


@pytest.mark.parametrize("in_kueue", [True, False])
def test_both_must_manage_jobs_without_a_queue_or_neither(in_kueue):
    key = "manageJobsWithoutQueueName"
    finding = only("FAULT", kueue.scope(target(kueue={key: in_kueue}, **{key: not in_kueue})))
    assert finding.snippet == {key: in_kueue}
    assert passes(kueue.scope(target(kueue={key: in_kueue}, **finding.snippet)))


@pytest.mark.parametrize(
    ("selector", "named"),
    [
        (all_but("kube-system", "not-made-yet"), "not-made-yet"),
        ({"matchLabels": {"gpu": "true"}}, "web and any new namespace"),
    ],
)
def test_namespaces_that_kueue_leaves_out_are_named_with_the_selector_to_copy(selector, named):
    objects = namespace("vision", gpu="true"), namespace("web"), namespace("kube-system")
    configuration = {"managedJobsNamespaceSelector": selector}
    finding = only("FAULT", kueue.scope(target(*objects, kueue=configuration)))
    assert finding.details == [f"{named}: managed by slicetoll alone, so labelled jobs escape quota"]
    assert passes(kueue.scope(target(*objects, kueue=configuration, **finding.snippet)))


def test_a_namespace_that_kueue_alone_manages_is_a_fault_unless_it_is_exempt():
    finding = only("FAULT", kueue.scope(target(namespace("web"), managedNamespaceSelector=all_but("web"))))
    assert finding.details == ["web: managed by Kueue alone, so queued jobs are not charged"]
    assert passes(kueue.scope(target(namespace("web"), exemptNamespaces=["web"])))


@pytest.mark.parametrize("kind", CASES)
def test_slices_under_an_integration_that_is_off_are_a_fault(kind):
    obj = stored(admit(make(kind)))
    off = {"integrations": {"frameworks": ["other"]}}
    finding = only("FAULT", kueue.integrations(target(obj, kueue=off)))
    assert finding.details == [f"{obj['kind']} default/test"]
    assert passes(kueue.integrations(target(obj, kueue=finding.snippet)))
    assert passes(kueue.integrations(target(obj, kueue=off, exemptNamespaces=["default"])))
    assert passes(kueue.integrations(target(stored(make(kind, queue=None)), kueue=off)))


def test_an_integration_is_not_needed_for_cpus_a_child_or_a_deployment_whose_pods_are_queued():
    job, labelled = stored(make("Job")), template()
    labelled["metadata"]["labels"][QUEUE] = "queue"
    cpu_only, child = stored(make("StatefulSet", template(container()))), stored(make("Pod"), owner=job)
    assert passes(kueue.integrations(target(job, cpu_only, child, kueue={"integrations": None})))
    pods_alone = {"integrations": {"frameworks": ["pod"]}}
    assert passes(kueue.integrations(target(stored(make("Deployment", labelled)), kueue=pods_alone)))
    assert not passes(kueue.integrations(target(stored(make("Deployment")), kueue=pods_alone)))
