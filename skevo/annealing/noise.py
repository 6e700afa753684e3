"""Noticing that an objective is noisy, and choosing its best point by repeated evaluation."""

import math
from typing import Any

import numpy as np
from scipy import special

from skevo.annealing.problem.variables import Array
from skevo.annealing.tracker import Tracker

# Values at one point that differ by less than this share are a sum taken in another order.
REORDERED_SUM = 1e-11
# Means that differ by this many standard errors are told apart...
SIGNIFICANT = 3.0
# ...and below this many, the point with more support wins.
TIE = 2.0
# A race begins with this many evaluations a side, and may take this share of the run so far.
FIRST_REPEATS = 3
RACE_SHARE = 0.01


class Race:
    """Keeps the incumbent: the point with the least mean of fresh evaluations.

    The value that made a point a candidate was chosen for being low, so it is never counted.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._checked = math.inf
        self._energies = np.empty(0)
        self._support = 0

    @property
    def noise(self) -> float:
        """The deviation of the incumbent's evaluations."""
        return _deviation(self._energies)

    @property
    def has_checked(self) -> bool:
        return self._checked < math.inf

    def detect_noise(self) -> None:
        """Evaluate the best point again, if it is far better than the last one checked."""
        tracker, tally = self._tracker, self._tracker.tally
        energy, x = tally.best_energy, tally.best_x
        is_due = tracker.is_worth_having(self._checked - energy)
        if tracker.is_noisy or not is_due or not tally.is_feasible(energy):
            return
        if tally.budget.seconds_left <= 0:
            return
        self._checked = energy
        (again,) = tracker.repeat(x, 1)
        if REORDERED_SUM * abs(energy) < abs(again - energy) < math.inf:
            self._crown(x, np.array([energy, again]))
            self._crown(x, np.append(again, tracker.repeat(x, FIRST_REPEATS - 1)))

    def challenge(self, x: Any, energy: float, support: int = 0) -> None:
        """Race `x`, which has shown that `energy`, against the incumbent.

        `support` counts the evaluations averaged into its position. Those say more than a race
        can, so where the race is undecided the point with more support wins.
        """
        tracker, tally = self._tracker, self._tracker.tally
        is_promising = energy < tally.best_energy + SIGNIFICANT * self.noise
        if not (is_promising or (support > self._support and tally.is_feasible(energy))):
            return
        if tally.calls_left <= FIRST_REPEATS or tracker.is_best(x):
            return
        energies, spare = tracker.repeat(x, FIRST_REPEATS), RACE_SHARE * tally.nfev
        while abs(lead := _lead(energies, self._energies)) < SIGNIFICANT:
            count = min(len(energies), len(self._energies))
            if count > spare or count >= tally.calls_left:
                break
            if len(energies) == count:
                energies = np.append(energies, tracker.repeat(x, count))
            else:
                self.confirm(count)
        # Support counts only against a small lead: a short race may leave a large one undecided.
        handicap = TIE * np.sign(support - self._support)
        if lead + handicap > 0:
            self._support = support
            self._crown(x, energies)

    def confirm(self, count: int) -> None:
        """Add `count` evaluations to the incumbent's mean."""
        x = self._tracker.tally.best_x
        self._crown(x, np.append(self._energies, self._tracker.repeat(x, count)))

    def _crown(self, x: Any, energies: Array) -> None:
        self._energies = energies
        self._tracker.estimate_best(x, _mean(energies))
        self._tracker.tally.check_limits()


def _mean(energies: Array) -> float:
    """A simulator that fails now and then is judged by the calls that did not."""
    finite = energies[np.isfinite(energies)]
    return float(finite.mean()) if len(finite) else math.inf


def _deviation(energies: Array) -> float:
    finite = energies[np.isfinite(energies)]
    size = abs(finite).max(initial=0)  # Divided out, lest the squares overflow or vanish.
    return float(size * (finite / size).std(ddof=1)) if len(finite) > 1 and size else 0.0


def _lead(challenger: Array, incumbent: Array) -> float:
    """By how many standard errors the challenger's mean is lower."""
    gap = _mean(incumbent) - _mean(challenger)
    error = math.hypot(*(_deviation(each) / len(each) ** 0.5 for each in (challenger, incumbent)))
    if not error:
        return math.copysign(math.inf, gap or -1)
    # A few repeats give only a rough error, so Student's t is turned into a normal deviate.
    freedom = 2 * min(len(challenger), len(incumbent)) - 2
    return float(special.ndtri(special.stdtr(freedom, gap / error)))
