"""Wide bounds, noise, gradients and short budgets, with no option set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.optimize import LinearConstraint, rosen

from benchmarks.annealing.science import lennard_jones
from skevo import AnnealingMinimizer

TIMES = np.array([1e3, 4e3, 1e4, 3e4])
RATES = np.array([6e-5, 3e-5, 2e-5, 2.7e-4, 4e-5])


def amounts(rates):
    """The reactions of alpha-pinene."""
    matrix = np.zeros((5, 5))
    matrix[[1, 2, 3, 4, 2], [0, 0, 2, 2, 4]] = rates
    return expm(TIMES[:, None, None] * (matrix - np.diag(matrix.sum(axis=0))))[:, :, 0]


def with_noise(fun, deviation, seed):
    rng = np.random.default_rng(seed)
    return lambda x: fun(x) + deviation * rng.standard_normal()


@pytest.mark.parametrize(("low", "maxfun"), [(1e-6, 2000), (0, 10_000)])
def test_small_rates_in_wide_bounds(low, maxfun):
    measured = amounts(RATES)
    annealer = AnnealingMinimizer(maxfun=maxfun, target=1e-12, random_state=0)
    result = annealer.minimize(
        lambda x: np.sum((amounts(x) - measured) ** 2), bounds=[(low, 1)] * 5
    )
    assert_allclose(result.x, RATES, rtol=1e-3)


def test_bounds_that_only_mean_positive_lose_nothing():
    def ripples(x):
        return np.sum((x - 6.3) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 6.3)))

    annealer = AnnealingMinimizer(maxfun=10_000, target=1e-8, random_state=0)
    assert annealer.minimize(ripples, bounds=[(1e-9, 10)] * 5).fun <= 1e-8


@pytest.mark.parametrize("height", [1.0, 1e-19])
def test_an_unbounded_tiny_height(height):
    t = np.linspace(0, 10, 40)

    def peak(x):
        return x[0] * np.exp(-(((t - x[1]) / x[2]) ** 2))

    measured = peak([3e-19, 4, 0.8])
    result = AnnealingMinimizer(maxfun=20_000, target=1e-50, random_state=0).minimize(
        lambda x: np.sum((peak(x) - measured) ** 2),
        [height, 5, 1],
        bounds=[(None, None), (0, 10), (0.1, 5)],
    )
    assert_allclose(result.x, [3e-19, 4, 0.8], rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_slight_noise(seed):
    annealer = AnnealingMinimizer(maxfun=3000, random_state=seed)
    result = annealer.minimize(with_noise(rosen, 1e-3, seed), bounds=[(-5, 5)] * 5)
    assert (result.noisy, result.success, result.nfev) == (True, True, 3000)
    assert rosen(result.x) <= 1e-3


def test_under_heavy_noise_fun_is_a_mean_and_not_the_luckiest_value():
    calls, noisy = [], with_noise(lambda x: 5 - np.sum((x - 1) ** 2), 1.0, 0)

    def recorded(x):
        calls.append((x.copy(), noisy(x)))
        return calls[-1][1]

    result = AnnealingMinimizer(maxfun=2000, random_state=0).maximize(
        recorded, bounds=[(-5, 5)] * 3
    )
    repeats = [value for x, value in calls if np.array_equal(x, result.x)]
    assert len(calls) == result.nfev
    assert np.sum((result.x - 1) ** 2) < 0.1
    assert len(repeats) > 3
    assert result.fun in (pytest.approx(np.mean(repeats)), pytest.approx(np.mean(repeats[1:])))


def test_a_noisy_search_ends_by_itself_and_keeps_to_its_constraints():
    result = AnnealingMinimizer(random_state=0).minimize(
        with_noise(lambda x: x @ x, 0.01, 0),
        bounds=[(-5, 5)] * 2,
        constraints=LinearConstraint([[1, 1]], lb=2),
    )
    assert (result.stop_reason, result.success) == ("stalled", True)
    assert_allclose(result.x, 1, atol=0.1)


def test_a_sum_in_another_order_is_no_noise():
    result = AnnealingMinimizer(maxfun=600, random_state=0).minimize(
        with_noise(lambda x: 1 + x @ x, 1e-15, 0), bounds=[(-5, 5)] * 2
    )
    assert not result.noisy


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_is_found_by_basin_hopping(seed):
    annealer = AnnealingMinimizer(maxfun=5000, target=-44.3268, random_state=seed)
    result = annealer.minimize(lennard_jones, bounds=[(-2, 2)] * 39, jac=True)
    assert result.stop_reason == "target"


def test_a_gradient_does_not_cost_the_search_of_the_axes():
    def ripples(x):
        angle = 2 * np.pi * (x - 1.3)
        return np.sum((x - 1.3) ** 2 + 10 - 10 * np.cos(angle)), 2 * (
            x - 1.3
        ) + 20 * np.pi * np.sin(angle)

    annealer = AnnealingMinimizer(maxfun=5000, target=1e-8, random_state=0)
    assert annealer.minimize(ripples, bounds=[(-5, 5)] * 10, jac=True).fun <= 1e-8


def test_a_gradient_descent_backs_away_from_undefined_ground():
    def walled(x):
        return (np.nan, x) if x[0] > 1.001 else (np.sum((x - 1) ** 2), 2 * (x - 1))

    annealer = AnnealingMinimizer(maxfun=40, random_state=0)
    assert_allclose(annealer.minimize(walled, [0.95, 0.99], jac=True).x, 1, atol=1e-6)


@pytest.mark.parametrize("best", [1.3, 7.0])
def test_a_hundred_evaluations_suffice_for_a_smooth_bowl(best):
    def bowl(x):
        return np.sum([1, 3, 10, 30] * np.log(np.cosh(x - best))) + (x[0] - x[1]) ** 2

    result = AnnealingMinimizer(maxfun=100, random_state=0).minimize(bowl, bounds=[(-5, 5)] * 4)
    assert_allclose(result.x, min(best, 5), atol=0.01)


def test_hops_cross_a_skewed_lattice_of_minima():
    def is_solved(seed):
        rng = np.random.default_rng(seed)
        skew = np.linalg.qr(rng.normal(size=(5, 5))).Q * np.geomspace(1, 3, 5)
        shift = rng.uniform(-3, 3, 5)

        def ripples(x):
            z = skew @ (x - shift)
            return np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z))

        annealer = AnnealingMinimizer(maxfun=10_000, target=1e-8, random_state=seed)
        return annealer.minimize(ripples, bounds=[(-5, 5)] * 5).fun <= 1e-8

    assert sum(map(is_solved, range(8))) >= 6
