import numpy as np
import pandas as pd
import polars as pl
import pytest

from skevo import FormulaFitDisplay, SymbolicRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 4, (150, 3)), columns=["u", "v", "idle"])
y = 2.53 * X["u"] * X["v"] ** 2
DAYS = pd.date_range("2020-03-01", periods=30)


def fitted(X, y):
    return SymbolicRegressor(max_iter=4, random_state=0).fit(X, y)


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_gaps_do_not_bias_the_law(share):
    model = fitted(X.mask(rng.random(X.shape) < share), y)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-9)


def test_a_gap_gets_the_value_that_predicts_best_and_says_so():
    gapped = X.assign(v=X["v"].mask(X["v"] > 3.5))  # as from a gauge with a limit
    model = fitted(gapped, y + rng.normal(0, 0.1, len(y)))
    value = model.formula_.fill_values["v"]
    assert value > 3.2
    np.testing.assert_array_equal(model.predict(gapped), model.predict(gapped.fillna(value)))
    assert model.formula_.loss == pytest.approx(np.mean((y - model.predict(gapped)) ** 2), rel=0.1)
    summary = " ".join(str(model.summary()).split())
    assert f"Where v is missing, as in {gapped['v'].isna().sum()} measurements" in summary
    assert model.summary().scatter.level == pytest.approx(0.1, rel=0.3)
    assert np.isfinite(FormulaFitDisplay.from_estimator(model, gapped, y).line_.get_ydata()).all()


def test_a_gap_at_prediction_alone_gets_the_median():
    model = fitted(X, y)
    assert model.predict(X.assign(u=np.nan)) == pytest.approx(
        y / X["u"] * X["u"].median(), rel=0.02
    )


def test_an_interval_allows_for_a_gap():
    noisy = y + rng.normal(0, 0.1, len(y))
    lower, upper = fitted(X, noisy).predict_interval(X.assign(v=np.nan))
    assert np.mean((lower < noisy) & (noisy < upper)) > 0.9


def test_a_column_that_is_all_gaps_is_not_used():
    assert str(fitted(X.assign(idle=np.nan), y).formula_) == "2.53*u*v**2"


def test_masked_values_are_gaps():
    values, hidden = X.to_numpy(), rng.random(X.shape) < 0.1
    masked, gapped = (
        np.ma.array(values + 1e3 * hidden, mask=hidden),
        np.where(hidden, np.nan, values),
    )
    np.testing.assert_array_equal(
        fitted(masked, y).predict(masked), fitted(gapped, y).predict(gapped)
    )


@pytest.fixture(scope="module")
def dated():
    return fitted(pd.DataFrame({"day": DAYS.as_unit("us")}), 3.0 * np.arange(30))


def test_dates_count_from_a_stated_origin(dated):
    assert str(dated.formula_) == "3*day"
    assert dated.formula_.time_scales == {"day": "days since 2020-03-01"}
    assert "day counts days since 2020-03-01." in str(dated.summary())
    assert "# day counts days since 2020-03-01" in dated.formula_.to_code("python")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"day": DAYS.as_unit("ns")}),
        pd.DataFrame({"day": DAYS.as_unit("s")}),
        pd.DataFrame({"day": DAYS.date}),
        pl.DataFrame({"day": list(DAYS.date)}),
    ],
    ids=["nanoseconds", "seconds", "objects", "polars"],
)
def test_a_date_means_the_same_in_any_form(dated, table):
    np.testing.assert_allclose(dated.predict(table[5:]), 3.0 * np.arange(5, 30))


def test_a_missing_date_is_a_gap(dated):
    rows = pd.DataFrame({"day": [pd.NaT, DAYS[1]]})
    assert dated.predict(rows) == pytest.approx([3 * dated.formula_.fill_values["day"], 3])


@pytest.mark.parametrize("column", [np.arange(30.0), DAYS.tz_localize("UTC"), DAYS - DAYS[0]])
def test_another_kind_of_column_is_refused(dated, column):
    with pytest.raises(ValueError, match=r"Column 'day' of X holds .*, not dates"):
        dated.predict(pd.DataFrame({"day": column}))


def test_time_zones_and_durations_count_alike():
    hours = pd.to_timedelta(np.arange(12), "h")
    times = pd.Timestamp("2020-03-01 09:00", tz="Asia/Tokyo") + hours
    zoned, lasting = (fitted(pd.DataFrame({"t": each}), np.arange(12.0)) for each in (times, hours))
    assert zoned.formula_.time_scales == {"t": "hours since 2020-03-01 UTC"}
    assert lasting.formula_.time_scales == {"t": "hours"}
    assert zoned.predict(pd.DataFrame({"t": times.tz_convert("UTC")})) == pytest.approx(range(12))
