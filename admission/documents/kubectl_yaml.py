"""YAML as kubectl's Go parser understands it. PyYAML scans and emits; what the text means is decided here.

Stock PyYAML disagrees with Go on `y`, `1e3`, `0o17`, `1:30`, dates, merge order and repeated anchors.
"""

import base64
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from handlers.kube.quoting import quoted

MAX_DEPTH = 200
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_HELM = "; if this is a Helm template, render it first"
_HINTS = {
    r"^ *\t": "; indent with spaces, not tabs",
    "\xa0": "; there is a no-break space here, as text copied from a web page has",
    "^```": "; remove the Markdown fence",
    r"^\s*//": "; neither JSON nor YAML has // comments",
    r"\{\{": _HELM,
}
_TAG = "tag:yaml.org,2002:"
_PLAIN = "?"  # YAML's own name for "no tag yet: look at the text"
_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in {
        True: ("y", "yes", "true", "on"),
        False: ("n", "no", "false", "off"),
        None: ("", "~", "null"),
        math.inf: (".Inf", "+.Inf"),
        -math.inf: ("-.Inf",),
        math.nan: (".NaN",),
    }.items()
    for word in words
    for spelling in (word, word.lower(), word.upper(), word.title() if word.isalpha() else word)
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


class Fault(Exception):
    """Something wrong at a place in the text. Lines and columns count from 1."""

    def __init__(self, line: int, column: int, cause: str) -> None:
        super().__init__(f"{line}:{column}: {cause}")
        self.line, self.column = line, column

    @classmethod
    def at(cls, mark: Any, cause: str) -> "Fault":
        return cls(*position(mark), cause)

    @classmethod
    def at_index(cls, text: str, index: int, cause: str) -> "Fault":
        return cls(text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index), cause)


def position(mark: Any) -> tuple[int, int]:
    return mark.line + 1, mark.column + 1


def compose(text: str) -> Iterator[Node]:
    """The tree of each document, with positions. One at a time: a tree is many times the size of its value."""
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        hint = "; if this is UTF-16, save the file as UTF-8" if found[0] == "\0" else ""
        raise Fault.at_index(text, found.start(), f"the control character {quoted(found[0])} is not allowed{hint}")
    try:
        # kubectl ends the last line, which shows in a block scalar.
        yield from _Composer(text if text.endswith("\n") else text + "\n").documents()
    except yaml.MarkedYAMLError as error:
        raise Fault.at(error.problem_mark, _explain(error, text)) from None
    except UnicodeError:  # libyaml takes a %-escape in a tag for bytes
        raise Fault(1, 1, "a tag is not valid UTF-8") from None


def _explain(error: Any, text: str) -> str:
    at, context = error.problem_mark.line, error.context_mark
    cause = str(error.problem)
    if context and context.line != at:
        cause += f" ({error.context} from line {context.line + 1})"
    nearby = "\n".join(text.split("\n")[max(at - 1, 0) : at + 1])  # a fault often shows a line late
    return cause + next((hint for sign, hint in _HINTS.items() if re.search(sign, nearby, re.MULTILINE)), "")


class _Composer:
    """PyYAML's own composer overflows the C stack on deep input, and puts no bound on aliases."""

    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._size = 0  # about the characters that the text would have with its aliases written out
        self._limit = 1_000_000 + 20 * len(text)

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._node(next(self._events), 1)

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        mark = event.start_mark
        if depth > MAX_DEPTH:
            raise Fault.at(mark, TOO_DEEP)
        before = self._size
        self._size += 8
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            node = ScalarNode(event.tag or ("!" if event.style else _PLAIN), event.value, mark)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = SequenceNode("", self._children(depth), mark)
        else:
            children = self._children(depth)
            node = MappingNode("", list(zip(children[::2], children[1::2], strict=True)), mark)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - before
        return node

    def _children(self, depth: int) -> list[Node]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        return children

    def _alias(self, event: Any) -> Node:
        if event.anchor not in self._anchors:
            raise Fault.at(event.start_mark, f"no anchor {quoted(event.anchor)} ends before this alias")
        node, size = self._anchors[event.anchor]
        self._size += size
        if self._size > self._limit:
            raise Fault.at(event.start_mark, "aliases expand to far more than the file holds")
        return node


def construct(node: Node, on_repeat: Callable[[Fault], None], depth: int = 1) -> Any:
    """The JSON value of `node`. Each alias is a copy. A repeated key goes to `on_repeat`; the last wins."""
    if depth > MAX_DEPTH:
        raise Fault.at(node.start_mark, TOO_DEEP)
    if isinstance(node, ScalarNode):
        return _scalar(node)
    if isinstance(node, SequenceNode):
        return [construct(item, on_repeat, depth + 1) for item in node.value]
    result: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key, child in node.value:
        value = construct(child, on_repeat, depth + 1)
        if key.value == "<<" and key.tag in (_PLAIN, _TAG + "merge"):
            for merged in reversed(value if isinstance(value, list) else [value]):
                if not isinstance(merged, dict):
                    raise Fault.at(key.start_mark, "<< needs a map or a list of maps")
                result.update(merged)  # as in Go, over the keys written above it too
            continue
        name = _key(key)
        if name in lines:
            on_repeat(Fault.at(key.start_mark, f"{quoted(name)} is already set on line {lines[name]}"))
        lines[name] = key.start_mark.line + 1
        result[name] = value
    return result


def locate(node: Node, path: tuple[str | int, ...]) -> Any:
    """The mark of the key or list item at `path`, or of the nearest one above it that is written out."""
    mark = node.start_mark
    for step in path:
        if isinstance(node, MappingNode):
            found = [(key, child) for key, child in node.value if _key(key) == step]
        else:
            found = [(item, item) for index, item in enumerate(node.value) if index == step]
        if not found or isinstance(node, ScalarNode):
            break
        mark, node = found[-1][0].start_mark, found[-1][1]
    return mark


def number(value: int | float) -> int | float:
    """A number as it leaves kubectl: 1.0 is 1, and an integer past 64 bits is a float."""
    if not -(2**63) <= value < 2**63:
        return float(value)
    return int(value) if value == int(value) else value


def _resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or (text[0] == "." and re.search(r"(?<!\d)_|_(?!\d)", text)):
        return text
    digits = re.sub(r"^0b([-+])", r"\g<1>0b", text.replace("_", ""))  # Go takes 0b-1 for -0b1
    if match := _INTEGER.fullmatch(digits):
        value = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= value < 2**64:
            return value
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def _scalar(node: ScalarNode) -> Any:
    tag = node.tag.removeprefix(_TAG) if node.tag.startswith(_TAG) else ""
    if tag == "binary":
        try:
            return base64.b64decode(node.value.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise Fault.at(node.start_mark, "!!binary needs base64") from None
    if node.tag != _PLAIN and tag not in _TYPES:
        return node.value
    value = _resolve(node.value)
    if tag and type(value) not in _TYPES[tag]:
        raise Fault.at(node.start_mark, f"{quoted(node.value)} is not a !!{tag}")
    if type(value) is float and not math.isfinite(value):
        raise Fault.at(node.start_mark, f"JSON has no {node.value}; quote it if it is text")
    return number(value) if type(value) in (int, float) else value


def _key(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        hint = _HELM if isinstance(node, MappingNode) else ""
        raise Fault.at(node.start_mark, f"a key must be text{hint}")
    value = _scalar(node)
    if value is None:
        raise Fault.at(node.start_mark, "a key cannot be null; quote it if it is text")
    return value if isinstance(value, str) else str(value).lower()


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> Any:
        # What only PyYAML would reinterpret (dates, 1:30, <<) it quotes by itself.
        style = None
        if not isinstance(_resolve(data), str) or not data.replace("\n", "").isprintable():
            style = '"'
        elif "\n" in data:
            style = "|"
        return self.represent_scalar(_TAG + "str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def emit(value: Any) -> str:
    """One document that both Go and PyYAML read back as `value`."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return text
