"""Write the affinity and the overhead of each pod set of a Workload."""

from handlers.core.request.models import serving_models
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kube.names import MULTIKUEUE_ORIGIN
from handlers.kube.selectors import NODE_SELECTOR_TERMS, expressions_on
from handlers.kube.unstructured import Json, dig, items, mapping
from handlers.rules.reservation import overhead
from handlers.rules.reservation.charged import charged_requests
from handlers.rules.reservation.claim_note import ClaimNote
from handlers.rules.reservation.claims import behind_placeholders, take_out


def apply(review: Review) -> None:
    # Pod sets are immutable once quota is reserved. MultiKueue deletes a worker's copy that differs from the manager's.
    if dig(review.old, "status", "admission") or MULTIKUEUE_ORIGIN in review.labels:
        return
    counter, note = overhead.Counter(review), ClaimNote(review)
    for pod_set in review.templates:
        review.attempt(_reserve, review, pod_set, counter, note)
    note.write()
    owner = review.context.kinds.of(next(iter(items(review.object, "metadata", "ownerReferences")), None))
    for pod_set in review.templates if owner and owner.keeps_workload else ():
        _request_charge(pod_set, review.settings.quota_resource)


def _request_charge(pod_set: Template, quota: str) -> None:
    """These kinds may hold their charge in limits alone, and Kueue would count a LimitRange's default request instead.

    Kueue never compares their containers with the Workload's.
    """
    for container in pod_set.containers:
        limits, requests = container.read(quota)
        if quota in limits and quota not in requests:
            container.cursor.update(("resources", "requests"), {quota: limits[quota]})


def _reserve(review: Review, pod_set: Template, counter: overhead.Counter, note: ClaimNote) -> None:
    quota, models = review.settings.quota_resource, review.context.models
    is_priced = quota in mapping(pod_set.pod_spec, "overhead")  # we have been here before
    claims = note.of(pod_set) if is_priced else None
    is_noted = claims is not None
    if claims is None:
        claims = behind_placeholders(review, pod_set) if review.backend.uses_claims else []
    claims += take_out(review, pod_set) if review.backend.uses_claims else []
    if is_priced and not is_noted and not claims:
        return  # priced by the first release, which kept no note of the claims
    requests = charged_requests(review, pod_set) if models or counter.counts_slices else {}
    if models and (requests or claims):
        # None serves a job that is older than the settings. It must not preempt others for a card that it cannot use.
        serving = serving_models(models, [*requests.values(), *claims])
        _require(pod_set, review.settings.gpus.node_label, "In" if serving else "NotIn", serving or sorted(models))
    amounts = counter.amounts(pod_set, requests, claims)
    overhead.write(review, pod_set, amounts)
    note.add(pod_set, claims if quota in amounts else None)


def _require(pod_set: Template, key: str, operator: str, values: list[str]) -> None:
    """Terms are ORed, so each of the user's own gets the expression, unless it is as narrow already."""

    def expression() -> Json:
        return {"key": key, "operator": operator, "values": [*values]}

    def is_as_narrow(other: Json) -> bool:
        listed = items(other, "values")
        fewer, more = (listed, values) if operator == "In" else (values, listed)
        return other.get("operator") == operator and all(value in more for value in fewer)

    keys = (*pod_set.layout.spec, *NODE_SELECTOR_TERMS)
    if not (terms := pod_set.cursor.find((*keys, "*")) if "affinity" in pod_set.pod_spec else []):
        pod_set.cursor.set(keys, [{"matchExpressions": [expression()]}])
    for term in terms:
        if not any(map(is_as_narrow, expressions_on(term.data, key))):
            term.extend(("matchExpressions",), [expression()])
