"""This program's version, and how the server tells it to `doctor`.

It goes in a warning on a dry run, since that takes no permission and no open port that a review does not.
"""

from collections.abc import Iterable
from importlib.metadata import version

VERSION = version("slicetoll")
PROBE = "doctor-of-slicetoll"
"""How the names of `doctor`'s dry runs start. It is clear of the prefix that our policy reserves."""
_REVIEWED_BY = "reviewed by slicetoll "
ANNOUNCEMENT = _REVIEWED_BY + VERSION


def announced(warnings: Iterable[str]) -> str | None:
    return next((each.removeprefix(_REVIEWED_BY) for each in warnings if each.startswith(_REVIEWED_BY)), None)
