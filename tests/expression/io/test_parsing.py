from functools import reduce

import numpy as np
import pytest
import sympy

from skevo import FormulaTree
from skevo.expression.vertex import with_values
from tests.reference import NAMES, random_formulas, random_rows

X = random_rows()
x, y, z = sympy.symbols(NAMES)


def parse(text):
    return FormulaTree.parse(text, NAMES)


@pytest.mark.parametrize(
    "names", [NAMES, ("a b", "lambda", "`"), ("वर्षा", "θ", "sin"), ("", "1e3", "x\ny")]
)
def test_text_round_trips_exactly(names):
    for formula in random_formulas(100, seed=6, names=names):
        again = FormulaTree.parse(formula.to_strw(), names)
        assert again.to_strw() == formula.to_strw()
        assert with_values(again.base, formula.weights) == formula.base
        fixed = FormulaTree.parse(formula.to_str(), names)
        np.testing.assert_allclose(fixed.evaluate(X), formula.evaluate(X), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x^2 + 1", 5),
        ("-x^2", -4),
        ("x^3^2", 512),
        ("x - (y - z)", 4),
        ("x/y/z", 2 / 15),
        ("1e-1*x + .5", 0.7),
        (" x +\n y ", 5),
        ("atan(1)*4 - pi", 0),
        ("(-2)^2", 4),
        ("(-x)^(1 + 4/2)", -8),
    ],
)
def test_text_means_what_it_does_on_paper(text, value):
    assert parse(text).predict([[2, 3, 5]]) == pytest.approx([value])


def test_other_names_are_weights_and_pi_yields_to_a_column():
    formula = parse("b*exp(-rate*x) + b")
    assert formula.weight_names == ("b", "rate")
    assert formula.to_strw() == "w[0]*exp(-w[1]*x) + w[0]"
    assert FormulaTree.parse("pi", ["pi"]).base.typeval == "x"


@pytest.mark.parametrize(
    "expression",
    [
        x / y - 3 * z**2 / 7,
        sympy.sqrt(x**2 + sympy.pi) * sympy.E,
        sympy.Max(x, y, z) + sympy.atan(sympy.Abs(x)),
        sympy.Piecewise((x, y < z), (2.5, True)),
        sympy.Piecewise((x, y >= z), (2.5, True)),
    ],
)
def test_a_sympy_expression_keeps_its_values(expression):
    expected = sympy.lambdify([x, y, z], expression)(*X.T)
    np.testing.assert_allclose(parse(expression).predict(X), expected)


@pytest.mark.parametrize(
    ("text", "problem", "position"),
    [
        ("x + sine(y)", "sine is none of", 4),
        ("x^2 + sin(x, y)", "takes 1 argument", 6),
        ("x + 2y", "2y cannot stand", 4),
        ("x + `rain`", "no column is named 'rain'", 4),
        ("x^2 + (y", "never closed", 6),
        ("x % 2", "% cannot stand", 2),
    ],
)
def test_a_mistake_is_pointed_at(text, problem, position):
    with pytest.raises(ValueError, match=problem) as error:
        parse(text)
    assert str(error.value).splitlines()[1:] == ["    " + text, "    " + " " * position + "^"]


@pytest.mark.parametrize(
    "source",
    [
        *["", "x +", "x, y", "x.real", "x[y]", "[x]", "sin(*x)", "1e999", "1j", "x\0", "x//2"],
        *["...", "lambda: 1", "x if y else z", "9" * 5000],
        *[sympy.I * x, sympy.oo, sympy.zeta(x), x / sympy.Integer(10) ** 400],
        sympy.Piecewise((x, y > 0), (z, z > 0)),
    ],
    ids=lambda source: ascii(source)[:20],
)
def test_what_is_no_formula_is_refused(source):
    with pytest.raises(ValueError, match="formula"):
        parse(source)


@pytest.mark.parametrize(
    "build",
    [
        lambda: "x+" * 10**6 + "x",
        lambda: "x+" * 9000 + "x",
        lambda: "x^" * 9000 + "x",
        lambda: "-" * 19000 + "x",
        lambda: "(" * 9000 + "x" + ")" * 9000,
        lambda: "sin(" * 150 + "x" + ")" * 150,
        lambda: sympy.Add(*sympy.symbols("a:2000"), evaluate=False),
        lambda: reduce(lambda e, _: sympy.Add(e, e, evaluate=False), range(60), x),
    ],
)
def test_huge_and_deep_formulas_are_refused(build):
    with pytest.raises(ValueError, match=r"too large|too many nested"):
        parse(build())


def test_text_is_never_run(tmp_path):
    witness = tmp_path / "witness"
    with pytest.raises(ValueError, match="Cannot read"):
        parse(f"open({str(witness)!r}, 'w')")
    assert not witness.exists()


def test_damaged_text_is_read_or_refused_with_a_value_error():
    rng, refusals = np.random.default_rng(0), []
    for formula in random_formulas(400, seed=7):
        characters = list(formula.to_strw())
        characters[rng.integers(len(characters))] = rng.choice(list("()[]`^*,.e1x '\\é\n"))
        try:
            assert parse("".join(characters)).evaluate(X).shape == (len(X),)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 200
    assert all(each.startswith("Cannot read the formula") for each in refusals)
