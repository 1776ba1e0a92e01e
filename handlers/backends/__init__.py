"""The allocators that cut slices. `handlers.core.review.backend` says what each must do."""

from collections.abc import Mapping

from handlers.backends.das import Das
from handlers.backends.dra import Dra
from handlers.core.review.backend import Backend

BACKENDS: Mapping[str, type[Backend]] = {"das": Das, "dra": Dra}
"""By the value of the setting `backend`."""
ASSUMED = "das"
"""What `auto` means where there is no cluster to ask."""
