import copy
import math
import pickle

import numpy as np
import pytest
import sympy

from skevo import FormulaTree, Operator
from skevo.expression.io.export import symbols_for
from skevo.expression.io.text import quoted
from skevo.expression.operators import BUILT_IN
from tests.expression.io.running import run_c
from tests.reference import (
    NAMES,
    assert_equal_where_defined,
    evaluate,
    random_formulas,
    random_rows,
    weighted,
)

X = random_rows()
AWKWARD_NAMES = [
    ("E", "I", "N"),
    ("gamma", "lambda", "pi"),
    ("rain %", "flow (m/s)", "1x"),
    ("a b", "a_b", "<b>"),
    ("θ", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"),
    ("e", "pi", "exp"),
    ("exp", "exp_", "select"),
]


def exported(formula, rows):
    function = sympy.lambdify(symbols_for(formula.base, formula.feature_names), formula.sympy())
    with np.errstate(all="ignore"):
        return function(*rows.T)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("reach", [1, 50])
def test_every_operator_exports_its_own_predictions(name, reach):
    arguments = ["a*x", "y - 1/2", "z"][: BUILT_IN[name].arity]
    formula, rows = weighted(f"{name}({', '.join(arguments)})", [0.1 / 3]), np.r_[X * reach, 0 * X]
    assert np.isfinite(formula.predict(rows)).any()
    assert_equal_where_defined(exported(formula, rows), formula.predict(rows), formula)


@pytest.mark.parametrize(("names", "count"), [(NAMES, 100), (("e", "pi", "exp"), 50)])
def test_random_formulas_export_their_own_predictions(names, count):
    for formula in random_formulas(count, seed=5, names=names, depth=3):
        assert_equal_where_defined(exported(formula, X), evaluate(formula.base, X), formula)


def test_random_exports_survive_a_pickle_and_new_names():
    names = ("rain %", "lambda", "1x")
    for formula in random_formulas(60, seed=11, names=names, depth=3):
        renamed = dict(zip(symbols_for(formula.base, names), sympy.symbols(NAMES), strict=True))
        expression = pickle.loads(pickle.dumps(formula.sympy())).subs(renamed)
        with np.errstate(all="ignore"):
            values = sympy.lambdify([*renamed.values()], expression)(*X.T)
        assert_equal_where_defined(values, evaluate(formula.base, X), formula)


@pytest.mark.parametrize("names", AWKWARD_NAMES)
def test_awkward_names_are_distinct_plain_symbols(names):
    a, b, c = map(quoted, names)
    text = f"{math.pi}*{a}*exp({b}) + {math.e}*sinc({c}) + arctan(1)*exp(1)*where({a}, {b}, {c})"
    formula = FormulaTree.parse(text, names)
    assert len(formula.sympy().free_symbols) == 3
    np.testing.assert_allclose(exported(formula, X), formula.predict(X), rtol=1e-12)


def test_symbols_keep_the_names_of_their_columns():
    names = ["E", "I", "N", "gamma", "lambda", "pi"]
    e, i, n = map(sympy.Symbol, names[:3])
    assert FormulaTree.parse("2*E*I + N", names).sympy() == 2 * e * i + n
    assert str(FormulaTree.parse("exp(exp)", ["exp"]).sympy()) == "exp(exp_)"


def test_a_column_cannot_hide_what_an_own_operator_calls():
    operator = Operator("f", lambda a: sympy.besselj(0, a) + sympy.sinc(a))
    formula = FormulaTree.parse("f(jv) + pi", ["jv", "pi", "z"], [operator])
    np.testing.assert_allclose(exported(formula, X), formula.predict(X))


@pytest.mark.parametrize(
    ("text", "weights", "start"),
    [
        ("exp(x - a)", [1000.0], 1000),
        ("2*exp(x - a)", [600.0], 720),
        ("y*exp(a*(x - b))", [0.5, 2000.0], 2000),
        ("a*(x - 1700000000)", [0.1], 1.7e9),
        ("(x - a)/3", [1.7e9], 1.7e9),
    ],
)
def test_sympy_does_not_rearrange_away_digits_or_range(text, weights, start):
    formula, rows = weighted(text, weights), X + start
    np.testing.assert_allclose(exported(formula, rows), formula.predict(rows), rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("exp(a*(t - 2010))", [0.45]),
        ("a*exp(b*t - c)", [1.5, 0.45, 904.5]),
        ("a*exp(t - b) + exp(t - 2010)", [1.5, 2010.5]),
        ("exp(a*(t - 2010) - b*(2*t - c))", [0.45, 0.7, 4020.5]),
        ("a/(1 + exp(-(t - b)/c))", [3.0, 2010.5, 1.5]),
        ("exp(-(t - a)**2/b)*gauss((t - a)/b)", [2010.5, 30.0]),
        (f"{math.e}**(a*(t - 2010))", [0.45]),
        ("1 - exp(-(t/a)**b)", [2010.5, 150.5]),
        ("(a*t - b)**c", [0.001, 1.01, 150.5]),
    ],
)
def test_an_export_survives_being_built_anew(text, weights):
    formula = weighted(text.replace("t", "`year (AD)`"), weights, ("year (AD)",))
    years, expression = np.arange(2000.0, 2021), formula.sympy()
    (old,), new, expected = expression.free_symbols, sympy.Symbol("t"), formula.predict(years)
    renamed = expression.subs(old, new)
    for twin in (expression, copy.deepcopy(expression), pickle.loads(pickle.dumps(expression))):
        np.testing.assert_allclose(sympy.lambdify(old, twin)(years), expected, rtol=1e-11)
    np.testing.assert_allclose(sympy.lambdify(new, renamed)(years), expected, rtol=1e-11)
    assert float(expression.subs(old, 2000)) == pytest.approx(expected[0], rel=1e-11)
    in_c = f"#include <math.h>\ndouble f(double t) {{ return {sympy.ccode(renamed)}; }}"
    np.testing.assert_allclose(run_c(in_c, ["f"], years[:, None])[0], expected, rtol=1e-11)


@pytest.mark.parametrize("text", ["x*10^30", "x/7^40", "x + 3^50/2", "x*1e30"])
def test_no_whole_number_overflows_in_c(text):
    formula = FormulaTree.parse(text, ["x"])
    in_c = f"double f(double x) {{ return {sympy.ccode(formula.sympy())}; }}"
    np.testing.assert_allclose(run_c(in_c, ["f"], X[:, :1])[0], formula.predict(X[:, 0]))


@pytest.mark.parametrize(("x", "n", "power"), [(-2, 2, 4), (0, 0, 1), (-2, -1, -0.5), (0, 1.5, 0)])
def test_a_whole_power_of_any_base_is_defined_as_in_the_export(x, n, power):
    rows = np.array([[x, n, 0]], float)
    for formula in (FormulaTree.parse("x**y", NAMES), weighted("x**n", [float(n)])):
        assert formula.predict(rows) == exported(formula, rows) == power
    assert BUILT_IN["pow"](x, n) == power


def test_an_abs_in_use_is_printed():
    assert str(FormulaTree.parse("abs(exp(x))", NAMES).sympy()) == "Abs(exp(x))"


@pytest.mark.parametrize(
    "text", ["9**9**9**9 + x", "max(x, sqrt(-1))", "where(log(-1), x, y)", "x/0"]
)
def test_a_formula_defined_nowhere_exports_as_nan(text):
    assert FormulaTree.parse(text, NAMES).sympy() is sympy.nan


def test_c_code_has_every_digit():
    formula = weighted("a*abs(exp(x))**3 + max(y, pi)", [0.1 + 0.2])
    code = "0.30000000000000004*pow(fabs(exp(x)), 3) + fmax(M_PI, y)"
    assert sympy.ccode(formula.sympy()) == code


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_operator_has_c_code(name):
    formula = FormulaTree.parse(f"{name}({', '.join(NAMES[: BUILT_IN[name].arity])})", NAMES)
    assert "x" in sympy.ccode(formula.sympy(), strict=True).replace("exp", "").replace("fmax", "")
