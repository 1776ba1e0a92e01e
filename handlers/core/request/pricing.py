"""What a Pod's slices cost under one allocator. `Backend` adds how the Pod is given them.

The defaults describe an allocator that holds each container's slices for as long as the Pod lives.
"""

from typing import ClassVar

from handlers.core.template.template import Template
from handlers.gpu.request import Measure, SliceRequest, SliceRequests


class Pricing:
    has_fallbacks: ClassVar[bool] = False
    """Whether it can give a Pod the first that is free of several alternatives."""

    def pod_total(self, requests: SliceRequests, measure: Measure) -> int:
        """The most that the slices of one Pod can count."""
        return sum(request.worst(measure) for request in requests.values())

    def pod_gb(self, requests: SliceRequests) -> int:
        return self.pod_total(requests, lambda profile: profile.gb)

    def pod_charge(self, requests: SliceRequests) -> int:
        """The GB that a template holds. Its Workload adds what a request by memory costs beyond that on its model."""
        gb = self.pod_gb(requests)
        for request in requests.values():
            if request.is_priced_by_model:
                gb -= request.gb - request.least_gb
        return gb

    def has_claim(self, pod: Template, container: str, request: SliceRequest) -> bool:
        """Whether a Pod has traded this container's charge for its claim."""
        return False

    def names_claims(self, template: Template) -> bool:
        """Whether a template or Pod names a claim that we give."""
        return False
