"""Rivals, guesses, standard curves, noise models, and how far a prediction can be trusted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from skevo import FormulaTree, Quantile
from tests.estimators.regressor.support import (
    fitted,
    named,
    noise,
    operators_used,
    regressor,
    uniform,
)

DOSES = pd.DataFrame({"s": np.geomspace(0.1, 20, 12)})
RATES = 8.3 * DOSES.s / (1.9 + DOSES.s) + noise(12, 0.1)


@pytest.fixture(scope="module")
def enzyme():
    return fitted(DOSES, RATES)


def weights_by_name(formula):
    return dict(zip(formula.weight_names, formula.weights, strict=True))


def test_a_standard_curve_has_its_name_and_its_usual_parameters(enzyme):
    assert enzyme.formula_.name == "Michaelis-Menten"
    assert weights_by_name(enzyme.formula_) == pytest.approx({"Vmax": 8.3, "K": 1.9}, rel=0.05)


def test_rivals_are_distinct_and_most_probable_first(enzyme):
    rivals = enzyme.rivals_
    probabilities = [each.probability for each in rivals]
    assert len(rivals) > 3
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)
    assert rivals[0] == enzyme.formula_ == enzyme.pareto_front_[enzyme.pareto_front_.chosen]
    curves = [each.predict(DOSES) for each in rivals]
    assert not any(np.allclose(a, b, 1e-7) for i, a in enumerate(curves) for b in curves[:i])


def test_rivals_print_as_a_table_and_survive_saving(enzyme):
    assert repr(enzyme.rivals_).splitlines()[0].split()[0] == "probability"
    assert enzyme.rivals_.to_frame().name[0] == "Michaelis-Menten"
    loaded = pickle.loads(pickle.dumps(enzyme))
    assert repr(loaded.rivals_) == repr(enzyme.rivals_)
    np.testing.assert_array_equal(loaded.predict_interval(DOSES), enzyme.predict_interval(DOSES))


def test_standard_curves_can_be_switched_off():
    assert not any(each.name for each in fitted(DOSES, RATES, standard_curves=False).rivals_)


@pytest.mark.parametrize(
    ("limits", "obeys"),
    [
        ({"operators": ["add", "mul"]}, lambda each: each.sympy().is_polynomial()),
        ({"operators": ["add", "mul", "exp"]}, lambda each: "div" not in operators_used(each)),
        ({"max_complexity": 8}, lambda each: each.complexity <= 8),
        ({"monotonic_cst": [-1]}, lambda each: np.all(np.diff(each.predict(DOSES)) <= 0)),
    ],
)
def test_every_rival_obeys_the_constraints(limits, obeys):
    assert all(map(obeys, fitted(DOSES, RATES, max_iter=1, **limits).rivals_))


def test_a_standard_curves_weights_have_units():
    formula = fitted(DOSES, RATES, units={"s": "mol"}, target_units="m/s", max_iter=1).formula_
    assert formula.weight_units == ("meter * second ** -1", "mole")


def test_a_weight_is_not_named_like_a_column():
    formula = fitted(DOSES.rename(columns={"s": "K"}), RATES, max_iter=1).formula_
    assert formula.weight_names == ("Vmax", "K_")


@pytest.mark.parametrize("standard_curves", [True, False])
def test_calendar_years_are_counted_from_a_round_origin(standard_curves):
    years = pd.DataFrame({"year": np.arange(2001.0, 2021)})
    y = 3.3 * np.exp(0.17 * (years.year - 2001)) + noise(20, 0.3)
    model = fitted(years, y, standard_curves=standard_curves, max_iter=8)
    assert "(year - 2001)" in str(model.formula_)
    assert model.score(years, y) > 0.999


def test_a_logistic_has_its_midpoint():
    years = pd.DataFrame({"year": np.arange(1990.0, 2021)})
    formula = fitted(years, 70 / (1 + np.exp(-0.3 * (years.year - 2004))) + noise(31, 1)).formula_
    assert weights_by_name(formula)["midpoint"] == pytest.approx(2004, abs=0.3)


def test_every_guess_is_reported_as_written():
    guesses = ["Vm*s/(K + s)", "a*sin(s) + a", "b*log(s - 5)"]
    model = fitted(DOSES, RATES, guesses=guesses)
    reported = {each.weight_names: each for each in model.rivals_ if not each.name}
    assert reported["Vm", "K"] == model.formula_
    assert model.formula_.probability > 0.99
    assert reported["a",].to_strw() == "w[0]*sin(s) + w[0]"
    assert reported["b",].probability == 0


def test_a_guess_keeps_its_ties_and_is_not_charged_for_the_search():
    X = uniform(12)
    y = 0.7 * X[:, 0] * np.exp(-0.7 * X[:, 1]) + noise(12, 0.05)
    formula = fitted(X, y, guesses=["a*x0*exp(-a*x1)"]).formula_
    assert weights_by_name(formula) == pytest.approx({"a": 0.7}, rel=0.15)


def test_a_guess_that_breaks_a_constraint_has_no_probability():
    model = fitted(DOSES, RATES, guesses=["a*sin(s)"], monotonic_cst=[1], max_iter=1)
    assert model.rivals_[-1].weight_names == ("a",)
    assert model.rivals_[-1].probability == 0
    assert all(each.weight_names != ("a",) for each in model.pareto_front_)


def decay(kind, n_rows=60, seed=0):
    rng, t = np.random.default_rng(seed), np.linspace(0, 6, n_rows)
    clean, errors = 40 * np.exp(-0.7 * t), rng.normal(size=n_rows)
    if kind == "heavy-tailed":
        errors = rng.standard_t(2 if n_rows < 100 else 4, n_rows)
    return t[:, None], clean + errors * (0.08 * clean if kind == "growing" else 0.3)


@pytest.fixture(scope="module", params=["constant", "growing", "heavy-tailed"])
def noisy_decay(request):
    return request.param, fitted(*decay(request.param), max_iter=2)


def test_the_evidence_tells_the_noise(noisy_decay):
    kind, model = noisy_decay
    assert (model.noise_, model.formula_.name) == (kind, "exponential decay")


def test_losses_stay_squared_errors_under_any_noise(noisy_decay):
    kind, model = noisy_decay
    for member in (*model.pareto_front_, *model.rivals_):
        assert member.loss == pytest.approx(member.target_mse(*decay(kind)))
        assert member.expected_loss >= member.loss


def test_intervals_hold_their_share_of_new_measurements(noisy_decay):
    kind, model = noisy_decay
    X, y = decay(kind, 5000, seed=1)
    lower, upper = model.predict_interval(X, coverage=0.9)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.9, abs=0.07)


def test_an_explicit_loss_keeps_its_noise():
    X, y = decay("growing")
    model = fitted(X, y, loss="squared_error", guesses=["a*exp(-b*x0)"], max_iter=1)
    (guess,) = [each for each in model.rivals_ if each.weight_names == ("a", "b") and not each.name]
    expected = curve_fit(lambda t, a, b: a * np.exp(-b * t), X[:, 0], y, (40, 1))[0]
    assert model.noise_ == "constant"
    np.testing.assert_allclose(guess.weights, expected, rtol=1e-5)


def test_a_quantiles_interval_lies_around_the_rows():
    X, y = decay("constant", 300)
    lower, upper = fitted(X, y, loss=Quantile(0.9), max_iter=1).predict_interval(X, 0.5)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.5, abs=0.1)


def test_the_rivals_disagreement_widens_the_band_beyond_the_rows():
    X = uniform(8, 1, 1, 3)
    model = fitted(X, np.sqrt(X[:, 0]) + noise(8, 0.05), max_iter=1)
    far = [[10.0]]
    own = model.predict(far, index=model.pareto_front_.chosen, return_std=True)[1]
    assert own == model.formula_.predict(far, return_std=True)[1]
    assert model.predict(far, return_std=True)[1] > 1.5 * own


def test_known_errors_give_chi_square_and_absolute_standard_errors():
    sigma = 0.05 + 0.01 * DOSES.s

    def law(s, a, b):
        return a * s / (b + s)

    weights, covariance = curve_fit(law, DOSES.s, RATES, (8, 2), sigma, absolute_sigma=True)
    model = regressor().fit(DOSES, RATES, sigma=sigma)
    parsed = FormulaTree.parse("a*s/(b + s)", ["s"]).fit(DOSES, RATES, sigma=sigma)
    assert model.noise_ == "known"
    for formula in (model.formula_, parsed):
        np.testing.assert_allclose(formula.standard_errors, np.sqrt(np.diag(covariance)), rtol=1e-4)
        chi_square = np.sum(((RATES - law(DOSES.s, *weights)) / sigma) ** 2)
        assert formula.chi_square == pytest.approx(chi_square)
    lower, upper = model.predict_interval(DOSES[:1], sigma=100)
    assert upper - lower == pytest.approx(2 * 196, rel=1e-3)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"sigma": 0.0}, "sigma must be positive"),
        ({}, {"sigma": [1.0, 2.0]}, "sigma must have shape"),
        ({}, {"sigma": np.nan}, "sigma"),
        ({}, {"sigma": 1.0, "sample_weight": np.ones(100)}, "place of sample_weight"),
        ({"loss": "huber"}, {"sigma": 1.0}, "sigma goes with"),
    ],
)
def test_bad_errors_are_refused(parameters, arguments, message):
    X = named("a")
    with pytest.raises(ValueError, match=message):
        regressor(**parameters).fit(X, X.a, **arguments)


@pytest.mark.parametrize("coverage", [0, 1, 95])
def test_a_coverage_must_be_a_share(enzyme, coverage):
    with pytest.raises(ValueError, match="coverage"):
        enzyme.predict_interval(DOSES, coverage)
