"""Small and awkward experiments, on which the evidence must pick the right formula."""

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

from skevo import FormulaTree
from skevo.search.islands import stopping
from tests.estimators.regressor.support import fitted, lambdified, noise, regressor, uniform


def column(values):
    return np.asarray(values, float)[:, None]


def coin_flips():
    x = np.repeat([0.0, 1.0], 500)
    return x, (np.random.default_rng(0).random(1000) < 0.2 + 0.6 * x).astype(float)


def scores():
    x = np.repeat(np.arange(8.0), 250)
    slope = 7 * 1.5 / (x.std() * len(x) ** 0.5)  # seven standard errors
    return x, np.round(5 + slope * x + noise(len(x), 1.5))


@pytest.mark.parametrize("as_frequencies", [False, True])
@pytest.mark.parametrize("experiment", [coin_flips, scores])
def test_replicates_count_as_evidence(experiment, as_frequencies):
    x, y = experiment()
    (slope, intercept), covariance = curve_fit(lambda x, a, b: a * x + b, x, y)
    rows, counts = np.c_[x, y], None
    if as_frequencies:
        rows, counts = np.unique(rows, axis=0, return_counts=True)
    model = fitted(rows[:, :1], rows[:, 1], counts)
    np.testing.assert_allclose(model.predict(column(x)), slope * x + intercept, atol=0.02)
    assert model.formula_.sympy().is_polynomial()
    line = FormulaTree.parse("a*x + b", ["x"]).fit(rows[:, 0], rows[:, 1], sample_weight=counts)
    np.testing.assert_allclose(line.standard_errors, np.sqrt(np.diag(covariance)), rtol=0.01)


@pytest.mark.parametrize(("copies", "sigma"), [(50, None), (1, 0.01), (1, 0.5)])
def test_copies_and_large_weights_add_no_evidence(copies, sigma):
    X = uniform(30, 1)
    y = 2.3 * X[:, 0] + 1.7 + noise(30, 0.5)
    weights = sigma and np.full(30, sigma**-2)
    model = fitted(np.repeat(X, copies, axis=0), np.repeat(y, copies), weights, max_iter=1)
    assert model.formula_.to_json() == fitted(X, y, max_iter=1).formula_.to_json()


def test_scatter_between_doses_is_not_taken_for_shape():
    doses = np.array([0.0, 1, 3, 10, 30, 100])
    means = 100 * doses / (5 + doses) + np.random.default_rng(0).normal(0, 6, 6)
    model = fitted(column(np.repeat(doses, 40)), np.repeat(means, 40) + noise(240, 1), max_iter=8)
    assert np.all(np.diff(model.predict(column(np.linspace(0, 100, 1000)))) >= 0)


def test_a_wave_is_not_taken_for_its_alias():
    x = np.repeat(np.linspace(0, 17, 10), 3)
    y = 11.3 + 7.43 * np.sin(0.517 * x + 4.13) + noise(30, 0.45)
    found = fitted(column(x), y).formula_
    assert dict(zip(found.weight_names, found.weights, strict=True))["omega"] == pytest.approx(
        0.517, abs=0.02
    )
    parsed = FormulaTree.parse("a*sin(b*x + c) + d", ["x"]).fit(x, y)
    assert abs(parsed.weights[1]) == pytest.approx(0.517, abs=0.02)


def lennard_jones():
    x = np.linspace(3.3, 7, 12)
    y = 3.7e4 / x**12 - 23.7 / x**6
    return x, y + noise(12, 0.01 * np.ptp(y))


# Theophylline, subject 5 (Boeckmann, Sheiner and Beal 1994), oxygen demand (Marske 1967) and
# puromycin (Treloar 1974), as in R's datasets; pasture yield (Ratkowsky 1983), as in NIST's Rat42.
MEASURED = {
    "4*a*((b/x)**12 - (b/x)**6)": lennard_jones(),
    "a*(exp(-b*x) - exp(-c*x))": (
        [0, 0.3, 0.52, 1, 2.02, 3.5, 5.02, 7.02, 9.1, 12, 24.35],
        [0, 2.02, 5.63, 11.4, 9.33, 8.74, 7.56, 7.09, 5.9, 4.37, 1.57],
    ),
    "a*(1 - exp(-b*x))": ([1, 2, 3, 4, 5, 7], [8.3, 10.3, 19, 16, 15.6, 19.8]),
    "a*x/(b + x)": (
        np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2),
        [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200],
    ),
    "a/(1 + exp(b - c*x))": (
        [9, 14, 21, 28, 42, 57, 63, 70, 79],
        [8.93, 10.8, 18.59, 22.33, 39.35, 56.11, 61.73, 64.62, 67.08],
    ),
}


@pytest.mark.parametrize("accepted", MEASURED)
def test_a_few_measurements_give_the_accepted_curve_or_one_as_good(accepted):
    x, y = map(np.array, MEASURED[accepted])

    def left_out_error(formula):
        rows = np.arange(len(x))
        refits = (formula.fit(x[rows != i], y[rows != i]).predict(x[[i]])[0] for i in rows)
        return np.mean((np.fromiter(refits, float) - y) ** 2)

    chosen = fitted(column(x), y).formula_
    assert np.all(chosen.predict(x.max() * np.array([1.5, 3])) * y[-1] > 0)
    assert left_out_error(chosen) <= 1.1 * left_out_error(FormulaTree.parse(accepted, ["x"]))


def test_rounding_to_three_digits_is_not_fitted():
    three_digits = np.vectorize(lambda value: float(f"{value:.3g}"))
    X = uniform(200, 2, 1, 10)
    y = three_digits(6.674e-11 * X[:, 0] / X[:, 1] ** 2)
    model = fitted(three_digits(X), y, max_iter=12)
    assert model.formula_.to_strw() == "w[0]*x0/x1**2"
    assert all(each.expected_loss >= each.loss for each in model.pareto_front_)


def test_the_errors_of_a_numerical_derivative_are_not_fitted():
    t = np.linspace(0, 30, 1200)
    states = solve_ivp(
        lambda _, s: (s[1], (1 - s[0] ** 2) * s[1] - s[0]), (0, 30), (0.5, 0), t_eval=t, rtol=1e-9
    ).y
    model = regressor(max_iter=24).fit(states.T, np.gradient(states[1], t))
    assert len(sympy.expand(model.sympy()).args) == 3
    assert model.formula_.expected_loss >= model.formula_.loss


def test_six_terms_of_a_cubic_give_the_cubic():
    n = np.arange(1.0, 7)
    model = fitted(column(n), np.polyval([11, 89, 197, 101], n))
    later = np.array([10.0, 100.0])
    np.testing.assert_allclose(
        lambdified(model.sympy(), ["x0"], column(later)), np.polyval([11, 89, 197, 101], later)
    )


def spectrum():
    """Made up, with the range and the precision of the cosmic background's."""
    nu = np.linspace(2.27, 21.33, 43)
    sigma = np.interp(nu, [2, 15, 22], [0.015, 0.025, 0.25])
    return column(nu), 39.73 * nu**3 / np.expm1(0.528 * nu) + sigma * noise(43, 1), sigma


@pytest.mark.parametrize("seed", range(2))
def test_precise_rows_give_plancks_law(seed):
    X, y, sigma = spectrum()
    assert fitted(X, y, sigma**-2, random_state=seed).formula_.name == "Planck, by frequency"


def test_a_large_chi_square_keeps_the_search_going(monkeypatch):
    monkeypatch.setattr(stopping, "DEFAULT_WORK", 0.6e6)
    X = uniform(12, 1)
    y = noise(12, 1)
    reasons = [
        regressor(max_iter=None, max_complexity=9).fit(X, y, sigma=sigma).stop_reason_
        for sigma in (1.0, 0.01)
    ]
    assert reasons == ["stalled", "work"]
