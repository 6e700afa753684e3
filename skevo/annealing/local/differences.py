"""Finite differences that stay within the bounds, along the continuous axes."""

from collections.abc import Callable

import numpy as np

from skevo.annealing.problem.landscape import Evaluation, measure_along_axes
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Steps in windows, near the square and cube roots of the precision, where rounding and
# curvature spoil a difference equally.
FORWARD_STEP = 1e-8
CENTRAL_STEP = 1e-6
# A forward difference below this share of the value has under three digits above rounding.
FAINTEST_DIFFERENCE = 1e-13
# Where a range is narrow beside its values, a step must still span many floats.
SMALLEST_STEP = 1e-14
# The size that a coordinate of zero counts as having, in windows.
ZERO_MAGNITUDE = 1e-12


def forward_steps(space: PointSpace, point: Array) -> Array:
    return np.maximum(FORWARD_STEP, SMALLEST_STEP * space.magnitude(point))


def relative_steps(space: PointSpace, point: Array) -> Array:
    """In proportion to each variable, for minima far smaller than their window."""
    magnitude = space.magnitude(point)
    return FORWARD_STEP * np.where(magnitude > 0, magnitude, ZERO_MAGNITUDE)


def jacobian(
    space: PointSpace,
    measure: Callable[[Array], Array],
    point: Array,
    at_point: Array | float,
    steps: Array,
) -> Array:
    """Forward differences of `measure`, which gives a row for each point, as (outputs, axes)."""
    axes, ahead = space.continuous, point + steps
    positions = np.where(ahead <= space.upper, ahead, np.maximum(point - steps, space.lower))[axes]
    moved = measure_along_axes(measure, point, axes, positions)
    return _finite((moved - at_point).T / (positions - point[axes]))


def forward_gradient(search: Search, current: Evaluation) -> Array:
    space = search.space
    gradient = np.zeros(space.dim)
    steps = forward_steps(space, current.point)
    gradient[space.continuous] = jacobian(space, search.landscape, *current, steps)
    if abs(gradient).max() * FORWARD_STEP < FAINTEST_DIFFERENCE * abs(current.energy):
        return central_gradient(search, current)
    return gradient


def central_gradient(search: Search, current: Evaluation) -> Array:
    steps = np.maximum(CENTRAL_STEP, forward_steps(search.space, current.point))
    return _central(search, current, steps)


def relative_gradient(search: Search, current: Evaluation) -> Array:
    return _central(search, current, relative_steps(search.space, current.point))


def given_gradient(search: Search, current: Evaluation) -> Array:
    return np.where(search.space.grain > 0, 0, _finite(search.landscape.gradient(current.point)))


def _central(search: Search, current: Evaluation, steps: Array) -> Array:
    space, axes = search.space, search.space.continuous
    positions = space.clip(current.point + np.array([steps, -steps]))[:, axes]
    energies = measure_along_axes(
        search.landscape, current.point, np.tile(axes, 2), positions.ravel()
    )
    energies = energies.reshape(2, -1)
    # Beside an undefined region, the difference becomes one-sided.
    undefined = energies == np.inf
    ahead, behind = np.where(undefined, current.point[axes], positions)
    above, below = np.where(undefined, current.energy, energies)
    gradient = np.zeros(space.dim)
    gradient[axes] = _finite((above - below) / (ahead - behind))
    return gradient


def _finite(slopes: Array) -> Array:
    return np.where(np.isfinite(slopes), slopes, 0.0)
