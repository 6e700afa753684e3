import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import QuantileRegressor

from skevo import FormulaTree, Quantile, SymbolicRegressor
from skevo.fitting.likelihoods import resolve_loss

_rng = np.random.default_rng(0)
T = _rng.uniform(1, 5, 300)
Y = 2 * T + 3 + _rng.normal(0, 0.5, 300)


def poisson(y_true, y_pred):
    return y_pred - y_true * np.log(y_pred)


def quartic(y_true, y_pred):
    return (y_true - y_pred) ** 4


def line(loss, y=Y):
    return FormulaTree.parse("a*t + b", ["t"]).fit(T, y, loss=loss)


@pytest.mark.parametrize(
    "name",
    ["squared_error", "relative", "absolute_error", "huber", Quantile(0.8), poisson, quartic],
)
def test_row_weights_give_squared_error_the_slope_of_the_loss(name):
    loss, predictions = resolve_loss(name, Y), 4 * T - 2
    residuals = Y - predictions
    slope = (loss.per_row(Y, predictions - 1e-6) - loss.per_row(Y, predictions + 1e-6)) / 2e-6
    weights = loss.root_weights(Y, residuals, 1e-9) ** 2
    np.testing.assert_allclose(2 * weights * residuals, slope, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    ("loss", "per_row"),
    [
        ("squared_error", lambda y, p: (y - p) ** 2),
        ("relative", lambda y, p: ((y - p) / y) ** 2),
        (poisson, poisson),
        (quartic, quartic),
    ],
)
def test_a_smooth_loss_is_minimised_and_reported(loss, per_row):
    best = minimize(lambda w: per_row(Y, w[0] * T + w[1]).mean(), [2, 3], tol=1e-10)
    formula = line(loss)
    assert formula.loss == pytest.approx(best.fun, rel=1e-7)
    np.testing.assert_allclose(formula.weights, best.x, rtol=1e-3)


@pytest.mark.parametrize(
    ("loss", "q", "factor"), [("absolute_error", 0.5, 2), (Quantile(0.9), 0.9, 1)]
)
def test_a_kinked_loss_reaches_the_linear_programs_minimum(loss, q, factor):
    errors = Y - QuantileRegressor(quantile=q, alpha=0).fit(T[:, None], Y).predict(T[:, None])
    least = factor * np.maximum(q * errors, (q - 1) * errors).mean()
    formula = line(loss)
    assert formula.loss == pytest.approx(least, rel=1e-4)
    assert np.mean(formula.predict(T) > Y) == pytest.approx(q, abs=0.01)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_a_robust_loss_sees_through_gross_outliers(loss):
    y = 2 * T + 3 + 1000 * (np.arange(len(T)) % 10 == 0)
    np.testing.assert_allclose(line(loss, y).weights, [2, 3], rtol=1e-4)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hinge", "loss must be one of"),
        ("relative", "holds a zero"),
        (lambda y, p: np.mean((y - p) ** 2), "one value a row"),
        (lambda y, p: y - p, "smallest where"),
    ],
)
def test_an_unusable_loss_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        line(loss, Y - Y[0])


@pytest.mark.parametrize("q", [0, 1, float("nan")])
def test_a_quantile_lies_strictly_between_zero_and_one(q):
    with pytest.raises(ValueError, match="q"):
        Quantile(q)


def deviance(y_true, y_pred):
    return y_true * np.log(y_true / y_pred) - y_true + y_pred


@pytest.mark.parametrize("function", [poisson, deviance])
def test_a_loss_whose_terms_cancel_is_resolved_below_their_rounding(function):
    y = 1e6 + T
    loss = resolve_loss(function, y)
    assert loss.degree == 2
    for error in (1e-6, -1e-2, 50):
        np.testing.assert_allclose(loss.excess(y, y + error), error**2 / (2 * y), rtol=0.01)
    np.testing.assert_allclose(line(function, y).weights, [1, 1e6], rtol=1e-6)


def test_a_search_under_a_poisson_loss_fits_large_counts():
    model = SymbolicRegressor(loss=poisson, max_iter=2, random_state=0).fit(T[:, None], 1e6 + T)
    np.testing.assert_allclose(model.predict(T[:, None]) - 1e6, T, atol=1e-4)
