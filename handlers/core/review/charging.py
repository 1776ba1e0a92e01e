"""Whether and how a queued workload is charged. Every rule and every command asks here."""

from enum import Enum, auto

from handlers.core.request.intent import Intent
from handlers.core.review.backend import Backend
from handlers.core.settings import Settings
from handlers.core.template.kind import Kind
from handlers.core.template.template import OwnedFields


class ChargedOn(Enum):
    TEMPLATE = auto()
    PODS = auto()
    """The template stays as it is written, and each Pod is charged when it is created."""


def charged_on(kind: Kind, settings: Settings, is_child: bool) -> ChargedOn:
    on_pods = kind.workload_per_pod and settings.charge_deployments == "pods" and not is_child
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
