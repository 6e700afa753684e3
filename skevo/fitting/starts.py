"""Fitting weights under any loss, and finding a start for those that have none."""

import math

import numpy as np

from skevo.fitting.loss import Loss
from skevo.fitting.table import Table, root_mean_square
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program

N_STARTS = 48
START_ROWS = 512
TOLERANCE = 1e-6
SMOOTHING = 0.1  # of a loss's kink, as a share of the mean residual; less converges more slowly
REWEIGHTINGS = 6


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


def best_start(program: Program, table: Table, loss: Loss, max_steps: int) -> Loss:
    """Set the weights to the best of several short fits; return the loss, adapted to that fit.

    Each further start gives every weight the size of 1, of y or of a column, or an inverse.
    """
    rows, rng = table[:START_ROWS], np.random.default_rng(0)
    y, root_weights = rows.y, np.sqrt(rows.weights)
    sizes = np.array([root_mean_square(column) or 1.0 for column in (y, *rows.X.T)])
    sizes = np.r_[np.ones(len(sizes)), sizes, 1 / sizes, sizes[0] / sizes]
    k = len(program.roles)
    starts = rng.choice(sizes, (N_STARTS, k)) * np.exp(rng.normal(size=(N_STARTS, k)))
    starts[N_STARTS // 2 :] *= rng.choice([-1, 1], (N_STARTS // 2, k))

    scale = root_weights * loss.root_weights(y, np.full(len(y), sizes[len(sizes) // 4]), 1.0)
    scale /= root_mean_square(scale * y) or 1.0
    n_rounds = 1 if loss.is_quadratic else REWEIGHTINGS
    best, best_weights = math.inf, program.weights.copy()
    for start in (best_weights, *starts):
        program.weights[:] = start
        total, _ = reweighted_fit(
            program, rows.columns, y, loss, root_weights, scale, n_rounds, max_steps, TOLERANCE
        )
        if total < best * (1 - 1e-4):  # Of equal fits, keep the one nearest to what was given.
            best, best_weights = total, program.weights.copy()
    program.weights[:] = best_weights
    return loss.adapted(y - program.evaluate(rows.columns))
