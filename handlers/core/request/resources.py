"""The request that a container writes in its resources: slices by profile, or an amount of memory."""

from collections.abc import Callable
from math import ceil

from handlers.core.refusal import Reason, Refused
from handlers.core.template.template import Container, Resources
from handlers.gpu.profile import MOST_SLICES, Slices, parse_profile
from handlers.gpu.request import SliceRequest
from handlers.kube.names import DAS_SLICE, GPU_MEMORY, NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json

_LEAST_MEMORY = 2**20
"""Anything less is a number whose unit was forgotten."""


def request_in_resources(container: Container, resources: Resources, names: list[str]) -> SliceRequest:
    """What the resources of these names ask for. A profile with a count of 0 is kept, as 0."""
    nvidia: Slices = {}
    das: Slices = {}
    memory, wanted = 0, 1
    for name in names:
        if name == GPU_MEMORY:
            memory = _amount(container, name, resources, _bytes)
            continue
        count = _amount(container, name, resources, _count)
        if name == WHOLE_GPU:  # beside an amount of memory
            wanted = count
            continue
        prefix, slices = (NVIDIA_SLICE, nvidia) if name.startswith(NVIDIA_SLICE) else (DAS_SLICE, das)
        if profile := parse_profile(name.removeprefix(prefix)):
            slices[profile] = slices.get(profile, 0) + count
        elif count:
            raise Refused(
                Reason.BAD_PROFILE,
                container.path("limits" if name in resources[0] else "requests", name),
                f"{quoted(name.removeprefix(prefix))} is not a slice profile",
                f"write it like {prefix}1g.10gb",
            )
    if memory and any(nvidia.values()):
        cause = f"asks both for a profile and for {GPU_MEMORY}"
        raise Refused(Reason.BAD_MEMORY, container.path(), cause, f"keep one, such as {GPU_MEMORY}: 18Gi")
    # Applying a manifest to the Pod that was made from it shows its request beside the devices that we added.
    return SliceRequest({}, (), memory, wanted=wanted) if memory else SliceRequest(das | nvidia)


def without_zeros(resources: Json) -> Json:
    return {name: amount for name, amount in resources.items() if parse_quantity(amount) != 0}


def is_zero(resources: Resources, name: str) -> bool:
    """Whether a resource is 0 or absent, in both limits and requests."""
    limits, requests = resources
    return parse_quantity(limits.get(name, 0)) == 0 and parse_quantity(requests.get(name, 0)) == 0


def _amount(container: Container, name: str, resources: Resources, parse: Callable[[object], int]) -> int:
    limits, requests = resources
    section = "limits"
    try:
        limit = parse(limits[name]) if name in limits else None
        section = "requests"
        request = parse(requests[name]) if name in requests else None
    except _Unreadable as fault:
        reason, cause, remedy = fault.args
        raise Refused(reason, container.path(section, name), cause, remedy) from None
    if limit is not None and request is not None and limit != request:
        shown = (quoted(requests[name]), quoted(limits[name])) if name == GPU_MEMORY else (request, limit)
        cause = "requests {} but the limit is {}".format(*shown)
        raise Refused(Reason.BAD_COUNT, container.path(section, name), cause, "make them equal, or give only one")
    return limit or request or 0


class _Unreadable(Exception):
    """The reason, the cause and the remedy."""


def _count(value: object) -> int:
    if (count := parse_whole(value)) is None or count > MOST_SLICES:
        remedy = f"ask for a whole number from 0 to {MOST_SLICES}"
        raise _Unreadable(Reason.BAD_COUNT, f"{quoted(value)} is not a count of slices", remedy)
    return count


def _bytes(value: object) -> int:
    if (amount := parse_quantity(value)) is None or (amount != 0 and amount < _LEAST_MEMORY):
        cause = f"{quoted(value)} is not an amount of GPU memory"
        raise _Unreadable(Reason.BAD_MEMORY, cause, f"write it with a unit, like {GPU_MEMORY}: 18Gi")
    return ceil(amount)
