import numpy as np
import pytest
import sympy

from skevo import FormulaTree, Operator
from skevo.expression.io.text import quoted
from tests.expression.io.running import run_c, run_python, run_spreadsheet
from tests.reference import (
    NAMES,
    assert_equal_where_defined,
    evaluate,
    random_formulas,
    random_rows,
    weighted,
)

X = random_rows()

each_language = pytest.mark.parametrize("language", ["python", "c", "spreadsheet"])


def run(formulas, language, rows):
    names = [f"f{i}" for i in range(len(formulas))]
    codes = [each.to_code(language, name) for each, name in zip(formulas, names, strict=True)]
    if language == "spreadsheet":
        return run_spreadsheet(codes, rows)
    return (run_python if language == "python" else run_c)("".join(codes), names, rows)


def assert_code_predicts(formulas, language, rows=X, rtol=1e-12):
    expected = [each.predict(rows) for each in formulas]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(run(formulas, language, rows), expected, rtol=rtol)


@each_language
def test_random_formulas_run_as_they_predict(language):
    rows = np.r_[X, 0 * X[:1]]
    formulas = [f for f in random_formulas(200, seed=9) if np.isfinite(evaluate(f.base, X)).any()]
    assert len(formulas) > 130
    for formula, values in zip(formulas, run(formulas, language, rows), strict=True):
        assert_equal_where_defined(values, evaluate(formula.base, rows), formula)


@each_language
def test_no_digit_range_or_sign_is_lost(language):
    texts = ["x*10^30", "x*(1/2)", "-y^2", "2^-y", "2^y^2", "y - -x", "7", "(-y)^3", "z/(x*y)"]
    formulas = [FormulaTree.parse(text, NAMES) for text in texts]
    formulas += [
        weighted("exp(a*(x - 1700000000))", [0.45]),
        weighted("a*(x - b)", [1 / 3e30, 1.7e9 + 0.1]),
    ]
    assert_code_predicts(formulas, language, X + np.array([1.7e9, 0, 0]))


@pytest.mark.parametrize("language", ["python", "c"])
def test_any_names_become_distinct_arguments(language):
    names = [
        *("year (AD)", "a b", "a_b", "a-b", "1x", "", "θ", "theta", "温度", "湿度", "_", "é", "f0"),
        *("lambda", "double", "exp", "pow", "numpy", "float", "abs", "M_PI", "NAN", "y1", "linux"),
        *("*/ x", "two\nlines", "ends in \\", "??/", '"""', "@0@"),
    ]
    terms = (f"{i + 1}*exp(abs({quoted(name)}))**2" for i, name in enumerate(names))
    rows = np.random.default_rng(0).normal(size=(5, len(names)))
    assert_code_predicts([FormulaTree.parse(" + ".join(terms), names)], language, rows)


@each_language
def test_own_operators_are_spelt_out(language):
    definitions = [
        lambda a: sympy.log(1 + sympy.exp(a)),
        lambda a: -(a**2) / 3 + sympy.pi * sympy.sqrt(2) * sympy.cosh(a),
        lambda a: sympy.erf(a) + sympy.Mod(a, 2),
        lambda a: sympy.Piecewise((1 / a, (a > 1) & (a < 2)), (a * 10**30, a <= 0), (2, True)),
    ]
    formulas = [
        FormulaTree.parse("z/f(x - y)", NAMES, [Operator("f", each)]) for each in definitions
    ]
    assert_code_predicts(formulas, language, rtol=1e-8)  # IronCalc's ERF has ten digits.


def test_python_takes_lists_and_whole_numbers():
    namespace = {}
    exec(FormulaTree.parse("x**-2 + x*x", ["x"]).to_code("python"), namespace)
    assert namespace["formula"]([2, 2**40]).tolist() == [4.25, 2.0**80]


def test_a_wide_sheet_has_columns_beyond_z():
    formula = FormulaTree.parse("x0 + x25*x26 - x702", [f"x{i}" for i in range(703)])
    assert formula.to_code("spreadsheet") == "=A2 + Z2*AA2 - AAA2"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fortran"], "language"),
        (["c", "my formula"], "name must be"),
        (["python", "numpy"], "name must be"),
        (["c"], "operator bessel"),
        (["spreadsheet"], "operator bessel"),
    ],
)
def test_what_cannot_be_written_is_named(arguments, message):
    operator = Operator("bessel", lambda a: sympy.besselj(0, a))
    with pytest.raises(ValueError, match=message):
        FormulaTree.parse("bessel(x)", NAMES, [operator]).to_code(*arguments)
