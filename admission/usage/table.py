"""The usage, as a table."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import ceil

from rich.table import Column, Table
from rich.text import Text

from admission.output.wording import counted, printable
from admission.usage.report import Row, TeamUsage, Use

_BAR = 10
_BOUNDS = ("min", "max", "lend")
"""Each has a column if any team has one."""


def as_table(teams: Sequence[TeamUsage]) -> Iterator[Table | Text]:
    bounds = [name for name in _BOUNDS if any(getattr(row, name) is not None for t in teams for row in t.flavors)]
    numbers = ("GB", "COMPUTE", *map(str.upper, bounds))
    headers = ("TEAM", "FLAVOR", "GB", "", *numbers[1:], "BORROWED", "WAITING")
    columns = (Column(h, justify="right" if h in numbers else "left", overflow="fold") for h in headers)
    table = Table(*columns, box=None, pad_edge=False)
    for team in teams:
        has_several = len({row.cluster_queue for row in team.flavors}) > 1
        no_flavor = [Text("-"), *[Text()] * (len(headers) - 3)]
        rows = [_cells(row, has_several, bounds) for row in team.flavors] or [no_flavor]
        for name, cells, waiting in zip_longest([Text(team.namespace)], rows, [_waiting(team)]):
            table.add_row(name, *cells or (), waiting)
    yield table
    if any(row.shared for team in teams for row in team.flavors):
        yield Text("* Other teams use this ClusterQueue too. Its quota, and what it borrows, are theirs as well.")
    for team in teams:
        if stranded := sum(row.stranded for row in team.flavors):
            told = f"Of {team.namespace}'s quota, {stranded} GB is held on Nodes that are out of service."
            yield Text(told, "yellow")
        if (outside := team.outside_queues) and outside.pods:
            held = f"{outside.gb} GB and {counted(outside.compute, 'compute unit')} in {counted(outside.pods, 'Pod')}"
            yield Text(f"Outside any queue, {team.namespace} holds {held}.", "yellow")


def _cells(row: Row, with_queue: bool, bounds: Sequence[str]) -> list[Text]:
    flavor = f"{row.cluster_queue}/{row.flavor}" if with_queue else row.flavor
    if row.shared:
        flavor += " *"
    borrowed = "?" if row.gb.borrowed is None else f"{row.gb.borrowed} GB" if row.gb.borrowed else "-"
    if borrowed == "-" and row.compute and row.compute.borrowed:
        borrowed = f"{row.compute.borrowed} compute"
    amounts = (Text("-" if (amount := getattr(row, name)) is None else str(amount)) for name in bounds)
    return [Text(printable(flavor)), _of_quota(row.gb), _bar(row), _of_quota(row.compute), *amounts, Text(borrowed)]


def _of_quota(use: Use | None) -> Text:
    return Text(f"{use.used}/{'?' if use.quota is None else use.quota}" if use else "-")


def _bar(row: Row) -> Text:
    """Of GB. It is empty only if nothing is used, and full only if nothing is left."""
    used, quota = row.gb.used, row.gb.quota
    if quota is None:
        return Text()
    filled = _BAR if used >= quota else min(_BAR - 1, ceil(_BAR * used / quota))
    return Text.assemble(("█" * filled, "yellow" if used > quota else "green"), ("░" * (_BAR - filled), "dim"))


def _waiting(team: TeamUsage) -> Text:
    if team.waiting is None:
        return Text("?")
    return Text(f"{team.waiting.workloads} ({team.waiting.gb} GB)" if team.waiting.workloads else "-")
