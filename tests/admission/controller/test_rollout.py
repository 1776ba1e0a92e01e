from datetime import UTC, datetime, timedelta

import pytest

from admission.controller.reconciler import Pass, Report
from admission.controller.rollout import UNLESS_SUPERSEDED, During, Phase, Rollout
from admission.inventory.snapshot import Snapshot
from handlers import Settings

ROLLOUT = Rollout("gpu", "slicetoll", "new")


def deployment(container="slicetoll", revision="new", seconds_ago=60, **status):
    env = [{"name": "SLICETOLL_REVISION", "value": revision}] if revision else []
    progressed = f"{datetime.now(UTC) - timedelta(seconds=seconds_ago):%Y-%m-%dT%H:%M:%SZ}"
    rolled_out = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}
    return {
        "metadata": {"generation": 2},
        "spec": {"template": {"spec": {"containers": [{"name": "manager"}, {"name": container, "env": env}]}}},
        "status": rolled_out | status | {"conditions": [{"type": "Progressing", "lastUpdateTime": progressed}]},
    }


def seeing(stored=None):
    (source,) = ROLLOUT.sources
    return Pass("test", None, Snapshot(Settings(), {source: {source.key: source.digest(stored)} if stored else {}}))


@pytest.mark.parametrize(
    ("changes", "phase"),
    [
        ({}, Phase.SERVING),
        ({"availableReplicas": 1}, Phase.SERVING),
        ({"seconds_ago": 0}, Phase.DRAINING),
        ({"replicas": 3}, Phase.MIXED),
        ({"observedGeneration": 1}, Phase.MIXED),
        ({"replicas": 3, "availableReplicas": None}, Phase.DOWN),
        ({"revision": "other", "availableReplicas": None}, Phase.SUPERSEDED),
        ({"revision": None}, Phase.SUPERSEDED),  # rolled back to a release with no controller
        ({"container": "other"}, Phase.ABSENT),
    ],
)
def test_the_phase_follows_from_the_deployment(changes, phase):
    assert ROLLOUT.phase(seeing(deployment(**changes))) is phase


async def test_a_reconciler_rests_once_the_webhook_has_moved_on():
    class Writer:
        name = "writer"

        async def reconcile(self, cluster):
            return {"node/a": Report("written")}

    gated = During(UNLESS_SUPERSEDED, ROLLOUT, Writer())
    assert [*await gated.reconcile(seeing())] == [*await gated.reconcile(seeing(deployment()))] == ["node/a"]
    ((subject, report),) = (await gated.reconcile(seeing(deployment(revision="newer")))).items()
    assert (subject, report.failed) == ("deployment/slicetoll", True)
