"""The DAS back end: name the slices for DAS's scheduler, and send the Pod there."""

from handlers.core.das_annotation import format_das_profiles
from handlers.core.plan import Plan
from handlers.core.refusal import Reason, Refused
from handlers.core.review import Review
from handlers.core.slice_request import pod_slices
from handlers.kube.names import DAS_PROFILES, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quoting import quoted


def finish(plan: Plan, review: Review) -> None:
    das, intent, template = review.settings.das, plan.intent, plan.template
    unqueued = plan.is_pod and not review.managed and not intent.record and bool(intent.in_resources)
    devices = unqueued or (plan.is_pod and das.request_devices)

    if intent.das_annotation and not devices and intent.is_charged("das"):
        plan.keep()  # the DAS webhook's own work
    elif unqueued:
        plan.record = None
    else:
        plan.annotations[DAS_PROFILES] = format_das_profiles(pod_slices(template.containers, intent.requests))
    if devices:
        for index, container in enumerate(template.containers):
            if ask := intent.requests.get(container.name):
                for profile, count in ask.slices.items():
                    plan.put(index, profile.das_resource, count)

    if not plan.fill(SCHEDULER, das.scheduler_name):
        raise Refused(
            Reason.OTHER_SCHEDULER,
            template.field_path(SCHEDULER),
            f"is {quoted(plan.fields[SCHEDULER])}, but only {das.scheduler_name} can place slices",
            "remove it",
        )
    if not plan.fill(RUNTIME_CLASS, das.runtime_class_name):
        plan.warnings.append(
            f"{template.field_path(RUNTIME_CLASS)}: {quoted(plan.fields[RUNTIME_CLASS])} is kept; "
            f"slices may be invisible under any runtime class but {das.runtime_class_name}"
        )
    if template.fallback_lists:
        plan.warnings.append("fallbacks need the DRA back end; only the first choice will be used")
