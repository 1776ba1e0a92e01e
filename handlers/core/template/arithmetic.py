"""How the amounts of a Pod's containers add up, and which container carries what."""

from collections.abc import Mapping, Sequence

from handlers.core.template.template import INIT, MAIN, SIDECAR, Container, Template
from handlers.gpu.profile import Profile, Slices
from handlers.gpu.request import SliceRequests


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


def held_gb(template: Template, quota: str) -> int:
    """The charge that Kueue counts in the containers of one Pod."""
    return peak(template.containers, {name: gb or 0 for name, gb in template.holds(quota).items()})


def summed_slices(requests: SliceRequests) -> Slices:
    """A Pod's first choices, where each container holds slices of its own for as long as the Pod lives."""
    slices: Slices = {}
    for request in requests.values():
        for profile, count in request.slices.items():
            slices[profile] = slices.get(profile, 0) + count
    return slices


def peak_slices(containers: Sequence[Container], requests: SliceRequests) -> Slices:
    """A Pod's first choices, where an init container hands its slices on to those after it."""
    if len(requests) == 1:
        return summed_slices(requests)
    asking = [container for container in containers if container.name in requests]
    counts: dict[Profile, dict[str, int]] = {}
    for name, request in requests.items():
        for profile, count in request.slices.items():
            counts.setdefault(profile, {})[name] = count
    return {profile: peak(asking, amounts) for profile, amounts in counts.items()}


def charges(containers: Sequence[Container], requests: SliceRequests, pod_gb: int) -> dict[str, int]:
    """Each container's charge, such that their peak covers `pod_gb`."""
    charged = {name: request.gb for name, request in requests.items()}
    if len(requests) > 1 and pod_gb > peak(containers, charged):
        payer = first_payer(containers, charged)
        beside = sum(charged.get(c.name, 0) for c in containers if c.role is not INIT and c is not payer)
        charged[payer.name] = pod_gb if payer.role is INIT else pod_gb - beside
    return charged


def first_payer(containers: Sequence[Container], charged: Mapping[str, int]) -> Container:
    """The container that pays for what belongs to none: a regular one, if possible one that pays already."""
    return min(containers, key=lambda c: (not c.can_pay, c.role is not MAIN, c.name not in charged))
