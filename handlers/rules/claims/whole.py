"""Give a new Pod claims in place of `nvidia.com/gpu`, where only the DRA driver has whole GPUs for it."""

from handlers.backends.claims import TEMPLATE_NAME
from handlers.backends.placeholders import placeholder_name, stands_for
from handlers.backends.whole_claims import WHOLE_CLAIM, named_whole_template, share_out, whole_template
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.core.review.whole_gpus import forms_for
from handlers.core.template.template import Template
from handlers.gpu.fallback import MOST_DEVICES
from handlers.gpu.whole import RESOURCE
from handlers.kube.names import WHOLE_GPU
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, text


def apply(review: Review) -> None:
    for pod in review.templates:
        counts = pod.whole_gpus()
        if review.old_templates:
            _restore(pod, review.old_templates[0], counts)
            continue
        if counts and _may_change(review, pod) and RESOURCE not in (forms := forms_for(review, pod)):
            _claim(review, pod, counts, forms)
        # Also for a Pod that came with the claims, as an export or a MultiKueue worker's copy does.
        for claim in pod.claims:
            if text(claim, "name").startswith(WHOLE_CLAIM):
                _require(review, stands_for(text(claim, TEMPLATE_NAME)))


def _require(review: Review, name: str) -> None:
    if template := named_whole_template(name, review.settings, review.request.namespace):
        review.require(template)


def _may_change(review: Review, pod: Template) -> bool:
    """No scheduler allocates the claims of a Pod that names its Node. A prebuilt Workload must match its Pod."""
    is_compared = review.is_counted_from_pod and review.prebuilt_workload and not review.is_in_pod_group
    return not pod.pod_spec.get("nodeName") and not is_compared


def _claim(review: Review, pod: Template, counts: dict[str, int], forms: frozenset[str]) -> None:
    if max(counts.values()) > MOST_DEVICES:
        cause = f"asks for more than the {MOST_DEVICES} GPUs that one claim can hold"
        raise Refused(Reason.BAD_COUNT, pod.cursor.path("spec"), cause, "spread them over more Pods")
    shares, entries = share_out(pod.containers, counts), []
    for claim, count in {name: n for claims in shares.values() for name, n in claims.items()}.items():
        name = name_of(whole_template(count, forms, review.settings, review.request.namespace))
        entries.append({"name": claim, TEMPLATE_NAME: placeholder_name(name) if review.is_counted_from_pod else name})
    _write(pod, shares, entries)


def _restore(pod: Template, before: Template, counts: dict[str, int]) -> None:
    """Applying the manifest again brings the limit back, and a Pod's containers are immutable."""
    entries = [each for each in before.claims if text(each, "name").startswith(WHOLE_CLAIM)]
    if not entries or not counts or before.whole_gpus():
        return
    shares = share_out(pod.containers, counts)
    if {name for claims in shares.values() for name in claims} != {text(each, "name") for each in entries}:
        raise Refused(Reason.FROZEN, "spec", "a Pod's GPUs cannot change", "delete the Pod and create it again")
    _write(pod, shares, entries)


def _write(pod: Template, shares: dict[str, dict[str, int]], entries: list[Json]) -> None:
    present = {text(each, "name") for each in pod.claims}
    pod.cursor.extend(pod.claims_at, [each for each in entries if each["name"] not in present])
    for container in pod.containers:
        for name in shares.get(container.name, ()):
            container.cursor.include(("resources", "claims"), {"name": name})
        for section in ("limits", "requests") if container.name in shares else ():
            container.cursor.update(("resources", section), {}, [WHOLE_GPU])
