"""Whether and how a queued workload is charged. Every rule and every command asks here."""

from enum import Enum, auto

from handlers.core.request.intent import Intent
from handlers.core.review.backend import Backend
from handlers.core.review.context import BaseContext
from handlers.core.settings import AUTO
from handlers.core.template.kind import Kind
from handlers.core.template.template import OwnedFields, Template
from handlers.gpu.profile import is_slice
from handlers.kube.names import GPU_MEMORY
from handlers.kube.objects import controller_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json


class ChargedOn(Enum):
    TEMPLATE = auto()
    PODS = auto()
    """The template stays as it is written, and each Pod is charged when it is created."""


def charged_on(kind: Kind, obj: Json, context: BaseContext) -> ChargedOn:
    if not kind.workload_per_pod or context.kinds.is_parent(controller_of(obj)):
        return ChargedOn.TEMPLATE
    if context.settings.charge_deployments == AUTO and not all(map(_can_stay_as_written, kind.templates_of(obj))):
        return ChargedOn.TEMPLATE
    return deployments_charged_on(context)


def _can_stay_as_written(template: Template) -> bool:
    if template.inherited:  # fallbacks on the workload itself reach its Pods only by the record
        return False
    # Kubernetes takes an extended resource only as a whole number, with a limit that equals any request.
    for container in template.containers:
        limits, requests = container.section("limits"), container.section("requests")
        for name in (name for name in limits | requests if name == GPU_MEMORY or is_slice(name)):
            limit = parse_quantity(limits.get(name))
            if limit is None or limit != int(limit) or (name in requests and parse_quantity(requests[name]) != limit):
                return False
    return True


def deployments_charged_on(context: BaseContext) -> ChargedOn:
    setting = context.settings.charge_deployments
    on_pods = context.backend.uses_claims if setting == AUTO else setting == "pods"
    return ChargedOn.PODS if on_pods else ChargedOn.TEMPLATE


def is_left_to_pods(kind: Kind, stored: OwnedFields) -> bool:
    """Whether a template was stored as it was written, so that each Pod is charged whatever the settings say now."""
    return kind.workload_per_pod and not stored.annotations


def is_charged(intent: Intent, backend: Backend, *, by_todays_price: bool = False) -> bool:
    """Whether every request has been traded for a charge or a claim, and Kueue counts enough for them.

    What an earlier writer stored is held to that writer's arithmetic, unless `by_todays_price`.
    """
    needed = backend.least_gb(intent)
    if by_todays_price:
        needed = max(needed, backend.pod_charge(intent.requests))
    return not intent.unpaid and counted_gb(intent, backend) >= needed


def counted_gb(intent: Intent, backend: Backend) -> int:
    """What Kueue counts for one Pod at the least: the charge, or on a Pod the claims for which it was traded."""
    template, requests = intent.template, intent.requests
    is_claimed = all(backend.has_claim(template, name, request) for name, request in requests.items())
    return intent.total_charged_gb + (backend.pod_charge(requests) if is_claimed else 0)
