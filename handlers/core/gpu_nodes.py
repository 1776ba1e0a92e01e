"""What the cluster's Nodes with GPUs offer besides slices: whole GPUs, and the device plugins' other resources.

The controller keeps it in each GPU flavor's annotation `slicetoll.io/gpu-nodes`. That tells of the Nodes outside the
flavor too, since a Pod without a queue can go to Nodes that no flavor has. It is a stored format.
"""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from handlers.kube.selectors import could_select
from handlers.kube.unstructured import Json

GPU_NODES = "slicetoll.io/gpu-nodes"


class GpuNodes(msgspec.Struct, frozen=True, omit_defaults=True):
    """The Nodes of one GPU model, inside the flavor or outside it."""

    model: str
    whole: dict[str, int] = {}
    """For each form of `handlers.gpu.whole`, the most GPUs that one Node has in it."""
    others: tuple[str, ...] = ()
    """Such as `nvidia.com/gpu.shared`."""
    labels: dict[str, list[str | None] | None] = {}
    """None in a list stands for the Nodes that lack the label, and None for a list that was too long to keep."""
    cuttable: tuple[str, ...] = ()
    """The profiles of a card that can be had whole as well as in slices, if there is one. They tell its size."""
    outside: bool = False
    gone: bool = False
    """Whether there are none now. An autoscaler may bring another."""

    def is_selected_by(self, pod_spec: Json) -> bool:
        return could_select(pod_spec, lambda key: self.labels.get(key, [None]))


def format_gpu_nodes(groups: Iterable[GpuNodes]) -> str:
    return msgspec.json.encode([*groups], order="deterministic").decode()


@lru_cache(maxsize=64)
def read_gpu_nodes(text: str) -> tuple[GpuNodes, ...]:
    """Nothing if there is no annotation, or it cannot be read. The controller then writes it anew."""
    try:
        return msgspec.json.decode(text, type=tuple[GpuNodes, ...])
    except (msgspec.DecodeError, RecursionError):
        return ()
