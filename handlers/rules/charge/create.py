"""A new workload is charged if Kueue manages it."""

from handlers.core.intent import AS_WRITTEN, DERIVED, read_intent
from handlers.core.review import Review
from handlers.core.template import Template
from handlers.rules.charge.rewrite import Backend, charge, check_profiles, drop_unbacked_annotation


def apply(review: Review, backend: Backend) -> None:
    if review.managed:
        for template in review.templates:
            review.attempt(_create, review, template, backend)


def _create(review: Review, template: Template, backend: Backend) -> None:
    settings = review.settings
    found = template.read(settings.quota_resource)
    template.validate(found, settings)
    key = review.memo.key(template, found, settings.quota_resource)
    if wanted := review.memo.get(key):
        template.write(wanted, found)
        return
    intent = read_intent(template, settings, DERIVED if review.is_child else AS_WRITTEN, found)
    if review.is_child and drop_unbacked_annotation(review, intent):
        return
    check_profiles(review, intent)
    # Next to a charge, the environment may hold a record, which the key does not cover.
    if (written := charge(review, intent, backend)) and not intent.charged_gb:
        review.memo.put(key, written)
