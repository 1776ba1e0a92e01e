"""What a Pod's containers ask for, and what that costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from handlers.core.refusal import Reason, Refused
from handlers.core.template import INIT, MAIN, SIDECAR, Container
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile, Slices, parse_profile, total_gb


@dataclass(slots=True)
class SliceRequest:
    """One container's slices, and what else would do."""

    slices: Slices
    fallbacks: tuple[Choice, ...] = ()

    @property
    def gb(self) -> int:
        """The dearest alternative."""
        first = total_gb(self.slices)
        return max(first, *(choice.gb for choice in self.fallbacks)) if self.fallbacks else first

    @property
    def devices(self) -> int:
        """The fewest devices that the container can end up with."""
        return min([sum(self.slices.values()), *(choice.devices for choice in self.fallbacks)])

    @property
    def profiles(self) -> list[Profile]:
        return [*self.slices, *(choice.profile for choice in self.fallbacks)]


SliceRequests = dict[str, SliceRequest]
"""By container name. A container that asks for nothing has no entry."""


def peak(containers: Sequence[Container], amounts: Mapping[str, int]) -> int:
    """What Kubernetes and Kueue count for a Pod: the most that its containers use at one time."""
    running = sidecars = highest = 0
    for container in containers:
        amount = amounts.get(container.name, 0)
        if container.role is MAIN:
            running += amount
        elif container.role is SIDECAR:
            sidecars += amount
        else:
            highest = max(highest, sidecars + amount)
    return max(highest, running + sidecars)


def pod_slices(containers: Sequence[Container], asks: SliceRequests) -> Slices:
    """The first choices that must be set aside for a Pod, when its init containers may reuse them."""
    if len(asks) == 1:
        return next(iter(asks.values())).slices
    asking = [container for container in containers if container.name in asks]
    counts: dict[Profile, dict[str, int]] = {}
    for name, ask in asks.items():
        for profile, count in ask.slices.items():
            counts.setdefault(profile, {})[name] = count
    return {profile: peak(asking, amounts) for profile, amounts in counts.items()}


def pod_gb(containers: Sequence[Container], asks: SliceRequests, backend: str) -> int:
    """The most that a Pod can be given. DRA holds every container's claim for as long as the Pod lives."""
    if backend == "dra":
        return sum(ask.gb for ask in asks.values())
    return total_gb(pod_slices(containers, asks))


def charges(containers: Sequence[Container], asks: SliceRequests, backend: str) -> dict[str, int]:
    """Each container's charge, such that their peak covers the Pod."""
    charged = {name: ask.gb for name, ask in asks.items()}
    if len(asks) > 1 and (owed := pod_gb(containers, asks, backend)) > peak(containers, charged):
        payer = first_payer(containers, charged)
        beside = sum(charged.get(c.name, 0) for c in containers if c.role is not INIT and c is not payer)
        charged[payer.name] = owed if payer.role is INIT else owed - beside
    return charged


def first_payer(containers: Sequence[Container], charged: Mapping[str, int]) -> Container:
    """The container that pays for what belongs to none: a regular one, if possible one that pays already."""
    return min(containers, key=lambda c: (not c.can_pay, c.role is not MAIN, c.name not in charged))


def check_allowed(allowed: tuple[str, ...], profiles: list[Profile], path: str) -> None:
    for profile in profiles:
        if allowed and profile not in map(parse_profile, allowed):
            cause = f"profile {profile.name} is not offered here"
            raise Refused(Reason.PROFILE_NOT_ALLOWED, path, cause, f"use one of {', '.join(allowed)}")
