"""A stand-in for the kubelet plugin of NVIDIA's DRA driver.

It prepares a claim by writing a CDI device that names the claim's slices in NVIDIA_VISIBLE_DEVICES, as
MIG-<profile>-<place>. The messages are those of k8s.io/kubelet/pkg/apis/dra/v1 and pluginregistration/v1.
"""

import json
import os
import re
import ssl
from pathlib import Path
from urllib.request import Request, urlopen

from kubelet_api import empty, field, serve, values

DRIVER = "gpu.nvidia.com"
SOCKET = f"/var/lib/kubelet/plugins_registry/{DRIVER}.sock"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CDI_KIND = "nvidia.com/claim"
DEVICE = re.compile(r"gpu-\d+-mig-(\d+g)(\d+gb)")  # a device's name may hold no dot


def allocated(namespace, name):
    host = f"{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    request = Request(
        f"https://{host}/apis/resource.k8s.io/v1/namespaces/{namespace}/resourceclaims/{name}",
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
    )
    with urlopen(request, context=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")) as response:
        return json.load(response)["status"]["allocation"]["devices"]["results"]


def prepare(request, context):
    response = b""
    for claim in values(request):
        namespace, uid, name = (value.decode() for value in values(claim))
        results = allocated(namespace, name)
        slices = ",".join(DEVICE.sub(r"MIG-\1.\2", result["device"]) for result in results)
        device = {"name": f"c{uid}", "containerEdits": {"env": [f"NVIDIA_VISIBLE_DEVICES={slices}"]}}
        spec = {"cdiVersion": "0.5.0", "kind": CDI_KIND, "devices": [device]}
        Path(f"/var/run/cdi/{uid}.json").write_text(json.dumps(spec))
        devices = (field(2, r["pool"]) + field(3, r["device"]) + field(4, f"{CDI_KIND}=c{uid}") for r in results)
        response += field(1, field(1, uid) + field(2, b"".join(field(1, device) for device in devices)))
    return response


def unprepare(request, context):
    uids = [uid for _, uid, _ in map(values, values(request))]
    for uid in uids:
        Path(f"/var/run/cdi/{uid.decode()}.json").unlink(missing_ok=True)
    return b"".join(field(1, field(1, uid) + field(2, b"")) for uid in uids)


def describe(request, context):
    return field(1, "DRAPlugin") + field(2, DRIVER) + field(3, SOCKET) + field(4, "v1.DRAPlugin")


if __name__ == "__main__":
    registration = {"GetInfo": describe, "NotifyRegistrationStatus": empty}
    plugin = {"NodePrepareResources": prepare, "NodeUnprepareResources": unprepare}
    services = {"pluginregistration.Registration": registration, "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin": plugin}
    serve(SOCKET, services).wait_for_termination()
