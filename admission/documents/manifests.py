"""Read manifests as kubectl does, and write them so that it reads them back unchanged."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import webencodings

from admission.documents import kubectl_yaml
from admission.documents.kubectl_yaml import Fault
from admission.errors import InputError
from admission.output.wording import printable
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json

EXTENSIONS = (".json", ".yaml", ".yml")
STDIN = "-"

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")

Warn = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Document:
    object: Json
    origin: str
    """file:line of the document; the items of a List share it."""


def read(sources: Iterable[str], warn: Warn, recursive: bool = False) -> list[Document]:
    """Every object in the files, folders and `-` given, in order, with Lists opened."""
    documents = []
    for source in sources:
        if source == STDIN:
            documents += parse(sys.stdin.buffer.read() if sys.stdin else b"", "<stdin>", warn)
        else:
            for path in _files(Path(source), recursive):
                documents += parse(read_bytes(path), printable(str(path)), warn)
    return documents


def parse(data: bytes, name: str, warn: Warn) -> list[Document]:
    """The objects in one file. `warn` hears of what kubectl would drop without a word."""
    try:
        values = _values(decode(data), lambda fault: warn(f"{name}:{fault}; the last one wins"))
        return [
            Document(obj, f"{name}:{line}")
            for line, column, value in values
            if value is not None
            for obj in _objects(value, line, column)
        ]
    except Fault as fault:
        raise InputError(f"{name}:{fault}") from None


def dump(documents: Iterable[Json]) -> str:
    return "---\n".join(map(kubectl_yaml.emit, documents))


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from None


def decode(data: bytes) -> str:
    """UTF-8 or, as in kubectl, the UTF-16 that a byte order mark announces. Raises Fault."""
    try:
        text, _ = webencodings.decode(data, "utf-8", "strict")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
        cause = f"the byte {error.object[error.start]:#04x} is not {error.encoding.upper()}; save the file as UTF-8"
        raise Fault.at_index(before, len(before), cause) from None
    return text.replace("\n\ufeff", "\n")  # files joined with `cat` may each bring a byte order mark


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{printable(str(path))}: {error.strerror}")


def _files(path: Path, recursive: bool) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = []
        for folder, below, names in os.walk(path, onerror=_raise):  # like kubectl, it follows no link to a folder
            files += [Path(folder, name) for name in names if name.endswith(EXTENSIONS)]
            if not recursive:
                below.clear()
    except OSError as error:
        raise _unreadable(Path(error.filename or path), error) from None
    if not files:
        raise InputError(f"{printable(str(path))}: the folder has no {', '.join(EXTENSIONS)} file")
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


def _values(text: str, on_repeat: Callable[[Fault], None]) -> list[tuple[int, int, Any]]:
    """Each document's line, column and value. Text that starts with { is tried as JSON first."""
    faults = []
    if text.lstrip().startswith("{") and "\0" not in text:  # the YAML reader explains that one
        try:
            return list(_json_values(text))
        except Fault as fault:
            faults.append(fault)
    try:
        return [
            (*kubectl_yaml.position(node.start_mark), kubectl_yaml.construct(node, on_repeat))
            for node in kubectl_yaml.compose(text)
        ]
    except Fault as fault:
        # The reader that got further had the right idea.
        raise max([*faults, fault], key=lambda f: (f.line, f.column)) from None


def _json_values(text: str) -> Iterator[tuple[int, int, Any]]:
    decoder = json.JSONDecoder(parse_int=_json_integer)
    start, end, line, line_end = 0, 0, 1, -1
    while (index := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        # Only the text since the last document is searched, or a stream on one line would cost its square.
        line += text.count("\n", start, index)
        line_end = max(line_end, text.rfind("\n", start, index))
        start, column = index, index - line_end
        try:
            value, end = decoder.raw_decode(text, start)
            yield line, column, _as_in_go(value, 1)
        except json.JSONDecodeError as error:
            raise Fault(error.lineno, error.colno, f"bad JSON: {error.msg.removesuffix(' at')}") from None
        except RecursionError:
            raise Fault(line, column, kubectl_yaml.TOO_DEEP) from None
        except ValueError as error:
            raise Fault(line, column, str(error)) from None


def _json_integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= 20 else float(digits)


def _as_in_go(value: Any, depth: int) -> Any:
    if depth > kubectl_yaml.MAX_DEPTH:
        raise ValueError(kubectl_yaml.TOO_DEEP)
    if type(value) is dict:
        return {_as_in_go(key, depth): _as_in_go(child, depth + 1) for key, child in value.items()}
    if type(value) is list:
        return [_as_in_go(item, depth + 1) for item in value]
    if type(value) is float and not math.isfinite(value):
        raise ValueError("this document holds a number that is not finite")
    if type(value) in (int, float):
        return kubectl_yaml.number(value)
    return _SURROGATE.sub("\ufffd", value) if type(value) is str else value


def _objects(value: Any, line: int, column: int, what: str = "this document") -> Iterator[Json]:
    if not isinstance(value, dict):
        hint = "; wrap several in `kind: List`, under `items`" if isinstance(value, list) else ""
        shown = "a list" if hint else quoted(value)
        raise Fault(line, column, f"{what} is {shown}, not a Kubernetes object{hint}")
    for key in ("apiVersion", "kind"):
        if not (isinstance(value.get(key), str) and value[key]):
            raise Fault(line, column, f"{what} has no {key}")
    if not (value["kind"].endswith("List") and "items" in value):
        yield value
        return
    if not isinstance(value["items"], list | None):
        raise Fault(line, column, f"the items of {what} are not a list")
    # The API server leaves the type off the items of a JobList.
    implied = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
    for index, item in enumerate(value["items"] or ()):
        untyped = isinstance(item, dict) and not item.keys() & implied.keys()
        yield from _objects(implied | item if untyped else item, line, column, f"items[{index}] of {what}")
