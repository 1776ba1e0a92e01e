"""Slice profiles and their spellings as resources."""

import re
from functools import lru_cache
from typing import NamedTuple

from handlers.kube.names import DAS_SLICE, NVIDIA_SLICE, WHOLE_GPU

MOST_SLICES = 256
"""Per Pod. Sixteen GPUs of seven slices come to 112, and DAS's scheduler spends memory on every one."""

_PROFILE = re.compile(
    r"((?:[1-9]\d?c\.)?[1-9]\d?g\.([1-9]\d{0,3})gb)(?:(?:\.|\+|-plus-)(me|gfx|me\.all)|(-me))?", re.ASCII
)
_LONGEST = 32


class Profile(NamedTuple):
    name: str
    """As NVIDIA's tools print it: `1g.10gb`, `1g.10gb+me`."""
    gb: int

    @property
    def compute(self) -> int:
        """The compute units that it takes from its card: 3 for `3g.40gb`, and for `1c.3g.40gb` too."""
        return int(self.name.partition("g.")[0].rpartition(".")[2])

    @property
    def has_suffix(self) -> bool:
        return not self.name.endswith("gb")

    @property
    def nvidia_resource(self) -> str:
        return NVIDIA_SLICE + self.name.replace("+", ".")

    @property
    def das_resource(self) -> str:
        return DAS_SLICE + self.name.replace("+", "-plus-")


Slices = dict[Profile, int]


def parse_profile(text: str) -> Profile | None:
    return _parse(text) if len(text) <= _LONGEST else None


@lru_cache(maxsize=512)
def _parse(text: str) -> Profile | None:
    if not (match := _PROFILE.fullmatch(text)):
        return None
    base, gb, plus, minus = match.groups()
    return Profile(f"{base}+{plus}" if plus else base + (minus or ""), int(gb))


def is_slice(resource: str) -> bool:
    """Whether a resource asks for a slice of its own. DAS's webhook renames whole GPUs `mig.das.com/gpu`."""
    return (
        resource.startswith((NVIDIA_SLICE, DAS_SLICE))
        and not resource.endswith(".shared")
        and resource != DAS_SLICE + "gpu"
    )


def is_other_gpu(resource: str) -> bool:
    """Whether it is a device plugin's name for a GPU that we do not hand out, such as a time-sliced one."""
    return resource.startswith((WHOLE_GPU, NVIDIA_SLICE)) and resource != WHOLE_GPU and not is_slice(resource)


def total_gb(slices: Slices) -> int:
    total = 0
    for profile, count in slices.items():
        total += profile.gb * count
    return total
