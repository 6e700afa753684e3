import math

import numpy as np
import pytest
import sympy

from skevo import FormulaTree, Operator
from skevo.expression.io.export import symbols_for
from skevo.expression.io.text import quoted
from skevo.expression.operators import BUILT_IN
from skevo.expression.vertex import with_values
from skevo.model.record import Record
from tests.reference import (
    NAMES,
    assert_equal_where_defined,
    evaluate,
    random_formulas,
    random_rows,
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


def weighted(text, weights, names=NAMES):
    return FormulaTree(Record(with_values(FormulaTree.parse(text, names).base, weights), names))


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
        assert formula.latex(3)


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


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("x12", "x_{12}"),
        ("k_B", "k_{B}"),
        ("lambda", r"\lambda"),
        ("rain %", r"\text{rain \%}"),
        ("wind_speed", r"\text{wind\_speed}"),
        ("<b>", r"\text{\textless{}b\textgreater{}}"),
        (r"$\input{a}$", r"\text{\$\textbackslash{}input\{a\}\$}"),
    ],
)
def test_latex_spells_or_escapes_a_name(name, latex):
    assert FormulaTree.parse(quoted(name), [name]).latex() == latex


@pytest.mark.parametrize(
    ("text", "names", "latex"),
    [
        ("x0 + x_0", ["x0", "x_0"], r"\text{x0} + \text{x\_0}"),
        ("e*exp(x)", ["e", "x"], r"e \exp\left(x\right)"),
        ("mass*speed", ["mass", "speed"], r"\text{mass}\,\text{speed}"),
    ],
)
def test_latex_keeps_names_apart(text, names, latex):
    assert FormulaTree.parse(text, names).latex() == latex


@pytest.mark.parametrize(
    ("text", "weights", "ending"),
    [
        ("y*exp(x - a)", [1000.0], "y e^{x - 1000}"),
        ("a**x", [3e-7], r"{\left(3 \cdot 10^{-7}\right)}^{x}"),
        ("gauss(where(x, y - a, z))", [1000.0], r"\end{cases}\right)^{2}}"),
    ],
)
def test_latex_shows_the_formula_as_it_stands(text, weights, ending):
    assert weighted(text, weights).latex().endswith(ending)


def test_precision_rounds_for_display_only():
    formula = weighted("a*x - b*y**c", [1.23456789, 6.6123e-30, 0.98765])
    assert formula.latex(3) == r"1.23 x - 6.61 \cdot 10^{-30} y^{0.988}"
    assert "1.23456789 x" in formula.latex()
    assert str(formula) == "1.23457*x - 6.6123e-30*y**0.98765"
    with pytest.raises(ValueError, match="precision"):
        formula.latex(0)
