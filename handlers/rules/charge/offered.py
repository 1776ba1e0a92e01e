"""Whether a request is for slices that this cluster offers: `allowedProfiles` and `gpus.models`."""

from contextlib import suppress

from handlers.core.intent import Intent, read_intent
from handlers.core.models import check_served
from handlers.core.owners import queued_ancestors
from handlers.core.precedence import CHILD
from handlers.core.refusal import Refused
from handlers.core.review import Review
from handlers.gpu.profile import Profile


def check_offered(review: Review, intent: Intent, old: Intent | None = None) -> None:
    """What a stored workload has already stays allowed, in its updates and its Pods, when the settings change."""
    context = review.context
    if not intent.requests or not (context.allowed_profiles or context.models):
        return
    try:
        for container in intent.template.containers:
            request = intent.requests.get(container.name)
            if request and not (old and old.requests.get(container.name) == request):
                context.check_allowed(request.profiles, container.path)
        if context.models and not (old and old.requests == intent.requests):
            check_served(intent.template, intent.requests, context)
    except Refused:
        if not _profiles(intent) <= _profiles_of_parents(review, intent):
            raise


def _profiles(intent: Intent) -> set[Profile]:
    return {profile for request in intent.requests.values() for profile in request.profiles}


def _profiles_of_parents(review: Review, intent: Intent) -> set[Profile]:
    if review.facts is None:  # with no cluster to ask, a controller's Pod is taken at its word
        return _profiles(intent) if review.is_child and intent.record and not intent.in_resources else set()
    found: set[Profile] = set()
    for kind, owner in queued_ancestors(review):
        for template in kind.templates_of(owner):
            with suppress(Refused):
                found |= _profiles(read_intent(template, review.context, CHILD))
    return found
