"""DAS's cards and slices, put as DRA's devices and claims, so that the same code tells what fits.

A NodeAccelerator lists a Node's cards and each profile's places. An AllocationClaim takes one of those for a Pod.
"""

from admission.inventory.counters import PLACE, assumed_takes
from admission.inventory.devices import Device, Gpu
from admission.inventory.holdings import DAS, Claim
from handlers.core.facts import Source
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

_API = ("inference.redhat.com", ("v1alpha1",))
_SHORT = len("GPU-31cfe05c")


def _read_accelerator(accelerator: Json) -> tuple[str, list[Gpu]]:
    node, found = name_of(accelerator), mapping(accelerator, "status", "nodeResources")

    def card(uuid: str, product: str) -> Gpu:
        devices = tuple(
            _device(f"{uuid}/{name}/{start}", profile, product, range(start, end))
            for name, mig in mapping(found, "migPlacement").items()
            if (profile := parse_profile(name))
            for start, end in ((each["start"], each["start"] + each["size"]) for each in items(mig, "placements"))
        )
        is_distinct = sum(text(each, "gpuUuid")[:_SHORT] == uuid[:_SHORT] for each in items(found, "nodeGpus")) == 1
        one_of_each = frozenset(counter for device in devices for counter in device.takes)
        return Gpu(product, 0, True, uuid[:_SHORT] if is_distinct else uuid, node, devices, one_of_each)

    return node, [card(text(each, "gpuUuid"), text(each, "gpuName")) for each in items(found, "nodeGpus")]


def _device(name: str, profile: Profile, product: str, places: range) -> Device:
    takes = assumed_takes(profile) | {(f"{PLACE}{place}", 1) for place in places}
    return Device(name, profile, product, 0, frozenset(places), True, None, takes)


def _read_claim(claim: Json) -> Claim:
    spec = mapping(claim, "spec")
    device = f"{text(spec, 'gpuUUID')}/{text(spec, 'profile')}/{dig(spec, 'migPlacement', 'start')}"
    consumers = tuple(filter(None, [text(spec, "podRef", "uid")]))
    devices = ((DAS, text(spec, "nodename"), device),)
    return Claim(namespace_of(claim), name_of(claim), consumers, devices, ALLOCATION_CLAIMS.kind)


NODE_ACCELERATORS = Source("NodeAccelerator", *_API, "nodeaccelerators", True, _read_accelerator)
ALLOCATION_CLAIMS: Source[Claim] = Source("AllocationClaim", *_API, "allocationclaims", True, _read_claim)
