"""SciPy's three forms of constraint, as one vector of slacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.variables import Array

# A constraint is met to within the smaller of these two: an absolute amount, and a share of how
# much it varies over the window, so that tiny units do not make everything feasible.
ABSOLUTE_TOLERANCE = 1e-8
RELATIVE_TOLERANCE = 1e-11
# An equality cannot be met from its safe side, so its tolerance never falls below rounding.
EQUALITY_ROUNDING = 1e-14
# Enough points to gauge how much a constraint varies, which need only be roughly right.
SPREAD_DRAWS = 15


class PointConstraints:
    """Slacks that must be zero (`is_equality`) or else not negative.

    Each is divided by its spread over the rows of `sample`, which takes its units away.
    """

    def __init__(self, constraints: list[Any], sample: Array) -> None:
        self._functions, lows, highs = zip(*map(_standard_form, constraints), strict=True)
        sizes = [np.size(function(sample[0].copy())) for function in self._functions]
        low, high = _spell_out(lows, sizes), _spell_out(highs, sizes)
        if not np.all(low <= high):
            raise ValueError("A constraint's lower limit is above its upper limit, or NaN.")
        floors = np.flatnonzero(low > -np.inf)
        ceilings = np.flatnonzero((high < np.inf) & (low < high))
        self._rows = np.concatenate([floors, ceilings])
        self._limits = np.concatenate([low[floors], high[ceilings]])
        self._signs = np.repeat([1.0, -1.0], [len(floors), len(ceilings)])
        self.is_equality = (low == high)[self._rows]

        self._spread = np.array([_spread(column) for column in self._raw_slacks(sample).T])
        tolerance = np.minimum(ABSOLUTE_TOLERANCE / self._spread, RELATIVE_TOLERANCE)
        self._tolerance = np.maximum(tolerance, EQUALITY_ROUNDING * self.is_equality)

    def slacks(self, xs: Array) -> Array:
        return self._raw_slacks(xs) / self._spread

    def violations(self, slacks: Array) -> Array:
        """For each row of slacks, the sum of the shortfalls that exceed their tolerance."""
        shortfalls = self._shortfalls(slacks)
        return np.sum(shortfalls, axis=1, where=shortfalls > self._tolerance)

    def is_strict(self, slacks: Array) -> NDArray[np.bool_]:
        """For each row of slacks, whether the inequalities hold with no tolerance."""
        return np.all((slacks >= 0) | self.is_equality, axis=1)

    def largest_violation(self, x: Array) -> float:
        """The worst shortfall at `x`, in its constraint's own units."""
        return float(self._shortfalls(self._raw_slacks(x[None])).max(initial=0))

    def _raw_slacks(self, xs: Array) -> Array:
        blocks = [[np.array(f(x), ndmin=1).ravel() for x in xs.copy()] for f in self._functions]
        return (np.hstack(blocks)[:, self._rows] - self._limits) * self._signs

    def _shortfalls(self, slacks: Array) -> Array:
        shortfalls = np.where(self.is_equality, np.abs(slacks), -slacks)
        return np.where(np.isnan(shortfalls), np.inf, shortfalls)


def list_constraints(given: Any) -> list[Any]:
    """From None, one constraint or several."""
    if given is None:
        return []
    listed = [given] if isinstance(given, dict) or not np.iterable(given) else list(given)
    for constraint in listed:
        _standard_form(constraint)
    return listed


def read_constraints(listed: list[Any], space: PointSpace) -> PointConstraints | None:
    if not listed:
        return None
    # What counts as feasible must not depend on the user's seed.
    sample = space.decode(space.sample(np.random.default_rng(0), SPREAD_DRAWS))
    with np.errstate(all="ignore"):
        return PointConstraints(listed, sample)


def _standard_form(constraint: Any) -> tuple[Callable[[Array], Any], Any, Any]:
    """A function of x, with its lower and upper limits."""
    if isinstance(constraint, NonlinearConstraint):
        return constraint.fun, constraint.lb, constraint.ub
    if isinstance(constraint, LinearConstraint):
        return lambda x: _apply_matrix(constraint.A, x), constraint.lb, constraint.ub
    if isinstance(constraint, Bounds):
        return lambda x: x, constraint.lb, constraint.ub
    if not isinstance(constraint, dict):
        raise TypeError(
            "A constraint must be a dict, a LinearConstraint or a NonlinearConstraint, "
            f"got {constraint!r}."
        )
    kind, args = str(constraint.get("type")).lower(), constraint.get("args", ())
    if kind not in ("eq", "ineq") or not callable(constraint.get("fun")):
        raise ValueError("A constraint dict needs a 'type' of 'eq' or 'ineq' and a callable 'fun'.")
    return lambda x: constraint["fun"](x, *args), 0, 0 if kind == "eq" else np.inf


def _apply_matrix(matrix: Any, x: Array) -> Array:
    if matrix.shape[1] != len(x):
        raise ValueError(
            f"A LinearConstraint has {matrix.shape[1]} columns for {len(x)} variables."
        )
    return matrix @ x


def _spell_out(limits: tuple[Any, ...], sizes: list[int]) -> Array:
    """One limit for each value that the constraints return."""
    pairs = list(zip(limits, sizes, strict=True))
    if any(np.size(limit) not in (1, size) for limit, size in pairs):
        raise ValueError("A constraint's limits and its values differ in length.")
    return np.concatenate([np.broadcast_to(limit, size) for limit, size in pairs], dtype=float)


def _spread(values: Array) -> float:
    finite = values[np.isfinite(values)]
    spread = np.median(np.abs(finite - np.median(finite))) if len(finite) else 0
    return float(spread) or 1.0
