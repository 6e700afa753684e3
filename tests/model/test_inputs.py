"""Whatever takes a table reads it in the same way, or names the column that it cannot read."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skevo import FormulaPopulation, FormulaTree, SymbolicRegressor

a = np.arange(1.0, 5)
DATES = pd.date_range("2020-01-01", periods=4)

# What no model takes, where it was fitted on numbers.
COLUMNS = {
    "microseconds": (pd.Series(DATES.as_unit("us")), "dates"),
    "time zone": (pd.Series(DATES.tz_localize("UTC")), "dates"),
    "NaT": (pd.Series([*DATES[:3], pd.NaT]), "dates"),
    "date objects": (pd.Series(DATES.date), "dates"),
    "durations": (pd.Series(DATES - DATES[0]), "durations"),
    "periods": (pd.Series(DATES.to_period("D")), "period"),
    "integer labels": (pd.Series([3, 1, 2, 1], dtype="category"), "categories"),
    "digits": (pd.Series(list("3121")), "strings"),
    "fractions": (pd.Series(["0.5", "1.5", "n/a", "2.5"]), "strings"),
    "one word": (pd.Series([1, 2, "n/a", 4]), "strings"),
    "infinity": (pd.Series([1, 2, 3, -np.inf]), "infinity"),
    "polars dates": (pl.Series(list(DATES.date)), "dates"),
    "polars labels": (pl.Series(list("3121"), dtype=pl.Categorical), "categories"),
}
GAPS = {
    "NA": (pd.Series([1, 2, 3, None], dtype="Int64"), "missing"),
    "NA among objects": (pd.Series([1, 2, 3, pd.NA]), "missing"),
    "polars null": (pl.Series([1, 2, 3, None]), "missing"),
}


def frame(column):
    library = pl if isinstance(column, pl.Series) else pd
    return library.DataFrame({"x0": a, "x1": column})


MASKED = np.ma.masked_greater(np.c_[a, a], [4, 3])
TABLES = {name: (frame(column), fault) for name, (column, fault) in COLUMNS.items()} | {
    "dates in lists": ([[1.0, day] for day in DATES.as_unit("ns").to_numpy()], "dates"),
    "digits in lists": ([[1.0, "2"]] * 4, "strings"),
}
GAPPED = {name: frame(column) for name, (column, _) in GAPS.items()} | {
    "masked": MASKED,
    "masked rows": list(MASKED),
}
TARGETS = (
    COLUMNS | GAPS | {"masked": (MASKED[:, 1], "masked"), "array": (DATES.to_numpy(), "dates")}
)


@pytest.fixture(scope="module", params=["estimator", "population", "tree"])
def model(request):
    return {
        "estimator": SymbolicRegressor(max_iter=1, random_state=0),
        "population": FormulaPopulation(2, random_state=0).start_popul_func(2, "k*x0/x1"),
        "tree": FormulaTree.parse("k*x0/x1", ["x0", "x1"]),
    }[request.param].fit(frame(a**2), 3 / a)


@pytest.mark.parametrize("kind", TABLES)
def test_a_column_that_is_not_numbers_is_named(model, kind):
    X, fault = TABLES[kind]
    with pytest.raises(ValueError, match=f"Column 'x1' of X holds .*{fault}"):
        model.predict(X)


@pytest.mark.parametrize(
    "kind", ["periods", "fractions", "one word", "infinity", "digits in lists"]
)
def test_a_column_of_no_clear_meaning_is_not_fitted(model, kind):
    X, fault = TABLES[kind]
    with pytest.raises(ValueError, match=f"Column 'x1' of X holds .*{fault}"):
        model.fit(X, a)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("kind", GAPPED)
def test_a_gap_of_any_type_is_nan(model, kind):
    if isinstance(model, FormulaPopulation):
        with pytest.raises(ValueError, match="Column 'x1' of X holds missing"):
            model.predict(GAPPED[kind])
    else:
        expected = model.predict(frame([1, 2, 3, np.nan]))
        np.testing.assert_array_equal(model.predict(GAPPED[kind]), expected)


@pytest.mark.parametrize("kind", TARGETS)
def test_a_target_that_is_not_numbers_is_refused(model, kind):
    y, fault = TARGETS[kind]
    with pytest.raises(ValueError, match=f"y holds .*{fault}"):
        model.fit(frame(a), y)


@pytest.mark.parametrize(
    "column",
    [a.astype(object), a > 0, pd.array(a, "Int64"), [*map(Decimal, a)], pl.Series(a > 0)],
    ids=["objects", "booleans", "nullable", "decimals", "polars booleans"],
)
def test_numbers_of_any_type_are_numbers(model, column):
    expected = model.predict(frame(np.asarray(column, float)))
    np.testing.assert_array_equal(model.predict(frame(column)), expected)


def test_a_mask_that_hides_nothing_changes_nothing():
    assert FormulaTree.parse("2*x", ["x"]).predict(np.ma.array(a)).tolist() == [2, 4, 6, 8]


def test_columns_in_another_order_are_refused(model):
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame(a)[["x1", "x0"]])


def test_unnamed_columns_take_a_frame_by_position():
    X = pd.DataFrame({"u": a, "v": 2 * a})
    assert FormulaTree.parse("x1/x0", ["x0", "x1"]).predict(X).tolist() == [2] * 4


def test_a_population_remembers_what_its_columns_were_called():
    X = pd.DataFrame({"u": a, "v": a**2})
    population = FormulaPopulation(2, random_state=0).start_popul_func(2, "x0/x1").fit(X, 1 / a)
    for each in (population, pickle.loads(pickle.dumps(population))):
        np.testing.assert_allclose(each.predict(X), 1 / a)
        with pytest.raises(ValueError, match=r"should be \['u', 'v'\]"):
            each.predict(X[["v", "u"]])
