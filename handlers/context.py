"""Settings, checked and turned into the kinds, the back end and the GPU models that they name."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

from msgspec.structs import replace

from handlers.backends import ASSUMED, BACKENDS
from handlers.core import facts as sources
from handlers.core.facts import Facts, Source
from handlers.core.found_cards import Models
from handlers.core.review.context import BaseContext
from handlers.core.settings import AUTO, Settings, SettingsError, SettingsKey
from handlers.gpu.cards import CARDS, GIB, Card
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import Profile, is_slice, parse_profile
from handlers.kinds import registry
from handlers.kube.names import GPU_MEMORY, WHOLE_GPU
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted


class Context(BaseContext):
    """Reusable between decisions. Without facts, rules that need them do nothing.

    Raises SettingsError for settings that cannot work.
    """

    def __init__(self, settings: Settings | None = None, facts: Facts | None = None) -> None:
        settings = settings or Settings()
        if settings.backend == AUTO:
            settings = replace(settings, backend=ASSUMED)
        _check(settings)
        allowed = (_profile(name, ("allowedProfiles", index)) for index, name in enumerate(settings.allowed_profiles))
        models = {name: _card(card, ("gpus", "models", name)) for name, card in settings.gpus.models.items()}
        backend = BACKENDS[settings.backend](settings)
        kinds = registry(settings, backend.uses_claims)
        super().__init__(settings, backend, models, frozenset(allowed), kinds, facts)

    def finding(self, find_models: Callable[[], Models]) -> "Context":
        """The same, with the GPU models of a cluster beside those of the settings. They are asked for once."""
        context = Context(self.settings, self.facts)
        context.find_models = find_models
        return context

    @property
    def watched(self) -> dict[Source[Any], str]:
        """The sources that ordinary reviews need, each with the label selector of its watch."""
        settings = self.settings
        needed: dict[Source[Any], object] = {
            sources.LOCAL_QUEUE: True,
            sources.CLUSTER_QUEUE: True,
            sources.RUNTIME_CLASS: True,
            sources.ADMISSION_CHECK: True,
            sources.NAMESPACE: settings.managed_namespace_selector.reads_labels,
            sources.RESOURCE_FLAVOR: True,
        }
        return {source: "" for source, is_needed in needed.items() if is_needed} | dict(self.backend.watched)


def _check(settings: Settings) -> None:
    if settings.backend not in BACKENDS:
        raise SettingsError(("backend",), f"expected {AUTO}, {' or '.join(BACKENDS)}, not {quoted(settings.backend)}")
    if is_slice(settings.quota_resource):
        raise SettingsError(("quotaResource",), "names a slice; it must be a resource of its own")
    if settings.quota_resource in (GPU_MEMORY, WHOLE_GPU, *COMPUTE_RESOURCES):
        raise SettingsError(("quotaResource",), "has another meaning already; it must be a resource of its own")
    if not settings.das.request_devices:
        cause = "false is no longer supported, since DAS would cut no slice for queued Pods; remove this key"
        raise SettingsError(("das", "requestDevices"), cause)
    for index, requirement in enumerate(settings.managed_namespace_selector.match_expressions):
        if bool(requirement.values) != (requirement.operator in ("In", "NotIn")):
            key = ("managedNamespaceSelector", "matchExpressions", index, "values")
            raise SettingsError(
                key, f"{requirement.operator} takes {'no' if requirement.values else 'one or more'} values"
            )


def _profile(name: str, key: SettingsKey) -> Profile:
    if not (profile := parse_profile(name)):
        raise SettingsError(key, f"{quoted(name)} is not a profile like 1g.10gb")
    return profile


def _card(given: str | Mapping[str, str | None], key: SettingsKey) -> Card:
    if isinstance(given, str):
        if given not in CARDS:
            remedy = f"use one of {', '.join(CARDS)}, or give a table such as {{1g.10gb: 9.5Gi, 7g.80gb: 79Gi}}"
            raise SettingsError(key, f"{quoted(given)} is not a built-in card; {remedy}")
        return CARDS[given]
    if not given:
        raise SettingsError(key, "lists no profile; give each with its usable memory, such as {1g.10gb: 9.5Gi}")
    profiles: dict[Profile, int | None] = {}
    for name, size in given.items():
        profile, usable = _profile(name, (*key, name)), parse_quantity(size)
        if size is not None and (usable is None or not GIB <= usable <= (profile.gb + 1) * GIB):
            cause = (
                f"{quoted(size)} cannot be its usable memory; write it like {profile.gb - 0.5}Gi, or null if unknown"
            )
            raise SettingsError((*key, name), cause)
        profiles[profile] = None if usable is None else ceil(usable)
    return Card(profiles)
