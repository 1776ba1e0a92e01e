"""From 0.3.0 to this tree through Helm, with workloads running, waiting and unqueued. Run by `make e2e-node`.

That release's chart and image are made from git's history. The Node offers DAS's slices throughout.
"""

from contextlib import ExitStack

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.gpus import A100, flavor, gpu_queue, resource_groups
from e2e.harness.kueue import QUOTA
from e2e.node import earlier
from e2e.node.das import scheduler
from e2e.node.dra import cards_on_dra, free_the_cards, stand_in_driver
from e2e.node.helm import RELEASE, in_the_sidecars_place
from e2e.node.names import EARLIER_IMAGE, SLICETOLL_IMAGE
from e2e.node.pods import QUEUED, container, deployment, job, pod_spec, running_pod, seen
from e2e.node.real_das import assert_given
from e2e.quota import why_waiting

pytestmark = [pytest.mark.kubelet, pytest.mark.earlier, pytest.mark.usefixtures("kueue")]

SLICE = {"1g.5gb": 1}
SPEC = pod_spec(container("main", SLICE))


def service(name, labels):
    made = deployment(SPEC)
    made["metadata"] = {"name": name, "labels": labels}
    made["spec"]["selector"]["matchLabels"]["app"] = name  # the template shares these
    return made


def batch(name, labels):
    made = job(SPEC, name)
    made["metadata"]["labels"] = labels
    made["spec"]["template"]["metadata"] = {"labels": {"app": name}}
    return made


def room_for(slices):
    return {A100: A100.quota(1) | {QUOTA: 5 * slices}}


@pytest.mark.parametrize("backend", ["dra", "das"])
def test_nothing_stops_and_what_waits_starts(cluster, namespace, tmp_path, backend):
    def started(name):
        found = running_pod(cluster, namespace, labelSelector=f"app={name}")
        if backend == "das":
            assert_given(cluster, found, main=SLICE)
        else:
            assert seen(cluster, found, "main") == SLICE
        return found

    def containers():
        return [started(obj["metadata"]["name"])["status"]["containerStatuses"][0]["containerID"] for obj in running]

    def apply(obj):
        cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=obj)

    running = [batch("job", QUEUED), service("service", QUEUED), batch("free-job", {}), service("free-service", {})]
    waiting = [batch("waiting", QUEUED), service("waiting-service", QUEUED)]
    with ExitStack() as stack:
        helm = stack.enter_context(in_the_sidecars_place(cluster))
        if backend == "dra":
            stack.enter_context(cards_on_dra(cluster, stand_in_driver(cluster)))
        else:
            stack.enter_context(cluster.temporary(flavor(A100)))
            stack.enter_context(scheduler(cluster, tmp_path))
        named = ["--set=settings.backend=dra"] if backend == "dra" else []
        chart = earlier.export(tmp_path / "earlier") / "config/chart"
        stack.callback(cluster.kubectl, "delete", "namespace", RELEASE)
        stack.callback(helm, "uninstall")
        helm("install", chart, "--create-namespace", f"--set=image={EARLIER_IMAGE}", "--set=replicas=1", *named)
        queue = stack.enter_context(gpu_queue(cluster, namespace, room_for(2)))
        stack.callback(free_the_cards, cluster, namespace)
        # One at a time, since DAS may swap the claims of Pods that start together, and then frees the wrong one.
        for obj in running:
            apply(obj)
            started(obj["metadata"]["name"])
        before = containers()
        for obj in waiting:
            apply(obj)
        why_waiting(cluster, cluster.get("Job", "waiting", namespace))
        templates = [each["spec"]["template"] for each in cluster.list("Deployment", namespace)]
        assert QUOTA in str(cluster.get("Deployment", "service", namespace)["spec"])

        # With no settings at all, so the back end must come from what is installed.
        helm("upgrade", "config/chart", "--reset-values", f"--set=image={SLICETOLL_IMAGE}", "--set=replicas=1")
        assert f'"backend":"{backend}"' in cluster.get("ConfigMap", "slicetoll-found", RELEASE)["data"]["found.json"]
        for obj in running + waiting:  # as a deploy tool does from time to time
            apply(obj)
        assert [each["spec"]["template"] for each in cluster.list("Deployment", namespace)] == templates

        cluster.patch(queue, {"spec": {"resourceGroups": resource_groups(room_for(4))}})
        for obj in waiting:
            started(obj["metadata"]["name"])
        assert containers() == before

        for name in ("service", "free-service"):
            cluster.delete(old := started(name))
            eventually(lambda old=old: not cluster.find(old), timeout=120)
            started(name)

        def is_refused():  # an old server answers for some seconds yet
            try:
                cluster.create(batch("new", {}), namespace, dry_run=True)
            except ApiError as error:
                return "Unqueued" in error.message

        eventually(is_refused, interval=0.5)
