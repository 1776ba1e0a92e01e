"""The DRA back end. Templates keep the charge, and Pods trade it for claims, which no Node's status counts.

Kueue refuses a claim with alternatives. So where it builds a Workload from Pods, the claims leave that Workload, and
the reservation rule counts them in their place.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from handlers.backends import claims
from handlers.backends.claim_reader import read_choices
from handlers.core.facts import CLAIM_TEMPLATE, Facts, Source
from handlers.core.refusal import Reason, Refused, settings_changed
from handlers.core.request.intent import Intent
from handlers.core.review.backend import Backend, RequiredClass
from handlers.core.review.plan import Plan
from handlers.core.review.review import Review
from handlers.core.template.fallback_lists import FallbackLists
from handlers.core.template.template import Container, Template
from handlers.gpu.fallback import MOST_DEVICES
from handlers.gpu.request import SliceRequest
from handlers.kube.names import DAS_PROFILES, SCHEDULER
from handlers.kube.patch import MOST_ITEMS, TooMany
from handlers.kube.quoting import quoted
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

    def complete(self, plan: Plan, review: Review) -> None:
        template, requests = plan.template, plan.intent.requests
        if len(items(template.pod_spec, "resourceClaims")) > MOST_ITEMS:
            raise TooMany(template.cursor.path(*template.layout.spec, "resourceClaims"), MOST_ITEMS, "entries")
        for container in template.containers:
            if not (request := requests.get(container.name)):
                continue
            if sum(request.slices.values()) > MOST_DEVICES:
                cause = f"asks for more than the {MOST_DEVICES} devices that one claim can hold"
                raise Refused(Reason.BAD_COUNT, container.path(), cause, "spread them over more containers")
            if plan.is_pod:
                wanted = claims.claim_template(request, self.settings, review.request.namespace)
                _claim(review, template, container, wanted)
        if plan.is_pod:
            plan.resources = [({}, {}) for _ in template.containers]  # no Node offers the quota resource

    def validate(self, review: Review) -> None:
        for template, before in review.pairs:
            # Kueue does not notice a changed claim, and sees none at all inside an AppWrapper.
            if (named := _our_templates(template)) and not (before and named == _our_templates(before)):
                raise Refused(
                    Reason.NOT_CHARGED,
                    template.cursor.path(*template.layout.spec, "resourceClaims"),
                    f"names {quoted(named[0])}, which slicetoll gives only to Pods",
                    "ask for nvidia.com/mig-<profile> in the container's limits instead",
                )
        lists = _inherited_lists(review.templates)
        stored = _inherited_lists(review.old_templates) if review.was_managed else []
        if review.is_top_level and [new.annotations for new in lists] != [old.annotations for old in stored]:
            asking = {name for template in review.templates for name in template.holds(self.settings.quota_resource)}
            for each in lists if asking else ():
                each.check(asking)

    def has_claim(self, pod: Template, container: str, request: SliceRequest) -> bool:
        present = items(pod.pod_spec, "resourceClaims")
        return (
            bool(present) and claims.pod_claim(container, claims.claim_template(request, self.settings, "")) in present
        )

    def names_claims(self, template: Template) -> bool:
        return bool(_our_templates(template))

    def take_claims(self, review: Review, pod_set: Template) -> list[SliceRequest]:
        listed = items(pod_set.pod_spec, "resourceClaims")
        if not listed or review.facts is None:
            return []
        keys = (*pod_set.layout.spec, "resourceClaims")
        read = [(claim, self._read_claim(review, review.facts, claim, pod_set.cursor.path(*keys))) for claim in listed]
        pod_set.cursor.set(keys, [claim for claim, requests in read if not requests] or None)
        return [request for _, requests in read for request in requests]

    def _read_claim(self, review: Review, facts: Facts, claim: Json, path: str) -> list[SliceRequest]:
        """Nothing for a claim that is left to Kueue."""
        name = text(claim, "resourceClaimTemplateName")
        ours = name.startswith(claims.PREFIX)
        if not ours and not (name and self.settings.dra.price_user_templates):
            return []
        if (spec := facts.get(CLAIM_TEMPLATE, review.request.namespace, name)) is None:
            # Kueue tries again. A Workload that got through unpriced would never recover.
            cause = f"ResourceClaimTemplate {quoted(name)} does not exist"
            raise Refused(Reason.CLAIM_TEMPLATE, path, cause, "create it, or create the Pod again")
        # Kueue can count a user's `exactly` claims by itself, and must not charge them a second time.
        if not ours and not any(items(request, "firstAvailable") for request in items(spec, "devices", "requests")):
            return []
        requests = [SliceRequest.of(choices) for choices in read_choices(spec, self.settings) or ()]
        for request in () if ours else requests:
            review.context.check_allowed(request.profiles, lambda: path)
        return requests


def _claim(review: Review, pod: Template, container: Container, wanted: Json) -> None:
    # Asked for even when the Pod has the claim: MultiKueue copies Pods to a worker, but not their templates.
    if wanted not in review.decision.prerequisites:
        review.decision.prerequisites.append(wanted)
    claim, keys = claims.pod_claim(container.name, wanted), (*pod.layout.spec, "resourceClaims")
    present = items(pod.cursor.data, *keys)
    if any(dig(other, "name") == claim["name"] and other != claim for other in present):
        pod.cursor.set(keys, [other for other in present if dig(other, "name") != claim["name"]])
    pod.cursor.include(keys, claim)
    container.cursor.include(("resources", "claims"), {"name": claim["name"]})


def _inherited_lists(templates: list[Template]) -> list[FallbackLists]:
    return list({id(lists): lists for template in templates if (lists := template.inherited)}.values())


def _our_templates(template: Template) -> list[str]:
    listed = items(template.pod_spec, "resourceClaims")
    return [name for claim in listed if (name := text(claim, "resourceClaimTemplateName")).startswith(claims.PREFIX)]
