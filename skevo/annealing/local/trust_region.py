"""Descent with no gradient, on quadratics that interpolate the values seen (Powell's BOBYQA).

Each step costs one evaluation, where a finite difference costs one a variable, and the points
lie far enough apart to see through slight noise. SciPy's COBYQA is the same kind of method, but
it holds a process-wide lock while it waits for a value, so two paused runs would block each other.
"""

import math

import numpy as np

from skevo.annealing.local.descent import KNOWN_GROUND
from skevo.annealing.local.interpolation import Interpolation, minimize_quadratic
from skevo.annealing.problem.landscape import Evaluation, measure_along_axes
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Above this many variables, the linear algebra of a step takes milliseconds.
MOST_VARIABLES = 40
# The first radius and the last resolution, in windows, and the factor between resolutions.
FIRST_RADIUS = 0.2
LAST_RESOLUTION = 1e-10
REFINEMENT = 0.1
# An axis whose curvature is over this many times the lower quartile's is measured in smaller units.
STIFF = 5
LEAST_UNIT = 1e-3
# Powell's shares of the promised gain, below which the radius shrinks and above which it grows.
POOR_RATIO, GOOD_RATIO = 0.1, 0.7
# A basin is hopeless once the values nearby differ by less than this share of its handicap.
HOPELESS_SPAN = 0.02
# It only ends descents that crawl, as along a kink.
STEPS_PER_AXIS = 100


def descend_trust_region(search: Search, start: Evaluation, noise: float = 0.0) -> Evaluation:
    """Go downhill from `start`, until values nearby differ by no more than rounding or `noise`."""
    return _TrustRegion(search, start, noise).descend()


class _TrustRegion:
    """Steps are no longer than the radius, which is never below the ever finer resolution."""

    def __init__(self, search: Search, start: Evaluation, noise: float) -> None:
        self._search, self._best, self._noise = search, start, noise
        self._incumbent = search.landscape.best
        self._axes = search.space.continuous
        self._radius = self._resolution = FIRST_RADIUS
        self._units = np.ones(len(self._axes))  # The model's coordinates are in these.
        self._failed_at = 0.0  # The radius of the last step tried; 0 if it was too short to try.
        self._model = self._surround(start)

    def descend(self) -> Evaluation:
        for _ in range(STEPS_PER_AXIS * (len(self._axes) + 2)):
            try:
                goes_on = self._step() or self._repair() or self._refine()
            except np.linalg.LinAlgError:
                break
            self._search.end_iteration()
            if not goes_on:
                break
        return self._best

    def _surround(self, start: Evaluation) -> Interpolation:
        """Two more points along each axis, both on one side where a bound is near."""
        space, axes, radius = self._search.space, self._axes, self._radius
        z = start.point[axes]
        ahead = np.where(z + radius <= space.upper[axes], radius, -2 * radius)
        behind = np.where(z - radius >= space.lower[axes], -radius, 2 * radius)
        offsets = np.vstack([np.diag(ahead), np.diag(behind)])
        positions = np.concatenate([z + ahead, z + behind])
        energies = measure_along_axes(
            self._search.landscape, start.point, np.tile(axes, 2), positions
        )
        self._consider(z + offsets[energies.argmin()], float(energies.min()))
        rises = energies.reshape(2, -1) - start.energy
        curvatures = abs((rises[0] / ahead - rises[1] / behind) / (ahead - behind))
        units = np.sqrt(STIFF * np.quantile(curvatures, 0.25) / curvatures)
        self._units = np.clip(
            np.where(np.isfinite(curvatures) & (units > 0), units, 1), LEAST_UNIT, 1
        )
        points = np.vstack([z, z + offsets]) / self._units
        return Interpolation(points, np.append(start.energy, energies))

    def _step(self) -> bool:
        """Try the model's minimum. False if that failed, or is too near to be worth a call."""
        model, energy = self._model, self._best.energy
        step, promised = minimize_quadratic(*model.quadratic(), self._radius, *self._room())
        length = math.sqrt(step @ step)
        if length < self._resolution / 2 or not promised > self._search.negligible(energy):
            self._resize(self._radius / 10)
            self._failed_at = 0.0
            return False
        found = self._evaluate(step)
        ratio = (energy - found) / promised
        self._failed_at = self._radius
        if ratio > GOOD_RATIO:
            self._resize(max(self._radius / 2, 2 * length))
        else:
            self._resize(max(self._radius / 2, length) if ratio > POOR_RATIO else length / 2)
        model.add(step, found, self._radius, ratio <= POOR_RATIO)
        return ratio > POOR_RATIO

    def _repair(self) -> bool:
        """Replace a point that is too far away by the one that tells the model most."""
        model = self._model
        distances = model.distances()
        farthest = int(distances.argmax())
        if distances[farthest] <= max(2 * self._radius, self._resolution / REFINEMENT):
            return self._failed_at > self._resolution
        radius = max(min(distances[farthest] / 10, self._radius), self._resolution)
        slopes, hessian = model.lagrange(farthest)
        options = [
            minimize_quadratic(sign * slopes, sign * hessian, radius, *self._room())
            for sign in (1, -1)
        ]
        step, _ = max(options, key=lambda option: option[1])
        model.replace(farthest, step, self._evaluate(step))
        return True

    def _refine(self) -> bool:
        """Lower the resolution, unless nothing is left to gain."""
        best, incumbent = self._best, self._incumbent
        least = max(self._search.negligible(best.energy), self._noise)
        if best.energy > incumbent.energy:
            least = max(least, HOPELESS_SPAN * (best.energy - incumbent.energy))
            if np.linalg.norm(best.point - incumbent.point) < KNOWN_GROUND:
                return False
        self._radius, self._resolution = self._resolution / 2, self._resolution * REFINEMENT
        return self._resolution > LAST_RESOLUTION and self._model.span() > least

    def _resize(self, radius: float) -> None:
        self._radius = radius if radius > 1.5 * self._resolution else self._resolution

    def _room(self) -> tuple[Array, Array]:
        space, center = self._search.space, self._model.center
        lower, upper = (side[self._axes] / self._units for side in (space.lower, space.upper))
        return lower - center, upper - center

    def _evaluate(self, step: Array) -> float:
        z = (self._model.center + step) * self._units
        energy = self._search.landscape.evaluate(self._point(z)).energy
        self._consider(z, energy)
        return energy

    def _consider(self, z: Array, energy: float) -> None:
        if energy < self._best.energy:
            self._best = Evaluation(self._point(z), energy)
            self._search.accept(energy)

    def _point(self, z: Array) -> Array:
        point = self._best.point.copy()
        point[self._axes] = z
        return self._search.space.clip(point)
