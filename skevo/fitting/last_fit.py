"""The last fit of the weights, by `scipy.optimize` on all rows, and their covariance.

SciPy sees the rows only through the QR factors of the Jacobian, built block by block. Those give
the same steps as the full Jacobian, in memory that does not grow with the table.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import least_squares

from skevo.fitting.dataset import Dataset, root_mean_square
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import row_scales, total_loss
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Factorization, Program, factorize

BLOCK_ROWS = 512
SMOOTHING = 1e-3  # of a loss's kink, as a share of the median residual
LEAST_SMOOTHING = 1e-12  # as a share of the mean one, for a fit that is exact on most rows
TOLERANCE = 1e-10  # of the relative change in the loss
UNDETERMINED = 1e-11  # a weight whose column has less than this share of its own
# A loss that is steeper than a square can promise a larger fall than its own value.
NON_QUADRATIC_HEADROOM = 4.0


def jacobian_blocks(program: Program, X: Floats, adjoint: Floats) -> Iterator[tuple[slice, Floats]]:
    """Each block of rows, with `adjoint` times its derivatives by the weights, one weight a row."""
    for start in range(0, len(X), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        yield rows, program.differentiate(program.values(Columns.of(X[rows])), adjoint[rows])[1]


def _smoothing(likelihood: Likelihood, residuals: Floats) -> float:
    """A loss smooths by the mean residual, which gross outliers would make far too coarse."""
    if likelihood.is_quadratic or not residuals.any():
        return SMOOTHING
    sizes = np.abs(residuals)
    return max(SMOOTHING * np.median(sizes[:BLOCK_ROWS]) / sizes.mean(), LEAST_SMOOTHING)


def _factorize_all(program: Program, X: Floats, scale: Floats, residuals: Floats) -> Factorization:
    triangles, shares = [], []
    for rows, jacobian in jacobian_blocks(program, X, scale):
        block = factorize(jacobian, scale[rows] * residuals[rows])
        triangles.append(block.triangle * block.lengths)
        shares.append(block.explained)
    return factorize(np.vstack(triangles).T, np.concatenate(shares))


def _inverse(factors: Factorization, ignoring_undetermined: bool) -> Floats:
    """F such that F @ F.T inverts J.T @ J, over the weights that the data determine."""
    known = np.diag(factors.triangle) > UNDETERMINED
    inverse = np.zeros_like(factors.triangle)
    if known.any():
        block = np.ix_(known, known)
        inverse[block] = solve_triangular(factors.triangle[block], np.eye(known.sum()))
    inverse /= factors.lengths[:, None]
    return inverse if known.all() or ignoring_undetermined else np.full_like(inverse, np.inf)


class _LeastSquares:
    """A loss as a least-squares problem in k + 1 residuals, about the program's present weights."""

    def __init__(self, program: Program, data: Dataset, likelihood: Likelihood) -> None:
        self.program, self.data, self.likelihood = program, data, likelihood
        self.origin = program.weights.copy()
        self.factors = lru_cache(1)(self._factors)
        total, factors = self.factors(self.origin.tobytes())
        self.unit = math.sqrt(total)
        # In these coordinates a unit step changes the residuals by their own size.
        self.directions = _inverse(factors, ignoring_undetermined=True) * self.unit

    def _factors(self, weights: bytes) -> tuple[float, Factorization]:
        data = self.data
        self.program.weights[:] = np.frombuffer(weights)
        predictions = self.program.evaluate(data.columns)
        residuals = data.y - predictions
        scale = row_scales(data, self.likelihood, residuals, _smoothing(self.likelihood, residuals))
        total = total_loss(data, self.likelihood, predictions)
        return total, _factorize_all(self.program, data.X, scale, residuals)

    def weights(self, step: Floats) -> Floats:
        return self.origin + self.directions @ step

    def residuals(self, step: Floats) -> Floats:
        total, factors = self.factors(self.weights(step).tobytes())
        explained = factors.explained / self.unit
        headroom = 0.0 if self.likelihood.is_quadratic else NON_QUADRATIC_HEADROOM
        rest = total / self.unit**2 + headroom - explained @ explained
        return np.r_[-explained, np.sqrt(np.maximum(rest, 0))]

    def jacobian(self, step: Floats) -> Floats:
        factors = self.factors(self.weights(step).tobytes())[1]
        slopes = (factors.triangle * factors.lengths) @ self.directions / self.unit
        if not np.isfinite(slopes).all():  # At the edge of float64's range; no slope ends the fit.
            slopes = np.zeros_like(slopes)
        return np.vstack([slopes, np.zeros(len(step))])


def last_fit(program: Program, data: Dataset, likelihood: Likelihood, max_evaluations: int) -> None:
    """Improve the program's weights in place. The loss never rises."""
    if not len(program.roles):
        return
    problem, start = _LeastSquares(program, data, likelihood), np.zeros(len(program.roles))
    if 0 < problem.unit < math.inf and np.isfinite(problem.residuals(start)).all():
        result = least_squares(
            problem.residuals,
            start,
            problem.jacobian,
            ftol=TOLERANCE,
            gtol=TOLERANCE,
            max_nfev=max_evaluations,
        )
        program.weights[:] = problem.weights(result.x)
    else:
        program.weights[:] = problem.origin


def covariance_factor(program: Program, data: Dataset, likelihood: Likelihood) -> Floats:
    """F such that F @ F.T is the weights' covariance; infinite if the rows cannot tell.

    This is Huber's formula for M-estimators, which for squared error is `curve_fit`'s.
    """
    n, k = data.n_measurements, len(program.roles)
    if not k or (n <= k and not data.known_deviation):
        return np.full((k, k), np.inf)
    residuals = data.y - program.evaluate(data.columns)

    def slope(at: Floats) -> Floats:
        return at * likelihood.root_weights(data.y, at, _smoothing(likelihood, at)) ** 2

    if likelihood.is_quadratic:
        scale = row_scales(data, likelihood, residuals)
        spread = root_mean_square(scale * residuals)
    else:
        scale = data.root_weights
        spread = root_mean_square(scale * slope(residuals)) / _mean_curvature(slope, residuals)
    inverse = _inverse(
        _factorize_all(program, data.X, scale, residuals), ignoring_undetermined=False
    )
    deviation = data.known_deviation or spread * math.sqrt(len(data) / (n - k))
    return inverse * (deviation if np.isfinite(inverse).all() else 1)


def left_out_residuals(program: Program, data: Dataset, likelihood: Likelihood) -> Floats:
    """Each row's residual if it had been left out of the fit, to first order.

    NaN for a row that some weight fits all by itself, of which the others say nothing.
    """
    values = program.values(data.columns)
    residuals = data.y - values[-1]
    scale = row_scales(data, likelihood, residuals, 1.0)
    jacobian = factorize(program.differentiate(values, scale)[1], scale * residuals)
    freedom = 1 - jacobian.leverages / data.counts
    return np.where(freedom > UNDETERMINED, residuals / freedom, np.nan)


def _mean_curvature(slope: Callable[[Floats], Floats], residuals: Floats) -> float:
    # A kink has no curvature but on average, so difference over a kernel density's bandwidth.
    width = np.median(np.abs(residuals)) * len(residuals) ** -0.2
    curvature = np.mean(slope(residuals + width) - slope(residuals - width)) / (2 * width)
    return float(curvature) if curvature > 0 else math.inf
