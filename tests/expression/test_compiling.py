import numpy as np
import pytest

from skevo.expression.compiling import Compiled, assemble
from skevo.expression.conversion import to_vertex
from skevo.expression.editing import sites
from skevo.expression.normal_form import call
from skevo.expression.operators import Operator
from skevo.expression.skeleton import Hole, filled, with_inputs
from skevo.expression.vertex import operation
from skevo.kernels import instructions as op
from skevo.kernels.program import Columns
from tests.reference import (
    assert_equal_where_defined,
    evaluate,
    random_formulas,
    random_normal_forms,
    random_rows,
)
from tests.search.support import formula, rows, skeleton, tree, values

X = rows()
COLUMNS = Columns.of(X)
SKELETONS = [
    "abs(y)",
    "x*abs(y) + c",
    "c*abs(k*y + z)/x",
    "abs(x) - abs(y)",
    "abs(abs(z))",
    "exp(-k*x)*abs(2) + k",
]
HOLES = ["a", "2", "x", "a*x**b + c", "a*sin(b*x)/(1 + c*x**2)"]


def compiled_and_whole(template, hole):
    frame, inner = skeleton(template), formula(hole)
    return Compiled(inner, frame), filled(frame, to_vertex(inner))


def test_a_tree_has_the_same_values_as_written_and_by_its_linear_parts():
    X = random_rows()
    for each in random_formulas(80):
        expected = evaluate(each.base, X)
        for program in (assemble(each.base), Compiled(None, each.base).program):
            assert_equal_where_defined(program.evaluate(Columns.of(X)), expected, each)


def test_any_formula_compiles_into_a_hole():
    X, hole = random_rows(), operation(Hole("f", 3), *map(tree, "zxy"))
    frame = with_inputs(tree("c*x + d"), [hole])
    for each, inner in random_normal_forms(60):
        found = Compiled(inner, frame).program.evaluate(Columns.of(X))
        assert_equal_where_defined(found, 1.3 * evaluate(each.base, X[:, [2, 0, 1]]) + 1.3, each)


@pytest.mark.parametrize("hole", HOLES)
@pytest.mark.parametrize("template", SKELETONS)
def test_a_hole_has_the_values_and_the_slopes_of_the_filled_tree(template, hole):
    compiled, whole = compiled_and_whole(template, hole)
    program, weights = compiled.program, compiled.program.weights
    found = program.values(COLUMNS)
    np.testing.assert_allclose(found[-1], evaluate(whole, X), atol=1e-12)
    _, jacobian = program.differentiate(found, np.ones(len(X)))
    for slopes, step in zip(jacobian, 1e-6 * np.eye(len(weights)), strict=True):
        rise = evaluate(whole, X, weights + step) - evaluate(whole, X, weights - step)
        np.testing.assert_allclose(slopes, rise / 2e-6, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("template", SKELETONS)
def test_the_sites_of_a_hole_are_those_of_its_formula_at_its_arguments(template):
    inner = formula(HOLES[-1])
    compiled = Compiled(inner, skeleton(template))
    found = compiled.program.values(COLUMNS)
    arguments = found[list(compiled.argument_rows)].T
    for site, row, products in zip(
        sites(inner), compiled.sum_rows, compiled.product_rows, strict=True
    ):
        np.testing.assert_allclose(found[row], values(site.sum, arguments))
        assert len(products) == len(site.sum.terms)


def linear_weights(compiled):
    return np.flatnonzero(compiled.program.roles & op.LINEAR).tolist()


def test_the_outermost_coefficients_are_solved_for():
    assert linear_weights(Compiled(formula("a*exp(b*x) + c"))) == [0, 1]
    assert linear_weights(Compiled(None, tree("a*exp(b*x) + c"))) == [0, 2]
    assert linear_weights(Compiled(formula("exp(b*x)"), skeleton("c*abs(y) + d"))) == [1, 2]


def test_a_tied_linear_weight_is_solved_for_without_a_step():
    x, y, _ = X.T
    program = Compiled(None, tree("a + (b - a)*x - a*y + z")).program
    program.fit(COLUMNS, 5 + (7 - 5) * x - 5 * y + X[:, 2], np.ones(len(X)), 0, 0.0)
    assert program.weights == pytest.approx([5, 7])


@pytest.mark.parametrize(
    ("text", "has_pole"),
    [("a/(x - 1.5)", True), ("a/(y*(x - 1.5))", True), ("(x - 1.5)**-2", True), ("a/x", False)],
)
def test_a_pole_is_seen_in_a_formula_a_tree_and_a_hole(text, has_pole):
    for compiled in (
        Compiled(formula(text)),
        Compiled(None, tree(text)),
        Compiled(formula(text), skeleton("z*max(y, x) + c")),
    ):
        assert compiled.has_pole(compiled.program.values(COLUMNS)) == has_pole


def test_formulas_of_one_shape_keep_their_own_weights_and_divisors():
    rising, falling = (Compiled(formula("a*x**p + 2*y", 1.5, power)) for power in (0.7, -0.7))
    again = Compiled(formula("a*x**p + 2*y", 4.0, 0.2))
    again.program.weights[0] = 3.0
    for compiled, a, power in ((rising, 1.5, 0.7), (falling, 1.5, -0.7), (again, 3.0, 0.2)):
        expected = a * X[:, 0] ** power + 2 * X[:, 1]
        np.testing.assert_allclose(compiled.program.evaluate(COLUMNS), expected)
        assert bool(compiled.divisor_rows) == (power < 0)


def test_two_operators_of_one_name_are_not_confused():
    for power in (2, 3):
        own = Operator("own", lambda a, power=power: a**power)
        np.testing.assert_allclose(values(call(own, [formula("x")]), X), X[:, 0] ** power)
