"""Whole GPUs, and the forms in which a Pod can be given one.

A form is `RESOURCE`, `DEVICE`, or the name of the profile that fills the card. An A100 or an A30 cannot leave MIG mode
by itself, so the DRA driver offers it in that last form alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from handlers.gpu.profile import Profile
from handlers.kube.names import WHOLE_GPU

RESOURCE = WHOLE_GPU
"""The Pod keeps its limit, which a device plugin serves, or the scheduler under the gate DRAExtendedResource."""
DEVICE = "gpu"
"""A claim for the DRA driver's device of this type."""


@dataclass(frozen=True, slots=True)
class Whole:
    """So many whole GPUs for one Pod."""

    count: int
    forms: frozenset[str] | None = None
    """Those that will do. None where the Pod is made after its admission, and so gets the form that its flavor has."""


def filling(profiles: Iterable[Profile]) -> Profile | None:
    """Of one card's profiles, the one that takes all of it."""
    plain = [profile for profile in profiles if not profile.has_suffix and "c." not in profile.name]
    largest = max(plain, key=lambda profile: (profile.compute, profile.gb), default=None)
    return largest if largest and largest.compute in (4, 7) else None
