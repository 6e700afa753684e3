"""How many digits of each weight a reader needs, for the printed formula to be the fitted one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.readable import ALL_DIGITS, significant
from skevo.expression.vertex import FormulaVertex, columns_of, weight_values
from skevo.fitting.covariance import pearson_dispersion
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Family
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.fitting.reweighting import working_rows
from skevo.kernels.instructions import Floats
from skevo.model.record import Record

LEAST_DIGITS = 3  # With fewer, a weight would pass for an exact number.
CHECKED_ROWS = 2000  # beside each column's extremes

# How far rounding may move the curve. The last two count where there is no noise.
SHARE_OF_ERROR = 0.1  # of the standard error of the rows' mean
SHARE_OF_SPREAD = 1e-6  # of the predictions' median deviation
SHARE_OF_VALUE = 1e-12


def with_digits(record: Record, data: Dataset, noise: Noise) -> Record:
    """The record with the fewest digits that keep its fit to `data`."""
    digits = [ALL_DIGITS] * len(weight_values(record.base))
    with np.errstate(all="ignore"):
        rows = noise.applied(_checked_rows(record.base, data))
        keeps_fit = _rounding_test(record.base, rows, noise.likelihood)
        # All together first, or one weight could use up the leeway of the rest.
        for group in (range(len(digits)), *([i] for i in range(len(digits)))):
            for count in range(LEAST_DIGITS, max((digits[i] for i in group), default=0)):
                fewer = [count if i in group else each for i, each in enumerate(digits)]
                if keeps_fit(fewer):
                    digits = fewer
                    break
    return replace(record, digits=tuple(digits))


def _checked_rows(root: FormulaVertex, data: Dataset) -> Dataset:
    """A sample would miss the edges of a formula's domain, and a flag that few rows have."""
    if len(data) <= CHECKED_ROWS:
        return data
    extremes = [find(data.X[:, i]) for i in columns_of(root) for find in (np.argmin, np.argmax)]
    return data[np.unique([*range(CHECKED_ROWS), *extremes])]


def _noise_sizes(rows: Dataset, likelihood: Likelihood, fitted: Floats) -> Floats:
    if isinstance(likelihood, Family):
        variance = (
            pearson_dispersion(rows, likelihood, fitted, 0) * np.mean(rows.counts) / rows.precision
        )
        return math.sqrt(variance) / working_rows(rows, likelihood, fitted)[0]
    # Medians, since outliers and rows that are decades above the rest must not widen the leeway.
    return np.median(np.abs(rows.y - fitted) * rows.root_weights) / rows.root_weights


def _rounding_test(
    root: FormulaVertex, rows: Dataset, likelihood: Likelihood
) -> Callable[[Sequence[int]], bool]:
    program, weights = assemble(root), weight_values(root)
    fitted = program.evaluate(rows.columns)
    is_defined = ~np.isnan(fitted)
    if not is_defined.any():
        return lambda _: False
    rows, fitted = rows[is_defined], fitted[is_defined]
    leeway = (
        SHARE_OF_ERROR * _noise_sizes(rows, likelihood, fitted) / math.sqrt(rows.n_measurements)
        + SHARE_OF_SPREAD * np.median(np.abs(fitted - np.median(fitted)))
        + SHARE_OF_VALUE * np.abs(fitted)
    )

    def keeps_fit(digits: Sequence[int]) -> bool:
        program.weights[:] = [*map(significant, weights, digits)]
        shifts = program.evaluate(rows.columns) - fitted
        return bool(np.mean(np.where(shifts == 0, 0, shifts / leeway) ** 2) <= 1)

    return keeps_fit
