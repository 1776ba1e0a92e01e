"""What is installed: the settings and Kueue's Configuration, which the other checks go by, and the controller."""

from collections.abc import AsyncIterator
from contextlib import suppress

from msgspec.structs import replace

from admission.cluster.client import ApiError
from admission.cluster.reader import Reader
from admission.desired.found import backend_for
from admission.diagnosis.findings import Finding, fault, ok, unchecked, warning
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import NODES, WEBHOOK_CONFIGURATIONS
from admission.inventory.webhooks import Webhooks
from admission.observe.installed import DEPLOYMENTS, effective_settings, installed_kueue, installed_settings
from admission.settings import NO_FILE, SettingsFile
from handlers import Settings
from handlers.core.settings import AUTO
from handlers.kube.objects import name_of
from handlers.kube.unstructured import dig

_CONTROLLER = "slicetoll-controller"
_WITHOUT_IT = "what Kueue manages and counts is not checked"


async def settings(reader: Reader, given: SettingsFile | None) -> tuple[Settings, Finding]:
    file, origin = (given, ok("from --config")) if given else await _installed_file(reader)
    with suppress(ApiError):  # the check `registration` needs the same rights, and says what is lacking
        return await _before_install(reader, await effective_settings(reader, file)), origin
    return file.settings, origin


async def _before_install(reader: Reader, settings: Settings) -> Settings:
    """With no server registered, the cluster is checked for the back end that the controller would find."""
    if settings.backend == AUTO and not Webhooks(await reader.list(WEBHOOK_CONFIGURATIONS)).ours:
        with suppress(ApiError):  # the check `nodes` says what is lacking
            return replace(settings, backend=backend_for(map(NODES.digest, await reader.list(NODES))))
    return settings


async def _installed_file(reader: Reader) -> tuple[SettingsFile, Finding]:
    try:
        found = await installed_settings(reader)
    except ApiError as error:
        return NO_FILE, unchecked(f"going by the defaults: {error}", "name the settings with --config")
    remedy = "mend the settings, try them with `slicetoll serve --check --config FILE`, and install again"
    return found.file or NO_FILE, fault(found.source, remedy) if found.is_broken else ok(found.source)


async def kueue(reader: Reader) -> tuple[KueueConfig | None, Finding]:
    try:
        found = await installed_kueue(reader)
    except ApiError as error:
        return None, unchecked(f"{_WITHOUT_IT}: {error}", "use an account that can read Kueue's ConfigMap")
    where, config = found.where, found.config
    if found.fault:
        return None, fault(f"{where} is not YAML: {found.fault}", "mend it, or Kueue will not start again")
    if found.is_absent:
        return None, fault("Kueue is not installed, so no job is queued", "install Kueue")
    if not config:
        summary = f"{_WITHOUT_IT}: there is no {where} with a Configuration"
        return None, unchecked(summary, f"keep a copy of the file that Kueue runs with in {where}")
    if config.by_operator and found.hosts_slicetoll:
        return config, fault(
            "OpenShift's Kueue operator runs Kueue, and removes any sidecar from its Deployment",
            "install slicetoll with its Helm chart, not with `make install`, and give it these values:",
            snippet={"kueueNamespace": config.namespace},
        )
    writer = ", which OpenShift's Kueue operator writes" if config.by_operator else ""
    return config, ok(f"from {where}{writer}")


async def controller(snapshot: Snapshot, reader: Reader, _namespace: str) -> AsyncIterator[Finding]:
    if not snapshot.webhooks.service:
        return  # a server at a URL is run by hand
    namespace = snapshot.webhooks.namespace
    found = [each for each in await reader.list(DEPLOYMENTS, namespace) if name_of(each) == _CONTROLLER]
    if any(dig(each, "status", "availableReplicas") for each in found):
        yield ok(f"Deployment {namespace}/{_CONTROLLER} runs")
    else:
        yield warning(
            f"Deployment {namespace}/{_CONTROLLER} does not run, so nothing follows changes to the cluster",
            f"see: kubectl -n {namespace} describe deployment {_CONTROLLER}" if found else "install slicetoll again",
        )
