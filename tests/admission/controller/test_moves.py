"""Which waiting Workloads are counted again, and the recent picks that keep their number down."""

import random

import pytest

from admission.cluster.quotas import REMEMBER_SECONDS, Ledger
from admission.controller.moves import Moves
from admission.inventory.workloads import read_pin
from handlers import StaticFacts
from handlers.core.facts import QUOTAS
from handlers.rules.reservation.pick import Picker
from handlers.rules.reservation.pins import note_of
from tests.support.admit import admit, clone
from tests.support.prices import A100, H100, ByMemory, models_of, team
from tests.support.reservation import COMPUTE

CARDS = {A100: 2, H100: 1}
ASKED = ByMemory("30Gi", CARDS)
WAITING = ASKED.reserve_among(*team(CARDS, used=CARDS))


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def quotas(queues):
    return StaticFacts(queues).get(QUOTAS, "", "queue")


def waiting(count):
    return {("team", f"w{number:05}"): read_pin(WAITING) for number in range(count)}


def test_only_as_many_move_as_there_is_room_for_and_the_highest_priority_first(monkeypatch):
    workloads = waiting(10_000)
    workloads["team", "w09000"] = read_pin(WAITING | {"spec": WAITING["spec"] | {"priority": 5}})
    picks, pick = [], Picker.pick
    monkeypatch.setattr(Picker, "pick", lambda *args: picks.append(args) or pick(*args))
    assert Moves().due(workloads, quotas(team(CARDS, used=CARDS)), 450) == []
    assert Moves().due(workloads, quotas(team(CARDS, used={H100: 1})), 450) == [("team", "w09000"), ("team", "w00000")]
    assert len(picks) < 10


def test_room_that_was_given_away_is_offered_again_only_when_nobody_has_taken_it():
    clock, workloads, free = Clock(), waiting(9), quotas(team(CARDS, used={H100: 1}))
    moves = Moves(clock)
    assert [len(moves.due(workloads, free, 450)) for _ in range(2)] == [2, 0]
    clock.now += REMEMBER_SECONDS
    assert len(moves.due(workloads, free, 450)) == 2


def test_one_that_the_webhook_leaves_where_it_is_gets_ever_fewer_tries():
    clock, tried = Clock(), []
    moves, only_a100 = Moves(clock), quotas(team({A100: 1, H100: 0}, used={A100: 1}))
    for clock.now in range(200):
        if moves.due(waiting(1), only_a100, 450):
            tried.append(clock.now)
    assert tried == [0, 5, 15, 35, 75, 135, 195]


@pytest.mark.parametrize(
    "change",
    [
        {"spec": WAITING["spec"] | {"active": False}},
        {"status": {"conditions": [{"type": "QuotaReserved", "reason": "OnHold"}]}},
        {"status": {"conditions": [{"type": "QuotaReserved", "message": "Pending the preemption of 2 workload(s)"}]}},
    ],
)
def test_one_that_could_not_use_the_room_is_left_alone(change):
    assert read_pin(WAITING | change) is None


@pytest.mark.parametrize("seed", range(12))
def test_the_moves_end_though_kueue_admits_nothing(seed):
    rng, clock = random.Random(seed), Clock()
    queues = team({card: rng.randint(0, 2) for card in CARDS}, used={card: rng.randint(0, 1) for card in CARDS})
    queues += team({card: rng.randint(0, 1) for card in CARDS}, {card: rng.randint(0, 2) for card in CARDS}, "other")
    on_a100 = ASKED.reserve_among(*team(CARDS, used={H100: 1}))
    stored = {("team", f"w{number}"): clone(each) for number, each in enumerate([WAITING, on_a100] * 3)}
    moves, moved = Moves(clock), []
    for _ in range(10):
        for key in moves.due({key: read_pin(each) for key, each in stored.items()}, quotas(queues), 450):
            before, stored[key] = stored[key], admit(stored[key], stored[key], **ASKED.among(*queues))
            assert models_of(stored[key]) != models_of(before)
            moved.append(key)
        clock.now += REMEMBER_SECONDS
    assert len(moved) == len(set(moved))
    assert all(admit(each, each, **ASKED.among(*queues)) == each for each in stored.values())


def test_a_pick_counts_once_whether_or_not_the_status_shows_it_yet():
    clock, key = Clock(), (A100, COMPUTE)
    ledger, (ask,) = Ledger(clock), note_of(WAITING).pod_sets

    def reported(cards):
        return quotas(team({A100: 4, H100: 0}, used={A100: cards}))

    def pick(name, cards):
        expected = ledger.counted_in(reported(cards))
        ledger.add(("team", name), "queue", [Picker(expected, "queue").pick(ask)], expected)

    def expected_cards(cards):
        return ledger.counted_in(reported(cards)).usage("queue", key) // 7000

    pick("first", 0)
    pick("second", 0)
    assert [expected_cards(cards) for cards in (0, 1, 2, 3)] == [2, 2, 2, 3]
    pick("third", 1)
    assert [expected_cards(cards) for cards in (1, 3)] == [3, 3]
    clock.now += REMEMBER_SECONDS
    assert expected_cards(0) == 0
