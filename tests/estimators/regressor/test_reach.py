"""Laws that no chain of small improvements leads to."""

import numpy as np
import pytest

from skevo.search.islands import driver
from tests.estimators.regressor.support import fitted, operators_used, uniform


def recovered(law, X, beyond):
    model = fitted(X, law(*X.T), max_iter=None)
    assert model.stop_reason_ == "target"
    np.testing.assert_allclose(model.predict(beyond), law(*beyond.T), rtol=1e-6, atol=1e-6)
    return model


@pytest.mark.parametrize("frequency", [41.5, 437.0])
def test_a_wave_of_many_cycles(frequency):
    times = np.arange(6000)[:, None] / 1000
    recovered(lambda t: 0.2 + np.cos(2 * np.pi * frequency * t), times, times[:50] + 7)


@pytest.mark.parametrize(
    "law",
    [
        lambda x, y: np.cos(x**2 + y**2),
        lambda x, y: x * np.sin(3.3 * x - 2.1 * y),
        lambda x, y: 1.5 * np.tan(x) + y,
    ],
)
def test_a_wave_of_a_compound_argument_or_a_tangent(law):
    recovered(law, uniform(1000, low=-5, high=5), uniform(low=5, high=7))


def test_a_magnitude():
    X = uniform(200, low=-3, high=3)
    model = recovered(lambda x, y: 2.5 * y * np.abs(x) ** 0.7, X, 3 * X)
    assert "abs" in operators_used(model.formula_)


def test_an_exact_law_on_twenty_rows():
    X = uniform(20, n_columns=1, low=-1, high=1)
    recovered(lambda x: np.cos(x**2) * np.sin(x) + 0.4, X, 4 * X)


def test_the_parts_of_a_sum_are_searched_apart(monkeypatch):
    sums, add_up = [], driver.sum_of
    monkeypatch.setattr(driver, "sum_of", lambda *parts: sums.append(parts) or add_up(*parts))
    X = uniform(500, n_columns=5, low=0.5, high=3)
    recovered(
        lambda a, b, c, d, e: np.exp(np.sin(a)) + b / (c + b * b) + d * np.sin(d + e), X, 2 * X
    )
    assert sums
