import pickle

import numpy as np
import pytest

from skevo.expression.operators import fexp
from skevo.expression.skeleton import Hole, filled, holes_in, linear_parts, with_inputs
from skevo.expression.vertex import operation, weight_values, weights_of
from tests.reference import assert_equal_where_defined, evaluate, random_formulas, random_rows
from tests.search.support import rows, skeleton, tree

X = rows()


@pytest.mark.parametrize(
    ("text", "linear", "has_rest"),
    [
        ("x*y", [], True),
        ("a", [0], False),
        ("a*x - b", [0, 1], False),
        ("x - (a*y - b)/z", [0, 1], True),
        ("a*exp(b*x) + c", [0, 2], False),
        ("a*x/(b + x)", [0], False),
        ("a*b*x", [0], False),
        ("a*(x + b)", [0], False),
        ("x/a", [], True),
        ("a + (b - a)/(1 + x**c)", [0, 1], False),
        ("a*x + a*y", [0], False),
        ("a*a*x", [], True),
        ("a*exp(-a*x) + b", [1], True),
        ("a*abs(x) + b", [0, 1], False),
        ("abs(a*x) + b", [1], True),
    ],
)
def test_a_weight_is_linear_if_all_its_uses_are_so_together_with_the_others(text, linear, has_rest):
    assert set(linear_parts(skeleton(text))) == {*linear, *[None] * has_rest}


def test_the_linear_parts_add_up_to_the_tree_and_hold_no_linear_weight():
    X, n_linear = random_rows(), 0
    for formula in random_formulas(120):
        parts, weights = linear_parts(formula.base), weights_of(formula.base) | {None: 1.0}
        total = sum(weights[index] * evaluate(part, X) for index, part in parts.items())
        expected = np.where(np.isfinite(total), evaluate(formula.base, X), np.nan)
        assert_equal_where_defined(total, expected, formula)
        assert not any(weights_of(part).keys() & parts.keys() for part in parts.values())
        n_linear += len(parts.keys() - {None})
    assert n_linear > 10


def test_the_parts_of_a_tied_weight_are_joined():
    parts = linear_parts(tree("a + (b - a)*x - a*y"))
    np.testing.assert_allclose(evaluate(parts[0], X), 1 - X[:, 0] - X[:, 1])


def test_holes_are_listed_in_reading_order():
    holes = holes_in(skeleton("abs(y) - a*abs(x)"))
    assert [hole.children for hole in holes] == [(tree("y"),), (tree("x"),)]
    assert holes_in(tree("abs(x)")) == []


def test_a_filled_hole_takes_its_arguments_for_columns_and_its_weights_come_first():
    whole = filled(skeleton("c*max(z, x + y) + d", 5.0, 7.0), tree("a*x/y**b", 2.0, 3.0))
    x, y, z = X.T
    assert weight_values(whole) == [2, 3, 5, 7]
    np.testing.assert_allclose(evaluate(whole, X), 5 * 2 * z / (x + y) ** 3 + 7)


def test_a_hole_without_arguments_sees_every_column():
    from_all = operation(fexp, operation(Hole("f", 0)))
    assert filled(from_all, tree("a*x + z")) == tree("exp(a*x + z)")


def test_a_hole_that_recurs_ties_its_weights():
    assert filled(skeleton("abs(x) - abs(y)"), tree("exp(a*x)")) == tree("exp(a*x) - exp(a*y)")


def test_a_hole_may_stand_inside_itself():
    assert filled(skeleton("abs(abs(y))"), tree("sin(a*x)")) == tree("sin(a*sin(a*y))")


def test_inputs_are_replaced_all_at_once():
    assert with_inputs(tree("x/y"), [tree("y"), tree("x + z")]) == tree("y/(x + z)")


def test_a_skeleton_survives_pickling():
    original = skeleton("x*max(y, z) + c")
    copy = pickle.loads(pickle.dumps(original))
    assert copy == original
    assert holes_in(copy)[0].func.arity == 2
