"""Formulas to start from, each the result of a linear fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from skevo.expression.normal_form import Input, Sum, Term, add, call, number, product, variable
from skevo.expression.numbers import ZERO, constant
from skevo.expression.operators import fcos, fsin
from skevo.search.constraints.space import Space
from skevo.search.objective import Objective

TERM_COMPLEXITY = 5  # + w*x
WORK_PER_VALUE = 0.004
WHOLE = 1e-3  # how near to an integer an exponent must be
NOVELTY = 1e-12  # A column that is this nearly explained by the chosen ones is not taken.


def linear_models(objective: Objective, inputs: Sequence[int], space: Space) -> list[Sum]:
    found = [
        number(float(np.median(objective.y))),
        number(ZERO),
        *sparse_linear(objective, space.max_complexity),
    ]
    with suppress(ArithmeticError):
        found += power_laws(objective, inputs)
        found += wave_products(objective, inputs, space)
    return found


def sparse_linear(objective: Objective, max_complexity: int) -> Iterator[Sum]:
    """Forward selection: a constant and the best column, then the best one to add, and so on."""
    X = objective.X - objective.X.mean(axis=0)
    columns = X.T / np.maximum(np.abs(X).max(axis=0), 1e-300)[:, None] * objective.scale
    lengths = np.sum(columns * columns, axis=1)
    residual, direction = (
        objective.scale * objective.y,
        objective.scale / np.abs(objective.scale).max(),
    )
    terms = [Term(0.0, ())]
    for _ in range(min(max(1, max_complexity // TERM_COMPLEXITY), len(X) - 1)):
        direction = direction / np.sqrt(direction @ direction)
        residual = residual - (residual @ direction) * direction
        columns -= np.outer(columns @ direction, direction)
        novel = np.sum(columns * columns, axis=1)
        gains = np.where(novel > NOVELTY * lengths, (columns @ residual) ** 2 / novel, 0)
        best = int(np.argmax(gains))
        objective.counter.work += WORK_PER_VALUE * columns.size
        if not gains[best] > 0:
            return
        direction = columns[best]
        terms.append(Term(0.0, variable(best).terms[0].factors))
        yield add(terms)


def power_laws(objective: Objective, inputs: Sequence[int]) -> Iterator[Sum]:
    """The log-linear fit, with free exponents and with whole ones, which get the signs right."""
    X, y = objective.X[:, inputs], objective.y
    usable = (X != 0).all(axis=0)
    rows = y != 0
    if not usable.any() or rows.sum() <= usable.sum() + 1:
        return
    logarithms = np.log(np.abs(X[rows][:, usable]))
    design = np.c_[np.ones(rows.sum()), logarithms - logarithms.mean(axis=0)]
    columns = np.array(inputs)[usable].tolist()
    trust = np.abs(y * objective.scale)[rows]
    for weights in (np.ones(len(trust)), trust / trust.max()):
        solution = np.linalg.lstsq(design * weights[:, None], np.log(np.abs(y[rows])) * weights)
        exponents = np.nan_to_num(solution[0][1:]).tolist()
        rounded = [constant(round(exponent)) for exponent in exponents]
        mixed = [
            free if objective.X[:, column].min() > 0 else whole
            for column, free, whole in zip(columns, exponents, rounded, strict=True)
        ]
        for powers in (mixed, rounded):
            yield product(1.0, *zip(map(Input, columns), powers, strict=True))


def wave_products(objective: Objective, inputs: Sequence[int], space: Space) -> Iterator[Sum]:
    """The same fit with each column's sine and cosine too, if it finds whole exponents only."""
    bases = [variable(column) for column in inputs]
    bases += [call(wave, [x]) for wave in (fsin, fcos) if wave in space.operators for x in bases]
    logarithms = np.log(np.abs([*map(objective.evaluate, bases), objective.y])).T
    logarithms = logarithms[np.isfinite(logarithms).all(axis=1)]
    if len(logarithms) > len(bases) + 1:
        logarithms -= logarithms.mean(axis=0)
        exponents = np.linalg.lstsq(logarithms[:, :-1], logarithms[:, -1])[0]
        if np.abs(exponents - exponents.round()).max() < WHOLE:
            yield product(1.0, *zip(bases, map(constant, exponents.round().tolist()), strict=True))
