"""Iteratively reweighted least squares, by which every likelihood is fitted."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Family
from skevo.fitting.likelihoods import Likelihood
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Program

SMOOTHING = 0.1  # of a loss's kink, as a share of the mean residual; less converges more slowly
STEPS_PER_REWEIGHTING = 4
STEPS_PER_SCORING = 2
MOST_HALVINGS = 6  # of a step that raises the deviance


def row_scales(
    data: Dataset, likelihood: Likelihood, residuals: Floats, smoothing: float = SMOOTHING
) -> Floats:
    """The factors with which least squares has the likelihood's gradient at these residuals."""
    if not likelihood.is_quadratic:  # Rows that joined a sample for their size must not widen it.
        sizes = np.abs(residuals)
        smoothing *= data.mean(sizes) / (sizes.mean() or 1.0)
    return data.root_weights * likelihood.root_weights(data.y, residuals, smoothing)


def working_rows(
    data: Dataset, likelihood: Likelihood, values: Floats, smoothing: float = SMOOTHING
) -> tuple[Floats, Floats]:
    """The row factors and the residuals of one least-squares step from a formula's `values`."""
    if isinstance(likelihood, Family):
        factors, residuals = likelihood.working(data.y, _shifted(data, values))
        return data.root_weights * factors, residuals
    residuals = data.y - values
    return row_scales(data, likelihood, residuals, smoothing), residuals


def with_offset(data: Dataset, likelihood: Likelihood, offset: Floats) -> Dataset:
    """The rows as a formula must fit them, if `offset` is then added to its values."""
    if isinstance(likelihood, Family):
        return replace(data, offsets=_shifted(data, offset))
    return replace(data, y=data.y - offset)


def predictions_of(data: Dataset, likelihood: Likelihood, values: Floats) -> Floats:
    """What a formula's values on the rows predict for y."""
    return likelihood.mean(_shifted(data, values)) if isinstance(likelihood, Family) else values


def row_losses(data: Dataset, likelihood: Likelihood, values: Floats) -> Floats:
    """Each row's loss, as users see it."""
    if isinstance(likelihood, Family):
        return likelihood.loss(data.y, _shifted(data, values))
    return likelihood.per_row(data.y, values)


def total_loss(data: Dataset, likelihood: Likelihood, values: Floats) -> float:
    """The weighted sum that a fit lowers; infinite where it is undefined."""
    total = float((data.root_weights**2 * likelihood.excess(data.y, _shifted(data, values))).sum())
    return total if total < math.inf else math.inf


def rounding_loss(data: Dataset, likelihood: Likelihood, share: float) -> float:
    """The `total_loss` of predictions that are off by this share of y."""
    losses = likelihood.per_row if isinstance(likelihood, Family) else likelihood.excess
    total = float((data.root_weights**2 * losses(data.y, data.y * (1 + share))).sum())
    return total if total < math.inf else math.inf


def mean_deviance(data: Dataset, total: float) -> float:
    """A family's `total_loss`, for each measurement."""
    return total * data.precision / data.n_measurements


def perfect_values(data: Dataset, likelihood: Likelihood) -> Floats:
    """The values that predict y, or nearly so where those would be infinite."""
    if not isinstance(likelihood, Family):
        return data.y
    values = likelihood.link(likelihood.first_means(data.y, data.mean(data.y)))
    return values if data.offsets is None else values - data.offsets


def _shifted(data: Dataset, values: Floats) -> Floats:
    return values if data.offsets is None else values + data.offsets


class FirstStep(NamedTuple):
    """The least-squares problem that starts a formula whose `total_loss` is above `limit`."""

    scale: Floats
    target: Floats
    limit: float

    @classmethod
    def of(cls, data: Dataset, family: Family) -> "FirstStep":
        """For any formula that does worse than a constant."""
        values = perfect_values(data, family)
        scale, residuals = working_rows(data, family, values)
        constant = np.full(len(data), family.best_constant(data))
        return cls(scale, values + residuals, total_loss(data, family, constant))


def fisher_scoring(
    program: Program,
    data: Dataset,
    family: Family,
    first: FirstStep,
    max_steps: int,
    tolerance: float,
) -> tuple[float, int]:
    """`reweighted_fit` for a family, whose target changes along with its row factors."""
    values = program.evaluate(data.columns)
    total, passes = total_loss(data, family, values), 1
    is_started = total <= first.limit * (1 + tolerance)
    for _ in range(max(2, max_steps // STEPS_PER_SCORING) if len(program.roles) else 0):
        scale, target, _ = first
        if is_started:
            scale, residuals = working_rows(data, family, values)
            target = values + residuals
        before, weights = total, program.weights.copy()
        n_steps = min(max_steps, STEPS_PER_SCORING)
        squares, n_passes = program.fit(data.columns, target, scale, n_steps, tolerance)
        passes += n_passes
        for _ in range(MOST_HALVINGS if squares < math.inf else 0):
            trial, passes = program.evaluate(data.columns), passes + 1
            if (loss := total_loss(data, family, trial)) < before:
                values, total = trial, loss
            if loss <= before * (1 + tolerance):
                break
            program.weights[:] = (program.weights + weights) / 2
        if total == before:
            program.weights[:] = weights
        if total == math.inf or (is_started and before - total <= tolerance * total):
            break
        is_started = True
    return total, passes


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
    if isinstance(likelihood, Family):
        first = FirstStep.of(data, likelihood)
        return fisher_scoring(program, data, likelihood, first, max_steps, tolerance)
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
