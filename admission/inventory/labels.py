"""A Node's cards where no DRA driver publishes them: by NVIDIA's labels, and by what DAS and the device plugin offer.

gpu-feature-discovery describes one model for each Node, and counts its cards whether or not MIG is on.
"""

import re
from math import ceil
from typing import NamedTuple

from admission.inventory.devices import Unknown
from admission.inventory.nodes import Node
from admission.output.wording import listed
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import DAS_SLICE, WHOLE_GPU
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted

COUNT, MEMORY, PRODUCT, _REPLICAS = (f"nvidia.com/gpu.{key}" for key in ("count", "memory", "product", "replicas"))
_CAPABLE, _STRATEGY, _CONFIG = (f"nvidia.com/mig.{key}" for key in ("capable", "strategy", "config"))
_STATE = f"{_CONFIG}.state"
FEATURES = "feature.node.kubernetes.io/"
"""Begins the labels of node-feature-discovery."""
_PRESENT = ("nvidia.com/gpu.present", *(f"{FEATURES}pci-{kind}10de.present" for kind in ("", "0300_", "0302_")))
_CUT_LAYOUT = re.compile(r"all-(balanced|[0-9]).*")
_ENABLE = f"set the label {_CONFIG}=all-enabled"


class Labelled(NamedTuple):
    cards: int
    on_demand: int
    """Of those, the ones that DAS can cut."""
    obstacle: str = ""
    """Why it cannot cut the others, unless they have no MIG at all."""


def has_gpus(node: Node) -> bool:
    """Whether anything on the Node tells of GPUs, even before the driver has described them."""
    labels = node.labels
    is_present = any(labels.get(key) == "true" for key in _PRESENT)
    return is_present or PRODUCT in labels or labels.get(COUNT, "0") != "0" or node.offers(WHOLE_GPU) > 0


def das_profiles(node: Node) -> dict[Profile, int]:
    offered = (name for name in node.allocatable if name.startswith(DAS_SLICE) and node.offers(name))
    return {p: node.offers(name) for name in offered if (p := parse_profile(name.removeprefix(DAS_SLICE)))}


def number(node: Node, key: str) -> int:
    """0 if the label is absent. Raises Unknown."""
    if not re.fullmatch(r"[0-9]{1,7}", value := node.labels.get(key, "0")):
        raise Unknown(f"label {key} is {quoted(value)}, not a whole number of at most 7 digits")
    return int(value)


def card_gb(gib: float) -> int:
    """A card's size in the GB of profile names.

    A profile is a number of eighths of the card, rounded to whole GB, and a card reports a little less than it
    is sold as. Rounding each eighth up lets every set of profiles fit that the card can hold.
    """
    return 8 * ceil(gib / 8)


def read_labels(node: Node) -> Labelled:
    """Raises Unknown."""
    labels, offered = node.labels, das_profiles(node)
    config = labels.get(_CONFIG, "all-enabled")
    if labels.get(PRODUCT, "").endswith("-MIG-INVALID"):
        raise Unknown(f"label {PRODUCT} says that the MIG layout is invalid for the strategy 'single'")
    if "-MIG-" in labels.get(PRODUCT, ""):  # the count and the memory are then those of slices
        return Labelled(0, 0, "the MIG strategy is single, which cuts nothing on demand; set it to mixed")
    if offered and COUNT not in labels:
        raise Unknown(f"label {COUNT} is missing; run NVIDIA's gpu-feature-discovery")
    if (count := number(node, COUNT)) > 1024:
        raise Unknown(f"label {COUNT} is {count}, which is more cards than a Node can have")
    _check_one_model(node, offered)
    if not count or labels.get(_CAPABLE) == "false":
        return Labelled(count, 0)
    if labels.get(_STATE, "success") != "success":
        raise Unknown(f"label {_STATE} is {quoted(labels[_STATE])}, so its cards may or may not be in MIG mode")
    if config == "all-disabled":
        return Labelled(count, 0, f"MIG is off; {_ENABLE}")
    if _CUT_LAYOUT.fullmatch(config):
        return Labelled(count, 0, f"the MIG manager has cut them already, and DAS needs empty ones; {_ENABLE}")
    # Under these strategies, the device plugin offers whole exactly the cards that have MIG off.
    plugin_tells = labels.get(_STRATEGY) in ("mixed", "single") and WHOLE_GPU in node.capacity
    off = ceil((parse_whole(node.capacity[WHOLE_GPU]) or 0) / (number(node, _REPLICAS) or 1)) if plugin_tells else 0
    by_das = [devices for profile, devices in offered.items() if profile.compute == 7]
    if config != "all-enabled" and not (plugin_tells or by_das):
        raise Unknown(f"nothing tells which cards have MIG on under the layout {quoted(config)}; {_ENABLE}")
    on_demand = max(0, min([count - off, *by_das]))
    return Labelled(count, on_demand, f"MIG is off; {_ENABLE}" if on_demand < count else "")


def _check_one_model(node: Node, offered: dict[Profile, int]) -> None:
    gb = card_gb(number(node, MEMORY) / 1024)
    whole = sorted({profile.gb for profile in offered if profile.compute == 7})
    is_too_small = gb and any(profile.gb > gb for profile in offered)
    if len(whole) > 1 or is_too_small or (offered and node.labels.get(_CAPABLE) == "false"):
        names = listed(profile.name for profile in sorted(offered, reverse=True))
        raise Unknown(
            f"it has two GPU models: its labels describe {node.labels.get(PRODUCT, 'one')}, and DAS offers {names};"
            f" set {PRODUCT}, gpu.count and gpu.memory to those of the cards to cut, or take the others out"
        )
