"""A Node of two H100s, a queue that holds them, and a user of that queue."""

import json

import pytest

from e2e.harness import eventually
from e2e.harness.gpus import H100, devices_of, gpu_nodes, gpu_queue
from e2e.harness.pods import live_pods, scheduler_named
from e2e.operators.spark import Driver
from e2e.quota import usage
from tests.support.workloads import gpu_limits


@pytest.fixture(scope="module")
def node(cluster, control_plane, kueue):
    with gpu_nodes(cluster, [H100]), scheduler_named("das-scheduler", control_plane):
        yield


class Team:
    def __init__(self, cluster, namespace, queue, driver):
        self.cluster, self.namespace, self.queue, self._driver = cluster, namespace, queue, driver

    def apply(self, manifest):
        return json.loads(self.cluster.kubectl("apply", "-n", self.namespace, "-f-", "-ojson", stdin=manifest).stdout)

    def pods(self):
        pods = live_pods(self.cluster, self.namespace)
        self._driver.follow(pods)
        return pods

    def events(self, kind=None):
        about = {"fieldSelector": f"involvedObject.kind={kind}"} if kind else {}
        events = self.cluster.list("Event", self.namespace, **about)
        return sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))

    def slices_of(self, pod):
        """The profiles of the devices that a bound Pod was allocated, or that it asks of DAS's device plugin."""
        assert pod["spec"].get("nodeName"), f"{pod['metadata']['name']} is not bound: {pod['status']}"
        asked = [(name.split("/"), int(count)) for name, count in gpu_limits(pod).items()]
        on_das = [profile for (domain, profile), count in asked if domain == "mig.das.com" for _ in range(count)]
        assert (pod["spec"]["schedulerName"] == "das-scheduler") == bool(on_das)
        try:
            devices = devices_of(self.cluster, pod)
        except KeyError as error:  # the Pod has gone since it was listed, and `eventually` should try again
            raise AssertionError(f"a claim of {pod['metadata']['name']} holds no device") from error
        return on_das + [device.split("-")[3].replace("g", "g.", 1) for device in devices]

    def runs(self, profile, workers, others=0):
        """Wait until there are just these Pods past their gates, all bound, and the queue counts just their slices."""

        def check():
            pods = [pod for pod in self.pods() if not pod["spec"].get("schedulingGates")]
            assert sorted(map(self.slices_of, pods)) == [[]] * others + [[profile] if profile else []] * workers
            assert usage(self.cluster, self.queue) == (workers * int(profile[3:-2]) if profile else 0)
            return [pods]

        try:
            return eventually(check, interval=0.25)[0]
        except AssertionError as error:
            for kind in ("Pod", "ResourceClaim"):
                error.add_note(f"{kind}s: {[o['metadata']['name'] for o in self.cluster.list(kind, self.namespace)]}")
            for event in self.events()[-15:]:
                error.add_note(f"{event['involvedObject']['name']}: {event['reason']}: {event.get('message')}")
            raise


@pytest.fixture
def team(cluster, namespace, kueue, node, tmp_path):
    driver = Driver(cluster, tmp_path)
    preemption = {"withinClusterQueue": "LowerPriority"}
    with gpu_queue(cluster, namespace, {H100: H100.quota(2)}, preemption=preemption) as queue:
        yield Team(cluster, namespace, queue, driver)
        driver.follow([])
        cluster.delete(cluster.get("Namespace", namespace))  # the next test needs the cards
        eventually(lambda: not live_pods(cluster, namespace) + cluster.list("ResourceClaim", namespace), interval=0.25)
