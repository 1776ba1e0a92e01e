"""Mixed creates and updates through the real API server, while everything around the webhook goes wrong.

What each stored object should hold is worked out here, with none of the product's code.
"""

import random
import signal
import socket
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from statistics import median
from time import monotonic
from urllib.parse import urlsplit

import pytest

from e2e.harness import ApiError, eventually
from e2e.harness.kueue import API, QUOTA
from e2e.harness.server import shipped_kubeconfig
from e2e.relay import Relay, service
from tests.support.serving import Authority, Secret, Server, head_of, job, review_of

pytestmark = [pytest.mark.local, pytest.mark.slow]

USERS = 3
LONG_RUN = 10_000
MAX_GROWTH = 3 * 2**20
GB = {"1g.5gb": 5, "1g.10gb": 10, "2g.20gb": 20, "3g.40gb": 40, "7g.80gb": 80}
MULTIKUEUE = "kueue.x-k8s.io/multikueue"
# Kind -> its API version, its spec around a pod template, and the pointer to that template.
KINDS = {
    "Job": ("batch/v1", lambda t: {"suspend": True, "template": t}, "/spec/template"),
    "JobSet": (
        "jobset.x-k8s.io/v1alpha2",
        lambda t: {"suspend": True, "replicatedJobs": [{"name": "a", "template": {"spec": {"template": t}}}]},
        "/spec/replicatedJobs/0/template/spec/template",
    ),
    "Deployment": (
        "apps/v1",
        lambda t: {"replicas": 0, "selector": {"matchLabels": {"app": "soak"}}, "template": t},
        "/spec/template",
    ),
    "Pod": ("v1", lambda t: t["spec"], ""),
}


@dataclass(frozen=True)
class Workload:
    kind: str
    profile: str
    count: int
    queue: str | None
    tag: str
    """Shows a reply that went to the wrong request."""

    def template(self):
        container = {
            "name": "main",
            "image": self.tag,
            "resources": {"limits": {"cpu": "1", f"nvidia.com/mig-{self.profile}": str(self.count)}},
        }
        restart = "Always" if self.kind == "Deployment" else "Never"
        return {
            "metadata": {"labels": {"app": "soak"}},
            "spec": {"restartPolicy": restart, "containers": [container]},
        }

    def manifest(self):
        api_version, spec, _ = KINDS[self.kind]
        labels = {"kueue.x-k8s.io/queue-name": self.queue} if self.queue else {}
        metadata = {"name": self.tag, "labels": labels}
        return {
            "apiVersion": api_version,
            "kind": self.kind,
            "metadata": metadata,
            "spec": spec(self.template()),
        }

    def check(self, stored):
        template = stored
        for step in KINDS[self.kind][2].split("/")[1:]:
            template = template[int(step) if step.isdigit() else step]
        spec, annotations = template["spec"], template["metadata"].get("annotations", {})
        [container] = spec["containers"]
        charge = str(self.count * GB[self.profile])
        devices = {} if self.queue else {f"mig.das.com/{self.profile}": str(self.count)}
        assert container["image"] == self.tag
        assert container["resources"]["limits"] == {"cpu": "1", QUOTA: charge, **devices}
        assert container["resources"]["requests"][QUOTA] == charge
        assert (spec["schedulerName"], spec["runtimeClassName"]) == ("das-scheduler", "nvidia-legacy")
        profiles = f"{self.profile}:{self.count}" if self.queue else None
        assert annotations.get("das.openshift.io/mig-profiles") == profiles
        if self.queue != "moving":
            remote = self.kind in ("Job", "JobSet") and self.queue.startswith("remote")
            assert stored["spec"].get("managedBy") == (MULTIKUEUE if remote else None), (self, stored.warnings)


def kueue_object(kind, name, **spec):
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}


class Soak:
    """Each public method is one turn of a user or of a fault; `run` repeats them all at once."""

    def __init__(self, cluster, namespace, folder, stack, wanted):
        self.cluster, self.namespace, self.stack, self.wanted = cluster, namespace, stack, wanted
        self.done, self.tally, self.lock = threading.Event(), Counter(), threading.Lock()
        self.outage = []  # when the hard kill began and, later, ended
        self.memory = []
        self.servers = []

        check = kueue_object("AdmissionCheck", namespace, controllerName=MULTIKUEUE)
        strategy = {"admissionChecks": [{"name": namespace}]}
        local = kueue_object("ClusterQueue", f"{namespace}-local")
        remote = kueue_object("ClusterQueue", f"{namespace}-remote", admissionChecksStrategy=strategy)
        stack.enter_context(cluster.temporary(check, local, remote))
        for name, home in (("local", "local"), ("remote", "remote"), ("moving", "local")):
            self._local_queue(name, home)

        self.ca = Authority()
        self.secret = Secret(folder, self.ca.issue())
        (folder / "ca.crt").write_bytes(self.ca.pem)
        self.network = stack.enter_context(Relay(urlsplit(cluster.url).port))
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(shipped_kubeconfig(cluster).read_text().replace(cluster.url, self.network.url))
        self.service = stack.enter_context(service(cluster, folder / "ca.crt"))
        self._start_server()

    def run(self):
        faults = self.rotate, self.move_queue, self.cut_watches, self.be_rude
        with ThreadPoolExecutor(USERS + len(faults)) as pool:
            turns = [(self.use, 0)] * USERS + [(fault, 0.5) for fault in faults]
            actors = [pool.submit(self._repeat, *turn, random.Random(seed)) for seed, turn in enumerate(turns)]
            try:
                self._direct()
            finally:
                self.done.set()
                for actor in actors:
                    actor.result()

    def _direct(self):
        """Replacements come first, so that one server lives long enough to show its memory."""
        self._wait(lambda: self.tally["requests"] >= 50)
        self.outage.append(monotonic())
        self.servers[-1].stop(signal.SIGKILL)
        self._start_server()
        self.outage.append(monotonic())
        while not self.done.is_set() and (not self.tally["replaced"] or self.tally["requests"] < self.wanted / 4):
            old = self.servers[-1]
            self._start_server()
            assert old.stop(signal.SIGTERM) == 0
            self._count("replaced")
        faults = "rotated", "bad pairs", "queue moves", "watches cut", "stalled", "hung up"
        self._wait(lambda: self.tally["requests"] >= self.wanted and all(self.tally[f] for f in faults))

    def _wait(self, reached):
        deadline = monotonic() + 120 + self.wanted / 5
        while not reached() and not self.done.wait(0.25):
            assert monotonic() < deadline, self.tally
            self.memory.append((self.tally["requests"], self.servers[-1].metric("process_resident_memory_bytes")))

    def _repeat(self, turn, pause, rng):
        try:
            while not self.done.wait(pause):
                began = monotonic()
                try:
                    turn(rng)
                except ApiError as error:
                    # Only the hard kill excuses a failed call: the turn must have overlapped it.
                    during = self.outage and (len(self.outage) == 1 or began < self.outage[1])
                    if not (during and "failed calling webhook" in error.message):
                        raise
                    self._count("failed in the outage")
                    self.done.wait(0.1)
        finally:
            self.done.set()

    def use(self, rng):
        kind = rng.choice(list(KINDS))
        queue = None if kind == "Pod" else rng.choice(["local", "remote", "moving"])
        workload = Workload(kind, rng.choice(list(GB)), rng.randint(1, 4), queue, f"w{rng.getrandbits(48):x}")
        if rng.random() < 0.05:
            return self._expect_refusal(replace(workload, profile="huge"))
        stored = self._checked(workload, self.cluster.create(workload.manifest(), self.namespace))
        self._checked(workload, self.cluster.patch(stored, {"metadata": {"labels": {"touched": "yes"}}}))
        if kind in ("Deployment", "JobSet"):
            workload = replace(workload, profile=rng.choice(list(GB)), count=rng.randint(1, 4))
            resize = [{"op": "replace", "path": KINDS[kind][2], "value": workload.template()}]
            self._checked(workload, self.cluster.patch(stored, resize))
        return self.cluster.delete(stored)

    def _expect_refusal(self, workload):
        try:
            self.cluster.create(workload.manifest(), self.namespace)
        except ApiError as error:
            if "BadProfile" not in error.message:
                raise
            self._count("requests", "refused")
        else:
            pytest.fail(f"{workload} was admitted")

    def rotate(self, rng):
        server, issued = self.servers[-1], self.ca.issue(rng.choice(["rsa", "ec"]))
        self.secret.write(issued)
        with suppress(OSError):  # that server has been stopped meanwhile
            eventually(lambda: server.serial() == issued.serial)
            self._count("rotated")
            with self.lock:  # a server that starts on a bad pair has no last good one
                errors = server.metric("slicetoll_certificate_reload_errors_total")
                self.secret.write(replace(issued, key=self.ca.issue().key))
                try:
                    eventually(lambda: server.metric("slicetoll_certificate_reload_errors_total") > errors)
                    assert server.serial() == issued.serial
                finally:
                    self.secret.write(issued)
            self._count("bad pairs")

    def move_queue(self, rng):
        """A new queue must count at once, and a queue that has moved soon."""
        home = ("remote", "local")[self.tally["queue moves"] % 2]
        probe = Workload("Job", "1g.5gb", 1, f"{home}-{rng.getrandbits(32):x}", "probe")
        new = self._local_queue(probe.queue, home)
        probe.check(self.cluster.create(probe.manifest(), self.namespace, dry_run=True))
        self.cluster.delete(new)

        self.cluster.delete(self.cluster.get("LocalQueue", "moving", self.namespace))
        self._local_queue("moving", home)
        moving = replace(probe, queue="moving").manifest()
        eventually(lambda: probe.check(self.cluster.create(moving, self.namespace, dry_run=True)) is None)
        self._count("queue moves")

    def cut_watches(self, rng):
        if not self.done.wait(rng.uniform(1, 4)) and self.network.cut():
            self._count("watches cut")

    def be_rude(self, rng):
        body = review_of(job())
        request = head_of(len(body)) + body
        with suppress(OSError):  # that server has been stopped meanwhile
            self.stack.enter_context(self.servers[-1].open_socket()).sendall(request[: rng.randrange(len(request))])
            self._count("stalled")
            for wait_for_reply in (False, True):
                with self.servers[-1].open_socket() as connection:
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
                    connection.sendall(request)
                    if wait_for_reply:
                        connection.recv(1)
            self._count("hung up")

    def _start_server(self):
        with self.lock:
            server = Server(*self.secret.flags, "--kubeconfig", self.kubeconfig, ca=self.ca.pem)
            self.servers.append(self.stack.enter_context(server))
            server.wait_for("serving a new certificate")
        self.service.target = server.port

    def _local_queue(self, name, home):
        queue = kueue_object("LocalQueue", name, clusterQueue=f"{self.namespace}-{home}")
        return self.cluster.create(queue, self.namespace)

    def _checked(self, workload, stored):
        workload.check(stored)
        self._count("requests")
        return stored

    def _count(self, *events):
        self.tally.update(events)


def test_no_wrong_patch_and_no_failed_admission(cluster, namespace, tmp_path, pytestconfig, capsys):
    wanted = pytestconfig.getoption("--soak-requests")
    with ExitStack() as stack:
        soak = Soak(cluster, namespace, tmp_path, stack, wanted)
        soak.run()
        assert [entry for server in soak.servers for entry in server.logged(level="error")] == []

    if wanted >= LONG_RUN:  # a short run ends while the allocator is still warming up
        middle, end = (
            median(rss for sent, rss in soak.memory if start <= sent / wanted < start + 0.1) for start in (0.5, 0.9)
        )
        with capsys.disabled():
            print(f"\n{dict(soak.tally)}\nRSS: {middle / 2**20:.1f} MiB half way, {end / 2**20:.1f} at the end")
        assert end - middle < MAX_GROWTH
