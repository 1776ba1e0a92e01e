"""Ways to go easy on the API server."""

import asyncio
import random
from collections.abc import Callable, Coroutine, Hashable, Iterator
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")


def backoff(first: float = 0.8, longest: float = 30.0) -> Iterator[float]:
    """Pauses that double. Each is cut by up to half at random, so that replicas do not come back together."""
    while True:
        yield first * random.uniform(0.5, 1)
        first = min(first * 2, longest)


def at_least(seconds: float) -> float:
    """A pause that the server has asked for, and up to a quarter more, so that its callers do not return together."""
    return seconds * random.uniform(1, 1.25)


class TokenBucket:
    """`burst` calls at once, and `rate` a second from then on."""

    def __init__(self, rate: float, burst: int) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._counted = float(burst), monotonic()

    def take(self) -> bool:
        now = monotonic()
        self._left, self._counted = min(self._burst, self._left + (now - self._counted) * self._rate), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


class SingleFlight:
    """Those who want the same thing at once share one call, which goes on when some of them give up."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, asyncio.Task[Any]] = {}

    async def run(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        def finished(task: asyncio.Task[T]) -> None:
            del self._calls[key]
            if not task.cancelled():
                task.exception()  # or asyncio logs it when nobody is waiting any more

        if key not in self._calls:
            self._calls[key] = asyncio.create_task(call())
            self._calls[key].add_done_callback(finished)
        task: asyncio.Task[T] = self._calls[key]
        await asyncio.wait([task])  # unlike a plain await, this does not pass a cancellation on
        return task.result()

    async def close(self) -> None:
        for task in self._calls.values():
            task.cancel()
        await asyncio.gather(*self._calls.values(), return_exceptions=True)
