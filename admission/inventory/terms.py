"""What an admin says of a team in its ClusterQueue's annotations: its share, floor, ceiling, lending and caps."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from admission.errors import InputError
from admission.inventory.flavors import CPU_FLAVOR, flavor_name
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.quoting import quoted

SHARE, MIN, MAX, LEND, CAPS = (f"slicetoll.io/{name}" for name in ("share", "min", "max", "lend", "caps"))
ANNOTATIONS = (SHARE, MIN, MAX, LEND, CAPS)

_DECIMAL = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_WHOLE = re.compile(r"[0-9]{1,9}")
_MODEL = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_. ]{0,62}")


class ByModel(NamedTuple):
    """A number that holds for each model, and the exceptions. Each is under the name of the model's flavor."""

    default: Fraction | None = None
    exceptions: Mapping[str, Fraction] = {}

    def of(self, flavor: str) -> Fraction | None:
        return self.exceptions.get(flavor, self.default)


class InFlavor(NamedTuple):
    """A team's terms in one flavor. All but the share are in GB."""

    share: Fraction
    min: int | None
    max: int | None
    lend: int | None


@dataclass(frozen=True, slots=True)
class Terms:
    share: ByModel
    min: ByModel = field(default_factory=ByModel)
    max: ByModel = field(default_factory=ByModel)
    lend: ByModel = field(default_factory=ByModel)
    caps: Mapping[Profile, int] = field(default_factory=dict)

    @property
    def flavors(self) -> set[str]:
        """Those that an exception names."""
        return {name for each in (self.share, self.min, self.max, self.lend) for name in each.exceptions}

    def of(self, flavor: str) -> InFlavor:
        share = self.share.of(flavor) or Fraction()
        if flavor == CPU_FLAVOR and flavor not in self.share.exceptions:
            # A team that is given only some models, or only a floor, still runs jobs without GPUs.
            share = share or max(self.share.exceptions.values(), default=Fraction()) or Fraction(1)
        amounts = (None if flavor == CPU_FLAVOR else each.of(flavor) for each in (self.min, self.max, self.lend))
        return InFlavor(share, *(None if amount is None else int(amount) for amount in amounts))


def parse_terms(annotations: Mapping[str, str]) -> Terms:
    """Raises InputError."""
    share = _by_model(SHARE, annotations.get(SHARE, ""), _DECIMAL, 'a number such as "2"')
    if share.default is None:
        raise InputError(f'{SHARE} is {quoted(annotations.get(SHARE, ""))}, which does not begin with a number, as "2"')
    floor, ceiling, lend = (
        _by_model(key, annotations.get(key, ""), _WHOLE, 'a number of GB with no unit, such as "80"')
        for key in (MIN, MAX, LEND)
    )
    if not any(number for each in (share, floor) for number in (each.default, *each.exceptions.values())):
        raise InputError(
            f"{SHARE} is {quoted(annotations[SHARE])}, which is not a number above 0, and there is no {MIN}"
        )
    for flavor in ("", *floor.exceptions, *ceiling.exceptions):
        least, most = floor.of(flavor), ceiling.of(flavor)
        if least is not None and most is not None and least > most:
            raise InputError(f"{MIN} is {least} GB and {MAX} only {most}, for {flavor or 'each model'}")
    return Terms(share, floor, ceiling, lend, _caps(annotations.get(CAPS, "")))


def _entries(written: str) -> Iterator[str]:
    return filter(None, map(str.strip, re.split("[,\n]", written)))


def _by_model(key: str, written: str, number: re.Pattern[str], wanted: str) -> ByModel:
    found: dict[str, Fraction] = {}
    for entry in _entries(written):
        model, is_exception, amount = (part.strip() for part in entry.rpartition("="))
        if not number.fullmatch(amount) or (is_exception and not _MODEL.fullmatch(model)):
            raise InputError(f"{key} has {quoted(entry)}, which is not {wanted}, nor MODEL=NUMBER")
        flavor = flavor_name(model) if model else ""
        if flavor in found:
            raise InputError(f"{key} has two numbers for {model or 'each model'}; a fraction is written as 1.5")
        found[flavor] = Fraction(amount)
    return ByModel(found.pop("", None), found)


def _caps(written: str) -> dict[Profile, int]:
    caps: dict[Profile, int] = {}
    for entry in _entries(written):
        name, _, count = (part.strip() for part in entry.partition("="))
        if not (profile := parse_profile(name.removeprefix(NVIDIA_SLICE))) or not _WHOLE.fullmatch(count):
            raise InputError(f"{CAPS} has {quoted(entry)}, which is not a profile and a count such as 7g.80gb=1")
        if profile in caps:
            raise InputError(f"{CAPS} has {profile.name} twice")
        caps[profile] = int(count)
    return caps
