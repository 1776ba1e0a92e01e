"""Outcomes as a person reads them. Users' text only ever enters as plain `Text`, never as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich.table import Table
from rich.text import Text

from admission.output.wording import counted, printable
from admission.preview.diff import changes
from admission.preview.outcome import Charge, Outcome
from handlers import Comparison, PodSet
from handlers.kube.unstructured import Json, text

_SIGNS = {"+": "green", "-": "red", " ": "dim"}
_VERDICTS = {"unchanged": "", "downsized": "green", "upsized": "yellow", "reshaped": "yellow"}
_NUMBERS = ("PODS", "COMPUTE", "GB CHARGED")


def report(outcomes: Sequence[Outcome]) -> Iterator[Text | Table]:
    """Each object that there is something to say about, then the table."""
    for outcome in outcomes:
        if lines := list(_details(outcome)):
            yield _line(title(outcome.manifest), "bold") + _line(f"  {outcome.origin}", "dim")
            yield from lines
            yield Text()
    yield from summary(outcomes)


def summary(outcomes: Sequence[Outcome]) -> Iterator[Text | Table]:
    charges = [charge for outcome in outcomes for charge in outcome.charges]
    by_model = ["MODELS", "COMPUTE"] if any(charge.pod_set.models for charge in charges) else []
    resize = ["RESIZE"] if any(outcome.comparison for outcome in outcomes) else []
    headers = ["POD SET", "PODS", "SLICES PER POD", *by_model, "GB CHARGED"]
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in ("KIND", "NAME", *headers, *resize):
        table.add_column(header, justify="right" if header in _NUMBERS else "left", overflow="fold")
    for outcome in outcomes:
        obj = outcome.manifest
        first = [_line(obj["kind"]), _line(name(obj))]
        last = [_resize(outcome.comparison)] if outcome.comparison else []
        for cells in _rows(outcome):
            table.add_row(*first, *(cells.get(header, Text("-")) for header in headers), *last)
            first, last = [Text(), Text()], []
    if table.rows:
        yield table
        yield Text()
    yield from _totals([charge for charge in charges if charge.is_queued and charge.pod_set.gb])
    refused = sum(not outcome.decision.allowed for outcome in outcomes)
    changed = sum(outcome.decision.allowed and bool(outcome.decision.patch) for outcome in outcomes)
    yield Text.assemble(
        f"{changed} patched, {len(outcomes) - changed - refused} left alone, ",
        (f"{refused} refused", "bold red" if refused else ""),
    )


def messages(outcomes: Iterable[Outcome]) -> Iterator[Text]:
    """Refusals, warnings and notes, each naming its object, to go beside output that has no room for them."""
    for outcome in outcomes:
        source = _line(f"{outcome.origin}: {title(outcome.manifest)}: ")
        yield from (source + line for line in _messages(outcome))


def unprinted(outcomes: Iterable[Outcome]) -> Iterator[Text]:
    """Why the templates that Pods name are not among the manifests."""
    for name in dict.fromkeys(t["metadata"]["name"] for o in outcomes for t in o.decision.prerequisites):
        yield _labelled("note", "cyan", f"the webhook makes ResourceClaimTemplate {name}, whose name is reserved")


def warning(message: str) -> Text:
    return _labelled("warning", "yellow", message)


def name(obj: Json) -> str:
    own = text(obj, "metadata", "name") or text(obj, "metadata", "generateName") + "*"
    return "/".join(filter(None, (text(obj, "metadata", "namespace"), own)))


def title(obj: Json) -> str:
    return f"{obj['kind']} {name(obj)}"


def _line(content: str, style: str = "") -> Text:
    return Text.assemble((printable(content), style))


def _labelled(label: str, colour: str, message: object) -> Text:
    return _line(f"{label}: ", f"bold {colour}") + _line(str(message))


def _diff(before: Json, after: Json) -> Iterator[Text]:
    return (_line(f"{sign} {content}", _SIGNS[sign]) for sign, content in changes(before, after))


def _details(outcome: Outcome) -> Iterator[Text]:
    yield from _diff(outcome.before, outcome.after)
    for subject, child in outcome.children:
        if lines := list(_diff(child.before, child.after)):
            yield _line(f"Then {subject}, when it is created:", "cyan")
            yield from lines
    for template in outcome.prerequisites:
        yield _line(f"slicetoll makes this {template['kind']} for the first Pod that needs it:", "cyan")
        yield from _diff({}, template)
    yield from _messages(outcome)


def _messages(outcome: Outcome) -> Iterator[Text]:
    if comparison := outcome.comparison:
        reasons = f" ({'; '.join(comparison.changes)})" if comparison.changes else ""
        yield _labelled("resize", "cyan", _resize(comparison).plain + reasons)
    yield from (_labelled("note", "cyan", note) for note in outcome.notes)
    yield from map(warning, outcome.decision.warnings)
    for subject, child in outcome.children:
        yield from (warning(f"{subject}: {message}") for message in child.decision.warnings)
        yield from (warning(f"{subject} will be refused: {refusal}") for refusal in child.decision.refusals)
    yield from (_labelled("refused", "red", refusal) for refusal in outcome.decision.refusals)


def _rows(outcome: Outcome) -> list[dict[str, Text]]:
    """An object's rows of the table, each as its cells by header."""
    if not outcome.decision.allowed:
        return [{"GB CHARGED": _line("refused", "bold red")}]
    rows = [_row(charge) for charge in outcome.charges if charge.pod_set.slices or charge.pod_set.gb]
    return rows or ([{"GB CHARGED": Text("0")}] if outcome.comparison else [])


def _row(charge: Charge) -> dict[str, Text]:
    pod_set = charge.pod_set
    slices = ", ".join(f"{count} x {profile}" for profile, count in pod_set.slices.items()) or "-"
    slices += "".join(f" for {memory}" for memory in dict.fromkeys(pod_set.memory.values()))
    slices += "".join(f" (or else {choices})" for choices in dict.fromkeys(pod_set.fallbacks.values()))

    def in_all(amount: int) -> str:
        return f"{amount} per Pod" if pod_set.count is None else str(amount * pod_set.count)

    cells = {
        "POD SET": pod_set.name,
        "PODS": "?" if pod_set.count is None else str(pod_set.count),
        "SLICES PER POD": slices,
        "MODELS": ", ".join(pod_set.models) or "-",
        "COMPUTE": in_all(pod_set.compute),
        "GB CHARGED": in_all(pod_set.gb) if charge.is_queued else "no queue",
    }
    return {header: _line(cell) for header, cell in cells.items()}


def _totals(charges: Sequence[Charge]) -> Iterator[Text]:
    by_queue: dict[str, list[PodSet]] = {}
    for charge in charges:
        by_queue.setdefault(charge.queue, []).append(charge.pod_set)
    if len(by_queue) > 1:
        yield from (
            _total(f"Queue {queue}" if queue else "No queue's name", by_queue[queue]) for queue in sorted(by_queue)
        )
    if charges:
        yield _total("Total", [charge.pod_set for charge in charges])


def _total(label: str, pod_sets: Sequence[PodSet]) -> Text:
    sized = [(1 if each.count is None else each.count, each) for each in pod_sets]
    gb, compute = sum(n * each.gb for n, each in sized), sum(n * each.compute for n, each in sized)
    at_least = "at least " if any(each.count is None for each in pod_sets) else ""
    return _line(f"{label}: {at_least}{gb} GB and {counted(compute, 'compute unit')}")


def _resize(comparison: Comparison) -> Text:
    amount = f", {abs(comparison.gb)} GB {'added' if comparison.gb > 0 else 'freed'}" if comparison.gb else ""
    return _line(f"{comparison.verdict}{amount}", _VERDICTS[comparison.verdict])
