"""Gaps: a formula is fitted to the rows that have its columns, and then each gap gets a value."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.reweighting import total_loss
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns, Program

SHARES = np.linspace(0.05, 0.95, 19)  # the quantiles that may stand in for a gap
USUAL = np.array([0.5, 0.16, 0.84])  # the median, and a normal deviation to either side
QUANTILE_ROWS = 4096
LEAST_GAPS = 5  # Fewer say little about their typical value, and get the median.


class Fill(NamedTuple):
    """What stands in for a column's gaps, how many training rows had one, and its usual range."""

    value: float
    n_rows: int
    low: float
    high: float


Fills = Mapping[int, Fill]


def whole_rows(X: Floats, columns: Collection[int]) -> NDArray[np.bool_]:
    return np.logical_not(np.isnan(X[:, sorted(columns)]).any(axis=1))


def medians(data: Dataset, columns: Collection[int]) -> dict[int, Fill]:
    """A column that is all gaps gets 0."""
    fills = {}
    for column in sorted(columns):
        values = data.X[:, column]
        is_present = ~np.isnan(values)
        middle, low, high = _quantiles(values, data, USUAL) if is_present.any() else [0.0] * 3
        fills[column] = Fill(middle, round(data.counts[~is_present].sum()), low, high)
    return fills


def filled(X: Floats, fills: Fills) -> Floats:
    """X itself if it has no gaps."""
    if not (fills and np.isnan(X.min(initial=0))):
        return X
    X = X.copy()
    for column, fill in fills.items():
        X[np.isnan(X[:, column]), column] = fill.value
    return X


def without_gaps(data: Dataset) -> Dataset:
    """With medians in them; `data` itself if it has none."""
    columns = np.flatnonzero(np.isnan(data.X.min(axis=0))).tolist()
    return replace(data, X=filled(data.X, medians(data, columns))) if columns else data


def spread_by_gaps(evaluate: Callable[[Floats], Floats], X: Floats, fills: Fills) -> Floats:
    """How far each row's value could be off for its gaps, were those in their usual ranges."""
    spreads = np.zeros(len(X))
    for column, fill in fills.items():
        if len(rows := np.flatnonzero(np.isnan(X[:, column]))):
            own, ends = X[rows], []
            for value in (fill.low, fill.high):
                own[:, column] = value
                ends.append(evaluate(own))
            spreads[rows] = np.hypot(spreads[rows], np.nan_to_num(ends[1] - ends[0]) / 2)
    return spreads


def best_fills(program: Program, data: Dataset, likelihood: Likelihood, start: Fills) -> Fills:
    """Column by column, the value within its range that predicts the rows with a gap best."""
    fills = dict(start)
    for column, fill in start.items():
        is_missing = np.isnan(data.X[:, column])
        if is_missing.sum() < LEAST_GAPS or is_missing.all():
            continue
        rows, values = data[is_missing], [fill.value, *_quantiles(data.X[:, column], data, SHARES)]
        X, losses = filled(rows.X, fills), []
        for value in values:
            X[:, column] = value
            losses.append(total_loss(rows, likelihood, program.evaluate(Columns.of(X))))
        fills[column] = fill._replace(value=values[np.argmin(losses)])
    return fills


def _quantiles(values: Floats, data: Dataset, shares: Floats) -> list[float]:
    rows = np.flatnonzero(~np.isnan(values))[:QUANTILE_ROWS]
    return np.quantile(
        values[rows], shares, weights=data.weights[rows], method="inverted_cdf"
    ).tolist()
