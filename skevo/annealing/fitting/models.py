"""The models that `fit` anneals: a user's function, or else a straight line."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from skevo.annealing.fitting.rows import Predict, WeightedRows
from skevo.annealing.problem.variables import Array, read_bounds
from skevo.utils.signature import parameters_of

# Directions in which standardised columns vary less than this, relatively, are rounding.
COLLINEAR = 1e-12


def predict(model: Callable[..., Any] | None, n_outputs: int, X: Array, params: Array) -> Array:
    """Of shape (n_rows,) for one target, and (n_rows, n_outputs) for several."""
    if model is None:
        lines = _by_target(params, n_outputs)
        return X @ lines[:-1] + lines[-1]
    predictions = np.asarray(model(X, *params))
    if predictions.dtype.kind == "c":
        raise ValueError("model must return real numbers, not complex ones.")
    if n_outputs > 1:
        if predictions.shape != (len(X), n_outputs):
            raise ValueError(
                f"model must return shape {(len(X), n_outputs)}, as y has, got {predictions.shape}."
            )
        return predictions.astype(float)
    if predictions.shape not in ((len(X),), (len(X), 1), ()):
        raise ValueError(
            f"model must return a value for each of {len(X)} rows, got shape {predictions.shape}. "
            "X is two-dimensional: its first column is X[:, 0]."
        )
    return np.full(len(X), predictions.ravel(), dtype=float)


def _by_target(params: Array, n_outputs: int) -> Array:
    """A linear model's parameters, which come target after target, as a column for each."""
    return params if n_outputs == 1 else params.reshape(n_outputs, -1).T


class PlainModel:
    """A model whose parameters are annealed as they are."""

    def __init__(self, model: Callable[..., Any] | None, bounds: Any, rows: WeightedRows) -> None:
        self.predict: Predict = partial(predict, model, rows.n_outputs)
        self.rows = rows
        bounds = _as_curve_fit_takes(bounds)
        count: int | None = (rows.X.shape[1] + 1) * rows.n_outputs
        if model is not None:
            count = _count_parameters(model, bounds)
        low, high = read_bounds(bounds, count, "the model has {} parameters")
        self.bounds = list(zip(low, high, strict=True))
        self.start: Array | None = None
        if model is None:
            line = WhitenedLine(rows)
            self.start = np.clip(line.to_params(line.start), low, high)
        elif not np.isfinite([low, high]).all():
            self.start = np.clip(1.0, low, high)  # As curve_fit does.

    def to_params(self, x: Array) -> Array:
        return x.copy()


class WhitenedLine:
    """The linear model, as uncorrelated departures from its least-squares fit.

    Slope and intercept of a line through years form a long, narrow valley. In these coordinates
    it is round, whatever the units, offsets and correlations of the columns.
    """

    bounds = None

    def __init__(self, rows: WeightedRows) -> None:
        X, y, weights = rows.X, rows.y, rows.weights
        self._center = weights @ X
        spans = np.ptp(X, axis=0)
        spans[spans == 0] = np.inf  # A constant column gets no slope.
        standard = (X - self._center) / spans
        _, sizes, turn = np.linalg.svd(standard * np.sqrt(weights)[:, None], full_matrices=False)
        kept = sizes > COLLINEAR * sizes[0]
        whitening = turn[kept].T / sizes[kept]
        self._slopes = whitening / spans[:, None]

        columns = np.column_stack([standard @ whitening, np.ones(len(X))])
        level = weights @ y
        self._fitted = columns.T @ (weights * (y - level).T).T
        self._fitted[-1] += level
        self._unit = weights @ np.abs(columns @ self._fitted - y)
        self.rows = WeightedRows(columns, y, weights)
        self.start = np.zeros(self._fitted.size)

    def predict(self, columns: Array, x: Array) -> Array:
        return columns @ self._coefficients(x)

    def to_params(self, x: Array) -> Array:
        coefficients = self._coefficients(x)
        slopes = self._slopes @ coefficients[:-1]
        return np.concatenate([slopes, [coefficients[-1] - self._center @ slopes]]).T.ravel()

    def _coefficients(self, x: Array) -> Array:
        return self._fitted + self._unit * _by_target(x, self.rows.n_outputs)


Model = PlainModel | WhitenedLine


def make_model(model: Any, bounds: Any, rows: WeightedRows) -> Model:
    if not (model is None or callable(model)):
        raise TypeError(f"model must be None or a function model(X, *params), got {model!r}.")
    if model is None and bounds is None:
        return WhitenedLine(rows)
    return PlainModel(model, bounds, rows)


def _as_curve_fit_takes(bounds: Any) -> Any:
    """A tuple of two lists, arrays or numbers is (lows, highs), as are two that cannot be pairs."""
    if not (isinstance(bounds, tuple) and len(bounds) == 2):
        return bounds
    if any(isinstance(side, tuple) and len(side) == 2 for side in bounds):
        return bounds
    lows, highs = (
        [open_end if limit is None else limit for limit in np.array(side, ndmin=1)]
        for side, open_end in zip(bounds, (-np.inf, np.inf), strict=True)
    )
    if len(lows) != len(highs) and min(len(lows), len(highs)) != 1:
        raise ValueError(f"bounds has {len(lows)} lower limits and {len(highs)} upper ones.")
    return Bounds(lows, highs)


def _count_parameters(model: Callable[..., Any], bounds: Any) -> int | None:
    """How many arguments follow X, or None where the bounds must say."""
    parameters = parameters_of(model)
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][1:]
    is_flexible = any(p.kind is p.VAR_POSITIONAL for p in parameters) or not positional
    # A lone limit on each side stands for all parameters, so it does not count them.
    is_shared = isinstance(bounds, Bounds) and np.size(bounds.lb) == 1 and not is_flexible
    if (
        bounds is not None
        and not is_shared
        and (is_flexible or positional[-1].default is not inspect.Parameter.empty)
    ):
        return None
    if is_flexible:
        raise ValueError("The model's signature does not count its parameters: give bounds.")
    return len(positional)
