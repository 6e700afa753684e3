"""How far a model's predictions are from the data, as a function of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skevo.annealing.fitting.rows import Predict, WeightedRows
from skevo.annealing.problem.variables import Array
from skevo.fitting.likelihoods import Likelihood, resolve_loss

NAMED = ("squared_error", "absolute_error")
# Reweighting divides by residuals. Those below this share of the mean count as that large.
SMALLEST_RESIDUAL = 1e-9


@dataclass(frozen=True)
class ResidualLoss:
    """The mean loss of a likelihood, which reweighted least squares can descend."""

    predict: Predict
    rows: WeightedRows
    likelihood: Likelihood

    def __call__(self, params: Array) -> float:
        return self.measure(params)[0]

    def measure(self, params: Array) -> tuple[float, Array]:
        """The loss, and the flattened residuals."""
        y, predictions = self.rows.y.ravel(), self.predict(self.rows.X, params).ravel()
        losses = self.likelihood.per_row(y, predictions)
        return float(self.rows.value_weights.dot(losses)), y - predictions

    def row_losses(self, params: Array) -> Array:
        losses = self.likelihood.per_row(self.rows.y, self.predict(self.rows.X, params))
        return _row_means(losses, self.rows)

    def root_weights(self, residuals: Array) -> Array:
        """Row factors with which a sum of squares has this loss's slope at `residuals`."""
        factors = self.likelihood.root_weights(self.rows.y.ravel(), residuals, SMALLEST_RESIDUAL)
        return np.sqrt(self.rows.value_weights) * factors


@dataclass(frozen=True)
class FunctionLoss:
    """The mean of `function(y_true, y_pred)`."""

    predict: Predict
    rows: WeightedRows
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


def _row_means(losses: Array, rows: WeightedRows) -> Array:
    return losses.reshape(len(rows.y), -1).mean(axis=1) if losses.size > len(rows.y) else losses


def make_loss(loss: Any, predict: Predict, rows: WeightedRows) -> ResidualLoss | FunctionLoss:
    if callable(loss):
        return FunctionLoss(predict, rows, loss)
    if not (isinstance(loss, str) and loss in NAMED):
        raise ValueError(f"loss must be a function or one of {list(NAMED)}, got {loss!r}.")
    return ResidualLoss(predict, rows, resolve_loss(loss, rows.y))
