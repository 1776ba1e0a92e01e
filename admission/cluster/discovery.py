"""Find a kind by what a user calls it, or by an owner reference, as kubectl does."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from admission.cluster.client import ApiError
from admission.cluster.reader import Reader, Resource
from handlers.kube.unstructured import items, text


class Served(NamedTuple):
    kind: str
    resource: Resource
    words: frozenset[str]
    """Its kind, plural and short names, in lower case."""


async def kinds_in(reader: Reader, api_version: str) -> list[Served]:
    """Those whose objects live in namespaces."""
    return [
        Served(
            each["kind"],
            Resource.of(api_version, each["name"]),
            frozenset([each["kind"].lower(), each["name"], *items(each, "shortNames")]),
        )
        for each in await reader.resources_in(api_version)
        if each.get("namespaced") and "/" not in each["name"]
    ]


async def find_kinds(reader: Reader, word: str) -> list[Served]:
    """`word` is like `job`, `Jobs`, `sts` or `mpijob.kubeflow.org`. The cluster's preferred ones come first."""
    name, _, group = word.lower().partition(".")
    groups = items(await reader.api.get("/apis"), "groups")
    versions = ["v1", *(text(version, "groupVersion") for each in groups for version in items(each, "versions"))]

    async def matching(api_version: str) -> list[Served]:
        its_group, _, version = api_version.rpartition("/")
        if not group or group in (its_group, f"{version}.{its_group}"):
            with suppress(ApiError):  # an aggregated API that is down must not hide the others
                return [each for each in await kinds_in(reader, api_version) if name in each.words]
        return []

    return [each for found in await asyncio.gather(*map(matching, versions)) for each in found]
