"""One view of everything that becomes a Pod, and of the parts of it that slicetoll owns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from handlers.core.template.fallback_lists import FallbackLists, find_lists
from handlers.gpu.profile import is_slice
from handlers.kube.names import (
    DAS_PROFILES,
    DAS_SLICE,
    DEVICE_CLASS_RESOURCE,
    GPU_MEMORY,
    NVIDIA_SLICE,
    OUR_DOMAIN,
    POD_SET,
    QUEUE,
    RECORD,
    RECORD_ENV,
    WHOLE_GPU,
)
from handlers.kube.patch import Cursor
from handlers.kube.quantity import parse_quantity, parse_whole
from handlers.kube.unstructured import Json, Keys, dig, follow, items, mapping, text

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
    """The record again, in a container's environment, where the annotation would not reach the Pods or Kueue."""


def owned(resources: Any, quota: str) -> Json:
    """The slices and the charge in a resource list."""
    found = {}
    if isinstance(resources, dict):
        for name, amount in resources.items():
            if name in (quota, GPU_MEMORY) or ("mig" in name and (is_slice(name) or _free_slice(name, amount))):
                found[name] = amount
    return found


def _free_slice(name: str, amount: Any) -> bool:
    """DAS's scheduler finds its prefixes anywhere in a name, and reads a count of 0 as 1."""
    return (NVIDIA_SLICE in name or DAS_SLICE in name) and parse_quantity(amount) == 0


@lru_cache(maxsize=256)
def _is_other_way(name: str) -> bool:
    is_near = name.startswith((OUR_DOMAIN, DEVICE_CLASS_RESOURCE, WHOLE_GPU, NVIDIA_SLICE))
    return is_near and name != GPU_MEMORY and not is_slice(name)


def _counts_slices(amounts: Json) -> bool:
    """Beside an amount of memory, `nvidia.com/gpu` is the number of slices."""
    return WHOLE_GPU in amounts and all(parse_quantity(amounts.get(name, 0)) != 0 for name in (GPU_MEMORY, WHOLE_GPU))


class Container:
    __slots__ = ("cursor", "name", "role")

    resources = "resources"
    can_pay = True
    """False where there is room for only one resource, and that is taken."""
    has_env = True
    """Whether Kueue sees its environment."""

    def __init__(self, cursor: Cursor, name: str, role: str = MAIN) -> None:
        self.cursor, self.name, self.role = cursor, name, role

    def read(self, quota: str) -> Resources:
        resources = self.cursor.data.get(self.resources)
        if not isinstance(resources, dict):
            return {}, {}
        found = owned(resources.get("limits"), quota), owned(resources.get("requests"), quota)
        if (GPU_MEMORY in found[0] or GPU_MEMORY in found[1]) and _counts_slices(self.amounts()):
            for held, section in zip(found, ("limits", "requests"), strict=True):
                if WHOLE_GPU in (written := self.section(section)):
                    held[WHOLE_GPU] = written[WHOLE_GPU]
        return found

    def section(self, name: str) -> Json:
        """Its `limits` or its `requests`, ours or not."""
        return mapping(self.cursor.data, self.resources, name)

    def amounts(self) -> Json:
        """Every resource that it asks for, ours or not."""
        resources = self.cursor.data.get(self.resources)
        if not isinstance(resources, dict):
            return {}
        limits, requests = resources.get("limits"), resources.get("requests")
        found = limits if isinstance(limits, dict) else {}
        return found | requests if isinstance(requests, dict) else found

    def write(self, wanted: Resources, found: Resources) -> None:
        self.cursor.update((self.resources, "limits"), wanted[0], found[0])
        self.cursor.update((self.resources, "requests"), wanted[1], found[1])

    def path(self, *keys: str) -> str:
        return self.cursor.path(self.resources, *keys)


def containers_in(holder: Cursor, main: str = "containers") -> list[Container]:
    found = []
    for cursor in holder.each(main):
        found.append(Container(cursor, text(cursor.data, "name")))
    for cursor in holder.each("initContainers"):
        role = SIDECAR if cursor.data.get("restartPolicy") == "Always" else INIT
        found.append(Container(cursor, text(cursor.data, "name"), role))
    return found


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a template's parts are, from the map that describes its pod set."""

    name: Callable[[Cursor], str]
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

    __slots__ = (
        "_other_ways",
        "annotations",
        "containers",
        "cursor",
        "inherited",
        "layout",
        "pod_spec",
        "prefix",
        "workload",
    )

    always_carries = False
    """Whether annotations never reach its Pods, so that the record travels in the environment."""

    def __init__(self, cursor: Cursor, layout: Layout, containers: list[Container], workload: Cursor) -> None:
        self.cursor, self.layout, self.containers = cursor, layout, containers
        self.annotations = mapping(cursor.data, *layout.metadata, "annotations")
        self.pod_spec = mapping(cursor.data, *layout.spec)
        self.workload = workload
        self.inherited: FallbackLists | None = None
        """The lists of the nearest workload around the template that has any."""
        self.prefix = ""
        self._other_ways: list[tuple[Container, str]] | None = None

    @property
    def name(self) -> str:
        return self.prefix + self.layout.name(self.cursor)

    @property
    def count(self) -> int | None:
        return self.layout.count(self.cursor.data)

    @property
    def claims_at(self) -> Keys:
        return (*self.layout.spec, "resourceClaims")

    @property
    def claims(self) -> list[Json]:
        found = follow(self.cursor.data, self.claims_at)
        return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []

    def other_ways(self) -> list[tuple[Container, str]]:
        """The resources by which it may mean GPUs, other than slices and memory. Most templates have none."""
        if self._other_ways is None:
            self._other_ways = []
            for container in self.containers:
                for name in container.amounts():
                    if "/" in name and _is_other_way(name):
                        self._other_ways.append((container, name))
        return self._other_ways

    def whole_gpus(self) -> dict[str, int]:
        """By container."""
        found = {}
        for container, _ in self.other_ways():
            amounts = container.amounts()
            if WHOLE_GPU in amounts and not _counts_slices(amounts) and (count := parse_whole(amounts[WHOLE_GPU])):
                found[container.name] = count
        return found

    @property
    def queue(self) -> str:
        """The queue that each of its Pods, or its Job, is labelled with."""
        return text(self.cursor.data, *self.layout.metadata, "labels", QUEUE)

    @property
    def is_pod(self) -> bool:
        return self.cursor.data.get("kind") == "Pod" and not self.cursor.pointer

    @property
    def is_admitted(self) -> bool:
        """Whether Kueue has put its flavor's labels and tolerations on this template of a job."""
        return bool(self.cursor.pointer) and POD_SET in mapping(self.cursor.data, *self.layout.metadata, "labels")

    @property
    def own_fallbacks(self) -> Json:
        lists = find_lists(self.cursor, self.layout.metadata)
        return lists.annotations if lists else {}

    @property
    def fallback_lists(self) -> FallbackLists | None:
        """The template's own lists hide its workload's."""
        return (find_lists(self.cursor, self.layout.metadata) if self.annotations else None) or self.inherited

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

    def validate(self, quota: str) -> None:
        """Refuse what would undo the charge on the way to the Pods."""

    @property
    def forced_scheduler(self) -> tuple[Any, str] | None:
        """The scheduler that the operator puts on its Pods whatever the template says, and the path that names it."""
        return None

    def warning(self, quota: str) -> str | None:
        """A warning about what the charge does to this framework."""
        return None

    def path(self, *keys: str) -> str:
        """Of its Pod's spec, or of a field in that."""
        return self.cursor.path(*self.layout.spec, *keys)

    def field_path(self, name: str) -> str:
        return self.cursor.path(*self.layout.fields[name])

    def annotation_path(self, name: str) -> str:
        return self.cursor.path(*self.layout.metadata, "annotations", name)

    def read(self, quota: str) -> OwnedFields:
        # Loops, since each comprehension costs a call, and every template of every review comes this way.
        resources, annotations, fields, holds_ours = [], {}, {}, False
        for container in self.containers:
            resources.append(held := container.read(quota))
            holds_ours = holds_ours or any(held)
        for name in OWNED_ANNOTATIONS:
            if name in self.annotations:
                annotations[name] = self.annotations[name]
        for name, keys in self.layout.fields.items():
            fields[name] = follow(self.cursor.data, keys)
        may_carry = annotations or self.always_carries or holds_ours
        return OwnedFields(resources, annotations, fields, self.carried_record() if may_carry else None)

    def carried_record(self) -> str | None:
        for container in self.containers:
            for variable in reversed(items(container.cursor.data, "env")):  # the last of a name wins
                if type(variable) is dict and variable.get("name") == RECORD_ENV:
                    return text(variable, "value")
        return None

    def carry_record(self) -> bool:
        """Copy the record from its annotation into a container. False if Kueue would see it in none."""
        self._carry(self.annotations[RECORD])
        return any(container.has_env for container in self.containers)

    def _carry(self, record: str | None) -> None:
        for container in self.containers:
            present = items(container.cursor.data, "env")
            others = [variable for variable in present if dig(variable, "name") != RECORD_ENV]
            if len(others) < len(present):
                container.cursor.set(("env",), others or None)
        if record is not None and (carrier := next((c for c in self.containers if c.has_env), None)):
            carrier.cursor.extend(("env",), [{"name": RECORD_ENV, "value": record}])

    def write(self, wanted: OwnedFields, found: OwnedFields) -> None:
        """Record the fewest operations that turn `found` into `wanted`."""
        for container, new, old in zip(self.containers, wanted.resources, found.resources, strict=True):
            if new != old:
                container.write(new, old)
        if wanted.annotations != found.annotations:
            keys = (*self.layout.metadata, "annotations")
            self.cursor.update(keys, wanted.annotations, found.annotations)
            self.annotations = mapping(self.cursor.data, *keys)
        for name, value in wanted.fields.items():
            if value != found.fields[name]:
                self.cursor.set(self.layout.fields[name], value)
        if wanted.carried != found.carried:
            self._carry(wanted.carried)


def by_name(templates: list[Template]) -> dict[str, Template]:
    """Templates keyed for comparing two versions of an object. A repeated name gets a number."""
    named: dict[str, Template] = {}
    for index, template in enumerate(templates):
        name = template.name
        named[f"{name}#{index}" if name in named else name] = template
    return named
