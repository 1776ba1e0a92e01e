"""What a claim's CEL selectors say of the devices that pass them, as far as that can be told without the devices.

Only `&&`, `||`, brackets and comparisons of the type, the profile and the driver are read. Any other term is taken to
let every device pass, so the answer never leaves out a device that the scheduler could give.
"""

import re
from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import NamedTuple

_STRING = r"""(?:'[^'\\\n]*'|"[^"\\\n]*")"""
_TOKEN = re.compile(rf"""{_STRING}|&&|\|\||//|[][(){{}}?'"]""")
_FIELD = rf"""device\.attributes\[\s*(?P<driver>{_STRING})\s*\](?:\.(?P<dot>\w+)|\[(?P<key>{_STRING})\])"""
_LIST = rf"\[\s*{_STRING}(?:\s*,\s*{_STRING})*\s*\]"
_COMPARISONS = (
    re.compile(rf"{_FIELD}\s*==\s*(?P<values>{_STRING})"),
    re.compile(rf"(?P<values>{_STRING})\s*==\s*{_FIELD}"),
    re.compile(rf"{_FIELD}\s+in\s*(?P<values>{_LIST})"),
)
_DRIVER = re.compile(rf"device\.driver\s*==\s*({_STRING})")
_DEEPEST = 8

Values = frozenset[str] | None
"""None for any."""


class Selection(NamedTuple):
    types: Values = None
    profiles: Values = None
    is_read: bool = True
    """Whether that is all that the selectors say."""


_UNREAD = Selection(is_read=False)


def all_of(selections: Iterable[Selection]) -> Selection:
    def common(first: Values, second: Values) -> Values:
        return first if second is None else second if first is None else first & second

    def both(a: Selection, b: Selection) -> Selection:
        return Selection(common(a.types, b.types), common(a.profiles, b.profiles), a.is_read and b.is_read)

    return reduce(both, selections, Selection())


def _either(a: Selection, b: Selection) -> Selection:
    def joined(first: Values, second: Values) -> Values:
        return None if first is None or second is None else first | second

    return Selection(joined(a.types, b.types), joined(a.profiles, b.profiles), a.is_read and b.is_read)


@lru_cache(maxsize=256)
def read_selector(expression: str, driver: str) -> Selection:
    has_triple_quotes = "'''" in expression or '"""' in expression
    return _UNREAD if has_triple_quotes else _read(expression, driver, 0)


def _read(expression: str, driver: str, depth: int) -> Selection:
    expression = expression.strip()
    if depth > _DEEPEST or (either := _split(expression, "||")) is None:
        return _UNREAD
    if len(either) > 1:
        return reduce(_either, (_read(each, driver, depth + 1) for each in either))
    if len(terms := _split(expression, "&&") or []) > 1:
        return all_of(_read(each, driver, depth + 1) for each in terms)
    if expression.startswith("(") and expression.endswith(")"):
        return _read(expression[1:-1], driver, depth + 1)  # in `(a) == (b)` the rest does not balance
    return _comparison(expression, driver)


def _split(expression: str, operator: str) -> list[str] | None:
    """At the operator, outside all brackets. None for a conditional, a comment, an escape, or unbalanced brackets."""
    parts, start, depth = [], 0, 0
    for match in _TOKEN.finditer(expression):
        token = match[0]
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        elif token == operator and not depth:
            parts.append(expression[start : match.start()])
            start = match.end()
        if depth < 0 or token in ("//", "'", '"') or (token == "?" and not depth):
            return None
    return None if depth else [*parts, expression[start:]]


def _comparison(expression: str, driver: str) -> Selection:
    if match := _DRIVER.fullmatch(expression):
        return Selection() if match[1][1:-1] == driver else Selection(types=frozenset())
    for pattern in _COMPARISONS:
        if (match := pattern.fullmatch(expression)) and match["driver"][1:-1] == driver:
            values = frozenset(each[1:-1] for each in re.findall(_STRING, match["values"]))
            attribute = match["dot"] or match["key"][1:-1]
            if attribute == "type":
                return Selection(types=values)
            if attribute == "profile":
                return Selection(frozenset({"mig"}), values)
    return _UNREAD
