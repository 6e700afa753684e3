"""A user's start, bounds and integrality, checked."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds

Array = NDArray[np.float64]


class Variables:
    """The limits of each variable in the user's units, which are integers, and any start."""

    def __init__(self, x0: ArrayLike | None, bounds: Any, integrality: ArrayLike | None) -> None:
        start = None if x0 is None else _read_start(x0)
        low, high = read_bounds(bounds, None if start is None else len(start), "x0 has {} values")
        _check_start(start, low, high)
        self.integer = _read_integrality(integrality, len(low))
        self.low, self.high = _round_inwards(low, high, self.integer)
        if start is not None:
            start = np.clip(np.where(self.integer, np.rint(start), start), self.low, self.high)
        self.x0 = start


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
