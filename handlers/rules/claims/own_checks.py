"""Whether a user's own claims could run: on the GPU models here, and without holding up the scheduler."""

from handlers.backends.claim_price import (
    Asked,
    by_profile,
    claimed_by,
    is_ours_to_price,
    open_models,
    price,
    source_of,
    title,
)
from handlers.backends.claim_reader import Claimed
from handlers.backends.placeholders import is_ours
from handlers.backends.search import check_search
from handlers.core.refusal import Reason, Refused
from handlers.core.request import models
from handlers.core.review import whole_gpus
from handlers.core.review.review import Review
from handlers.core.template.template import Template


def check_served(review: Review, template: Template, asked: Asked) -> None:
    context = review.context
    is_known = context.listed or (context.models and not review.its_queue().may_have_other_models)
    for request in asked.slices if is_known and template.containers else ():
        models.check_served(template, {template.containers[0].name: request}, context)
    if asked.whole:
        whole_gpus.check_served(review, template, asked.whole)


def check_unread(review: Review, template: Template, source: str, claimed: Claimed, path: str) -> None:
    """Kueue chooses the flavor, and a selector that we cannot read may match no device there."""
    for devices in (each for request in claimed.requests for each in request if each.number):
        is_open = devices.selection.profiles is None and not devices.may_be_whole
        if is_open:
            review.warn(
                f"{title(source)} names no profile, so it is charged for the largest slice that it could get; "
                f"to pay less, give it a selector like {by_profile(review)}"
            )
        if devices.selection.is_read:
            continue
        if devices.may_be_whole:
            reached = {each.model for each in whole_gpus.reachable(review, template)}
        else:
            named = devices.selection.profiles
            cards = open_models(review, template).items()
            reached = {name for name, card in cards if named is None or any(p.name in named for p in card.profiles)}
        if len(reached) > 1:
            cause = f"{title(source)} has a selector that slicetoll cannot read, and may match only some GPU models"
            label = review.settings.gpus.node_label
            remedy = f"add a nodeSelector with {label}: {' or '.join(sorted(reached))}"
            if is_open or devices.may_be_whole:
                raise Refused(Reason.BAD_CLAIM, path, cause, remedy)
            review.warn(f"{cause}; if it does, {remedy}")


def check_placeable(review: Review, template: Template) -> None:
    """The scheduler takes the claims, and their requests, in the order in which they are written."""
    ordered = []
    for source in map(source_of, template.claims):
        claimed = claimed_by(review, source) if source and not is_ours(source) else None
        if claimed and not review.decision.refusals and is_ours_to_price(review, source, claimed):
            ordered += [tuple(each.choices) for each in price(review, template, source, claimed, template.path).slices]
    check_search(template, ordered, review.settings.dra.max_search_steps, "list the largest first")
