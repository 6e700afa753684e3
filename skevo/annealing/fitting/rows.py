"""The table that a model is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from skevo.annealing.problem.variables import Array
from skevo.utils.checks import checked_weights

Predict = Callable[[Array, Array], Array]  # From X and the parameters.


@dataclass(frozen=True)
class WeightedRows:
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

    def select(self, rows: np.ndarray) -> "WeightedRows":
        return WeightedRows(
            self.X[rows], self.y[rows], self.weights[rows] / self.weights[rows].sum()
        )


def weigh_rows(X: Array, y: Array, sample_weight: ArrayLike | None) -> WeightedRows:
    """Validate the weights, and drop the rows that have none."""
    weights = checked_weights(sample_weight, len(y))
    kept = weights > 0
    weights = weights[kept] / weights.max()
    return WeightedRows(X[kept], y[kept], weights / weights.sum())
