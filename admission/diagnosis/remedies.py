"""Remedies that several findings share, and those that depend on who keeps a queue's quota.

The controller undoes an edit of the quota in a ClusterQueue that has a share. So there, a remedy names an annotation.
"""

from collections.abc import Iterable, Mapping

from admission.inventory.queues import StoredQueue, terms_in_force
from admission.inventory.terms import CAPS, MAX, SHARE
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.unstructured import Json

CONTROLLER_MENDS = "slicetoll's controller mends this within moments; if it lasts, see that it runs, and read its log"
SET = "set this in slicetoll's settings, and install again:"
PRINT = "`slicetoll queues --follow --team NAMESPACE=SHARE` prints queues whose quota follows the GPUs"
ADVERTISE = (
    "see that slicetoll's controller runs, and start it with --advertise, which in the chart is `advertise: true`"
)
FIT_THE_NODES = "create it again with slices and a node selector that one Node can meet"
NO_LIMIT = 9999
"""A quota of slices that never runs out."""


def nested(path: str, value: object) -> Json:
    """The lines that give a setting a value."""
    key, _, rest = path.partition(".")
    return {key: nested(rest, value) if rest else value}


def raise_quota(queue: StoredQueue | None) -> str:
    if not queue or not queue.is_followed:
        return "have an administrator raise the quota"
    annotations = " or ".join(name for name in (SHARE, MAX, CAPS) if name in queue.annotations)
    return f"have an administrator raise the quota, by the ClusterQueue's annotation {annotations}"


def cap(queues: Iterable[StoredQueue], amounts: Mapping[str, object]) -> tuple[str, Json]:
    """How to hold a ClusterQueue to so many slices of some profiles, or so many GB: what to do, and the lines."""
    if not (queue := next((each for each in queues if each.is_followed), None)):
        quotas = [{"name": name, "nominalQuota": amount} for name, amount in amounts.items()]
        snippet = {"coveredResources": [*amounts], "flavors": [{"resources": quotas}]}
        return "add this to the ClusterQueue's resource group for slices:", snippet
    terms = terms_in_force(queue)
    annotations, caps = {}, dict[Profile, object](terms.caps if terms else {})
    for name, amount in amounts.items():
        if profile := parse_profile(name.removeprefix(NVIDIA_SLICE)):
            caps[profile] = amount
            annotations[CAPS] = ", ".join(f"{each.name}={count}" for each, count in caps.items())
        else:
            annotations[MAX] = str(amount)
    return f"give ClusterQueue {queue.name} this:", {"metadata": {"annotations": annotations}}
