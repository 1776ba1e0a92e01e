"""The client under API Priority and Fairness, whose 429 says how long to stay away."""

import asyncio
import itertools
import ssl
from contextlib import closing
from http.client import HTTPSConnection
from time import monotonic
from urllib.parse import urlsplit

import pytest

from admission.cluster import client, reflector
from admission.cluster.client import ApiError, connect, path
from admission.cluster.pacing import backoff
from admission.cluster.reflector import Reflector
from e2e import harness
from e2e.harness import eventually
from e2e.harness.facts import until
from handlers.core.facts import Source

pytestmark = pytest.mark.local
CONFIG_MAPS = Source("ConfigMap", "", ("v1",), "configmaps", True, lambda _: True)
MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "made"}}


@pytest.fixture
def kubeconfig(cluster, namespace):
    return cluster.kubeconfig_for(namespace, "busy", [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}])


@pytest.fixture
def throttle(control_plane, cluster, namespace, kubeconfig, tmp_path):
    """A request that never ends, in the only seat of the account's priority level. Closing it frees the seat."""
    head = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": namespace}}
    one_seat = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    level = head | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": one_seat}}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": namespace, "name": "busy"}}],
        "resourceRules": [
            {"verbs": ["*"], "apiGroups": [""], "resources": ["configmaps"], "namespaces": ["*"], "clusterScope": True}
        ],
    }
    spec = {"priorityLevelConfiguration": {"name": namespace}, "matchingPrecedence": 500, "rules": [rule]}
    account = harness.Cluster(kubeconfig, tmp_path)

    def is_refused():
        try:
            account.request("GET", path("v1", "configmaps", namespace))
        except harness.ApiError as error:
            return error.status == 429
        return False

    def take_the_seat():
        blocker.close()  # one that came before the FlowSchema took effect sits elsewhere
        blocker.request("POST", path("v1", "configmaps", namespace), headers=headers | {"Content-Length": "99"})
        return any(is_refused() for _ in range(20))

    headers = {"Authorization": f"Bearer {cluster.token_for(namespace, 'busy')}"}
    context = ssl.create_default_context(cafile=control_plane.folder / "tls.crt")
    blocker = HTTPSConnection(urlsplit(cluster.url).netloc, context=context)
    with closing(account), closing(blocker), cluster.temporary(level, head | {"kind": "FlowSchema", "spec": spec}):
        eventually(take_the_seat)
        yield blocker


@pytest.fixture
def answers(monkeypatch):
    """The time, status and Retry-After of each answer that the client gets."""
    found, send = [], client.Api._send

    async def noting(*args):
        response = await send(*args)
        found.append((monotonic(), response.status, int(response.headers.get("Retry-After", 0))))
        return response

    monkeypatch.setattr(client.Api, "_send", noting)
    return found


def assert_stayed_away(answers):
    assert [status for _, status, _ in answers[:2]] == [429, 429]
    for (then, status, seconds), (now, _, _) in itertools.pairwise(answers):
        assert status != 429 or now - then >= seconds >= 1


async def test_a_write_waits_as_it_is_told_and_then_succeeds(cluster, namespace, kubeconfig, throttle, answers):
    async with connect(kubeconfig) as api:
        write = asyncio.create_task(api.create(path("v1", "configmaps", namespace), MAP))
        await until(lambda: len(answers) >= 2 or write.done())
        throttle.close()
        await write
    assert cluster.find("ConfigMap", "made", namespace)
    assert_stayed_away(answers)


async def test_a_call_whose_deadline_comes_first_fails_at_once_with_the_429(kubeconfig, throttle, answers, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 2.0)
    async with connect(kubeconfig) as api:
        with pytest.raises(ApiError) as raised:
            await api.get(path("v1", "configmaps"))
    ((_, _, seconds),) = answers
    assert (raised.value.status, raised.value.retry_after, raised.value.transient) == (429, seconds, True)


async def test_a_reflector_stays_away_for_longer_than_its_own_pause(
    cluster, namespace, kubeconfig, throttle, answers, monkeypatch
):
    monkeypatch.setattr(client, "TIMEOUT", 2.0)  # so that each refusal reaches it
    monkeypatch.setattr(reflector, "backoff", lambda: backoff(0.01, 0.01))
    cluster.create(MAP, namespace)
    async with connect(kubeconfig) as api, (watch := Reflector(api, CONFIG_MAPS)).running():
        await until(lambda: len(answers) >= 2)
        assert not watch.current
        throttle.close()
        await until(lambda: watch.current and (namespace, "made") in watch.items)
    assert_stayed_away(answers)
