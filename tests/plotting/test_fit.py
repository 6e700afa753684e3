import copy
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from skevo import FormulaFitDisplay, FormulaTree, ParetoFront, Rivals, SymbolicRegressor

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ODD = r"_$\nonsense^$"
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (41, 3)), columns=["idle", "x", ODD])
NOISE = RNG.normal(0, 0.05, len(X))
LINE, PRODUCT = (2 * X["x"] + NOISE).rename("rate"), 2 * X["x"] * X[ODD] + NOISE


@pytest.fixture(scope="module")
def searched():
    return SymbolicRegressor(max_iter=2, random_state=0).fit(X, PRODUCT)


@pytest.fixture
def model_of(searched):
    """An estimator with stated rivals, so that no test depends on what a search finds."""

    def build(probabilities, y=LINE, **scatter):
        formulas = []
        for text, probability in probabilities.items():
            record = FormulaTree.parse(text, X.columns).fit(X, y)._record
            record = replace(record, probability=probability, weight_names=None)
            formulas.append(FormulaTree(record))
        model = copy.copy(searched)
        model.formula_, model.rivals_ = formulas[0], Rivals(formulas)
        model.pareto_front_ = ParetoFront(formulas[:1], 0)
        model._scatter = {"level": 0.05} | scatter
        return model

    return build


def legend_of(display):
    display.figure_.draw_without_rendering()
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def heights_of(band):
    return np.concatenate([path.vertices[:, 1] for path in band.get_paths()])


@pytest.mark.parametrize("table", [X, pl.DataFrame(X.to_dict("list")), X.to_numpy()])
def test_rows_and_residuals_are_drawn_against_the_column_in_use(model_of, table):
    model = model_of({"a*x": 1})
    display = FormulaFitDisplay.from_estimator(model, table, LINE)
    assert_array_equal(display.points_.get_data(), [X["x"], LINE])
    assert_allclose(display.residuals_.get_ydata(), LINE - model.predict(X))
    assert (display.residual_ax_.get_xlabel(), display.ax_.get_ylabel()) == ("x", "rate")


def test_the_curve_and_the_bands_are_the_estimators(model_of):
    model = model_of({"a*x": 0.6, "a*x**b": 0.4})
    display = FormulaFitDisplay.from_estimator(model, X, LINE, coverage=0.8)
    points = pd.DataFrame({"idle": 1, "x": display.line_.get_xdata(), ODD: 1})
    curve, deviations = model.predict(points, return_std=True)
    assert_allclose(display.line_.get_ydata(), curve)
    assert np.isin(
        [curve - 2 * deviations, curve + 2 * deviations], heights_of(display.band_)
    ).all()
    assert np.isin(model.predict_interval(points, 0.8), heights_of(display.interval_)).all()
    assert "80% of new measurements" in legend_of(display)


def test_a_searched_model_is_drawn_with_its_own_formula(searched):
    display = FormulaFitDisplay.from_estimator(searched, X, PRODUCT)
    assert_allclose(display.residuals_.get_ydata(), NOISE, atol=0.1)


@pytest.mark.parametrize("feature", [ODD, 2, -1])
def test_rows_are_adjusted_to_the_other_columns_medians(model_of, feature):
    model, median = model_of({f"2*x*`{ODD}`": 1}, PRODUCT), X["x"].median()
    display = FormulaFitDisplay.from_estimator(model, X, PRODUCT, feature=feature)
    display.figure_.draw_without_rendering()
    assert_allclose(display.points_.get_ydata(), 2 * median * X[ODD] + NOISE)
    assert display.ax_.get_ylabel() == f"y, adjusted to x = {median:.4g}"
    assert display.residual_ax_.get_xlabel() == ODD


def test_growing_noise_is_adjusted_with_its_row(model_of):
    y = 2 * X["x"] * X[ODD] * (1 + NOISE)
    model = model_of({f"2*x*`{ODD}`": 1}, y, level=0, share=0.05)
    display = FormulaFitDisplay.from_estimator(model, X, y)
    assert_allclose(display.points_.get_ydata(), 2 * X["x"] * X[ODD].median() * (1 + NOISE))


def test_probable_rivals_are_named_with_their_probabilities(model_of):
    model = model_of({"2*x": 0.6, f"x + `{ODD}`": 0.3, "x**2": 0.09, "x**3": 0.01})
    legend = legend_of(FormulaFitDisplay.from_estimator(model, X, LINE))
    assert legend[1:-2] == ["Formula (60%)", f"x + `{ODD}` (30%)", "x**2 (9%)"]
    assert len(FormulaFitDisplay.from_estimator(model, X, LINE, max_rivals=1).rival_lines_) == 1


@pytest.mark.parametrize("wild", ["exp(200*x)", "1/(x - 2)"])
def test_a_wild_rival_leaves_the_picture(model_of, wild):
    model = model_of({"2*x": 0.7, "x": 0.3})
    rival = model.rivals_[1]
    rival._become(base=FormulaTree.parse(wild, X.columns).base)
    display = FormulaFitDisplay.from_estimator(model, X, LINE)
    display.figure_.draw_without_rendering()
    low, high = display.ax_.get_ylim()
    assert low < LINE.min() < LINE.max() < high < low + 4 * np.ptp(LINE)
    assert np.ptp(display.residual_ax_.get_ylim()) < 1


def test_a_curve_has_gaps_where_it_is_undefined_and_at_poles(model_of):
    model = model_of({"2*x": 0.7, "2*x + 1/(x - 2)": 0.3})
    model.formula_._become(base=FormulaTree.parse("2*x + 0*log(x - 1.5)", X.columns).base)
    model.rivals_ = Rivals([model.formula_, model.rivals_[1]])
    display = FormulaFitDisplay.from_estimator(model, X, LINE)
    grid, curve = display.line_.get_data()
    assert_array_equal(np.isnan(curve), grid <= 1.5)
    assert_allclose(grid[np.isnan(display.rival_lines_[0].get_ydata())], [2], atol=0.01)
    assert_array_equal(display.points_.get_ydata(), LINE)


@pytest.mark.parametrize(
    ("x", "scale"),
    [
        (np.geomspace(0.01, 100, 9), "log"),
        ([0, 0.1, 0.3, 1, 3, 10, 30], "symlog"),
        (np.linspace(0.001, 100, 9), "linear"),
        ([-1, 0.1, 1, 10, 100], "linear"),
        ([1, 2, 4, 8], "linear"),
        ([0], "linear"),
    ],
)
def test_the_axis_suits_the_doses(model_of, x, scale):
    rows = np.repeat(x, 3).reshape(-1, 3)
    display = FormulaFitDisplay.from_estimator(model_of({"a*x": 1}), rows, 2 * rows[:, 1])
    low, high = display.ax_.get_xlim()
    assert display.ax_.get_xscale() == scale
    assert low < min(x) <= max(x) < high


def test_a_long_table_is_thinned_and_says_so(model_of):
    rows = np.random.default_rng(0).uniform(1, 3, (20_000, 3))
    display = FormulaFitDisplay.from_estimator(model_of({"a*x": 1}), rows, 2 * rows[:, 1])
    assert len(display.points_.get_xdata()) == 1000
    assert legend_of(display)[0] == "Measurements (1,000 of 20,000)"


def test_the_legend_covers_no_rows(model_of):
    y = np.random.default_rng(0).uniform(0, 10, len(X))
    display = FormulaFitDisplay.from_estimator(model_of({"a": 1}, y), X, y)
    display.figure_.draw_without_rendering()
    points = display.ax_.transData.transform(display.points_.get_xydata())
    assert not display.ax_.get_legend().get_window_extent().count_contains(points)


def test_known_errors_are_bars_within_the_limits(model_of):
    display = FormulaFitDisplay.from_estimator(model_of({"a*x": 1}), X, LINE, sigma=3.0)
    (bars,) = display.ax_.containers[0].lines[2]
    assert_allclose(np.ptp(bars.get_segments(), axis=1)[:, 1], 6)
    assert display.ax_.get_ylim()[1] > LINE.max() + 3


@pytest.mark.parametrize("level", [np.nan, np.inf])
def test_a_band_of_unknown_width_is_left_out(model_of, level):
    display = FormulaFitDisplay.from_estimator(model_of({"a*x": None}, level=level), X, LINE)
    assert legend_of(display) == ["Measurements", "Formula", "Curve ± 2 standard deviations"]


@pytest.mark.parametrize("is_in_a_grid", [True, False])
def test_both_panels_share_the_room_of_the_given_axes(model_of, is_in_a_grid):
    figure = plt.figure()
    ax = figure.add_subplot(1, 2, 2) if is_in_a_grid else figure.add_axes((0.2, 0.2, 0.5, 0.5))
    room = ax.get_position().frozen()
    display = FormulaFitDisplay.from_estimator(model_of({"a*x": 1}), X, LINE, ax=ax, color="red")
    upper, lower = ax.get_position(), display.residual_ax_.get_position()
    assert (display.ax_, display.line_.get_color()) == (ax, "red")
    assert_allclose([*lower.min, *upper.max], room.extents)
    assert lower.y1 < upper.y0
    assert display.plot(residuals=False).figure_.axes == [display.ax_]
    assert display.ax_.get_xlabel() == "x"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"feature": "z"}, "feature must be one of"),
        ({"feature": 3}, "feature == 3"),
        ({"xscale": "logit"}, "xscale must be one of"),
        ({"xscale": "log", "X": -X}, "positive values"),
        ({"X": X.iloc[:, ::-1]}, "feature names"),
        ({"y": LINE[1:]}, "inconsistent"),
        ({"sigma": -1.0}, "positive"),
        ({"coverage": 95}, "coverage"),
    ],
)
def test_bad_arguments_are_refused_before_a_figure_opens(searched, changes, message):
    with pytest.raises(ValueError, match=message):
        FormulaFitDisplay.from_estimator(searched, **{"X": X, "y": LINE} | changes)
    assert not plt.get_fignums()


def test_it_needs_a_fitted_symbolic_regressor():
    with pytest.raises(NotFittedError):
        FormulaFitDisplay.from_estimator(SymbolicRegressor(), X, LINE)
    with pytest.raises(TypeError, match="Expected a SymbolicRegressor"):
        FormulaFitDisplay.from_estimator(LinearRegression().fit(X, LINE), X, LINE)


def test_a_held_column_far_from_zero_is_named_with_enough_digits():
    rows = pd.DataFrame({"x": np.arange(11.0) % 3, "t": 1.7e9 + 10.5 * np.arange(11)})
    y = rows.x + (rows.t - 1.7e9)
    model = SymbolicRegressor(max_iter=1, random_state=0).fit(rows, y)
    label = FormulaFitDisplay.from_estimator(model, rows, y, feature="x").ax_.get_ylabel()
    assert label.endswith("t = 1700000052.5")
