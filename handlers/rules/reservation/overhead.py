"""What a pod set's overhead counts. A resource that the ClusterQueue does not cover would keep the Workload out."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from handlers.core.facts import RUNTIME_CLASS, WORKLOAD, Workload
from handlers.core.review.queue import Queue
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import held_gb
from handlers.core.template.template import Template
from handlers.gpu.cards import CARDS, Card
from handlers.gpu.compute import COMPUTE_MEASURES, compute_resources
from handlers.gpu.models import can_serve
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.request import Measure, SliceRequest, SliceRequests
from handlers.gpu.scarcity import COUNTER, Scarce, is_shared_counter
from handlers.kube.names import HOLDS, NVIDIA_SLICE, REPLACEMENT_FOR, WHOLE_GPU
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, mapping, text

_OURS = (NVIDIA_SLICE, COUNTER)


class WholeGpus(NamedTuple):
    """Those of one Pod."""

    number: int = 0
    claimed: int = 0
    """How many of them Kueue does not see, since they are claims."""
    cards: Sequence[Card] = ()
    """Each is counted as the largest of these."""


def counts_slices(queue: Queue) -> bool:
    """Whether the queue counts anything of a slice besides its GB. One that is yet to come may."""
    return queue.is_yet_to_come or bool(_measures(queue.covered))


def amounts(
    review: Review, pod_set: Template, requests: SliceRequests, claims: list[SliceRequest], whole: WholeGpus
) -> dict[str, int]:
    """For one Pod, beyond what its containers say. `requests` have a charge in GB there, and `claims` have none."""
    if not (requests or claims or whole.number):
        return {}
    quota, covered = review.settings.quota_resource, _countable(review, pod_set)
    found = {quota: sum(claim.gb for claim in claims)}
    measures = _measures(covered) if requests or claims else {}
    counters = _counters(review, covered)
    if counters and (asked := {profile.name for each in (*requests.values(), *claims) for profile in each.profiles}):
        measures = measures | {name: each.of for name, each in counters.items() if not asked.isdisjoint(each.takes)}
    for name, measure in measures.items():
        found[name] = review.backend.pod_total(requests, measure)
        found[name] += sum(claim.worst(measure) for claim in claims)
    if count := whole.number:
        cards = [card for card in whole.cards if can_serve(card, [*requests.values(), *claims])]
        offers = [{quota: card.gb} | compute_resources(card.compute) for card in cards]
        of_whole = set(filter(is_shared_counter, counters))
        offers += [{name: each.most for name, each in card.scarce.items() if name in of_whole} for card in cards]
        for name in covered.intersection(name for offer in offers for name in offer):
            found[name] = found.get(name, 0) + count * max(offer.get(name, 0) for offer in offers)
        if WHOLE_GPU in covered or not found[quota]:
            found[WHOLE_GPU] = whole.claimed
    return {name: amount for name, amount in sorted(found.items()) if amount}


def topped_up(
    review: Review, pod_set: Template, requests: SliceRequests, claims: list[SliceRequest], whole: WholeGpus
) -> dict[str, int]:
    """`amounts`, for a pod set whose charge may be that of a cheaper model than `requests` are for."""
    quota, found = review.settings.quota_resource, amounts(review, pod_set, requests, claims, whole)
    charge = held_gb(pod_set, quota)
    if (owed := review.backend.pod_gb(requests) - charge) > 0:
        found[quota] = found.get(quota, 0) + owed
    return found


def _countable(review: Review, pod_set: Template) -> frozenset[str]:
    """Kueue lets an elastic job grow only in the resources with which it was admitted."""
    if review.its_queue().is_yet_to_come:
        return _all_that_a_queue_may_cover(review)
    covered, replaced = review.its_queue().covered, replaced_by(review)
    return covered.intersection(replaced.flavors.get(pod_set.name, covered)) if replaced else covered


def _all_that_a_queue_may_cover(review: Review) -> frozenset[str]:
    """Under `quotaCheckStrategy: IgnoreUndeclared`, Kueue passes over the hold, and over what the queue lacks."""
    context = review.context
    caps = (
        profile.nvidia_resource for card in (*CARDS.values(), *context.models.values()) for profile in card.profiles
    )
    return frozenset((review.settings.quota_resource, WHOLE_GPU, *COMPUTE_MEASURES, *context.counters, *caps))


def _counters(review: Review, covered: frozenset[str]) -> Scarce:
    """None for MultiKueue, whose workers may not cover them."""
    found = {name: each for name, each in review.context.counters.items() if name in covered}
    return {} if found and review.its_queue().dispatches else found


def replaced_by(review: Review) -> Workload | None:
    """The Workload of an elastic job before it grew."""
    name = text(review.annotations, REPLACEMENT_FOR).rpartition("/")[2]
    return review.fact(WORKLOAD, name) if name else None


def write(review: Review, pod_set: Template, counts: dict[str, int]) -> None:
    """Replace what we counted before, and keep the rest."""
    quota, spec = review.settings.quota_resource, pod_set.pod_spec
    found = mapping(spec, "overhead")
    if not found and not counts:
        return
    ours = [name for name in found if name in (quota, WHOLE_GPU, *HOLDS, *COMPUTE_MEASURES) or name.startswith(_OURS)]
    wanted: Json = {name: str(amount) for name, amount in counts.items()}
    wanted |= {name: found[name] for name in ours if name in counts and parse_whole(found[name]) == counts[name]}
    runtime = text(spec, "runtimeClassName")
    if wanted and not found and runtime:
        # Kueue adds the runtime's overhead only to a pod set that has none.
        wanted = (review.fact(RUNTIME_CLASS, runtime) or {}) | wanted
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
