"""Write the affinity and the overhead of each pod set of a Workload."""

from handlers.backends.claim_price import Asked
from handlers.core.facts import ResourceFlavor
from handlers.core.request.models import serving_models
from handlers.core.review import whole_gpus
from handlers.core.review.review import Review
from handlers.core.template.template import Template, by_name
from handlers.kube.names import AWAITS_QUEUE, FITS_NO_NODE, HIDDEN_CLAIMS, MULTIKUEUE_ORIGIN, WHOLE_GPU
from handlers.kube.unstructured import Json, dig, mapping, text
from handlers.rules.reservation import affinity, overhead, whole
from handlers.rules.reservation.charged import charged_requests, may_owe_gb
from handlers.rules.reservation.claim_note import ClaimNote
from handlers.rules.reservation.claims import behind_placeholders, placeholders_of, take_out, with_memory
from handlers.rules.reservation.limit_ranges import with_hidden_gb
from handlers.rules.reservation.pins import Pins
from handlers.rules.reservation.prices import price_classes
from handlers.rules.reservation.promised import as_promised

_NO_WHOLE_GPUS = overhead.WholeGpus()


def apply(review: Review) -> None:
    # Pod sets are immutable once quota is reserved. MultiKueue deletes a worker's copy that differs from the manager's.
    if dig(review.old, "status", "admission") or MULTIKUEUE_ORIGIN in review.labels:
        return
    owner = review.kind_of_job
    for pod_set in review.templates if owner and owner.keeps_workload else ():
        _request_charge(pod_set, review.settings.quota_resource)
    note, pins = ClaimNote(review), Pins(review)
    for pod_set in review.templates:
        review.attempt(_reserve, review, pod_set, note, pins)
    note.write()
    pins.write()


def _request_charge(pod_set: Template, quota: str) -> None:
    """These kinds may hold their charge in limits alone, and Kueue would count a LimitRange's default request instead.

    Kueue never compares their containers with the Workload's.
    """
    for container in pod_set.containers:
        limits, requests = container.read(quota)
        if quota in limits and quota not in requests:
            container.cursor.update(("resources", "requests"), {quota: limits[quota]})


def _claims(review: Review, pod_set: Template, note: ClaimNote) -> Asked | None:
    """None for a pod set that was priced by 0.1.0, which kept no note of the claims."""
    counted = mapping(pod_set.pod_spec, "overhead")
    is_priced = review.settings.quota_resource in counted or WHOLE_GPU in counted  # we have been here before
    noted = note.of(pod_set) if is_priced else None
    claims = Asked() if noted is None else noted
    if review.backend.uses_claims and _names_claims(pod_set):
        if noted is None:
            claims = behind_placeholders(review, pod_set)
        claims.add(take_out(review, pod_set))
    return None if is_priced and noted is None and not claims and _was_priced(review, pod_set) else claims


def _names_claims(pod_set: Template) -> bool:
    return "resourceClaims" in pod_set.pod_spec or HIDDEN_CLAIMS in pod_set.annotations


def _reserve(review: Review, pod_set: Template, note: ClaimNote, pins: Pins) -> None:
    if (claimed := _claims(review, pod_set, note)) is None:
        return
    claims = with_memory(review, pod_set, claimed.slices)
    queue = review.its_queue()
    flavors = queue.gpu_flavors
    knows_nodes = any(each.nodes for each in flavors.values())
    is_needed = knows_nodes or review.context.models or overhead.counts_slices(queue) or may_owe_gb(review, pod_set)
    requests = charged_requests(review, pod_set) if is_needed else {}
    if requests or claims:
        requests, claims = as_promised(queue, review.context, requests, claims)

    users = affinity.users_terms(review, pod_set)
    as_written = affinity.with_terms(pod_set, users)
    causes = queue.ruled_out(as_written, requests, *claims) if knows_nodes and (requests or claims) else {}
    asked = [*requests.values(), *claims]
    is_open = queue.may_have_other_models and not any(request.memory for request in asked)
    serving = serving_models(review.context.models, asked)
    gpus = _NO_WHOLE_GPUS
    if wanted := whole.in_limits(review, as_written) + claimed.whole:
        gpus = overhead.WholeGpus(sum(each.count for each in wanted), sum(each.count for each in claimed.whole))
        causes |= {
            name: why for name, why in whole_gpus.ruled_out(review, as_written, wanted).items() if name in flavors
        }
        gpus = gpus._replace(cards=whole.dearest_cards(review, as_written, {*causes}))

    is_by_memory = any(request.is_priced_by_model for request in asked)
    classes = price_classes(review, as_written, requests, claims, gpus, causes) if is_by_memory or wanted else []
    expressions = []
    if pinned := pins.choose(as_written, classes) if classes else None:
        serving, amounts = pinned.models, pinned.overhead
        if not asked and len(classes) > 1:
            expressions.append(affinity.expression(review.settings.gpus.node_label, "In", serving))
    else:
        amounts = (overhead.topped_up if is_by_memory else overhead.amounts)(review, as_written, requests, claims, gpus)
    if asked:
        expressions = _expressions(review, flavors, {*causes}, serving, is_open and not pinned)
    elif causes and not expressions:
        expressions = affinity.excluding(flavors, {*causes}, review.settings.gpus.node_label)
    affinity.write(pod_set, users, expressions)
    amounts = with_hidden_gb(review, pod_set, amounts)
    # The affinity may not be enough: Kueue passes over an expression on a label that a flavor lacks.
    fits_none = bool(causes) and len(causes) == len(flavors)
    # Kueue admits a Workload the moment that its queue has quota, before it can be counted for that queue.
    holds = {FITS_NO_NODE: fits_none, AWAITS_QUEUE: queue.is_yet_to_come and bool(asked or wanted)}
    overhead.write(review, pod_set, amounts | {name: 1 for name, applies in holds.items() if applies})
    has_placeholders = _names_claims(pod_set) and review.facts is not None and placeholders_of(pod_set)
    if has_placeholders or claimed or review.settings.quota_resource in amounts:
        note.add(pod_set, Asked(claims, claimed.whole))


def _was_priced(review: Review, pod_set: Template) -> bool:
    """Whether we wrote the stored overhead. If not, Kueue copied it from the job, where a user can write any."""
    stored = by_name(review.old_templates).get(pod_set.name)
    return stored is not None and review.settings.quota_resource in mapping(stored.pod_spec, "overhead")


def _expressions(
    review: Review, flavors: dict[str, ResourceFlavor], ruled_out: set[str], serving: list[str], is_open: bool
) -> list[Json]:
    """`is_open` leaves the pod set free to go to a model that nobody here knows."""
    label, models, found = review.settings.gpus.node_label, review.context.models, []
    if is_open:
        if lacking := models.keys() - serving:
            found.append(affinity.expression(label, "NotIn", [*lacking]))
    elif models:
        # None serves a job that is older than the settings. It must not preempt others for a card that it cannot use.
        found.append(affinity.expression(label, "In" if serving else "NotIn", serving or [*models]))
    if not ruled_out:
        return found
    left = {
        name: flavor for name, flavor in flavors.items() if text(flavor.labels, label) not in models.keys() - serving
    }
    return found + affinity.excluding(left, ruled_out & left.keys(), label)
