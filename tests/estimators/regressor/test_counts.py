import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import mean_tweedie_deviance

from skevo import FormulaTree, UndefinedRowsWarning
from tests.estimators.regressor.support import columns_used, fitted, lambdified, regressor, uniform

X = uniform(300, 3, 0.5, 3.0)
x, y, z = X.T
MEANS = np.exp(0.4 + 0.9 * x - 0.6 * y)


def drawn(loss, means, shape=25.0):
    rng = np.random.default_rng(1)
    return rng.poisson(means) if loss == "poisson" else rng.gamma(shape, means / shape)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2)])
def test_the_formula_is_the_mean_and_its_loss_the_deviance(loss, power):
    target, shown = drawn(loss, MEANS), []
    model = fitted(X, target, loss=loss, callback=lambda state: shown.append(state.formula))
    predictions = model.predict(X)
    assert np.abs(predictions / MEANS - 1).mean() < 0.08
    assert np.abs(shown[-1].predict(X) / MEANS - 1).mean() < 0.15
    np.testing.assert_allclose(lambdified(model.sympy(), ["x0", "x1", "x2"], X), predictions)
    for member in (*model.pareto_front_, *model.rivals_):
        deviance = mean_tweedie_deviance(target, member.predict(X), power=power)
        assert member.loss == pytest.approx(deviance)
    sizes = [member.complexity for member in model.pareto_front_]
    assert sizes == sorted(sizes)
    low, high = model.predict_interval(X, 0.9)
    assert low.min() >= 0 and 0.85 < np.mean((low <= target) & (target <= high)) < 0.98
    assert model.noise_ == loss

    before = model.formula_.loss
    model.set_params(warm_start=True, max_iter=1).fit(X, target)
    assert model.formula_.loss == pytest.approx(before, rel=0.02)


def test_scatter_beyond_poissons_widens_the_errors_and_adds_no_terms():
    means = np.exp(1 + 0.9 * x)
    plain = fitted(X, drawn("poisson", means), loss="poisson")
    wide = fitted(X, drawn("poisson", drawn("gamma", means, 2)), loss="poisson", max_iter=10)
    assert columns_used(wide.formula_) == {0} and len(wide.formula_.weights) <= 2
    deviations = [each.predict(X, return_std=True)[1].mean() for each in (plain, wide)]
    assert deviations[1] > 2 * deviations[0]
    assert "times the mean" in str(wide.summary())


def test_a_mean_that_is_a_sum_is_found_and_never_predicts_below_zero():
    model = fitted(X[:, :1], drawn("poisson", 300 + 400 * x), loss="poisson")
    assert model.formula_.to_strw() in ("w[0]*x0 + w[1]", "w[0] + w[1]*x0")
    with pytest.warns(UndefinedRowsWarning):
        assert model.predict([[-5.0]]) > 0


def test_a_guess_is_for_the_mean():
    target = drawn("poisson", y * 7 * x / (1 + x))
    model = fitted(X, target, loss="poisson", max_iter=1, guesses=["a*x1*x0/(K + x0)"])
    written = FormulaTree.parse("a*x1*x0/(K + x0)", ["x0", "x1", "x2"])
    assert model.formula_.to_strw() == written.to_strw()
    written.fit(X, target, loss="poisson")
    np.testing.assert_allclose(model.formula_.weights, written.weights, rtol=1e-4)
    np.testing.assert_allclose(model.formula_.standard_errors, written.standard_errors, rtol=1e-3)


def test_rates_are_fitted_in_any_unit():
    rates = drawn("poisson", 50 * y * np.exp(x)) / (50 * y)
    model = fitted(X, 1e-6 * rates, y, loss="poisson")
    np.testing.assert_allclose(model.predict(X), 1e-6 * np.exp(x), rtol=0.03)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2)])
def test_a_known_formula_reaches_the_least_deviance(loss, power):
    target = drawn(loss, 4 * x - 1.8)

    def deviance(weights):
        means = np.maximum(weights[0] * x + weights[1], 1e-9)
        return mean_tweedie_deviance(target, means, power=power)

    best = minimize(deviance, [4, -1.8], method="Nelder-Mead", tol=1e-7)
    formula = FormulaTree.parse("a*t + b", ["t"]).fit(x, target, loss=loss)
    np.testing.assert_allclose(formula.weights, best.x, rtol=1e-4)
    assert formula.loss == pytest.approx(best.fun)


@pytest.mark.parametrize(
    ("loss", "target", "message"),
    [
        ("poisson", x - 1, "needs counts, but y holds the negative"),
        ("poisson", 0 * x, "zero on every row"),
        ("gamma", np.floor(x), "needs a positive y"),
    ],
)
def test_an_impossible_target_is_refused(loss, target, message):
    with pytest.raises(ValueError, match=message):
        regressor(loss=loss).fit(X, target)
