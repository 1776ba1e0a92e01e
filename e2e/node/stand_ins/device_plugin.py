"""A stand-in for DAS's device plugin: `device_plugin.py PROFILE...` offers mig.das.com/PROFILE to the kubelet.

As in DAS, every allocation cuts a new slice, even where the kubelet reuses an init container's device, and the
container learns of it in NVIDIA_VISIBLE_DEVICES. A slice is named MIG-<profile>-<random>.
The messages are those of k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1.
"""

import secrets
import signal
import sys
from threading import Event

import grpc
from kubelet_api import empty, field, serve, values

SOCKETS = "/var/lib/kubelet/device-plugins"
DEVICES = 16


def list_and_watch(request, context):
    yield b"".join(field(1, field(1, str(index)) + field(2, "Healthy")) for index in range(DEVICES))
    ended = Event()
    context.add_callback(ended.set)
    ended.wait()


def offer(profile):
    def allocate(request, context):
        response = b""
        for container in values(request):
            slices = ",".join(f"MIG-{profile}-{secrets.token_hex(3)}" for _ in values(container))
            response += field(1, field(1, field(1, "NVIDIA_VISIBLE_DEVICES") + field(2, slices)))
        return response

    methods = {"GetDevicePluginOptions": empty, "ListAndWatch": list_and_watch, "Allocate": allocate}
    server = serve(f"{SOCKETS}/{profile}.sock", {"v1beta1.DevicePlugin": methods})
    with grpc.insecure_channel(f"unix://{SOCKETS}/kubelet.sock") as kubelet:
        request = field(1, "v1beta1") + field(2, f"{profile}.sock") + field(3, f"mig.das.com/{profile}")
        kubelet.unary_unary("/v1beta1.Registration/Register")(request, timeout=60, wait_for_ready=True)
    return server


if __name__ == "__main__":
    servers = [offer(profile) for profile in sys.argv[1:]]
    signal.pause()
