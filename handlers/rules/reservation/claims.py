"""What the claims in a pod set ask for, where we price them and Kueue does not."""

from handlers.backends.claim_price import Asked, claimed_by, is_ours_to_price, may_count_devices, price, spec_of, title
from handlers.backends.claim_reader import Claimed
from handlers.backends.claims import TEMPLATE_NAME, claim_template
from handlers.backends.placeholders import PLACEHOLDER, is_ours, placeholders_in, stands_for
from handlers.core.refusal import Reason, Refused
from handlers.core.request.precedence import FROM_TEMPLATE
from handlers.core.request.reading import read_intent
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.request import SliceRequest
from handlers.kube.names import HIDDEN_CLAIMS
from handlers.kube.objects import name_of
from handlers.kube.unstructured import items, text
from handlers.rules.reservation.owner import owner_of

_MOST_KNOWN = 256


def placeholders_of(pod_set: Template) -> list[str]:
    hidden = text(pod_set.annotations, HIDDEN_CLAIMS).split(",") if HIDDEN_CLAIMS in pod_set.annotations else []
    return placeholders_in(pod_set.pod_spec) or hidden


def behind_placeholders(review: Review, pod_set: Template) -> Asked:
    found = Asked()
    for source in map(stands_for, placeholders_of(pod_set)) if review.facts is not None else ():
        if is_ours(source):
            found.add(_price_of_ours(review, pod_set, source))
            continue
        claimed = _claimed(review, pod_set, source)
        if not claimed.requests and pod_set.claims and may_count_devices(review):
            cause = f"{title(source)} asks for no GPU, and a placeholder would keep Kueue from counting its devices"
            remedy = f"name it without {PLACEHOLDER}, and create the workload again"
            raise Refused(Reason.CLAIM_TEMPLATE, _path(pod_set), cause, remedy)
        found.add(price(review, pod_set, source, claimed, lambda: _path(pod_set)))
    return found


def _price_of_ours(review: Review, pod_set: Template, name: str) -> Asked:
    """Every plain Pod's Workload comes this way, and a few templates serve them all."""
    known = review.context.priced_templates
    if name not in known or known[name][0] != spec_of(review, name):
        claimed = _claimed(review, pod_set, name)
        if len(known) >= _MOST_KNOWN:
            known.clear()
        known[name] = claimed.spec, price(review, pod_set, name, claimed, lambda: _path(pod_set))
    asked: Asked = known[name][1]
    return asked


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
    if claim.memory or not claim.fallbacks or len({choice.devices for choice in claim.choices}) > 1:
        return False
    return claim.gb > claim.profiles[0].gb or len({profile.gb for profile in claim.profiles}) == 1


def take_out(review: Review, pod_set: Template) -> Asked:
    """For claims that have no placeholder, as a TrainJob's have not. Only a Kueue that compares none will run it."""
    kept, found = [], Asked()
    for claim in items(pod_set.pod_spec, "resourceClaims") if review.facts is not None else ():
        if asked := _priced(review, pod_set, text(claim, TEMPLATE_NAME)):
            found.add(asked)
        else:
            kept.append(claim)
    if found:
        pod_set.cursor.set(pod_set.claims_at, kept or None)
    return found


def _priced(review: Review, pod_set: Template, name: str) -> Asked | None:
    if not name or name.startswith(PLACEHOLDER) or not (is_ours(name) or review.settings.dra.price_user_templates):
        return None
    if review.old and not is_ours(name) and claimed_by(review, name) is None:
        return None
    claimed = _claimed(review, pod_set, name)
    # Kueue may have counted a stored Workload's claim, under a name that we cannot know.
    is_uncounted = review.old is None or claimed.has_alternatives
    if is_ours(name) or (is_uncounted and is_ours_to_price(review, name, claimed)):
        return price(review, pod_set, name, claimed, lambda: _path(pod_set))
    return None


def _claimed(review: Review, pod_set: Template, source: str) -> Claimed:
    if (found := claimed_by(review, source)) is None:
        # Kueue tries again. A Workload that got through unpriced would never recover.
        cause = f"{title(source)} does not exist"
        raise Refused(Reason.CLAIM_TEMPLATE, _path(pod_set), cause, "create it, or create the Pod again")
    return found


def _path(pod_set: Template) -> str:
    return pod_set.path("resourceClaims")
