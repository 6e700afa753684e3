"""A fit along one column, with the others held: the numbers that `FormulaFitDisplay` draws."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_scalar

from skevo.expression.readable import significant
from skevo.expression.vertex import columns_of
from skevo.fitting.levels.effects import NO_LEVEL
from skevo.kernels.instructions import Floats
from skevo.model.columns.encodings import levels_in
from skevo.model.inputs import checked_pair
from skevo.model.scatter import Scatter
from skevo.model.tree import FormulaTree
from skevo.plotting import canvas
from skevo.utils.checks import check_choice, checked_sigma

GRID_POINTS = 800
MOST_LEVELS = 40  # that get a curve
HELD_DIGITS = 4
LEAST_PROBABILITY = 0.05  # of a rival that is drawn
LEAST_LOGARITHMIC_RATIO = 30  # of the largest value to the smallest


@dataclass(frozen=True)
class Rows:
    """The measurements that are drawn, out of `n_given`, as they would be at the held values."""

    x: Floats
    y: Floats
    residuals: Floats
    sigma: Floats | None
    n_given: int


@dataclass(frozen=True)
class Group:
    """One level's curve with its standard deviations, and which of the drawn rows are its own."""

    label: str
    curve: Floats
    deviations: Floats
    rows: NDArray[np.bool_]


@dataclass(frozen=True)
class Section:
    """Curves have a value at each point of `grid`, which is NaN where they are undefined."""

    formula: FormulaTree
    feature_name: str
    target_name: str
    held: dict[str, float]  # the other columns that some curve depends on, rounded for a label
    rows: Rows
    xscale: str
    grid: Floats
    curve: Floats
    deviations: Floats
    coverage: float
    interval: tuple[Floats, Floats]
    rivals: list[tuple[FormulaTree, Floats]]
    groups: list[Group]  # if the formula varies by level; `curve` is then a new level's
    noise: Floats

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        *,
        feature: str | int | None,
        sigma: ArrayLike | None,
        coverage: float,
        xscale: str,
        max_rivals: int,
        max_points: int,
    ) -> "Section":
        if is_classifier(estimator):
            estimator, y = estimator._as_regressor(y)
        rivals, formula = canvas.fitted_attribute(estimator, "rivals_"), estimator.formula_
        check_choice(xscale, "xscale", ("auto", "linear", "log"))
        check_scalar(max_rivals, "max_rivals", Integral, min_val=0)
        check_scalar(max_points, "max_points", Integral, min_val=1)
        names, target_name = formula.feature_names, getattr(y, "name", None)
        encodings = formula.record.encodings
        inputs, target = checked_pair(X, y, names, encodings)
        errors = None if sigma is None else checked_sigma(sigma, len(target))
        column, n_given = _position(feature, formula), len(target)
        typical = _typical(inputs, formula)
        grouping = min((each.column for each in formula.record.effects), default=None)

        def held_at(x: Floats, levels: Floats | int = NO_LEVEL) -> Floats:
            rows = np.where(np.arange(len(names)) == column, x[:, None], typical)
            if grouping is not None:
                rows[:, grouping] = levels
            return rows

        def curve_at(rows: Floats) -> tuple[Floats, Floats]:
            values = formula.evaluate(rows)
            return values, rivals.deviations(rows, formula, values)

        present = np.flatnonzero(~np.isnan(inputs[:, column]))
        if not len(present):
            raise ValueError(f"Column {names[column]!r} of X holds only missing values.")
        xscale = _scale(inputs[present, column], xscale)
        grid = _grid(inputs[present, column], xscale)
        points = held_at(grid)
        predictions, deviations = curve_at(points)
        scatter = estimator.summary().scatter
        interval = scatter.interval(predictions, deviations, coverage, sigma=None)
        probable = [
            each
            for each in rivals
            if each != formula and (each.probability or 0) >= LEAST_PROBABILITY
        ][: max_rivals if grouping is None else 0]

        kept = present[_thinned(len(present), max_points)]
        x, measured = inputs[kept, column], target[kept]
        codes, groups = np.full(len(kept), float(NO_LEVEL)), []
        if grouping is not None:
            codes, labels = inputs[kept, grouping], levels_in(encodings)[grouping].labels
            for code in np.unique(codes[codes != NO_LEVEL]).astype(int)[:MOST_LEVELS]:
                groups.append(
                    Group(str(labels[code]), *curve_at(held_at(grid, code)), codes == code)
                )
        own, moved = formula.evaluate(inputs[kept]), formula.evaluate(held_at(x, codes))
        stretch = _noise_ratio(scatter, own, moved)
        residuals = (measured - own) * stretch
        is_moved = columns_of(formula.base) - {column} or len(formula.record.effects) > 1
        adjusted = moved + residuals if is_moved else measured
        others = set().union(*(columns_of(each.base) for each in (formula, *probable))) - {column}
        return cls(
            formula,
            names[column]
            + (f" ({scale})" if (scale := formula.time_scales.get(names[column])) else ""),
            target_name if isinstance(target_name, str) and target_name else "y",
            {names[each]: _readable(typical[each], inputs[:, each]) for each in sorted(others)},
            Rows(
                x,
                adjusted,
                residuals,
                None if errors is None else errors[kept] * stretch,
                n_given,
            ),
            xscale,
            grid,
            predictions,
            deviations,
            coverage,
            interval,
            [(each, each.evaluate(points)) for each in probable],
            groups,
            scatter.scale(predictions),
        )


def _position(feature: str | int | None, formula: FormulaTree) -> int:
    names, labelled = formula.feature_names, levels_in(formula.record.encodings)
    if feature is None:
        position = min(columns_of(formula.base) or set(range(len(names))) - labelled.keys() or {0})
    elif isinstance(feature, str):
        check_choice(feature, "feature", names)
        position = names.index(feature)
    else:
        check_scalar(feature, "feature", Integral, min_val=-len(names), max_val=len(names) - 1)
        position = int(feature) % len(names)
    if position in labelled:
        raise ValueError(
            f"A curve needs a column of numbers, and {names[position]!r} holds labels."
        )
    return position


def _typical(inputs: Floats, formula: FormulaTree) -> Floats:
    """A median that occurs, since a column of 0 and 1 has no meaning at 0.5; and no level."""
    n_present = np.count_nonzero(~np.isnan(inputs), axis=0)
    typical = np.sort(inputs, axis=0)[(n_present - 1) // 2, np.arange(len(n_present))]
    typical[[*levels_in(formula.record.encodings)]] = NO_LEVEL
    return typical


def _readable(value: float, column: Floats) -> float:
    """A column that is far from zero, as years are, needs more digits to place a value in it."""
    ranges = abs(value) / (np.nanmax(column) - np.nanmin(column) or math.inf)
    return significant(value, HELD_DIGITS + int(math.log10(max(ranges, 1))))


def _scale(x: Floats, wanted: str) -> str:
    """A logarithmic axis becomes "symlog" if it must also hold a dose of zero."""
    positive = np.unique(x[x > 0])
    is_possible = len(positive) > 0 and x.min() >= 0
    if wanted == "log" and not is_possible:
        raise ValueError('xscale="log" needs a column with positive values and no negative ones.')
    if wanted == "log" or (wanted == "auto" and is_possible and _is_log_spaced(positive)):
        return "log" if x.min() > 0 else "symlog"
    return "linear"


def _is_log_spaced(values: Floats) -> bool:
    def unevenness(positions: Floats) -> float:
        even = np.linspace(positions[0], positions[-1], len(positions))
        return float(np.abs(positions - even).mean() / np.ptp(positions))

    is_wide = len(values) > 2 and values[-1] >= LEAST_LOGARITHMIC_RATIO * values[0]
    # By a clear margin, since a linear axis is easier to read.
    return bool(is_wide and 2 * unevenness(np.log(values)) < unevenness(values))


def _grid(x: Floats, scale: str) -> Floats:
    spanned = x if scale == "linear" else x[x > 0]
    low, high = spanned.min(), spanned.max()
    if low == high:
        reach = abs(low) / 10 or 1.0
        low, high = low - reach, high + reach
    if scale == "linear":
        return np.linspace(low, high, GRID_POINTS)
    from_zero = np.linspace(0, low, GRID_POINTS // 10 if scale == "symlog" else 0, endpoint=False)
    return np.r_[from_zero, np.geomspace(low, high, GRID_POINTS)]


def _thinned(n_rows: int, most: int) -> Any:
    """At random, since every k-th row of a designed experiment might be of one dose."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def _noise_ratio(scatter: Scatter, own: Floats, moved: Floats) -> Floats:
    """A row that is moved to another value takes the noise that it would have had there."""
    before, after = (scatter.scale(each) for each in (own, moved))
    return np.divide(after, before, out=np.ones(len(own)), where=(before > 0) & (before < np.inf))
