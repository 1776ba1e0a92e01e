"""Take the claims that we price out of a Workload's pod set."""

from handlers.backends import claims
from handlers.backends.claim_reader import read_choices
from handlers.core.facts import CLAIM_TEMPLATE, Facts
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.request import SliceRequest
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, text


def take_claims(review: Review, pod_set: Template) -> list[SliceRequest]:
    listed = items(pod_set.pod_spec, "resourceClaims")
    if not listed or review.facts is None:
        return []
    keys = (*pod_set.layout.spec, "resourceClaims")
    read = [(claim, _read_claim(review, review.facts, claim, pod_set.cursor.path(*keys))) for claim in listed]
    pod_set.cursor.set(keys, [claim for claim, requests in read if not requests] or None)
    return [request for _, requests in read for request in requests]


def _read_claim(review: Review, facts: Facts, claim: Json, path: str) -> list[SliceRequest]:
    """Nothing for a claim that is left to Kueue."""
    name = text(claim, "resourceClaimTemplateName")
    ours = name.startswith(claims.PREFIX)
    if not ours and not (name and review.settings.dra.price_user_templates):
        return []
    if (spec := facts.get(CLAIM_TEMPLATE, review.request.namespace, name)) is None:
        # Kueue tries again. A Workload that got through unpriced would never recover.
        cause = f"ResourceClaimTemplate {quoted(name)} does not exist"
        raise Refused(Reason.CLAIM_TEMPLATE, path, cause, "create it, or create the Pod again")
    # Kueue can count a user's `exactly` claims by itand must not charge them a second time.
    if not ours and not any(items(request, "firstAvailable") for request in items(spec, "devices", "requests")):
        return []
    requests = [SliceRequest.of(choices) for choices in read_choices(spec, review.settings) or ()]
    for request in () if ours else requests:
        review.context.check_allowed(request.profiles, lambda: path)
    return requests
