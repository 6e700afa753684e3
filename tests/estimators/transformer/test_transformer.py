import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skevo import FormulaTree, SymbolicTransformer
from tests.estimators.regressor.support import named, noise, operators_used, uniform


def transformer(n_components=3, **parameters):
    quick = {"max_iter": 3, "standard_curves": False, "random_state": 0}
    return SymbolicTransformer(n_components, **quick | parameters)


def tiny(**parameters):
    return transformer(2, **{"max_iter": 2, "population_size": 5} | parameters)


def curved_table():
    X = named("a", "b", "flow rate", n_rows=200, low=-2, high=2)
    return X, X.a * X.b + X["flow rate"] ** 2 + 2 * X.a + noise(200, 0.1)


def rings():
    X = uniform(300, 3, low=-1, high=1)
    return X, np.digitize(np.hypot(X[:, 0], X[:, 1]), [0.6, 0.9])


def saved(model):
    return [each.to_json() for each in model.formulas_]


@pytest.fixture(scope="module")
def model():
    X, y = curved_table()
    return transformer(5, max_iter=6).fit(X[:150], y[:150])


def test_every_estimator_check_runs_and_passes():
    results = estimator_checks.check_estimator(tiny(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] != "passed"]


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
def test_the_checks_of_names_and_output_pass(check):
    getattr(estimator_checks, check)("SymbolicTransformer", tiny(max_iter=1))


def test_the_features_help_beside_the_columns_and_alone(model):
    X, y = curved_table()

    def score(inputs):
        return LinearRegression().fit(inputs[:150], y[:150]).score(inputs[150:], y[150:])

    assert score(X) < 0.8
    assert min(score(np.c_[X, model.transform(X)]), score(model.transform(X))) > 0.98


def test_the_features_are_short_and_differ(model):
    values = model.transform(curved_table()[0][:150])
    assert values.shape == (150, 5)
    assert np.abs(np.triu(np.corrcoef(values.T), 1)).max() <= 0.95
    assert max(each.complexity for each in model.formulas_) <= 30


def test_the_names_are_the_formulas(model):
    X = curved_table()[0]
    for name, values in zip(model.get_feature_names_out(), model.transform(X).T, strict=True):
        np.testing.assert_allclose(FormulaTree.parse(name, list(X)).predict(X), values, atol=0.02)


def test_an_array_takes_the_names_that_a_pipeline_hands_on():
    X = uniform()
    fitted = transformer(1).fit(X, X.prod(axis=1))
    assert list(fitted.get_feature_names_out()) == ["x0*x1"]
    assert list(fitted.get_feature_names_out(["mass", "top speed"])) == ["mass*`top speed`"]


def test_the_output_is_finite_anywhere_and_rows_do_not_affect_each_other():
    X = uniform(n_columns=3)
    fitted = transformer(6).fit(X, np.log(X[:, 0]) * np.exp(X[:, 1]) / X[:, 2])
    far = np.random.default_rng(0).choice([-1e308, -1e6, -1, 0, 1e-300, 3, 1e6, 1e308], (60, 3))
    assert np.isnan([each.predict(far) for each in fitted.formulas_]).any()
    values = fitted.transform(far)
    assert np.all((fitted.limits_[:, 0] <= values) & (values <= fitted.limits_[:, 1]))
    assert np.abs(values).max() < 1e5
    np.testing.assert_array_equal(values, [fitted.transform([row])[0] for row in far])


def test_an_undefined_row_moves_into_the_training_range_or_takes_the_median():
    X = uniform(n_columns=1)
    fitted = transformer(1).fit(X, np.log(X[:, 0]))
    np.testing.assert_allclose(fitted.transform([[-3.0]]), np.log(X.min()))
    fitted.formulas_ = [FormulaTree.parse("1/(x0 - 2)", ["x0"])]
    np.testing.assert_allclose(fitted.transform([[2.0]]), np.median(np.log(X)))


def test_a_plain_law_still_gives_every_component_unless_the_columns_cannot():
    X = uniform(n_columns=1)
    assert transformer(6).fit_transform(X, 2 * X[:, 0]).shape == (100, 6)
    assert transformer(6).fit_transform(X > 3, X[:, 0]).shape == (100, 1)


def test_rings_of_classes_become_separable():
    X, y = rings()
    pipeline = make_pipeline(transformer(max_iter=5), StandardScaler(), LogisticRegression(C=100))
    assert pipeline.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_a_rare_class_in_a_long_table_gets_its_feature():
    X = uniform(40_000, 3, low=-1, high=1)
    y = X[:, 1] * X[:, 2] > 0.98
    assert y.sum() < 10
    feature = tiny(max_iter=1).fit_transform(X, y)[:, 0]
    assert np.all(np.abs(feature[y] - feature.mean()) > 2 * feature.std())


def test_any_labels_give_the_same_features():
    X, y = rings()
    words = np.array(["core", "mantle", "shell"])[y]
    expected = saved(tiny().fit(X, y))
    for labels in (words, pl.Series(words), pd.Series(7 * y - 3, dtype="category")):
        assert saved(tiny().fit(X, labels)) == expected
    assert saved(tiny(target_type="classes").fit(X, y / 2)) == expected


@pytest.mark.parametrize(
    ("y", "stated", "expected"),
    [
        (np.arange(100) % 3, "auto", "classes"),
        (np.arange(100) % 2 / 2, "auto", "classes"),
        (np.arange(100) % 3.0, "auto", "continuous"),
        (np.arange(100) % 15, "auto", "continuous"),
        (np.arange(100) % 3, "continuous", "continuous"),
    ],
)
def test_the_type_of_the_target(y, stated, expected):
    assert tiny(max_iter=1, target_type=stated).fit(uniform(), y).target_type_ == expected


def test_order_layout_and_repetition_change_nothing():
    X, y = map(np.asarray, curved_table())
    rng = np.random.default_rng(0)
    counts = rng.integers(3, size=len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    repeated = transformer().fit(np.asfortranarray(X[rows]), y[rows])
    X = np.where(counts[:, None], X, 1e300)
    assert saved(transformer().fit(X, y, counts)) == saved(repeated)


def test_columns_of_any_magnitude_and_more_columns_than_rows():
    X = uniform(20, 30) * np.logspace(-100, 100, 30)
    X[:, 5] = 7
    y = X[:, 0] * X[:, 29]
    values = transformer(max_iter=None).fit_transform(X, y)
    assert abs(np.corrcoef(values[:, 0], y)[0, 1]) == pytest.approx(1)


def test_the_limits_on_formulas_and_generations_hold():
    fitted = transformer(4, operators=["add", "mul"], max_complexity=5, max_iter=7)
    fitted.fit(*curved_table())
    assert fitted.n_iter_ == 7
    for formula in fitted.formulas_:
        assert formula.complexity <= 5
        assert operators_used(formula) <= {"add", "sub", "mul", "pow"}


def test_a_time_that_has_run_out_still_gives_features():
    X, y = curved_table()
    assert transformer(max_iter=None, max_time=1e-6).fit_transform(X, y).shape == (200, 3)


def test_a_pickle_gives_the_same_output_and_names_no_private_class(model):
    X, stored = curved_table()[0], pickle.dumps(model)
    np.testing.assert_array_equal(pickle.loads(stored).transform(X), model.transform(X))
    assert b"skevo." not in stored.replace(b"skevo.formula", b"")


def test_grid_search_tunes_it_beside_the_columns():
    union = make_union("passthrough", transformer(max_iter=2))
    pipeline = make_pipeline(union, Ridge()).set_output(transform="pandas")
    grid = {"featureunion__symbolictransformer__max_complexity": [1, 20]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*curved_table())
    assert list(search.best_params_.values()) == [20]
    assert search.best_score_ > 0.95


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({"n_components": 0}, uniform(4), range(4), "n_components"),
        ({"max_complexity": 0}, uniform(4), range(4), "max_complexity"),
        ({"max_iter": 0}, uniform(4), range(4), "max_iter"),
        ({"target_type": "labels"}, uniform(4), range(4), "target_type"),
        ({"operators": ["plus"]}, uniform(4), range(4), "plus"),
        ({"target_type": "continuous"}, uniform(4), [*"abab"], "y holds strings"),
        ({}, uniform(4), [*"aaaa"], "only one class"),
        ({}, uniform(4), ["a", "b", None, "a"], "not in row 2"),
        ({}, uniform(4), [1, 2, np.nan, 1], "y holds missing"),
        ({}, np.ones((4, 2)), range(4), "No column of X varies"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_last_fit(model, parameters, X, y, message):
    refitted = pickle.loads(pickle.dumps(model)).set_params(**parameters)
    with pytest.raises(ValueError, match=message):
        refitted.fit(X, list(y))
    table = curved_table()[0]
    np.testing.assert_array_equal(refitted.transform(table), model.transform(table))


def test_labels_and_gaps_give_features_too():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 4, 60), "kind": np.tile([*"abc"], 20)})
    target = np.tile([1.0, 2, 4], 20) * table["x"] ** 2 + rng.normal(0, 0.1, 60)
    table.loc[:3, "x"] = np.nan
    transformer = SymbolicTransformer(3, max_iter=2, random_state=0).fit(table, target)
    features = transformer.transform(table)
    assert np.isfinite(features).all()
    assert "[kind]" in transformer.get_feature_names_out()[0]
    assert abs(np.corrcoef(features[4:, 0], target[4:])[0, 1]) > 0.999
    np.testing.assert_allclose(transformer.formulas_[0].predict(table), features[:, 0])
