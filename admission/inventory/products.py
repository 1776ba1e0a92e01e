"""Which card a GPU is, by the name that its driver reports and the profiles that it offers."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from admission.inventory.devices import Device
from handlers.gpu.cards import CARDS, Card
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


def card_name(product: str, mib: int = 0) -> str | None:
    """`product` is the label's value or DRA's productName, and `mib` the card's memory if it is known.

    Profiles are named after the memory that a card reports, so a known name with another size is unknown too.
    """
    bare = _DECORATION.sub("", "-".join(product.lower().split()))
    named = [card for card, products in _PRODUCTS.items() if bare in products.lower().split()]
    if mib:
        named = [card for card in named if abs(max(p.gb for p in CARDS[card].profiles) - mib / 1024) <= 1.5]
    return named[0] if len(named) == 1 else None


def identify(
    product: str, mib: int, offered: Collection[Profile], devices: Sequence[Device] = ()
) -> tuple[CardSetting | None, Card | None]:
    """What to write under `gpus.models`, and the card that it stands for.

    That is a built-in card, or else a table of the profiles on offer if the one that fills the card is among them.
    """
    if (name := card_name(product, mib)) and plain(offered) <= CARDS[name].profiles.keys():
        return name, CARDS[name]
    if not any(p.compute == 7 or (p.compute == 4 and mib and p.gb > mib / 1024 * 3 / 4) for p in offered):
        return None, None
    sizes = {d.profile: f"{d.mib}Mi" for d in devices if d.profile and 1024 <= d.mib <= (d.profile.gb + 1) * 1024}
    return {profile.name: sizes.get(profile) for profile in sorted(offered)}, _card_with(frozenset(offered))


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


def most_on_a_card(card: Card, profile: Profile) -> int:
    return 1 if has_media_engines(profile) else min(card.compute // profile.compute, card.gb // profile.gb)


def has_media_engines(profile: Profile) -> bool:
    return "+me" in profile.name


def plain(profiles: Iterable[Profile]) -> set[Profile]:
    """Without suffixed profiles and compute instances, which tell no card from another."""
    return {profile for profile in profiles if not profile.has_suffix and "c." not in profile.name}


def label_value(product: str) -> str:
    """As gpu-feature-discovery writes it, so that both agree."""
    return "-".join(re.sub(r"[^-A-Za-z0-9_. ]", "", product).split())[:63].strip("-_.")
