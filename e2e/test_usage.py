"""`slicetoll usage` over several pages of Workloads. e2e/test_explain.py has it beside Kueue."""

import json

import pytest

from admission.cluster import client
from e2e.bench.usage import workload
from e2e.commands import run
from e2e.harness import ApiError, ControlPlane, eventually, install_crds, schemaless_crd
from e2e.harness.kueue import API

pytestmark = pytest.mark.local


def test_each_waiting_workload_counts_once_also_when_the_watch_cache_has_expired(monkeypatch):
    def waiting():
        teams = json.loads(run(cluster.kubeconfig, "usage", "-A", "-ojson").stdout)["teams"]
        return [team["waiting"] for team in teams]

    def has_expired():
        path = f"/apis/{API}/workloads"
        token = cluster.request("GET", path, limit=2, **client.FROM_WATCH_CACHE)["metadata"]["continue"]
        try:
            cluster.request("GET", path, limit=2, **{"continue": token})
        except ApiError as error:
            return error.status == 410

    monkeypatch.setattr(client, "PAGE", 2)
    # With no snapshots, as before Kubernetes 1.34, every page after the first comes from etcd.
    flags = "--etcd-compaction-interval=1s", "--feature-gates=ListFromCacheSnapshot=false"
    with ControlPlane(*flags, bare=True) as plane:
        cluster = plane.cluster
        install_crds(cluster, schemaless_crd("kueue.x-k8s.io", "Workload", ["v1beta2"]))
        for number in range(5):
            cluster.ensure_namespace(workload(number)["metadata"]["namespace"])
            cluster.create(workload(number))
        eventually(lambda: waiting() == [{"workloads": 1, "gb": 40}] * 5)
        eventually(has_expired)
        assert waiting() == [{"workloads": 1, "gb": 40}] * 5
