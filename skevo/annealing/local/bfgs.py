"""Descent by BFGS, projected on the bounds.

On finite differences it reaches the bottom more often than SciPy's L-BFGS-B (see the `descents`
benchmark): it sharpens its differences when they fail, and backs away from undefined regions.
"""

import math
from collections.abc import Callable

import numpy as np

from skevo.annealing.local import differences
from skevo.annealing.local.descent import Descent, RoughDescent
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# The length of the first step, in windows, before any curvature is known.
FIRST_STEP = 0.05
# Updates kept before the curvature is learnt afresh. Memory is this many vectors, twice.
MEMORY = 300
# Trials along one direction: each rescales the step at most tenfold, but later ones may shorten
# it more, to reach minima that are tiny beside their window.
LINE_TRIALS = 12
MOST_RESCALING = 10.0
# A step within this factor of the parabola's minimum is good enough.
NEAR_ENOUGH = 1.6

# The gradients followed in turn, cheapest first, and whether to forget the curvature before:
# what was learnt from a gradient at the end of its accuracy may be noise.
GIVEN = [(differences.given_gradient, False), (differences.given_gradient, True)]
ESTIMATED = [
    (differences.forward_gradient, False),
    (differences.central_gradient, False),
    (differences.central_gradient, True),
    (differences.relative_gradient, False),
]


def descend_bfgs(search: Search, current: Evaluation) -> Evaluation:
    """Go downhill from `current`, on ever sharper gradients while its basin is the best."""
    descent, inverse_hessian = Descent(search, current), _InverseHessian(search.space.dim)
    for gradient_at, afresh in GIVEN if search.landscape.has_gradient else ESTIMATED:
        if afresh:
            inverse_hessian.forget()
        _follow(search, descent, gradient_at, inverse_hessian)
        if not descent.deserves_sharper_slopes:
            break
    return descent.current


def descend_roughly(search: Search, current: Evaluation, shape: Array) -> Evaluation:
    """Go just far enough to compare a basin with the best, expecting it to have that `shape`."""
    descent, inverse_hessian = RoughDescent(search, current), _InverseHessian(len(shape), shape)
    _follow(search, descent, differences.forward_gradient, inverse_hessian)
    return descent.current


def _follow(
    search: Search,
    descent: Descent,
    gradient_at: Callable[[Search, Evaluation], Array],
    inverse_hessian: "_InverseHessian",
) -> None:
    gradient = gradient_at(search, descent.current)
    while True:
        point = descent.current.point
        free = search.space.can_descend(point, gradient)
        direction = inverse_hessian.direction(gradient * free) * free
        if not descent.move(_line_search(search, descent.current, direction, gradient)):
            return
        previous, gradient = gradient, gradient_at(search, descent.current)
        inverse_hessian.update(descent.current.point - point, (gradient - previous) * free)


class _InverseHessian:
    """`shape @ shape.T`, or a multiple of the identity, plus BFGS updates of two vectors each."""

    def __init__(self, dim: int, shape: Array | None = None) -> None:
        self._steps, self._corrections = np.empty((2, MEMORY, dim))
        self._count, self._scale, self._shape = 0, 0.0, shape

    def forget(self) -> None:
        self._count, self._shape = 0, None

    def direction(self, gradient: Array) -> Array:
        if not self._count and self._shape is None:
            return -FIRST_STEP * gradient / np.abs(gradient).max()
        return -self._times(gradient)

    def update(self, step: Array, change: Array) -> None:
        curvature = step.dot(change)
        if not curvature > 0:
            return
        self._count %= MEMORY
        if not self._count:
            self._scale = step.dot(step) / curvature
        predicted = self._times(change)
        stretch = (1 + change.dot(predicted) / curvature) / 2
        self._steps[self._count] = step
        self._corrections[self._count] = (stretch * step - predicted) / curvature
        self._count += 1

    def _times(self, vector: Array) -> Array:
        steps, corrections = self._steps[: self._count], self._corrections[: self._count]
        updates = corrections.dot(vector).dot(steps) + steps.dot(vector).dot(corrections)
        if self._shape is not None:
            return self._shape.dot(vector.dot(self._shape)) + updates
        return self._scale * vector + updates


def _line_search(
    search: Search, start: Evaluation, direction: Array, gradient: Array
) -> Evaluation:
    """The best point found along `direction`, by parabolas through the start's value and slope."""
    slope = float(direction.dot(gradient))
    best, length = start, 1.0
    for attempt in range(LINE_TRIALS):
        if not search.negligible(start.energy) < -slope * length < math.inf:
            break
        trial = search.landscape.evaluate(search.space.clip(start.point + length * direction))
        is_better = trial.energy < best.energy
        if not is_better and best is not start:
            break
        expected = -slope * length
        bend = trial.energy - start.energy + expected
        rescaling = min(expected / (2 * bend), MOST_RESCALING) if bend > 0 else MOST_RESCALING
        if is_better:
            best = trial
            if rescaling < NEAR_ENOUGH:
                break
        length *= max(rescaling, MOST_RESCALING ** -(1 + attempt // 2))
    return best
