"""Formulas to start from, each the result of a linear fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from skevo.expression.complexity import SYMBOL_COMPLEXITY, WEIGHTING_COMPLEXITY
from skevo.expression.normal_form import Input, Sum, Term, add, number, product, variable
from skevo.expression.numbers import ZERO, constant
from skevo.search.constraints.space import Space
from skevo.search.initialization.sparse_regression import select_columns
from skevo.search.objective import Objective, WorkingTarget
from skevo.search.work import WorkCounter


def linear_models(objective: Objective, inputs: Sequence[int], space: Space) -> list[Sum]:
    """Constants, sums of the best columns, and products of powers."""
    target = objective.working_target()
    most_terms = space.max_complexity // (WEIGHTING_COMPLEXITY + 2 * SYMBOL_COMPLEXITY)
    found = [objective.constant(), number(ZERO)]
    found += sparse_linear(target, max(most_terms, 1), objective.counter)
    with suppress(ArithmeticError):
        found += power_laws(target, inputs)
    if objective.skeleton is None:
        return found
    # Inside a skeleton no coefficient is solved for exactly, so each needs a fair start.
    plain = target.objective(objective.counter)
    return [fit.formula for each in found if (fit := plain.fit(each, 1))]


def sparse_linear(target: WorkingTarget, most_terms: int, counter: WorkCounter) -> Iterator[Sum]:
    """A constant and the best column, then the best two, and so on."""
    rows, shares = np.vstack([target.X.T, target.values]), target.weights / target.weights.sum()
    rows = rows - rows[:, :1]  # exactly zero for a constant column, whose mean may round
    rows = (rows - (rows @ shares)[:, None]) * np.sqrt(shares)
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    most = min(most_terms, len(target) - 1)
    taken = select_columns(rows, np.ones(len(rows) - 1), most, counter).taken
    for count in range(1, len(taken) + 1):
        columns = (variable(column).terms[0].factors for column in taken[:count].tolist())
        yield add([Term(0.0, factors) for factors in ((), *columns)])


def power_laws(target: WorkingTarget, inputs: Sequence[int]) -> Iterator[Sum]:
    """The log-linear fit, with free exponents and with whole ones, which get the signs right."""
    X, y = target.X[:, inputs], target.values
    usable = (X != 0).all(axis=0)
    rows = y != 0
    if not usable.any() or rows.sum() <= usable.sum() + 1:
        return
    logarithms = np.log(np.abs(X[rows][:, usable]))
    design = np.c_[np.ones(rows.sum()), logarithms - logarithms.mean(axis=0)]
    columns = np.array(inputs)[usable].tolist()
    trust = np.abs(y * np.sqrt(target.weights))[rows]
    for weights in (np.ones(len(trust)), trust / (trust.max() or 1.0)):
        solution = np.linalg.lstsq(design * weights[:, None], np.log(np.abs(y[rows])) * weights)
        exponents = np.nan_to_num(solution[0][1:]).tolist()
        rounded = [constant(round(exponent)) for exponent in exponents]
        mixed = [
            free if target.X[:, column].min() > 0 else whole
            for column, free, whole in zip(columns, exponents, rounded, strict=True)
        ]
        for powers in (mixed, rounded):
            yield product(1.0, *zip(map(Input, columns), powers, strict=True))
