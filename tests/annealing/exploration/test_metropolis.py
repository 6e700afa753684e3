"""The plain method, the Metropolis rule and the history."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skevo import AnnealingMinimizer

WALK_ONLY = {"polish": False, "reheat": False, "bounds": [(0, 31)], "random_state": 0}
PLAIN = {"temperature": 1, "cooling": 0.98, "steps": 100, "neighbors": "uniform", "p0": 1e-4}


def quartic(x):
    return -0.1 * x[0] ** 4 - x[0] ** 2 + 0.2 * x[0] + 5


def cubic(x):
    return -2 * x[0] ** 3 + 4 * x[0] + 2


def walk(fun=quartic, **changes):
    return AnnealingMinimizer(**WALK_ONLY | PLAIN | changes).maximize(fun)


@pytest.mark.parametrize(
    ("fun", "x", "value"), [(quartic, 0.0998, 5.00999), (cubic, 0.8165, 4.17732)]
)
def test_reference_problems(fun, x, value):
    assert walk(fun).fun == pytest.approx(value, abs=0.02)
    default = AnnealingMinimizer(random_state=0).maximize(fun, bounds=[(0, 31)])
    assert_allclose([default.x[0], default.fun], [x, value], atol=1e-4)


@pytest.mark.parametrize("temperature", [1, 3])
def test_the_plain_method_draws_twenty_neighbours_a_degree(temperature):
    result = walk(temperature=temperature)
    assert result.nit == 100
    assert result.nfev == 1 + sum(round(20 * temperature * 0.98**step) for step in range(100))


def test_p0_is_the_chance_of_a_worse_move():
    assert np.all(np.diff(walk(p0=0).history.accepted) >= 0)
    restless = walk(p0=1)
    assert restless.naccept == restless.nfev
    assert walk(p0=1e-4).naccept < walk(p0=0.005).naccept < walk(p0=0.1).naccept


def test_the_best_is_returned_wherever_the_walk_ends():
    result = walk(p0=0.5)
    assert result.history.accepted[-1] < result.fun == result.history.best[-1]
    assert np.all(np.diff(result.history.best) >= 0)


def test_metropolis_spends_time_by_boltzmanns_law():
    history = walk(lambda x: -x[0], p0=None, temperature=3, cooling=1, steps=400).history
    mean_depth = np.average(-history.accepted[:-1], weights=np.diff(history.nfev))
    assert mean_depth == pytest.approx(3, rel=0.2)


def test_the_history_stays_small():
    result = walk(p0=1, cooling=1, steps=1000)
    assert result.naccept > 20_000
    assert 1000 <= len(result.history.accepted) <= 2000
    assert result.history.nfev[-1] == result.nfev
