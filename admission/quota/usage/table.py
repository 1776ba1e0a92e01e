"""The usage, for people and for scripts."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import ceil

import msgspec
from rich.table import Column, Table
from rich.text import Text

from admission.output.wording import counted, printable
from admission.quota.usage.report import Row, Team, Use

_BAR = 10


def as_json(**lists: Sequence[msgspec.Struct]) -> str:
    return msgspec.json.format(msgspec.json.encode(lists)).decode() + "\n"


def as_table(teams: Sequence[Team]) -> Iterator[Table | Text]:
    headers = ("TEAM", "FLAVOR", "GB", "", "COMPUTE", "BORROWED", "WAITING")
    columns = (Column(h, justify="right" if h in ("GB", "COMPUTE") else "left", overflow="fold") for h in headers)
    table = Table(*columns, box=None, pad_edge=False)
    for team in teams:
        has_several = len({row.cluster_queue for row in team.flavors}) > 1
        rows = [_cells(row, has_several) for row in team.flavors] or [[Text("-"), *[Text()] * 4]]
        for name, cells, waiting in zip_longest([Text(team.namespace)], rows, [_waiting(team)]):
            table.add_row(name, *cells or (), waiting)
    yield table
    if any(row.shared for team in teams for row in team.flavors):
        yield Text("* Other teams use this ClusterQueue too. Its quota, and what it borrows, are theirs as well.")
    for team in teams:
        if (outside := team.outside_queues) and outside.pods:
            held = f"{outside.gb} GB and {counted(outside.compute, 'compute unit')} in {counted(outside.pods, 'Pod')}"
            yield Text(f"Outside any queue, {team.namespace} holds {held}.", "yellow")


def _cells(row: Row, with_queue: bool) -> list[Text]:
    flavor = (f"{row.cluster_queue}/" if with_queue else "") + row.flavor + " *" * row.shared
    borrowed = "?" if row.gb.borrowed is None else f"{row.gb.borrowed} GB" if row.gb.borrowed else "-"
    if borrowed == "-" and row.compute and row.compute.borrowed:
        borrowed = f"{row.compute.borrowed} compute"
    return [Text(printable(flavor)), _of_quota(row.gb), _bar(row), _of_quota(row.compute), Text(borrowed)]


def _of_quota(use: Use | None) -> Text:
    return Text(f"{use.used}/{'?' if use.quota is None else use.quota}" if use else "-")


def _bar(row: Row) -> Text:
    """Of GB. It is empty only if nothing is used, and full only if nothing is left."""
    used, quota = row.gb.used, row.gb.quota
    if quota is None:
        return Text()
    filled = _BAR if used >= quota else min(_BAR - 1, ceil(_BAR * used / quota))
    return Text.assemble(("█" * filled, "yellow" if used > quota else "green"), ("░" * (_BAR - filled), "dim"))


def _waiting(team: Team) -> Text:
    if team.waiting is None:
        return Text("?")
    return Text(f"{team.waiting.workloads} ({team.waiting.gb} GB)" if team.waiting.workloads else "-")
