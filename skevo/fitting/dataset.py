"""Training rows in a form that is the same however they were ordered, repeated or weighted."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns
from skevo.kernels.rows import mix_rows
from skevo.utils.checks import checked_sigma, checked_weights

SMALLEST_TARGET = 1e-140

Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class Dataset:
    """Distinct rows in a shuffled order, so that any leading part is a random sample.

    Attributes
    ----------
    weights
        With a mean of 1, and rounded to float32, so that rescaling the user's weights changes no
        decision. `exact_weights` are for the losses that are reported.
    counts
        The measurements that each row stands for. Exact copies alone are no evidence, so this is
        1 unless the table is one of frequencies, of classes or of counts.
    points
        A label that replicates share: rows with the same X and another y.
    sizes
        What each row's noise is proportional to, beside its weight.
    known_deviation
        The noise of a row of weight 1, if the user has stated it.
    offsets
        What is added to a formula's values, under a likelihood with a link.
    """

    X: Floats
    y: Floats
    weights: Floats
    exact_weights: Floats
    counts: Floats
    points: NDArray[np.uint64]
    sizes: Floats
    known_deviation: float | None = None
    offsets: Floats | None = None

    @classmethod
    def of(
        cls,
        X: Floats,
        y: Floats,
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        copies_count: bool = False,
    ) -> "Dataset":
        """`copies_count` is for classes and counts, where equal rows are separate observations."""
        y, least_sigma = np.ascontiguousarray(y, np.float64), None
        if sigma is None:
            weights = checked_weights(sample_weight, len(y))
        elif sample_weight is None:
            errors = checked_sigma(sigma, len(y))
            least_sigma = float(errors.min())
            weights = (least_sigma / errors) ** 2
        else:
            raise ValueError("sigma takes the place of sample_weight: give one of them.")
        _check_magnitude(y[weights > 0])
        points = np.zeros(len(y), np.uint64)
        mix_rows(*Columns.of(X)[:3], points)
        hashes = points.copy()
        mix_rows(*Columns.of(y[:, None])[:3], hashes)
        rows = np.flatnonzero(weights)
        rows = rows[np.argsort(hashes[rows])]
        ordered = hashes[rows]
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        kept, largest = rows[starts], weights.max()
        totals = np.add.reduceat(weights[rows] / largest, starts)
        counts, deviation = np.diff(starts, append=len(rows)).astype(np.float64), None
        if least_sigma is not None:  # With a stated error, each row is a measurement.
            deviation = least_sigma / float(np.sqrt(totals.mean()))
        elif not copies_count:
            with np.errstate(over="ignore"):
                counts = _counts(np.add.reduceat(weights[rows], starts), points[kept])
        elif _are_whole(weights):
            counts = np.add.reduceat(weights[rows], starts)
        totals /= totals.mean()
        mantissas, exponents = np.frexp(totals)  # float32's digits, without its range
        rounded = np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents)
        sizes = np.ones(len(kept))
        return cls(X[kept], y[kept], rounded, totals, counts, points[kept], sizes, deviation)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Indexes | NDArray[np.bool_]) -> "Dataset":
        chosen: list[Any] = [
            each[rows] if isinstance(each, np.ndarray) else each for each in self._fields()
        ]
        return Dataset(*chosen)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Dataset, self._fields()

    def stratified(self, rows: Indexes, others: Indexes, share: float) -> "Dataset":
        """Some rows and then `others`, each of which stands for `share` as much of the table."""
        chosen = self[np.r_[rows, others]]
        shares = np.repeat([1.0, share], [len(rows), len(others)])
        return replace(
            chosen, weights=shares * chosen.weights, exact_weights=shares * chosen.exact_weights
        )

    def equals(self, other: "Dataset") -> bool:
        return all(map(np.array_equal, self._fields(), other._fields()))

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.X)

    @cached_property
    def n_measurements(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def precision(self) -> float:
        """The measurements that a weight of 1 is worth. Uneven weights add no evidence (Kish)."""
        return float(self.weights.sum() / np.sum(self.weights**2 / self.counts))

    @cached_property
    def root_weights(self) -> Floats:
        """What each row's residual is multiplied by in a least-squares fit."""
        return np.sqrt(self.weights) / self.sizes

    @cached_property
    def point_indexes(self) -> Indexes:
        """`points`, numbered from zero."""
        return np.unique(self.points, return_inverse=True)[1]

    def mean(self, per_row: Floats) -> float:
        # Not a dot product, whose rounding would depend on the number of BLAS threads.
        return float(np.sum(per_row * self.exact_weights) / np.sum(self.exact_weights))

    def _fields(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))


def _check_magnitude(y: Floats) -> None:
    largest = np.abs(y).max()
    if largest and not SMALLEST_TARGET < largest < 1 / SMALLEST_TARGET:
        raise ValueError(
            f"y must be finite, with a largest magnitude between {SMALLEST_TARGET:g} and "
            f"{1 / SMALLEST_TARGET:g}, so that float64 can hold its squared errors."
        )


def _counts(weights: Floats, points: NDArray[np.uint64]) -> Floats:
    """Whole-number weights are counts if they differ among replicates, as frequencies do."""
    if weights.min() < weights.max() and _are_whole(weights):
        order = np.argsort(points)
        if np.any((np.diff(points[order]) == 0) & (np.diff(weights[order]) != 0)):
            return weights
    return np.ones(len(weights))


def _are_whole(weights: Floats) -> bool:
    return bool(weights.max() < 2**53 and not np.any(weights % 1))  # Beyond, every float is.


def root_mean_square(values: Floats) -> float:
    """Free of overflow and underflow at any scale."""
    largest = float(np.abs(values).max())
    return largest * float(np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0
