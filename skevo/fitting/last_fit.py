"""The last fit of the weights, by `scipy.optimize` on all rows, and whether it converged.

SciPy sees the rows only through the QR factors of the Jacobian, built block by block. Those give
the same steps as the full Jacobian, in memory that does not grow with the table.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import least_squares

from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import rounding_loss, total_loss, working_rows
from skevo.kernels import instructions as op
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Factorization, Program, factorize

BLOCK_ROWS = 512
SMOOTHING = 1e-3  # of a loss's kink, as a share of the median residual
LEAST_SMOOTHING = 1e-12  # as a share of the mean one, for a fit that is exact on most rows
TOLERANCE = 1e-10  # of the relative change in the loss
CONVERGED = 1e-6  # the share of the loss that further steps may still gain
AT_A_KINK = 1e-4  # the same where they gain slowly
TRIAL_EVALUATIONS = 20
ROUNDING = 1e-15  # of a weight
EXACT = 1e-12  # of y
UNDETERMINED = 1e-11  # a weight whose column has less than this share of its own
# A loss that is steeper than a square can promise a larger fall than its own value.
NON_QUADRATIC_HEADROOM = 4.0


def jacobian_blocks(program: Program, X: Floats, adjoint: Floats) -> Iterator[tuple[slice, Floats]]:
    """Each block of rows, with `adjoint` times its derivatives by the weights, one weight a row."""
    for start in range(0, len(X), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        yield rows, program.differentiate(program.values(Columns.of(X[rows])), adjoint[rows])[1]


def kink_smoothing(likelihood: Likelihood, residuals: Floats) -> float:
    """A loss smooths by the mean residual, which gross outliers would make far too coarse."""
    if likelihood.is_quadratic or not residuals.any():
        return SMOOTHING
    sizes = np.abs(residuals)
    return max(SMOOTHING * np.median(sizes[:BLOCK_ROWS]) / sizes.mean(), LEAST_SMOOTHING)


def factorize_all(program: Program, X: Floats, scale: Floats, residuals: Floats) -> Factorization:
    triangles, shares = [], []
    for rows, jacobian in jacobian_blocks(program, X, scale):
        block = factorize(jacobian, scale[rows] * residuals[rows])
        triangles.append(block.triangle * block.lengths)
        shares.append(block.explained)
    return factorize(np.vstack(triangles).T, np.concatenate(shares))


def inverse_factor(factors: Factorization, ignoring_undetermined: bool = False) -> Floats:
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
        is_amplitude = program.roles & (op.AMPLITUDE | op.LINEAR) == op.AMPLITUDE
        self.by_factors = is_amplitude & (self.origin != 0)
        self.factors = lru_cache(1)(self._factors)
        total, factors = self.factors(self.origin.tobytes())
        self.unit = math.sqrt(total)
        # In these coordinates a unit step changes the residuals by their own size.
        self.directions = inverse_factor(factors, ignoring_undetermined=True) * self.unit

    def _factors(self, weights: bytes) -> tuple[float, Factorization]:
        data = self.data
        self.program.weights[:] = np.frombuffer(weights)
        predictions = self.program.evaluate(data.columns)
        smoothing = kink_smoothing(self.likelihood, data.y - predictions)
        scale, residuals = working_rows(data, self.likelihood, predictions, smoothing)
        total = total_loss(data, self.likelihood, predictions)
        return total, factorize_all(self.program, data.X, scale, residuals)

    def weights(self, step: Floats) -> Floats:
        return np.where(
            self.by_factors, self.origin * self._growths(step), self.origin + self.directions @ step
        )

    def _growths(self, step: Floats) -> Floats:
        """Of the weights that move by factors; 1 for the others."""
        logarithms = np.zeros(len(step))
        np.divide(self.directions @ step, self.origin, logarithms, where=self.by_factors)
        return np.exp(logarithms)

    def residuals(self, step: Floats) -> Floats:
        total, factors = self.factors(self.weights(step).tobytes())
        explained = factors.explained / self.unit
        headroom = 0.0 if self.likelihood.is_quadratic else NON_QUADRATIC_HEADROOM
        rest = total / self.unit**2 + headroom - explained @ explained
        return np.r_[-explained, np.sqrt(np.maximum(rest, 0))]

    def jacobian(self, step: Floats) -> Floats:
        factors = self.factors(self.weights(step).tobytes())[1]
        lengths = factors.lengths * self._growths(step)
        slopes = (factors.triangle * lengths) @ self.directions / self.unit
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


def has_converged(program: Program, data: Dataset, likelihood: Likelihood) -> bool:
    """Whether the weights are at a minimum, and one that the rows determine unless it is exact."""
    if not len(program.roles):
        return True
    trial = replace(program, numbers=program.numbers.copy())
    total, factors = _LeastSquares(trial, data, likelihood).factors(program.weights.tobytes())
    rounding = np.sum((ROUNDING * factors.lengths * program.weights) ** 2)
    if not np.isfinite(inverse_factor(factors)).all():
        return total <= rounding_loss(data, likelihood, EXACT)
    if factors.explained @ factors.explained <= CONVERGED * total + rounding:
        return True  # A Gauss-Newton step promises nothing.
    if likelihood.is_quadratic and not np.isin(program.code[:, 0], (op.ABS, op.WHERE)).any():
        return False
    # At a kink of the loss or the formula the slope need not vanish, so try whether a step helps.
    last_fit(trial, data, likelihood, TRIAL_EVALUATIONS)
    return total_loss(data, likelihood, trial.evaluate(data.columns)) >= total * (1 - AT_A_KINK)


def left_out_residuals(program: Program, data: Dataset, likelihood: Likelihood) -> Floats:
    """Each row's working residual if it had been left out of the fit, to first order.

    NaN for a row that some weight fits all by itself, of which the others say nothing.
    """
    values = program.values(data.columns)
    scale, residuals = working_rows(data, likelihood, values[-1], 1.0)
    jacobian = factorize(program.differentiate(values, scale)[1], scale * residuals)
    freedom = 1 - jacobian.leverages / data.counts
    return np.where(freedom > UNDETERMINED, residuals / freedom, np.nan)
