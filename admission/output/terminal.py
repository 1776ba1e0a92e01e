"""Write to a terminal or a pipe."""

import os
import sys
from collections.abc import Iterable
from io import StringIO
from typing import TextIO

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text

from admission.errors import InputError
from admission.output.wording import printable

Answer = str | Iterable[Text | Table]


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def answer(content: Answer, remarks: Iterable[str]) -> None:
    """An answer goes to standard output, and the remarks on it to standard error."""
    if isinstance(content, str):
        write(content, sys.stdout)
    else:
        show(content, sys.stdout)
    write("".join(f"Note: {printable(remark)}\n" for remark in remarks), sys.stderr)


def show(parts: Iterable[Text | Table], stream: TextIO | None) -> None:
    """In colour on a terminal. Lines are never wrapped or cut, and a table only to fit a terminal."""
    target, page = Console(file=stream), StringIO()
    width = target.width if target.is_terminal else 10_000
    console = Console(file=page, force_terminal=target.is_terminal, width=width)
    for part in parts:
        if isinstance(part, Text) and not console.is_terminal:
            page.write(part.plain + "\n")  # laying out a line costs more than deciding on an object
        else:
            console.print(part, soft_wrap=isinstance(part, Text))
    write("".join(line.rstrip() + "\n" for line in page.getvalue().splitlines()), stream)


def write(content: str, stream: TextIO | None) -> None:
    """As UTF-8, whatever the locale. A reader that has left, as `head` does, leaves the exit code alone."""
    if stream is None or not content:  # None: closed before we started
        return
    try:
        stream.buffer.write(content.encode())
        stream.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python tries again as it exits
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write the output: {error.strerror}") from None
