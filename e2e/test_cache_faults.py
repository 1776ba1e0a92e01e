"""The cluster cache on an API server of its own, which restarts, goes silent and lacks things."""

import asyncio
import logging
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest
from kubernetes_asyncio.config import incluster_config

from admission.cluster import client, reflector
from admission.cluster.pacing import backoff
from admission.errors import Unavailable
from e2e.harness import ControlPlane, eventually, install_crds, schemaless_crd
from e2e.harness.facts import known, local_queue, look_up, open_cluster, until
from handlers import FactMissing, Reason, Settings
from handlers.backends import claims
from handlers.core.facts import LOCAL_QUEUE

pytestmark = pytest.mark.local
DRA = Settings(backend="dra")
READ_QUEUES = [{"apiGroups": ["kueue.x-k8s.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


@pytest.fixture(scope="module")
def plane():
    with ControlPlane("--feature-gates=DRAPrioritizedList=false", bare=True) as started:
        yield started


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch, caplog):
    monkeypatch.setattr(reflector, "backoff", lambda: backoff(0.05, 0.2))
    caplog.set_level(logging.INFO)


def queue_crd(version="v1beta2"):
    return schemaless_crd("kueue.x-k8s.io", "LocalQueue", [version])


@pytest.fixture
def team(plane):
    install_crds(plane.cluster, queue_crd())
    with plane.cluster.temporary(local_queue("default", "team", "old")) as (queue,):
        yield queue


@pytest.fixture
def _no_crd(plane):
    def remove():
        plane.cluster.delete(queue_crd())
        eventually(lambda: not plane.cluster.find(queue_crd()))

    remove()
    yield
    remove()


async def watched(facts, digest):
    """Wait until the cache says this of the queue "team", with no fetch."""
    await until(lambda: known(facts, LOCAL_QUEUE, "default", "team") == digest)


def move(plane, team):
    eventually(lambda: plane.cluster.patch(team, {"spec": {"clusterQueue": "new"}}))


def logged(caplog, level):
    return [r.getMessage() for r in caplog.records if r.levelno == level and "localqueues" in r.getMessage()]


async def test_an_outage_gives_no_answers_and_a_restart_mends_it(plane, team):
    async with open_cluster(plane.kubeconfig, DRA) as facts:
        await watched(facts, "old")
        plane.stop_api_server()
        try:
            await watched(facts, FactMissing)
            with pytest.raises(Unavailable, match="cannot read LocalQueue 'team'"):
                await look_up(facts, LOCAL_QUEUE, "default", "team")
            with pytest.raises(Unavailable, match="cannot create a ResourceClaimTemplate"):
                await facts.ensure(claims.probe(DRA, "default"), False, 30)
        finally:
            await asyncio.to_thread(plane.start_api_server)
        move(plane, team)
        await watched(facts, "new")


async def test_after_410_gone_a_missed_deletion_is_noticed(plane, team, monkeypatch, caplog):
    watch = client.Api.watch

    def too_late(self, path, limit, **query):
        if not path.endswith("/localqueues"):
            return watch(self, path, limit, **query)
        monkeypatch.setattr(client.Api, "watch", watch)
        plane.cluster.delete(team)
        plane.cluster.create(local_queue("default", "next", "gpus"))
        return watch(self, path, limit, **query | {"resourceVersion": "1"})

    monkeypatch.setattr(client.Api, "watch", too_late)
    async with open_cluster(plane.kubeconfig, Settings()) as facts:
        await until(lambda: known(facts, LOCAL_QUEUE, "default", "next") == "gpus")
        assert known(facts, LOCAL_QUEUE, "default", "team") is FactMissing
    assert any("too old resource version" in line for line in logged(caplog, logging.INFO))


@asynccontextmanager
async def relay(url):
    """A way to the API server that drops every byte, and closes nothing, while the event is set."""
    silent, writers = asyncio.Event(), []

    async def pump(reader, writer):
        writers.append(writer)
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if not silent.is_set():
                    writer.write(data)

    async def connected(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async with await asyncio.start_server(connected, "127.0.0.1") as server:
        try:
            yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", silent
        finally:
            for writer in writers:
                writer.close()


async def test_a_silently_dead_connection_is_noticed_and_replaced(plane, team, monkeypatch):
    monkeypatch.setattr(reflector, "WATCH_SECONDS", 1)
    monkeypatch.setattr(reflector, "GRACE", 1)
    monkeypatch.setattr(client, "TIMEOUT", 2)
    plane.cluster.grant("default", "relayed", READ_QUEUES)
    user = {"token": plane.cluster.token_for("default", "relayed")}
    async with (
        relay(plane.cluster.url) as (url, silent),
        open_cluster(plane.cluster.kubeconfig_with(user, server=url), Settings()) as facts,
    ):
        await watched(facts, "old")
        silent.set()
        move(plane, team)
        await watched(facts, FactMissing)
        with pytest.raises(Unavailable, match="no answer"):
            await look_up(facts, LOCAL_QUEUE, "default", "team", timeout=0.2)
        assert facts.ages()["LocalQueue"] >= 0.2
        silent.clear()
        await watched(facts, "new")


async def test_an_idle_watch_is_renewed_without_another_list(plane, team, monkeypatch):
    monkeypatch.setattr(reflector, "WATCH_SECONDS", 1)
    changes = []
    async with client.connect(plane.kubeconfig) as api:
        queues = reflector.Reflector(api, LOCAL_QUEUE, changes.append)
        async with queues.running():
            await until(lambda: changes and queues.age > 0.2)
            await until(lambda: queues.age < 0.2)
            move(plane, team)
            await until(lambda: len(changes) > 1)
    assert changes == [None, ("default", "team")]


async def test_missing_rbac_is_one_log_line_until_it_is_granted(plane, team, monkeypatch, caplog):
    attempts = []
    monkeypatch.setattr(reflector, "backoff", lambda: (attempts.append(0) or 0.02 for _ in iter(int, 1)))
    async with open_cluster(plane.cluster.kubeconfig_for("default", "late"), Settings()) as facts:
        await until(lambda: len(attempts) > 30)
        with pytest.raises(Unavailable, match="forbidden"):
            await look_up(facts, LOCAL_QUEUE, "default", "team")
        plane.cluster.grant("default", "late", READ_QUEUES)
        await watched(facts, "old")
    (line,) = logged(caplog, logging.ERROR)
    assert "system:serviceaccount:default:late" in line
    assert "grant this account get, list and watch" in line


async def test_a_pods_rotated_token_is_read_as_soon_as_the_old_one_fails(plane, team, monkeypatch, tmp_path):
    mounted = tmp_path / "token"
    old = plane.cluster.token_for("default", "pod")
    plane.cluster.grant("default", "pod", READ_QUEUES)
    mounted.write_text(old)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(plane.cluster.url).port))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(mounted))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.folder / "tls.crt"))
    monkeypatch.setattr(incluster_config, "TOKEN_REFRESH_PERIOD", incluster_config.TOKEN_REFRESH_PERIOD * 60)
    async with open_cluster(None, Settings()) as facts:
        await watched(facts, "old")
        plane.cluster.delete(plane.cluster.get("ServiceAccount", "pod", "default"))  # and so its tokens
        mounted.write_text(plane.cluster.token_for("default", "pod") + "\n")
        await asyncio.to_thread(plane.restart_api_server)  # an open watch is never authenticated again
        move(plane, team)
        await watched(facts, "new")


@pytest.mark.usefixtures("_no_crd")
@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
async def test_crds_that_are_installed_later_are_picked_up(plane, version, caplog):
    async with open_cluster(plane.kubeconfig, Settings()) as facts:
        await until(lambda: logged(caplog, logging.WARNING))
        assert await look_up(facts, LOCAL_QUEUE, "default", "team") is None
        install_crds(plane.cluster, queue_crd(version))
        for name in ("team", "fetched"):
            plane.cluster.create(local_queue("default", name, "old", f"kueue.x-k8s.io/{version}"))
        await facts.fetch(FactMissing(LOCAL_QUEUE, "default", "fetched"), 30)
        assert facts.get(LOCAL_QUEUE, "default", "fetched") == "old"
        await watched(facts, "old")
    assert "does not serve localqueues" in logged(caplog, logging.WARNING)[0]


@pytest.mark.parametrize("dry_run", [False, True])
async def test_fallbacks_are_refused_where_the_feature_gate_is_off(plane, dry_run):
    async with open_cluster(plane.kubeconfig, DRA) as facts:
        refusal = await facts.ensure(claims.probe(DRA, "default"), dry_run, 30)
    assert refusal.reason == Reason.NO_PRIORITIZED_LIST


async def test_another_invalid_template_is_not_blamed_on_the_feature_gate(plane):
    template = claims.probe(DRA, "default")
    template["spec"]["spec"]["devices"]["requests"] = [{"name": "mig", "exactly": {}}]
    async with open_cluster(plane.kubeconfig, DRA) as facts:
        refusal = await facts.ensure(template, False, 30)
    assert refusal.reason == Reason.CLAIM_TEMPLATE
    assert "deviceClassName: Required value" in refusal.cause


async def test_a_cluster_without_the_dra_api_gets_a_refusal_that_says_so():
    with ControlPlane("--runtime-config=resource.k8s.io/v1=false", bare=True) as old:
        async with open_cluster(old.kubeconfig, DRA) as facts:
            refusal = await facts.ensure(claims.probe(DRA, "default"), False, 30)
    assert "does not serve resource.k8s.io/v1" in refusal.cause
