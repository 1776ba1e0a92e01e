import pytest

from admission.inventory.products import card_name


@pytest.mark.parametrize(
    ("product", "mib", "card"),
    [
        ("NVIDIA-A100-SXM4-40GB", 40960, "a100-40gb"),
        ("A100-SXM4-40GB", 40536, "a100-40gb"),
        ("NVIDIA-A100-80GB-PCIe-SHARED", 81920, "a100-80gb"),
        ("NVIDIA-H100-80GB-HBM3-MIG-1g.10gb-SHARED", 0, "h100-80gb"),
        ("NVIDIA H100 NVL", 95830, "h100-94gb"),
        ("NVIDIA-GH200-480GB", 97871, "gh200-96gb"),
        ("NVIDIA GH200 480GB", 95232, "gh200-96gb"),  # with DynamicMIG
        ("NVIDIA-GH200-144G-HBM3e", 146831, "gh200-144gb"),
        ("NVIDIA-H200", 143771, "h200-141gb"),
        ("NVIDIA-B200", 183359, "b200-180gb"),
        ("NVIDIA-GB200", 189471, "gb200-186gb"),
        ("NVIDIA-B300-SXM6-AC", 275040, "b300-269gb"),
        ("NVIDIA-GB300", 284208, "gb300-278gb"),
        ("NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 97887, "rtx-pro-6000-96gb"),
        ("NVIDIA-GB200", 0, None),  # two cards have this name
        ("NVIDIA-H800", 95830, None),
        ("NVIDIA-H20-3e", 143771, None),
        ("NVIDIA-GB300-WS", 0, None),
        ("NVIDIA-A10", 0, None),
        ("", 0, None),
    ],
)
def test_a_product_is_one_card_or_unknown(product, mib, card):
    assert card_name(product, mib) == card
