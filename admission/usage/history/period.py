"""The stretch of time that is asked about, and how it is sampled."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from admission.errors import InputError
from handlers.kube.quoting import quoted

_UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST = timedelta(days=400)
_MOST_STEPS = 10_500
"""Prometheus gives a series at most 11,000 points."""


class Period(NamedTuple):
    end: datetime
    steps: int
    step: int
    """In seconds."""

    @property
    def start(self) -> datetime:
        return self.end - timedelta(seconds=self.steps * self.step)

    def hours(self, steps: float) -> float:
        return steps * self.step / 3600

    @property
    def range(self) -> str:
        """A second short, since Prometheus 2 counts both ends of a range and Prometheus 3 only the later."""
        return f"{self.steps * self.step - 1}s"

    def over_time(self, function: str, expression: str) -> str:
        return f"{function}_over_time(({expression})[{self.range}:{self.step}s])"


def period_of(since: str, now: datetime) -> Period:
    """`since` is like 7d. Raises InputError."""
    if not (found := re.fullmatch("([1-9][0-9]{0,5})([mhdw])", since.strip().lower())):
        raise InputError(f"--since: {quoted(since)} is not a length of time such as 90m, 12h, 7d or 4w")
    seconds = int(found[1]) * _UNITS[found[2]]
    if seconds > _LONGEST.total_seconds():
        raise InputError(f"--since: it can be at most {_LONGEST.days}d")
    step = 60 * -(-seconds // (60 * _MOST_STEPS))
    return Period(now - timedelta(seconds=now.timestamp() % step), seconds // step, step)  # where subqueries sample
