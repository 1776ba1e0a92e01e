"""The search against brute force, on clusters small enough to try every set of victims."""

import random
from itertools import combinations, product

import pytest

from admission.desired.room.cards import Card, Loss, Occupant, Want
from admission.desired.room.search import Search
from admission.inventory.device_requests import Alternative
from tests.support.scene import Scene

GPUS = {each.node.name: each.gpus for each in Scene(nodes=2, cards=2).snapshot().inventory.nodes}
PROFILES = sorted({d.profile for gpu in GPUS["n0"] for d in gpu.devices if d.profile and not d.profile.has_suffix})
LARGE = [each for each in PROFILES if each.gb >= 40]


def spots(cards, node, profile):
    return [(node, gpu.name, d) for gpu in GPUS[node][: cards[node]] for d in gpu.devices if d.profile == profile]


def stand_together(taken):
    """By the counters themselves, with none of the search's arithmetic."""
    for node, name in {spot[:2] for spot in taken}:
        devices = [d for *card, d in taken if card == [node, name]]
        counters = next(gpu.counters for gpu in GPUS[node] if gpu.name == name)
        if any(sum(dict(d.takes).get(counter, 0) for d in devices) > amount for counter, amount in counters):
            return False
    return True


def can_place(cards, wants, taken):
    if not wants:
        return True
    for node, mix in product(sorted(wants[0].nodes), product(*wants[0].requests)):
        each = [
            [s for s in spots(cards, node, a.profile) if stand_together([s, *taken])]
            for a in mix
            for _ in range(a.devices)
        ]
        if any(
            stand_together([*chosen, *taken]) and can_place(cards, wants[1:], [*chosen, *taken])
            for chosen in product(*each)
        ):
            return True
    return False


def drawn(seed):
    draw = random.Random(seed)
    cards, held = {"n0": draw.randint(1, 2), "n1": 1}, []
    jobs = [Occupant(name, 0, draw.randint(1, 9), draw.random() < 0.6, draw.random() < 0.4) for name in "abcde"]
    wants = {job: [] for job in jobs}
    for _ in range(9):
        node, profile, job = draw.choice(sorted(cards)), draw.choice(PROFILES[:-1]), draw.choice(jobs)
        spot = draw.choice(spots(cards, node, profile))
        if len(wants[job]) < 2 and stand_together([spot, *(each for _, each in held)]):
            held.append((job, spot))
            job.size, job.frees[node], job.wants = job.size + profile.gb, {}, wants[job].copy
            wants[job].append(Want(((Alternative(profile),),), frozenset(draw.choice([cards, cards, [node]]))))
    requests = [
        ((Alternative(draw.choice(LARGE)),),),
        ((Alternative(draw.choice(LARGE)), Alternative(draw.choice(PROFILES[2:]), 2)),),
        ((Alternative(draw.choice(LARGE)),), (Alternative(draw.choice(PROFILES)),)),
    ]
    waiting = [Want(draw.choice(requests), frozenset(cards)) for _ in range(draw.choice([1, 1, 2]))]
    return cards, held, [job for job in jobs if job.size], waiting


def least_loss(cards, held, jobs, waiting):
    losses = []
    for fates in product(*([None, *["move"] * job.may_move, *["preempt"] * job.may_preempt] for job in jobs)):
        moved, preempted = ([j for j, its in zip(jobs, fates, strict=True) if its == f] for f in ("move", "preempt"))
        ended = moved + preempted
        loss = Loss(sum(j.size for j in preempted), sum(j.size for j in moved), sum(j.work for j in ended), len(ended))
        losses.append((loss, moved, ended))
    for loss, moved, ended in sorted(losses, key=lambda each: each[0]):
        staying = [spot for job, spot in held if job not in ended]
        if can_place(cards, [*waiting, *(want for job in moved for want in job.wants())], staying):
            return loss, ended
    return None, []


@pytest.mark.parametrize("first_seed", range(0, 120, 20))
def test_the_choice_is_valid_and_loses_the_least(first_seed):
    compared = 0
    for seed in range(first_seed, first_seed + 20):
        cards, held, jobs, waiting = drawn(seed)
        board = {
            node: [Card(node, g, [(j, s[2]) for j, s in held if s[:2] == (node, g.name)]) for g in GPUS[node][:count]]
            for node, count in cards.items()
        }
        found, (least, its_ended) = Search(board).best(waiting), least_loss(cards, held, jobs, waiting)
        if found:
            taken = [(spot.card.node, spot.card.gpu.name, spot.device) for way in found.ways for spot in way.spots]
            taken += [spot for job, spot in held if job not in found.moved | found.preempted]
            assert stand_together(taken), seed
            assert can_place(cards, [want for job in found.moved for want in job.wants()], taken), seed
            assert all(job.may_move for job in found.moved), seed
            assert all(job.may_preempt for job in found.preempted), seed
        # Brute force may also stop a job that is in nobody's way, only to make room for one that moves.
        fewer = (
            set(its_ended) - set(each)
            for size in range(1, len(its_ended) + 1)
            for each in combinations(its_ended, size)
        )
        if not any(can_place(cards, waiting, [s for job, s in held if job not in ended]) for ended in fewer):
            assert (found and found.loss) == least, seed
            compared += bool(its_ended)
    assert compared >= 3
