"""Slices that a container names as resources."""

from handlers.core.refusal import Reason, Refused
from handlers.core.template import Container, Resources
from handlers.gpu.profile import MOST_SLICES, Slices, parse_profile
from handlers.kube.names import DAS_SLICE, NVIDIA_SLICE
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json


def slices_in_resources(container: Container, resources: Resources, quota: str) -> Slices | None:
    """None if the container names no slice at all. A profile with a count of 0 is kept, as 0."""
    limits, requests = resources
    stated = False
    nvidia: Slices = {}
    das: Slices = {}
    for name in limits | requests:
        if name == quota:
            continue
        stated = True
        count = _count(container, name, limits, requests)
        prefix, slices = (NVIDIA_SLICE, nvidia) if name.startswith(NVIDIA_SLICE) else (DAS_SLICE, das)
        if profile := parse_profile(name.removeprefix(prefix)):
            slices[profile] = slices.get(profile, 0) + count
        elif count:
            raise Refused(
                Reason.BAD_PROFILE,
                container.path("limits" if name in limits else "requests", name),
                f"{quoted(name.removeprefix(prefix))} is not a slice profile",
                f"write it like {prefix}1g.10gb",
            )
    # Applying a manifest to the Pod that was made from it shows the same slice under both names.
    return das | nvidia if stated else None


def _count(container: Container, name: str, limits: Json, requests: Json) -> int:
    count = None
    for section, resources in (("limits", limits), ("requests", requests)):
        if name not in resources:
            continue
        found = parse_whole(resources[name])
        if found is None or found > MOST_SLICES:
            cause = f"{quoted(resources[name])} is not a count of slices"
            remedy = f"ask for a whole number from 0 to {MOST_SLICES}"
        elif count is not None and found != count:
            cause, remedy = f"requests {found} but the limit is {count}", "make them equal, or give only one"
        else:
            count = found
            continue
        raise Refused(Reason.BAD_COUNT, container.path(section, name), cause, remedy)
    return count or 0
