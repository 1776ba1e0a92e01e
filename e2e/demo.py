"""`make demo`: send config/samples to the real `slicetoll serve` over HTTPS, and show what changed."""

import base64
import json
import os
import ssl
import sys
import uuid
from contextlib import ExitStack, closing
from copy import deepcopy
from http.client import HTTPSConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.text import Text

from admission.documents import manifests
from admission.preview import render
from admission.preview.simulation import Simulation
from admission.preview.terminal import show
from admission.settings import load_settings
from e2e.harness.server import SLICETOLL
from e2e.stand_in import stand_in
from handlers import Decision
from tests.support.process import Process

SAMPLES = Path(os.path.relpath(Path(__file__).parent.parent / "config/samples"))


class Webhook(Process):
    """`slicetoll serve` with a certificate of its own, called as the API server calls it."""

    def __init__(self, settings_file, folder, cluster):
        self.settings, self._cluster = load_settings(settings_file), cluster
        flags = ["--listen=127.0.0.1", "--port=0", f"--config={settings_file}", f"--kubeconfig={folder}/kubeconfig"]
        log_file = folder / f"{settings_file.stem}.log"
        super().__init__([*SLICETOLL, "serve", *flags], log_file, env={"TMPDIR": str(folder)})

    def logged(self, field):
        def find():
            entries = (json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{"))
            return next((entry[field] for entry in entries if field in entry), None)

        return self.wait_until(find)

    def decide(self, obj, old, context, namespace):
        request = {"uid": str(uuid.uuid4()), "namespace": namespace, "object": obj, "oldObject": old}
        review = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": request | {"operation": "UPDATE" if old else "CREATE"},
        }
        known = len(self._cluster)
        response = self._post(context.kinds.of(obj).route, review)["response"]
        if not response["allowed"]:
            sys.exit(f"{render.title(obj)} was refused: {response['status']['message']}")
        patch = json.loads(base64.b64decode(response.get("patch", "")) or "[]")
        return Decision(patch, warnings=response.get("warnings", []), prerequisites=self._cluster[known:])

    def _post(self, route, body):
        self.logged("backend")  # the last line of its start-up
        trust = ssl.create_default_context(cafile=self.logged("ca_file"))
        with closing(HTTPSConnection("127.0.0.1", self.logged("port"), context=trust, timeout=60)) as connection:
            connection.request("POST", route, json.dumps(body), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            if reply.status != 200:
                sys.exit(f"POST {route} gave {reply.status}: {reply.read().decode()}")
            return json.load(reply)


def read(*paths):
    return manifests.read([str(SAMPLES / path) for path in paths], print)


def scene(heading, webhook, manifests, stored=()):
    address = f"Sent to https://127.0.0.1:{webhook.logged('port')}, verified against the CA that it made."
    outcomes = Simulation(webhook.settings, manifests, stored, decide=webhook.decide).run()
    intro = [Text(), Text(f" {heading} ", "bold reverse"), Text(address, "dim"), Text()]
    show([*intro, *render.report(outcomes)], sys.stdout)


def main():
    samples, ray = read(".", "in-house"), read("raycluster.yaml")
    smaller = deepcopy(ray)
    smaller[0].object["spec"]["workerGroupSpecs"][0]["replicas"] = 2
    cluster = [sample.object for sample in samples if sample.object["apiVersion"].startswith("kueue.")]

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slicetoll-demo-")))
        stack.enter_context(stand_in(cluster, folder / "kubeconfig"))
        das, dra = (
            stack.enter_context(Webhook(SAMPLES / "settings" / name, folder, cluster))
            for name in ("in-house.yaml", "dra.yaml")
        )
        intro = (
            "Starting `slicetoll serve` on loopback, once for each back end. There is no cluster here:",
            "a small stand-in for the API server gives it the samples' queues, and takes what it creates.",
        )
        show(map(Text, intro), sys.stdout)
        scene("Slices become quota, and a MultiKueue queue sets managedBy", das, samples)
        scene("A resize: the RayCluster goes from 4 workers to 2", das, smaller, stored=ray)
        scene("Fallbacks, with `backend: dra`", dra, read("dra"))
    show(
        [Text(), Text(f"Try your own manifests: {os.path.relpath(sys.prefix)}/bin/slicetoll preview -f FILE")],
        sys.stdout,
    )


if __name__ == "__main__":
    main()
