"""Backoff, the token bucket and single flight."""

import asyncio
from itertools import islice

import pytest

from admission.cluster import pacing
from admission.cluster.client import ApiError
from admission.cluster.pacing import SingleFlight, TokenBucket, backoff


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
