"""Which card a GPU is, by the name that its driver reports and the profiles that it offers."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from admission.inventory.devices import Device
from handlers import Context
from handlers.gpu.cards import CARDS, GIB, Card
from handlers.gpu.profile import Profile

CardSetting = str | Mapping[str, str | None]
"""A value of `gpus.models`."""

# As in the label nvidia.com/gpu.product, less the leading NVIDIA-, which drivers before 470 left out.
_PRODUCTS = {
    "a30-24gb": "A30",
    "a100-40gb": "A100-SXM4-40GB A100-PCIE-40GB A800-40GB-Active",
    "a100-80gb": "A100-SXM4-80GB A100-80GB-PCIe A800-SXM4-80GB A800-80GB-PCIe",
    "h100-80gb": "H100-80GB-HBM3 H100-PCIe H800 H800-PCIe",
    "h100-94gb": "H100-NVL",
    "gh200-96gb": "GH200-480GB GH200-120GB",  # named after the CPU's memory
    "h20-96gb": "H20",
    "h200-141gb": "H200 H200-NVL",
    "gh200-144gb": "GH200-144G-HBM3e",
    "b200-180gb": "B200",
    "gb200-186gb": "GB200",
    "gb200-189gb": "GB200",
    "b300-269gb": "B300-SXM6-AC",
    "gb300-278gb": "GB300",
    "rtx-pro-6000-96gb": (
        "RTX-PRO-6000-Blackwell-Server-Edition RTX-PRO-6000-Blackwell-Workstation-Edition"
        " RTX-PRO-6000-Blackwell-Max-Q-Workstation-Edition"
    ),
}
_DECORATION = re.compile(r"^nvidia-|(-mig-.*|-shared)$")


def card_name(product: str, mib: int = 0, offered: Collection[Profile] = ()) -> str | None:
    """`product` is the label's value or DRA's productName, and `mib` the card's memory if it is known.

    Profiles are named after the memory that a card reports, so a known name with another size is unknown too. With
    DynamicMIG, the driver gives the memory of the largest slice, which is 93 GiB on a GH200 of 96.
    """
    bare = _DECORATION.sub("", "-".join(product.lower().split()))
    named = (card for card, products in _PRODUCTS.items() if bare in products.lower().split())
    sizes = {
        card: max(p.gb for p in CARDS[card].profiles) for card in named if plain(offered) <= CARDS[card].profiles.keys()
    }
    if not mib:
        return next(iter(sizes)) if len(sizes) == 1 else None
    near = [card for card, gb in sizes.items() if gb * 0.96 <= mib / 1024 <= gb + 1.5]
    return min(near, key=lambda card: abs(sizes[card] - mib / 1024), default=None)


def published_sizes(devices: Iterable[Device]) -> dict[Profile, int | None]:
    """The usable bytes of each profile, on the device where it has least."""
    sizes: dict[Profile, int | None] = {}
    for device in devices:
        if device.profile:
            sizes[device.profile] = min(filter(None, [device.mib * 2**20, sizes.get(device.profile)]), default=None)
    return dict(sorted(sizes.items()))


def known_card(product: str, context: Context) -> Card | None:
    """The product's card as the cluster or the settings have it, or else the built-in one."""
    return context.models.get(label_value(product)) or CARDS.get(card_name(product) or "")


def identify(
    product: str, mib: int, offered: Collection[Profile], sizes: Mapping[Profile, int | None]
) -> tuple[CardSetting | None, Card | None]:
    """What to write under `gpus.models`, and the card that it stands for. `sizes` are those that are published.

    That is a built-in card, or else a table of the profiles on offer if the one that fills the card is among them.
    """
    if name := card_name(product, mib, offered):
        return name, CARDS[name]
    if not any(p.compute == 7 or (mib and p.gb > mib / 1024 * 3 / 4) for p in offered):
        return None, None
    usable = {p: f"{size // 2**20}Mi" for p, size in sizes.items() if size and GIB <= size <= (p.gb + 1) * GIB}
    return {profile.name: usable.get(profile) for profile in sorted(offered)}, _card_with(frozenset(offered))


@lru_cache(maxsize=64)
def _card_with(profiles: frozenset[Profile]) -> Card:
    return Card(dict.fromkeys(sorted(profiles)))


def is_other_card(card: Card, offered: Collection[Profile]) -> bool:
    """Whether each has a profile that the other lacks.

    Either alone proves nothing: a table may leave profiles out, and a card that is cut already offers only some.
    """
    known, real = plain(card.profiles), plain(offered)
    return bool(real - known and known - real)


def is_same_setting(one: CardSetting, other: CardSetting) -> bool:
    """Tables are compared by their profiles alone, since usable memory differs a little with the driver."""
    return one == other if isinstance(one, str) or isinstance(other, str) else one.keys() == other.keys()


def plain(profiles: Iterable[Profile]) -> set[Profile]:
    """Without suffixed profiles and compute instances, which tell no card from another."""
    return {profile for profile in profiles if not profile.has_suffix and "c." not in profile.name}


def label_value(product: str) -> str:
    """A product's name as a label's value, spelt as gpu-feature-discovery spells it."""
    return "-".join(re.sub(r"[^-A-Za-z0-9_. ]", "", product).split())[:63].strip("-_.")
