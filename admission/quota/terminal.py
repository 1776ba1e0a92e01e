"""An answer goes to standard output, and the remarks on it to standard error."""

import sys
from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from admission.documents.manifests import printable
from admission.preview.terminal import show, write


def answer(content: str | Iterable[Text | Table], remarks: Iterable[str]) -> None:
    if isinstance(content, str):
        write(content, sys.stdout)
    else:
        show(content, sys.stdout)
    write("".join(f"Note: {printable(remark)}\n" for remark in remarks), sys.stderr)
