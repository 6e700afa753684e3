"""Runs that are driven, saved, interrupted and resumed."""

import gc
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import optimize
from scipy.optimize import LinearConstraint, rosen, rosen_der

from skevo import AnnealingMinimizer

BOX = [(-5, 5)] * 3


def drop_one(state, rng):
    state[rng.integers(len(state))] = rng.integers(-3, 4)
    return state


PROBLEMS = {
    "plain": ({}, {"bounds": BOX}),
    "short": ({"maxfun": 120}, {"x0": [0.1, 2, -3]}),
    "constrained": ({}, {"bounds": BOX, "constraints": LinearConstraint([[1, 1, 1]], ub=2)}),
    "gradient": ({}, {"bounds": BOX, "jac": rosen_der}),
    "ordering": ({"neighbors": "permutation", "maxfun": 200}, {"x0": np.arange(9.0)}),
    "states": ({"neighbors": drop_one, "maxfun": 200}, {"x0": [0.0] * 5}),
}


class Recorder:
    def __init__(self, fun=rosen, fail_at=None, error=KeyboardInterrupt):
        self.fun, self.fail_at, self.error, self.xs = fun, fail_at, error, []

    def __call__(self, x):
        if len(self.xs) == self.fail_at:
            self.fail_at = None
            raise self.error
        self.xs.append(np.array(x))
        return self.fun(x)


def annealer(**settings):
    return AnnealingMinimizer(**{"maxfun": 700, "random_state": 0} | settings)


def drive(run, fun, batches=10**9):
    while batches and len(points := run.ask()):
        run.tell([fun(x) for x in points])
        batches -= 1
    return run


@pytest.mark.parametrize(("settings", "problem"), PROBLEMS.values(), ids=PROBLEMS)
def test_a_run_visits_the_points_of_minimize_through_any_pickling(settings, problem):
    whole, driven = Recorder(), Recorder()
    expected = annealer(**settings).minimize(whole, **problem)
    run = annealer(**settings).start(**problem)
    for batches in (0, 1, 7, 30, 10**9):
        run = pickle.loads(pickle.dumps(drive(run, driven, batches)))
    assert_array_equal(driven.xs, whole.xs)
    assert_array_equal(run.result.x, expected.x)
    assert (run.result.nit, run.result.status) == (expected.nit, expected.status)
    assert len(run.ask()) == 0


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize(("settings", "problem"), PROBLEMS.values(), ids=PROBLEMS)
def test_an_exception_loses_nothing(settings, problem, error):
    whole, broken, model = Recorder(), Recorder(fail_at=90, error=error), annealer(**settings)
    model.minimize(whole, **problem)
    with pytest.raises(error):
        model.minimize(broken, **problem)
    run = pickle.loads(pickle.dumps(model.interrupted_run_))
    assert (run.result.nfev, run.result.status) == (90, 5)
    if "constraints" not in problem:
        assert run.result.fun == min(map(rosen, broken.xs))
    if error is KeyboardInterrupt:
        model.resume(run, broken)
    else:
        drive(run, broken)
    assert_array_equal(broken.xs, whole.xs)


def test_a_run_through_scipy_resumes_with_its_gradients_and_callback():
    def both(x):
        return rosen(x), rosen_der(x)

    whole, broken, model, seen = Recorder(both), Recorder(both, 300), annealer(), []
    expected = model.minimize(whole, np.zeros(3), jac=True)
    with pytest.raises(KeyboardInterrupt):
        model.minimize(broken, np.zeros(3), jac=True, callback=seen.append)
    model.resume(model.interrupted_run_, broken, callback=seen.append)
    assert_array_equal(broken.xs, whole.xs)
    assert expected.nit <= len(seen) <= expected.nit + 1
    assert not hasattr(model, "interrupted_run_")

    with pytest.raises(KeyboardInterrupt):
        optimize.minimize(Recorder(fail_at=9), np.zeros(3), method=model)
    assert model.interrupted_run_.result.nfev == 9


def test_an_unseeded_noisy_run_carries_on_exactly():
    rng = np.random.default_rng(0)
    run = annealer(random_state=None).start(bounds=BOX, maximize=True)
    drive(run, lambda x: rng.normal() - x @ x, 60)
    assert_array_equal(pickle.loads(pickle.dumps(run)).ask(), run.ask())


def test_wrong_values_are_refused_and_do_no_harm():
    run = annealer(maxfun=5).start(bounds=BOX)
    assert np.isnan(run.result.fun)
    points = run.ask()
    with pytest.raises(ValueError, match="one number for each x"):
        run.tell([1.0, 2.0])
    with pytest.raises(TypeError, match="real number"):
        run.tell([None])
    assert_array_equal(run.ask(), points)
    with pytest.raises(RuntimeError, match="run is over"):
        drive(run, rosen).tell([1.0])


def test_a_replay_that_strays_is_refused_but_keeps_its_result():
    run = drive(annealer().start(bounds=BOX), rosen, 20)
    state = run.__getstate__()
    state["arguments"] = (1, *state["arguments"][1:])
    strayed = object.__new__(type(run))
    strayed.__setstate__(state)
    with pytest.raises(RuntimeError, match="other points"):
        strayed.ask()
    assert strayed.result.fun == run.result.fun


def test_runs_interleave_and_leave_no_thread_behind():
    before = set(threading.enumerate())
    runs = [annealer(maxfun=100).start(bounds=BOX) for _ in range(2)]
    for _ in range(20):
        assert_array_equal(*(drive(run, rosen, 1).ask() for run in runs))
    threads = set(threading.enumerate()) - before
    del runs
    gc.collect()
    for thread in threads:
        thread.join(10)
    assert [thread.is_alive() for thread in threads] == [False, False]


def test_a_pickled_run_names_only_its_own_class():
    assert pickle.dumps(drive(annealer().start(bounds=BOX), rosen, 5)).count(b"skevo") == 1
