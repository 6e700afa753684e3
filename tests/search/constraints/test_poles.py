import numpy as np
import pytest
import sympy

from skevo import Operator
from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_normal_form
from skevo.expression.io.parsing import parse
from skevo.expression.operators import BUILT_IN
from skevo.kernels.program import Columns
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import Space
from skevo.search.fit import Fit
from tests.estimators.regressor.support import fitted
from tests.search.support import NAMES, rows, space

OWN = [Operator(name, getattr(sympy, name)) for name in ("tan", "gamma", "erf")]
OPERATORS = dict.fromkeys([*BUILT_IN.values(), *OWN], 1.0)
FULL = rows(1, 5, 200)
WEDGE = FULL[FULL[:, 0] > FULL[:, 1] + 0.5]
SPLIT = FULL[np.abs(FULL[:, 0] - 3) > 1]
WHOLE = np.round(FULL[np.abs(FULL[:, 0] - 3) > 0.5])


def is_allowed(text, X, misfit=0.003):
    """The same as it is written and in normal form."""
    tree = parse(text, NAMES, OPERATORS)[0]
    formula, verdicts = to_normal_form(tree), set()
    limits = Space(len(NAMES), OPERATORS, space().constants, 199)
    for fit in (
        Fit(formula, Compiled(formula), misfit),
        Fit(formula, Compiled(None, tree), misfit, tree=tree),
    ):
        y = fit.compiled.program.evaluate(Columns.of(X))
        assert np.isfinite(y).all()
        constraints = Constraints.over(X, X, (y.min(), y.max()), limits, None, None, NAMES)
        verdicts.add(constraints.allows(fit, len(X)))
    (verdict,) = verdicts
    return verdict


@pytest.mark.parametrize(
    "text",
    [
        *("x/(y + z)", "x/(x*y - x + 1/2)", "log(x)*y**0.3", "sqrt(x - 1)", "exp(x*y)"),
        *("tanh(1/(x - 3))", "sin(x - 3)/(x - 3)"),
        *("gamma(x)", "y/erf(x)", "tan(x/4)"),
    ],
)
@pytest.mark.parametrize("misfit", [0.003, 0.5])
def test_a_bounded_formula_is_allowed(text, misfit):
    assert is_allowed(text, FULL, misfit)


@pytest.mark.parametrize(
    "text",
    [
        *("x + 1e-4/(x - 3)", "x + 1e-7/(x - 3)**2", "z + 1e-4/(x - y)", "x + 1e-4*tan(x)"),
        *("x + 1e-4*gamma(x - 4)", "x + 1e-4/(erf(x - 3) - 1/2)"),
        "x + 1e-7/(1 + 1e-9 + sin(x))",  # never quite zero
        "x + 1/(x - 3) - 1/(x - 3.000001)",
        "x + sin(x - 2.9999)/(x - 3)",
        "x + 99*exp(-1e8*(x - 3)**2)",
        "x + sqrt((x - 3)**2 - 1e-8)",
        "x + 1e-4/(x + y + z - 3.3)",  # in a corner
    ],
)
def test_a_pole_that_no_row_shows_is_refused(text):
    assert not is_allowed(text, FULL)


def test_one_row_does_not_show_a_pole():
    assert not is_allowed(f"x + 1e-5/(x - {FULL[0, 0] + 1e-6})", FULL)


@pytest.mark.parametrize(
    ("text", "X"),
    [
        *((text, FULL) for text in ("x + 1/(x - 3)", "1/(x - 3)**2", "z/(x - y)", "tan(x)")),
        *((text, WEDGE) for text in ("z/(x - y)", "z/sqrt(1 - y**2/x**2)", "log(x - y)")),
        *((text, SPLIT) for text in ("z/(x - 3)", "sqrt((x - 3)**2 - 1)")),
        *((text, WHOLE) for text in ("1/(x - 3)", "sin(x - 3)/(x - 3)")),
        *((text, FULL) for text in ("gamma(x - 4)", "(x - 3)**2/(1 - cos(x - 3))")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_law_keeps_the_pole_that_its_rows_show(text, X):
    assert is_allowed(text, X)


def test_an_exact_fit_shows_even_a_faint_pole():
    assert is_allowed("x + 1e-4/(x - 3)", FULL, misfit=1e-22)


@pytest.mark.parametrize("text", ["z/(x - y)", "sqrt(x - y)"])
def test_a_mere_trend_may_not_end_in_an_empty_corner(text):
    assert not is_allowed(text, WEDGE, misfit=0.3)


def test_a_mere_trend_keeps_a_pole_only_if_the_rows_climb_steeply():
    X = np.linspace([1, 1, 1], [5, 5, 5], 200)
    assert is_allowed("1/(x - 3)", X, misfit=0.3)
    assert not is_allowed("1/(x - 3)", X[np.abs(X[:, 0] - 3) > 0.3], misfit=0.3)


def test_no_formula_for_a_staircase_has_a_pole():
    X = np.random.default_rng(0).uniform(0, 10, (300, 1))
    y, between = np.floor(X[:, 0] / 2.5), np.linspace(X.min(), X.max(), 200_000)[:, None]
    model = fitted(X, y, max_iter=14)
    assert model.score(X, y) > 0.95
    for member in model.pareto_front_:
        assert np.abs(member.evaluate(between)).max() < 10, member


def test_a_noisy_law_with_a_pole_in_an_empty_corner_is_found():
    x, y, z = WEDGE.T
    target = z / (x - y) * np.random.default_rng(0).normal(1, 0.03, len(x))
    assert str(fitted(WEDGE, target, max_iter=15).formula_) == "x2/(x0 - x1)"


@pytest.mark.parametrize("n_rows", [1, 2])
def test_two_rows_show_no_pole_and_one_leaves_no_room_for_it(n_rows):
    assert is_allowed("1/(x - 3)", FULL[:n_rows]) == (n_rows == 1)
