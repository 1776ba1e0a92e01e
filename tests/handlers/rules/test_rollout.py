import pytest

from tests.support.admit import admit
from tests.support.prices import flavor, on, team
from tests.support.workloads import make, template

H100 = "h100-80gb"


def warnings(profile, replicas, strategy=None, lent=0, old=False, **settings):
    limits = {profile: 1} if profile else {}
    obj = make("Deployment", template(limits), "queue", replicas=replicas, strategy=strategy or {})
    how = on(H100) | settings | {"facts": [flavor(H100), *team({H100: 1}), *team({H100: lent}, name="other")]}
    stored = admit(obj, **how)
    return [each for each in (admit(obj, stored, **how) if old else stored).decision.warnings if "rollout" in each]


@pytest.mark.parametrize("charged_on", ["pods", "template"])
@pytest.mark.parametrize("old", [False, True])
def test_a_rollout_that_can_never_fit_is_warned_of(charged_on, old):
    (told,) = warnings("4g.40gb", 1, old=old, chargeDeployments=charged_on)
    assert "needs 2 Pods at once, and queue 'queue' can never hold more than 1; set maxSurge: 0" in told


@pytest.mark.parametrize(
    ("profile", "replicas", "more"),
    [
        ("3g.40gb", 1, {}),
        ("4g.40gb", 1, {"lent": 1}),
        ("4g.40gb", 1, {"strategy": {"type": "Recreate"}}),
        ("4g.40gb", 1, {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "25%"}}}),
        ("1g.10gb", 7, {}),  # a quarter of them may stop first
        ("4g.40gb", 0, {}),
        (None, 3, {}),
    ],
)
def test_one_that_can_fit_is_not(profile, replicas, more):
    assert warnings(profile, replicas, **more) == []
