"""A quadratic through a set of points, and its minimum within a ball and a box.

Fewer points than coefficients leave a choice, which is the least change to the Hessian in the
Frobenius norm (Powell, The NEWUOA software for unconstrained optimization without derivatives).
"""

import math

import numpy as np

from skevo.annealing.problem.variables import Array

# Powell's power of a point's distance, by which far ones are the first to go.
DISTANCE_POWER = 6
# After this many failed steps running, the curvature of points long gone is forgotten.
MOST_FAILURES = 3
# Newton's method finds the multiplier of the ball to a hundredth within this many steps.
NEWTON_STEPS = 30


class Interpolation:
    """The points, their energies, and the model about the lowest of them, the `center`."""

    def __init__(self, points: Array, energies: Array) -> None:
        self._points, self._energies = points, energies
        dim = points.shape[1]
        self._hessian = np.zeros((dim, dim))
        self._failures = 0
        self._fit()

    def quadratic(self) -> tuple[Array, Array]:
        return self._slopes, self._hessian

    def lagrange(self, index: int) -> tuple[Array, Array]:
        """Slopes and Hessian of the quadratic that is 1 at one point and 0 at the others."""
        return self._unpack(self._inverse[:, index])

    def distances(self) -> Array:
        return np.linalg.norm(self._points - self.center, axis=1)

    def span(self) -> float:
        """How far the median energy lies above the lowest."""
        return float(np.median(self._energies) - self._energies.min())

    def add(self, step: Array, energy: float, radius: float, has_failed: bool) -> None:
        """Take in a point, in place of the one that it makes most redundant."""
        self._failures = self._failures + 1 if has_failed else 0
        if self._failures >= MOST_FAILURES:
            self._failures, self._hessian = 0, np.zeros_like(self._hessian)
        count, offset = len(self._points), step / self._unit
        column = np.concatenate([(self._offsets @ offset) ** 2 / 2, [1], offset])
        lagrange = self._inverse @ column
        # The factor by which exchanging each point changes the determinant.
        novelty = (offset @ offset) ** 2 / 2 - column @ lagrange
        exchange = abs(self._inverse.diagonal()[:count] * novelty + lagrange[:count] ** 2)
        exchange *= np.maximum(1, self.distances() / radius) ** DISTANCE_POWER
        if energy >= self._energies.min():
            exchange[self._energies.argmin()] = -1
        self.replace(int(exchange.argmax()), step, energy)

    def replace(self, index: int, step: Array, energy: float) -> None:
        self._points[index], self._energies[index] = self.center + step, energy
        self._fit()

    def _fit(self) -> None:
        count, dim = self._points.shape
        self.center = self._points[self._energies.argmin()].copy()
        offsets = self._points - self.center
        self._unit = abs(offsets).max()
        self._offsets = offsets / self._unit
        system = np.zeros((count + dim + 1,) * 2)
        system[:count, :count] = (self._offsets @ self._offsets.T) ** 2 / 2
        system[count, :count], system[count + 1 :, :count] = 1, self._offsets.T
        system[:count, count:] = system[count:, :count].T
        self._inverse = np.linalg.inv(system)
        heights = self._energies - self._energies.min()
        # An undefined point counts as the worst of the others, which turns the steps away.
        heights = np.minimum(heights, heights.max(where=np.isfinite(heights), initial=0))
        unexplained = heights - np.vecdot(offsets @ self._hessian, offsets) / 2
        self._slopes, change = self._unpack(self._inverse[:, :count] @ unexplained)
        self._hessian = self._hessian + change

    def _unpack(self, solution: Array) -> tuple[Array, Array]:
        count, offsets = len(self._offsets), self._offsets
        hessian = (offsets.T * solution[:count]) @ offsets
        return solution[count + 1 :] / self._unit, hessian / self._unit**2


def minimize_quadratic(
    slopes: Array, hessian: Array, radius: float, lower: Array, upper: Array
) -> tuple[Array, float]:
    """A step within `radius` and the limits, and its gain. A coordinate that meets one is held."""
    step = np.zeros(len(slopes))
    free = np.where(slopes > 0, lower < 0, upper > 0)
    while free.any() and (room := radius**2 - step[~free] @ step[~free]) > 0:
        pull = slopes[free] + hessian[free][:, ~free] @ step[~free]
        step[free] = _minimize_in_ball(pull, hessian[free][:, free], math.sqrt(room))
        outside = (step < lower) | (step > upper)
        if not outside.any():
            break
        step, free = np.clip(step, lower, upper), free & ~outside
    return step, float(-step @ (slopes + hessian @ step / 2))


def _minimize_in_ball(slopes: Array, hessian: Array, radius: float) -> Array:
    """More and Sorensen's method, in the Hessian's eigenvectors."""
    curvatures, turn = np.linalg.eigh(hessian * radius)
    pull = slopes @ turn
    size = max(abs(curvatures).max(), abs(pull).max())
    if not 0 < size < math.inf:
        return np.zeros(len(slopes))
    curvatures, pull = curvatures / size, pull / size
    pull[0] = math.copysign(max(abs(pull[0]), 1e-14), pull[0])  # Slide off a saddle.
    shift = max(0.0, (abs(pull) - curvatures).max())
    for _ in range(NEWTON_STEPS):
        step = -pull / (curvatures + shift)
        length = math.sqrt(step @ step)
        if not length > 1.01:
            break
        shift += (length - 1) * length**2 / (step @ (step / (curvatures + shift)))
    return turn @ step * (radius / max(length, 1))
