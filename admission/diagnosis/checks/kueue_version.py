"""Whether Kueue's version is one that slicetoll was tested with. Even a patch release can change what we rely on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from admission.diagnosis.findings import Finding, ok, warning
from admission.inventory.snapshot import Snapshot
from admission.output.wording import listed

TESTED = ("0.19.2", "0.20.0-devel")
"""Oldest first. A test compares the table in docs/development.md with this."""

_TAG = re.compile(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(-(?:devel|rc))?.*")


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    is_release: bool
    """False for a build from before that release, which sorts before it."""


def parse_version(tag: str) -> Version | None:
    found = _TAG.fullmatch(tag)
    return Version(int(found[1]), int(found[2]), int(found[3]), not found[4]) if found else None


def tag_of(image: str) -> str:
    """As "v0.19.2" in "host:5000/kueue:v0.19.2@sha256:..."."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def kueue_version(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.kueue:
        return
    image, tested = snapshot.kueue.image, listed(TESTED)
    known = sorted(filter(None, map(parse_version, TESTED)))
    if not (found := parse_version(tag := tag_of(image))):
        # Pinning an image by its digest is good practice, and no reason for a warning that nothing can clear.
        source = f"its image, {image}, does not name it" if image else "it has no Deployment here"
        yield ok(f"Kueue's version is unknown, since {source}; slicetoll was tested with {tested}")
    elif found > known[-1]:
        yield warning(
            f"Kueue {tag} is newer than any that slicetoll was tested with: {tested}",
            "see that a queued Job and a queued plain Pod with a slice both start, or upgrade slicetoll",
        )
    elif found < known[0]:
        yield warning(f"Kueue {tag} is older than any that slicetoll was tested with: {tested}", "upgrade Kueue")
    else:
        yield ok(f"Kueue {tag}; slicetoll was tested with {tested}")
