"""Cluster facts and claim templates on a healthy API server, under the shipped RBAC."""

import asyncio
import copy
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap

import pytest

from admission.cluster import client, lookup
from admission.errors import Unavailable
from admission.server.reviewer import ReviewFacts
from e2e.harness import ApiError, eventually
from e2e.harness.facts import known, local_queue, look_up, open_cluster, until
from e2e.harness.kueue import API
from e2e.harness.server import shipped_kubeconfig
from handlers import Context, FactMissing, Reason, Request, Settings, review
from handlers.backends import claims
from handlers.core.facts import CLAIM_TEMPLATE, LOCAL_QUEUE, RUNTIME_CLASS, Source
from tests.support import workloads
from tests.support.admit import admit

pytestmark = pytest.mark.local
DRA = Settings(backend="dra")
ALWAYS_WATCHED = {"AdmissionCheck", "ResourceFlavor", "LocalQueue", "ClusterQueue", "RuntimeClass"}


@pytest.fixture(scope="module")
def kubeconfig(cluster):
    return shipped_kubeconfig(cluster, "dra")


@pytest.fixture
def sent(monkeypatch):
    """The method and query of every call. The calls still go to the API server."""
    record, send = [], client.Api._send

    def spy(self, method, path, body, query):
        record.append((method, query))
        return send(self, method, path, body, query)

    monkeypatch.setattr(client.Api, "_send", spy)
    return record


def calls(sent):
    """The methods of the calls that are neither lists nor watches."""
    return [method for method, query in sent if not {"limit", "watch"} & query.keys()]


@pytest.fixture
async def facts(kubeconfig, sent):
    async with open_cluster(kubeconfig, DRA) as opened:
        await until(lambda: sum("watch" in query for _, query in sent) >= len(opened.ages()))
        yield opened


@pytest.fixture
def _no_watches(monkeypatch):
    monkeypatch.setattr(Context, "watched", {})


@pytest.fixture
def template(namespace):
    return claims.probe(DRA, namespace)


async def test_the_watch_follows_a_queue_from_creation_to_deletion(cluster, namespace, facts, sent):
    queue = cluster.create(local_queue(namespace, "team", "gpus"))
    await until(lambda: known(facts, LOCAL_QUEUE, namespace, "team") == "gpus")
    cluster.delete(queue)
    await until(lambda: known(facts, LOCAL_QUEUE, namespace, "team") is FactMissing)
    assert calls(sent) == []


async def test_a_list_of_several_pages_is_read_whole(cluster, namespace, kubeconfig, sent, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    for name in "abcde":
        cluster.create(local_queue(namespace, name, name))
    async with open_cluster(kubeconfig, Settings()) as facts:
        await until(lambda: known(facts, LOCAL_QUEUE, namespace, "a") == "a")
        assert [facts.get(LOCAL_QUEUE, namespace, name) for name in "abcde"] == list("abcde")
    assert sum("continue" in query for _, query in sent) >= 2


async def test_a_queue_made_a_moment_ago_is_seen(cluster, namespace, facts):
    cluster.create(local_queue(namespace, "new", "gpus"))
    with pytest.raises(FactMissing) as miss:  # the loop has not turned, so the watch cannot know
        facts.get(LOCAL_QUEUE, namespace, "new")
    assert await facts.fetch(miss.value, 30) == "gpus"


async def test_a_queue_that_appears_overrules_the_memory_of_its_absence(cluster, namespace, facts, monkeypatch):
    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 3600)
    assert await look_up(facts, LOCAL_QUEUE, namespace, "late") is None
    cluster.create(local_queue(namespace, "late", "gpus"))
    await until(lambda: facts.get(LOCAL_QUEUE, namespace, "late") == "gpus")


async def test_a_ray_services_cluster_may_follow_an_edit_at_once(cluster, namespace, facts, monkeypatch):
    """KubeRay writes it once, in the moment for which Kueue has stopped the service."""

    async def refusals(request):
        fetched = ReviewFacts(facts)
        while True:
            try:
                return review(copy.deepcopy(request), facts.context, facts=fetched).refusals
            except FactMissing as missing:
                fetched.add(missing, await facts.fetch(missing, 30))

    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 3600)
    services = (workloads.make("RayService", workloads.template(each)) for each in ("1g.10gb", "2g.20gb"))
    small, large = (admit(each, backend="dra") for each in services)
    service = cluster.create(small, namespace)
    owner = {key: service[key] for key in ("apiVersion", "kind")} | {"controller": True}
    child = workloads.make("RayCluster")
    child["metadata"]["ownerReferences"] = [owner | {key: service["metadata"][key] for key in ("name", "uid")}]
    update = Request(*(child | {"spec": each["spec"]["rayClusterConfig"]} for each in (large, small)), namespace)
    assert {each.reason for each in await refusals(update)} == {Reason.FREE_GROWTH}
    cluster.patch(service, {"spec": large["spec"]})
    assert not await refusals(update)


async def test_one_misspelt_name_costs_one_call(namespace, facts, sent, monkeypatch):
    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 3600)
    for _ in range(2):
        answers = await asyncio.gather(*(look_up(facts, LOCAL_QUEUE, namespace, "tpyo") for _ in range(200)))
        assert answers == [None] * 200
    assert calls(sent) == ["GET"]


async def test_a_flood_of_misspelt_names_is_answered_from_the_watch(namespace, facts, sent):
    answers = await asyncio.gather(*(look_up(facts, LOCAL_QUEUE, namespace, f"q{i}") for i in range(2000)))
    assert answers == [None] * 2000
    assert len(calls(sent)) < 500


async def test_a_flood_that_no_watch_can_answer_is_put_off_and_not_guessed(namespace, facts):
    reviews = (look_up(facts, CLAIM_TEMPLATE, namespace, f"t{i}") for i in range(2000))
    answers = await asyncio.gather(*reviews, return_exceptions=True)
    assert {type(answer) for answer in answers} == {type(None), Unavailable}


@pytest.mark.parametrize(
    "name", ["", ".", "..", "team/status", "../localqueues/team", "te%61m", "team?x=", "team#", "é \n", "q" * 9000]
)
@pytest.mark.usefixtures("_no_watches")
async def test_odd_text_in_a_name_never_finds_another_object(cluster, namespace, kubeconfig, name):
    cluster.create(local_queue(namespace, "team", "gpus"))
    async with open_cluster(kubeconfig, Settings()) as facts:
        assert await look_up(facts, LOCAL_QUEUE, namespace, name) is None


@pytest.mark.usefixtures("_no_watches")
async def test_a_review_keeps_what_it_fetched_while_other_reviews_ask_again(namespace, kubeconfig, monkeypatch):
    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 0)
    wanted = [(RUNTIME_CLASS, "", "nvidia-legacy"), (LOCAL_QUEUE, namespace, "none")]
    async with open_cluster(kubeconfig, Settings()) as shared:
        ours, theirs = ReviewFacts(shared), ReviewFacts(shared)
        for missing in starmap(FactMissing, wanted):
            ours.add(missing, await shared.fetch(missing, 60))
        assert [ours.get(*fact) for fact in wanted] == [{}, None]
        assert [known(theirs, *fact) for fact in wanted] == [FactMissing, FactMissing]


@pytest.mark.usefixtures("_no_watches")
async def test_any_source_can_be_asked_for_even_in_the_core_group(cluster, namespace):
    def source(kind, plural, namespaced):
        return Source(kind, "", ("v1",), plural, namespaced, lambda obj: obj["kind"])

    namespaces, ranges = source("Namespace", "namespaces", False), source("LimitRange", "limitranges", True)
    cluster.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "gpus"}}, namespace)
    async with open_cluster(cluster.kubeconfig, Settings()) as facts:
        assert await look_up(facts, namespaces, "", namespace) == "Namespace"
        assert await look_up(facts, namespaces, "", "absent") is None
        assert await look_up(facts, ranges, namespace, "gpus") == "LimitRange"


async def test_only_so_many_answers_are_remembered(namespace, facts, monkeypatch):
    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 3600)
    monkeypatch.setattr(lookup, "REMEMBER_AT_MOST", 2)
    for name in "abc":
        await look_up(facts, LOCAL_QUEUE, namespace, name)
    assert [known(facts, LOCAL_QUEUE, namespace, name) for name in "abc"] == [FactMissing, None, None]


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        (Settings(), set()),
        (Settings(backend="dra"), {"ResourceClaimTemplate"}),
    ],
)
async def test_only_what_the_settings_need_is_watched(kubeconfig, settings, kinds):
    async with open_cluster(kubeconfig, settings) as facts:
        assert facts.ages().keys() == ALWAYS_WATCHED | kinds


async def test_many_pods_at_once_make_their_template_with_one_call(cluster, template, facts, sent):
    assert await asyncio.gather(*(facts.ensure(template, False, 30) for _ in range(50))) == [None] * 50
    assert cluster.get(template)["spec"]["spec"] == template["spec"]["spec"]
    assert calls(sent) == ["POST"]


async def test_a_known_template_costs_no_call(cluster, namespace, template, facts, sent):
    name = cluster.create(template)["metadata"]["name"]
    await until(lambda: known(facts, CLAIM_TEMPLATE, namespace, name) is not FactMissing)
    assert await facts.ensure(template, False, 30) is None
    assert calls(sent) == []


async def test_a_deleted_template_is_made_again(cluster, namespace, template, facts, monkeypatch):
    monkeypatch.setattr(lookup, "REMEMBER_SECONDS", 3600)
    await facts.ensure(template, False, 30)
    cluster.delete(template)
    await until(lambda: known(facts, CLAIM_TEMPLATE, namespace, template["metadata"]["name"]) is FactMissing)
    assert await facts.ensure(template, False, 30) is None
    assert cluster.find(template)


async def test_a_dry_run_makes_nothing_and_does_not_stand_in_for_the_real_one(cluster, template, facts):
    assert await facts.ensure(template, True, 30) is None
    assert not cluster.find(template)
    assert await asyncio.gather(facts.ensure(template, True, 30), facts.ensure(template, False, 30)) == [None] * 2
    assert cluster.find(template)


def unlabelled(template):
    """A copy that the watch does not see."""
    other = copy.deepcopy(template)
    del other["metadata"]["labels"]
    return other


async def test_an_equal_template_of_the_same_name_is_used(cluster, template, facts, sent):
    cluster.create(unlabelled(template))
    assert await facts.ensure(template, False, 30) is None
    assert calls(sent) == ["POST", "GET"]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("make", [unlabelled, copy.deepcopy])
async def test_other_content_under_our_name_is_refused(cluster, namespace, template, facts, make, dry_run):
    other = make(template)
    other["spec"]["spec"]["devices"]["requests"][0]["firstAvailable"][0]["count"] = 7
    name = cluster.create(other)["metadata"]["name"]
    await look_up(facts, CLAIM_TEMPLATE, namespace, name)
    refusal = await facts.ensure(template, dry_run, 30)
    assert refusal.reason == Reason.CLAIM_TEMPLATE
    assert f"kubectl delete resourceclaimtemplate -n {namespace} {name}" in refusal.remedy


async def test_a_terminating_namespace_is_a_refusal_with_the_servers_words(cluster, namespace, template, facts):
    def is_closed():
        try:
            cluster.create(template, dry_run=True)
        except ApiError:
            return True

    held = {"name": "held", "finalizers": ["example.com/hold"]}
    holder = cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": held}, namespace)
    cluster.delete(cluster.get("Namespace", namespace))
    eventually(is_closed)
    refusal = await facts.ensure(template, False, 30)
    cluster.patch(holder, {"metadata": {"finalizers": None}})
    assert refusal.reason == Reason.CLAIM_TEMPLATE
    assert "being terminated" in refusal.cause


async def test_an_account_that_may_not_create_templates_gets_a_refusal(cluster, template):
    async with open_cluster(shipped_kubeconfig(cluster, "das"), DRA) as facts:
        refusal = await facts.ensure(template, False, 30)
    assert 'cannot create resource "resourceclaimtemplates"' in refusal.cause


async def test_an_account_that_may_only_read_templates_can_use_one_that_exists(cluster, namespace, template):
    cluster.create(template)
    rule = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaimtemplates"], "verbs": ["get"]}
    async with open_cluster(cluster.kubeconfig_for(namespace, "reader", [rule]), DRA) as facts:
        assert await facts.ensure(template, False, 30) is None


async def test_the_client_patches_lists_and_passes_warnings_on(cluster, namespace):
    async with client.connect(cluster.kubeconfig) as api:
        maps = client.path("v1", "configmaps", namespace)
        made = await api.create(maps, {"metadata": {"name": "a", "labels": {"ours": ""}}, "dada": {}})
        await api.patch(f"{maps}/a", {"data": {"merged": "1"}})
        await api.patch(f"{maps}/a", {"data": {"added": "2"}})
        await api.patch(f"{maps}/a", {"data": None}, dry_run=True)
        listed = [(item["kind"], item["data"]) async for item in api.list(maps, labelSelector="ours")]
        assert await api.get(f"{maps}/b") is None
    assert made.warnings == ['unknown field "dada"']
    assert listed == [("ConfigMap", {"merged": "1", "added": "2"})]


def test_without_facts_a_queued_job_waits_and_the_rest_goes_on(cluster, namespace, slicetoll, make_queue):
    check = {"controllerName": "kueue.x-k8s.io/multikueue"}
    check = {"apiVersion": API, "kind": "AdmissionCheck", "metadata": {"name": namespace}, "spec": check}
    make_queue(80, admissionChecksStrategy={"admissionChecks": [{"name": namespace}]})
    container = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
    spec = {"restartPolicy": "Never", "containers": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "plain"}, "spec": spec}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "queued", "labels": {"kueue.x-k8s.io/queue-name": "queue"}},
        "spec": {"template": {"spec": spec}},
    }
    no_rights = cluster.kubeconfig_for(namespace, "late")
    without_queues = slicetoll({"unqueued": "allow"}, kubeconfig=no_rights)  # or a Pod would depend on them too
    with cluster.temporary(check), without_queues as server, ThreadPoolExecutor() as pool:
        assert cluster.create(pod, namespace)["spec"]["schedulerName"] == "das-scheduler"
        created = pool.submit(eventually, lambda: cluster.create(job, namespace))
        eventually(lambda: server.metric("slicetoll_admission_requests_total", outcome="unavailable"))
        reads = {"apiGroups": ["kueue.x-k8s.io"], "resources": ["*"], "verbs": ["get"]}
        cluster.grant(namespace, "late", [reads, reads | {"resources": ["resourceflavors"], "verbs": ["list"]}])
        assert created.result()["spec"]["managedBy"] == "kueue.x-k8s.io/multikueue"
