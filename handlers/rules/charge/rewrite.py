"""Put the charge on one template, or take it off."""

from handlers.core.refusal import Reason, Refused, settings_changed
from handlers.core.request.intent import Intent
from handlers.core.review.plan import Plan
from handlers.core.review.review import Review
from handlers.core.template.template import OwnedFields, Template
from handlers.gpu.profile import is_slice
from handlers.gpu.request import SliceRequests
from handlers.kube.names import DAS_PROFILES, GPU_MEMORY, WHOLE_GPU
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted


def validate(review: Review, template: Template, found: OwnedFields) -> None:
    """Refuse what would undo the charge, or the scheduling, on the way to the Pods."""
    template.validate(review.settings.quota_resource)
    if (forced := template.forced_scheduler) and any(map(any, found.resources)):
        review.backend.check_scheduler(*forced)


def plan_charge(review: Review, intent: Intent) -> Plan:
    """The template as it should be stored. Nothing is written until the plan is committed."""
    template, requests = intent.template, intent.requests
    if not requests:
        if not intent.record and not intent.das_annotation:
            warn_of_bare_charge(review, intent)
        return plan_uncharge(review, intent)
    if node := template.pod_spec.get("nodeName"):
        cause = f"is {quoted(node)}, so no scheduler sees the Pod, and it takes a scheduler to get a slice cut"
        remedy = "use a nodeSelector on kubernetes.io/hostname instead"
        raise Refused(Reason.OTHER_SCHEDULER, template.path("nodeName"), cause, remedy)

    plan = Plan(intent, review, review.backend)
    plan.charge(_charge(review, intent))
    if (counter := template.gpu_counter) and (request := requests.get(template.containers[0].name)):
        plan.fill(counter[0], counter[1](request.devices))
    for name, request in requests.items():
        if len(request.slices) > 1 and name in intent.in_resources:
            review.warn(f"container {quoted(name)} asks for several profiles; CUDA may see only one of them")
    review.backend.complete(plan, review)
    if warning := template.warning(review.settings.quota_resource):
        review.warn(warning)
    return plan


def _charge(review: Review, intent: Intent) -> int:
    """A template that holds the dearest alternative's GB keeps them: a changed charge would restart its job."""
    requests = intent.requests
    charge = review.backend.pod_charge(requests)
    if intent.record and intent.charged_gb and any(request.is_priced_by_model for request in requests.values()):
        recorded = {name: request.alternatives for name, request in intent.record.containers.items()}
        is_as_recorded = all(recorded.get(name) == request.alternatives for name, request in requests.items())
        if is_as_recorded and intent.total_charged_gb == review.backend.pod_gb(requests):
            return intent.total_charged_gb
    return charge


def plan_uncharge(review: Review, intent: Intent) -> Plan:
    """Take out all that is ours, and hand back any request in the form in which it was made."""
    plan, quota = Plan(intent, review, review.backend), review.settings.quota_resource
    plan.record = None
    if not intent.record and not intent.das_annotation:
        if not intent.in_resources:
            plan.keep()
            return plan
        for wanted, found in zip(plan.resources, intent.found.resources, strict=True):
            for section, found_section in zip(wanted, found, strict=True):  # a charge for no slice is the user's own
                section.update({quota: found_section[quota]} if quota in found_section else {})
    for index, container in enumerate(intent.template.containers):
        if (request := intent.requests.get(container.name)) and request.memory:
            plan.put(index, GPU_MEMORY, request.memory, in_requests=False)
            if request.count > 1 or WHOLE_GPU in intent.found.resources[index][0]:
                plan.put(index, WHOLE_GPU, request.count, in_requests=False)
        elif request:
            for profile, count in request.slices.items():
                plan.put(index, profile.nvidia_resource, count, in_requests=False)
    return plan


def warn_of_bare_charge(review: Review, intent: Intent) -> None:
    if name := next(iter(intent.charged_gb), None):
        review.warn(
            f"container {quoted(name)} holds {intent.charged_gb[name]} of {review.settings.quota_resource} but gets "
            "no GPU; to get one, put a slice such as nvidia.com/mig-1g.10gb: 1 in its limits"
        )


def check_quota_resource(review: Review, template: Template, recorded: SliceRequests) -> None:
    """Refuse a template that was charged under another `quotaResource`, which is known by its amount alone."""
    most = sum(request.gb for request in recorded.values())
    for container in template.containers:
        if request := recorded.get(container.name):
            for name, amount in container.section("limits").items():
                if "/" in name and not is_slice(name) and request.least_gb <= (parse_whole(amount) or 0) <= most:
                    now = f"quotaResource is now {review.settings.quota_resource}"
                    raise settings_changed(container.path("limits", name), f"in {quoted(name)}", now)


def is_unbacked(review: Review, intent: Intent) -> bool:
    """Whether a child has our annotations but no resources behind them.

    KubeRay's clean-up Job copies the head's annotations but not its resources. Spark's webhook adds the resources
    only after our first pass.
    """
    if intent.charged_gb or intent.in_resources:
        return False
    return not any(review.backend.has_claim(intent.template, name, each) for name, each in intent.requests.items())


def drop_unbacked_annotation(review: Review, intent: Intent) -> None:
    """Leave nothing from which a scheduler would cut a slice. The record stays, for a second pass."""
    plan = Plan(intent, review, review.backend)
    plan.keep()
    if intent.record or intent.das_annotation:
        plan.annotations.pop(DAS_PROFILES, None)
    plan.commit()
