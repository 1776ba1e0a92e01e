"""All that a decision depends on, other than the object."""

from dataclasses import dataclass, field
from typing import Any

from handlers.core.facts import Facts
from handlers.core.request.catalog import Catalog
from handlers.core.review.backend import Backend
from handlers.core.template.kind import Registry
from handlers.kube.unstructured import Json


@dataclass(eq=False)
class BaseContext(Catalog):
    """handlers.Context fills this in: the core cannot import the kinds or the back ends."""

    backend: Backend
    kinds: Registry
    facts: Facts | None
    priced_templates: dict[str, tuple[Json, Any]] = field(default_factory=dict, init=False)
    """By name, the content of each claim template of ours that has been read, and what it asks for."""
