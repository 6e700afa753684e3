import tracemalloc

import numpy as np
import pytest

from skevo import SymbolicRegressor
from skevo.search.islands import stopping
from tests.estimators.regressor.support import fitted, noise, noisy_table, uniform


@pytest.fixture(scope="module")
def million_rows():
    X = uniform(1_000_000)
    return X, 1.37 * X[:, 0] / X[:, 1] + noise(len(X), 0.1)


def test_a_million_rows_are_searched_on_a_sample_and_fitted_in_full(million_rows, local_islands):
    X, y = million_rows
    tracemalloc.start()
    try:
        formula = fitted(X, y, max_iter=1, max_complexity=9).formula_
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert max(len(task.problem.sample) for task in local_islands) < 10_000
    assert peak < 10 * X.nbytes
    assert formula.loss == pytest.approx(formula.target_mse(X, y))
    assert formula.weights == pytest.approx([1.37], abs=3e-4)
    assert formula.standard_errors < 1e-4


def test_time_that_is_up_before_the_search_still_gives_a_usable_model(million_rows):
    X, y = million_rows
    model = SymbolicRegressor(max_time=1e-6, random_state=0).fit(X, y)
    assert model.stop_reason_ == "max_time"
    assert model.score(X, y) > 0.8


def test_the_default_search_gives_up_on_noise():
    model = SymbolicRegressor(random_state=0).fit(uniform(20), noise(20, 1))
    assert model.stop_reason_ == "stalled"


def test_the_default_search_ends_after_a_fixed_amount_of_work(monkeypatch):
    monkeypatch.setattr(stopping, "DEFAULT_WORK", 1)
    assert SymbolicRegressor(random_state=0).fit(*noisy_table()).stop_reason_ == "work"


def test_the_first_of_two_limits_ends_the_search():
    X, y = noisy_table()
    assert fitted(X, y, max_iter=2, max_time=1e6).stop_reason_ == "max_iter"
    hurried = fitted(X, y, max_iter=10**9, max_time=0.05)
    assert hurried.stop_reason_ == "max_time"
    assert np.isfinite(hurried.predict(X)).all()
