import tracemalloc

import numpy as np
import pandas as pd
import pytest

from skevo.expression.compiling import Compiled
from skevo.search.constraints.monotonicity import Monotonic
from skevo.search.constraints.probes import Box
from tests.estimators.regressor.support import fitted
from tests.search.support import NAMES, formula

CORNERS = np.array([[0.0, 1.0, -1.0], [4.0, 2.0, 1.0]])
BOX = Box.around(CORNERS, CORNERS)
RISING_IN_X = Monotonic.parse({"x": 1}, NAMES, BOX)


@pytest.mark.parametrize(
    "text",
    [
        *("a", "sin(9*y)", "x*y - z", "(x - 2)**3", "sqrt(x)", "x**a", "x + sin(x)"),
        *("max(x, 2)", "where(x - 2, 1, 0)", "where(z, x, x - 5)", "x*z**2", "1e12 + x/1000"),
        *("abs(x - 2) + x", "x/(x + 1)", "tanh(50*x)*y - y"),
    ],
)
def test_a_formula_that_never_falls_is_accepted(text):
    compiled = Compiled(formula(text))
    assert RISING_IN_X.holds_at_first_sight(compiled)
    assert RISING_IN_X.holds(compiled)


@pytest.mark.parametrize(
    "text",
    [
        *("-x", "x*z", "sin(x)", "(x - 0.001)**2", "x + 1.001*sin(x)", "x - 0.01*sqrt(x)"),
        "x*(y + z - 0.001)",  # in one corner only
        "-1/(x - 2)",  # with a positive slope on both sides of its pole
        "log(x - 1)",
        "x - 1e-6*tanh(1e7*(x - 2.345))",  # too narrow for any sample of points
        "x - 1e-5*y*z*tanh(1e6*(x - 2.345))",
        "where(x - 2, 0, 1)",
        "where(x - 2*y, x, x + 0.01)",
        "1000*y - where(x - 3.99, 0.001, 0)",
    ],
)
def test_a_formula_that_falls_or_is_undefined_somewhere_is_refused(text):
    assert not RISING_IN_X.holds(Compiled(formula(text)))


def test_a_plain_step_down_is_seen_at_first_sight():
    assert not RISING_IN_X.holds_at_first_sight(Compiled(formula("x - where(x - 2, 3, 0)")))


def test_each_column_has_its_own_direction():
    monotonic = Monotonic.parse([1, -1, 0], NAMES, BOX)
    texts = ["x/y + z**2", "x*y", "-x/y", "where(y - 1.5, 0, x)", "where(y - 1.5, x, 0)"]
    held = [text for text in texts if monotonic.holds(Compiled(formula(text)))]
    assert held == ["x/y + z**2", "where(y - 1.5, 0, x)"]


@pytest.mark.parametrize(
    "monotonic_cst",
    [(1, 0, -1), {"z": -1, "x": 1}, pd.Series([1, 0, -1]), pd.Series({"z": -1, "y": 0, "x": 1})],
)
def test_directions_go_by_name_or_else_by_position(monotonic_cst):
    assert Monotonic.parse(monotonic_cst, NAMES, BOX).directions.tolist() == [1, 0, -1]


@pytest.mark.parametrize("monotonic_cst", [None, {}, [0, 0, 0]])
def test_no_direction_is_no_constraint(monotonic_cst):
    assert Monotonic.parse(monotonic_cst, NAMES, BOX) is None


def test_no_formula_falls_in_any_decade_of_a_column():
    X = 10 ** np.random.default_rng(0).uniform(-3, 4, (150, 1))
    y, between = (np.log10(X[:, 0]) + 1) ** 2, np.geomspace(X.min(), X.max(), 20_000)[:, None]
    model = fitted(X, y, monotonic_cst=[1], max_iter=10)
    assert model.score(X, y) > 0.95
    for member in model.pareto_front_:
        assert np.diff(member.evaluate(between)).min() > -1e-12, member


def test_columns_that_a_formula_does_not_use_take_no_memory():
    X = np.random.default_rng(0).uniform(1, 5, (20, 3000))
    monotonic = Monotonic.parse([1] + [0] * 2999, range(3000), Box.around(X, X))
    compiled = Compiled(formula("where(x - 2, x + sin(x), y - 9)"))
    tracemalloc.start()
    assert monotonic.holds_at_first_sight(compiled)
    assert monotonic.holds(compiled)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
