"""The commands' reader, against a real API server."""

import pytest

from admission.cluster import client
from admission.cluster.reader import Forbidden, Reader
from admission.inventory.sources import NODES, manifests
from admission.observe.installed import CONFIG_MAPS
from e2e.harness import ApiError, ControlPlane, eventually

ABSENT = manifests("Widget", "example.com", ("v2", "v1"), "widgets")


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"ours": "yes"}}}


async def test_a_list_is_paged_at_the_best_served_version_and_read_once(cluster, namespace, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    for name in "abcde":
        cluster.create(config_map(name), namespace)
    kind = manifests("ConfigMap", "", ("v2", "v1"), "configmaps")
    async with client.connect(cluster.kubeconfig) as api:
        reader = Reader(api)
        first = await reader.list(kind, namespace, labelSelector="ours")
        cluster.create(config_map("f"), namespace)
        assert [each["metadata"]["name"] for each in first] == list("abcde")
        assert await reader.list(kind, namespace, labelSelector="ours") == first
        assert (await reader.get(kind, "f", namespace))["kind"] == "ConfigMap"
        assert await reader.get(kind, "g", namespace) is None
        assert (await reader.served_version(kind), await reader.served_version(ABSENT)) == ("v1", None)


async def test_a_missing_permission_is_named_and_a_missing_kind_is_empty(cluster, namespace):
    async with client.connect(cluster.kubeconfig_for(namespace, "nobody")) as api:
        reader = Reader(api)
        assert await reader.list(ABSENT) == []
        assert await reader.get(ABSENT, "one") is None
        with pytest.raises(Forbidden, match="cannot list nodes at the cluster scope"):
            await reader.list(NODES)
        with pytest.raises(Forbidden, match=f"cannot get configmaps a in namespace {namespace}"):
            await reader.get(CONFIG_MAPS, "a", namespace)


@pytest.mark.local
async def test_a_list_that_expires_between_pages_goes_on(monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    route = client.path("v1", "configmaps", "default")

    def has_expired(token):
        try:
            cluster.request("GET", route, limit=2, **{"continue": token})
        except ApiError as error:
            return error.status == 410

    with ControlPlane("--etcd-compaction-interval=1s", "--watch-cache=false", bare=True) as plane:
        cluster = plane.cluster
        for name in "abcde":
            cluster.create(config_map(name))
        async with client.connect(cluster.kubeconfig) as api:
            objects = api.list(route)
            first = await anext(objects)
            no_older = cluster.request("GET", route, limit=2)["metadata"]["continue"]
            eventually(lambda: has_expired(no_older))
            assert [obj["metadata"]["name"] for obj in [first, *[obj async for obj in objects]]] == list("abcde")
