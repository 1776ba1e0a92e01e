"""The DRA back end. Templates keep the charge, and Pods trade it for claims, which no Node's status counts.

Where Kueue builds a Workload from the Pod, the claims name `placeholders`, and the reservation counts in their place.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from handlers.backends import claims
from handlers.backends.placeholders import is_ours, placeholder_name, stands_for
from handlers.backends.search import check_search, claim_order, in_best_order
from handlers.backends.whole_claims import WHOLE
from handlers.core.facts import CLAIM_TEMPLATE, Source
from handlers.core.refusal import Reason, Refused, settings_changed
from handlers.core.request.intent import Intent
from handlers.core.review.backend import Backend, RequiredClass
from handlers.core.review.plan import Plan
from handlers.core.review.subject import Subject
from handlers.core.template.template import Container, Template
from handlers.gpu.fallback import MOST_DEVICES
from handlers.gpu.request import SliceRequest
from handlers.kube.names import DAS_PROFILES, SCHEDULER
from handlers.kube.objects import name_of
from handlers.kube.patch import MOST_ITEMS, TooMany
from handlers.kube.unstructured import Json, dig, items, text


class Dra(Backend):
    has_fallbacks = True
    uses_claims = True
    watched: ClassVar[Mapping[Source[Any], str]] = {CLAIM_TEMPLATE: claims.LABEL}
    pod_settings = ("dra.deviceClassName", "dra.driver")

    @property
    def required_class(self) -> RequiredClass:
        name = self.settings.dra.device_class_name
        return RequiredClass("resource.k8s.io/v1", "DeviceClass", name, "DRA driver", "dra.deviceClassName")

    def check_stored(self, intent: Intent) -> None:
        if intent.record and (SCHEDULER in intent.record.written or DAS_PROFILES in intent.found.annotations):
            raise settings_changed(intent.template.cursor.path("spec"), "for the DAS back end", "backend is now dra")

    def check_placeable(self, intent: Intent) -> None:
        most = self.settings.dra.max_search_steps
        check_search(intent.template, in_best_order(intent.requests), most, "list fewer profiles")

    def complete(self, plan: Plan, subject: Subject) -> None:
        template, requests = plan.template, plan.intent.requests
        if (listed := len(items(template.pod_spec, "resourceClaims"))) > MOST_ITEMS:
            raise TooMany(template.path("resourceClaims"), MOST_ITEMS, "entries")
        containers = {container.name: container for container in template.containers}
        order = claim_order(requests)
        for name in order:
            container, request = containers[name], requests[name]
            if sum(request.slices.values()) > MOST_DEVICES:
                cause = f"asks for more than the {MOST_DEVICES} devices that one claim can hold"
                raise Refused(Reason.BAD_COUNT, container.path(), cause, "spread them over more containers")
            if plan.is_pod:
                known = claims.known_templates(request, self.settings, subject.request.namespace)
                wanted = known.get(_named(template, name)) or next(iter(known.values()))
                _claim(subject, template, container, wanted)
        # A Pod that gained no claim may be a copy, which must stay as its Workload has it.
        if 0 < listed < len(items(template.pod_spec, "resourceClaims")):
            _sort_claims(template, order)
        if plan.is_pod:
            plan.resources = [({}, {}) for _ in template.containers]  # no Node offers the quota resource

    def has_claim(self, pod: Template, container: str, request: SliceRequest) -> bool:
        named = _named(pod, container)
        return bool(named) and named in claims.known_templates(request, self.settings, "")

    def names_claims(self, template: Template) -> bool:
        return any(not stands_for(name).startswith(WHOLE) for name in our_templates(template))


def _named(pod: Template, container: str) -> str:
    """The template that a container's claim gets its content from, or ""."""
    return stands_for(claims.templates_by_claim(pod.pod_spec).get(claims.claim_name(container), ""))


def _claim(subject: Subject, pod: Template, container: Container, wanted: Json) -> None:
    # Asked for even when the Pod has the claim: MultiKueue copies Pods to a worker, but not their templates.
    subject.require(wanted)
    name, template = claims.claim_name(container.name), name_of(wanted)
    if subject.is_counted_from_pod or claims.templates_by_claim(pod.pod_spec).get(name) == placeholder_name(template):
        template = placeholder_name(template)
    claim, keys = {"name": name, claims.TEMPLATE_NAME: template}, (*pod.layout.spec, "resourceClaims")
    present = items(pod.cursor.data, *keys)
    if any(dig(other, "name") == name and other != claim for other in present):
        pod.cursor.set(keys, [other for other in present if dig(other, "name") != name])
    pod.cursor.include(keys, claim)
    container.cursor.include(("resources", "claims"), {"name": name})


def _sort_claims(pod: Template, containers: list[str]) -> None:
    """For when another webhook has added a container since our first pass. Claims that are not ours go first."""
    ranks = {claims.claim_name(container): rank for rank, container in enumerate(containers)}
    present = items(pod.pod_spec, "resourceClaims")
    if (ordered := sorted(present, key=lambda claim: ranks.get(text(claim, "name"), -1))) != present:
        pod.cursor.set((*pod.layout.spec, "resourceClaims"), ordered)


def our_templates(template: Template) -> list[str]:
    names = claims.templates_by_claim(template.pod_spec).values()
    return [name for name in names if is_ours(stands_for(name))]
