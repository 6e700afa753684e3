import numpy as np
import pytest

from skevo import Quantile
from tests.estimators.regressor.support import cubed_error, fitted, noise, noisy_table, uniform


def pinball(y_true, y_pred):
    return np.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true))


@pytest.mark.parametrize(
    ("loss", "per_row"),
    [
        ("relative", lambda y_true, y_pred: (1 - y_pred / y_true) ** 2),
        ("absolute_error", lambda y_true, y_pred: np.abs(y_true - y_pred)),
        (Quantile(0.9), pinball),
        (cubed_error, cubed_error),
    ],
)
def test_the_front_reports_the_chosen_loss(loss, per_row):
    X, y = noisy_table()
    front = fitted(X, y + 5, loss=loss).pareto_front_
    losses = [per_row(y + 5, member.predict(X)).mean() for member in front]
    np.testing.assert_allclose([member.loss for member in front], losses, rtol=1e-9)
    assert np.all(np.diff(losses) < 0)


@pytest.mark.parametrize(
    "loss", ["relative", "absolute_error", "huber", Quantile(0.2), cubed_error]
)
def test_every_loss_finds_an_exact_law(loss):
    X = uniform()
    model = fitted(X, X[:, 0] / X[:, 1], loss=loss)
    assert (str(model.formula_), model.stop_reason_) == ("x0/x1", "target")


@pytest.mark.parametrize(
    "loss", ["relative", "absolute_error", "huber", Quantile(0.2), cubed_error]
)
def test_every_loss_fits_a_constant_target(loss):
    np.testing.assert_allclose(
        fitted(uniform(), np.full(100, 4.2), loss=loss).predict([[1, 1]]), 4.2
    )


@pytest.mark.parametrize("loss", [Quantile(0.9), pinball])
def test_nine_rows_in_ten_lie_below_the_ninth_decile(loss):
    X = uniform(600, 1)
    y = X[:, 0] * (2 + noise(600, 0.3))
    assert np.mean(y < fitted(X, y, loss=loss).predict(X)) == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_gross_outliers_do_not_hide_a_law_from_a_robust_loss(loss):
    X = uniform(200)
    law = 1.37 * X[:, 0] ** 2 / X[:, 1]
    y = np.where(np.arange(200) % 20, law, 300 + noise(200, 100))
    model = fitted(X, y, loss=loss, max_iter=24)
    assert model.formula_.to_strw() == "w[0]*x0**2/x1"
    np.testing.assert_allclose(model.predict(X), law, rtol=1e-3)


def test_relative_error_fits_small_values_as_well_as_large_ones():
    X = 10 ** uniform(200, 1, -3, 3)
    law = 0.37 + 1.9 * X[:, 0] ** 2
    model = fitted(X, law * (1 + noise(200, 0.02)), loss="relative", max_iter=12)
    np.testing.assert_allclose(model.predict(X), law, rtol=0.03)


def test_relative_error_refuses_a_zero_target():
    with pytest.raises(ValueError, match=r"relative.*zero"):
        fitted(uniform(3), [1, 0, 2], loss="relative")


def test_a_likelihood_counts_by_its_excess_over_a_perfect_prediction():
    def poisson(y_true, y_pred):
        return y_pred - y_true * np.log(y_pred)

    X = uniform(300, 1)
    counts = np.random.default_rng(1).poisson(7.3 * X[:, 0] ** 2)
    model = fitted(X, counts, loss=poisson, model_selection="score")
    assert model.formula_.loss < 0
    assert model.formula_.expected_loss == pytest.approx(model.formula_.loss, abs=0.5)
    np.testing.assert_allclose(model.predict(X), 7.3 * X[:, 0] ** 2, rtol=0.15)
