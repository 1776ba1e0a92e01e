"""Each card's profiles, as `nvidia-smi mig -lgip` lists them.

tests/admission/inventory/test_published.py holds the first four to what NVIDIA's DRA driver publishes. The engines of
the RTX PRO 6000 are worked out from the meaning of its suffixes.
"""

from typing import NamedTuple

from tests.support.layouts import FOUR_UNITS, SEVEN_UNITS, Shape

_COUNTERS = ("memory", "multiprocessors", "copy-engines", "decoders", "encoders", "jpeg-engines", "ofa-engines")
# The profile, its number, its shape's index in tests.support.layouts, and the counters. Memory is in MiB.
_LISTINGS = {
    ("A100", 40): """
        1g.5gb       0 0   4864  14  1 0 0 0 0
        1g.5gb+me    7 0   4864  14  1 1 0 1 1
        1g.10gb      9 1   9856  14  1 1 0 0 0
        2g.10gb      1 2   9856  28  2 1 0 0 0
        3g.20gb      2 3  19968  42  3 2 0 0 0
        4g.20gb      3 4  19968  56  4 2 0 0 0
        7g.40gb      4 5  40192  98  7 5 0 1 1""",
    ("H100", 80): """
        1g.10gb     19 0   9984  16  1 1 0 1 0
        1g.10gb+me  20 0   9984  16  1 1 0 1 1
        1g.20gb     15 1  20096  26  1 1 0 1 0
        2g.20gb     14 2  20096  32  2 2 0 2 0
        3g.40gb      9 3  40448  60  3 3 0 3 0
        4g.40gb      5 4  40448  64  4 4 0 4 0
        7g.80gb      0 5  81152 132  8 7 0 7 1""",
    ("GH200", 96): """
        1g.12gb     19 0  11264  16  1 1 0 1 0
        1g.12gb+me  20 0  11264  16  1 1 0 1 1
        1g.24gb     15 1  23552  26  1 1 0 1 0
        2g.24gb     14 2  23552  32  2 2 0 2 0
        3g.48gb      9 3  47616  60  3 3 0 3 0
        4g.48gb      5 4  47616  64  4 4 0 4 0
        7g.96gb      0 5  95232 132  8 7 0 7 1""",
    ("B200", 180): """
        1g.23gb     19 0  20992  18  2 1 0 1 0
        1g.23gb+me  20 0  20992  18  2 1 0 1 1
        1g.45gb     15 1  45312  30  2 1 0 1 0
        2g.45gb     14 2  45312  36  4 2 0 2 0
        3g.90gb      9 3  91648  70  6 3 0 3 0
        4g.90gb      5 4  91648  72  8 4 0 4 0
        7g.180gb     0 5 182784 148 16 7 0 7 1""",
    ("H200", 141): """
        1g.18gb     19 0  16384  16  1 1 0 1 0
        1g.18gb+me  20 0  16384  16  1 1 0 1 1
        1g.35gb     15 1  33024  26  1 1 0 1 0
        2g.35gb     14 2  33024  32  2 2 0 2 0
        3g.71gb      9 3  71168  60  3 3 0 3 0
        4g.71gb      5 4  71168  64  4 4 0 4 0
        7g.141gb     0 5 143104 132  8 7 0 7 1""",
    ("RTX", 96): """
        1g.24gb        14 0 23680  46 1 1 1 1 0
        1g.24gb+me     21 0 23680  46 1 1 1 1 1
        1g.24gb+gfx    47 0 23680  46 1 1 1 1 0
        1g.24gb+me.all 65 0 23680  46 1 4 4 4 1
        1g.24gb-me     67 0 23680  46 1 0 0 0 0
        2g.48gb         5 1 47616  94 2 2 2 2 0
        2g.48gb+gfx    35 1 47616  94 2 2 2 2 0
        2g.48gb+me.all 64 1 47616  94 2 4 4 4 1
        2g.48gb-me     66 1 47616  94 2 0 0 0 0
        4g.96gb         0 2 97280 188 4 4 4 4 1
        4g.96gb+gfx    32 2 97280 188 4 4 4 4 1""",
}
MODELS = {
    "a100": {"product": "NVIDIA A100-PCIE-40GB", "gb": 40},
    "h100": {"product": "NVIDIA H100 80GB HBM3", "gb": 80},
    "gh200": {"product": "NVIDIA GH200 480GB", "gb": 96},
    "b200": {"product": "NVIDIA B200", "gb": 180},
    "h200": {"product": "NVIDIA H200", "gb": 141},
    "rtx": {"product": "NVIDIA RTX PRO 6000 Blackwell Server Edition", "gb": 96},
}
"""For `driver_slices`."""


class Row(NamedTuple):
    profile: str
    number: int
    shape: Shape
    amounts: dict[str, int]


def listing(product, gb, mib):
    """A card that is not listed is an H100 with `gb` in its names, and `mib` to share out in eighths."""
    for (name, size), table in _LISTINGS.items():
        if size == gb and name in product.replace("-", " ").split():
            shapes, lines = FOUR_UNITS if name == "RTX" else SEVEN_UNITS, map(str.split, table.strip().splitlines())
            return [
                Row(profile, int(number), shapes[int(shape)], dict(zip(_COUNTERS, map(int, amounts), strict=True)))
                for profile, number, shape, *amounts in lines
            ]
    return [
        row._replace(
            profile=f"{row.shape.compute}g.{gb * row.shape.width // 8}gb{row.profile.partition('gb')[2]}",
            amounts=row.amounts | {"memory": mib // 8 * row.shape.width},
        )
        for row in listing("H100", 80, 0)
    ]
