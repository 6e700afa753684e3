"""The Markov chain: its present state, and the account of what it has evaluated."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skevo.annealing.discrete.states import copy_state
from skevo.annealing.problem.tally import Stop, Tally
from skevo.annealing.tracker import Tracker
from skevo.utils.budget import StopReason
from skevo.utils.progress import Report

# A sum of changes may miss the objective by this share of all that was added, as in float32.
DRIFT = 1e-5


class Chain(Tracker):
    """A tracker of discrete states, which are never changed once they have an energy."""

    def __init__(
        self,
        tally: Tally,
        start: Any,
        is_array: bool,
        report: Report,
        callback: Callable[..., Any] | None,
        tol: float,
    ) -> None:
        super().__init__(tally, report, callback, tol)
        self.state, self.energy = start, math.inf
        self._is_array = is_array
        tally.best_x = start
        self._summed = 0.0  # The size of the changes added since `energy` came from the objective.
        self._best_is_summed = self._is_noisy = False

    @property
    def is_noisy(self) -> bool:
        return self._is_noisy

    def evaluate(self, state: Any) -> float:
        energy = self._call(state)
        self._record(state, energy, is_summed=False)
        return energy

    def repeat(self, x: Any, count: int) -> np.ndarray:
        """The caller checks the limits after the last, once it has taken them all into account."""
        energies = []
        for _ in range(count):
            self._check_limits()
            energies.append(self._call(x))
        return np.array(energies)

    def estimate_best(self, x: Any, mean: float) -> None:
        tally, self._is_noisy = self.tally, True
        tally.best_x, tally.best_energy, tally.best_value = x, mean, tally.sign * mean

    def add_change(self, state: Any, change: float) -> float:
        """The energy of a neighbour whose change in value is known. It counts as an evaluation."""
        energy = self.energy + self.tally.sign * change
        if self.energy == math.inf or self.tally.calls_left <= 1 or self._is_noisy:
            return self.evaluate(state)
        energy = energy if math.isfinite(energy) else math.inf
        self._summed += abs(change) if energy < math.inf else 0
        self.tally.nfev += 1
        self._record(state, energy, is_summed=True)
        return energy

    def move(self, state: Any, energy: float, temperature: float) -> None:
        self.state, self.energy = state, energy
        self.accept(energy, temperature)

    def end_iteration(self) -> None:
        if self._summed:
            self._check_sum()
        super().end_iteration()

    def _call(self, state: Any) -> float:
        if self._is_array:
            batch = state[None].copy()
        else:
            batch = np.empty(1, dtype=object)
            batch[0] = copy_state(state)
        values: list[float] = []
        self.tally.call(batch, values)
        self.tally.nfev += 1
        self._value = values[0]
        return self.tally.sign * values[0] if math.isfinite(values[0]) else math.inf

    def _record(self, state: Any, energy: float, is_summed: bool) -> None:
        tally = self.tally
        if (energy < tally.best_energy and not self._is_noisy) or tally.nfev == 1:
            value = tally.sign * energy if is_summed else self._value
            tally.best_x, tally.best_energy, tally.best_value = state, energy, value
            self._best_is_summed = is_summed
        self._check_limits()

    def _check_limits(self) -> None:
        tally = self.tally
        is_late = tally.budget.max_time is not None and tally.budget.seconds_left <= 0
        if tally.calls_left == 1 or tally.has_met_target or is_late:
            self._confirm_best()
        tally.check_limits()
        if is_late:
            raise Stop(StopReason.MAX_TIME)

    def _confirm_best(self) -> None:
        """Replace a sum of changes by the objective's own value, before it can be reported."""
        tally = self.tally
        if self._best_is_summed:
            self._best_is_summed = False
            tally.best_energy = self._checked(tally.best_x, tally.best_energy)
            tally.best_value = self._value

    def _check_sum(self) -> None:
        self._confirm_best()
        self.tally.check_limits()
        self.energy, self._summed = self._checked(self.state, self.energy), 0.0
        self.tally.check_limits()

    def _checked(self, state: Any, expected: float) -> float:
        energy = self._call(state)
        if not abs(energy - expected) <= DRIFT * (abs(expected) + self._summed):
            raise ValueError(
                f"The changes that neighbors returned add up to {self.tally.sign * expected:g}, "
                f"but the objective is {self._value:g}. A change is the new value less the old."
            )
        return energy

    def _reported(self) -> tuple[Any, float]:
        return copy_state(self.tally.best_x), self.tally.best_value
