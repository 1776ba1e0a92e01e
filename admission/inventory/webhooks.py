"""The MutatingWebhookConfigurations of slicetoll, Kueue and DAS, and where they say that each runs."""

from collections.abc import Sequence

from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, items, mapping, text

KUEUE_NAMESPACE = "kueue-system"


class Webhooks:
    """Configurations are known by their webhooks' names, since their own names can be chosen."""

    def __init__(self, configurations: Sequence[Json]) -> None:
        def having(*endings: str) -> list[Json]:
            found = [c for c in configurations if any(w["name"].endswith(endings) for w in items(c, "webhooks"))]
            return sorted(found, key=name_of)

        self.ours = having(".slicetoll.io")
        self.kueues = having("mclusterqueue.kb.io", "mworkload.kb.io")
        self.das = having(".das.redhat.com", ".instaslice.redhat.com")
        self.webhooks: list[Json] = self.ours[-1]["webhooks"] if self.ours else []
        self.service = _service(self.ours)
        """Empty for a server at a URL."""
        self.kueue_service = _service(self.kueues)
        self.kueue_namespace = text(self.kueue_service, "namespace") or KUEUE_NAMESPACE
        self.namespace = text(self.service, "namespace") or self.kueue_namespace


def _service(configurations: list[Json]) -> Json:
    return mapping(configurations[-1]["webhooks"][0], "clientConfig", "service") if configurations else {}
