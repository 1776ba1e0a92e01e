"""What an admin can do about the cluster, where `queues`, the controller and the diagnosis all give the same advice."""

WRITE_LABELS = "slicetoll's controller writes it by itself once installed"
WHOLE_GPUS_NEED = "take `gpus.chargeWhole: false` out of the settings"
