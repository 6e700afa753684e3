import numpy as np
import pytest
import sympy

from benchmarks.regression.equations import Equation, law
from benchmarks.regression.expressions import evaluate, exact_text, parse
from benchmarks.regression.judge import judge
from benchmarks.regression.practice_laws import PRACTICE_LAWS
from benchmarks.regression.srbench import passes_srbench

ENERGY = law("energy", "m*v**2/2", m=(1, 5), v=(1, 5), idle=(1, 5))
BARRIER = law("barrier", "6.6e-34*exp(-E/(1.38e-23*T))", E=(1e-22, 1e-20, "log"), T=(200, 900))
SINE = law("sine", "sin(a)", a=(0.01, 0.05))


def failure(text: str, equation: Equation) -> str | None:
    return judge(parse(text, list(equation.inputs)), equation, np.random.default_rng(0)).failure


@pytest.mark.parametrize(
    ("text", "equation"),
    [
        ("m*v**2/2", ENERGY),
        ("0.503*m*v**1.99", ENERGY),
        ("0.5*m*v**2.0 + 0.02", ENERGY),
        ("0.5*m*v**2 + 1e-7*sin(idle)", ENERGY),
        ("6.7e-34*exp(-7.2e22*E/T) + 1e-36", BARRIER),
    ],
)
def test_right_formulas_are_recovered(text: str, equation: Equation) -> None:
    assert failure(text, equation) is None


@pytest.mark.parametrize(
    ("text", "equation", "reason"),
    [
        ("0.7*m*v**2", ENERGY, "R2"),
        ("m*v**2/2 + sqrt(v - 2)", ENERGY, "R2"),
        ("0.5*m*v**2*idle**0.001", ENERGY, "idle x2"),
        ("m*v**2*(sin(m + v)**2 + cos(m + v)**2)/2", ENERGY, "nodes"),
        ("0.5*m*v**2 + 0.01*v", ENERGY, "vanishes"),
        ("0.5*m*(v + 0.001)**2", ENERGY, "vanishes"),
        ("501*m*v**2/1000", ENERGY, "0% of rows"),
        ("a - 0.1666*a**3", SINE, "scaled rows"),
    ],
)
def test_wrong_formulas_fail_with_a_reason(text: str, equation: Equation, reason: str) -> None:
    assert reason in str(failure(text, equation))


def test_true_formulas_are_recovered() -> None:
    assert [each.name for each in PRACTICE_LAWS if failure(each.text, each)] == []


def test_stored_text_keeps_every_bit() -> None:
    formula = sympy.Float(0.1 + 0.2) * parse("a", ["a"])
    assert evaluate(parse(exact_text(formula), ["x0"]), np.ones((1, 1))) == 0.1 + 0.2


def test_piecewise_formulas_are_evaluated() -> None:
    formula = parse("Piecewise((Max(a, 3), a > 1), (-a, True))", ["a"])
    assert evaluate(formula, np.array([[1.0], [2.0], [4.0]])).tolist() == [-1, 3, 4]


@pytest.mark.parametrize(
    ("text", "passes"),
    [("0.49999*x0*x1**2.0 + 3", True), ("0.6*x0*x1**2", True), ("0.5*x0*x1**1.99", False)],
)
def test_srbench_allows_an_offset_or_a_factor(text: str, passes: bool) -> None:
    record = {"formula": text, "truth": "x0*x1**2/2", "n_inputs": 2, "r2": 0.9}
    assert passes_srbench(record) == passes
