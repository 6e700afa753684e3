"""Formulas written as text, in the forms that the search uses."""

import numpy as np

from skevo import FormulaTree
from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_normal_form
from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import BUILT_IN
from skevo.expression.vertex import with_values
from skevo.kernels.program import Columns
from skevo.search.constraints.space import Space
from skevo.search.constraints.units import Units

NAMES = ("x", "y", "z")


def formula(text, *weights):
    """Names other than x, y and z are weights, which are 1.3 unless given."""
    tree = FormulaTree.parse(text, NAMES)
    return to_normal_form(with_values(tree.base, weights or [1.3] * len(tree.weights)))


def values(formula, X):
    return Compiled(formula).program.evaluate(Columns.of(X))


def rows(low=1.0, high=2.0, n_rows=100):
    return np.random.default_rng(0).uniform(low, high, (n_rows, len(NAMES)))


def space(operators=BUILT_IN, max_complexity=80, **limits):
    chosen = {BUILT_IN[name]: 1.0 for name in operators}
    return Space(len(NAMES), chosen, CONSTANTS_OPERATIONS, max_complexity, **limits)


def units(x="m", y="s", z="", target="m"):
    return Units.parse({"x": x, "y": y, "z": z}, target, NAMES)
