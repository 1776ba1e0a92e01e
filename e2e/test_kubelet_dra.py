"""The DRA back end, from `make install` to the device in the container. Run by `make e2e-node` and `make e2e-kind`.

A stand-in takes the place of NVIDIA's kubelet plugin, so that these tests need no program of NVIDIA's.
"""

from contextlib import ExitStack, nullcontext

import pytest
import yaml

from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.gpus import A100, COMPUTE, dra_node, gpu_queue
from e2e.harness.kueue import API, QUOTA
from e2e.node.dra import blocked, free_the_cards, installed_for_dra, stand_in_driver
from e2e.node.pods import container, deployment, job, pod, pod_spec, running_pod, seen
from e2e.quota import reserved, why_waiting
from tests.support.workloads import FALLBACK

pytestmark = [pytest.mark.kubelet, pytest.mark.usefixtures("kueue", "dra")]
every_kind = pytest.mark.parametrize("workload", [job, pod, deployment])


@pytest.fixture(scope="module")
def dra(cluster):
    with installed_for_dra(cluster, stand_in_driver(cluster)) as slices:
        yield slices


@pytest.fixture
def start(cluster, namespace):
    """`start(manifest)` gives what the container `main` sees, and the GB and compute units that Kueue holds."""

    def start(manifest):
        cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=manifest)
        started = running_pod(cluster, namespace, fieldSelector="metadata.name!=blocker")
        assert seen(cluster, started, "logger") == {}
        held = eventually(lambda: reserved(cluster, queue))[A100.flavor]
        return seen(cluster, started, "main"), held[QUOTA], held[COMPUTE]

    with gpu_queue(cluster, namespace, {A100: A100.quota(1)}) as queue:
        yield start
        free_the_cards(cluster, namespace)


def asking(limits):
    return pod_spec(container("main", {}) | {"resources": {"limits": limits}}, container("logger", {}))


@every_kind
def test_by_profile(start, workload):
    assert start(workload(asking({"nvidia.com/mig-2g.10gb": 2}))) == ({"2g.10gb": 2}, 20, 4)


@every_kind
def test_by_memory(start, workload):
    """The settings also list the H100, where this would be a 2g.20gb."""
    assert start(workload(asking({"slicetoll.io/gpu-memory": "18Gi"}))) == ({"3g.20gb": 1}, 20, 3)


@every_kind
@pytest.mark.parametrize(("is_free", "slices"), [(True, {"4g.20gb": 1}), (False, {"1g.5gb": 2})], ids=["free", "taken"])
def test_with_a_fallback(cluster, namespace, start, workload, is_free, slices):
    manifest = workload(asking({"nvidia.com/mig-4g.20gb": 1}))
    manifest["metadata"]["annotations"] = {FALLBACK: "1g.5gb*2"}
    with nullcontext() if is_free else blocked(cluster, namespace, pod_spec(container("main", {"4g.20gb": 1}))):
        assert start(manifest) == (slices, 20, 4)


@pytest.fixture
def teams(cluster, namespace):
    """The namespaces of three teams that share the Node's card, and that of `spare`, a Node with no kubelet."""
    names = [f"{namespace}-{team}" for team in ("research", "serving", "notebooks")]
    with ExitStack() as stack:
        stack.enter_context(cluster.temporary(*dra_node("spare", A100, 1)))
        shares = (f"--team={name}={share}" for name, share in zip(names, (2, 1, 1), strict=True))
        printed = run(cluster.kubeconfig, "queues", "--follow", "--queue=queue", *shares).stdout
        followed = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": A100.product.lower()}}
        for obj in (followed, *yaml.safe_load_all(printed)):
            stack.callback(cluster.delete, obj)
        cluster.kubectl("apply", "-f", "-", stdin=printed)
        yield names
        for obj in (obj for name in names for kind in ("Job", "Deployment") for obj in cluster.list(kind, name)):
            cluster.delete(obj)
        for each in cluster.list("Pod", fieldSelector="spec.nodeName=spare"):
            cluster.delete(each, gracePeriodSeconds=0)
        eventually(lambda: not any(cluster.list("ResourceClaim", name) for name in names), timeout=120)
    eventually(lambda: not cluster.find(followed), timeout=120)


def test_a_deployment_keeps_every_pod_through_a_cordon_and_a_restart_of_the_plugin(cluster, dra, teams):
    research, serving, notebooks = teams
    node = dra[0]["spec"]["nodeName"]

    def cordon(name, is_cordoned=True):
        cluster.patch(cluster.get("Node", name), {"spec": {"unschedulable": is_cordoned}})

    def stranded(team):
        return "stranded" in cluster.get("ClusterQueue", team)["metadata"]["annotations"]["slicetoll.io/last-written"]

    def replicas():
        pods = [each for each in cluster.list("Pod", serving) if "deletionTimestamp" not in each["metadata"]]
        states = [(each["metadata"]["uid"], each["status"].get("containerStatuses", [{}])[0]) for each in pods]
        return {(uid, state["containerID"]) for uid, state in states if state.get("ready")}

    def submit(name):
        return cluster.create(job(asking({"nvidia.com/mig-1g.5gb": 1}), name), notebooks)

    def starts(name):
        started = running_pod(cluster, notebooks, labelSelector=f"job-name={name}")
        return seen(cluster, started, "main") == {"1g.5gb": 1}

    pinned = asking({"nvidia.com/mig-7g.40gb": 1}) | {"nodeSelector": {"kubernetes.io/hostname": "spare"}}
    cluster.create(job(pinned), research)
    eventually(lambda: cluster.list("Pod", research, fieldSelector="spec.nodeName=spare"), timeout=120)
    service = deployment(asking({"nvidia.com/mig-1g.10gb": 1}))
    cluster.create(service | {"spec": service["spec"] | {"replicas": 2}}, serving)
    before = eventually(lambda: len(found := replicas()) == 2 and found, timeout=180, interval=0.5)

    cordon("spare")
    eventually(lambda: stranded(research))
    submit("first")
    assert starts("first")

    try:
        cordon(node)
        eventually(lambda: stranded(serving))
        for each in dra:  # as the kubelet does for a plugin that has gone
            cluster.delete(each)
        (old,) = cluster.list(
            "Pod", "kube-system", labelSelector="app=stand-in-dra-plugin", fieldSelector=f"spec.nodeName={node}"
        )
        cluster.delete(old)
        why_waiting(cluster, submit("second"))
        others = f"spec.nodeName={node},metadata.name!={old['metadata']['name']}"
        running_pod(cluster, "kube-system", labelSelector="app=stand-in-dra-plugin", fieldSelector=others)
    finally:
        cordon(node, False)
        for each in dra:
            cluster.apply(each)
    assert starts("second")
    assert replicas() == before
    assert [seen(cluster, each, "main") for each in cluster.list("Pod", serving)] == [{"1g.10gb": 1}] * 2
