"""What a template asks for, whichever form it arrives in. `reading` works it out."""

from dataclasses import dataclass

from handlers.core.request.record import Record
from handlers.core.request.resources import is_zero
from handlers.core.settings import Das, Settings
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import OwnedFields, Template
from handlers.gpu.profile import Slices
from handlers.gpu.request import SliceRequests
from handlers.kube.names import NVIDIA_SLICE, RUNTIME_CLASS, SCHEDULER


@dataclass(slots=True)
class Intent:
    template: Template
    found: OwnedFields
    requests: SliceRequests
    in_resources: SliceRequests
    """The requests that containers write in their resources, less any that the record overrules."""
    charged_gb: dict[str, int]
    """The charge that each container arrived with."""
    record: Record | None = None
    das_annotation: Slices | None = None
    """The slices that DAS's annotation lists. It is read only where there is no record."""

    @property
    def total_charged_gb(self) -> int:
        return peak(self.template.containers, self.charged_gb)

    @property
    def under_nvidia_names(self) -> set[str]:
        """The containers that ask under NVIDIA's names alone, which Kueue either counts or will not admit."""
        return {
            container.name
            for container, resources in zip(self.template.containers, self.found.resources, strict=True)
            if container.name in self.in_resources and container.name in self.requests
            if all(name.startswith(NVIDIA_SLICE) or is_zero(resources, name) for name in resources[0] | resources[1])
        }

    @property
    def unpaid(self) -> set[str]:
        """The containers whose request stands where no charge has replaced it. A Pod's devices stand beside one."""
        if self.template.is_pod:
            return self.under_nvidia_names
        return self.in_resources.keys() & self.requests.keys()

    def prior(self, settings: Settings) -> Record:
        """What was written here before. DAS's webhook keeps no record, but always sets both of its fields."""
        if self.record or not self.das_annotation:
            return self.record or Record()
        known = [{SCHEDULER: d.scheduler_name, RUNTIME_CLASS: d.runtime_class_name} for d in (settings.das, Das())]
        return Record(written={k: v for fields in known for k, v in fields.items() if self.found.fields.get(k) == v})
