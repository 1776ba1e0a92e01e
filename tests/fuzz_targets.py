"""What must hold for any input to each parser, with seeds. tests/fuzz.py drives these."""

import json
from contextlib import suppress
from pathlib import Path

import jsonpatch

from admission.documents import manifests
from admission.documents.kubectl_yaml import Fault
from admission.errors import InputError
from admission.preview import formats, render
from admission.preview.simulation import Simulation
from admission.server import wire
from admission.settings import parse_settings_file
from handlers import Context, Settings, StaticFacts, review
from handlers.core.request.das_annotation import parse_das_profiles
from handlers.core.request.record import format_record, parse_record
from handlers.gpu.fallback import format_fallbacks, parse_fallbacks
from handlers.gpu.profile import parse_profile
from handlers.kube.quantity import parse_quantity, parse_whole
from tests.support.workloads import CASES, make

SAMPLES = Path(__file__).parent.parent / "config/samples"
MANIFESTS = manifests.read([str(SAMPLES), str(SAMPLES / "dra")], print)
MANIFESTS += [manifests.Document(make(kind), kind) for kind in CASES]
SETTINGS = (Settings(), Settings(backend="dra"))
CONTEXTS = [Context(settings, StaticFacts(d.object for d in MANIFESTS)) for settings in SETTINGS]


def check_review(data):
    """Any body is refused as bad, or gets an answer whose patch applies."""
    for context in CONTEXTS:
        try:
            parsed = wire.parse(data)
        except wire.BadReview:
            return
        if parsed.request:
            decision = review(parsed.request, context)
            json.loads(wire.answer(parsed.uid, decision))
            if decision.patch:
                sent = wire.parse(data).request.object
                assert jsonpatch.apply_patch(sent, decision.patch, in_place=True) == parsed.request.object


def check_quantity(data):
    if (whole := parse_whole(data.decode(errors="replace"))) is not None:
        assert whole == parse_quantity(data.decode(errors="replace")) >= 0


def check_profile(data):
    assert all(count > 0 for count in parse_das_profiles(data.decode(errors="replace")).values())
    if profile := parse_profile(data.decode(errors="replace")):
        assert parse_profile(profile.name) == profile
        assert parse_profile(profile.nvidia_resource.removeprefix("nvidia.com/mig-")) == profile
        assert parse_profile(profile.das_resource.removeprefix("mig.das.com/")) == profile


def round_trip(parse, write):
    def check(data):
        try:
            value = parse(data.decode(errors="replace"))
        except ValueError as error:
            cause = str(error)
        else:
            cause = ""
            assert parse(write(value)) == value
        assert cause.isprintable()

    return check


def check_manifests(data):
    """Any file is refused in one line, or is previewed, and dumped so that it reads back the same."""
    try:
        found = manifests.parse(data, "f", str)
    except InputError as error:
        found, cause = [], error.message
    else:
        cause = ""
    assert cause.isprintable()
    objects = [document.object for document in found]
    assert [d.object for d in manifests.parse(manifests.dump(objects).encode(), "f", str)] == objects
    outcomes = Simulation(SETTINGS[len(data) % 2], found, found[:1]).run()
    assert len(json.loads(formats.as_patch(outcomes))) == len(objects)
    assert all(getattr(part, "plain", "").isprintable() for part in render.report(outcomes))


def check_settings(data):
    with suppress(Fault):
        assert isinstance(parse_settings_file(manifests.decode(data)).settings, Settings)


def reviews():
    for settings in SETTINGS:
        for outcome in Simulation(settings, MANIFESTS).run():
            for sent in (outcome, *(child for _, child in outcome.children)) if outcome.patch else ():
                for operation, old in (("CREATE", None), ("UPDATE", sent.after)):
                    request = {"uid": "1", "operation": operation, "object": sent.before, "oldObject": old}
                    yield json.dumps({"apiVersion": wire.API_VERSION, "kind": "AdmissionReview", "request": request})


def files(pattern):
    return [path.read_text() for path in sorted(SAMPLES.glob(pattern))]


RECORD = '{"v":1,"containers":{"a":{"1g.5gb":2}},"fallbacks":{"a":"2g.10gb"},"set":{"b":1},"was":{"b":"c"}}'
ODD_YAML = (
    "apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: A, 0x1: !!int 1e3}\n- <<: *a\n  b: |+\n   c\n"
)

# Name -> the check, and its seeds.
TARGETS = {
    "review": (check_review, list(reviews())),
    "quantity": (check_quantity, ["1", "1000m", "1.5Gi", "-.5e+3"]),
    "profile": (check_profile, ["1g.10gb", "1c.2g.20gb-plus-me.all", "1g.5gb-me", "1g.5gb:1,2g.10gb:+02"]),
    "fallback": (round_trip(parse_fallbacks, format_fallbacks), ["2g.20gb*2, 1g.10gb+me"]),
    "record": (round_trip(parse_record, format_record), [RECORD]),
    "manifests": (check_manifests, [*files("*.yaml"), ODD_YAML, *(json.dumps(d.object) for d in MANIFESTS)]),
    "settings": (check_settings, files("settings/*.yaml")),
}
