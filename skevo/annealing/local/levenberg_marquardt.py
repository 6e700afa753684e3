"""Descent on a model's residuals, by Levenberg-Marquardt steps projected on the bounds."""

import numpy as np

from skevo.annealing.fitting.loss import ResidualLoss
from skevo.annealing.local import differences
from skevo.annealing.local.descent import Descent
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# Damping is added to a Gram matrix with a unit diagonal. The least keeps it invertible.
FIRST_DAMPING = 1e-3
LEAST_DAMPING = 1e-13
MOST_DAMPING = 1e8
# Falling more slowly than it rises wastes fewer trials in a curved valley.
DAMPING_FALL = 3.0
DAMPING_RISE = 4.0
# A step that gains less than this share of its promise has overshot, and would zigzag.
TRUSTED_SHARE = 0.25


def descend_levenberg_marquardt(
    loss: ResidualLoss, search: Search, current: Evaluation
) -> Evaluation:
    """Go downhill from `current`, with steps that suit the window and then each parameter."""
    descent, stepper = Descent(search, current), _Stepper(loss, search, current)
    for steps_at in (differences.forward_steps, differences.relative_steps):
        stepper.damping = FIRST_DAMPING
        while descent.move(stepper.step(steps_at(search.space, descent.current.point))):
            pass
        if not descent.deserves_sharper_slopes:
            break
    return descent.current


class _Stepper:
    def __init__(self, loss: ResidualLoss, search: Search, start: Evaluation) -> None:
        self._loss, self._search, self.damping = loss, search, FIRST_DAMPING
        self._current, self._residuals = self._measure(start.point)

    def step(self, difference_steps: Array) -> Evaluation:
        """Take the least damped step that improves, if any does."""
        search, (point, energy) = self._search, self._current
        weights = self._loss.root_weights(self._residuals)
        columns, units = self._linearise(weights, difference_steps)
        gram, gradient = columns @ columns.T, columns @ (weights * self._residuals)
        while self.damping < MOST_DAMPING:
            damped = gram + self.damping * np.eye(len(gram))
            move = np.linalg.solve(damped, -gradient)
            promised = -2 * move @ (gradient + gram @ move / 2)
            if not search.negligible(energy) < promised < np.inf:
                break
            trial, residuals = self._measure(point + move * units)
            if energy <= trial.energy < np.inf:
                # What the linear model missed shows how the valley bends: follow it.
                missed = weights * (residuals - self._residuals) - move @ columns
                move -= np.linalg.solve(damped, columns @ missed)
                trial, residuals = self._measure(point + np.nan_to_num(move * units))
            is_trusted = energy - trial.energy > TRUSTED_SHARE * promised
            factor = 1 / DAMPING_FALL if is_trusted else DAMPING_RISE
            self.damping = max(factor * self.damping, LEAST_DAMPING)
            if trial.energy < energy:
                self._current, self._residuals = trial, residuals
                break
        return self._current

    def _linearise(self, weights: Array, steps: Array) -> tuple[Array, Array]:
        """The weighted Jacobian's columns at unit length, and the factor on each (0 if held)."""
        space, point = self._search.space, self._current.point
        columns = differences.jacobian(space, self._measure_all, point, self._residuals, steps).T
        columns *= weights
        units = 1 / np.linalg.norm(columns, axis=1)
        moves = space.can_descend(point, columns @ (weights * self._residuals)) & np.isfinite(units)
        units = np.where(moves, units, 0)
        columns *= units[:, None]
        return columns, units

    def _measure(self, point: Array) -> tuple[Evaluation, Array]:
        point = self._search.space.clip(point)
        xs = self._search.space.decode(point[None])
        total, residuals = self._loss.measure(xs[0])
        energies, _ = self._search.landscape.record(point[None], xs, [total], calls=1)
        self._search.tally.check_limits()
        return Evaluation(point, energies.item()), residuals

    def _measure_all(self, points: Array) -> Array:
        return np.array([self._measure(point)[1] for point in points])
