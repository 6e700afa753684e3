"""How far a model's predictions are from the data, as a function of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skevo.annealing.problem.variables import Array
from skevo.utils.checks import checked_weights

POWERS = {"squared_error": 2, "absolute_error": 1}
# Reweighting divides by residuals. Those below this share of the mean count as that large.
SMALLEST_RESIDUAL = 1e-9

Predict = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Dataset:
    """Training data. `y` may have a column a target. The weights are positive and add up to 1."""

    X: Array
    y: Array
    weights: Array

    def __post_init__(self) -> None:
        # A model or loss that wrote to these would spoil every later evaluation unnoticed.
        self.X.flags.writeable = self.y.flags.writeable = False

    @cached_property
    def value_weights(self) -> Array:
        """A weight for each value of the flattened `y`."""
        return self.weights.repeat(self.n_outputs) / self.n_outputs

    @property
    def n_outputs(self) -> int:
        return self.y.size // len(self.y)

    def select(self, rows: np.ndarray) -> "Dataset":
        return Dataset(self.X[rows], self.y[rows], self.weights[rows] / self.weights[rows].sum())


@dataclass(frozen=True)
class ResidualLoss:
    """The mean of the residuals' absolute values, raised to `power`."""

    predict: Predict
    rows: Dataset
    power: int

    def __call__(self, params: Array) -> float:
        return self.total(self.residuals(params))

    def residuals(self, params: Array) -> Array:
        return (self.predict(self.rows.X, params) - self.rows.y).ravel()

    def row_losses(self, params: Array) -> Array:
        return _row_means(abs(self.residuals(params)) ** self.power, self.rows)

    def total(self, residuals: Array) -> float:
        return float(self.rows.value_weights.dot(abs(residuals) ** self.power))

    def root_weights(self, residuals: Array) -> Array:
        """Row factors that turn this loss, near `residuals`, into a sum of squares."""
        sizes = np.maximum(abs(residuals), SMALLEST_RESIDUAL * abs(residuals).mean())
        return np.sqrt(self.rows.value_weights * sizes ** (self.power - 2))


@dataclass(frozen=True)
class UserLoss:
    """The mean of `function(y_true, y_pred)`."""

    predict: Predict
    rows: Dataset
    function: Callable[[Array, Array], Any]

    def __call__(self, params: Array) -> float:
        predictions, weights = self.predict(self.rows.X, params), self.rows.weights
        if not np.isfinite(predictions).all():  # scikit-learn's metrics would raise.
            return np.inf
        losses = np.asarray(self.function(self.rows.y, predictions), dtype=float)
        if losses.shape in (weights.shape, self.rows.y.shape):
            return float(weights.dot(_row_means(losses, self.rows)))
        if losses.size != 1:
            raise ValueError(f"loss must return a number or one for each row, not {losses.shape}.")
        if weights.min() < weights.max():
            raise ValueError("With sample_weight, loss must return a value for each row.")
        return losses.item()

    def row_losses(self, params: Array) -> Array:
        """Squared errors stand in if the function gives one number, or cannot be called."""
        predictions = self.predict(self.rows.X, params)
        if np.isfinite(predictions).all():
            losses = np.asarray(self.function(self.rows.y, predictions), dtype=float)
            if losses.size > 1:
                return _row_means(losses - losses.min(), self.rows)
        return _row_means((predictions - self.rows.y) ** 2, self.rows)


def _row_means(losses: Array, rows: Dataset) -> Array:
    return losses.reshape(len(rows.y), -1).mean(axis=1) if losses.size > len(rows.y) else losses


def make_loss(loss: Any, predict: Predict, rows: Dataset) -> ResidualLoss | UserLoss:
    if callable(loss):
        return UserLoss(predict, rows, loss)
    if not (isinstance(loss, str) and loss in POWERS):
        raise ValueError(f"loss must be a function or one of {list(POWERS)}, got {loss!r}.")
    return ResidualLoss(predict, rows, POWERS[loss])


def weigh_rows(X: Array, y: Array, sample_weight: ArrayLike | None) -> Dataset:
    """Validate the weights, and drop the rows that have none."""
    weights = checked_weights(sample_weight, len(y))
    kept = weights > 0
    weights = weights[kept] / weights.max()
    return Dataset(X[kept], y[kept], weights / weights.sum())
