"""The settings and Kueue's Configuration that the other checks go by, each with a finding on where it came from."""

from admission.cluster.client import ApiError
from admission.cluster.reader import Reader
from admission.doctor.findings import Finding, fault, ok, unchecked
from admission.installation import installed_kueue, installed_settings
from admission.inventory.kueue_config import KueueConfig
from handlers import Settings

_WITHOUT_IT = "what Kueue manages and counts is not checked"


async def settings(reader: Reader) -> tuple[Settings, Finding]:
    try:
        found = await installed_settings(reader)
    except ApiError as error:
        return Settings(), unchecked(f"going by the defaults: {error}", "name the settings with --config")
    remedy = "mend the settings, try them with `slicetoll serve --check --config FILE`, and install again"
    return found.settings or Settings(), fault(found.source, remedy) if found.is_broken else ok(found.source)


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
            "install slicetoll with the chart in config/chart, not with `make install`, and give it these values:",
            snippet={"kueueNamespace": config.namespace},
        )
    return config, ok(f"from {where}" + ", which OpenShift's Kueue operator writes" * config.by_operator)
