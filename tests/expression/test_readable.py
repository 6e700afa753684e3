import numpy as np
import pytest

from skevo.expression.io.text import to_short_text
from skevo.expression.readable import centred, origins_of, phases_of, with_plain_signs
from skevo.expression.skeleton import with_inputs
from tests.reference import assert_equal_where_defined, evaluate, random_formulas, random_rows
from tests.search.support import NAMES, tree


def text_of(root):
    return to_short_text(root, NAMES, 3)


def test_plain_signs_keep_every_value():
    X = random_rows()
    for formula in random_formulas(120):
        plain = with_plain_signs(formula.base)
        assert_equal_where_defined(evaluate(plain, X), evaluate(formula.base, X), formula)


@pytest.mark.parametrize(
    ("text", "weights", "expected"),
    [
        ("y - a*x", [-2.5], "y + 2.5*x"),
        ("y + x/a", [-2.5], "y - x/2.5"),
        ("a*x/b", [-2.5, -1.5], "2.5*x/1.5"),
        ("a*x + b", [-2.5, -1.5], "-2.5*x - 1.5"),
        ("exp(-k*x)", [-2.5], "exp(2.5*x)"),
        ("a*exp(-(x - c)**2)", [1.5, -2.5], "1.5*exp(-(x + 2.5)**2)"),
        ("x**a", [-2.5], "x**-2.5"),
        ("a + (b - a)*x", [-2.5, 1.5], "-2.5 + (1.5 + 2.5)*x"),
    ],
)
def test_no_sign_follows_another(text, weights, expected):
    assert text_of(with_plain_signs(tree(text, *weights))) == expected


@pytest.mark.parametrize(
    ("low", "high", "origin"),
    [
        (1993, 2024, 1990),
        (2001.5, 2004, 2001),
        (1.7003e9, 1.70055e9, 1.7003e9),
        (0.731, 0.74, 0.731),
        (-2024, -1993, -2030),
    ],
)
def test_a_far_column_is_counted_from_a_round_number_just_below_it(low, high, origin):
    assert origins_of(np.array([[0.0, low], [1.0, high]])) == {1: origin}


@pytest.mark.parametrize(("low", "high"), [(0, 10), (10, 20), (-5, 5), (2000, 2000)])
def test_a_near_or_constant_column_has_no_origin(low, high):
    assert origins_of(np.array([[low], [high]], float)) == {}


@pytest.mark.parametrize(
    "text", ["a*x + b", "a*x**2 + b*x + c", "a*exp(k*x)", "a*sin(k*x + p)", "a*x + b*y + c*x*y + d"]
)
def test_a_shape_that_any_origin_suits_is_centred(text):
    assert centred(tree(text), {0: 1990.0}) == with_inputs(
        tree(text), [tree("x - 1990"), tree("y")]
    )


@pytest.mark.parametrize(
    "text",
    [
        "a*x",
        "x",
        "a*x**b",
        "a*x**2 + c",
        "a + b*log(x)",
        "a*exp(-(x - c)**2)",
        "a*y + b",
        "a*x**2 + b*x",
    ],
)
def test_a_shape_that_needs_its_origin_or_has_its_own_is_left_alone(text):
    assert centred(tree(text), {0: 1990.0}) == tree(text)


@pytest.mark.parametrize(
    "text", ["a*x + b*exp(k*u)", "a*x*sin(k*u + p)", "a*u + b*sin(k*x) + c", "a*exp(k*u)/x"]
)
def test_a_part_that_any_origin_suits_is_centred_by_itself(text):
    plain, expected = (tree(text.replace("u", each)) for each in ("x", "(x - 1990)"))
    assert centred(plain, {0: 1990.0}) == expected


@pytest.mark.parametrize(
    ("text", "phases"),
    [
        ("a*sin(k*x + p) + c", [2]),
        ("cos(p - x) + sin(x + q)", [0, 1]),
        ("sin(k*(x + p))", []),
        ("p*sin(x + p)", []),
        ("tanh(x + p)", []),
    ],
)
def test_a_phase_is_a_weight_that_only_shifts_a_wave(text, phases):
    assert phases_of(tree(text)) == phases
