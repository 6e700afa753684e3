from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from skevo import (
    FormulaTree,
    FormulaTreeDisplay,
    ParetoFront,
    ParetoFrontDisplay,
    SearchProgressDisplay,
    SymbolicRegressor,
)
from skevo.model.record import Record
from tests.reference import random_formulas

DISPLAYS = [ParetoFrontDisplay, FormulaTreeDisplay, SearchProgressDisplay]
BROKEN_MATHTEXT = r"$\nonsense^$"


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (60, 2)), columns=[BROKEN_MATHTEXT, "_b"])
    y = 1.7 * X.prod(axis=1) + rng.normal(0, 0.05, 60)
    return SymbolicRegressor(max_iter=3, random_state=0).fit(X, y)


def front_with(losses, text="x", expected=None):
    trees = [FormulaTree.parse(text + " + 1" * i, ["x"]).base for i in range(len(losses))]
    figures = zip(trees, losses, expected or losses, strict=True)
    records = [Record(tree, ("x",), loss=loss, expected_loss=new) for tree, loss, new in figures]
    return ParetoFront(map(FormulaTree, records), len(losses) - 1)


def is_inside(inner, outer):
    return outer.contains(*inner.min) and outer.contains(*inner.max)


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_display_draws_on_the_given_axes_or_in_a_new_figure(model, display):
    figure, ax = plt.subplots()
    drawn = display.from_estimator(model, ax=ax)
    assert (drawn.ax_, drawn.figure_) == (ax, figure)
    assert drawn.plot() is drawn
    assert drawn.figure_ is not figure


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_display_needs_a_fitted_symbolic_regressor(display):
    with pytest.raises(NotFittedError):
        display.from_estimator(SymbolicRegressor())
    with pytest.raises(TypeError, match="Expected a SymbolicRegressor"):
        display.from_estimator(LinearRegression().fit([[0], [1]], [0, 1]))


@pytest.mark.parametrize("display", [ParetoFrontDisplay, FormulaTreeDisplay])
def test_column_names_are_drawn_as_they_are(model, display):
    figure = display.from_estimator(model).figure_
    figure.draw_without_rendering()
    assert any(BROKEN_MATHTEXT in text.get_text() for text in figure.findobj(plt.Text))


def test_the_front_shows_every_member_and_rings_the_chosen_one(model):
    display = ParetoFrontDisplay.from_estimator(model, color="black")
    points = [[each.complexity, each.loss] for each in model.pareto_front_]
    assert display.line_.get_xydata().tolist() == points
    assert display.chosen_.get_xydata().tolist() == [points[model.pareto_front_.chosen]]
    assert display.line_.get_color() == "black"


@pytest.mark.parametrize("exact", [0.0, 1e-31])
def test_an_exact_fit_lies_on_a_labelled_floor_just_below_the_rest(exact):
    display = ParetoFrontDisplay(front_with([30, 0.2, exact])).plot()
    floor, tick = display.chosen_.get_ydata()[0], display.ax_.get_yticklabels()[0]
    assert 1e-3 < display.ax_.get_ylim()[0] < floor < 0.2
    assert (tick.get_text(), tick.get_position()[1]) == ("≈ 0", floor)


@pytest.mark.parametrize(
    ("losses", "scale"),
    [([9, 0.1], "log"), ([3, 2], "linear"), ([3, -2], "linear"), ([0], "linear")],
)
def test_the_scale_suits_the_losses(losses, scale):
    display = ParetoFrontDisplay(front_with(losses)).plot()
    assert display.ax_.get_yscale() == scale
    assert display.line_.get_ydata().tolist() == losses


@pytest.mark.parametrize("wild", [1e3, 1e40, np.inf])
@pytest.mark.parametrize("exact", [0.0, 1e-29])
def test_a_member_that_interpolates_leaves_the_others_in_place(exact, wild):
    display = ParetoFrontDisplay(front_with([30, 0.2, exact], expected=[36, 0.3, wild])).plot()
    assert display.line_.get_ydata()[:2].tolist() == [30, 0.2]
    np.testing.assert_array_equal(display.expected_line_.get_ydata(), [36, 0.3, np.nan])
    assert display.off_scale_.get_xdata().tolist() == [display.front[2].complexity]
    assert display.ax_.get_ylim()[1] < 200


def test_a_member_that_interpolates_shows_its_loss_on_new_rows():
    display = ParetoFrontDisplay(front_with([30, 0.0], expected=[36, 5])).plot()
    assert display.expected_line_.get_ydata().tolist() == [36, 5]


def test_a_real_front_with_a_member_that_interpolates_is_drawn_at_its_losses():
    x = np.linspace(0, 1, 11)
    y = np.sin(3 * x) + np.random.default_rng(0).normal(0, 0.1, 11)
    polynomial = " + ".join(["c", *(f"a{i}*x0**{i}" for i in range(1, 11))])
    model = SymbolicRegressor(max_iter=1, guesses=[polynomial], random_state=0).fit(x[:, None], y)
    *others, last = (each.loss for each in model.pareto_front_)
    assert last < 1e-15
    assert ParetoFrontDisplay.from_estimator(model).line_.get_ydata()[:-1].tolist() == others


def test_a_long_formula_is_cut_to_fit_above_the_front():
    display = ParetoFrontDisplay(front_with([2, 1], "sin(0.123*x)" + " + sin(0.123*x)" * 30)).plot()
    display.figure_.draw_without_rendering()
    assert display.ax_.get_title().endswith("…")
    assert is_inside(display.ax_.title.get_window_extent(), display.figure_.bbox)


def test_progress_shows_the_history(model):
    display, history = SearchProgressDisplay.from_estimator(model), model.history_
    np.testing.assert_array_equal(
        display.line_.get_data(), [history["generation"], history["loss"]]
    )
    np.testing.assert_array_equal(display.complexity_line_.get_ydata(), history["complexity"])


def test_the_tree_labels_each_vertex():
    formula = FormulaTree.parse("a*sin(`rain %`) + pi", ["rain %"])
    formula.fit([1.0, 2.0], 1.2345 * np.sin([1, 2]) + np.pi)
    labels = FormulaTreeDisplay.from_formula(formula, precision=2).labels_
    expected = ["+", "\N{MULTIPLICATION SIGN}", "1.2", "sin", "rain %", "pi"]
    assert [label.get_text() for label in labels] == expected


def test_the_tree_can_show_another_member_of_the_front(model):
    assert FormulaTreeDisplay.from_estimator(model, index=0).formula == model.pareto_front_[0]


@pytest.mark.parametrize("inches", [None, (5, 4)])
def test_the_boxes_of_a_large_tree_stay_apart_and_in_the_picture(inches):
    formulas = random_formulas(10, names=("x", "WIDE COLUMN", "y"), depth=6)
    ax = inches and plt.subplots(figsize=inches, dpi=200)[1]
    display = FormulaTreeDisplay.from_formula(max(formulas, key=lambda f: f.complexity), ax=ax)
    display.figure_.draw_without_rendering()
    boxes = [label.get_bbox_patch().get_window_extent() for label in display.labels_]
    assert len(boxes) > 40
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(is_inside(box, display.ax_.bbox) for box in boxes)
