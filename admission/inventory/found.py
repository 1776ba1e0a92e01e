"""What the controller has found out in place of the settings that are left out, and the settings that result.

The install makes the ConfigMap `slicetoll-found` with no data, and the controller fills it. The server, the controller
and the commands all go by `effective`. It is a stored format.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from admission.inventory.records import Record, read_record
from admission.inventory.webhooks import Webhooks
from admission.settings import NO_FILE, SettingsFile
from handlers import Context, Settings, SettingsError
from handlers.backends import BACKENDS
from handlers.core.settings import AUTO, LabelSelector
from handlers.kube.unstructured import Json, items, text

FOUND, FOUND_KEY = "slicetoll-found", "found.json"


class Found(Record, frozen=True):
    backend: str = AUTO
    is_provisional: bool = False
    """The cluster has had no allocator yet, so the first to come decides."""
    manage_jobs_without_queue_name: bool | None = None
    """None until Kueue's Configuration has been read."""
    managed_namespace_selector: LabelSelector | None = None


def effective(file: SettingsFile, found: Found) -> Settings:
    """What the file gives holds. `backend` stays `auto` while nothing is found."""
    settings = file.settings
    if settings.backend == AUTO:
        settings = replace(settings, backend=found.backend)
    if file.given.get("manageJobsWithoutQueueName") is None:
        settings = replace(settings, manage_jobs_without_queue_name=bool(found.manage_jobs_without_queue_name))
    if file.given.get("managedNamespaceSelector") is None:
        settings = replace(settings, managed_namespace_selector=found.managed_namespace_selector or LabelSelector())
    return settings


def is_usable(found: Found) -> bool:
    try:
        Context(effective(NO_FILE, found))
    except SettingsError:
        return False
    return True


def parse_found(config_map: Json | None) -> Found:
    """An empty one if what is stored cannot be used. The controller then writes it anew."""
    found = read_record(text(config_map, "data", FOUND_KEY), Found)
    return found if found and is_usable(found) else Found()


def registered_backend(configurations: Iterable[Json], namespace: str) -> str:
    """The back end for which the server in `namespace` is registered, by any release; `auto` if it is not.

    Only a back end with claims makes something when it reviews a Pod.
    """
    for configuration in reversed(Webhooks([*configurations]).ours):
        webhooks = items(configuration, "webhooks")
        if text(webhooks[0], "clientConfig", "service", "namespace") == namespace:
            for_pods = (each for each in webhooks if each["name"].startswith("pods."))
            uses_claims = any(each["sideEffects"] != "None" for each in for_pods)
            return next(name for name, backend in BACKENDS.items() if backend.uses_claims == uses_claims)
    return AUTO
