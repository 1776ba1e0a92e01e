"""The chart, whose controller keeps the webhooks, under real Helm and under server-side apply as Argo CD uses it.

`Site` plays what a control plane on loopback lacks. As the kubelet, it runs the real controller as its Pod says, under
its own account, and calls the webhook's Pods ready without running them. As cert-manager, it injects a CA bundle.
"""

import subprocess
import threading
from base64 import b64encode
from contextlib import ExitStack, suppress

import pytest
import yaml

from admission.desired.registration.multikueue import without_multikueue
from admission.settings import parse_settings_file
from e2e.harness import ApiError, eventually, tool
from e2e.harness.controller import controller_of, is_ready
from e2e.harness.pki import write_certificate
from e2e.rendering import ROOT, chart, printed_for, webhooks_for
from handlers import Context

pytestmark = [pytest.mark.local, pytest.mark.slow]

KIND, KEPT = "MutatingWebhookConfiguration", "slicetoll-webhooks"
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}
# More webhooks, and other conditions on those that stay.
CHANGED = {"unqueued": "deny", "kinds": [TRAINER]}
SET_CHANGED = (
    "--set=settings.unqueued=deny",
    *(f"--set=settings.kinds[0].{key}={TRAINER[key]}" for key in ("apiVersion", "kind", "plural")),
    "--set=settings.kinds[0].templates={spec.pod}",
)


class Site:
    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace, self.folder = cluster, namespace, folder
        self.bundle = b64encode(write_certificate(folder)[0].read_bytes()).decode()
        self.servers_start, self.backend = True, "dra"
        self.controllers = {}
        """By Pod: the process, and its port. One whose Pod has gone runs on, as on a Node that is cut off."""
        self.lapses = 0
        """How often no webhook was registered, since this was last set."""

    def helm(self, verb, *flags):
        command = [tool("helm"), verb, "slicetoll", *flags, f"--namespace={self.namespace}"]
        command.append(f"--kubeconfig={self.cluster.kubeconfig}")
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=200)

    def upgrade(self, *flags, chart="config/chart"):
        done = self.helm("upgrade", chart, "--install", "--set=image=example.com/slicetoll:1", *flags)
        assert done.returncode == 0, done.stderr

    def sync(self, settings):
        manifests = {"apiVersion": "v1", "kind": "List", "items": chart(self.namespace, settings=settings)}
        self.cluster.kubectl("apply", "--server-side", "--field-manager=argocd", "-f-", stdin=manifests)

    def configurations(self):
        return self.cluster.list(KIND, labelSelector="app.kubernetes.io/name=slicetoll")

    def registered(self):
        return {each["metadata"]["name"]: each.get("webhooks", []) for each in self.configurations()}

    def wanted(self, settings, name=KEPT):
        """The webhooks for these settings as they are stored and trusted, and no others."""
        webhooks = webhooks_for(settings, self.namespace)["webhooks"]
        if name == KEPT:  # with no allocator here, an install is for DRA unless an earlier one was for DAS
            context = Context(parse_settings_file(yaml.safe_dump({"backend": self.backend} | settings)).settings)
            webhooks = without_multikueue(context, KEPT, self.namespace, "kueue-system")["webhooks"]
        for webhook in webhooks:
            webhook.setdefault("objectSelector", {})
            webhook.setdefault("namespaceSelector", {})
            webhook["clientConfig"]["caBundle"] = self.bundle
        return {name: webhooks}

    def comes_to_have(self, settings, name=KEPT):
        wanted = self.wanted(settings, name)
        eventually(lambda: self.registered() == wanted, interval=0.5)

    def has_said(self, words):
        """Whether the newest controller has."""
        return self.controllers and words in [*self.controllers.values()][-1][0].log

    def play(self, stack, done):
        while not done.wait(0.4):
            with suppress(ApiError):  # the object went meanwhile
                self._kubelet(stack)
                self._cert_manager()

    def _kubelet(self, stack):
        for pod in self.cluster.list("Pod", self.namespace):
            is_controller = pod["spec"]["containers"][0]["name"] == "controller"
            if "conditions" in pod["status"] and pod["status"]["phase"] == "Running":
                continue
            if self._controller_is_ready(pod, stack) if is_controller else self.servers_start:
                self.cluster.patch(pod, READY, "status")

    def _controller_is_ready(self, pod, stack):
        name = pod["metadata"]["name"]
        if name not in self.controllers:
            process, port = controller_of(self.cluster, pod, self.folder)
            self.controllers[name] = stack.enter_context(process), port
        return is_ready(self.controllers[name][1])

    def _cert_manager(self):
        configurations = self.configurations()
        self.lapses += not any("webhooks" in each for each in configurations)
        for stored in configurations:
            if not all("caBundle" in webhook["clientConfig"] for webhook in stored.get("webhooks", ())):
                for webhook in stored["webhooks"]:
                    webhook["clientConfig"]["caBundle"] = self.bundle
                self.cluster.replace(stored, fieldManager="cainjector")


@pytest.fixture
def site(cluster, namespace, tmp_path):
    site, done = Site(cluster, namespace, tmp_path), threading.Event()
    with ExitStack() as stack:
        for obj in [*chart(namespace), {"apiVersion": "admissionregistration.k8s.io/v1", "kind": KIND}]:
            if "namespace" not in obj.setdefault("metadata", {"name": "slicetoll"}):
                stack.callback(cluster.delete, obj)
        player = threading.Thread(target=site.play, args=[stack, done])
        player.start()
        try:
            yield site
        finally:
            done.set()
            player.join()


def test_a_release_from_install_to_uninstall(site, cluster):
    """One story, since each step takes seconds. Every earlier controller keeps running beside the newest."""
    site.servers_start = False
    site.upgrade()
    eventually(lambda: site.has_said("has no pod available"))
    assert site.registered() == {KEPT: []}  # so nothing is refused before there is a server
    site.servers_start = True
    site.comes_to_have({})

    # While old pods answer, their webhooks stay.
    site.lapses, site.servers_start = 0, False
    site.upgrade(*SET_CHANGED)
    eventually(lambda: site.has_said("still has pods of an earlier revision"))
    assert (site.registered(), site.lapses) == (site.wanted({}), 0)
    cluster.patch(cluster.get(KIND, KEPT), {"webhooks": None})  # as a deploy tool does that replaces objects
    site.comes_to_have(CHANGED)
    site.servers_start = True
    cluster.kubectl("rollout", "status", "deployment/slicetoll", f"-n{site.namespace}")
    site.lapses = 0

    # Helm's wait ends when the controller is ready, which is when the webhooks are in force.
    assert site.helm("rollback", "--wait").returncode == 0
    assert site.registered() == site.wanted({})
    assert site.lapses == 0

    # What is essential is put right, and an administrator's edit to the rest stands.
    kept = cluster.get(KIND, KEPT)
    cluster.patch(kept, [{"op": "remove", "path": "/webhooks/0/matchConditions/0"}])
    site.comes_to_have({})
    edited = cluster.patch(kept, [{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 3}])

    # With the webhook down, audit mode must still be able to let workloads through.
    site.servers_start = False
    for pod in cluster.list("Pod", site.namespace, labelSelector="app.kubernetes.io/name=slicetoll"):
        cluster.delete(pod)
    eventually(lambda: "availableReplicas" not in cluster.get("Deployment", "slicetoll", site.namespace)["status"])
    assert cluster.get(kept) == edited
    site.upgrade("--set=settings.mode=audit")
    site.comes_to_have({"mode": "audit"})

    # Deleted in an emergency, it stays deleted, and its controller may touch no other.
    cluster.delete(kept)
    eventually(lambda: site.has_said("only an install makes it"))
    account = f"--as=system:serviceaccount:{site.namespace}:slicetoll-controller"
    for verb, name in [("create", ""), ("patch", "/slicetoll"), ("patch", "/other")]:
        answer = cluster.kubectl("auth", "can-i", verb, f"mutatingwebhookconfigurations{name}", account, check=False)
        assert answer.stdout == "no\n"
    site.upgrade("--set=settings.mode=audit")
    site.servers_start = True
    site.comes_to_have({"mode": "audit"})

    assert site.helm("uninstall").returncode == 0
    assert site.registered() == {}


def test_a_commit_that_is_reverted_under_server_side_apply_leaves_nothing_behind(site):
    for settings in (CHANGED, {}):
        site.sync(settings)
        site.comes_to_have(settings)


def test_webhooks_that_were_written_out_stay_until_the_controller_has_its_own_and_come_back(site):
    (site.folder / "printed.yaml").write_text(yaml.safe_dump(printed_for({}, site.namespace)))
    site.upgrade(f"--set-file=webhooks={site.folder}/printed.yaml")
    site.comes_to_have({}, "slicetoll")
    site.lapses, site.backend = 0, "das"
    site.upgrade(*SET_CHANGED)
    site.comes_to_have(CHANGED)
    assert site.helm("rollback").returncode == 0
    site.comes_to_have({}, "slicetoll")
    assert site.lapses == 0
