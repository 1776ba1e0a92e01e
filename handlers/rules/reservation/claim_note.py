"""A Workload's note of the claims that it pays for, so that it can be counted again without their templates.

It is the annotation `slicetoll.io/reservation`: for each pod set whose overhead holds GB, the alternatives of each
claim, as in `{"main": [[["3g.40gb", 1], ["2g.20gb", 2]]]}`. A claim that answers a request by memory is a map, with
those under `alternatives`, and so is one for whole GPUs, with their number under `whole`. A pod set's own
annotations would not do, since Kueue copies those back to the job.
"""

from typing import Annotated

import msgspec

from handlers.backends.claim_price import Asked
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import parse_profile
from handlers.gpu.request import SliceRequest
from handlers.gpu.whole import Whole
from handlers.kube.names import RESERVATION
from handlers.kube.unstructured import text

_Alternatives = Annotated[list[tuple[str, Annotated[int, msgspec.Meta(ge=1)]]], msgspec.Meta(min_length=1)]


class _Detailed(msgspec.Struct, omit_defaults=True):
    alternatives: _Alternatives | None = None
    memory: Annotated[int, msgspec.Meta(ge=0)] = 0
    checked: bool = False
    whole: Annotated[int, msgspec.Meta(ge=0)] = 0
    forms: list[str] = []


_Note = dict[str, list[_Alternatives | _Detailed]]
_decode = msgspec.json.Decoder(_Note).decode


class ClaimNote:
    def __init__(self, review: Review) -> None:
        self._review = review
        try:
            self._found: _Note = _decode(text(review.annotations, RESERVATION) or "{}")
        except msgspec.DecodeError:
            self._found = {}
        self._wanted: _Note = {}

    def of(self, pod_set: Template) -> Asked | None:
        """None if there is no note that can be read."""
        asked = Asked()
        for claim in self._found.get(pod_set.name, ()):
            noted = claim if isinstance(claim, _Detailed) else _Detailed(claim)
            if noted.whole:
                asked.whole.append(Whole(noted.whole, frozenset(noted.forms)))
                continue
            alternatives = noted.alternatives or []
            choices = [Choice(profile, count) for name, count in alternatives if (profile := parse_profile(name))]
            if not choices or len(choices) < len(alternatives):
                return None
            asked.slices.append(SliceRequest.of(choices, noted.memory, noted.checked))
        return asked if pod_set.name in self._found else None

    def add(self, pod_set: Template, claims: Asked) -> None:
        whole = [_Detailed(whole=each.count, forms=sorted(each.forms or ())) for each in claims.whole]
        self._wanted[pod_set.name] = [*map(_entry, claims.slices), *whole]

    def write(self) -> None:
        if self._wanted != self._found:
            note = {RESERVATION: msgspec.json.encode(self._wanted).decode()} if self._wanted else {}
            self._review.root.update(("metadata", "annotations"), note, [RESERVATION])


def _entry(claim: SliceRequest) -> _Alternatives | _Detailed:
    alternatives = [(profile.name, count) for slices in claim.alternatives for profile, count in slices.items()]
    return _Detailed(alternatives, claim.memory, claim.checks_memory) if claim.memory else alternatives
