"""The search works on a sample, and its result must hold for the whole table."""

from random import Random

import joblib
import numpy as np
import pytest
from sklearn.metrics import r2_score

from skevo.search.islands.problem import SAMPLE_ROWS
from tests.estimators.regressor.support import columns_used, fitted, front_of, noise, uniform


def flagged(n_rows, n_columns=2):
    """Column 1 is zero on all but 15 rows."""
    X = uniform(n_rows, n_columns)
    X[:, 1] = np.arange(n_rows) < 15
    return X


@pytest.mark.parametrize("deviation", [0, 0.02])
def test_one_row_where_the_law_is_undefined_does_not_cost_the_others(deviation):
    X = uniform(20_000, 1)
    y = 3 / X[:, 0] + noise(len(X), deviation)
    X[0], y[0] = 0, 3
    model = fitted(X, y, max_iter=12)
    assert model.score(X[1:], y[1:]) > 0.99
    assert all(np.isfinite(member.predict(X)).all() for member in model.pareto_front_)


def test_one_wrong_row_makes_a_fit_inexact_and_does_not_hide_the_law():
    X = uniform(20_000, 1)
    y = 2.5 * X[:, 0] ** 2
    y[0] = 9999
    model = fitted(X, y, max_iter=6)
    assert model.stop_reason_ == "max_iter"
    assert model.score(X[1:], y[1:]) > 0.99


@pytest.mark.parametrize("parameters", [{}, {"loss": "absolute_error"}, {"max_time": 1e-6}])
def test_an_effect_in_a_few_rows_is_found_on_the_smallest_budget(parameters):
    X = flagged(100_000)
    y = X @ [2, 1000] + noise(len(X), 0.1)
    errors = fitted(X, y, max_iter=1, **parameters).predict(X) - X @ [2, 1000]
    assert np.abs(errors).max() < 0.5


@pytest.mark.parametrize("coefficients", [(2, 1000), (2, 1e-4), (0, 7)])
def test_exact_means_exact_on_every_row(coefficients):
    X = flagged(100_000)
    model = fitted(X, X @ coefficients, max_iter=20)
    assert model.stop_reason_ == "target"
    np.testing.assert_allclose(model.predict(X), X @ coefficients, rtol=1e-12)


def test_islands_find_the_shape_of_a_rare_effect_on_a_wide_table():
    X = flagged(50_000, 15)
    law = 2 * X[:, 0] + 313 * X[:, 1] * X[:, 14] ** 2
    model = fitted(X, law + noise(len(X), 0.1), max_iter=20)
    assert columns_used(model.formula_) >= {0, 1, 14}
    assert r2_score(law, model.predict(X)) > 0.9999


def test_gaussian_noise_leaves_the_sample_alone(local_islands):
    X = uniform(100_000)
    fitted(X, 1.37 * X[:, 0] / X[:, 1] + noise(len(X), 0.1), max_iter=10)
    assert {len(task.problem.sample) for task in local_islands} == {SAMPLE_ROWS}


def test_missed_rows_weigh_no_more_than_they_do_in_the_table(local_islands):
    X = uniform(100_000)
    law = 1.37 * X[:, 0] / X[:, 1]
    y = law + noise(len(X), 0.1) + 20 * (np.arange(len(X)) < 50)
    model = fitted(X, y, loss="squared_error", max_iter=10)
    problem = local_islands[-1].problem
    assert problem.n_missed == 50
    for rows in (problem.sample, problem.draw_rows(64, Random(0), with_missed=True)):
        errors = rows.y - 1.37 * rows.X[:, 0] / rows.X[:, 1]
        assert rows.mean(errors > 10) == pytest.approx(50 / len(X))
    assert np.abs(model.predict(X) - law).max() < 0.05


def test_a_sample_grows_in_the_same_way_with_workers(eager_workers):
    X = flagged(100_000)
    y = X[:, 0] * (2 + 3 * X[:, 1])
    with joblib.parallel_config(backend="threading"):
        serial, parallel = (fitted(X, y, max_iter=6, n_jobs=n) for n in (1, 2))
    assert columns_used(serial.formula_) == {0, 1}
    assert front_of(parallel) == front_of(serial)
