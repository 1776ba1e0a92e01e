"""slicetoll's decisions, with no server and no I/O. docs/development.md has an example.

- `decide` says what would happen to an object; `review` is the same without the copy.
  A `Decision` has `allowed`, `patch`, `refusals`, `warnings`, and the `prerequisites` to create first.
- `Context` holds the `Settings`, cluster facts such as `StaticFacts`, and `kinds`, which describes every `Kind`.
  It can be reused, and raises `SettingsError` for settings that cannot work. `msgspec.convert(mapping, Settings)`
  reads a mapping that is spelt as the file is.
- Rules that need queues do nothing without facts: `StaticFacts(objects)`, or your own `get(source, namespace, name)`.
  That may raise `FactMissing`, which passes through `decide`: fetch the object, and call again.
- `pod_sets`, `compare`, `holds_slices`, `is_queued` and `is_uncharged` work out an object's slices and charge.
- `ruled_out` says which flavors of its queue have no Node for it.
"""

from handlers.context import Context
from handlers.core.decision import Decision
from handlers.core.facts import FactMissing, Facts, Source, StaticFacts
from handlers.core.refusal import Reason, Refusal
from handlers.core.review.subject import Request
from handlers.core.settings import Settings, SettingsError
from handlers.core.template.kind import Kind
from handlers.core.template.podsets import Verdict
from handlers.describe import Comparison, PodSet, compare, holds_slices, is_queued, is_uncharged, pod_sets, ruled_out
from handlers.pipeline import decide, review

__all__ = [
    "Comparison",
    "Context",
    "Decision",
    "FactMissing",
    "Facts",
    "Kind",
    "PodSet",
    "Reason",
    "Refusal",
    "Request",
    "Settings",
    "SettingsError",
    "Source",
    "StaticFacts",
    "Verdict",
    "compare",
    "decide",
    "holds_slices",
    "is_queued",
    "is_uncharged",
    "pod_sets",
    "review",
    "ruled_out",
]
