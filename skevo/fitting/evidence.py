"""The marginal likelihood of a fitted shape, by Laplace's method.

For n measurements with a sum of squares Q, a Jacobian J and a noise level s,

    log Z = -n*log(s) - Q/(2*s**2) - log(det(F**2*I + D J'J D/s**2))/2,

where the diagonal D holds the range that each weight could have had: about its own size, or
enough to move the curve by its share of what the formula explains. So a weight pays for how finely
the rows tune it, whatever its units. An unknown s is integrated out too, under a prior that is flat
in log(s).
"""

import math
from typing import NamedTuple

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.kernels.program import Factorization

LEAST_FACTOR = 4.0  # F: an undetermined weight must still lie where it has no effect.
LACK_OF_FIT_RANGE = (
    6.0  # 3 factors of e in the points' scatter over the replicates', at odds of 1:2
)
UNEXPLAINED_NATS = 8.0  # for calling all of the difference between the points such scatter


class Residuals(NamedTuple):
    """Their sum of squares, in units of y's, and the share of it that lies between replicates."""

    squares: float
    scatter: float
    n_measurements: float
    n_points: int


def sensitivities(jacobian: Factorization, weights: Floats, squares: float) -> Floats:
    """The singular values of J D: how far the curve moves over the range of each combination."""
    share = math.sqrt(max(1 - squares, 0) / max(len(weights), 1))
    matrix = jacobian.triangle * np.hypot(weights * jacobian.lengths, share)
    if not math.isfinite(matrix.sum()):
        return np.full(len(weights), np.inf)
    return np.linalg.svd(matrix, compute_uv=False).astype(np.float64)


def log_evidence(
    residuals: Residuals, jacobian: Factorization, weights: Floats, variance: float | None = None
) -> float:
    """Up to a constant. `variance` is that of one measurement, if it is known."""
    tuning = sensitivities(jacobian, weights, residuals.squares)
    squares, scatter, n, n_points = residuals

    def given(variance: float, squares: float, n: float, tuning: Floats) -> float:
        factors = np.hypot(LEAST_FACTOR, tuning / math.sqrt(variance))
        return -(n * math.log(variance) + squares / variance) / 2 - float(np.log(factors).sum())

    def integrated(squares: float, n: float, tuning: Floats, least: float = 0.0) -> float:
        freedom = max(n - len(tuning), 1)
        width = math.sqrt(math.pi / freedom)
        return given(max(squares / freedom, least), squares, n, tuning) + math.log(width)

    if variance:
        return given(variance, squares, n, tuning)
    pooled = integrated(squares, n, tuning)
    if not scatter > 0:
        return pooled
    # The means of replicates may scatter more than the replicates themselves explain.
    within, n_repeats = squares * scatter, n - n_points
    apart = integrated(within, n_repeats, tuning[:0]) - math.log(LACK_OF_FIT_RANGE)
    apart += integrated(squares - within, n_points, tuning, least=within / n_repeats)
    apart -= UNEXPLAINED_NATS * (squares - within) / max(1 - within, squares - within, 1e-300)
    return float(np.logaddexp(pooled, apart)) - math.log(2)
