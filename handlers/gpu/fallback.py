"""The syntax of a fallback list: `2g.20gb*2, 1g.10gb`."""

import re
from typing import NamedTuple

from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.quoting import quoted

EXAMPLE = '"2g.20gb*2, 1g.10gb"'
# Limits of the resource.k8s.io API, per request and per claim.
MOST_ALTERNATIVES = 8
MOST_DEVICES = 32

_LONGEST = 1024
_COUNT = re.compile(r"\d{1,9}", re.ASCII)


class Choice(NamedTuple):
    profile: Profile
    devices: int

    @property
    def gb(self) -> int:
        return self.profile.gb * self.devices

    def __str__(self) -> str:
        return self.profile.name + (f"*{self.devices}" if self.devices != 1 else "")


def parse_fallbacks(text: object) -> tuple[Choice, ...]:
    """Raises ValueError with the position of the fault."""
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise ValueError(f"is not a string of at most {_LONGEST} characters")
    choices: list[Choice] = []
    column = 1
    for number, entry in enumerate(text.split(",", MOST_ALTERNATIVES), start=1):
        try:
            choices.append(_parse_choice(entry, choices))
        except ValueError as fault:
            start = column + len(entry) - len(entry.lstrip())
            raise ValueError(f"entry {number} ({quoted(entry.strip())}, character {start}) {fault}") from None
        column += len(entry) + 1
    return tuple(choices)


def _parse_choice(entry: str, earlier: list[Choice]) -> Choice:
    if len(earlier) + 2 > MOST_ALTERNATIVES:
        raise ValueError(f"makes more than {MOST_ALTERNATIVES} alternatives, counting the first choice")
    name, star, count = (part.strip() for part in entry.partition("*"))
    if not (profile := parse_profile(name)):
        raise ValueError("is not a slice profile" if name else "is empty")
    if star and not (_COUNT.fullmatch(count) and 1 <= int(count) <= MOST_DEVICES):
        raise ValueError(f"needs a count from 1 to {MOST_DEVICES}")
    choice = Choice(profile, int(count or 1))
    if choice in earlier:
        raise ValueError("repeats an earlier entry")
    return choice


def format_fallbacks(choices: tuple[Choice, ...]) -> str:
    return ", ".join(map(str, choices))
