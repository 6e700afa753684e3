"""The one door to the user's function: it counts, ranks and remembers the best.

The search compares *energies*, and lower is always better. A feasible point's energy is its
value (negated to maximise). Infeasible points rank after those, by their violation. NaN and
infinite values rank last.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.annealing.problem.constraints import Constraints
from skevo.annealing.problem.function import Evaluate, Function
from skevo.annealing.problem.space import Array, Space
from skevo.utils.budget import StopReason

# Under constraints, feasible energies end here, and infeasible ones begin far above.
FEASIBLE_CEILING = 1e150
ENERGY_PER_VIOLATION = 1e200
# The most numbers in one batch of points (2 MB), so that memory is linear in the dimension.
BATCH_NUMBERS = 2**18

NO_SLACKS = np.empty(0)


class Stop(Exception):
    """Unwinds the search from wherever it is when a limit is reached."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class Candidate(NamedTuple):
    """A point that has been evaluated."""

    point: Array
    energy: float


class Objective:
    """Turns points into energies, and raises `Stop` once it may not be called again."""

    def __init__(
        self,
        function: Function,
        evaluate: Evaluate,
        space: Space,
        constraints: Constraints | None,
        *,
        sign: int,
        maxfun: int | None,
        target: float | None,
    ) -> None:
        self.function, self.space, self.constraints = function, space, constraints
        self.sign, self.maxfun = sign, maxfun
        # The search silences NumPy's warnings; the user's function keeps the caller's settings.
        self._evaluate = np.errstate(**np.geterr())(evaluate)
        self._target = -math.inf if target is None else sign * target
        self.nfev = self.njev = 0
        self.best = Candidate(np.zeros(space.dim), math.inf)
        self.best_value = math.nan
        self._last_batch = np.empty(0)

    @property
    def calls_left(self) -> float:
        return math.inf if self.maxfun is None else self.maxfun - self.nfev

    def __call__(self, points: Array) -> Array:
        return self.measure(points)[0]

    def evaluate(self, point: Array) -> Candidate:
        return Candidate(point, self.measure(point[None])[0].item())

    def best_of(self, points: Array) -> Candidate:
        energies = self(points)
        return Candidate(points[energies.argmin()], float(energies.min()))

    def measure(self, points: Array) -> tuple[Array, list[float], Array]:
        """The energies, values and constraint slacks of a batch."""
        allowed = points if self.maxfun is None else points[: self.maxfun - self.nfev]
        values = self._evaluate(self.space.decode(allowed))
        energies, slacks = self.record(points[: len(values)], values)
        if len(values) < len(points):
            raise Stop(StopReason.MAX_TIME)
        return energies, values, slacks

    def record(self, points: Array, values: list[float]) -> tuple[Array, Array]:
        """Account for calls that have been made; return their energies and slacks."""
        energies, slacks = self._rank(points, values)
        lowest = energies.argmin()
        if energies[lowest] < self.best.energy or not self.nfev:
            self.best = Candidate(points[lowest].copy(), float(energies[lowest]))
            self.best_value = float(values[lowest])
        self.nfev += len(values)
        self._last_batch = points
        if self.best.energy <= self._target:
            raise Stop(StopReason.TARGET)
        if self.nfev == self.maxfun:
            raise Stop(StopReason.WORK)
        return energies, slacks

    def gradient(self, point: Array) -> Array:
        """The user's gradient of the energy."""
        if not np.array_equal(point[None], self._last_batch):
            self.evaluate(point)  # With jac=True the gradient comes from this call: count it.
        self.njev += 1
        x = self.space.decode(point[None])[0]
        return self.sign * self.space.encode_gradient(self.function.gradient(x))

    def is_feasible(self, energy: float) -> bool:
        return energy < math.inf if self.constraints is None else energy <= FEASIBLE_CEILING

    def to_value(self, energy: float) -> float:
        """A feasible energy in the user's terms; NaN for any other."""
        return self.sign * energy if self.is_feasible(energy) else math.nan

    def _rank(self, points: Array, values: list[float]) -> tuple[Array, Array]:
        energies = np.array(values) if self.sign > 0 else np.negative(values)
        slacks = NO_SLACKS
        if self.constraints is not None:
            slacks = self.constraints.slacks(self.space.decode(points))
            violations = self.constraints.violations(slacks)
            feasible = np.minimum(energies, FEASIBLE_CEILING)
            energies = np.where(violations > 0, ENERGY_PER_VIOLATION * violations, feasible)
        if not math.isfinite(sum(values)):
            energies[~np.isfinite(values)] = math.inf
        return energies, slacks


def measure_along_axes(
    measure: Callable[[Array], Array], point: Array, axes: NDArray[np.intp], positions: Array
) -> Array:
    """`measure` of `point` with each of `axes` in turn moved to its position."""
    size = max(1, BATCH_NUMBERS // len(point))
    results = []
    for first in range(0, len(axes), size):
        moved = axes[first : first + size]
        batch = point[None].repeat(len(moved), axis=0)
        batch[np.arange(len(moved)), moved] = positions[first : first + size]
        results.append(measure(batch))
    return np.concatenate(results)
