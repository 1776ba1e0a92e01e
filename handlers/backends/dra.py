"""The DRA back end. Templates keep the charge, Pods trade it for claims, and Kueue's Workloads get it back."""

from handlers.backends import claims
from handlers.backends.claim_reader import read_choices
from handlers.core.facts import CLAIM_TEMPLATE, RUNTIME_CLASS, Facts
from handlers.core.fallback_lists import FallbackLists
from handlers.core.plan import Plan
from handlers.core.refusal import Reason, Refused
from handlers.core.review import Review, is_managed
from handlers.core.slice_request import check_allowed
from handlers.core.template import Container, Template
from handlers.gpu.fallback import MOST_DEVICES
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items, mapping, text


def finish(plan: Plan, review: Review) -> None:
    template, asks = plan.template, plan.intent.requests
    for container in template.containers:
        if not (ask := asks.get(container.name)):
            continue
        if sum(ask.slices.values()) > MOST_DEVICES:
            cause = f"asks for more than the {MOST_DEVICES} devices that one claim can hold"
            raise Refused(Reason.BAD_COUNT, container.path(), cause, "spread them over more containers")
        if plan.is_pod:
            _claim(
                review,
                template,
                container,
                claims.claim_template(ask, review.settings, review.request.namespace),
            )
    if plan.is_pod:
        plan.resources = [({}, {}) for _ in template.containers]  # no node offers the quota resource


def _claim(review: Review, pod: Template, container: Container, wanted: Json) -> None:
    # Asked for even when the Pod has the claim: MultiKueue copies Pods to a worker, but not their templates.
    if wanted not in review.decision.prerequisites:
        review.decision.prerequisites.append(wanted)
    claim, keys = claims.pod_claim(container.name, wanted), (*pod.layout.spec, "resourceClaims")
    present = items(pod.node.data, *keys)
    if any(dig(other, "name") == claim["name"] and other != claim for other in present):
        pod.node.set(keys, [other for other in present if dig(other, "name") != claim["name"]])
    pod.node.include(keys, claim)
    container.node.include(("resources", "claims"), {"name": claim["name"]})


def check(review: Review) -> None:
    """What can only be judged over a whole workload."""
    for template, before in review.pairs:
        # Kueue does not notice a changed claim, and sees none at all inside an AppWrapper.
        if (named := _our_templates(template)) and not (before and named == _our_templates(before)):
            raise Refused(
                Reason.NOT_CHARGED,
                template.node.path(*template.layout.spec, "resourceClaims"),
                f"names {quoted(named[0])}, which slicetoll gives only to Pods",
                "ask for nvidia.com/mig-<profile> in the container's limits instead",
            )
    lists = _inherited_lists(review.templates)
    stored = _inherited_lists(review.old_templates) if review.old and is_managed(review.old, review.settings) else []
    if review.is_top_level and [new.annotations for new in lists] != [old.annotations for old in stored]:
        asking = {name for template in review.templates for name in template.holds(review.settings.quota_resource)}
        for each in lists if asking else ():
            each.check(asking)


def _inherited_lists(templates: list[Template]) -> list[FallbackLists]:
    return list({id(lists): lists for template in templates if (lists := template.inherited)}.values())


def _our_templates(template: Template) -> list[str]:
    listed = items(template.node.data, *template.layout.spec, "resourceClaims")
    return [name for claim in listed if (name := text(claim, "resourceClaimTemplateName")).startswith(claims.PREFIX)]


def price(review: Review) -> None:
    """Kueue refuses `firstAvailable`, so each claim that we can price leaves the Workload and becomes overhead.

    The containers must stay as they are: Kueue compares them with the Pod's, and would make the Workload again.
    """
    if review.facts is not None and not dig(review.old, "status", "admission"):
        for template in review.templates:
            review.attempt(_price_pod_set, review, review.facts, template)


def _price_pod_set(review: Review, facts: Facts, pod_set: Template) -> None:
    keys, quota = pod_set.layout.spec, review.settings.quota_resource
    spec = mapping(pod_set.node.data, *keys)
    path = pod_set.node.path(*keys, "resourceClaims")
    priced = [(claim, _price_claim(review, facts, claim, path)) for claim in items(spec, "resourceClaims")]
    if not (total := sum(gb for _, gb in priced)):
        return
    overhead = mapping(spec, "overhead")
    if not overhead and (runtime := text(spec, "runtimeClassName")):
        # Kueue adds the runtime's overhead only to a pod set that has none.
        overhead = facts.get(RUNTIME_CLASS, "", runtime) or {}
    total += parse_whole(overhead.get(quota)) or 0
    pod_set.node.update((*keys, "overhead"), overhead | {quota: str(total)})
    pod_set.node.set((*keys, "resourceClaims"), [claim for claim, gb in priced if not gb] or None)


def _price_claim(review: Review, facts: Facts, claim: Json, path: str) -> int:
    """The worst case in GB, or 0 for a claim that is left to Kueue."""
    name = text(claim, "resourceClaimTemplateName")
    ours = name.startswith(claims.PREFIX)
    if not ours and not (name and review.settings.dra.price_user_templates):
        return 0
    if (spec := facts.get(CLAIM_TEMPLATE, review.request.namespace, name)) is None:
        # Kueue tries again. A Workload that got through unpriced would never recover.
        cause = f"ResourceClaimTemplate {quoted(name)} does not exist"
        raise Refused(Reason.CLAIM_TEMPLATE, path, cause, "create it, or create the Pod again")
    requests = read_choices(spec, review.settings)
    # Kueue can count a user's `exactly` claims by itself, and must not charge them a second time.
    if not requests or not (ours or any(items(r, "firstAvailable") for r in items(spec, "devices", "requests"))):
        return 0
    if not ours:
        for choices in requests:
            check_allowed(review.settings.allowed_profiles, [choice.profile for choice in choices], path)
    return sum(max(choice.gb for choice in choices) for choices in requests)
