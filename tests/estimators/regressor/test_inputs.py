import copy
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from tests.estimators.regressor.support import (
    columns_used,
    fitted,
    front_of,
    lambdified,
    named,
    noisy_table,
    regressor,
    uniform,
)


def test_columns_named_like_constants_are_plain_symbols():
    X = named("E", "I", "N", "gamma", "lambda", "pi")
    e, i, n = map(sympy.Symbol, "EIN")
    assert fitted(X, 2 * X.E * X.I + X.N, max_iter=40).sympy() == 2 * e * i + n


def test_awkward_column_names_stay_distinct_and_are_escaped():
    X = named("rain %", "flow (m/s)", "a b", "a_b", "1x", "θ", "<b>")
    y = X @ np.arange(1, 8)
    model = fitted(X, y)
    assert {symbol.name for symbol in model.sympy().free_symbols} == set(X)
    np.testing.assert_allclose(lambdified(model.sympy(), X.columns, X), y)
    assert r"\%" in model.latex()
    assert "%" not in model.latex().replace(r"\%", "")
    html = model.pareto_front_._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


@pytest.mark.parametrize("columns", [["b", "a"], ["a"], ["a", "b", "c"]])
def test_predicting_with_other_columns_is_refused(columns):
    X = named("a", "b", "c")
    model = fitted(X[["a", "b"]], X.a * X.b)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(X[columns])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


CONTAINERS = {
    "read-only": lambda X, y: (read_only(X), read_only(y)),
    "float32": lambda X, y: (X.astype(np.float32), y.astype(np.float32)),
    "integers": lambda X, y: (X.astype(np.int8), y.astype(np.uint8)),
    "objects": lambda X, y: (X.astype(object), y.astype(object)),
    "lists": lambda X, y: (X.tolist(), y.tolist()),
    "Fortran order": lambda X, y: (np.asfortranarray(X), y),
    "strided": lambda X, y: (np.repeat(X, 2, axis=1)[::-1, ::2], y[::-1]),
    "pandas": lambda X, y: (pd.DataFrame(X), pd.Series(y, index=np.arange(len(y))[::-1])),
    "nullable": lambda X, y: (
        pd.DataFrame(X).astype({0: "Int64", 1: "Float64"}),
        pd.Series(y, dtype="Float64"),
    ),
    "polars": lambda X, y: (pl.DataFrame(X, schema=["x0", "x1"]), pl.Series(y)),
}


@pytest.fixture(scope="module")
def whole_numbers():
    X = np.round(uniform(60, high=12))
    y = np.round(X[:, 0] ** 2 / X[:, 1] + 3)
    return X, y, fitted(X, y, max_iter=1)


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_result_of_a_float64_array(container, whole_numbers):
    clean_X, clean_y, expected = whole_numbers
    X, y = CONTAINERS[container](clean_X, clean_y)
    X_before, y_before = copy.deepcopy((X, y))
    model = fitted(X, y, max_iter=1)
    assert front_of(model) == front_of(expected)
    np.testing.assert_array_equal(model.predict(X), expected.predict(np.asarray(X, float)))
    np.testing.assert_array_equal(np.asarray(X), np.asarray(X_before))
    np.testing.assert_array_equal(np.asarray(y), np.asarray(y_before))


def test_booleans_count_as_zero_and_one():
    X = uniform(60, 4) > 3
    y = X[:, 0] | X[:, 1]
    assert front_of(fitted(X, y, max_iter=1)) == front_of(fitted(1.0 * X, 1.0 * y, max_iter=1))


@pytest.mark.parametrize(
    ("bad", "place"),
    [
        *product([np.inf, -np.inf, "text"], ["X", "y", "sample_weight"]),
        *product([np.nan, None], ["y", "sample_weight"]),
    ],
)
def test_missing_infinite_or_textual_values_are_refused_before_any_search(
    bad, place, local_islands
):
    X, y = noisy_table(10)
    data = {"X": X.tolist(), "y": y.tolist(), "sample_weight": [1.0] * 10}
    data[place][3] = [1.0, bad] if place == "X" else bad
    with pytest.raises(ValueError, match=r"NaN|infinity|finite|string"):
        fitted(**data)
    assert not local_islands


@pytest.mark.parametrize("value", [0.0, 4.2, -1e-20])
def test_a_constant_target_gives_that_constant(value):
    model = fitted(uniform(), np.full(100, value))
    assert not columns_used(model.formula_)
    np.testing.assert_allclose(model.predict(uniform()), value)


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_column_is_left_out(value):
    x = uniform()[:, 0]
    assert str(fitted(np.c_[x, np.full(100, value)], 3 * x).formula_) == "3*x0"


@pytest.mark.parametrize("y", [noisy_table()[1], np.array([1, 2, 3, 4.5])], ids=len)
def test_constant_columns_alone_give_the_mean(y):
    np.testing.assert_allclose(fitted(np.ones((len(y), 2)), y).predict([[1, 1]]), y.mean())


def test_one_of_two_equal_columns_is_enough():
    x = uniform()[:, 0]
    assert str(fitted(np.c_[x, x], 3 * x).formula_) in ("3*x0", "3*x1")


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 1), (2, 3), (5, 30)])
def test_a_table_with_hardly_any_rows_gives_a_small_formula(shape):
    X, y = uniform(*shape), np.array([2.3, 3.1, 2.8, 3.6, 2.1])[: shape[0]]
    model = fitted(X, y)
    assert model.formula_.complexity <= 7
    assert np.abs(model.predict(X) - y).max() < 1


@pytest.mark.parametrize("factor", [1000, 1e-7])
def test_only_the_ratios_of_sample_weights_matter(factor):
    X, y = noisy_table()
    weights = uniform(100, 3)[:, 2]
    plain, rescaled = fitted(X, y, weights), fitted(X, y, factor * weights)
    assert plain.formula_.to_str() == rescaled.formula_.to_str()


def test_rows_of_weight_zero_are_ignored():
    X = uniform()
    is_sound = np.arange(100) % 3 > 0
    assert str(fitted(X, np.where(is_sound, X.prod(axis=1), -50), is_sound).formula_) == "x0*x1"


def test_a_frame_whose_names_contradict_the_positions_is_refused():
    X = uniform()
    model, swapped = fitted(X, X[:, 0] / X[:, 1]), pd.DataFrame(X, columns=["x1", "x0"])
    with pytest.raises(ValueError, match=r"should be \['x0', 'x1'\]"):
        model.formula_.predict(swapped)
    with pytest.warns(UserWarning, match="names"), pytest.raises(ValueError, match="should be"):
        model.predict(swapped)
    with pytest.raises(ValueError, match="guesses"):
        fitted(swapped, X[:, 0], guesses=[model.formula_])


@pytest.mark.parametrize("flag", [True, False, np.True_])
def test_a_flag_is_not_taken_for_an_index(noisy_model, flag):
    with pytest.raises(TypeError, match="index"):
        noisy_model.predict(uniform(), flag)


def test_a_guess_is_refused_behind_a_step_that_drops_its_columns_names():
    X, model = named("t"), regressor(guesses=["a*exp(-b*t)"], max_iter=1)
    with pytest.raises(ValueError, match=r"uses none of the columns \('x0',\)"):
        make_pipeline(SimpleImputer(), model).fit(X, np.exp(-X.t))
    make_pipeline(SimpleImputer().set_output(transform="pandas"), model).fit(X, np.exp(-X.t))
    assert ("a", "b") in [each.weight_names for each in model.rivals_]


@pytest.mark.parametrize("name", ["sample_weight", "sigma"])
def test_masked_weights_and_errors_are_refused(name):
    with pytest.raises(ValueError, match=f"{name} holds masked"):
        regressor().fit(*noisy_table(3), **{name: np.ma.masked_less([1.0, 2.0, 3.0], 2)})
