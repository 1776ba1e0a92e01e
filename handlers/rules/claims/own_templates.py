"""A user's own claims for GPUs: put a placeholder in the place of each, so that its Workload pays for it.

Kueue admits nothing that names a ResourceClaim. So a job names a placeholder for that too, and its Pods get the claim
back. A Pod that Kueue reads itself must keep the placeholder, and so gets a claim of its own with the same content.
"""

from handlers.backends.claim_price import (
    claimed_by,
    is_ours_to_price,
    may_count_devices,
    names_own_claims,
    price,
    source_of,
    title,
)
from handlers.backends.claims import TEMPLATE_NAME
from handlers.backends.placeholders import CLAIM_NAME, PLACEHOLDER, SHARED, is_ours, placeholder_name, stands_for
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kube.names import HIDDEN_CLAIMS, MULTIKUEUE_ORIGIN, QUEUE
from handlers.kube.patch import Cursor
from handlers.kube.unstructured import Json, items, text
from handlers.rules.claims import own_checks

_LONGEST_NAME = 253


def apply(review: Review) -> None:
    if not names_own_claims(review.templates) and not names_own_claims(review.old_templates):
        return
    for template, before in review.pairs:
        stored = {text(each, "name"): each for each in before.claims} if before else {}
        for claim in template.cursor.find((*template.claims_at, "*")):
            review.attempt(_settle, review, template, claim, stored.get(text(claim.data, "name")))
        if not before and _is_ours_to_judge(review) and _is_submitted(review):
            review.attempt(own_checks.check_placeable, review, template)
        if before and review.managed and review.was_managed and _is_counted_from_templates(review):
            _check_unchanged(review, template, before)
        if review.kind.hides_claims and review.managed:
            named = {HIDDEN_CLAIMS: ",".join(names)} if (names := _placeholders(template)) else {}
            template.cursor.update((*template.layout.metadata, "annotations"), named, [HIDDEN_CLAIMS])


def _settle(review: Review, template: Template, claim: Cursor, stored: Json | None) -> None:
    if not (source := source_of(claim.data)) or is_ours(source):
        return
    has_placeholder = text(claim.data, TEMPLATE_NAME).startswith(PLACEHOLDER)
    if stored and source == source_of(stored):  # the manifest again: most kinds hold their claims immutable
        claim.update((), stored, (TEMPLATE_NAME, CLAIM_NAME))
        if text(stored, TEMPLATE_NAME).startswith(PLACEHOLDER) or review.was_managed:
            return
    if review.kind.stage == "pod" and not review.is_counted_from_pod:
        if has_placeholder and source.startswith(SHARED) and review.old is None:
            claim.update((), {CLAIM_NAME: source.removeprefix(SHARED)}, [TEMPLATE_NAME])
    elif not has_placeholder and _is_ours_to_judge(review) and _is_charged(review, template, source, claim.path()):
        if stored and review.kind.frozen:
            cause = f"Kueue would not count the GPUs of {title(source)}, and its claims cannot change"
            remedy = f"create the {review.kind.name} again with the label"
            raise Refused(Reason.NOT_CHARGED, review.root.path("metadata", "labels", QUEUE), cause, remedy)
        if (excess := len(placeholder_name(source)) - _LONGEST_NAME) > 0:
            cause = "has a name that leaves no room for slicetoll's prefix"
            raise Refused(Reason.CLAIM_TEMPLATE, claim.path(), cause, f"shorten it by {excess} characters")
        if not review.kind.workload_per_pod:
            claim.update((), {TEMPLATE_NAME: placeholder_name(source)}, [CLAIM_NAME])


def _is_counted_from_templates(review: Review) -> bool:
    return review.kind.stage == "template" and review.is_top_level and not review.kind.workload_per_pod


def _is_ours_to_judge(review: Review) -> bool:
    """A MultiKueue worker's copy must stay as the manager has it."""
    if review.facts is None or not review.settings.dra.price_user_templates:
        return False
    if review.kind.stage == "reservation":  # a prebuilt one: each of Kueue's own has an owner from the start
        is_users = review.old is None and not items(review.object, "metadata", "ownerReferences")
        return is_users and review.in_scope and MULTIKUEUE_ORIGIN not in review.labels
    if MULTIKUEUE_ORIGIN in review.labels and review.prebuilt_workload and not review.kind.hides_claims:
        return False
    return review.old is None if review.kind.stage == "pod" else review.managed and review.is_top_level


def _is_submitted(review: Review) -> bool:
    """A controller's Pod has been judged with its workload."""
    return not (review.kind.stage == "pod" and review.owner)


def _is_charged(review: Review, template: Template, source: str, path: str) -> bool:
    """Whether we charge the claim, and not Kueue. Raises Refused if it could not run."""
    if (claimed := claimed_by(review, source)) is None:
        # Not refused: Helm creates a chart's templates after its jobs.
        if review.kind.hides_claims or not may_count_devices(review):
            review.warn(f"{title(source)} does not exist, so this {review.kind.name} will wait until it does")
            return True
        if not review.kind.workload_per_pod:
            review.warn(
                f"{title(source)} does not exist; if it is to ask for GPUs, create it first and then this "
                f"{review.kind.name}, or Kueue 0.19.3 and later will never start it"
            )
        return False
    if not is_ours_to_price(review, source, claimed):
        return False
    asked = price(review, template, source, claimed, lambda: path)
    if _is_submitted(review):
        own_checks.check_served(review, template, asked)
        own_checks.check_unread(review, template, source, claimed, path)
        if source.startswith(SHARED) and (review.kind.stage == "pod" or review.kind.workload_per_pod):
            review.warn(
                f"Kueue admits no Pod that names a ResourceClaim, so each gets its own copy of {title(source)}, "
                "and shares no GPU with another; to share one, use a Job or a StatefulSet"
            )
    return True


def _placeholders(template: Template) -> list[str]:
    names = (text(each, TEMPLATE_NAME) for each in template.claims)
    return sorted(name for name in names if name.startswith(PLACEHOLDER) and not is_ours(stands_for(name)))


def _check_unchanged(review: Review, template: Template, before: Template) -> None:
    """Kueue may keep the Workload, which pays for the claims as they were."""
    if not review.decision.refusals and _placeholders(template) not in ([], _placeholders(before)):
        cause = "changes the claims for GPUs, and Kueue may not count them again"
        raise Refused(Reason.NOT_CHARGED, template.cursor.path(*template.claims_at), cause, review.recreate)
