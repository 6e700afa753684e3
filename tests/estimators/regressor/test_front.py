import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit

from skevo import FormulaTree, UndefinedRowsWarning
from skevo.expression.operators import BUILT_IN
from tests.estimators.regressor.support import (
    columns_used,
    fitted,
    lambdified,
    noise,
    noisy_table,
    operators_used,
    uniform,
)

LAWS = {
    "sub": "a*x0 - x1",
    "div": "x0/(a + x1)",
    "pow": "x0**(1.3*a)*x1",
    "sqrt": "sqrt(x0 + a*x1)",
    "abs": "abs(x0 - x1)",
    "arcsin": "arcsin(x0/6)",
    **{name: f"{name}(x0 - x1)" for name in ("exp", "sin", "cos", "tanh", "arctan", "sinc")},
    "gauss": "gauss(x0 - x1)",
    "log": "log(x0 + x1)",
    "min": "min(x0, x1)",
    "max": "max(x0, x1)",
    "where": "where(x0 - x1, x0, 2*x1)",
}


def assert_exports_equal_predictions(model):
    X = np.vstack([uniform(), uniform(low=-10, high=10)])
    for index, member in enumerate(model.pareto_front_):
        predictions = model.predict(X, index=index)
        exported = lambdified(model.sympy(index), ["x0", "x1"], X)
        np.testing.assert_array_equal(member.predict(X), predictions)
        np.testing.assert_allclose(
            np.where(np.isfinite(exported), exported, np.nan), predictions, rtol=1e-9, atol=1e-12
        )


def test_every_members_export_equals_its_predictions(noisy_model):
    assert_exports_equal_predictions(noisy_model)


@pytest.mark.parametrize("name", LAWS)
def test_every_operators_export_equals_its_predictions(name):
    X = uniform()
    y = FormulaTree.parse(LAWS[name], ["x0", "x1"]).predict(X)
    operators = {"add", "mul", "div", name}
    model = fitted(X, y, operators=operators, guesses=[LAWS[name]], max_iter=1)
    assert name in operators_used(model.formula_)
    assert_exports_equal_predictions(model)


def test_the_laws_use_every_operator():
    assert {"add", "mul", *LAWS} == set(BUILT_IN)


@pytest.mark.parametrize("n_rows", [100, 6000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_losses_are_those_of_the_predictions_and_fall_with_complexity(n_rows, is_weighted):
    X = uniform(n_rows)
    y, weights = 1000 * X[:, 0] ** 2 + noise(n_rows, 300), X[:, 1] if is_weighted else None
    front = fitted(X, y, weights).pareto_front_
    losses = [np.average((member.predict(X) - y) ** 2, weights=weights) for member in front]
    np.testing.assert_allclose([member.loss for member in front], losses, rtol=1e-9)
    assert np.all(np.diff(losses) < 0)
    assert np.all(np.diff([member.complexity for member in front]) > 0)


@pytest.mark.parametrize("target", [lambda X: X[:, 0], lambda X: X[:, 0] + noise(100, 0.1)])
def test_the_front_starts_with_a_constant_even_when_a_bare_column_wins(target):
    model = fitted(uniform(), target(uniform()))
    assert str(model.formula_) == "x0"
    assert not columns_used(model.pareto_front_[0])


def test_an_index_picks_a_member(noisy_model):
    front = noisy_model.pareto_front_
    assert front[front.chosen] == noisy_model.formula_
    assert noisy_model.sympy(-1) == front[-1].sympy()
    assert noisy_model.latex(0) == front[0].latex()
    assert noisy_model.latex(0, precision=2) == f"{front[0].weights[0]:.2g}"


def test_auto_chooses_the_least_expected_loss(noisy_model):
    least = min(member.expected_loss for member in noisy_model.pareto_front_)
    assert noisy_model.formula_.expected_loss == least


def test_the_expected_loss_is_near_the_loss_on_new_rows():
    X, y = noisy_table(3000)
    formula = fitted(X[:500], y[:500], max_iter=8).formula_
    assert formula.expected_loss == pytest.approx(formula.target_mse(X[500:], y[500:]), rel=0.5)


def test_accuracy_chooses_the_least_loss():
    model = fitted(*noisy_table(), model_selection="accuracy")
    assert model.formula_.loss == min(member.loss for member in model.pareto_front_)


def test_score_chooses_the_knee_and_leaves_out_a_term_that_gains_little():
    X = uniform(1000)
    y = 3.3 * X[:, 0] ** 2 + 0.45 * (X[:, 1] - 3) + noise(1000, 1)
    assert columns_used(fitted(X, y, model_selection="auto").formula_) == {0, 1}
    assert columns_used(fitted(X, y, model_selection="score").formula_) == {0}


@pytest.fixture(scope="module")
def logarithm():
    X = uniform(100, 1, 1, 9)
    model = fitted(X, np.log(X[:, 0]), max_iter=20)
    assert model.sympy() == sympy.log(sympy.Symbol("x0"))
    return model


def test_undefined_rows_get_the_best_defined_members_answer_and_one_warning(logarithm):
    X = [[-1.0], [2.0], [-3.0]]
    with pytest.warns(UndefinedRowsWarning, match=r"2 of 3 rows.*log\(x0\)") as warnings:
        predictions = logarithm.predict(X)
    assert len(warnings) == 1
    answers = np.array([member.predict(X)[0] for member in logarithm.pareto_front_])
    assert predictions[0] == answers[np.isfinite(answers)][-1]
    assert predictions[1] == pytest.approx(np.log(2))


def test_a_member_alone_and_the_deviation_are_nan_on_undefined_rows(logarithm):
    assert np.isnan(logarithm.formula_.predict([[-1.0]]))
    assert np.isnan(logarithm.predict([[-1.0]], index=logarithm.pareto_front_.chosen))
    with pytest.warns(UndefinedRowsWarning):
        assert np.isnan(logarithm.predict([[-1.0]], return_std=True)[1])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_errors_of_weights_and_predictions_agree_with_curve_fit(is_weighted):
    X = uniform(200)
    x, sigma = X[:, 0], X[:, 1] if is_weighted else np.ones(200)
    y = 37.3 * np.exp(-0.687 * x) + sigma * noise(200, 0.05)
    model = fitted(X[:, :1], y, sigma**-2, guesses=["a*exp(b*x0)"], max_complexity=11)
    assert model.formula_.to_strw() == "w[0]*exp(w[1]*x0)"
    (a, b), covariance = curve_fit(lambda x, a, b: a * np.exp(b * x), x, y, (30, -1), sigma)
    np.testing.assert_allclose(model.formula_.weights, (a, b), rtol=1e-6)
    np.testing.assert_allclose(model.formula_.standard_errors, np.diag(covariance) ** 0.5, 0.01)
    slopes = np.exp(b * x)[:, None] * np.c_[np.ones(200), a * x]
    predictions, deviations = model.predict(X[:, :1], return_std=True)
    np.testing.assert_array_equal(predictions, model.predict(X[:, :1]))
    np.testing.assert_allclose(deviations**2, np.sum(slopes @ covariance * slopes, axis=1), 0.02)
