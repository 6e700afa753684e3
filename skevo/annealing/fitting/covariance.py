"""The covariance of least-squares parameters, as `scipy.optimize.curve_fit` estimates it."""

from collections.abc import Callable

import numpy as np

from skevo.annealing.fitting.rows import WeightedRows
from skevo.annealing.problem.variables import Array

EPS = np.finfo(float).eps
# Each free parameter costs one call to size its step, and two for a central difference.
CALLS_PER_PARAMETER = 3
# Columns of the Jacobian that agree to this are the same, given the error of differences.
DEPENDENT = 1e-10


def covariance(jacobian: Array, rows: WeightedRows, mean_square: float, free: np.ndarray) -> Array:
    """From the free parameters' Jacobian. Infinite for those that the data do not determine."""
    weighted = jacobian * np.sqrt(rows.value_weights)[:, None]
    spare = len(weighted) - len(free.nonzero()[0])
    estimate = np.full((weighted.shape[1],) * 2, np.inf)
    if spare > 0 and weighted.size and np.isfinite(weighted).all():
        units = abs(weighted).max(axis=0)
        units[units == 0] = 1
        _, sizes, turn = np.linalg.svd(weighted / units, full_matrices=False)
        kept = sizes > DEPENDENT * sizes[0]
        root = turn[kept] / sizes[kept, None] * (np.sqrt(mean_square / spare) / units)
        known = abs(turn[~kept]).max(axis=0, initial=0) < np.sqrt(DEPENDENT)
        estimate = np.where(np.outer(known, known), root.T @ root, np.inf)
    full = np.zeros((len(free),) * 2)
    full[np.ix_(free, free)] = estimate
    return full


def line_jacobian(rows: WeightedRows) -> Array:
    columns = np.column_stack([rows.X, np.ones(len(rows.X))])
    by_target = np.einsum("ts,rc->rtsc", np.eye(rows.n_outputs), columns)
    return by_target.reshape(rows.y.size, -1)


def model_jacobian(
    predict: Callable[[Array], Array], params: Array, low: Array, high: Array
) -> Array:
    """Central differences within the bounds, in 1 + CALLS_PER_PARAMETER calls a free parameter.

    A parameter's size says little about its step: a peak at 1.7e9 seconds may be ten wide. So a
    first, tiny step shows how far it must move for the predictions to change by the right amount.
    """
    fitted = predict(params).ravel()
    size = abs(fitted).max()
    spread = np.ptp(fitted) or size
    # Rounding and curvature spoil a central difference equally at this change.
    wanted = spread * np.cbrt(EPS * size / spread) if spread else 0.0

    def moved(index: int, step: float) -> tuple[float, Array]:
        trial = params.copy()
        trial[index] = np.clip(params[index] + step, low[index], high[index])
        predictions = predict(trial).ravel()
        # Beside an undefined region, the difference becomes one-sided.
        is_defined = np.isfinite(predictions).all()
        return (trial[index], predictions) if is_defined else (params[index], fitted)

    columns = np.empty((len(fitted), 0))
    for index in np.flatnonzero(low < high).tolist():
        value, reach = params[index], min(high[index] - low[index], max(abs(params[index]), 1))
        inwards = 1 if high[index] - value > value - low[index] else -1
        position, probe = moved(index, inwards * 1e-10 * (abs(value) or reach))
        change = abs(probe - fitted).max()
        step = abs(position - value) * wanted / change if change and wanted else np.inf
        step = max(min(step, np.cbrt(EPS) * reach), np.spacing(abs(value)))
        (ahead, above), (behind, below) = moved(index, step), moved(index, -step)
        columns = np.column_stack([columns, (above - below) / (ahead - behind)])
    return columns
