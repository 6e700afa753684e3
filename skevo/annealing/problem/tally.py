"""The count of evaluations and the best of them, for states of any kind.

The search compares *energies*, and lower is always better. A feasible state's energy is its
value (negated to maximise). NaN and infinite values rank last.
"""

import math
import sys
from typing import Any

import numpy as np

from skevo.annealing.problem.function import Evaluate
from skevo.utils.budget import Budget, StopReason


class Stop(Exception):
    """Unwinds the search from wherever it is when a limit is reached."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class Tally:
    """Counts evaluations, keeps the best, and raises `Stop` once there may be no more."""

    def __init__(
        self,
        evaluate: Evaluate,
        budget: Budget,
        sign: int,
        maxfun: int | None,
        target: float | None,
    ) -> None:
        # The search silences NumPy's warnings; the user's function keeps the caller's settings.
        self.call = np.errstate(**np.geterr())(evaluate)
        self.budget, self.sign, self.maxfun = budget, sign, maxfun
        self._target = -math.inf if target is None else sign * target
        self.nfev = 0
        self.ceiling = sys.float_info.max  # The highest energy of a feasible state.
        self.best_x: Any = None
        self.best_energy, self.best_value = math.inf, math.nan

    @property
    def calls_left(self) -> float:
        return math.inf if self.maxfun is None else self.maxfun - self.nfev

    @property
    def has_met_target(self) -> bool:
        return self.best_energy <= self._target

    def check_limits(self) -> None:
        if self.has_met_target:
            raise Stop(StopReason.TARGET)
        if self.nfev == self.maxfun:
            raise Stop(StopReason.WORK)

    def is_feasible(self, energy: float) -> bool:
        return energy <= self.ceiling

    def to_value(self, energy: float) -> float:
        """A feasible energy in the user's terms; NaN for any other."""
        return self.sign * energy if self.is_feasible(energy) else math.nan
