"""Hops from the best minimum to those around it, for a smooth objective with no gradient.

Neighbouring basins tend to be alike. So the curvature of the best one says how far away the others
lie in each direction, and lets a descent reach the bottom of one in two or three steps.
"""

import math

import numpy as np

from skevo.annealing.exploration.basin_hopping import FALLEN_BACK, LONGEST_JUMP
from skevo.annealing.exploration.cma_es import POLISH_RESERVE
from skevo.annealing.local.bfgs import descend_roughly
from skevo.annealing.local.curvature import measure_shape
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# The evaluations for each variable in one series of hops.
SERIES_PER_AXIS = 100
# A hop lands on the lowest of this many draws a variable, which is likely to be deep in a basin.
DRAWS_PER_AXIS = 5
# Its reach, in windows, grows when it falls back and otherwise shrinks, and varies about that.
FIRST_REACH = 0.1
GROWTH = 1.3
SHRINKAGE = 1.1
LOG_DEVIATION = 0.3
# This share of hops instead move one variable anywhere, and leave the others to follow it.
AXIS_SHARE = 0.35
AXIS_DRAWS = 3
# They pass over this much of the window on each side of the best point.
NEAREST = 0.1
# A shape is measured again once the best point has moved this many windows.
STALE = 1e-3


class ShapedHops:
    """The shape of the best basin, and how far hops must reach to leave it."""

    def __init__(self, search: Search) -> None:
        self._search, self._reach = search, FIRST_REACH
        self._shape: Array | None = None
        self._measured: tuple[PointSpace | None, Array] = (None, np.empty(0))

    def has_shape(self) -> bool:
        """Whether the best point lies in a smooth bowl. Finding out takes evaluations."""
        search, (space, point) = self._search, self._measured
        best = search.landscape.best.point
        if space is not search.space or abs(best - point).max() > STALE:
            self._shape, self._measured = measure_shape(search, best), (search.space, best)
        return self._shape is not None

    def run(self) -> None:
        """One series, once `has_shape`. Any new best is left to be polished."""
        search, shape = self._search, self._shape
        assert shape is not None
        tally, dim = search.tally, search.space.dim
        end = tally.nfev + min(SERIES_PER_AXIS * dim, tally.calls_left - POLISH_RESERVE * dim)
        while True:
            if search.rng.random() < AXIS_SHARE:
                descend_roughly(search, self._move_one_variable(), shape)
            else:
                self._hop(shape)
            if tally.nfev >= end:
                return

    def _hop(self, shape: Array) -> None:
        search, dim = self._search, len(shape)
        best = search.landscape.best.point
        reach = self._reach * search.rng.lognormal(sigma=LOG_DEVIATION)
        ellipsoid = reach * shape / math.exp(np.linalg.slogdet(shape).logabsdet / dim)
        directions = search.rng.standard_normal((DRAWS_PER_AXIS * dim, dim))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        start = search.landscape.best_of(search.space.reflect(best + directions @ ellipsoid.T))
        found = descend_roughly(search, start, shape)
        if np.linalg.norm(np.linalg.solve(ellipsoid, found.point - best)) < FALLEN_BACK:
            self._reach = min(self._reach * GROWTH, LONGEST_JUMP)
        else:
            self._reach /= SHRINKAGE

    def _move_one_variable(self) -> Evaluation:
        search, space = self._search, self._search.space
        points = search.landscape.best.point[None].repeat(AXIS_DRAWS, axis=0)
        axis = search.rng.integers(space.dim)
        spread = (np.arange(AXIS_DRAWS) + search.rng.random()) / AXIS_DRAWS
        shifted = points[:, axis] + NEAREST + (1 - 2 * NEAREST) * spread
        points[:, axis] = space.window[axis] + (shifted - space.window[axis]) % 1
        return search.landscape.best_of(space.clip(points))
