"""`python -m e2e.bench.memory`: the worst bodies that fit the size limit, under the sidecar's memory limit. Linux only.

The server has a cluster that never answers, so its client is loaded and reviews that need facts pile up.
"""

import json
import re
import resource
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from admission.server.wire import MAX_BODY, MAX_BRACKETS
from e2e.bench.contenders import Running
from tests.support.serving import Server, job, review_of, silent_api_server

LIMIT_MIB = 512
FILL = "<fill>"
ROOM = MAX_BODY - 2000


def filled(obj, item, size, update=False):
    """A review of about `size` bytes, in which FILL has become many times `item`."""
    body = review_of(obj, **({"operation": "UPDATE", "oldObject": obj} if update else {}))
    marker = json.dumps(FILL).encode()
    count = size // body.count(marker) // (len(item) + 1)
    return f"/mutate-{obj['kind'].lower()}?timeout=3s", body.replace(marker, b",".join([item] * count))


def cases():
    """Name -> the route, the body, and how many are sent at once."""
    replicas = {"Worker": {"template": {"spec": {"containers": [FILL]}}}}
    pytorch = job() | {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "spec": {"pytorchReplicaSpecs": replicas}}
    jobset = job() | {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "spec": {"replicatedJobs": [FILL]}}
    padded = job()
    padded["spec"]["padding"] = [FILL]
    maps, lists = b'{"":' * 200 + b"0" + b"}" * 200, b"[" * 200 + b"]" * 200
    # As many maps as are allowed, and short strings in the room that is left.
    densest = maps + b',"ab"' * (200 * (ROOM // MAX_BRACKETS - 4) // 6)
    return {
        "empty containers": (*filled(pytorch, b"{}", 2_900_000), 1),
        "more empty containers": (*filled(pytorch, b"{}", 6_700_000), 1),
        "empty containers, UPDATE": (*filled(pytorch, b"{}", ROOM, update=True), 1),
        "empty containers, at once": (*filled(pytorch, b"{}", 2_900_000), 8),
        "empty templates": (*filled(jobset, b'{"template":{"spec":{"template":{}}}}', ROOM), 1),
        "nested lists": (*filled(padded, lists, ROOM), 1),
        "short strings": (*filled(padded, b'"ab"', ROOM), 1),
        "nested maps": (*filled(padded, densest, ROOM), 1),
        "nested maps, UPDATE": (*filled(padded, densest, ROOM, update=True), 1),
        "nested maps, at once": (*filled(padded, densest, ROOM), 2),
        "smaller nested maps, at once": (*filled(padded, maps, 2_000_000), 8),
    }


def send(server, path, body):
    try:
        reply = server.post(body, path)
    except OSError:  # an overloaded server answers before it has read the body
        return "cut off"
    return str(reply.status) if reply.status != 200 else "allowed" if reply.response["allowed"] else "refused"


def measure(kubeconfig, path, body, clients):
    """The answers, the server's peak RSS in MiB, and the seconds of CPU that it spent."""
    with Server(f"--kubeconfig={kubeconfig}") as server, ThreadPoolExecutor(clients) as pool:
        server.wait_for("configured")
        pid = server.process.pid
        resource.prlimit(pid, resource.RLIMIT_DATA, (LIMIT_MIB * 2**20,) * 2)
        process = Running("slicetoll", "", pid)
        before = process.cpu_time()
        answers = Counter(pool.map(lambda _: send(server, path, body), range(clients)))
        if server.process.poll() is not None:
            return Counter(["died"]), LIMIT_MIB, 0
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        return answers, int(peak) / 1024, process.cpu_time() - before


@click.command()
def main():
    """Exits with 1 if the server runs out of memory, or answers 500."""
    failed = False
    with TemporaryDirectory(prefix="slicetoll-bench-") as folder, silent_api_server(Path(folder)) as kubeconfig:
        for name, (path, body, clients) in cases().items():
            answers, peak, cpu = measure(kubeconfig, path, body, clients)
            failed |= peak >= LIMIT_MIB or not answers.keys() <= {"allowed", "refused", "413", "503", "cut off"}
            shown = ", ".join(f"{count} {answer}" for answer, count in answers.items())
            click.echo(f"{name:29} {len(body) / 1e6:.1f} MB {peak:4.0f} MiB {cpu:5.2f} s CPU  {shown}")
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
