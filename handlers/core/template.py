"""One view of everything that becomes a Pod, and of the parts of it that slicetoll owns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from handlers.core.fallback_lists import FallbackLists, find_lists
from handlers.core.settings import Settings
from handlers.gpu.profile import is_slice
from handlers.kube.names import DAS_PROFILES, DAS_SLICE, NVIDIA_SLICE, RECORD
from handlers.kube.patch import Node
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.unstructured import Json, Keys, follow, mapping, text

MAIN, INIT, SIDECAR = "main", "init", "sidecar"
OWNED_ANNOTATIONS = (RECORD, DAS_PROFILES)

Resources = tuple[Json, Json]
"""Limits, then requests."""


@dataclass(slots=True)
class OwnedFields:
    """The parts of a template that slicetoll owns: as they were found, or as they should be."""

    resources: list[Resources]
    """For each container, its slices and its charge."""
    annotations: Json
    fields: Json
    """By the names in the template's layout; None where a field is absent."""
    carried: str | None = None
    """The record again, for a kind whose annotations do not reach its Pods."""


def owned(resources: Any, quota: str) -> Json:
    """The slices and the charge in a resource list."""
    found = {}
    if isinstance(resources, dict):
        for name, amount in resources.items():
            if name == quota or ("mig" in name and (is_slice(name) or _free_slice(name, amount))):
                found[name] = amount
    return found


def _free_slice(name: str, amount: Any) -> bool:
    """DAS's scheduler finds its prefixes anywhere in a name, and reads a count of 0 as 1."""
    return (NVIDIA_SLICE in name or DAS_SLICE in name) and parse_quantity(amount) == 0


class Container:
    __slots__ = ("name", "node", "role")

    resources = "resources"
    one_resource = False
    """Whether there is room for only one resource."""
    can_pay = True
    """False where that room is taken."""

    def __init__(self, node: Node, name: str, role: str = MAIN) -> None:
        self.node, self.name, self.role = node, name, role

    def read(self, quota: str) -> Resources:
        resources = self.node.data.get(self.resources)
        if not isinstance(resources, dict):
            return {}, {}
        return owned(resources.get("limits"), quota), owned(resources.get("requests"), quota)

    def write(self, wanted: Resources, found: Resources) -> None:
        self.node.update((self.resources, "limits"), wanted[0], found[0])
        self.node.update((self.resources, "requests"), wanted[1], found[1])

    def path(self, *keys: str) -> str:
        return self.node.path(self.resources, *keys)


def containers_in(holder: Node, main: str = "containers") -> list[Container]:
    found = []
    for node in holder.each(main):
        found.append(Container(node, text(node.data, "name")))
    for node in holder.each("initContainers"):
        role = SIDECAR if node.data.get("restartPolicy") == "Always" else INIT
        found.append(Container(node, text(node.data, "name"), role))
    return found


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a template's parts are, from the map that describes its pod set."""

    name: Callable[[Node], str]
    count: Callable[[Json], int | None]
    """None where the count is malformed, or is not in the object."""
    metadata: Keys
    """The map that holds the Pods' labels and annotations."""
    spec: Keys
    shape: tuple[Keys, ...]
    """What Kueue compares to tell whether a running job has changed."""
    fields: Mapping[str, Keys]
    """The plain fields that a rule may fill in."""


class Template:
    """A Pod, a pod template, or the fields from which an operator builds one."""

    __slots__ = ("annotations", "containers", "inherited", "layout", "node", "prefix", "workload")

    def __init__(self, node: Node, layout: Layout, containers: list[Container], workload: Node) -> None:
        self.node, self.layout, self.containers = node, layout, containers
        self.annotations = mapping(node.data, *layout.metadata, "annotations")
        self.workload = workload
        self.inherited: FallbackLists | None = None
        """The lists of the nearest workload around the template that has any."""
        self.prefix = ""

    @property
    def name(self) -> str:
        return self.prefix + self.layout.name(self.node)

    @property
    def count(self) -> int | None:
        return self.layout.count(self.node.data)

    @property
    def fallback_lists(self) -> FallbackLists | None:
        """The template's own lists hide its workload's."""
        return (find_lists(self.node, self.layout.metadata) if self.annotations else None) or self.inherited

    @property
    def gpu_counter(self) -> tuple[str, type[str | int]] | None:
        """The field, and its type, that tells the framework how many GPUs the first container has."""
        return None

    @property
    def floor(self) -> int:
        """How many Pods the operator runs however low the count is."""
        return 0

    def holds(self, quota: str) -> dict[str, int | None]:
        """The charge of each container that has one, or that names a slice."""
        return {
            container.name: parse_whole((limits | requests).get(quota))
            for container in self.containers
            for limits, requests in [container.read(quota)]
            if limits or requests
        }

    def validate(self, found: OwnedFields, settings: Settings) -> None:
        """Refuse what would undo the charge, or the scheduling, on the way to the Pods."""

    def warning(self, quota: str) -> str | None:
        """A warning about what the charge does to this framework."""
        return None

    def field_path(self, name: str) -> str:
        return self.node.path(*self.layout.fields[name])

    def annotation_path(self, name: str) -> str:
        return self.node.path(*self.layout.metadata, "annotations", name)

    def read(self, quota: str) -> OwnedFields:
        # Loops, since each comprehension costs a call, and every template of every review comes this way.
        resources, annotations, fields = [], {}, {}
        for container in self.containers:
            resources.append(container.read(quota))
        for name in OWNED_ANNOTATIONS:
            if name in self.annotations:
                annotations[name] = self.annotations[name]
        for name, keys in self.layout.fields.items():
            fields[name] = follow(self.node.data, keys)
        return OwnedFields(resources, annotations, fields)

    def write(self, wanted: OwnedFields, found: OwnedFields) -> None:
        """Record the fewest operations that turn `found` into `wanted`."""
        for container, new, old in zip(self.containers, wanted.resources, found.resources, strict=True):
            if new != old:
                container.write(new, old)
        if wanted.annotations != found.annotations:
            keys = (*self.layout.metadata, "annotations")
            self.node.update(keys, wanted.annotations, found.annotations)
            self.annotations = mapping(self.node.data, *keys)
        for name, value in wanted.fields.items():
            if value != found.fields[name]:
                self.node.set(self.layout.fields[name], value)


def by_name(templates: list[Template]) -> dict[str, Template]:
    """Templates keyed for comparing two versions of an object. A repeated name gets a number."""
    named: dict[str, Template] = {}
    for index, template in enumerate(templates):
        name = template.name
        named[f"{name}#{index}" if name in named else name] = template
    return named
