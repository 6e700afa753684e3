"""The search space: from a user's variables to coordinates without units.

Throughout this package `x` is in the user's units and holds every variable. A `point` holds the
free variables only, scaled so that the *window*, where random starts are drawn, is a unit cube.
A bounded variable's window is its whole range.
"""

import numpy as np
from numpy.typing import NDArray

from skevo.annealing.problem.variables import Array, Variables

# An unbounded variable's window, in multiples of its starting size (or of 1, if that is more).
OPEN_WINDOW = 10.0
# Nothing is tried further than this many windows out, so that a search downhill for ever ends.
HORIZON = 1e30
# Objectives are often singular on a bound. So the search keeps this many windows away, and takes
# the next margin, and at last none, only when its best point presses against the present one.
MARGINS = (1e-6, 1e-12)
# A range spans decades if one end is this much nearer zero than the other.
DECADES = 1e-3
ONE_DECADE = 0.1
# How far below its window a logarithmic scale reaches, if the range holds zero.
LOG_DEPTH = 1e-8


class PointSpace:
    """The map from points to `x`. `lower` and `upper` are the bounds less their margins."""

    _margins: Array

    def __init__(self, variables: Variables, sizes: Array | None = None) -> None:
        """`sizes` are the least that variables with open bounds count as having."""
        self.variables, self._sizes = variables, sizes
        low, high, integer = variables.low, variables.high, variables.integer
        self._integers = np.flatnonzero(integer)
        self._free = free = np.flatnonzero(low < high)
        self.dim = len(free)
        self.continuous = np.flatnonzero(~integer[free])

        # Measuring from as near zero as the bounds allow keeps small values exact.
        self._base = np.clip(0.0, low, high)
        self._origin = self._base[free]
        # Half a step beyond each end gives every integer the same share of the range.
        below = (low - self._base - integer / 2)[free]
        above = (high - self._base + integer / 2)[free]
        self._bounded = above / 2 - below / 2 < np.finfo(float).max / 2  # Halved, lest it overflow.
        center = (self._base if variables.x0 is None else variables.x0)[free]
        size = np.maximum(np.abs(center), 1 if sizes is None else np.maximum(sizes[free], 1))
        self._scale = np.subtract(above, below, out=OPEN_WINDOW * size, where=self._bounded)
        self._edges = np.clip(np.array([below, above]) / self._scale, -HORIZON, HORIZON)
        middle = (center - self._origin) / self._scale
        self.window = np.maximum(np.minimum(middle - 0.5, self._edges[1] - 1), self._edges[0])
        self.grain = integer[free] / self._scale  # Between integers; 0 for a continuous variable.
        self._set_margins()

    def decode(self, points: Array) -> Array:
        """A new array of `x`, a row for each point, never outside the bounds."""
        xs = self._values(points)
        if self.dim < len(self._base):
            xs, values = np.tile(self._base, (len(points), 1)), xs
            xs[:, self._free] = values
        if len(self._integers):
            xs[:, self._integers] = np.rint(xs[:, self._integers])
        return np.minimum(np.maximum(xs, self.variables.low, out=xs), self.variables.high, out=xs)

    def encode(self, x: Array) -> Array:
        return self._coordinates(x[self._free])

    def encode_gradient(self, gradient: Array, point: Array) -> Array:
        """A gradient with respect to `x`, as one with respect to the point."""
        return gradient[self._free] * self._scale

    def magnitude(self, point: Array) -> Array:
        """The size, in windows, of the numbers behind each coordinate. Rounding grows with it."""
        return abs(point + self._origin / self._scale)

    def can_descend(self, point: Array, gradient: Array) -> NDArray[np.bool_]:
        """The coordinates that no bound keeps from moving downhill."""
        return np.where(gradient > 0, point > self.lower, point < self.upper)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.clip(self.window + rng.random((count, self.dim)))

    def clip(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def reflect(self, points: Array) -> Array:
        """Mirror what lies outside in the bound it crossed, so that moves do not pile up there."""
        raised = np.maximum(points, 2 * self.lower - points)
        return self.clip(np.minimum(raised, 2 * self.upper - points))

    def relax_margins(self, point: Array) -> bool:
        """Narrow the margins that `point` presses against, and say whether there were any."""
        gaps, margins = abs(point - self._edges), self._margins
        for margin, narrower in zip(MARGINS, (*MARGINS[1:], 0.0), strict=True):
            margins = np.where(gaps < 2 * margin, np.minimum(margins, narrower), margins)
        if not (margins < self._margins).any():
            return False
        self._margins = margins
        self.lower, self.upper = self._edges + margins * [[1], [-1]]
        return True

    def is_at_horizon(self, x: Array) -> bool:
        return bool(np.any(abs(self.encode(x)) > HORIZON / 2))

    def spans_decades(self) -> bool:
        """Whether some bounds, as (1e-6, 1), say that a variable's very size is unknown."""
        return bool(np.any(self._spans(DECADES) & self._bounded & (self._origin != 0)))

    def logarithmic(self, x: Array, always: bool = False) -> "LogSpace | None":
        """This space on a logarithmic scale, for the variables whose size is in doubt, if any.

        It is in doubt under open bounds, under bounds of one sign, or if it is tiny in `x`.
        With `always`, it is in doubt wherever the bounds leave it a decade.
        """
        sizes = abs(x[self._free])
        is_tiny = (sizes > 0) & (sizes < DECADES * self._scale)
        has_one_sign = np.any(self._edges == 0, axis=0)
        chosen = self._spans(DECADES) & (is_tiny | has_one_sign | ~self._bounded)
        chosen |= always & self._spans(ONE_DECADE)
        if not chosen.any():
            return None
        depth = np.minimum(LOG_DEPTH * self._scale, np.where(is_tiny, DECADES * sizes, np.inf))
        knee = np.where(self._origin != 0, abs(self._origin), np.maximum(depth, 1e-200))
        return LogSpace(self, np.flatnonzero(chosen), knee[chosen])

    def _spans(self, ratio: float) -> NDArray[np.bool_]:
        """The continuous variables whose least size is at most `ratio` of their greatest."""
        least = abs(self._origin)
        return (least * (1 - ratio) <= ratio * self._scale * (1 + 1e-9)) & (self.grain == 0)

    def _set_margins(self) -> None:
        has_margin = (abs(self._edges) < HORIZON) & (self.grain == 0)
        self._margins = MARGINS[0] * has_margin
        self.lower, self.upper = self._edges + self._margins * [[1], [-1]]

    def _values(self, points: Array) -> Array:
        return points * self._scale + self._origin

    def _coordinates(self, values: Array) -> Array:
        return (values - self._origin) / self._scale


class LogSpace(PointSpace):
    """A space whose `axes` run as asinh(x / knee): a logarithm that passes through zero."""

    def __init__(self, linear: PointSpace, axes: NDArray[np.intp], knee: Array) -> None:
        super().__init__(linear.variables, linear._sizes)
        self._axes, self._knee = axes, knee
        self._ends = linear._values(self._edges)[:, axes]
        window = linear._values(self.window + np.array([[0], [1]]))[:, axes]
        first, last = np.arcsinh(window / knee)
        self._span = last - first
        self.window[axes] = first / self._span
        self._edges[:, axes] = np.arcsinh(self._ends / knee) / self._span
        self._set_margins()

    def encode_gradient(self, gradient: Array, point: Array) -> Array:
        slopes = self._scale.copy()
        slopes[self._axes] = self._knee * self._span * np.cosh(point[self._axes] * self._span)
        return gradient[self._free] * slopes

    def _values(self, points: Array) -> Array:
        values, logs = super()._values(points), points[:, self._axes]
        inside = self._knee * np.sinh(logs * self._span)
        for edge, end in zip(self._edges[:, self._axes], self._ends, strict=True):
            inside = np.where(logs == edge, end, inside)  # sinh would miss it by rounding.
        values[:, self._axes] = inside
        return values

    def _coordinates(self, values: Array) -> Array:
        point = super()._coordinates(values)
        point[self._axes] = np.arcsinh(values[self._axes] / self._knee) / self._span
        return point
