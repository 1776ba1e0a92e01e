"""Objects as 0.1.0 (390aba6) stored them after `kubectl apply`: every kind, on both back ends."""

import json
from pathlib import Path

import pytest

from handlers import Context, Settings, is_uncharged
from tests.support.admit import LAST_APPLIED, admit, alternatives, applied, clone, judge
from tests.support.workloads import PROFILES, annotations_of, child_pod, pods_of

ROWS = [
    pytest.param(backend, row, id=f"{backend}-{row['kind']}-{row['shape']}")
    for backend in ("das", "dra")
    for row in map(json.loads, Path(__file__).with_name(f"stored-{backend}.jsonl").read_text().splitlines())
]
WORKLOADS = [row for row in ROWS if row.values[1]["kind"] != "Pod"]


@pytest.mark.parametrize(("backend", "row"), ROWS)
def test_it_stays_as_stored_when_it_is_labelled_or_applied_again(backend, row):
    stored = row["stored"]
    labelled = clone(stored)
    labelled["metadata"]["labels"]["team"] = "a"
    decision = judge(labelled, stored, backend=backend)
    assert (decision.allowed, decision.patch, decision.warnings) == (True, [], [])

    manifest = json.loads(annotations_of(stored)[LAST_APPLIED])
    assert admit(applied(manifest, stored), stored, backend=backend) == stored
    assert not is_uncharged(stored, Context(Settings(backend=backend)))


@pytest.mark.parametrize(("backend", "row"), WORKLOADS)
def test_every_container_of_its_pods_gets_its_slice(backend, row):
    profile, holders = ("3g.20gb", 1) if row["shape"] == "one container" else ("1g.5gb", 2)
    for template in pods_of(row["stored"]):
        pod = admit(child_pod(template), backend=backend)
        resources = [c["resources"] for c in pod["spec"]["containers"] + pod["spec"].get("initContainers", [])]
        if backend == "das":
            assert [each["limits"][f"mig.das.com/{profile}"] for each in resources] == ["1"] * holders
            assert annotations_of(pod)[PROFILES] == f"{profile}:{holders}"
        else:
            assert [len(each["claims"]) for each in resources] == [1] * holders
            assert alternatives(pod)[0][0] == (profile, 1)
            assert [made["metadata"]["name"] for made in pod.decision.prerequisites] == row["claimTemplates"]
