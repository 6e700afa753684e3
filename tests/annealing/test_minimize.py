"""Budgets, bounds, awkward objectives and the quality of the search."""

import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, rosen

from skevo import AnnealingMinimizer

BOX = [(-5, 5)] * 2


def minimize(fun, x0=None, bounds=None, *, maxfun=1500, random_state=0, **settings):
    annealer = AnnealingMinimizer(maxfun=maxfun, random_state=random_state, **settings)
    return annealer.minimize(fun, x0, bounds=bounds)


def bowl(x):
    return np.sum((x - 1.3) ** 2, axis=0)


def rastrigin(x):
    return np.sum((x - 1.3) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1.3)), axis=0)


def test_separable_ripples_are_solved_in_few_calls():
    result = minimize(rastrigin, bounds=[(-5, 5)] * 20, maxfun=5000, target=1e-8)
    assert result.stop_reason == "target"
    assert_allclose(result.x, 1.3, atol=1e-4)


@pytest.mark.parametrize("polish", [True, False])
def test_a_rotated_kinked_valley_is_solved(polish):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    result = minimize(
        lambda x: np.abs(turn @ (x - 1.3)) @ [1, 10, 100, 1000],
        bounds=[(-5, 5)] * 4,
        maxfun=12_000,
        target=1e-7,
        polish=polish,
    )
    assert result.fun <= 1e-7


@pytest.mark.parametrize(
    ("fun", "low", "high"), [(lambda x: (x + 3) ** 2, 0, 1), (abs, 0.1, 1), (abs, 0.1, 0.1 + 1e-15)]
)
@pytest.mark.parametrize("from_the_top", [True, False])
def test_no_call_leaves_the_bounds(fun, low, high, from_the_top):
    def guarded(x):
        assert low <= x[0] <= high
        return fun(x[0])

    result = minimize(guarded, high if from_the_top else None, [(low, high)])
    assert result.x[0] == pytest.approx(low, abs=1e-15)


@pytest.mark.parametrize("maxfun", [1, 7, 100, 5000])
def test_maxfun_is_exact_and_the_best_call_is_returned(maxfun):
    values = []

    def recorded(x):
        values.append(rosen(x))
        return values[-1]

    result = minimize(recorded, bounds=[(-5, 5)] * 20, maxfun=maxfun)
    assert len(values) == result.nfev == maxfun
    assert result.fun == min(values) == rosen(result.x)
    assert result.status in (0, 4)


def test_the_first_call_is_at_x0_exactly():
    assert_array_equal(minimize(bowl, [0.1, -4.7], BOX, maxfun=1).x, [0.1, -4.7])


def test_without_maxfun_the_search_ends_by_itself():
    result = minimize(rastrigin, bounds=BOX, maxfun=None)
    assert (result.stop_reason, result.success) == ("stalled", True)
    assert result.fun < 1e-10
    assert result.nfev < 10_000


def test_max_iter_is_exact():
    assert minimize(rastrigin, bounds=BOX, max_iter=17).nit == 17


def test_max_time_is_checked_after_every_call():
    result = minimize(bowl, bounds=[(-5, 5)] * 50, max_time=1e-9)
    assert (result.stop_reason, result.nfev) == ("max_time", 2)


@pytest.mark.parametrize("undefined", [np.nan, np.inf, -np.inf])
def test_undefined_values_rank_worst(undefined):
    result = minimize(lambda x: undefined if x[0] < 0 else bowl(x), [-4, 0], BOX)
    assert_allclose(result.x, 1.3, atol=1e-6)

    hopeless = minimize(lambda x: undefined, bounds=BOX, maxfun=None)
    assert not hopeless.success
    assert "NaN or infinite" in hopeless.message


@pytest.mark.parametrize(
    ("low", "high", "best"), [(1e-13, 9e-13, 3e-13), (1e9, 1e9 + 1, 1e9 + 0.25), (-1e12, 1e12, 1.5)]
)
def test_the_units_of_x_do_not_matter(low, high, best):
    result = minimize(lambda x: ((x[0] - best) / (high - low)) ** 2, bounds=[(low, high)])
    assert result.x[0] == pytest.approx(best, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("factor", "offset", "error"),
    [
        (1, 0, 1e-7),
        (1e-12, 0, 1e-7),
        (1e12, 0, 1e-7),
        (1e-200, 0, 1e-7),
        (1e200, 0, 1e-7),
        (1, 1e6, 1e-4),
    ],
)
def test_the_units_of_f_do_not_matter(factor, offset, error):
    result = minimize(lambda x: factor * rosen(x) + offset, bounds=[(-5, 5)] * 3)
    assert_allclose(result.x, 1, atol=error)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"x0": [9, 0], "bounds": BOX}, "x0 is outside the bounds"),
        ({"x0": [np.nan, 0]}, "x0 must be finite"),
        ({"x0": [[0, 0]]}, "one-dimensional"),
        ({"x0": [0, 0, 0], "bounds": BOX}, "lengths differ"),
        ({"bounds": [(1, 0)]}, "lower bound is above"),
        ({"bounds": [(0, np.nan)]}, "NaN"),
        ({"bounds": (0, 1)}, "pair for each variable"),
        ({"bounds": [(0, None)]}, "x0 or finite bounds"),
        ({}, "x0 or finite bounds"),
        *[
            ({"bounds": BOX, name: value}, name)
            for name, value in [
                ("maxfun", 0),
                ("max_iter", 0),
                ("max_time", 0),
                ("target", np.nan),
                ("tol", -1),
                ("temperature", 0),
                ("cooling", 1.5),
                ("steps", 0),
                ("p0", 2),
                ("neighbors", "near"),
                ("workers", 0),
            ]
        ],
    ],
)
def test_bad_input_names_its_cause(problem, message):
    with pytest.raises(ValueError, match=message):
        minimize(bowl, **problem)


def test_fixed_variables_stay_fixed():
    def guarded(x):
        assert x[0] == 0.7
        return bowl(x)

    assert_allclose(minimize(guarded, bounds=[(0.7, 0.7), (-5, 5)]).x, [0.7, 1.3])
    all_fixed = minimize(guarded, bounds=[(0.7, 0.7), (2, 2)])
    assert (all_fixed.nfev, all_fixed.success, list(all_fixed.x)) == (1, True, [0.7, 2])


@pytest.mark.parametrize("bounds", [None, [(None, None), (0, np.inf)], Bounds(-1, np.inf)])
@pytest.mark.parametrize("best", [3e-7, 2.5, 4e5])
def test_open_bounds_work_from_x0(bounds, best):
    result = minimize(lambda x: np.sum((x - best) ** 2), [0, 0], bounds)
    assert_allclose(result.x, best, rtol=1e-6)


def test_an_unbounded_objective_is_reported():
    result = minimize(lambda x: x[0], [0.0], maxfun=None)
    assert not result.success
    assert "unbounded" in result.message


def test_only_integers_within_the_bounds_are_tried():
    tried = set()

    def mixed(x):
        tried.add(x[0])
        return (x[0] - 2.6) ** 2 + (x[1] - 0.3) ** 2

    annealer = AnnealingMinimizer(random_state=0)
    result = annealer.minimize(mixed, bounds=[(0.5, 4.5), (-1, 1)], integrality=[True, False])
    assert tried == {1, 2, 3, 4}
    assert_allclose(result.x, [3, 0.3], atol=1e-6)
    with pytest.raises(ValueError, match="No integer"):
        annealer.minimize(bowl, bounds=[(0.2, 0.8)], integrality=True)


def test_a_flat_objective_ends():
    assert minimize(lambda x: 1, bounds=BOX, maxfun=None).success


def test_an_objective_may_change_its_argument_or_return_an_array():
    def vandal(x):
        value = bowl(x)
        x[:] = np.nan
        return np.array([value])

    assert_array_equal(minimize(vandal, bounds=BOX).x, minimize(bowl, bounds=BOX).x)


@pytest.mark.parametrize("error", [ZeroDivisionError, StopIteration])
def test_the_objectives_exception_reaches_the_caller(error):
    def broken(x):
        raise error

    with pytest.raises(error):
        minimize(broken, bounds=BOX)


@pytest.mark.parametrize(
    ("value", "error"), [(None, TypeError), (1j, TypeError), ([1, 2], ValueError)]
)
def test_the_objective_must_return_one_real_number(value, error):
    with pytest.raises(error, match="objective must return"):
        minimize(lambda x: value, bounds=BOX)


def test_a_worker_thread_works_and_global_state_is_untouched():
    def snapshot():
        return signal.getsignal(signal.SIGINT), np.geterr(), threading.active_count()

    before = snapshot()
    with ThreadPoolExecutor(1) as pool:
        threaded = pool.submit(minimize, rastrigin, bounds=BOX).result()
    assert_array_equal(threaded.x, minimize(rastrigin, bounds=BOX).x)
    assert snapshot() == before


@pytest.mark.parametrize("settings", [{"vectorized": True}, {"workers": map}, {"workers": 2}])
def test_every_way_to_evaluate_gives_the_same_run(settings):
    def quartic(x):
        return (x[0] * x[0] - 2) * x[0] * x[0] + x[0] * x[1] + x[1] * x[1]

    serial = minimize(quartic, bounds=BOX, maxfun=200)
    result = minimize(quartic, bounds=BOX, maxfun=200, **settings)
    assert result.nfev == 200
    assert_array_equal(result.history.accepted, serial.history.accepted)


def test_a_thousand_variables_need_little_memory():
    tracemalloc.start()
    result = minimize(bowl, np.zeros(1000), [(-5, 5)] * 1000, maxfun=20_000, vectorized=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.fun < 1e-10
    assert peak < 60e6


def test_many_variables_are_cooled_without_polish():
    result = minimize(bowl, bounds=[(-5, 5)] * 120, maxfun=60_000, polish=False, vectorized=True)
    assert result.fun < 1e-6


def test_only_verbose_shows_a_bar(capsys):
    minimize(bowl, bounds=BOX, maxfun=300)
    assert capsys.readouterr() == ("", "")
    minimize(bowl, bounds=BOX, maxfun=300, verbose=1)
    bar = capsys.readouterr().err
    assert "300/300" in bar
    assert "best" in bar


def test_minimizing_loads_neither_numba_nor_sympy():
    program = (
        "import sys, skevo; skevo.AnnealingMinimizer(maxfun=50).minimize(sum, bounds=[(0, 1)]);"
        "print({'numba', 'sympy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
