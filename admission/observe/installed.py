"""Where slicetoll and Kueue are installed in a cluster, and the configuration that each one mounts."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from admission.cluster.reader import Reader
from admission.documents.kubectl_yaml import Fault
from admission.inventory.found import effective
from admission.inventory.kueue_config import KueueConfig, parse_configuration
from admission.inventory.sources import PODS, WEBHOOK_CONFIGURATIONS, manifests
from admission.inventory.webhooks import Webhooks
from admission.observe.found import read_found
from admission.settings import SettingsFile, parse_settings_file
from handlers import Settings
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

CONFIG_MAPS = manifests("ConfigMap", "", ("v1",), "configmaps")
DEPLOYMENTS = manifests("Deployment", "apps", ("v1",), "deployments")
_SERVICES = manifests("Service", "", ("v1",), "services")
_SETTINGS_KEY = "settings.yaml"
_SHIPPED = {"configMap": "slicetoll-settings", "secret": "slicetoll-tls"}
_KUEUE_DEPLOYMENT, _KUEUE_CONFIG_MAP = "kueue-controller-manager", "kueue-manager-config"
_OPENSHIFT_NAMESPACE = "openshift-kueue-operator"


@dataclass(frozen=True, slots=True)
class InstalledSettings:
    file: SettingsFile | None
    """None if there are none, or they cannot be used."""
    source: str
    """Where they come from, or why the defaults stand in."""
    is_broken: bool = False


@dataclass(frozen=True, slots=True)
class InstalledKueue:
    where: str
    """The ConfigMap that should hold its Configuration."""
    config: KueueConfig | None = None
    fault: Fault | None = None
    is_absent: bool = False
    hosts_slicetoll: bool = False
    """Whether slicetoll runs in Kueue's Deployment, or is not installed yet."""
    edited: str = ""
    """When the ConfigMap was last written."""
    pod_labels: Json = field(default_factory=dict)


async def mounted(reader: Reader, found: Webhooks, source: str) -> str:
    """The name of the server's "configMap" or "secret".

    `make install` names the ConfigMap after its content, and a failed upgrade leaves a newer one behind. So
    this asks the Deployment behind the Service, and falls back on the name that config/ gives.
    """
    pod = _pod_spec(await _behind(reader, found.service))
    ours = [container for container in items(pod, "containers") if "serve" in items(container, "args")]
    mounts = [mount for container in ours for mount in items(container, "volumeMounts")]
    return _source_name(pod, mounts, source) or _SHIPPED[source]


async def installed_settings(reader: Reader) -> InstalledSettings:
    found = Webhooks(await reader.list(WEBHOOK_CONFIGURATIONS))
    name = await mounted(reader, found, "configMap")
    where = f"ConfigMap {found.namespace}/{name}"
    config_map = await reader.get(CONFIG_MAPS, name, found.namespace)
    if (content := dig(config_map, "data", _SETTINGS_KEY)) is None:
        return InstalledSettings(None, f"the defaults: there is no {where} with a {_SETTINGS_KEY}")
    try:
        return InstalledSettings(parse_settings_file(content), f"from {where}")
    except Fault as error:
        cause = f"going by the defaults, since {where} cannot be used: {_SETTINGS_KEY}:{error}"
        return InstalledSettings(None, cause, is_broken=True)


async def effective_settings(reader: Reader, file: SettingsFile) -> Settings:
    """The settings that the installed server would have with this file. Raises ApiError."""
    namespace = Webhooks(await reader.list(WEBHOOK_CONFIGURATIONS)).namespace
    return effective(file, await read_found(reader, namespace))


async def installed_kueue(reader: Reader) -> InstalledKueue:
    found = Webhooks(await reader.list(WEBHOOK_CONFIGURATIONS))
    namespace = found.kueue_namespace
    named = (each for each in await reader.list(DEPLOYMENTS, namespace) if name_of(each) == _KUEUE_DEPLOYMENT)
    deployment = await _behind(reader, found.kueue_service) or next(named, {})
    name, arguments, image = _kueues_config_map(_pod_spec(deployment))
    where = f"ConfigMap {namespace}/{name}"
    config_map = await reader.get(CONFIG_MAPS, name, namespace)
    files = mapping(config_map, "data")
    try:
        data = next(filter(None, map(parse_configuration, files.values())), None)
    except Fault as error:
        return InstalledKueue(where, fault=error)
    if data is None:
        return InstalledKueue(where, is_absent=not found.kueues and not deployment)
    owners = (text(owner, "apiVersion") for owner in items(deployment, "metadata", "ownerReferences"))
    by_operator = namespace == _OPENSHIFT_NAMESPACE or any(".openshift.io/" in owner for owner in owners)
    config = KueueConfig(data, namespace, name, arguments, image, by_operator)
    hosts_slicetoll = not found.ours or await _behind(reader, found.service) == deployment
    edited = max((text(each, "time") for each in items(config_map, "metadata", "managedFields")), default="")
    pod_labels = mapping(deployment, "spec", "selector", "matchLabels")
    return InstalledKueue(where, config, hosts_slicetoll=hosts_slicetoll, edited=edited, pod_labels=pod_labels)


async def awaits_restart(reader: Reader, kueue: InstalledKueue) -> bool:
    """Whether every Pod of Kueue is older than its Configuration, which it reads only when it starts."""
    if not kueue.config or not kueue.pod_labels:
        return False
    selector = ",".join(f"{key}={value}" for key, value in kueue.pod_labels.items())
    pods = await reader.list(PODS, kueue.config.namespace, labelSelector=selector)
    containers = [each for pod in pods for each in items(pod, "status", "containerStatuses")]
    starts = [text(pod, "metadata", "creationTimestamp") for pod in pods]
    starts += [text(each, "state", "running", "startedAt") for each in containers if each["name"] != "slicetoll"]
    return bool(starts) and max(starts) < kueue.edited  # all are in UTC, to the second


async def _behind(reader: Reader, service: Json) -> Json | None:
    """The Deployment whose Pods a webhook's Service selects."""
    namespace = text(service, "namespace")
    if selector := mapping(await reader.get(_SERVICES, text(service, "name"), namespace), "spec", "selector"):
        for deployment in await reader.list(DEPLOYMENTS, namespace):
            if selector.items() <= mapping(deployment, "spec", "template", "metadata", "labels").items():
                return deployment
    return None


def _kueues_config_map(pod: Json) -> tuple[str, list[str], str]:
    """The name of the ConfigMap that holds the file in Kueue's `--config`, and Kueue's arguments and image."""
    for container in items(pod, "containers"):
        arguments = [*items(container, "command"), *items(container, "args")]
        words = [word for argument in arguments for word in argument.split("=", 1)]
        if "--config" in words[:-1] and "serve" not in words:  # our sidecar has that flag too
            file = PurePosixPath("/", words[words.index("--config") + 1])
            mounts = [mount for mount in items(container, "volumeMounts") if file.is_relative_to(mount["mountPath"])]
            return _source_name(pod, mounts, "configMap") or _KUEUE_CONFIG_MAP, arguments, text(container, "image")
    return _KUEUE_CONFIG_MAP, [], ""


def _pod_spec(deployment: Json | None) -> Json:
    return mapping(deployment, "spec", "template", "spec")


def _source_name(pod: Json, mounts: list[Json], source: str) -> str:
    used = {mount["name"] for mount in mounts}
    volumes = [volume for volume in items(pod, "volumes") if volume["name"] in used]
    parts = (part for volume in volumes for part in (volume, *items(volume, "projected", "sources")))
    return next(filter(None, (text(part, source, "name") or text(part, source, "secretName") for part in parts)), "")
