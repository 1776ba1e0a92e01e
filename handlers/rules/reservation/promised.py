"""A waiting job whose slice turns out a little smaller than was known when it was chosen.

An A100's `1g.10gb` has 9.62 GiB with one driver and 9.5 with another. The job's Pods can only ask for the profile that
is recorded, so it would wait for ever. It runs in that slice instead. A claim that checks the memory never gets less.
"""

from dataclasses import replace

from handlers.core.request.catalog import Catalog
from handlers.core.request.models import serving_models
from handlers.core.review.queue import Queue
from handlers.gpu.request import SliceRequest, SliceRequests

_LEAST_PERCENT = 98


def as_promised(
    queue: Queue, catalog: Catalog, requests: SliceRequests, claims: list[SliceRequest]
) -> tuple[SliceRequests, list[SliceRequest]]:
    """The requests as they are, unless only a little less memory lets a model of the queue serve them."""
    asked = [*requests.values(), *claims]
    if not any(request.memory and not request.checks_memory for request in asked):
        return requests, claims
    models = queue.with_a_flavor(catalog.models)
    if serving_models(models, asked) or not serving_models(models, [*map(_lowered, asked)]):
        return requests, claims
    return {name: _lowered(request) for name, request in requests.items()}, [*map(_lowered, claims)]


def _lowered(request: SliceRequest) -> SliceRequest:
    return request if request.checks_memory else replace(request, memory=request.memory * _LEAST_PERCENT // 100)
