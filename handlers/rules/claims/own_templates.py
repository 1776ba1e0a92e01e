"""`dra.priceUserTemplates`: put a placeholder in the place of each template of a user's that we price."""

from handlers.backends.claim_reader import is_ours_to_price, read_requests
from handlers.backends.claims import PREFIX, TEMPLATE_NAME, templates_by_claim
from handlers.backends.placeholders import placeholder_name, stands_for
from handlers.core.facts import CLAIM_TEMPLATE
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.kube.patch import Cursor
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import text

_LONGEST_NAME = 253


def apply(review: Review) -> None:
    if not any("resourceClaims" in template.pod_spec for template in review.templates):
        return
    for template, before in review.pairs:
        stored = templates_by_claim(before.pod_spec) if before else {}
        for claim in template.cursor.find((*template.layout.spec, "resourceClaims", "*")):
            name, was = text(claim.data, TEMPLATE_NAME), stored.get(text(claim.data, "name"), "")
            if name and name == stands_for(was):  # the manifest again: most kinds hold their claims immutable
                claim.set((TEMPLATE_NAME,), was)
            elif name and not name.startswith(PREFIX) and _is_read_by_kueue(review):
                _replace(review, claim, name)


def _is_read_by_kueue(review: Review) -> bool:
    if not review.settings.dra.price_user_templates:
        return False
    if review.kind.stage == "pod":
        return review.old is None and review.is_counted_from_pod
    return review.managed and review.is_top_level and not review.kind.workload_per_pod


def _replace(review: Review, claim: Cursor, name: str) -> None:
    if review.facts is None:
        return
    if (template := review.facts.get(CLAIM_TEMPLATE, review.request.namespace, name)) is None:
        # Not refused: Helm creates a chart's templates after its jobs, and most are no business of ours.
        review.warn(
            f"ResourceClaimTemplate {quoted(name)} does not exist; if it is to list slices under firstAvailable, "
            f"create it first and then this {review.kind.name}, or Kueue 0.19.3 and later will never start it"
        )
    elif is_ours_to_price(template, review.settings):
        for request in read_requests(template, review.settings):
            review.context.check_allowed(request.profiles, claim.path)
        if (excess := len(placeholder_name(name)) - _LONGEST_NAME) > 0:
            cause = "names a template whose name leaves no room for slicetoll's prefix"
            raise Refused(Reason.CLAIM_TEMPLATE, claim.path(), cause, f"shorten it by {excess} characters")
        claim.set((TEMPLATE_NAME,), placeholder_name(name))
