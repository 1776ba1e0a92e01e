"""The cards, for people. A letter ties each slice to its workload, and colour adds nothing that the text lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_letters

from rich.text import Text

from admission.output.wording import counted, listed, printable
from admission.usage.cards import CardView, NodeView, Slice

_IN_FULL = 8
"""With more Nodes than this to draw, each gets one line."""
_PLACE = 3
"""Columns."""
_LEVELS = "·▁▂▃▄▅▆▇█"
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")


def picture(nodes: Sequence[NodeView], in_full: bool) -> Iterator[Text]:
    teams = sorted({each.team for node in nodes for each in node.slices})
    colours = {team: _COLOURS[index % len(_COLOURS)] for index, team in enumerate(teams)}
    if in_full or len(nodes) <= _IN_FULL:
        for node in nodes:
            yield from (*_drawn(node, colours), Text())
        if any(_is_full_with_gaps(card) for node in nodes for card in node.cards if node.state == "usable"):
            yield Text("Each · is a free place. A card is full once no profile can use those that are left.")
    else:
        yield from (*_in_lines(nodes), Text())
    yield Text(_totals(nodes))
    if any(card.fits is None and (card.slices or node.on_unknown_cards) for node in nodes for card in node.cards):
        yield Text("?: what fits is not known, since this account cannot see where every slice is.")


def _drawn(node: NodeView, colours: dict[str, str]) -> Iterator[Text]:
    yield Text.assemble((node.name, "bold"), "  ", printable(node.model))
    yield from (Text(f"  {printable(remark)}", "yellow") for remark in node.remarks)
    held: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for each in node.slices:
        held[each.team, each.kind, each.name][each.profile] += 1
    names = ("".join(each) for length in count(1) for each in product(ascii_letters, repeat=length))
    letters = dict(zip(held, names, strict=False))

    def box(each: Slice, width: int = 0) -> Text:
        letter = letters[each.team, each.kind, each.name]
        labels = (f"{letter} {each.profile}", f"{letter} {each.profile.partition('.')[0]}")
        label = next((label for label in labels if not width or len(label) <= width - 2), letter)
        return Text(f"[{label.ljust(width - 2)}]", colours[each.team])

    def bar(card: CardView) -> Text:
        if not card.places or not all(each.places for each in card.slices):
            return Text(" ").join(map(box, card.slices))
        cells = {place: Text(" · ", "dim") for place in range(card.places)}
        for each in card.slices:
            first, *rest = places = each.places or ()
            cells |= {first: box(each, _PLACE * len(places))} | dict.fromkeys(rest, Text())
        return Text().join(cells.values())

    rows = [(printable(card.name), bar(card), _fits(card, node)) for card in node.cards if card.name]
    unnamed = Counter(_fits(card, node) for card in node.cards if not card.name)
    rows += [(counted(cards, "card"), Text(), fits) for fits, cards in unnamed.items()]
    for name, drawn, fits in rows:
        drawn.pad_right(max(len(row[1]) for row in rows) - len(drawn))
        yield Text("  ").join(filter(None, [Text(f"  {name:{max(len(row[0]) for row in rows)}}"), drawn, Text(fits)]))
    titles = {key: printable(f"{key[1]} {key[0]}/{key[2]}") for key in held}
    for key, profiles in held.items():
        slices = ", ".join(name if number == 1 else f"{number} x {name}" for name, number in profiles.items())
        title = titles[key].ljust(max(map(len, titles.values())))
        yield Text.assemble("    ", (letters[key], colours[key[0]]), f"  {title}  {slices}")
    for card in node.cards:
        for each in card.held_for:
            where = f"place {each.places[0]} of {card.name}" if each.places else card.name
            yield Text(
                printable(f"    held for {each.kind} {each.team}/{each.name}: {each.profile} at {where}"), "yellow"
            )


def _is_full_with_gaps(card: CardView) -> bool:
    taken = sum(len(each.places or ()) for each in card.slices)
    return card.fits == "" and 0 < taken < (card.places or 0)


def _fits(card: CardView, node: NodeView) -> str:
    if card.cause or node.state != "usable":
        return printable(card.cause) or node.state
    if card.held_for and not card.fits:
        return "held"
    return "fits ?" if card.fits is None else f"fits {card.fits}" if card.fits else "full"


def _in_lines(nodes: Sequence[NodeView]) -> Iterator[Text]:
    """Nodes that hold nothing share a line with their like."""
    idle: dict[str, list[str]] = defaultdict(list)
    busy = [node for node in nodes if node.slices]
    wide, cards = max([4, *(len(n.name) for n in busy)]), max([5, *(len(n.cards) for n in busy)])
    if busy:
        yield Text(f"{'NODE':{wide}}  {'CARDS':{cards}}  {'FITS':10}  HELD BY", "bold")
    for node in nodes:
        if not node.slices:
            idle["; ".join(node.remarks) or f"free, {node.model}, fits {node.fits or '?'}"].append(node.name)
            continue
        gb: Counter[str] = Counter()
        for each in node.slices:
            gb[each.team] += each.gb
        fits = node.state if node.state != "usable" else "?" if node.fits is None else node.fits or "-"
        levels = "".join(map(_level, node.cards))
        teams = listed((f"{team} {amount} GB" for team, amount in gb.most_common()), 3)
        yield Text(f"{node.name:{wide}}  {levels:{cards}}  {fits:10}  {teams}")
    for what, names in idle.items():
        yield Text(printable(f"{listed(names, 3)}: {what}"))
    yield Text("Each mark is a card, from free (·) to full (█), or x if it gives no slices. --node NAME draws a Node.")


def _level(card: CardView) -> str:
    if card.cause or card.fits is None:
        return "x" if card.cause else "?"
    if not card.slices:
        return _LEVELS[0]
    if not card.fits:
        return _LEVELS[-1]
    taken = sum(len(each.places or ()) for each in card.slices)
    return _LEVELS[min(7, 8 * taken // card.places) if card.places else 4]


def _totals(nodes: Sequence[NodeView]) -> str:
    cards, slices = [card for node in nodes for card in node.cards], [each for node in nodes for each in node.slices]
    free = sum(bool(card.fits) and not card.slices for card in cards)
    held = f"{sum(each.gb for each in slices)} GB held in {counted(len(slices), 'slice')}"
    at_least = "at least " if any(card.fits is None for card in cards) else ""
    whole = f"{at_least}{counted(free, 'card')} wholly free"
    return f"{counted(len(nodes), 'Node')}, {counted(len(cards), 'card')}: {held}, {whole}."
