"""Fit a tree whose weights have no good start: many short fits, then a few long ones."""

import math
from collections.abc import Collection

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.expression.readable import phases_of
from skevo.expression.vertex import FormulaVertex, with_values
from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import Likelihood, robust_deviation
from skevo.fitting.random_starts import random_starts
from skevo.fitting.reweighting import reweighted_fit, row_scales, total_loss
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats

STARTS_PER_WEIGHT = 64  # that is not solved for exactly
MOST_STARTS = 512
START_ROWS = 512
SHORT_STEPS = 3
LONG_FITS_ONE_IN = 8
TOLERANCE = 1e-6
SAME_LOSS = 1e-4
ROUNDING = 1e-12  # Relative errors below this do not tell one fit from another.
MOST_ADAPTATIONS = 20
SETTLED_DEVIATION = 0.9  # of the one before


def best_start(
    root: FormulaVertex,
    data: Dataset,
    likelihood: Likelihood,
    max_steps: int,
    positive: Collection[int] = (),
    starts_per_weight: int = STARTS_PER_WEIGHT,
) -> FormulaVertex:
    """The tree with the best weights found; those at the indexes `positive` are so.

    Of equally good fits its present weights win, and then the slowest of a wave's aliases.
    """
    rows, program = data[:START_ROWS], Compiled(None, root, positive).program
    phases, signed = phases_of(root), np.array([*positive], np.intp)
    weights, y_size = program.weights, root_mean_square(rows.y) or 1.0
    given = weights.copy()
    scale = row_scales(rows, likelihood, rows.y - likelihood.best_constant(rows), 1.0)
    scale /= root_mean_square(scale * rows.y) or 1.0
    rounding = total_loss(rows, likelihood, rows.y * (1 + ROUNDING))

    def has_wrong_sign() -> bool:
        return min(weights[signed].tolist(), default=1) <= 0

    def screened(start: Floats) -> tuple[float, Floats]:
        weights[:] = start
        squares, _ = program.fit(rows.columns, rows.y, scale, SHORT_STEPS, TOLERANCE)
        if phases and has_wrong_sign():  # Half a turn flips an amplitude.
            weights[phases] += math.pi
            squares, _ = program.fit(rows.columns, rows.y, scale, 0, TOLERANCE)
        return math.inf if has_wrong_sign() else squares, weights.copy()

    def fitted(start: Floats) -> tuple[float, Floats]:
        weights[:] = start
        total, _ = reweighted_fit(program, rows, likelihood, scale, max_steps, TOLERANCE)
        for index in phases:
            weights[index] -= math.tau * np.round(weights[index] / math.tau)
        return math.inf if has_wrong_sign() else total + rounding, weights.copy()

    is_inner = program.roles & op.LINEAR == 0
    # A wave has a local minimum for each cycle, so its phase counts double.
    count = min(starts_per_weight * (int(is_inner.sum()) + len(phases)), MOST_STARTS)
    starts = random_starts(root, rows.X, y_size, count) if count else np.zeros((0, len(given)))
    starts[:, signed] = np.abs(starts[:, signed])
    short = sorted(map(screened, starts), key=lambda fit: fit[0])[: count // LONG_FITS_ONE_IN]
    own, *others = map(fitted, (given, *(start for _, start in short)))
    others.sort(key=lambda fit: np.abs(fit[1][is_inner]).sum())
    least = min(total for total, _ in (own, *others))
    limit = least + SAME_LOSS * abs(least)  # Rounding can take a user's loss below its least.
    best = next(found for total, found in (own, *others) if total <= limit)
    return with_values(root, best.tolist())


def narrowed(
    root: FormulaVertex, data: Dataset, likelihood: Likelihood, max_steps: int
) -> tuple[FormulaVertex, Likelihood]:
    """Adapt a robust loss and refit in turn: the narrower it is, the less outliers bend the fit."""
    rows, program, before = data[:START_ROWS], Compiled(None, root).program, math.inf
    for _ in range(MOST_ADAPTATIONS if likelihood.expects_outliers else 0):
        residuals = rows.y - program.evaluate(rows.columns)
        likelihood, deviation = likelihood.adapted(residuals), robust_deviation(residuals)
        if not deviation < SETTLED_DEVIATION * before:
            break
        last_fit(program, rows, likelihood, max_steps)
        before = deviation
    return with_values(root, program.weights.tolist()), likelihood
