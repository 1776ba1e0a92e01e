"""All that a decision depends on, other than the object."""

from dataclasses import dataclass

from handlers.core.facts import Facts
from handlers.core.request.catalog import Catalog
from handlers.core.review.backend import Backend
from handlers.core.template.kind import Registry


@dataclass(eq=False)
class BaseContext(Catalog):
    """handlers.Context fills this in: the core cannot import the kinds or the back ends."""

    backend: Backend
    kinds: Registry
    facts: Facts | None
