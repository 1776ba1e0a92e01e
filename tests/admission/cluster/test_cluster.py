"""The parts of the cluster client that need no API server."""

import asyncio
import json
from itertools import islice

import pytest

from admission.cluster import pacing
from admission.cluster.client import ApiError, connect, path
from admission.cluster.pacing import SingleFlight, TokenBucket, backoff
from admission.errors import InputError

SECRET = "s3cret"


def kubeconfig(user=None, **cluster):
    return json.dumps(
        {
            "current-context": "x",
            "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
            "clusters": [{"name": "x", "cluster": {"server": "https://127.0.0.1:1"} | cluster}],
            "users": [{"name": "x", **(user or {"user": {"token": SECRET}})}],
        }
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "not a kubeconfig"),
        ("- a list", "not a kubeconfig"),
        ("\x00", "not a kubeconfig"),
        (f'a: 1\ntoken: "{SECRET}', "line 2 is not valid YAML"),
        ("kind: Config", "current-context"),
        (kubeconfig({"token": SECRET}), "Expected key user"),
        (kubeconfig(server="127.0.0.1:1"), "must be a URL"),
        (kubeconfig(**{"certificate-authority": "gone.crt"}), "gone.crt"),
        (kubeconfig(**{"certificate-authority-data": "AAAA"}), "not valid PEM"),
        (kubeconfig({"user": {"client-certificate-data": "AAAA", "client-key-data": "AAAA"}}), "not valid PEM"),
    ],
)
async def test_an_unusable_kubeconfig_is_one_line_that_keeps_its_secrets(tmp_path, content, cause):
    file = tmp_path / "kubeconfig"
    if content is not None:
        file.write_text(content)
    with pytest.raises(InputError, match=cause) as raised:
        async with connect(file):
            pass
    assert raised.value.message.startswith(f"{file}: ")
    assert "\n" not in raised.value.message
    assert SECRET not in raised.value.message


async def test_the_kubeconfig_variable_comes_before_a_pods_credentials(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(kubeconfig())
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.2")
    async with connect(None) as api:
        assert api.host == "https://127.0.0.1:1"


def test_names_are_escaped_in_paths():
    assert path("v1", "nodes", name="a b?#", subresource="status") == "/api/v1/nodes/a%20b%3F%23/status"
    assert path("batch/v1", "jobs", "team") == "/apis/batch/v1/namespaces/team/jobs"


@pytest.mark.parametrize("name", [".", "..", "a/b", "%2e"])
def test_a_name_that_would_change_the_route_is_not_found(name):
    with pytest.raises(ApiError) as raised:
        path("v1", "pods", "team", name)
    assert (raised.value.status, raised.value.not_served) == (404, False)


def test_pauses_double_up_to_a_limit_and_differ_between_replicas():
    ours, theirs = (list(islice(backoff(1, 8), 6)) for _ in range(2))
    assert all(most / 2 <= pause <= most for pause, most in zip(ours, [1, 2, 4, 8, 8, 8], strict=True))
    assert ours != theirs


def test_a_token_bucket_refills_at_its_rate_and_no_further_than_its_burst(monkeypatch):
    now = 0
    monkeypatch.setattr(pacing, "monotonic", lambda: now)
    bucket, granted = TokenBucket(rate=2, burst=5), []
    for wait in (0, 1, 1000):
        now += wait
        granted.append(sum(bucket.take() for _ in range(100)))
    assert granted == [5, 2, 5]


async def test_a_shared_call_goes_on_when_the_first_caller_gives_up():
    calls, answer = SingleFlight(), asyncio.Queue()
    first, second = (asyncio.create_task(calls.run("key", answer.get)) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    answer.put_nowait("only one")
    assert await asyncio.wait_for(second, 30) == "only one"


async def test_a_failed_call_is_not_shared_with_later_callers():
    async def fail():
        raise ApiError(500, "down")

    calls = SingleFlight()
    with pytest.raises(ApiError):
        await calls.run("key", fail)
    assert await calls.run("key", lambda: asyncio.sleep(0, "up")) == "up"
