"""The outlook, in words."""

from collections.abc import Iterable, Iterator
from math import ceil

from admission.diagnosis.family import Family
from admission.diagnosis.outlook.instead import Instead, Option
from admission.diagnosis.outlook.latest import latest_start
from admission.diagnosis.outlook.line import Line, lines_of
from admission.inventory.sources import WORKLOADS
from admission.output.wording import counted


def outlook(family: Family) -> Iterator[str]:
    if line := next(lines_of(family), None):
        if line.asks(line.key).short_in:
            yield from _when(line)
        yield from _instead(family, line)


def depends_on_cards(family: Family) -> bool:
    """Whether what would start now can be told only from what is on the cards. It needs every queue and flavor."""
    line = next(lines_of(family), None)
    return bool(line and line.queue and not Instead(family, line, line.queue).is_out_of_quota)


def _when(line: Line) -> Iterator[str]:
    whose = " from this namespace" if WORKLOADS in line.snapshot.partial else ""
    yield f"It is number {len(line.ahead) + 1} of {len(line.waiting)} in line{whose}."
    if (latest := latest_start(line)) and latest > line.snapshot.now:
        minutes = ceil((latest - line.snapshot.now).total_seconds() / 60)
        wait = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
        yield (
            f"By the time limits of the jobs ahead, it has its quota in {wait} at the latest"
            f" ({latest:%Y-%m-%d %H:%M} UTC), unless another job passes it."
        )


def _instead(family: Family, line: Line) -> Iterator[str]:
    if not line.queue or line.queue.dispatches or not line.asks(line.key).waits_for_gb:
        return
    if line.queue.is_strict and len(line.waiting) > 1:
        yield "Its queue is StrictFIFO, so a smaller job would wait behind the others."
        return
    instead = Instead(family, line, line.queue)
    now, own = instead.now(), instead.within_own_quota()
    if now:
        yield f"This would start now, with the same CPU and memory: {_either(now)}."
    if not all(any(_covers(sure, each) for sure in now or ()) for each in own):
        catch = "if a card has the place" if now is None else "though others may first have to make room"
        yield f"The team's own quota has room for this, {catch}: {_either(own)}."
    elif now == []:
        yield "Not even one Pod with the smallest slice would start now, with the same CPU and memory."


def _covers(one: Option, other: Option) -> bool:
    return one.pods >= other.pods and one.profile.gb >= other.profile.gb


def _either(options: Iterable[Option]) -> str:
    return ", or ".join(f"{counted(each.pods, 'Pod')} with {each.profile.name}" for each in options)
