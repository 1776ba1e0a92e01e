from admission.controller.pools import FIRST_SIGHT, REPUBLISHING, SteadyPools
from admission.inventory.devices import read_slice
from tests.support.gpu_nodes import DRIVER, driver_slices

OLD, NEW = ([*map(read_slice, driver_slices("n", cards, generation=cards))] for cards in (2, 3))


def test_the_last_whole_pool_stands_in_for_a_while():
    pools = SteadyPools(DRIVER)
    assert pools.parts(["n"], OLD, 0) == OLD
    assert pools.parts(["n"], [], 100) == OLD
    assert pools.parts(["n"], NEW[:1], 99 + REPUBLISHING) == OLD
    assert pools.parts(["n"], NEW[:1], 100 + REPUBLISHING) == NEW[:1]
    assert pools.parts(["n"], NEW, 200) == NEW
    assert pools.parts([], NEW, 201) == []
    assert pools.parts(["n"], [], 202) == []


def test_a_pool_that_is_half_published_at_the_start_is_given_a_moment():
    pools = SteadyPools(DRIVER)
    for now, is_too_early in ((0, True), (FIRST_SIGHT, False)):
        pools.parts(["n"], NEW[:1], now)
        assert pools.is_too_early == is_too_early
