"""Bounds and constraints that are active or singular, and limits that cut a descent short."""

import math

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint, rosen

from skevo import AnnealingMinimizer


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("maxfun", [100, 1500])
@pytest.mark.parametrize("constraints", [(), {"type": "ineq", "fun": lambda x: 9 - x[0] - x[1]}])
def test_a_singular_bound_is_not_tried(seed, maxfun, constraints):
    def cost(x):
        a, b = x.tolist()
        return 40 * a + 0.1 / a + b * math.log(b) + 1 / (5 - b)

    annealer = AnnealingMinimizer(maxfun=maxfun, random_state=seed)
    result = annealer.minimize(cost, bounds=[(0, 5)] * 2, constraints=constraints)
    assert result.status == 4 or result.x[0] == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize("bounds", [(0, 1), (-3, 0.5), (1e-6, 1)])
@pytest.mark.parametrize("jac", [None, lambda x: [1, -1]])
def test_an_optimum_on_the_bounds_is_reached(bounds, jac):
    annealer = AnnealingMinimizer(maxfun=600, random_state=0)
    result = annealer.minimize(lambda x: x[0] - x[1], bounds=[bounds] * 2, jac=jac)
    assert result.x.tolist() == list(bounds)


@pytest.mark.parametrize("seed", range(4))
def test_active_inequalities_hold_strictly(seed):
    def slacks(x):
        return [1.7 - x @ x, x[0] - x[1] ** 2 - 0.3]

    result = AnnealingMinimizer(maxfun=2000, random_state=seed).minimize(
        lambda x: -x[1] - 0.1 * x[0],
        bounds=[(-3, 3)] * 2,
        constraints=NonlinearConstraint(slacks, 0, np.inf),
    )
    assert 0 <= min(slacks(result.x)) <= max(slacks(result.x)) < 1e-8
    assert result.maxcv == 0


def test_two_inequalities_may_make_an_equality():
    sides = [{"type": "ineq", "fun": lambda x, s=s: s * (x[0] + x[1] - 0.7)} for s in (1, -1)]
    annealer = AnnealingMinimizer(maxfun=1000, random_state=0)
    result = annealer.minimize(lambda x: x @ x, bounds=[(-3, 3)] * 2, constraints=sides)
    assert result.fun == pytest.approx(0.245)


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"maxfun": 15}, {"max_time": 1e-9}])
def test_a_descent_cut_short_is_no_success(limit):
    result = AnnealingMinimizer(random_state=0, **limit).minimize(rosen, [-1.2, 1])
    assert (result.success, result.status) == (False, 4)
    assert "not converged" in result.message


@pytest.mark.parametrize("maxfun", [300, 1000, 3000])
def test_a_limit_after_convergence_is_a_success(maxfun):
    assert AnnealingMinimizer(maxfun=maxfun, random_state=0).minimize(rosen, [-1.2, 1]).success
