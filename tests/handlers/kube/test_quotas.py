import pytest

from handlers.kube.quotas import QuotaTree, read_member

KEY = "flavor", "gb"


def member(nominal=0, used=0, parent="", active=True, **limits):
    flavors = [{"name": "flavor", "resources": [{"name": "gb", "nominalQuota": nominal} | limits]}]
    status = {
        "flavorsReservation": [{"name": "flavor", "resources": [{"name": "gb", "total": str(used)}]}],
        "conditions": [{"type": "Active", "status": str(active)}],
    }
    return read_member({"spec": {"cohortName": parent, "resourceGroups": [{"flavors": flavors}]}, "status": status})


def room(quotas):
    return tuple(amount // 1000 for amount in quotas.room("team", KEY))


@pytest.mark.parametrize(
    ("team", "other", "cohorts", "wanted"),
    [
        (member(40, 10), member(80), {}, (40, 30, 30, 40)),
        (member(40, 10, "a"), member(80, 20, "a"), {}, (40, 30, 90, 120)),
        (member(40, 10, "a"), member(80, 100, "a"), {}, (40, 30, 10, 120)),
        (member(40, 10, "a", borrowingLimit=5), member(80, 0, "a"), {}, (40, 30, 35, 45)),
        (member(40, 10, "a"), member(80, 20, "a", lendingLimit=30), {}, (40, 30, 60, 70)),
        (member(40, 10, "a", lendingLimit=10), member(0, 10, "a"), {}, (40, 30, 20, 40)),
        (member(40, 10, "a"), member(80, 0, "a", active=False), {}, (40, 30, 30, 40)),
        (member(0, 10, "a"), member(0, 20, "a"), {"a": member(80)}, (0, -10, 50, 80)),
        (member(0, 0, "a"), member(80, 0, "b"), {"a": member(parent="top"), "b": member(parent="top")}, (0, 0, 80, 80)),
        (member(0, 0, "a"), member(80, 0, "b"), {"a": member(parent="b"), "b": member(parent="a")}, (0, 0, 0, 0)),
    ],
    ids=["alone", "idle", "lent", "borrows", "other lends", "lends", "inactive", "a Cohort's", "a tree", "a cycle"],
)
def test_room_is_what_kueue_would_give(team, other, cohorts, wanted):
    assert room(QuotaTree({"team": team, "other": other}, cohorts)) == wanted


@pytest.mark.parametrize("limits", [{}, {"lendingLimit": 30}])
@pytest.mark.parametrize("added", [10, 70])
def test_added_usage_counts_as_reported_usage_does(limits, added):
    def quotas(used):
        return QuotaTree({"team": member(40, 0, "a"), "other": member(80, used, "a", **limits)}, {})

    expected = quotas(5)
    expected.add("other", KEY, added * 1000)
    assert (room(expected), room(expected.as_reported())) == (room(quotas(5 + added)), room(quotas(5)))
