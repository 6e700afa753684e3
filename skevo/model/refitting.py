"""Fitting the weights of a formula whose shape is given."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skevo.expression.compiling import assemble
from skevo.expression.io.text import to_short_text
from skevo.expression.vertex import (
    FormulaVertex,
    columns_of,
    weight_values,
    weights_of,
    with_values,
)
from skevo.fitting.bounds import Bounds, with_constants
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import has_converged
from skevo.fitting.levels.effects import no_effects, pairs_in
from skevo.fitting.levels.mixed_model import LAST_TOLERANCE, fit_mixed
from skevo.fitting.likelihoods import Likelihood, LossLike
from skevo.fitting.noise import Noise
from skevo.fitting.starts import best_start, narrowed, polished
from skevo.kernels.program import compile_kernels
from skevo.model.columns.encodings import check_levels, level_counts
from skevo.model.columns.figures import measured_on_table, with_best_fills, with_shown_digits
from skevo.model.columns.gaps import medians, whole_rows
from skevo.model.record import Record
from skevo.utils.checks import check_real
from skevo.utils.threads import reproducible_numerics

NamedBounds = Mapping[str, tuple[float | None, float | None]]


def refitted(
    record: Record,
    data: Dataset,
    loss: LossLike,
    n_steps: int,
    start: Mapping[str, float] | None = None,
    bounds: NamedBounds | None = None,
) -> Record:
    limits = _checked_bounds(bounds, record)
    base = _with_start(record, start, limits)
    check_levels(base, pairs_in(record.effects), record.encodings, record.feature_names)
    if limits and record.effects:
        raise ValueError("bounds cannot be kept in a formula that has weights by level.")
    rows = data[whole_rows(data.X, columns_of(base))]
    if not len(rows):
        raise ValueError("No row has a value in each of the formula's columns.")
    compile_kernels()
    noise = Noise.stated(loss, rows)
    with reproducible_numerics():
        base = best_start(base, rows, noise.likelihood, n_steps, bounds=limits)
        base, likelihood = narrowed(base, rows, noise.likelihood, n_steps, limits)
        base = polished(base, rows, likelihood, n_steps, limits)
        fitted = replace(record, base=base, expected_loss=None, probability=None)
        fitted = _measured(fitted, data, rows, likelihood, n_steps)
        if fitted.loss == math.inf:
            shown = to_short_text(record.base, record.feature_names, 6)
            where = " within the bounds" if limits else ""
            raise ValueError(f"No weights were found{where} that define {shown} on every row.")
        if fitted.effects:
            is_converged = bool(np.isfinite(np.asarray(fitted.covariance_factor)).all())
        else:
            is_converged = has_converged(assemble(_held(base, limits)), rows, likelihood)
    if not is_converged:
        warnings.warn(
            "The fit has not converged to one best set of weights; it ended at "
            f"{to_short_text(base, record.feature_names, 6)}. Raise iterfit, or give start or "
            "bounds. If a weight is extreme or the standard errors are infinite, drop a weight "
            "that the rows cannot determine, or count a column from a nearby origin: t - 2000.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return with_shown_digits(fitted, data, Noise(likelihood))


def _measured(
    record: Record, data: Dataset, whole: Dataset, likelihood: Likelihood, n_steps: int
) -> Record:
    """With its deviations fitted from the weights that suit all levels, and its gaps filled."""
    mixed = None
    if record.effects:
        effects = no_effects(pairs_in(record.effects), level_counts(record.encodings))
        mixed = fit_mixed(record.base, effects, whole, likelihood, n_steps, LAST_TOLERANCE)
        if mixed is None:
            return replace(record, loss=math.inf)
        record = replace(record, base=mixed.tree, effects=mixed.effects)
    record = with_best_fills(record, data, likelihood, medians(data, columns_of(record.base)))
    return measured_on_table(record, data, likelihood, Noise(likelihood), mixed, whole)


def _held(root: FormulaVertex, bounds: Bounds | None) -> FormulaVertex:
    """The tree in which the weights that are at a bound are constants."""
    weights = np.array(weight_values(root))
    held = np.flatnonzero(bounds.are_reached(weights)).tolist() if bounds else []
    return with_constants(root, {index: weights[index] for index in held})


def _by_index(given: Any, parameter: str, record: Record) -> list[tuple[int, str, Any]]:
    """Each entry's weight, how to call the entry in a message, and its value."""
    names = record.stems_of_weights
    if given is None:
        return []
    if not hasattr(given, "items"):
        raise TypeError(f"{parameter} must be a dict with keys among {names}, got {given!r}.")
    for name, _ in given.items():
        if name not in names:
            raise ValueError(f"{parameter} names {name!r}, but the weights are {names}.")
    return [(names.index(name), f"{parameter}[{name!r}]", value) for name, value in given.items()]


def _checked_bounds(bounds: NamedBounds | None, record: Record) -> Bounds | None:
    entries, n_weights = _by_index(bounds, "bounds", record), len(weights_of(record.base))
    limits = Bounds(np.full(n_weights, -math.inf), np.full(n_weights, math.inf))
    for index, label, pair in entries:
        if np.asarray(pair, object).shape != (2,):
            raise TypeError(f"{label} must be a pair (low, high), got {pair!r}.")
        for side, value in zip(limits, pair, strict=True):
            if value is not None and value != side[index]:
                check_real(value, label)
                side[index] = value
        if limits.low[index] >= limits.high[index]:
            raise ValueError(
                f"{label} must have low < high, got {pair!r}. To fix a weight, write its number "
                "in the formula."
            )
    return limits if entries else None


def _with_start(
    record: Record, start: Mapping[str, float] | None, bounds: Bounds | None
) -> FormulaVertex:
    weights = weight_values(record.base)
    for index, label, value in _by_index(start, "start", record):
        check_real(value, label)
        if bounds and not bounds.low[index] <= value <= bounds.high[index]:
            raise ValueError(f"{label} is {value}, which is outside its bounds.")
        weights[index] = float(value)
    return with_values(record.base, weights)
