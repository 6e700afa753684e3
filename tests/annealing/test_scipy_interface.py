"""SciPy's conventions: custom methods, arguments, gradients, callbacks and constraints."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.optimize import LinearConstraint, NonlinearConstraint

from skevo import AnnealingMinimizer

LINE, BOX = [(-5, 5)], [(-5, 5)] * 2


@pytest.fixture
def annealer():
    return AnnealingMinimizer(maxfun=600, random_state=0)


@pytest.fixture(params=["directly", "through scipy"])
def minimize(request, annealer):
    if request.param == "directly":
        return annealer.minimize
    return lambda *args, **kwargs: optimize.minimize(*args, method=annealer, **kwargs)


def square(x):
    return x @ x


@pytest.mark.parametrize("args", [2.0, (2,)])
@pytest.mark.parametrize("jac", [None, True, lambda x, a: 2 * (x - a)])
def test_arguments_and_gradients(minimize, args, jac):
    calls = []

    def fun(x, a):
        calls.append(x)
        value = (x[0] - a) ** 2
        return (value, 2 * (x - a)) if jac is True else value

    result = minimize(fun, [0.0], args, bounds=LINE, jac=jac)
    assert result.x[0] == pytest.approx(2)
    assert len(calls) <= result.nfev == 600
    assert ("njev" in result) == (jac is not None)


def test_a_gradient_saves_calls():
    annealer = AnnealingMinimizer(target=1e-10, random_state=0)
    result = annealer.minimize(optimize.rosen, np.zeros(20), jac=optimize.rosen_der)
    assert result.fun <= 1e-10
    assert result.nfev < 600


def test_a_plain_callback_gets_the_best_x_each_iteration(minimize):
    seen = []
    result = minimize(square, [3, 4], bounds=BOX, callback=lambda xk: seen.append(square(xk)))
    assert len(seen) == result.nit
    assert seen == sorted(seen, reverse=True)


def test_a_callback_can_stop_the_run(minimize):
    seen = []

    def stop(intermediate_result):
        seen.append(intermediate_result.fun)
        raise StopIteration

    result = minimize(square, [3, 4], bounds=BOX, callback=stop)
    assert (result.status, result.success, [result.fun]) == (99, False, seen)


def test_a_calls_bounds_and_options_override_for_that_call_only():
    annealer = AnnealingMinimizer(bounds=[(2, 5)], maxfun=300, random_state=0)
    result = optimize.minimize(square, 3, method=annealer, bounds=[(1, 5)], options={"maxfun": 99})
    assert (result.x[0], result.nfev) == (1, 99)
    result = optimize.minimize(square, 3, method=annealer)
    assert (result.x[0], result.nfev) == (2, 300)


def test_scipys_own_options_are_understood(annealer, capsys):
    options = {"maxiter": 4, "disp": True}
    assert optimize.minimize(square, 3, method=annealer, tol=1e-3, options=options).nit == 4
    assert "best" in capsys.readouterr().err
    with pytest.warns(optimize.OptimizeWarning, match="Unknown solver options: colour"):
        optimize.minimize(square, 3, method=annealer, options={"colour": "red"})


def test_basinhopping_accepts_its_results(annealer):
    result = optimize.basinhopping(
        optimize.rosen, [3, -2], 2, minimizer_kwargs={"method": annealer}
    )
    assert result.minimization_failures == 0
    assert_allclose(result.x, 1, atol=1e-5)


@pytest.mark.parametrize(
    "constraint",
    [
        {"type": "ineq", "fun": lambda x, least: x[0] - least, "args": (1,)},
        {"type": "ineq", "fun": lambda x: 1e-15 * (x[0] - 1)},
        {"type": "eq", "fun": lambda x: 1e12 * (x[0] ** 3 - 1)},
        LinearConstraint([[2]], 2, np.inf),
        [NonlinearConstraint(lambda x: -(x**3), -8, -1)],
    ],
)
def test_each_form_of_constraint_is_met(minimize, constraint):
    result = minimize(square, [-3.0], bounds=LINE, constraints=constraint)
    assert result.success
    assert result.x[0] == pytest.approx(1, abs=1e-8)


def test_contradictory_constraints_report_the_violation(minimize):
    constraints = [LinearConstraint([[1]], lb=1), LinearConstraint([[1]], ub=0)]
    result = minimize(square, [3.0], bounds=LINE, constraints=constraints)
    assert (result.success, result.status) == (False, 2)
    assert result.maxcv >= 0.5
    assert f"violation is {result.maxcv:g}" in result.message


@pytest.mark.parametrize("jac", [None, lambda x: [1, 2]])
def test_maximum_on_a_circle(annealer, jac):
    circle = NonlinearConstraint(square, 5, 5)
    result = annealer.maximize(lambda x: x[0] + 2 * x[1], bounds=BOX, jac=jac, constraints=circle)
    assert result.fun == pytest.approx(5)
    assert_allclose(result.x, [1, 2], atol=1e-4)


def test_integers_under_an_equality(annealer):
    total = LinearConstraint([[1, 1]], 3.4, 3.4)
    result = annealer.minimize(square, bounds=BOX, constraints=total, integrality=[True, False])
    assert_allclose(result.x, [2, 1.4])


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({"type": "less", "fun": square}, "'eq' or 'ineq'"),
        (LinearConstraint([[1, 1, 1]], 0, 1), "3 columns for 2 variables"),
        (NonlinearConstraint(square, 2, 1), "lower limit is above"),
        (NonlinearConstraint(square, [0, 0], [1, 1]), "differ in length"),
    ],
)
def test_a_bad_constraint_names_its_cause(annealer, constraint, message):
    with pytest.raises(ValueError, match=message):
        annealer.minimize(square, bounds=BOX, constraints=constraint)


@pytest.mark.parametrize(("answer", "status"), [(True, 99), (np.True_, 99), (12, 0), (None, 0)])
def test_a_callback_that_returns_true_stops_the_run(minimize, answer, status):
    assert minimize(square, [3, 4], bounds=BOX, callback=lambda xk: answer).status == status


@pytest.mark.parametrize("name", ["rng", "seed"])
def test_options_as_differential_evolution_takes_them(name):
    options = {name: 1, "maxfun": 1e2, "maxiter": 1e3, "workers": None}
    result = optimize.minimize(optimize.rosen, [3, 4], method=AnnealingMinimizer(), options=options)
    seeded = AnnealingMinimizer(maxfun=100, random_state=1).minimize(optimize.rosen, [3, 4])
    assert (result.nfev, result.fun) == (100, seeded.fun)


@pytest.mark.parametrize("jac", [None, True])
def test_every_point_goes_through_a_users_map(jac):
    mapped, called = [], []

    def counting_map(function, xs):
        mapped.extend(xs)
        return map(function, xs)

    def fun(x):
        called.append(x)
        return (x @ x, 2 * x) if jac else x @ x

    AnnealingMinimizer(maxfun=500, workers=counting_map, random_state=0).minimize(
        fun, bounds=BOX, jac=jac
    )
    assert len(mapped) == len(called) == 500


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_annotations_may_name_what_only_type_checkers_know(annealer):
    def callback(intermediate_result: Missing) -> Missing:  # noqa: F821
        return intermediate_result.nit == 2

    def model(X: Missing, slope: Missing):  # noqa: F821
        return slope * X[:, 0]

    assert annealer.minimize(square, bounds=BOX, callback=callback).nit == 2
    assert_allclose(annealer.set_params(model=model).fit([[1], [2]], [3, 6]).params_, [3])
