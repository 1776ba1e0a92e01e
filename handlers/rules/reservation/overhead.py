"""What a pod set's overhead counts. A resource that the ClusterQueue does not cover would keep the Workload out."""

from functools import cached_property, lru_cache

from handlers.core.facts import CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR, RUNTIME_CLASS, ClusterQueue
from handlers.core.request.models import reachable_models
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_MEASURES, compute_resources
from handlers.gpu.models import can_serve
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.request import Measure, SliceRequest, SliceRequests
from handlers.kube.names import NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, mapping, text

_NO_QUEUE = ClusterQueue((), frozenset(), ())


class Counter:
    """Counts one Workload's pod sets for the ClusterQueue that it waits in."""

    def __init__(self, review: Review) -> None:
        self._review = review

    @cached_property
    def _queue(self) -> ClusterQueue:
        review, name = self._review, text(self._review.object, "spec", "queueName")
        if (
            review.facts is None
            or not name
            or not (target := review.facts.get(LOCAL_QUEUE, review.request.namespace, name))
        ):
            return _NO_QUEUE
        return review.facts.get(CLUSTER_QUEUE, "", target) or _NO_QUEUE

    @property
    def counts_slices(self) -> bool:
        """Whether the queue has quota for more of a slice than its GB."""
        return bool(_measures(self._queue.covered))

    def amounts(self, pod_set: Template, requests: SliceRequests, claims: list[SliceRequest]) -> dict[str, int]:
        """For one Pod, beyond what its containers say. `requests` are charged in GB already, and `claims` are not."""
        review, quota = self._review, self._review.settings.quota_resource
        amounts = {quota: sum(claim.gb for claim in claims)}
        for name, measure in _measures(self._queue.covered).items() if requests or claims else ():
            amounts[name] = review.backend.pod_total(pod_set.containers, requests, measure)
            for claim in claims:
                amounts[name] += claim.worst(measure)
        if review.settings.gpus.charge_whole and (count := _whole_gpus(pod_set)):
            cards = [card for card in self._cards(pod_set) if can_serve(card, [*requests.values(), *claims])]
            offers = [{quota: card.gb} | compute_resources(card.compute) for card in cards]
            for name in offers[0].keys() & self._queue.covered if offers else ():
                amounts[name] = amounts.get(name, 0) + count * max(offer[name] for offer in offers)
        return {name: amount for name, amount in sorted(amounts.items()) if amount}

    def _cards(self, pod_set: Template) -> list[Card]:
        """Those that the pod set could land on, by its own affinity and the queue's flavors."""
        review, models = self._review, reachable_models(pod_set, self._review.context)
        if review.facts is None or not self._queue.whole_gpu_flavors:  # Kueue may be told to ignore whole GPUs
            return [*models.values()]
        labels = [review.facts.get(RESOURCE_FLAVOR, "", flavor) for flavor in self._queue.whole_gpu_flavors]
        named = {text(each, review.settings.gpus.node_label) for each in labels}
        return [card for name, card in models.items() if name in named or "" in named]


def write(review: Review, pod_set: Template, amounts: dict[str, int]) -> None:
    """Replace what we counted before, and keep the rest."""
    quota, spec = review.settings.quota_resource, pod_set.pod_spec
    found = mapping(spec, "overhead")
    ours = [name for name in found if name == quota or name in COMPUTE_MEASURES or name.startswith(NVIDIA_SLICE)]
    wanted: Json = {name: str(amount) for name, amount in amounts.items()}
    wanted |= {name: found[name] for name in ours if name in amounts and parse_whole(found[name]) == amounts[name]}
    runtime = text(spec, "runtimeClassName")
    if wanted and not found and runtime and review.facts is not None:
        # Kueue adds the runtime's overhead only to a pod set that has none.
        wanted = (review.facts.get(RUNTIME_CLASS, "", runtime) or {}) | wanted
    pod_set.cursor.update((*pod_set.layout.spec, "overhead"), wanted, ours)


@lru_cache(maxsize=64)
def _measures(covered: frozenset[str]) -> dict[str, Measure]:
    measures: dict[str, Measure] = {}
    for name in covered:
        if name in COMPUTE_MEASURES:
            measures[name] = COMPUTE_MEASURES[name]
        elif name.startswith(NVIDIA_SLICE) and (profile := parse_profile(name.removeprefix(NVIDIA_SLICE))):
            measures[name] = _is(profile)
    return measures


def _is(wanted: Profile) -> Measure:
    return lambda profile: profile == wanted


def _whole_gpus(pod_set: Template) -> int:
    counts = {}
    for container in pod_set.containers:
        limits, requests = (mapping(container.cursor.data, "resources", key) for key in ("limits", "requests"))
        counts[container.name] = parse_whole((limits | requests).get(WHOLE_GPU)) or 0
    return peak(pod_set.containers, counts)
