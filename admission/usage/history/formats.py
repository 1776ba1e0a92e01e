"""The history and its forms as CSV and as tables."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from io import StringIO

import msgspec
from rich.table import Column, Table
from rich.text import Text

from admission.output.wording import printable
from admission.usage.history.use import Gap, Use
from admission.usage.history.waste import Waste

_MOST_GAPS = 8
_NAMES = ("team", "model", "namespace", "workload")


class History(msgspec.Struct):
    start: datetime
    end: datetime
    teams: list[Use]
    gaps: list[Gap]
    waste: list[Waste] | None
    """None where dcgm-exporter is not scraped."""


def as_csv(history: History) -> str:
    """One table, so that a spreadsheet can open it. The first column says what each row is."""
    period = {"start": history.start, "end": history.end}
    rows = [{"row": "use", **period, **msgspec.to_builtins(each)} for each in history.teams]
    rows += [{"row": "gap", **msgspec.to_builtins(each)} for each in history.gaps]
    rows += [{"row": "waste", **period, **msgspec.to_builtins(each)} for each in history.waste or ()]
    fields = (field.encode_name for kind in (Gap, Use, Waste) for field in msgspec.structs.fields(kind))
    writer = csv.DictWriter(page := StringIO(), ["row", *fields])
    writer.writeheader()
    for row in msgspec.to_builtins(rows):
        writer.writerow({key: _as_text(value) if key in _NAMES else value for key, value in row.items()})
    return page.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet takes `=A1` for a formula, and `007` or `1e5` for a number."""
    return printable(name if name[:1].isalpha() else f"'{name}")


def as_tables(history: History) -> Iterator[Table | Text]:
    yield Text(f"From {_time(history.start)} to {_time(history.end)} UTC")
    rows = ((u.team, u.model, u.gb_hours, u.card_hours, u.borrowed_gb_hours) for u in history.teams)
    yield _table(("TEAM", "MODEL"), ("GB-HOURS", "CARD-HOURS", "BORROWED GB-HOURS"), rows)
    if history.gaps:
        hours = sum((each.end - each.start).total_seconds() for each in history.gaps) / 3600
        yield Text(f"Prometheus has no data for {hours:,.1f} hours, which these totals leave out:", "yellow")
        yield from (Text(f"  {_time(each.start)} to {_time(each.end)}", "yellow") for each in history.gaps[:_MOST_GAPS])
        if more := history.gaps[_MOST_GAPS:]:
            yield Text(f"  and {len(more)} more, which -o json lists", "yellow")
    if history.waste:
        yield Text()
        numbers = ("HOURS", "IDLE", "PEAK MiB", "GB-HOURS IDLE", "GB-HOURS TOO LARGE")
        yield _table(("WORKLOAD", "HELD", "WOULD FIT"), numbers, map(_waste_row, history.waste))
    elif history.waste is not None:
        yield Text("No workload left its slice idle, or would have fitted a smaller one.")


def _waste_row(each: Waste) -> Sequence[str | float | None]:
    names = f"{each.namespace}/{each.workload}", each.profile, each.fits or "-"
    return *names, each.hours, each.idle_hours, each.peak_mib, each.idle_gb_hours, each.oversize_gb_hours


def _table(names: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> Table:
    columns = [*(Column(each, overflow="fold") for each in names), *(Column(each, justify="right") for each in numbers)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("?" if c is None else printable(c) if isinstance(c, str) else f"{c:,}") for c in row))
    return table


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
