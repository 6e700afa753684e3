import numpy as np
import pytest
from scipy.optimize import curve_fit

from skevo import FormulaTree

MODELS = {
    "a*t + b": (lambda t, a, b: a * t + b, [2, -1]),
    "a*exp(-b*t) + c": (lambda t, a, b, c: a * np.exp(-b * t) + c, [3, 0.8, 0.5]),
    "a*t/(b + t)": (lambda t, a, b: a * t / (b + t), [5, 1.5]),
    "a*t^b": (lambda t, a, b: a * t**b, [0.7, 1.6]),
}


def noisy(text, n_rows=60, seed=0):
    function, truth = MODELS[text]
    rng = np.random.default_rng(seed)
    t = rng.uniform(0.2, 5, n_rows)
    return t, function(t, *truth) + rng.normal(0, 0.1, n_rows), rng.uniform(0.2, 5, n_rows)


@pytest.mark.parametrize("text", MODELS)
@pytest.mark.parametrize("n_rows", [8, 1300])
@pytest.mark.parametrize("weighting", ["none", "sample_weight", "relative"])
def test_weights_and_errors_agree_with_curve_fit(text, n_rows, weighting):
    t, y, weights = noisy(text, n_rows)
    options, sigma = {
        "none": ({}, None),
        "sample_weight": ({"sample_weight": weights}, weights**-0.5),
        "relative": ({"loss": "relative"}, np.abs(y)),
    }[weighting]
    expected, covariance = curve_fit(MODELS[text][0], t, y, MODELS[text][1], sigma, ftol=1e-13)
    formula = FormulaTree.parse(text, ["t"]).fit(t, y, **options)
    np.testing.assert_allclose(formula.weights, expected, rtol=1e-4)
    np.testing.assert_allclose(formula.standard_errors, np.sqrt(np.diag(covariance)), rtol=0.01)


def test_the_deviation_of_a_line_is_the_textbook_one():
    t, y, _ = noisy("a*t + b")
    new = np.linspace(-5, 10, 700)
    design = np.c_[new, np.ones(len(new))]
    variances = np.sum(design @ np.polyfit(t, y, 1, cov=True)[1] * design, axis=1)
    _, deviations = FormulaTree.parse("a*t + b", ["t"]).fit(t, y).predict(new, return_std=True)
    np.testing.assert_allclose(deviations, np.sqrt(variances))


def test_the_deviation_is_nan_where_undefined_and_zero_without_weights():
    t, y, _ = noisy("a*t^b")
    for text, has_spread in (("a*log(t)", True), ("log(t)", False)):
        formula = FormulaTree.parse(text, ["t"]).fit(t, y)
        undefined, defined = formula.predict([-1, 2], return_std=True)[1]
        assert np.isnan(undefined)
        assert defined > 0 if has_spread else defined == 0


@pytest.mark.parametrize(("loss", "ratio"), [("huber", 1.026), ("absolute_error", 1.253)])
def test_robust_errors_show_the_known_loss_of_efficiency(loss, ratio):
    t, y, _ = noisy("a*t + b", 4000)
    robust, plain = (
        FormulaTree.parse("a*t + b", ["t"]).fit(t, y, loss=each).standard_errors
        for each in (loss, "squared_error")
    )
    np.testing.assert_allclose(robust / plain, ratio, rtol=0.15)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("text", "n_rows"), [("a*b*t", 20), ("a*t + b", 2)])
def test_errors_are_infinite_when_the_rows_cannot_tell(text, n_rows):
    t, y, _ = noisy("a*t + b", n_rows)
    assert np.isinf(FormulaTree.parse(text, ["t"]).fit(t, y).standard_errors).all()


def test_errors_need_a_fit():
    with pytest.raises(ValueError, match="call its fit method"):
        FormulaTree.parse("a*t", ["t"]).predict([1], return_std=True)
