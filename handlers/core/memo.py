"""Remember what plain requests turn into.

A cluster's templates differ in images and commands, but ask for the same few slices under the same few container
names. Working the answer out again costs more than the rest of a review.
"""

from msgspec.json import encode

from handlers.core.template import OwnedFields, Template

_MOST_ENTRIES = 1024
_LONGEST_KEY = 1024


class Memo:
    """Holds for one set of settings. It changes how fast a decision comes, never what it is."""

    def __init__(self) -> None:
        self._wanted: dict[bytes, OwnedFields] = {}
        self.get = self._wanted.get

    @staticmethod
    def key(template: Template, found: OwnedFields, quota: str) -> bytes:
        """All that a plain request's answer depends on. Empty for one with our annotations, or with fallbacks."""
        if found.annotations or found.carried is not None or template.fallback_lists:
            return b""
        containers = [(c.name, c.role, c.can_pay) for c in template.containers]
        counter = template.gpu_counter
        return encode((containers, found.resources, found.fields, counter and counter[0], template.warning(quota)))

    def put(self, key: bytes, wanted: OwnedFields) -> None:
        if 0 < len(key) <= _LONGEST_KEY:
            if len(self._wanted) >= _MOST_ENTRIES:
                self._wanted.clear()
            self._wanted[key] = wanted
