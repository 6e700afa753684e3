"""The models that `fit` anneals: a user's function, or else a straight line."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skevo.annealing.fitting.loss import Dataset, Predict
from skevo.annealing.problem.space import Array, read_bounds

# Directions in which standardised columns vary less than this, relatively, are rounding.
COLLINEAR = 1e-12


def predict(model: Callable[..., Any] | None, X: Array, params: Array) -> Array:
    if model is None:
        return X @ params[:-1] + params[-1]
    predictions = np.asarray(model(X, *params))
    if predictions.dtype.kind == "c":
        raise ValueError("model must return real numbers, not complex ones.")
    if predictions.shape not in ((len(X),), (len(X), 1), ()):
        raise ValueError(
            f"model must return a value for each of {len(X)} rows, got shape {predictions.shape}. "
            "X is two-dimensional: its first column is X[:, 0]."
        )
    return np.full(len(X), predictions.ravel(), dtype=float)


class PlainModel:
    """A model whose parameters are annealed as they are."""

    def __init__(self, model: Callable[..., Any] | None, bounds: Any, rows: Dataset) -> None:
        self.predict: Predict = partial(predict, model)
        self.rows = rows
        count = rows.X.shape[1] + 1 if model is None else _count_parameters(model, bounds)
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

    def __init__(self, rows: Dataset) -> None:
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
        self._fitted = (weights * (y - level)) @ columns
        self._fitted[-1] += level
        self._unit = weights @ np.abs(columns @ self._fitted - y)
        self.rows = Dataset(columns, y, weights)
        self.start = np.zeros(columns.shape[1])

    def predict(self, columns: Array, x: Array) -> Array:
        return columns @ (self._fitted + self._unit * x)

    def to_params(self, x: Array) -> Array:
        coefficients = self._fitted + self._unit * x
        slopes = self._slopes @ coefficients[:-1]
        return np.append(slopes, coefficients[-1] - self._center @ slopes)


Model = PlainModel | WhitenedLine


def make_model(model: Any, bounds: Any, rows: Dataset) -> Model:
    if not (model is None or callable(model)):
        raise TypeError(f"model must be None or a function model(X, *params), got {model!r}.")
    if model is None and bounds is None:
        return WhitenedLine(rows)
    return PlainModel(model, bounds, rows)


def _count_parameters(model: Callable[..., Any], bounds: Any) -> int | None:
    """How many arguments follow X, or None where the bounds must say."""
    try:
        parameters = list(inspect.signature(model).parameters.values())
    except ValueError:  # Some built-ins have no signature.
        parameters = []
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][1:]
    is_flexible = any(p.kind is p.VAR_POSITIONAL for p in parameters) or not positional
    if bounds is not None and (
        is_flexible or positional[-1].default is not inspect.Parameter.empty
    ):
        return None
    if is_flexible:
        raise ValueError("The model's signature does not count its parameters: give bounds.")
    return len(positional)
