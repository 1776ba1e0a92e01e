"""Whether a request is for slices that this cluster offers: `allowedProfiles`, the GPU models and the Nodes."""

from contextlib import suppress

from handlers.core.refusal import Refused
from handlers.core.request.intent import Intent
from handlers.core.request.models import check_served
from handlers.core.request.precedence import CHILD
from handlers.core.request.reading import read_intent
from handlers.core.review.charging import ChargedOn, charged_on, is_charged
from handlers.core.review.owners import queued_ancestors
from handlers.core.review.queue import in_each_flavor
from handlers.core.review.review import Review
from handlers.gpu.profile import Profile
from handlers.kube.quoting import quoted


def check_offered(review: Review, intent: Intent, old: Intent | None = None) -> None:
    """What a stored workload has already stays allowed, in its updates and its Pods, when the settings change."""
    context = review.context
    if not intent.requests:
        return
    try:
        for container in intent.template.containers if context.allowed_profiles else ():
            request = intent.requests.get(container.name)
            if request and not (old and old.requests.get(container.name) == request):
                context.check_allowed(request.profiles, container.path)
        if not (old and old.requests == intent.requests):
            review.backend.check_placeable(intent)
            if context.listed:
                check_served(intent.template, intent.requests, context)
            elif review.managed and review.is_top_level:
                _check_found(review, intent)
    except Refused:
        if not _is_parents_request(review, intent):
            raise
    if review.facts is not None and review.managed and review.is_top_level and not intent.template.is_admitted:
        _warn_of_no_node(review, intent)


def _check_found(review: Review, intent: Intent) -> None:
    """The models that are found are those of the flavors, so they bind only a job that can go nowhere else."""
    context = review.context
    if context.models and not intent.template.is_admitted and not review.its_queue().may_have_other_models:
        check_served(intent.template, intent.requests, context)


def _warn_of_no_node(review: Review, intent: Intent) -> None:
    """No refusal: the Node may yet come, and the reservation keeps the Workload waiting until it does."""
    queue = review.its_queue()
    if queue.has_no_node_for(intent.template, intent.requests):
        told = in_each_flavor(queue.ruled_out(intent.template, intent.requests))
        what = f"pod set {quoted(intent.template.name)} fits no Node of queue {quoted(review.queue)}"
        review.warn(f"{what}, and will wait until one comes: {told}")


def _profiles(intent: Intent) -> set[Profile]:
    return {profile for request in intent.requests.values() for profile in request.profiles}


def _is_parents_request(review: Review, intent: Intent) -> bool:
    """Whether a queued parent had these profiles when it was checked: it is charged, or stays as written."""
    if review.facts is None:  # with no cluster to ask, a controller's Pod is taken at its word
        return review.is_child and bool(intent.record) and not intent.in_resources
    wanted = _profiles(intent)
    for kind, owner in queued_ancestors(review):
        on_pods = charged_on(kind, owner, review.context) is ChargedOn.PODS
        for template in kind.templates_of(owner):
            with suppress(Refused):
                parent = read_intent(template, review.context, CHILD)
                if on_pods or is_charged(parent, review.backend):
                    wanted -= _profiles(parent)
            if not wanted:
                return True
    return False
