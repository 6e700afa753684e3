import numpy as np
import pandas as pd
import pytest
import sympy

from skevo import SymbolicRegressor
from tests.estimators.regressor.support import columns_used, fitted, named, noise, uniform

a, b, q, r, v = sympy.symbols("a b q r v")


def test_keplers_third_law_follows_from_the_six_planets():
    planets = pd.DataFrame({"a": [0.387, 0.723, 1.0, 1.524, 5.203, 9.537]})
    days = [87.97, 224.70, 365.26, 686.98, 4332.59, 10759.22]
    coefficient, power = SymbolicRegressor(random_state=0).fit(planets, days).sympy().as_coeff_Mul()
    assert power == a ** sympy.Rational(3, 2)
    assert float(coefficient) == pytest.approx(365.25, rel=1e-3)


@pytest.mark.parametrize("error", [1e-4, 3e-4, 1e-3, 3e-3])
def test_a_power_law_keeps_its_exponent_however_precise_its_few_rows_are(error):
    x = np.array([0.4, 0.7, 1.0, 1.5, 5.2, 9.5])
    model = SymbolicRegressor(random_state=0).fit(x[:, None], 37.7 * x**1.5 * (1 + noise(6, error)))
    assert model.formula_.to_strw() == "w[0]*x0**(3/2)"


def test_eight_rows_of_steep_growth_give_more_than_a_constant():
    order = np.arange(8.0)[:, None]
    distances = [0.39, 0.72, 1.0, 1.52, 2.77, 5.2, 9.58, 19.22]
    assert SymbolicRegressor(random_state=0).fit(order, distances).score(order, distances) > 0.95


@pytest.mark.parametrize("peak", [lambda u: np.exp(-(u**2)), lambda u: 1 / (1 + u**2)])
def test_a_spectrum_comes_out_as_its_peaks_with_their_centres(peak):
    x = np.linspace(300, 800, 200)
    y = 2.37 * peak((x - 437) / 21) + 1.29 * peak((x - 612) / 35) + noise(200, 0.01)
    formula = fitted(x[:, None], y, max_iter=40).formula_
    assert len(formula.weights) == 6
    assert {437, 612} <= set(np.abs(formula.weights).round())


def test_a_removable_singularity_is_not_taken_for_a_spike():
    X = named("a", "b", n_rows=1000)
    y = np.sin(9 * (X.a - X.b)) / (X.a - X.b) + noise(1000, 0.1)
    model = fitted(X, y, guesses=["sin(9*(a - b))/(a - b)"], max_iter=1)
    assert model.formula_.loss < 0.011


def test_an_exact_fit_ends_the_default_search():
    X = named("a", "b", "r", n_rows=200)
    model = SymbolicRegressor(random_state=0).fit(X, X.a * X.b / X.r)
    assert model.sympy() == a * b / r
    assert model.stop_reason_ == "target"


def test_the_plain_genetic_algorithm_finds_an_easy_formula():
    X = named("a", "b")
    model = fitted(X, X.a * X.b + X.a, guided=False, operators=["add", "mul"], max_iter=40)
    assert model.sympy().expand() == a * b + a


@pytest.mark.parametrize(
    ("coefficient", "sizes"), [(6.6e-30, (1, 1)), (6e30, (1, 1)), (1.37, (1e-12, 1e9))]
)
def test_extreme_magnitudes_keep_the_structure_and_the_coefficient(coefficient, sizes):
    X = named("a", "b") * np.array(sizes)
    model = fitted(X, coefficient * X.a * X.b)
    found, structure = model.sympy().as_coeff_Mul()
    assert structure == a * b
    assert float(found) == pytest.approx(coefficient, rel=1e-6, abs=0)
    assert str(model.formula_) == f"{coefficient:g}*a*b"


@pytest.mark.parametrize(
    ("x", "line"),
    [
        (1.7e9 + np.arange(60), lambda t: 2 * (t - 1.7e9)),
        (uniform()[:, 0], lambda x: 130000 * x + 0.002),
    ],
)
def test_a_line_with_a_huge_or_tiny_offset_is_a_line(x, line):
    model = fitted(x[:, None], line(x), max_iter=8)
    assert sympy.degree(model.sympy()) == 1
    assert model.score(x[:, None], line(x)) > 0.999999


def test_pi_appears_where_the_data_hold_it():
    X = named("q", "v", "r")
    model = fitted(X, X.q * X.v / (2 * np.pi * X.r))
    assert model.sympy() == q * v / (2 * sympy.pi * r)


def test_a_number_that_is_merely_near_a_multiple_of_pi_is_kept():
    X = named("q", "v", "r")
    y = 0.16 * X.q * X.v / X.r
    model = fitted(X, y)
    assert not model.sympy().has(sympy.pi)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-12)


def formulas_for_ten_seeds(slope):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (40, 6))
        y = slope * X[:, 0] + rng.normal(0, 0.5, 40)
        yield fitted(X, y, max_iter=6, random_state=seed).formula_


def test_a_noisy_line_takes_in_no_idle_column():
    slopes = [
        each.sympy().diff("x0") for each in formulas_for_ten_seeds(2) if columns_used(each) == {0}
    ]
    assert sum(slope.is_number for slope in slopes) >= 9


def test_pure_noise_gives_a_constant():
    assert sum(not columns_used(each) for each in formulas_for_ten_seeds(0)) >= 9


def test_a_noisy_parabola_has_no_spike_between_its_rows():
    X = uniform(30, 1, -1, 1)
    model = fitted(X, X[:, 0] ** 2 + noise(30, 0.1), max_iter=20)
    dense = np.linspace(-1, 1, 100_000)
    assert np.abs(model.predict(dense[:, None]) - dense**2).max() < 0.3


def test_three_columns_that_matter_are_found_among_a_thousand():
    X = uniform(500, 1000, -2, 2)
    y = 3 * X[:, 17] + X[:, 400] * (2 + X[:, 923])
    model = SymbolicRegressor(random_state=0).fit(X, y)
    assert columns_used(model.formula_) == {17, 400, 923}
    assert model.score(X, y) == pytest.approx(1)
