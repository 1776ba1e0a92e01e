"""The DAS webhook's own samples give what it gave. They are its project's work, so they are not kept here."""

import json
import os
from pathlib import Path

import pytest
import yaml

from tests.support.admit import admit
from tests.support.workloads import PROFILES, annotations_of

FOLDER = os.environ.get("SLICETOLL_DAS_SAMPLES")
RESULTS = json.loads(Path(FOLDER, "das-results.json").read_text()) if FOLDER else {}


def pod_templates(value):
    if isinstance(value, dict) and isinstance(value.get("spec"), dict) and "containers" in value["spec"]:
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from pod_templates(child)


def outcome(pod):
    def gpu(container, section):
        return {k: str(v) for k, v in container["resources"].get(section, {}).items() if "/" in k}

    spec = pod["spec"]
    return {
        "profiles": annotations_of(pod).get(PROFILES),
        "schedulerName": spec.get("schedulerName"),
        "runtimeClassName": spec.get("runtimeClassName"),
        "containers": {c["name"]: {s: gpu(c, s) for s in ("limits", "requests")} for c in spec["containers"]},
    }


if RESULTS:

    @pytest.mark.parametrize("sample", RESULTS)
    def test_a_sample_gives_what_the_das_webhook_gave(sample):
        file, index = sample.split("#")
        documents = [doc for doc in yaml.safe_load_all(Path(FOLDER, "das", file).read_text()) if doc]
        stored, expected = admit(documents[int(index)]), RESULTS[sample]
        if stored["kind"] in ("StatefulSet", "LeaderWorkerSet"):  # only their Pods get the runtime class
            expected = [each | {"runtimeClassName": None} for each in expected]
        assert [outcome(pod) for pod in pod_templates(stored)] == expected
