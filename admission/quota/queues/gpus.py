"""What one Node's labels and ResourceSlices say about its GPUs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.unstructured import Json, dig, items, mapping, text

PRODUCT = "nvidia.com/gpu.product"


@dataclass(slots=True)
class Gpus:
    product: str = ""
    mib: int = 0
    """Of one card, or 0 if unknown."""
    cards: int = 0
    """Those that can be cut on demand."""
    whole: int = 0
    """Those that a DRA driver offers whole."""
    fixed: Counter[Profile] = field(default_factory=Counter)
    """Slices that a DRA driver found already cut."""
    obstacle: str = ""
    """Why there are no `cards`, where that can be mended."""


def from_labels(labels: Json) -> Gpus:
    """By gpu-feature-discovery, whose count ignores time-slicing replicas."""
    product = text(labels, PRODUCT)
    if "-MIG-" in product:  # the count and the memory are then those of slices
        return Gpus(product, obstacle="the MIG strategy is single, which cuts nothing on demand; set it to mixed")
    count, mib = (parse_whole(labels.get(f"nvidia.com/gpu.{key}")) for key in ("count", "memory"))
    obstacle = "the label nvidia.com/gpu.count is missing or is not a number" if count is None else ""
    return Gpus(product, mib or 0, count or 0, obstacle=obstacle)


def from_resource_slices(resource_slices: Sequence[Json], driver: str) -> Gpus:
    """A card that can be cut has a counter set, on which all its possible slices draw."""
    gpus, counter_sets, products = Gpus(), set(), set()
    for spec in _current(resource_slices):
        for device in items(spec, "devices"):
            device = mapping(device, "basic") or device  # v1beta1
            attributes, capacity = (_unqualified(mapping(device, key), driver) for key in ("attributes", "capacity"))
            products.add(text(attributes, "productName", "string"))
            profile = parse_profile(text(attributes, "profile", "string"))
            used = {(dig(spec, "pool", "name"), use["counterSet"]) for use in items(device, "consumesCounters")}
            if profile and used:
                counter_sets |= used
            elif profile:
                gpus.fixed[profile] += 1
            elif text(attributes, "type", "string") == "gpu":
                gpus.whole += 1
                gpus.mib = int(parse_quantity(dig(capacity, "memory", "value")) or 0) // 2**20
    gpus.product, gpus.cards = " and ".join(sorted(products - {""})), len(counter_sets)
    if not gpus.cards and not gpus.fixed:
        gpus.obstacle = "the DRA driver offers no slices; turn on its feature gate DynamicMIG"
    return gpus


def _current(resource_slices: Sequence[Json]) -> Iterator[Json]:
    """The specs of each pool's newest generation."""
    specs = sorted((each["spec"] for each in resource_slices), key=lambda spec: spec["pool"]["generation"])
    newest = {spec["pool"]["name"]: spec["pool"]["generation"] for spec in specs}
    return (spec for spec in specs if spec["pool"]["generation"] == newest[spec["pool"]["name"]])


def _unqualified(section: Json, driver: str) -> Json:
    return {name.removeprefix(f"{driver}/"): value for name, value in section.items()}
