"""The objects that were read from a cluster."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from admission.cluster.client import ApiError
from admission.cluster.reader import Resource
from handlers.core.facts import Source
from handlers.core.review.backend import RequiredClass
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.unstructured import Json

_ADMISSION = "admissionregistration.k8s.io/v1"
POLICIES = Resource.of(_ADMISSION, "validatingadmissionpolicies")
POLICY_BINDINGS = Resource.of(_ADMISSION, "validatingadmissionpolicybindings")
LIMIT_RANGES = Resource.of("v1", "limitranges")
RESOURCE_QUOTAS = Resource.of("v1", "resourcequotas")
T = TypeVar("T")
NAME_POLICY = "slicetoll-reserved-names"


def classes(required: RequiredClass) -> Resource:
    return Resource.of(required.api_version, f"{required.kind.lower()}es")


class Collection(Protocol):
    @property
    def group(self) -> str: ...
    @property
    def plural(self) -> str: ...


class Snapshot:
    def __init__(self, collections: Mapping[tuple[str, str], Sequence[Any] | ApiError]) -> None:
        """Each collection is under its group and plural, with its objects or digests, or why it could not be read."""
        self._collections = collections

    def __iter__(self) -> Iterator[Json]:
        for found in self._collections.values():
            yield from () if isinstance(found, ApiError) else (each for each in found if isinstance(each, dict))

    def list(self, collection: Collection) -> Sequence[Json]:
        return self._read(collection)

    def digests(self, source: Source[T]) -> Sequence[T]:
        return self._read(source)

    def _read(self, collection: Collection) -> Sequence[Any]:
        """Raises the ApiError that reading it gave, so that a check never takes unread for empty."""
        found = self._collections.get((collection.group, collection.plural), ())
        if isinstance(found, ApiError):
            raise found
        return found

    def was_read(self, collection: Collection) -> bool:
        return not isinstance(self._collections.get((collection.group, collection.plural)), ApiError)

    def find(self, collection: Collection, name: str) -> Json | None:
        return next((obj for obj in self.list(collection) if name_of(obj) == name), None)


def title(obj: Json) -> str:
    """As in "Job vision/train"."""
    return f"{obj['kind']} {namespace_of(obj)}/{name_of(obj)}"
