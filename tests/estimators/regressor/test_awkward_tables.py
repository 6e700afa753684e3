"""Tables on which a closer fit is the wrong answer, or a cautious one is."""

import numpy as np
import pytest
import sympy

from skevo import FormulaPopulation, SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 5, (60, 2))
a, b = X.T
NOISE = np.random.default_rng(1).normal(size=60)
NEW = np.random.default_rng(2).uniform(1, 5, (50_000, 2))


def fit(X, y, **parameters):
    return SymbolicRegressor(max_iter=8, random_state=0, **parameters).fit(X, y)


def poisson(y_true, y_pred):
    return y_pred - y_true * np.log(y_pred)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "absolute_error"])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_one_outlier_gets_no_spike_of_its_own(loss, noise):
    y = a * b + noise * NOISE
    y[0] *= 10
    errors = fit(X, y, loss=loss).predict(NEW) - NEW.prod(axis=1)
    assert np.abs(errors).max() < (15 if loss == "squared_error" else 0.1)


def test_relative_loss_follows_a_target_over_many_decades():
    y = np.exp(-8 * a) * (1 + 0.05 * NOISE)
    assert fit(X, y, loss="relative").formula_.loss < 0.01


def test_an_exact_plane_is_found_among_few_distinct_rows():
    switches = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (15, 1))
    y = switches @ [3.1, 1.7] + 0.4
    assert fit(switches, y).score(switches, y) == pytest.approx(1)


def test_a_loss_that_is_undefined_at_zero_still_has_a_constant():
    assert fit(X, np.full(60, 1.1), loss=poisson).predict(X) == pytest.approx(1.1)
    for model in (fit(X, a, loss=poisson), fit(X, a * b, loss=poisson, max_complexity=1)):
        assert np.isfinite(model.pareto_front_[0].loss)


def test_squared_error_as_a_function_finds_what_its_name_finds():
    model = fit(X, 2.5 * a / b, loss=lambda y_true, y_pred: (y_true - y_pred) ** 2)
    assert model.sympy() == sympy.Rational(5, 2) * sympy.Symbol("x0") / sympy.Symbol("x1")


def test_a_guess_is_not_refused_for_the_exponent_that_it_happens_to_fit():
    model = fit(X, a**2, guesses=["k*x0^p"], exponents="integer")
    assert str(model.formula_) == "x0**2"


def test_a_row_of_weight_zero_is_left_out_whatever_it_holds():
    y, weights = np.r_[1e200, (a * b)[1:]], np.r_[0, np.ones(59)]
    model = SymbolicRegressor(max_iter=2, random_state=0).fit(X, y, weights)
    assert str(model.formula_) == "x0*x1"


def test_a_population_whose_start_is_undefined_evolves_all_the_same():
    population = FormulaPopulation(my_func=["log", "add"], random_state=0)
    population.start_popul_func(3, "log(x0)").runfit(-a, a, iter=3)
    assert np.isfinite(population.predict(-a)).all()


def test_a_law_that_is_near_zero_on_most_rows_is_not_taken_for_noise():
    rows = np.random.default_rng(0).uniform(-5, 5, (500, 2))
    y = np.exp(-np.sum(rows**2, axis=1)) * np.sin(rows @ [2, 1])
    assert fit(rows, y).score(rows, y) > 0.3


def test_a_row_that_a_robust_loss_sets_aside_must_still_be_defined():
    x = np.linspace(1, 5, 200)[:, None]
    model = fit(np.r_[[[0.0]], x], np.r_[3, 3 / x[:, 0]], loss="huber")
    assert model.score(x, 3 / x[:, 0]) > 0.99


def test_a_switch_that_decides_y_is_used():
    switch = np.arange(40)[:, None] % 2
    assert str(fit(switch, 3 + 2 * switch[:, 0]).formula_) == "3 + 2*x0"
