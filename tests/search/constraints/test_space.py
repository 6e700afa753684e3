from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from skevo import fcos, fmul, fsin, fsum
from skevo.search.constraints.space import resolve_operators
from tests.search.support import formula, space


@pytest.mark.parametrize(
    ("operators", "allowed", "refused"),
    [
        ("add", ["x + y", "a - x"], ["a*x", "x*y", "x**2", "x/y"]),
        ("mul", ["x*y", "-a*x**3"], ["x + y", "x/y", "x/2", "sqrt(x)", "x**a"]),
        ("div", ["x/y", "a/x"], ["x*y", "x/(y*z)", "x/y**2"]),
        ("add mul div", ["x**2/(y + 1)**3", "pi*x/2"], ["sqrt(x)", "sqrt(pi)*x", "sin(x)"]),
        ("mul sqrt", ["sqrt(x)", "x**1.5"], ["x**a", "1/sqrt(x)", "x**y"]),
        ("mul pow", ["x**a", "x**y", "sqrt(x)", "x**12"], ["x**13", "x**-2"]),
        ("add sin", ["sin(x + sin(y))"], ["sin(cos(x))", "sin(x*y)"]),
    ],
)
def test_operators_restrict_the_normal_form(operators, allowed, refused):
    contains = space(operators.split()).contains
    assert [text for text in allowed + refused if contains(formula(text))] == allowed


@pytest.mark.parametrize(
    ("limit", "allowed", "refused"),
    [
        ({"max_complexity": 5}, ["2*x**2"], ["a*x + y"]),
        ({"max_weights": 1}, ["a*x + 2", "x**a"], ["a*x + b", "a*x**b"]),
        ({"max_nesting": 0}, ["x/(1 + y**2)"], ["sin(x)", "sqrt(x)"]),
        ({"max_nesting": 1}, ["sin(x)*exp(y)"], ["sin(exp(x))", "sqrt(1 + sin(x))"]),
        ({"exponents": "integer"}, ["x**3/y"], ["sqrt(x)", "x**a", "x**y"]),
        ({"exponents": "half-integer"}, ["x**2.5"], ["x**(1/3)", "x**a", "x**y"]),
    ],
)
def test_limits_restrict_the_normal_form(limit, allowed, refused):
    contains = space(**limit).contains
    assert [text for text in allowed + refused if contains(formula(text))] == allowed


def test_operators_are_drawn_by_their_probabilities():
    weighted, rng = replace(space(), operators={fsin: 3.0, fcos: 1.0}), Random(0)
    counts = Counter(weighted.draw([fsin, fcos], rng) for _ in range(4000))
    assert counts[fsin] / counts[fcos] == pytest.approx(3, rel=0.15)


def test_operators_resolve_from_names_and_objects_without_the_improbable():
    resolved = resolve_operators({"add": 2, fmul: 1, "sin": 0}, None, "operators", "operators")
    assert resolved == {fsum: 2.0, fmul: 1.0}


def test_an_operator_given_twice_is_refused():
    with pytest.raises(ValueError, match="my_func holds 'add' twice"):
        resolve_operators(["add", fsum], None, "my_func", "my_prob")
