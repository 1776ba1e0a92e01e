"""Whether a template or a Pod would be given a slice, in any form."""

from handlers.core.refusal import Refused
from handlers.core.request.catalog import Catalog
from handlers.core.request.precedence import OWN_POD
from handlers.core.request.reading import read_intent
from handlers.core.template.template import Template


def holds_slices(template: Template, catalog: Catalog) -> bool:
    """A request that cannot be read counts. A record with no charge, annotation or claim behind it does not."""
    if catalog.backend.names_claims(template):
        return True
    try:
        intent = read_intent(template, catalog, OWN_POD)
    except Refused:
        return True
    return bool(intent.requests and (intent.in_resources or intent.charged_gb or intent.das_annotation))
