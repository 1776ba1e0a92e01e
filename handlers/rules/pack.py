"""`pack`: have Pods with slices prefer the Nodes that hold such Pods already, which keeps other Nodes' cards whole."""

from handlers.core.request.holding import holds_slices
from handlers.core.review.review import Review
from handlers.kube.names import HOST_NAME, PACKED
from handlers.kube.unstructured import dig

_OWN_RULES = (
    ("topologySpreadConstraints",),
    ("affinity", "podAffinity"),
    ("affinity", "podAntiAffinity"),
    ("nodeName",),
)
_PREFERRED = ("spec", "affinity", "podAffinity", "preferredDuringSchedulingIgnoredDuringExecution")


def apply(review: Review) -> None:
    for pod in review.templates if review.settings.pack and review.old is None else ():
        # Not even the label: the scheduler also draws a Pod towards those whose terms it matches.
        if not any(dig(pod.pod_spec, *keys) for keys in _OWN_RULES) and holds_slices(pod, review.context):
            term = {
                "labelSelector": {"matchLabels": {PACKED: "true"}},
                "namespaceSelector": {},
                "topologyKey": HOST_NAME,
            }
            review.root.update(("metadata", "labels"), {PACKED: "true"})
            review.root.set(_PREFERRED, [{"weight": 100, "podAffinityTerm": term}])
