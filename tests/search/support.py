"""Formulas written as text, and problems made of them, in the forms that the search uses."""

from dataclasses import replace

import numpy as np

from skevo import FormulaTree
from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_normal_form
from skevo.expression.io.parsing import parse
from skevo.expression.numbers import CONSTANTS_OPERATIONS
from skevo.expression.operators import BUILT_IN
from skevo.expression.skeleton import Hole
from skevo.expression.vertex import with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.kernels.program import Columns
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import DEFAULT_OPERATORS, Space
from skevo.search.constraints.units import Units
from skevo.search.islands.problem import Problem
from skevo.search.objective import Objective
from skevo.search.options import EvolutionOptions, SearchOptions
from skevo.search.work import WorkCounter

NAMES = ("x", "y", "z")


def formula(text, *weights):
    """Names other than x, y and z are weights, which are 1.3 unless given."""
    tree = FormulaTree.parse(text, NAMES)
    return to_normal_form(with_values(tree.base, weights or [1.3] * len(tree.weights)))


def tree(text, *weights):
    """As it is written, with the weights of `formula`."""
    root, names = parse(text, NAMES, BUILT_IN)
    return with_values(root, weights or [1.3] * len(names))


def skeleton(text, *weights):
    """A tree in which abs(u) stands for the hole f(u), and max(u, v) for f(u, v)."""

    def hollowed(vertex):
        is_hole = vertex.func in (BUILT_IN["abs"], BUILT_IN["max"])
        func = Hole("f", len(vertex.children)) if is_hole else vertex.func
        return replace(vertex, func=func, children=tuple(map(hollowed, vertex.children)))

    return hollowed(tree(text, *weights))


def values(formula, X):
    return Compiled(formula).program.evaluate(Columns.of(X))


def rows(low=1.0, high=2.0, n_rows=100):
    return np.random.default_rng(0).uniform(low, high, (n_rows, len(NAMES)))


def space(operators=BUILT_IN, max_complexity=80, **limits):
    chosen = {BUILT_IN[name]: 1.0 for name in operators}
    return Space(len(NAMES), chosen, CONSTANTS_OPERATIONS, max_complexity, **limits)


def units(x="m", y="s", z="", target="m"):
    return Units.parse({"x": x, "y": y, "z": z}, target, NAMES)


def default_space(n_inputs=3, **limits):
    return replace(space(DEFAULT_OPERATORS, **limits), n_inputs=n_inputs)


def noise(deviation, n_rows=100, seed=1):
    return np.random.default_rng(seed).normal(0, deviation, n_rows)


def objective(X, y, likelihood=None, skeleton=None, **row_weights):
    data = Dataset.of(X, y, **row_weights)
    return Objective(data, likelihood or Likelihood(), WorkCounter(), skeleton)


def problem(X, y, likelihood=None, constraints=None, **others):
    constraints = constraints or Constraints(default_space(X.shape[1]))
    data, model = Dataset.of(X, y), Noise(likelihood or Likelihood())
    return Problem(data, model, constraints, EvolutionOptions(True), 40, SearchOptions(), **others)
