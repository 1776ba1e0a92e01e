"""`make generate`: rewrite the tables of reference.md that the code can print. Each follows its marker."""

import ast
import inspect
import json
import re
from itertools import pairwise
from pathlib import Path

import msgspec

from admission.controller import metrics as controller
from admission.server import metrics as server
from handlers import Context, Reason, Settings
from handlers.gpu.cards import CARDS, GIB

PAGE = Path(__file__).with_name("reference.md")


def docstrings(cls):
    """The text under each attribute of a class, which Python does not keep."""
    body = ast.parse(inspect.getsource(cls)).body[0].body
    return {
        (above.target if isinstance(above, ast.AnnAssign) else above.targets[0]).id: " ".join(text.value.value.split())
        for above, text in pairwise(body)
        if isinstance(text, ast.Expr)
    }


def keys(section, prefix=""):
    """A section that has a docstring of its own is one row."""
    meanings = docstrings(type(section))
    for field in msgspec.structs.fields(section):
        key, value = prefix + field.encode_name, getattr(section, field.name)
        if isinstance(value, msgspec.Struct) and field.name not in meanings:
            yield from keys(value, f"{key}.")
        elif key not in ("apiVersion", "kind"):
            default = json.dumps(msgspec.to_builtins(value)).strip('"')
            yield f"`{key}`", "`{}`" if isinstance(value, msgspec.Struct) else f"`{default}`", meanings[field.name]


def settings():
    yield "Key", "Default", "Meaning"
    yield from keys(Settings())


def kinds():
    yield "Kind", "API version", "`managedBy`", "Templates can change", "Elastic"
    rows = {}
    for kind in Context().kinds:
        if kind.stage != "reservation":
            field = f"`{'.'.join(kind.managed_by.path)}`" if kind.managed_by else ""
            cells = (f"`{kind.api_version}`", field, "" if kind.frozen else "yes", "yes" if kind.elastic else "")
            rows.setdefault(cells, []).append(kind.name)
    yield from ((", ".join(names), *cells) for cells, names in rows.items())


def cards():
    yield "Card", "GB", "Units", "Profiles", "With a suffix"
    for name, card in CARDS.items():
        sizes = {each: "" if usable is None else f" ({usable / GIB:.5g})" for each, usable in card.profiles.items()}
        plain = ", ".join(f"`{profile.name}`{size}" for profile, size in sizes.items() if not profile.has_suffix)
        suffixed = ", ".join(f"`{profile.name}`" for profile in sizes if profile.has_suffix)
        yield f"`{name}`", card.gb, card.compute, plain, suffixed


def refusals():
    yield "Reason", "Cause"
    causes = docstrings(Reason)
    yield from ((f"`{reason}`", causes[reason.name]) for reason in Reason)


def metrics():
    yield "Metric", "Meaning"
    rows = {}
    ages = server.CacheAges(lambda: {"LocalQueue": 0})
    for collector in (*server.REGISTRY._collector_to_names, ages, *controller.REGISTRY._collector_to_names):
        for family in collector.collect():
            # A family that has no samples yet does not tell its labels.
            labels = getattr(collector, "_labelnames", None)
            labels = labels if labels is not None else {key for each in family.samples for key in each.labels}
            name = family.name + {"counter": "_total", "info": "_info"}.get(family.type, "")
            rows[name] = (f"`{name}{{{','.join(labels)}}}`".replace("{}", ""), family.documentation)
    yield from (row for name, row in rows.items() if name.startswith("slicetoll_"))


TABLES = {table.__name__: table for table in (settings, kinds, cards, refusals, metrics)}


def current(page):
    for name, table in TABLES.items():
        head, *rows = (f"| {' | '.join(map(str, cells))} |" for cells in table())
        marker = f"<!-- make generate: {name} -->"
        text = "\n".join([marker, head, "|---" * (head.count(" | ") + 1) + "|", *rows, ""])
        page, found = re.subn(rf"{marker}\n(\|.*\n)*", lambda _, text=text: text, page)
        if found != 1:
            raise ValueError(f"{PAGE.name} must have {marker} once")
    return page


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text()))
