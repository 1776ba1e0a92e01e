"""Put the charge on one template, or take it off."""

from collections.abc import Callable

from handlers.backends.claims import has_claim
from handlers.core.intent import Intent
from handlers.core.plan import Plan
from handlers.core.review import Review
from handlers.core.slice_request import charges, check_allowed
from handlers.core.template import OwnedFields
from handlers.kube.names import DAS_PROFILES
from handlers.kube.quoting import quoted

Backend = Callable[[Plan, Review], None]
"""Finishes a plan in the form that the cluster's allocator understands."""


def charge(review: Review, intent: Intent, backend: Backend) -> OwnedFields | None:
    """Gives what was written, if there is nothing more to say of the request."""
    settings, template, asks = review.settings, intent.template, intent.requests
    if not asks:
        uncharge(review, intent)
        return None
    plan = Plan(intent, settings, review.kind.stage == "pod")
    plan.charge(settings.quota_resource, charges(template.containers, asks, settings.backend))
    if (counter := template.gpu_counter) and (ask := asks.get(template.containers[0].name)):
        plan.fill(counter[0], counter[1](ask.devices))
    for name, ask in asks.items():
        if len(ask.slices) > 1 and name in intent.in_resources:
            plan.warnings.append(f"container {quoted(name)} asks for several profiles; CUDA may see only one of them")
    backend(plan, review)
    written = plan.commit()
    if warning := template.warning(settings.quota_resource):
        plan.warnings.append(warning)
    for warning in plan.warnings:
        review.warn(warning)
    return None if plan.warnings else written


def uncharge(review: Review, intent: Intent) -> None:
    """Take out all that is ours, and hand back any slices that are still asked for."""
    quota, was_charged = review.settings.quota_resource, intent.record or intent.das_annotation
    if not was_charged and not intent.in_resources:
        return
    plan = Plan(intent, review.settings)
    plan.record = None
    for index, container in enumerate(intent.template.containers):
        if not was_charged:  # a charge that stands for no slice is the user's own affair
            for wanted, found in zip(plan.resources[index], intent.found.resources[index], strict=True):
                wanted.update({quota: found[quota]} if quota in found else {})
        if ask := intent.requests.get(container.name):
            for profile, count in ask.slices.items():
                plan.put(index, profile.nvidia_resource, count, limit_is_enough=True)
    plan.commit()


def check_profiles(review: Review, intent: Intent, old: Intent | None = None) -> None:
    """A profile that a stored template already has stays allowed there."""
    if allowed := review.settings.allowed_profiles:
        for container in intent.template.containers:
            ask = intent.requests.get(container.name)
            if ask and not (old and old.requests.get(container.name) == ask):
                check_allowed(allowed, ask.profiles, container.path())


def drop_unbacked_annotation(review: Review, intent: Intent) -> bool:
    """Promise nothing to a child that has our annotations but no resources behind them. False for any other.

    KubeRay's clean-up Job copies the head's annotations but not its resources. Spark's webhook adds the resources
    only after our first pass, so the record is kept for the second.
    """
    template = intent.template
    if not intent.requests or intent.charged_gb or intent.in_resources:
        return False
    if any(has_claim(template, name, ask, review.settings) for name, ask in intent.requests.items()):
        return False
    template.node.update((*template.layout.metadata, "annotations"), {}, [DAS_PROFILES])
    return True
