"""Fitting weights under any loss, and finding a start for those that have none."""

import math

import numpy as np

from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import Loss, robust_deviation
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program

N_STARTS = 48
START_ROWS = 512
TOLERANCE = 1e-6
SMOOTHING = 0.1  # of a loss's kink, as a share of the mean residual; less converges more slowly
REWEIGHTINGS = 6
MOST_ADAPTATIONS = 20
SETTLED_DEVIATION = 0.9  # of the one before
ROUNDING = 1e-12  # Relative errors below this do not tell one fit from another.


def reweighted_fit(
    program: Program,
    columns: Columns,
    y: Floats,
    loss: Loss,
    root_weights: Floats,
    scale: Floats,
    n_rounds: int,
    max_steps: int,
    tolerance: float,
) -> tuple[float, int]:
    """Alternate least squares, first with row scales `scale`, with new scales from the loss.

    Returns the weighted sum of the loss, infinite if it is undefined, and the passes made.
    """
    total, passes = math.inf, 0
    for remaining in reversed(range(n_rounds)):
        squares, n_passes = program.fit(columns, y, scale, max_steps, tolerance)
        passes += n_passes + 1
        if squares == math.inf:
            break
        predictions = program.evaluate(columns)
        if remaining:
            scale = root_weights * loss.root_weights(y, y - predictions, SMOOTHING)
        else:
            total = float((root_weights * root_weights) @ loss.excess(y, predictions))
    return (total if total < math.inf else math.inf), passes


def best_start(program: Program, table: Dataset, loss: Loss, max_steps: int) -> Loss:
    """Set the weights to the best of several short fits; return the loss, adapted to that fit."""
    rows = table[:START_ROWS]
    y, root_weights = rows.y, np.sqrt(rows.weights)
    y_size = root_mean_square(y) or 1.0
    scale = root_weights * loss.root_weights(y, np.full(len(y), y_size), 1.0)
    scale /= root_mean_square(scale * y) or 1.0
    n_rounds = 1 if loss.is_quadratic else REWEIGHTINGS
    rounding = float(np.sum(rows.weights * loss.excess(y, y * (1 + ROUNDING))))
    best, best_weights = math.inf, program.weights.copy()
    for start in (best_weights, *_random_starts(len(best_weights), y_size, rows.X)):
        program.weights[:] = start
        total, _ = reweighted_fit(
            program, rows.columns, y, loss, root_weights, scale, n_rounds, max_steps, TOLERANCE
        )
        if total + rounding < best * (1 - 1e-4):  # Of equal fits, the given start's is kept.
            best, best_weights = total, program.weights.copy()
    program.weights[:] = best_weights
    return _narrowed(program, rows, loss, max_steps) if loss.expects_outliers else loss


def _narrowed(program: Program, rows: Dataset, loss: Loss, max_steps: int) -> Loss:
    """Adapt a robust loss and refit in turn: the narrower it is, the less outliers bend the fit."""
    before = math.inf
    for _ in range(MOST_ADAPTATIONS):
        residuals = rows.y - program.evaluate(rows.columns)
        loss, deviation = loss.adapted(residuals), robust_deviation(residuals)
        if not deviation < SETTLED_DEVIATION * before:
            break
        last_fit(program, rows, loss, max_steps)
        before = deviation
    return loss


def _random_starts(n_weights: int, y_size: float, X: Floats) -> Floats:
    """Each gives every weight about the size of 1, of y or of a column, or a ratio of those."""
    rng, shape = np.random.default_rng(0), (N_STARTS, n_weights)
    sizes = np.array([y_size, *(root_mean_square(column) or 1.0 for column in X.T)])
    sizes = np.r_[np.ones(len(sizes)), sizes, 1 / sizes, y_size / sizes]
    starts = sizes[rng.integers(len(sizes), size=shape)] * np.exp(rng.normal(size=shape))
    starts[N_STARTS // 2 :] *= rng.choice([-1, 1], (N_STARTS // 2, n_weights))
    return starts
