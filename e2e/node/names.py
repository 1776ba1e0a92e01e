"""What both ways to get a cluster agree on."""

from pathlib import Path

ROOT = Path(__file__).parents[2]

# Under localhost, and not :latest, so that no kubelet asks a registry for them.
SLICETOLL_IMAGE = "localhost/slicetoll:e2e"
EARLIER_IMAGE = "localhost/slicetoll:earlier"
STAND_IN_IMAGE = "localhost/slicetoll-stand-in:e2e"
KUEUE_IMAGE = "localhost/kueue:e2e"
