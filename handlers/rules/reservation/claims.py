"""What the claims in a pod set ask for, where we price them and Kueue does not."""

from handlers.backends.claim_reader import is_ours_to_price, read_requests
from handlers.backends.claims import PREFIX, TEMPLATE_NAME, claim_template
from handlers.backends.placeholders import PLACEHOLDER, placeholders_in, stands_for
from handlers.core.facts import CLAIM_TEMPLATE
from handlers.core.refusal import Reason, Refused
from handlers.core.request.precedence import FROM_TEMPLATE
from handlers.core.request.reading import read_intent
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.request import SliceRequest
from handlers.kube.objects import name_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, text
from handlers.rules.reservation.owner import owner_of


def behind_placeholders(review: Review, pod_set: Template) -> list[SliceRequest]:
    found = []
    for name in map(stands_for, placeholders_in(pod_set.pod_spec)) if review.facts is not None else ():
        if not (requests := _requests(review, pod_set, name, _template(review, pod_set, name))):
            cause = f"ResourceClaimTemplate {quoted(name)} is not a plain count of slices, so it cannot be priced"
            raise Refused(Reason.CLAIM_TEMPLATE, _path(pod_set), cause, f"name it without {PLACEHOLDER}")
        found += requests
    return found


def with_memory(review: Review, pod_set: Template, claims: list[SliceRequest]) -> list[SliceRequest]:
    """The alternatives that we chose for a request by memory look like a user's list. The Pod's record tells."""
    if len(review.context.models) < 2 or not any(map(_may_be_by_memory, claims)):
        return claims
    if not (owner := owner_of(review, pod_set.name)) or not owner.template:
        return claims
    try:
        recorded = read_intent(owner.template, review.context, FROM_TEMPLATE).requests
    except Refused:
        return claims
    found, named = [*claims], [*map(stands_for, placeholders_in(pod_set.pod_spec))]
    for request in recorded.values():
        as_read = SliceRequest(request.slices, request.fallbacks)
        name = name_of(claim_template(request, review.settings, ""))
        if request.is_priced_by_model and as_read in found and name in named:
            named.remove(name)
            found[found.index(as_read)] = request
    return found


def _may_be_by_memory(claim: SliceRequest) -> bool:
    """Whether we may have chosen these alternatives. Users' own lists mostly step down, and need no look-up."""
    if claim.memory or not claim.fallbacks or any(choice.devices > 1 for choice in claim.choices):
        return False
    return claim.gb > claim.profiles[0].gb or len({profile.gb for profile in claim.profiles}) == 1


def take_out(review: Review, pod_set: Template) -> list[SliceRequest]:
    """For a Pod or job that was stored without placeholders. Only a Kueue that compares no claims will run it."""
    kept, found = [], []
    for claim in items(pod_set.pod_spec, "resourceClaims") if review.facts is not None else ():
        if requests := _priced(review, pod_set, text(claim, TEMPLATE_NAME)):
            found += requests
        else:
            kept.append(claim)
    if found:
        pod_set.cursor.set((*pod_set.layout.spec, "resourceClaims"), kept or None)
    return found


def _priced(review: Review, pod_set: Template, name: str) -> list[SliceRequest]:
    is_ours = name.startswith(PREFIX)
    if not name or name.startswith(PLACEHOLDER) or not (is_ours or review.settings.dra.price_user_templates):
        return []
    template = _template(review, pod_set, name)
    return _requests(review, pod_set, name, template) if is_ours or is_ours_to_price(template, review.settings) else []


def _requests(review: Review, pod_set: Template, name: str, template: Json) -> list[SliceRequest]:
    requests = read_requests(template, review.settings)
    for request in () if name.startswith(PREFIX) else requests:
        review.context.check_allowed(request.profiles, lambda: _path(pod_set))
    return requests


def _template(review: Review, pod_set: Template, name: str) -> Json:
    if review.facts is None or (found := review.facts.get(CLAIM_TEMPLATE, review.request.namespace, name)) is None:
        # Kueue tries again. A Workload that got through unpriced would never recover.
        cause = f"ResourceClaimTemplate {quoted(name)} does not exist"
        raise Refused(Reason.CLAIM_TEMPLATE, _path(pod_set), cause, "create it, or create the Pod again")
    return found


def _path(pod_set: Template) -> str:
    return pod_set.cursor.path(*pod_set.layout.spec, "resourceClaims")
