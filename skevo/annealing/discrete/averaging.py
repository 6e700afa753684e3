"""A chain on a noisy objective: it repeats evaluations until a move can be judged.

Most neighbours are plainly worse, so only close calls are repeated, and only while the noise of
their mean exceeds the temperature. The best state is the winner of races, as it is for numbers.
"""

import math
from typing import Any

from skevo.annealing.discrete.chain import Chain
from skevo.annealing.noise import FIRST_REPEATS, RACE_SHARE, Race

# A call is close within this many standard errors.
CLOSE = 1.5
# A state's evaluations are at most this share of the root of the run's so far.
REPEATS_PER_ROOT = 0.25
# The present state may have been lucky. It is evaluated again after this many neighbours, and
# whenever their number has doubled.
FIRST_REVIEW = 8
# The weight of each repeat in the estimate of the noise.
SMOOTHING = 0.05
# Between races, the chain gets this many times the evaluations that the last one took.
RACE_PAUSE = 15


class Averaging:
    """Notices noise, and from then on averages the energies that a chain compares."""

    def __init__(self, chain: Chain) -> None:
        self._chain, self._race = chain, Race(chain)
        self._noise, self._due = 0.0, 0
        self._count = self._latest_count = 1  # Evaluations of the present state, and of the last.
        self._state, self._stay = chain.state, 0

    def reserve(self, length: int) -> float:
        """The evaluations of a cooling to leave for `conclude`."""
        return 3 * RACE_SHARE * length + 2 * FIRST_REPEATS if self._chain.is_noisy else 0

    def refine(
        self, state: Any, energy: float, allowance: float, temperature: float
    ) -> tuple[float, float]:
        """A neighbour's mean energy, as exact as the choice needs, and its reduced allowance."""
        chain, count = self._chain, 1
        self._review()
        most = 1 + REPEATS_PER_ROOT * math.sqrt(chain.tally.nfev)
        while True:
            # The error that is left acts as heat, so a neighbour must make up for it.
            error = self._noise / math.sqrt(count)
            is_close = abs(energy - chain.energy - (allowance - error)) < CLOSE * error
            if not (is_close and error > temperature and count < most):
                self._latest_count = count
                return energy, allowance - error
            energy, count = self._add_repeat(state, energy, count), count + 1

    def watch(self) -> None:
        """Between iterations, now and then: look for noise, or race the present state."""
        chain, tally = self._chain, self._chain.tally
        if (before := tally.nfev) < self._due:
            return
        if chain.is_noisy:
            self._challenge()
            self._due = tally.nfev + RACE_PAUSE * (tally.nfev - before)
        else:
            self._race.detect_noise()
            self._noise, self._due = self._race.noise, 2 * tally.nfev

    def conclude(self, end: int) -> None:
        """Race the last state of a cooling, and spend the rest on the winner's mean."""
        self._challenge()
        self._race.confirm(end - self._chain.tally.nfev)

    def _challenge(self) -> None:
        # A later state is colder, so it wins where a race is undecided.
        self._race.challenge(self._chain.state, self._chain.energy, self._chain.tally.nfev)

    def _review(self) -> None:
        chain = self._chain
        if chain.state is not self._state:
            self._state, self._count, self._stay = chain.state, self._latest_count, 0
        self._stay += 1
        if self._stay >= FIRST_REVIEW and self._stay.bit_count() == 1 and chain.energy < math.inf:
            chain.energy = self._add_repeat(chain.state, chain.energy, self._count)
            self._count += 1

    def _add_repeat(self, state: Any, mean: float, count: int) -> float:
        surprise = self._chain.repeat(state, 1).item() - mean
        self._chain.tally.check_limits()
        if not math.isfinite(surprise):  # A call that failed says nothing.
            return mean
        deviation = abs(surprise) * math.sqrt(math.pi / 2 * count / (count + 1))
        self._noise += SMOOTHING * (deviation - self._noise)
        return mean + surprise / (count + 1)
