"""Iteratively reweighted least squares, by which every likelihood is fitted."""

import math
from dataclasses import replace

import numpy as np

from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

SMOOTHING = 0.1  # of a loss's kink, as a share of the mean residual; less converges more slowly
STEPS_PER_REWEIGHTING = 4


def row_scales(
    data: Dataset, likelihood: Likelihood, residuals: Floats, smoothing: float = SMOOTHING
) -> Floats:
    """The factors with which least squares has the likelihood's gradient at these residuals."""
    if not likelihood.is_quadratic:  # Rows that joined a sample for their size must not widen it.
        sizes = np.abs(residuals)
        smoothing *= data.mean(sizes) / (sizes.mean() or 1.0)
    return data.root_weights * likelihood.root_weights(data.y, residuals, smoothing)


def working_rows(data: Dataset, likelihood: Likelihood, values: Floats) -> tuple[Floats, Floats]:
    """The row factors and the residuals of one least-squares step from a formula's `values`."""
    residuals = data.y - values
    return row_scales(data, likelihood, residuals), residuals


def with_offset(data: Dataset, likelihood: Likelihood, offset: Floats) -> Dataset:
    """The rows as a formula must fit them, if `offset` is then added to its values."""
    return replace(data, y=data.y - offset)


def total_loss(data: Dataset, likelihood: Likelihood, predictions: Floats) -> float:
    """The weighted sum that a fit lowers; infinite where it is undefined."""
    total = float((data.root_weights**2 * likelihood.excess(data.y, predictions)).sum())
    return total if total < math.inf else math.inf


def reweighted_fit(
    program: Program,
    data: Dataset,
    likelihood: Likelihood,
    scale: Floats,
    max_steps: int,
    tolerance: float,
) -> tuple[float, int]:
    """Fit with row factors `scale`, and again with the likelihood's as long as those change.

    Returns `total_loss`, and the passes made over the rows.
    """
    n_rounds, passes, total = 1, 0, math.inf
    if not likelihood.is_quadratic:
        n_rounds, max_steps = max(2, max_steps // 2), min(max_steps, STEPS_PER_REWEIGHTING)
    for remaining in reversed(range(n_rounds)):
        squares, n_passes = program.fit(data.columns, data.y, scale, max_steps, tolerance)
        passes += n_passes + 1
        if squares == math.inf:
            return math.inf, passes
        predictions = program.evaluate(data.columns)
        before, total = total, total_loss(data, likelihood, predictions)
        if not remaining or abs(before - total) < tolerance * total:
            break
        scale = row_scales(data, likelihood, data.y - predictions)
    return total, passes
