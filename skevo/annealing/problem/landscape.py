"""The one door from points to the user's function: it counts, ranks and remembers the best.

Infeasible points rank after the feasible ones, by their violation.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.annealing.problem.constraints import PointConstraints
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.tally import Stop, Tally
from skevo.annealing.problem.variables import Array
from skevo.utils.budget import StopReason

# Under constraints, feasible energies end here, and infeasible ones begin far above.
FEASIBLE_CEILING = 1e150
ENERGY_PER_VIOLATION = 1e200
# The most numbers in one batch of points (2 MB), so that memory is linear in the dimension.
BATCH_NUMBERS = 2**18
# A point that meets its inequalities strictly is reported in place of a better one that needs
# their tolerance, if it gives up less than this share of the size of the values seen.
PRICE_OF_STRICTNESS = 1e-7

NO_SLACKS = np.empty(0)


class Evaluation(NamedTuple):
    """A point that has been evaluated."""

    point: Array
    energy: float


class Landscape:
    """Turns points of the present `space` into energies.

    `best` is the lowest evaluation until `is_noisy` is set. From then on only `set_best` moves it.
    """

    def __init__(
        self,
        tally: Tally,
        space: PointSpace,
        constraints: PointConstraints | None,
        gradient: Callable[[Array], Array] | None,
    ) -> None:
        self.tally, self.space, self.constraints = tally, space, constraints
        self._gradient, self.has_gradient = gradient, gradient is not None
        self.njev = 0
        self.is_noisy = False
        self.best = Evaluation(np.zeros(space.dim), math.inf)
        self._last_batch = np.empty(0)
        self._strict: tuple[float, Array | None] = (math.inf, None)
        self._first_value = 0.0
        x0 = space.variables.x0
        tally.best_x = np.full(len(space.variables.low), math.nan) if x0 is None else x0
        if constraints is not None:
            tally.ceiling = FEASIBLE_CEILING

    def __call__(self, points: Array) -> Array:
        return self.measure(points)[0]

    def evaluate(self, point: Array) -> Evaluation:
        return Evaluation(point, self.measure(point[None])[0].item())

    def best_of(self, points: Array) -> Evaluation:
        energies = self(points)
        return Evaluation(points[energies.argmin()], float(energies.min()))

    def repeat(self, x: Array, count: int = 1) -> Array:
        """Energies at exactly `x`, which a point may only approximate."""
        xs = x[None].repeat(count, axis=0)
        return self.measure(self.space.encode(x)[None].repeat(count, axis=0), xs)[0]

    def measure(self, points: Array, xs: Array | None = None) -> tuple[Array, list[float], Array]:
        """The energies, values and constraint slacks of a batch."""
        tally = self.tally
        xs = self.space.decode(points) if xs is None else xs
        allowed = int(min(len(xs), tally.calls_left))
        values: list[float] = []
        while (done := len(values)) < allowed:
            if done and tally.budget.seconds_left <= 0:
                raise Stop(StopReason.MAX_TIME)
            new: list[float] = []
            try:
                tally.call(xs[done:allowed].copy(), new)
            finally:
                if new:
                    values += new
                    ranked = self.record(points[: len(values)], xs[: len(values)], values, len(new))
        tally.check_limits()
        return ranked[0], values, ranked[1]

    def record(
        self, points: Array, xs: Array, values: list[float], calls: int
    ) -> tuple[Array, Array]:
        """Account for `calls` that have been made; return the batch's energies and slacks."""
        tally = self.tally
        energies, slacks = self._rank(xs, values)
        lowest = energies.argmin()
        if (energies[lowest] < self.best.energy and not self.is_noisy) or not tally.nfev:
            best = Evaluation(points[lowest].copy(), float(energies[lowest]))
            self.set_best(best, xs[lowest].copy(), float(values[lowest]))
        tally.nfev += calls
        self._last_batch, self._last_x = points, xs[-1]
        return energies, slacks

    def set_best(self, best: Evaluation, x: Array, value: float) -> None:
        self.best = best
        self.tally.best_x, self.tally.best_energy, self.tally.best_value = x, best.energy, value

    def change_space(self, space: PointSpace) -> None:
        self.space, self._last_batch = space, np.empty(0)
        point = space.encode(self.tally.best_x)
        space.relax_margins(point)
        self.best = Evaluation(space.clip(point), self.best.energy)

    def gradient(self, point: Array) -> Array:
        """The user's gradient of the energy."""
        assert self._gradient is not None
        if not np.array_equal(point[None], self._last_batch):
            self.evaluate(point)  # With jac=True the gradient comes from this call: count it.
        self.njev += 1
        gradient = self._gradient(self._last_x.copy())
        return self.tally.sign * self.space.encode_gradient(gradient, point)

    def reported(self) -> tuple[Array, float]:
        """The x and value to report: the best, or a strictly feasible one that is as good."""
        tally, (energy, x) = self.tally, self._strict
        price = PRICE_OF_STRICTNESS * max(abs(tally.best_value), abs(self._first_value))
        if x is not None and not self.is_noisy and energy <= self.best.energy + price:
            return x.copy(), tally.sign * energy
        return tally.best_x.copy(), tally.best_value

    def _rank(self, xs: Array, values: list[float]) -> tuple[Array, Array]:
        energies = np.array(values) if self.tally.sign > 0 else np.negative(values)
        if not math.isfinite(sum(values)):
            energies[~np.isfinite(values)] = math.inf
        if self.constraints is None:
            return energies, NO_SLACKS
        slacks = self.constraints.slacks(xs)
        violations = self.constraints.violations(slacks)
        ranked = np.where(
            violations > 0,
            ENERGY_PER_VIOLATION * violations,
            np.minimum(energies, FEASIBLE_CEILING),
        )
        ranked[energies == math.inf] = math.inf
        strict = np.where((violations == 0) & self.constraints.is_strict(slacks), ranked, math.inf)
        if strict.min() < self._strict[0]:
            self._strict = float(strict.min()), xs[strict.argmin()].copy()
        if not self._first_value and ranked.min() < FEASIBLE_CEILING:
            self._first_value = float(ranked.min())
        return ranked, slacks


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
