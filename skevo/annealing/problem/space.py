"""The search space: from a user's bounds to coordinates without units.

Throughout this package `x` is in the user's units and holds every variable. A `point` holds the
free variables only, scaled so that the *window*, where random starts are drawn, is a unit cube.
A bounded variable's window is its whole range.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds

Array = NDArray[np.float64]

# An unbounded variable's window, in multiples of its starting size (or of 1, if that is more).
OPEN_WINDOW = 10.0
# Nothing is tried further than this many windows out, so that a search downhill for ever ends.
HORIZON = 1e30
# How far below its window a parameter is looked for: bounds are seldom wider than that.
MOST_DECADES = 8


class Space:
    """Bounds, fixed and integer variables, and the map from points to `x`."""

    def __init__(self, x0: ArrayLike | None, bounds: Any, integrality: ArrayLike | None) -> None:
        start = None if x0 is None else _read_start(x0)
        low, high = read_bounds(bounds, None if start is None else len(start), "x0 has {} values")
        _check_start(start, low, high)
        integer = _read_integrality(integrality, len(low))
        self._low, self._high = low, high = _round_inwards(low, high, integer)
        # Measuring from x0, or else from near zero, keeps small values exact in wide bounds.
        origin = np.zeros(len(low)) if start is None else start
        self._origin = np.clip(np.where(integer, np.rint(origin), origin), low, high)
        self._integers = np.flatnonzero(integer)
        self._free = free = np.flatnonzero(low < high)

        # Half a step beyond each end gives every integer the same share of the range.
        below = (low - self._origin - integer / 2)[free]
        above = (high - self._origin + integer / 2)[free]
        bounded = above / 2 - below / 2 < np.finfo(float).max / 2  # Halved, lest it overflow.
        size = np.maximum(np.abs(self._origin[free]), 1)
        self.scale = np.subtract(above, below, out=OPEN_WINDOW * size, where=bounded)
        self.lower = np.maximum(below / self.scale, -HORIZON)
        self.upper = np.minimum(above / self.scale, HORIZON)
        self.window = np.maximum(np.minimum(-0.5, self.upper - 1), self.lower)
        self._zero = -self._origin[free] / self.scale

        self.dim = len(free)
        self.start = None if start is None else np.zeros(self.dim)
        self.continuous = np.flatnonzero(~integer[free])
        self.grain = integer[free] / self.scale  # Between integers; 0 for a continuous variable.

    def decode(self, points: Array) -> Array:
        """A new array of `x`, a row for each point, never outside the bounds."""
        if self.dim == len(self._origin):
            xs = points * self.scale + self._origin
        else:
            xs = np.tile(self._origin, (len(points), 1))
            xs[:, self._free] += points * self.scale
        if len(self._integers):
            xs[:, self._integers] = np.rint(xs[:, self._integers])
        return np.minimum(np.maximum(xs, self._low, out=xs), self._high, out=xs)

    def encode_gradient(self, gradient: ArrayLike) -> Array:
        """A gradient with respect to `x`, as one with respect to the point."""
        slopes = np.asarray(gradient, dtype=float).ravel()
        if len(slopes) != len(self._origin):
            raise ValueError(f"jac must return {len(self._origin)} values, got {len(slopes)}.")
        return slopes[self._free] * self.scale

    def magnitude(self, point: Array) -> Array:
        """The size, in windows, of the numbers behind each coordinate. Rounding grows with it."""
        return np.maximum(abs(point), abs(point - self._zero))

    def can_descend(self, point: Array, gradient: Array) -> NDArray[np.bool_]:
        """The coordinates that no bound keeps from moving downhill."""
        return np.where(gradient > 0, point > self.lower, point < self.upper)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.window + rng.random((count, self.dim))

    def sample_small(self, rng: np.random.Generator, count: int) -> Array:
        """Like `sample`, but spread over orders of magnitude, as a model's parameters are."""
        decades = rng.uniform(0, MOST_DECADES, (count, 1)) * rng.random((count, self.dim))
        smallest = self.clip(self._zero)
        return smallest + (self.sample(rng, count) - smallest) * 10**-decades

    def clip(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def reflect(self, points: Array) -> Array:
        """Mirror what lies outside in the bound it crossed, so that moves do not pile up there."""
        raised = np.maximum(points, 2 * self.lower - points)
        return self.clip(np.minimum(raised, 2 * self.upper - points))


def read_bounds(bounds: Any, length: int | None, source: str) -> tuple[Array, Array]:
    """Lower and upper limits from pairs, `Bounds` or None. `source` words a known `length`."""
    if bounds is None:
        if length is None:
            raise ValueError("Give x0 or finite bounds: there is nowhere to start.")
        bounds = Bounds()
    if isinstance(bounds, Bounds):
        low, high = np.array(bounds.lb, dtype=float), np.array(bounds.ub, dtype=float)
        if length is not None and low.size == 1:
            low, high = np.repeat(low, length), np.repeat(high, length)
    else:
        low, high = _read_pairs(bounds)
    if low.ndim != 1 or not len(low):
        raise ValueError("bounds must describe a flat, non-empty list of variables.")
    if length is not None and len(low) != length:
        raise ValueError(f"The lengths differ: {source.format(length)} and bounds has {len(low)}.")
    _refuse(np.isnan(low) | np.isnan(high), "bounds must not be NaN")
    _refuse(low > high, "A lower bound is above its upper bound")
    _refuse((low == np.inf) | (high == -np.inf), "bounds leave no finite value")
    return low, high


def _read_pairs(bounds: Any) -> tuple[Array, Array]:
    try:
        low = [-np.inf if value is None else value for value, _ in bounds]
        high = [np.inf if value is None else value for _, value in bounds]
        return np.array(low, dtype=float), np.array(high, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "bounds must be a (lower, upper) pair for each variable, or a scipy.optimize.Bounds."
        ) from error


def _read_start(x0: ArrayLike) -> Array:
    if np.iscomplexobj(x0):
        raise ValueError("x0 must be real, not complex.")
    start = np.array(x0, dtype=float, ndmin=1)
    if start.ndim != 1 or not len(start):
        raise ValueError(f"x0 must be one-dimensional and not empty, got shape {start.shape}.")
    _refuse(~np.isfinite(start), "x0 must be finite")
    return start


def _check_start(start: Array | None, low: Array, high: Array) -> None:
    if start is None:
        _refuse(np.isinf(low) | np.isinf(high), "Give x0 or finite bounds: a bound is open")
    else:
        _refuse((start < low) | (start > high), "x0 is outside the bounds")


def _read_integrality(integrality: ArrayLike | None, length: int) -> NDArray[np.bool_]:
    flags = np.asarray(False if integrality is None else integrality, dtype=bool)
    if flags.shape not in ((), (1,), (length,)):
        raise ValueError(f"integrality needs a flag for each of {length} variables.")
    return np.broadcast_to(flags, length)


def _round_inwards(low: Array, high: Array, integer: NDArray[np.bool_]) -> tuple[Array, Array]:
    low, high = np.where(integer, np.ceil(low), low), np.where(integer, np.floor(high), high)
    _refuse(low > high, "No integer lies within the bounds")
    return low, high


def _refuse(faulty: NDArray[np.bool_], problem: str) -> None:
    if faulty.any():
        raise ValueError(f"{problem} (variable {faulty.argmax()}).")
