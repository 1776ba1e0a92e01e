"""What an admin can do about the cluster, where `queues`, the controller and the diagnosis all give the same advice."""

from handlers.kube.names import WHOLE_GPU

WRITE_LABELS = "slicetoll's controller writes it by itself once installed"
WHOLE_GPUS_NEED = (
    "turn on Kubernetes' gate DRAExtendedResource in the API server, the scheduler and the kubelets, and install"
    f" NVIDIA's DRA driver again, so that its DeviceClass keeps `extendedResourceName: {WHOLE_GPU}`"
)
