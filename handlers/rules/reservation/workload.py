"""Find what each pod set of a Workload asks for, and write its affinity and overhead."""

from contextlib import suppress

from handlers.core.intent import read_intent
from handlers.core.models import serving_models
from handlers.core.owners import is_same, read_owner
from handlers.core.precedence import FROM_TEMPLATE
from handlers.core.refusal import Reason, Refused
from handlers.core.review import Review
from handlers.core.template import Template, by_name
from handlers.gpu.request import SliceRequests
from handlers.kube.names import MULTIKUEUE_ORIGIN
from handlers.kube.selectors import NODE_SELECTOR_TERMS, expressions_on
from handlers.kube.unstructured import dig, items, mapping
from handlers.rules.reservation import overhead
from handlers.rules.reservation.taken_claims import TakenClaims


def apply(review: Review) -> None:
    # Pod sets are immutable once quota is reserved. MultiKueue deletes a worker's copy that differs from the manager's.
    if dig(review.old, "status", "admission") or MULTIKUEUE_ORIGIN in review.labels:
        return
    counter, taken = overhead.Counter(review), TakenClaims(review)
    for pod_set in review.templates:
        review.attempt(_reserve, review, pod_set, counter, taken)
    taken.write()


def _reserve(review: Review, pod_set: Template, counter: overhead.Counter, taken: TakenClaims) -> None:
    quota, models = review.settings.quota_resource, review.context.models
    claims = review.backend.take_claims(review, pod_set)
    if quota in mapping(pod_set.pod_spec, "overhead"):  # we have been here before
        earlier = taken.of(pod_set)
        if earlier is None and not claims:
            return  # priced by the first release, which kept no note of the claims
        claims += earlier or []
    requests = _requests(review, pod_set) if models or counter.counts_slices else {}
    every = [*requests.values(), *claims]
    if every and (serving := serving_models(models, every)):
        _require_label(pod_set, review.settings.gpus.node_label, serving)
    amounts = counter.amounts(pod_set, requests, claims)
    overhead.write(review, pod_set, amounts)
    taken.note(pod_set, claims if quota in amounts else None)


def _requests(review: Review, pod_set: Template) -> SliceRequests:
    """Those that a charge stands for. Kueue counts slices under NVIDIA's names by itself."""
    found = pod_set.read(review.settings.quota_resource)
    if not any(review.settings.quota_resource in limits | requests for limits, requests in found.resources):
        return {}
    with suppress(Refused):  # the job was stored as it is, so it is not refused now
        intent = read_intent(pod_set, review.context, FROM_TEMPLATE, found)
        if intent.requests:
            plain = intent.under_nvidia_names
            return {name: request for name, request in intent.requests.items() if name not in plain}
    return _owners_requests(review, pod_set)


def _owners_requests(review: Review, pod_set: Template) -> SliceRequests:
    """Kueue leaves the annotations, and so the record, out of a StatefulSet's Workload."""
    reference = next(iter(items(review.object, "metadata", "ownerReferences")), None)
    if not (found := read_owner(review, reference)):
        return {}
    kind, owner = found
    if not is_same(owner, reference) and review.old is None:
        cause = f"its {kind.name} has just been replaced by another of the same name"
        raise Refused(Reason.NOT_CHARGED, review.root.path("metadata", "ownerReferences"), cause, "Kueue tries again")
    if template := by_name(kind.templates_of(owner)).get(pod_set.name):
        with suppress(Refused):
            return read_intent(template, review.context, FROM_TEMPLATE).requests
    return {}


def _require_label(pod_set: Template, key: str, values: list[str]) -> None:
    """Terms are ORed, so each of the user's own gets the expression, unless it is as narrow already."""

    def expression() -> dict[str, object]:
        return {"key": key, "operator": "In", "values": [*values]}

    keys = (*pod_set.layout.spec, *NODE_SELECTOR_TERMS)
    if not (terms := pod_set.node.find((*keys, "*"))):
        pod_set.node.set(keys, [{"matchExpressions": [expression()]}])
    for term in terms:
        listed = (items(each, "values") for each in expressions_on(term.data, key) if each.get("operator") == "In")
        if not any(all(value in values for value in each) for each in listed):
            term.extend(("matchExpressions",), [expression()])
