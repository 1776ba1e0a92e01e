"""What can only be judged over a whole queued workload."""

from handlers.backends.dra import our_templates
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.core.template.fallback_lists import FallbackLists
from handlers.core.template.template import Template
from handlers.kube.quoting import quoted


def apply(review: Review) -> None:
    for template, before in review.pairs:
        # Kueue does not notice a changed claim, and sees none at all inside an AppWrapper.
        if (named := our_templates(template)) and not (before and named == our_templates(before)):
            raise Refused(
                Reason.NOT_CHARGED,
                template.path("resourceClaims"),
                f"names {quoted(named[0])}, which slicetoll gives only to Pods",
                "ask for nvidia.com/mig-<profile> in the container's limits instead",
            )
    lists = _inherited_lists(review.templates)
    stored = _inherited_lists(review.old_templates) if review.was_managed else []
    if review.is_top_level and [new.annotations for new in lists] != [old.annotations for old in stored]:
        asking = {name for template in review.templates for name in template.holds(review.settings.quota_resource)}
        for each in lists if asking else ():
            each.check(asking)


def _inherited_lists(templates: list[Template]) -> list[FallbackLists]:
    return list({id(lists): lists for template in templates if (lists := template.inherited)}.values())
