"""Which built-in card a GPU is, by the name that its driver reports."""

import re

from handlers.gpu.cards import CARDS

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
