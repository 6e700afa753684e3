import numpy as np
import pytest

from skevo import FormulaTree
from skevo.expression.compiling import assemble
from skevo.kernels import instructions as op
from skevo.kernels.evaluation import BLOCK_ROWS
from skevo.kernels.program import Columns
from tests.reference import (
    FUNCTIONS,
    NAMES,
    assert_equal_where_defined,
    evaluate,
    random_formulas,
    random_rows,
)

X = random_rows()
STEPS = {
    op.SCALE: lambda v, a, b, c, numbers: v[a] * numbers[c],
    op.SHIFT: lambda v, a, b, c, numbers: v[a] + numbers[c],
    op.ADD_SCALED: lambda v, a, b, c, numbers: v[a] + v[b] * numbers[c],
    op.MULTIPLY: lambda v, a, b, c, numbers: v[a] * v[b],
    op.DIVIDE: lambda v, a, b, c, numbers: v[a] / v[b],
    op.POWER: lambda v, a, b, c, numbers: v[a] ** v[b],
    op.WHERE: lambda v, a, b, c, numbers: np.where(v[a] > 0, v[b], v[c]),
    op.INPUT: lambda v, a, b, c, numbers: X[:, c],
    op.FILL: lambda v, a, b, c, numbers: np.full(len(X), numbers[c]),
}
UNARY = {getattr(op, name.upper()): f for name, f in FUNCTIONS.items() if hasattr(op, name.upper())}


def interpret(program, nudged=None, nudge=0.0):
    """Every instruction's value, with `nudge` added to one of them."""
    values = []
    for i, (opcode, a, b, c) in enumerate(program.code):
        step = STEPS.get(opcode)
        value = step(values, a, b, c, program.numbers) if step else UNARY[opcode](values[a])
        values.append(value + nudge if i == nudged else value)
    return np.array(values)


def slope_at_zero(function):
    """By central differences; NaN at a kink, or where two step sizes disagree."""
    with np.errstate(all="ignore"):
        coarse, fine = ((function(h) - function(-h)) / (2 * h) for h in (1e-4, 1e-5))
        one_sided = (function(1e-5) - function(0.0)) / 1e-5
        is_smooth = np.isclose(coarse, fine, 1e-6, 1e-6) & np.isclose(one_sided, fine, 1e-2, 1e-2)
        return np.where(is_smooth & (np.abs(function(0.0)) < 1e4), fine, np.nan)


def differentiate(program, rows=X, seed=1.0):
    return program.differentiate(program.values(Columns.of(rows)), np.ones(len(rows)) * seed)


def test_random_formulas_evaluate_as_in_numpy():
    n_defined = 0
    for formula in random_formulas(300):
        expected = evaluate(formula.base, X)
        assert_equal_where_defined(formula.evaluate(X), expected, formula)
        n_defined += np.isfinite(expected).sum()
    assert n_defined > 150 * len(X)


@pytest.mark.parametrize("n_rows", [1, 7, BLOCK_ROWS, BLOCK_ROWS + 1, 3 * BLOCK_ROWS - 1])
@pytest.mark.parametrize(
    "layout", [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, 1)[::-1, ::2]]
)
def test_any_length_and_memory_layout_gives_the_same_values(n_rows, layout):
    rows = layout(random_rows(n_rows))
    x, y, z = rows.T
    formula = FormulaTree.parse("x*y - sin(z)", NAMES)
    np.testing.assert_allclose(formula.evaluate(rows), x * y - np.sin(z), atol=1e-14)


@pytest.mark.parametrize(
    "text", ["1/x", "log(x)", "sqrt(x - 1)", "exp(1000 + x)", "arcsin(x + 2)", "max(log(x - 1), 1)"]
)
def test_undefined_and_overflowing_rows_are_nan(text):
    assert np.isnan(FormulaTree.parse(text, ["x"]).predict([0.0])).all()


def test_jacobian_matches_differences_on_random_formulas():
    n_compared = 0
    for formula in random_formulas(100, seed=1):
        weights, jacobian = formula.weights, differentiate(assemble(formula.base))[1]
        for direction, row in zip(np.eye(len(weights)), jacobian, strict=True):
            expected = slope_at_zero(
                lambda h, f=formula, w=weights, d=direction: evaluate(f.base, X, w + h * d)
            )
            assert_equal_where_defined(row, expected, formula, 1e-5)
            n_compared += np.isfinite(expected).sum()
    assert n_compared > 50 * len(X)


def test_each_instruction_has_the_sensitivity_that_nudging_it_shows():
    n_compared = 0
    for formula in random_formulas(60, seed=2):
        program = assemble(formula.base)
        with np.errstate(all="ignore"):
            values = interpret(program)
        is_inside = (np.isfinite(values) & (values != 0)).all(axis=0)
        for i, row in enumerate(differentiate(program)[0]):
            expected = slope_at_zero(lambda h, p=program, i=i: interpret(p, i, h)[-1])
            expected[~is_inside] = np.nan
            assert_equal_where_defined(row, expected, formula, 1e-5)
            n_compared += np.isfinite(expected).sum()
    assert n_compared > 200 * len(X)


def test_the_seed_scales_each_row_and_a_shared_weight_adds_up():
    program = assemble(FormulaTree.parse("a*x + sin(a*y)", NAMES).base)
    x, y, z = X.T
    np.testing.assert_allclose(differentiate(program, seed=z)[1], [z * (x + y * np.cos(y))])


@pytest.mark.parametrize("text", ["x**a", "sinc(a*x)", "sqrt(a*x)"])
def test_the_jacobian_is_finite_at_zero(text):
    program = assemble(FormulaTree.parse(text, ["x"]).base)
    assert differentiate(program, np.zeros((1, 1)))[1] == 0


def test_a_power_with_a_column_for_its_exponent_has_its_values_and_slopes():
    program = assemble(FormulaTree.parse("(a*x)**y + z", NAMES).base, is_final=True)
    rows = np.c_[X[:, 0], np.where(X[:, 0] < 0, 2.0, X[:, 1]), X[:, 2]]
    x, y, z = rows.T
    slopes, jacobian = differentiate(program, rows)
    np.testing.assert_allclose(program.evaluate(Columns.of(rows)), x**y + z)
    np.testing.assert_allclose(jacobian[0], y * x**y)
    (by_y,) = slopes[(program.code[:, 0] == op.INPUT) & (program.code[:, 3] == 1)]
    np.testing.assert_allclose(by_y[x > 0], (x**y * np.log(np.abs(x)))[x > 0])
