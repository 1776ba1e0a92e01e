"""Workloads that really run, and what their containers saw."""

from collections import Counter

from e2e.harness import eventually
from e2e.harness.kueue import QUOTA
from e2e.node.names import STAND_IN_IMAGE

QUEUED = {"kueue.x-k8s.io/queue-name": "queue"}


def plugin(name, arguments, host_paths):
    """The DaemonSet of a program in stand_ins/."""
    paths = {f"host-{index}": path for index, path in enumerate(host_paths)}
    program = {
        "name": "plugin",
        "image": STAND_IN_IMAGE,
        "command": ["/opt/venv/bin/python", *arguments],
        "volumeMounts": [{"name": volume, "mountPath": path} for volume, path in paths.items()],
    }
    volumes = [{"name": key, "hostPath": {"path": path, "type": "DirectoryOrCreate"}} for key, path in paths.items()]
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(program, volumes=volumes)}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def container(name, slices, then="sleep infinity"):
    return {
        "name": name,
        "image": STAND_IN_IMAGE,
        "command": ["sh", "-c", f'echo "devices=$NVIDIA_VISIBLE_DEVICES"; {then}'],
        "resources": {"limits": {f"nvidia.com/mig-{profile}": count for profile, count in slices.items()}},
    }


def pod_spec(*containers, **fields):
    return {"containers": list(containers), "terminationGracePeriodSeconds": 0} | fields


def pod(spec, labels=QUEUED):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "train", "labels": labels}, "spec": spec}


def job(spec, name="train", **metadata):
    template = {"spec": spec | {"restartPolicy": "Never"}}
    metadata |= {"name": name, "labels": QUEUED}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}


def deployment(spec):
    labels = {"app": "train"}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "train", "labels": QUEUED},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    }


def running_pod(cluster, namespace, **query):
    def running():
        pods = cluster.list("Pod", namespace, **query)
        assert [pod["status"]["phase"] for pod in pods] == ["Running"], [pod["status"] for pod in pods]
        return pods[0]

    return eventually(running, timeout=180, interval=0.5)


def devices_of(cluster, pod, name):
    """What a container found in NVIDIA_VISIBLE_DEVICES."""
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/log"
    devices = eventually(lambda: cluster.request("GET", path, container=name)).strip().removeprefix("devices=")
    return [device for device in devices.split(",") if device]


def seen(cluster, pod, name):
    """The profiles of the slices that a stand-in plugin gave to a container, with their counts."""
    return Counter(device.split("-")[1] for device in devices_of(cluster, pod, name))


def wait_for_usage(cluster, queue, gb):
    def used():
        (flavor,) = cluster.get(queue)["status"]["flavorsUsage"]
        assert {resource["name"]: resource["total"] for resource in flavor["resources"]}[QUOTA] == str(gb)
        return True

    eventually(used, interval=0.5)
