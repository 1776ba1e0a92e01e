"""Find a kind by what a user calls it, or by an owner reference, as kubectl does."""

import asyncio
from contextlib import suppress

from admission.cluster.client import ApiError
from admission.cluster.reader import Reader
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, items, text


async def kinds_in(reader: Reader, api_version: str, word: str) -> list[Source[Json]]:
    """Those whose objects live in namespaces, and whose kind, plural or short name is `word`."""
    group, _, version = api_version.rpartition("/")
    return [
        Source(each["kind"], group, (version,), each["name"], True, lambda obj: obj)
        for each in await reader.resources_in(api_version)
        if each.get("namespaced") and "/" not in each["name"]
        if word.lower() in (each["kind"].lower(), each["name"], *items(each, "shortNames"))
    ]


async def find_kinds(reader: Reader, word: str) -> list[Source[Json]]:
    """`word` is like `job`, `Jobs`, `sts` or `mpijob.kubeflow.org`. The cluster's preferred ones come first."""
    name, _, group = word.lower().partition(".")
    groups = items(await reader.api.get("/apis"), "groups")
    versions = ["v1", *(text(version, "groupVersion") for each in groups for version in items(each, "versions"))]

    async def matching(api_version: str) -> list[Source[Json]]:
        its_group, _, version = api_version.rpartition("/")
        if not group or group in (its_group, f"{version}.{its_group}"):
            with suppress(ApiError):  # an aggregated API that is down must not hide the others
                return await kinds_in(reader, api_version, name)
        return []

    return [each for found in await asyncio.gather(*map(matching, versions)) for each in found]
