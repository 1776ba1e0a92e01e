"""What one Node's labels and ResourceSlices say about its GPUs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from admission.advertise.amount import COUNT, MEMORY, PRODUCT, PublishedCard, Unknown, published_cards, read_slice
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.unstructured import Json, dig, items, mapping, text


@dataclass(slots=True)
class Gpus:
    product: str = ""
    mib: int = 0
    """Of one card, or 0 if unknown."""
    cards: int = 0
    """Those that can be cut on demand."""
    whole: int = 0
    """Those that a DRA driver offers whole."""
    fixed: list[PublishedCard] = field(default_factory=list)
    """Those that a DRA driver found already cut."""
    obstacle: str = ""
    """Why there are no `cards`, where that can be mended."""


def from_labels(labels: Json) -> Gpus:
    """By gpu-feature-discovery, whose count ignores time-slicing replicas."""
    product = text(labels, PRODUCT)
    if "-MIG-" in product:  # the count and the memory are then those of slices
        return Gpus(product, obstacle="the MIG strategy is single, which cuts nothing on demand; set it to mixed")
    count, mib = (parse_whole(labels.get(key)) for key in (COUNT, MEMORY))
    obstacle = f"the label {COUNT} is missing or is not a number" if count is None else ""
    return Gpus(product, mib or 0, count or 0, obstacle=obstacle)


def from_resource_slices(resource_slices: Sequence[Json], driver: str) -> Gpus:
    gpus, products = Gpus(), set()
    for device in (device for each in resource_slices for device in items(each, "spec", "devices")):
        attributes, capacity = (_unqualified(mapping(device, key), driver) for key in ("attributes", "capacity"))
        products.add(text(attributes, "productName", "string"))
        if text(attributes, "type", "string") == "gpu":
            gpus.mib = int(parse_quantity(dig(capacity, "memory", "value")) or 0) // 2**20
    gpus.product = " and ".join(sorted(products - {""}))
    try:
        cards = published_cards(map(read_slice, resource_slices))
    except Unknown as error:
        gpus.obstacle = f"{error}; run this again"
        return gpus
    gpus.cards = sum(bool(card.on_demand) for card in cards)
    gpus.whole = sum(bool(card.on_demand or not card.cut) for card in cards)
    gpus.fixed = [card for card in cards if card.cut and not card.on_demand]
    if not gpus.cards and not gpus.fixed:
        gpus.obstacle = "the DRA driver offers no slices; turn on its feature gate DynamicMIG"
    return gpus


def _unqualified(section: Json, driver: str) -> Json:
    return {name.removeprefix(f"{driver}/"): value for name, value in section.items()}
