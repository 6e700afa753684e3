import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from tests.estimators.regressor.support import fitted, named, noisy_table, regressor, uniform


def test_every_estimator_check_runs_and_passes():
    results = estimator_checks.check_estimator(
        regressor(max_iter=1, population_size=10), on_fail=None, on_skip=None
    )
    assert len(results) > 50
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"]


def test_feature_names_are_checked_as_in_scikit_learn():
    estimator_checks.check_dataframe_column_names_consistency(
        "SymbolicRegressor", regressor(max_iter=1)
    )


def test_a_pipeline_hands_on_column_names():
    X = named("a", "b")
    y = 2 * X.a - X.b
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), regressor())
    assert pipeline.fit(X, y).score(X, y) == pytest.approx(1)
    assert {str(symbol) for symbol in pipeline[-1].sympy().free_symbols} == {"a", "b"}


def test_grid_search_tunes_limits_and_rates_in_two_processes():
    grid = {"max_complexity": [2, 20], "prob_crossover": [0.1, 0.9]}
    search = GridSearchCV(regressor(max_iter=2), grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(*noisy_table())
    assert search.best_params_["max_complexity"] == 20
    assert search.best_score_ > 0.8


def test_cross_validation_scores_well_on_every_fold():
    assert cross_val_score(regressor(), *noisy_table(), cv=3, error_score="raise").min() > 0.8


def test_a_transformed_target_is_fitted_and_restored():
    X = uniform()
    y = np.exp(X[:, 0] / X[:, 1])
    model = TransformedTargetRegressor(regressor(), func=np.log, inverse_func=np.exp).fit(X, y)
    assert str(model.regressor_.formula_) == "x0/x1"
    np.testing.assert_allclose(model.predict(X), y)


def test_each_of_several_outputs_gets_its_own_formula():
    X = uniform()
    model = MultiOutputRegressor(regressor()).fit(X, np.c_[X.prod(axis=1), X[:, 0] / X[:, 1]])
    assert [str(each.formula_) for each in model.estimators_] == ["x0*x1", "x0/x1"]


def test_partial_dependence_follows_the_formula():
    X = named("a", "b")
    result = partial_dependence(fitted(X, X.a * X.b), X, ["a"], grid_resolution=5)
    np.testing.assert_allclose(result["average"][0], result["grid_values"][0] * X.b.mean())
