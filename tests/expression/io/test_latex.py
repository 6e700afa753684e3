import re

import pytest
import sympy

from skevo import FormulaTree, Operator
from skevo.expression.io.latex import to_latex
from skevo.expression.io.text import quoted
from tests.reference import NAMES, random_formulas, weighted


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("x12", "x_{12}"),
        ("k_B", "k_{B}"),
        ("lambda", r"\lambda"),
        ("θ", r"\theta"),
        ("Ω_m", r"\Omega_{m}"),
        ("ΔT (\N{MICRO SIGN}K)", r"\text{$\Delta$T ($\mu$K)}"),
        ("CO₂", r"\text{CO${}_{\text{2}}$}"),
        ("a\n\nb", r"\text{a  b}"),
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
        ("θ + theta", ["θ", "theta"], r"\text{$\theta$} + \text{theta}"),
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
        ("a**x", [3e-7], r"\left(3 \cdot 10^{-7}\right)^{x}"),
        (
            "exp(-x/a)*(y/b)**c",
            [2.5, 3.5, 1.5],
            r"e^{-\frac{x}{2.5}} \left(\frac{y}{3.5}\right)^{1.5}",
        ),
        ("a*b*(x/y)", [2.5, 3.5], r"2.5 \cdot 3.5 \cdot \frac{x}{y}"),
        ("gauss(where(x, y - a, z))", [1000.0], r"\end{cases}\right)^{2}}"),
    ],
)
def test_latex_shows_the_formula_as_it_stands(text, weights, ending):
    assert weighted(text, weights).latex().endswith(ending)


def test_precision_rounds_for_display_only():
    formula = weighted("a*x - b*y**c", [1.23456789, 6.6123e-30, 0.98765])
    assert formula.latex(3) == r"1.23 x - 6.61 \cdot 10^{-30} y^{0.988}"
    assert "1.23456789 x" in formula.latex()
    assert str(formula) == "1.23456789*x - 6.6123e-30*y**0.98765"
    with pytest.raises(ValueError, match="precision"):
        formula.latex(0)


def test_precision_leaves_constants_alone():
    assert weighted("a*(x - 1990.25)", [0.12345]).latex(2) == r"0.12 \left(x - 1990.25\right)"


def test_every_greek_letter_is_written_in_ascii():
    letters = [chr(code) for code in (*range(0x391, 0x3CF), 0xB5, 0x3D1, 0x3D5, 0x3F5, 0x2126)]
    for letter in filter(str.isalpha, letters):
        for name in (letter, f"{letter}_0", f"{letter} (m)"):
            assert FormulaTree.parse(quoted(name), [name]).latex().isascii(), name


def test_an_own_operator_is_spelt_out_with_its_brackets():
    operator = Operator("f", lambda a, b: a**2 * sympy.sin(b) + b)
    assert FormulaTree.parse("z*f(x + 1, y - 1)", NAMES, [operator]).latex() == (
        r"z \left(\left(x + 1\right)^{2} \sin{\left(y - 1 \right)} + \left(y - 1\right)\right)"
    )


def test_a_breakable_formula_has_nothing_that_holds_a_line_together():
    root = FormulaTree.parse("exp(x + y)/(1 + z)*sqrt(sin(x + y))", NAMES).base
    latex = to_latex(root, NAMES, widest=1).replace(r"\penalty5000 ", "")
    assert latex == r"(\exp(x + y)/(1 + z)) (\sin(x + y))^{1/2}"


@pytest.mark.parametrize("widest", [None, 5])
def test_random_formulas_show_each_weight_and_close_their_brackets(widest):
    for formula in random_formulas(100, seed=5, depth=3):
        latex = to_latex(formula.base, NAMES, widest=widest)
        assert all(repr(abs(weight)) in latex for weight in formula.weights.tolist())
        assert (latex.count("{"), latex.count(r"\left")) == (
            latex.count("}"),
            latex.count(r"\right"),
        )
        assert not re.search(r"@|[0-9] [0-9]", latex.replace(r"\penalty5000 ", ""))
