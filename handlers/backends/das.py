"""The DAS back end: name the slices for DAS's scheduler, send the Pod there, and ask its device plugin for them.

DAS's scheduler sets a slice aside for each that a Pod's annotation lists or, without one, that its resources name.
Its device plugin cuts one only for a container that requests `mig.das.com/<profile>`, and each such container uses up
one that was set aside. So an init container's slices are never handed on.
"""

from typing import Any

from handlers.core.refusal import Reason, Refused, settings_changed
from handlers.core.request.das_annotation import format_das_profiles
from handlers.core.request.intent import Intent
from handlers.core.review.backend import Backend, RequiredClass
from handlers.core.review.charging import is_charged
from handlers.core.review.plan import Plan
from handlers.core.review.subject import Subject
from handlers.core.template.arithmetic import peak_slices, summed_slices
from handlers.gpu.profile import total_gb
from handlers.gpu.request import Measure, SliceRequests
from handlers.kube.names import DAS_PROFILES, DAS_SLICE, DEFAULT_SCHEDULER, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quoting import quoted


class Das(Backend):
    device_prefix = DAS_SLICE
    pod_settings = ("das.schedulerName", "das.runtimeClassName")

    @property
    def required_class(self) -> RequiredClass | None:
        name = self.settings.das.runtime_class_name
        required = RequiredClass("node.k8s.io/v1", "RuntimeClass", name, "GPU Operator", "das.runtimeClassName")
        return required if name else None

    def pod_total(self, requests: SliceRequests, measure: Measure) -> int:
        """DAS has no fallbacks, so only first choices count."""
        return sum([measure(profile) * count for profile, count in summed_slices(requests).items()])

    def pod_gb(self, requests: SliceRequests) -> int:
        return total_gb(summed_slices(requests))

    def least_gb(self, intent: Intent) -> int:
        """DAS's webhook, and slicetoll 0.1.0, took an init container to hand its slices on."""
        return total_gb(intent.das_annotation or peak_slices(intent.template.containers, intent.requests))

    def unpaid_gb(self, subject: Subject, intent: Intent) -> int:
        if _is_das_arithmetic(intent):
            return 0
        if intent.in_resources:  # Kueue is told to ignore the devices
            return super().unpaid_gb(subject, intent)
        unseen = {name: request for name, request in intent.requests.items() if name not in intent.in_resources}
        return total_gb(peak_slices(intent.template.containers, unseen))

    def check_stored(self, intent: Intent) -> None:
        if intent.record and any(request.fallbacks for request in intent.record.containers.values()):
            raise settings_changed(intent.template.cursor.path("spec"), "for the DRA back end", "backend is now das")

    def can_replace(self, field: str, value: Any) -> bool:
        if field == SCHEDULER and (value == DEFAULT_SCHEDULER or value in self.settings.das.replace_schedulers):
            return True
        return (field, value) == (RUNTIME_CLASS, "nvidia") or super().can_replace(field, value)

    def check_scheduler(self, scheduler: Any, path: str) -> None:
        wanted = self.settings.das.scheduler_name
        if scheduler != wanted and not self.can_replace(SCHEDULER, scheduler):
            cause = f"is {quoted(scheduler)}, but only {wanted} can place slices"
            remedy = "remove it, or have an administrator list it in the setting das.replaceSchedulers"
            raise Refused(Reason.OTHER_SCHEDULER, path, cause, remedy)

    def reads_zero_as_one(self, scheduler: Any) -> bool:
        return bool(scheduler == self.settings.das.scheduler_name)

    def complete(self, plan: Plan, subject: Subject) -> None:
        das, intent, template = self.settings.das, plan.intent, plan.template
        if plan.is_pod:
            is_unqueued = not subject.managed and _names_slices(intent)
            self._request_devices(plan, keeps_record=not is_unqueued or bool(intent.record))
        elif self._is_das_webhooks_work(intent):
            plan.keep()
        else:
            plan.annotations[DAS_PROFILES] = format_das_profiles(summed_slices(intent.requests))

        if not plan.fill(SCHEDULER, das.scheduler_name):
            self.check_scheduler(plan.fields[SCHEDULER], template.field_path(SCHEDULER))
        if das.runtime_class_name and not plan.fill(RUNTIME_CLASS, das.runtime_class_name):
            subject.warn(
                f"{template.field_path(RUNTIME_CLASS)}: {quoted(intent.found.fields[RUNTIME_CLASS])} is kept; "
                f"slices may be invisible under any runtime class but {das.runtime_class_name}"
            )
        if template.fallback_lists:
            subject.warn("fallbacks need the DRA back end; only the first choice will be used")

    def _request_devices(self, plan: Plan, keeps_record: bool) -> None:
        requests = plan.intent.requests
        slices = summed_slices(requests)
        for index, container in enumerate(plan.template.containers):
            if request := requests.get(container.name):
                for profile, count in request.slices.items():
                    plan.put(index, profile.das_resource, count)
        # The devices say all there is to say, but for the memory that they were chosen for.
        if not keeps_record and not any(request.memory for request in requests.values()):
            plan.record = None
        # DAS's scheduler reads `1g.10gb-plus-me` in a resource as the plain profile.
        if plan.record or any(profile.has_suffix for profile in slices):
            plan.annotations[DAS_PROFILES] = format_das_profiles(slices)

    def _is_das_webhooks_work(self, intent: Intent) -> bool:
        quota = self.settings.quota_resource
        if not intent.das_annotation or any(
            name != quota for pair in intent.found.resources for s in pair for name in s
        ):
            return False
        return is_charged(intent, self, by_todays_price=True)


def _names_slices(intent: Intent) -> bool:
    """Whether a Pod asks in its own resources, and not through the record of a charged template."""
    if not intent.record:
        return bool(intent.in_resources)
    return any(name.startswith(DAS_SLICE) for limits, _ in intent.found.resources for name in limits)


def _is_das_arithmetic(intent: Intent) -> bool:
    """The DAS webhook lists an init container's slices beside the others', but charges only the larger."""
    annotated = intent.das_annotation if intent.das_annotation and not intent.in_resources else {}
    amounts = [profile.gb * count for profile, count in annotated.items()]
    if not amounts:
        return False
    return max(amounts) <= intent.total_charged_gb and sum(amounts) <= sum(intent.charged_gb.values())
