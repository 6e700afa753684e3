"""Points between and just beyond the training rows, where a formula must also behave."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.instructions import Floats
from skevo.kernels.program import Columns

N_EACH = 128  # blends of two rows, jittered rows, and rows with a column beyond its range
JITTER = 0.3  # standard deviations, to leave the line between two rows
LEAST_REACH = 0.05  # of the range without the outermost rows
TAIL_REACH = 1.5  # times the span of the outermost rows, which is long for a heavy tail
TAIL_ROWS = 4  # the outermost rows; fewer would show a heavy tail only by chance
TAME_OVERSHOOT = 0.75  # ranges of y; the corners of a table hold larger values than its rows


@dataclass(frozen=True)
class Box:
    """Each column's range, the wider one in which new rows may well fall, and a sample of rows."""

    low: Floats
    high: Floats
    far_low: Floats
    far_high: Floats
    rows: Floats

    @classmethod
    def around(cls, X: Floats, sample: Floats) -> "Box":
        low, high = X.min(axis=0), X.max(axis=0)
        ordered, inward = np.sort(sample, axis=0), min(TAIL_ROWS - 1, len(sample) // 3)
        least = LEAST_REACH * (ordered[-1 - inward] - ordered[inward])
        far_low = low - np.maximum(least, TAIL_REACH * (ordered[inward] - ordered[0]))
        far_high = high + np.maximum(least, TAIL_REACH * (ordered[-1] - ordered[-1 - inward]))
        # A quantity that never changes sign in the table is unlikely to do so outside it.
        far_low = np.where(low >= 0, np.maximum(far_low, low / 2), far_low)
        far_high = np.where(high <= 0, np.minimum(far_high, high / 2), far_high)
        return cls(low, high, far_low, far_high, sample)

    def narrowed(self, columns: NDArray[np.int32]) -> "Box":
        return Box(*(each[..., columns] for each in vars(self).values()))

    def ordered(self) -> Floats:
        """Each column's values in rising order, from one limit to the other."""
        return np.sort(np.vstack([self.low, self.rows, self.high]), axis=0)

    def spread_as_rows(self, n_points: int, rng: np.random.Generator) -> Floats:
        """Points at evenly spaced quantiles of each column, paired at random."""
        shares = np.tile(np.linspace(0, 1, n_points)[:, None], len(self.low))
        return quantiles(self.ordered(), rng.permuted(shares, axis=0))

    def corners_and_interior(self, n_points: int, rng: np.random.Generator) -> Floats:
        """Points of the range, from uniform ones to ones with most coordinates at a limit."""
        stretch = np.linspace(1, 4, n_points)[:, None] ** 2
        shares = np.clip(0.5 + stretch * (rng.random((n_points, len(self.low))) - 0.5), 0, 1)
        return np.clip(self.low + shares * (self.high - self.low), self.low, self.high)


def quantiles(ordered: Floats, shares: Floats) -> Floats:
    """The points that lie these shares of the way through each of the `ordered` columns."""
    places, ranks = shares * (len(ordered) - 1), np.arange(len(ordered))
    return np.array([np.interp(a, ranks, b) for a, b in zip(places.T, ordered.T, strict=True)]).T


class Probes:
    """The first `n_inside` points lie within the columns' ranges; the rest reach beyond.

    `targets`, if known, are the measured values on the rows of the box.
    """

    def __init__(
        self, X: Floats, target_range: tuple[float, float], box: Box, targets: Floats | None = None
    ) -> None:
        rng, n_inputs = np.random.default_rng(0), X.shape[1]

        def rows() -> Floats:
            return X[rng.integers(len(X), size=N_EACH)]

        share = rng.random((N_EACH, 1))
        blends = share * rows() + (1 - share) * rows()
        spread = JITTER * np.mean(np.abs(X - X.mean(axis=0)), axis=0) * math.sqrt(math.pi / 2)
        jittered = rows() + spread * rng.standard_normal((N_EACH, n_inputs))
        # Each column goes to both of its far limits in turn; wide tables take several at a time.
        slots = np.arange(N_EACH)[:, None] % (2 * n_inputs) - 2 * np.arange(n_inputs) % N_EACH
        beyond = np.where(slots == 0, box.far_low, np.where(slots == 1, box.far_high, rows()))
        inside = np.clip(np.vstack([blends, jittered]), box.low, box.high)
        self.columns = Columns.of(np.asfortranarray(np.vstack([inside, beyond])))
        self.n_inside = len(inside)
        self.target_range, self.box, self.targets = target_range, box, targets
