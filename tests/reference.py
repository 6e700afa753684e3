"""Seeded random formulas, and a slow, obvious way to evaluate them."""

import numpy as np

from skevo import CONSTANTS_OPERATIONS, FormulaTree, FormulaVertex
from skevo.expression.conversion import to_normal_form
from skevo.expression.operators import BUILT_IN
from skevo.expression.vertex import constant_vertex, operation, with_values
from skevo.model.record import Record

NAMES = ("x", "y", "z")
FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "arctan": np.arctan,
    "arcsin": np.arcsin,
    "sinc": lambda a: np.sinc(a / np.pi),
    "gauss": lambda a: np.exp(-(a**2)),
    "min": np.minimum,
    "max": np.maximum,
    "where": lambda a, b, c: np.where(a > 0, b, c),
}
_DRAWN = [*FUNCTIONS, *["add", "sub", "mul", "div"] * 4]
_EXPONENTS = (-2, -1, -0.5, 0.5, 1.5, 2, 3)


def random_rows(n_rows=40, seed=0):
    return np.random.default_rng(seed).uniform(-1, 2.5, (n_rows, len(NAMES)))


def weighted(text, weights, names=NAMES):
    return FormulaTree(Record(with_values(FormulaTree.parse(text, names).base, weights), names))


def random_formulas(count, seed=0, names=NAMES, depth=4):
    rng = np.random.default_rng(seed)
    return [FormulaTree(Record(_random_tree(rng, len(names), depth), names)) for _ in range(count)]


def random_normal_forms(count, seed=0):
    """Pairs of a tree and its normal form, without the trees that are defined nowhere."""
    for formula in random_formulas(count, seed):
        try:
            yield formula, to_normal_form(formula.base)
        except ArithmeticError:
            assert np.isnan(evaluate(formula.base, random_rows())).all(), formula


def _random_tree(rng, n_columns, depth):
    weights = []

    def weight():
        weights.append(rng.uniform(-2, 2))
        return FormulaVertex("w", None, len(weights) - 1, weights[-1])

    def constant(choices):
        return constant_vertex(rng.choice(choices), CONSTANTS_OPERATIONS)

    def grow(levels):
        if levels < depth and (not levels or rng.random() < 0.25):
            kind = rng.random()
            if kind < 0.55:
                return FormulaVertex("x", indexval=int(rng.integers(n_columns)))
            return weight() if kind < 0.8 else constant(CONSTANTS_OPERATIONS)
        operator = BUILT_IN[rng.choice(_DRAWN)]
        if operator.name == "pow":
            base = grow(levels - 1)
            return operation(
                operator, base, weight() if rng.random() < 0.4 else constant(_EXPONENTS)
            )
        return operation(operator, *(grow(levels - 1) for _ in range(operator.arity)))

    return grow(depth)


def evaluate(root, X, weights=None):
    """NaN wherever any part is undefined, or rounding could change the result's tenth digit."""
    with np.errstate(all="ignore"):
        exact = _evaluate(root, X, weights, lambda: 0.0)
        rng = np.random.default_rng(0)
        for _ in range(4):
            shaken = _evaluate(root, X, weights, lambda: 1e-14 * rng.normal(size=len(X)))
            exact[~np.isclose(shaken, exact, rtol=1e-10, atol=1e-12)] = np.nan
    return exact


def _evaluate(vertex, X, weights, noise):
    if vertex.typeval == "x":
        return X[:, vertex.indexval].copy()
    if vertex.typeval != "o":
        is_given = vertex.typeval == "w" and weights is not None
        return np.full(len(X), weights[vertex.indexval] if is_given else vertex.value)
    arguments = [_evaluate(child, X, weights, noise) for child in vertex.children]
    result = FUNCTIONS[vertex.func.name](*arguments)
    is_defined = np.isfinite([*arguments, result]).all(axis=0)
    return np.where(is_defined, result + noise() * (np.abs(result) + 1e-2), np.nan)


def assert_equal_where_defined(actual, expected, formula, tolerance=1e-9):
    defined = np.isfinite(expected)
    np.testing.assert_allclose(
        np.broadcast_to(actual, expected.shape)[defined],
        expected[defined],
        rtol=tolerance,
        atol=tolerance,
        err_msg=str(formula),
    )
