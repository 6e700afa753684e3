"""What the stages of a search over numbers share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.problem.landscape import Evaluation, Landscape
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.variables import Array
from skevo.annealing.tracker import Tracker
from skevo.utils.budget import StopReason
from skevo.utils.progress import Report

# Points nearer than this many windows, on the scale in use, are the same minimum.
SAME_MINIMUM = 1e-7
# Rounding leaves a minimum's place this uncertain, so a lower value within it needs no descent.
CONVERGED_WITHIN = 1e-6

LIMITS = (StopReason.WORK, StopReason.MAX_ITER, StopReason.MAX_TIME)


class Search(Tracker):
    """A tracker with a landscape, and the generator that the stages draw from."""

    def __init__(
        self,
        landscape: Landscape,
        rng: np.random.Generator,
        report: Report,
        callback: Callable[..., Any] | None,
        tol: float,
    ) -> None:
        super().__init__(landscape.tally, report, callback, tol)
        self.landscape, self.rng = landscape, rng
        self.linear_space = landscape.space
        self.must_converge = False  # Whether the run has descents, which success waits for.
        self._converged: tuple[float, Array | None] = (math.inf, None)

    @property
    def space(self) -> PointSpace:
        return self.landscape.space

    @property
    def is_noisy(self) -> bool:
        return self.landscape.is_noisy

    def repeat(self, x: Array, count: int) -> Array:
        return self.landscape.repeat(x, count)

    def estimate_best(self, x: Array, mean: float) -> None:
        self.landscape.is_noisy, self.must_converge = True, False
        self.landscape.set_best(Evaluation(self.space.encode(x), mean), x, self.tally.sign * mean)

    def is_best(self, x: Array) -> bool:
        return np.array_equal(x, self.tally.best_x)

    def note_convergence(self) -> None:
        """A descent has ended of its own accord at the best point."""
        self._converged = self.tally.best_energy, self.tally.best_x

    def has_converged(self) -> bool:
        energy, x = self._converged
        return x is not None and not (
            self.is_worth_having(energy - self.tally.best_energy)
            and self._distance(x) > CONVERGED_WITHIN
        )

    def _distance(self, x: Array) -> float:
        return abs(self.space.encode(x) - self.landscape.best.point).max(initial=0)

    def _is_elsewhere(self, x: Array) -> bool:
        return self._distance(x) > SAME_MINIMUM

    def _reported(self) -> tuple[Array, float]:
        return self.landscape.reported()

    def _details(self, x: Array) -> dict[str, Any]:
        landscape = self.landscape
        details: dict[str, Any] = {}
        if landscape.has_gradient:
            details["njev"] = landscape.njev
        if landscape.constraints is not None and self.tally.nfev:
            details["maxcv"] = landscape.constraints.largest_violation(x)
        return details

    def _verdict(self, reason: StopReason, result: OptimizeResult) -> tuple[int, str]:
        status, message = super()._verdict(reason, result)
        if status:
            return status, message
        if not self.tally.is_feasible(self.tally.best_energy):
            return 2, f"No feasible point was found: the constraint violation is {result.maxcv:g}."
        if self.linear_space.is_at_horizon(result.x):
            return 3, "The objective seems unbounded: it improves as far out as the search goes."
        if reason in LIMITS and self.must_converge and not self.has_converged():
            return 4, f"{message} The descent from the best point had not converged."
        return status, message
