"""The cluster that is checked, and where slicetoll is installed in it."""

from dataclasses import dataclass

from admission.cluster.client import Api, path
from admission.doctor.checks.registration import Registration
from admission.doctor.findings import Finding, fault, ok
from admission.documents.kubectl_yaml import Fault
from admission.settings import parse_settings
from handlers import Context, Settings
from handlers.kube.unstructured import Json, dig, items, mapping, text

ADMISSION = "admissionregistration.k8s.io/v1"

_SETTINGS_KEY = "settings.yaml"
_SHIPPED = {"configMap": "slicetoll-settings", "secret": "slicetoll-tls"}


@dataclass(frozen=True, slots=True)
class Target:
    api: Api
    context: Context
    namespace: str
    """For dry runs."""

    @property
    def settings(self) -> Settings:
        return self.context.settings


async def read_registration(api: Api) -> Registration:
    return Registration([each async for each in api.list(path(ADMISSION, "mutatingwebhookconfigurations"))])


async def mounted(api: Api, found: Registration, source: str) -> str:
    """The name of the server's "configMap" or "secret".

    `make install` names the ConfigMap after its content, and a failed upgrade leaves a newer one behind. So
    this asks the Deployment behind the Service, and falls back on the name that config/ gives.
    """
    service = found.service and await api.get(path("v1", "services", found.namespace, found.service["name"]))
    if selector := mapping(service, "spec", "selector"):
        async for deployment in api.list(path("apps/v1", "deployments", found.namespace)):
            pod = mapping(deployment, "spec", "template")
            if selector.items() <= mapping(pod, "metadata", "labels").items():
                for name in _mounts(mapping(pod, "spec"), source):
                    return name
    return _SHIPPED[source]


async def installed_settings(api: Api) -> tuple[Settings, Finding]:
    found = await read_registration(api)
    name = await mounted(api, found, "configMap")
    where = f"ConfigMap {found.namespace}/{name}"
    config_map = await api.get(path("v1", "configmaps", found.namespace, name))
    if (content := dig(config_map, "data", _SETTINGS_KEY)) is None:
        return Settings(), ok(f"the defaults: there is no --config, and no {where} with a {_SETTINGS_KEY}")
    try:
        return parse_settings(content), ok(f"from {where}")
    except Fault as error:
        return Settings(), fault(
            f"going by the defaults, since {where} cannot be used: {_SETTINGS_KEY}:{error}",
            "mend the settings, try them with `slicetoll serve --check --config FILE`, and install again",
        )


def _mounts(pod: Json, source: str) -> list[str]:
    """Of our container alone: Kueue's has a ConfigMap and Secrets of its own."""
    ours = [container for container in items(pod, "containers") if "serve" in items(container, "args")]
    used = {mount["name"] for container in ours for mount in items(container, "volumeMounts")}
    return [
        name
        for volume in items(pod, "volumes")
        if volume["name"] in used
        for part in (volume, *items(volume, "projected", "sources"))
        if (name := text(part, source, "name") or text(part, source, "secretName"))
    ]
