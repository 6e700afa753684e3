"""Training rows in a form that is the same however they were ordered, repeated or weighted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.kernels.rows import mix_rows
from skevo.utils.checks import checked_weights

SMALLEST_TARGET = 1e-140


@dataclass(frozen=True)
class Dataset:
    """Distinct rows in a shuffled order, so that any leading part is a random sample.

    `weights` have a mean of 1 and are rounded to float32, so that rescaling the user's weights
    changes no decision. `exact_weights` are for the losses that are reported.
    """

    X: Floats
    y: Floats
    weights: Floats
    exact_weights: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats, sample_weight: ArrayLike | None = None) -> "Dataset":
        y = np.ascontiguousarray(y, np.float64)
        weights = checked_weights(sample_weight, len(y))
        largest = np.abs(y[weights > 0]).max()
        if largest and not SMALLEST_TARGET < largest < 1 / SMALLEST_TARGET:
            raise ValueError(
                f"y must be finite, with a largest magnitude between {SMALLEST_TARGET:g} and "
                f"{1 / SMALLEST_TARGET:g}, so that float64 can hold its squared errors."
            )
        hashes = np.zeros(len(y), np.uint64)
        for part in (X, y[:, None]):
            mix_rows(*Columns.of(part)[:3], hashes)
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(hashes[rows])]
        ordered = hashes[rows]
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        totals = np.add.reduceat(weights[rows] / weights.max(), starts)
        totals /= totals.mean()
        mantissas, exponents = np.frexp(totals)  # float32's digits, without its range
        rounded = np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents)
        return cls(X[rows[starts]], y[rows[starts]], rounded, totals)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Dataset":
        return Dataset(self.X[rows], self.y[rows], self.weights[rows], self.exact_weights[rows])

    def __reduce__(self) -> tuple[type, tuple[Floats, ...]]:
        return Dataset, (self.X, self.y, self.weights, self.exact_weights)

    def equals(self, other: "Dataset") -> bool:
        pairs = (self.X, other.X), (self.y, other.y), (self.weights, other.weights)
        return all(np.array_equal(*pair) for pair in pairs)

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.X)

    def mean(self, per_row: Floats) -> float:
        # Not a dot product, whose rounding would depend on the number of BLAS threads.
        return float(np.sum(per_row * self.exact_weights) / np.sum(self.exact_weights))


def root_mean_square(values: Floats) -> float:
    """Free of overflow and underflow at any scale."""
    largest = float(np.abs(values).max())
    return largest * float(np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0
