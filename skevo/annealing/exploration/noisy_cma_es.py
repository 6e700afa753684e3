"""CMA-ES on a noisy objective: it keeps its members far enough apart to be ranked.

As in Hansen's uncertainty handling, re-evaluations measure the noise, and sigma grows while noise
makes up most of the differences between members. The answer is not the luckiest member, but the
average of the distribution's recent means (Polyak and Ruppert).
"""

import math

import numpy as np

from skevo.annealing.exploration.cma_es import Distribution, Stagnation
from skevo.annealing.noise import FIRST_REPEATS, RACE_SHARE, Race
from skevo.annealing.problem.landscape import FEASIBLE_CEILING
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# The weight of each generation in the running estimates.
SMOOTHING = 0.2
# Sigma grows by this factor while two members differ less than this many times two repeats do.
GROWTH = 1.25
LEAST_SIGNAL = 3.0
# It grows no further than this, in windows. Wider, members reflected in a bound bias the mean.
WIDEST = 0.1
# Generations between races, which keep the incumbent fresh should the run be cut short.
RACE_INTERVAL = 20


def run_noisy_cma_es(search: Search, distribution: Distribution, race: Race) -> None:
    """Evolve `distribution` until its energies stop falling, and race what it has found."""
    space, landscape, tally = search.space, search.landscape, search.tally
    stagnation, size = Stagnation(search, distribution), distribution.size
    means: list[Array] = []
    levels: list[float] = []
    noise, spread, level = _Average(), _Average(), _Average()
    while True:
        points = space.reflect(distribution.draw(search.rng))
        measured = landscape(np.vstack([points, points[:1]]))
        energies = measured[:-1]
        median = float(np.median(energies))
        search.accept(median)
        search.end_iteration()
        if tally.is_feasible(median):
            noise.add(abs(measured[0] - measured[-1]))
            spread.add(float(np.median(abs(np.diff(energies)))))
        level.add(median)
        is_alive = distribution.adapt(energies.argsort())
        if spread.value < LEAST_SIGNAL * noise.value and distribution.width < WIDEST:
            distribution.sigma *= GROWTH
        means.append(space.reflect(distribution.mean))
        levels.append(level.value)
        is_over = (
            stagnation.is_reached(level.value, float(energies.min()), median)
            or tally.calls_left < size + 3 * FIRST_REPEATS + RACE_SHARE * tally.nfev
            or not is_alive
        )
        if is_over or len(means) % RACE_INTERVAL == 0:
            # The generations since the energies last fell by much of their noise, less the first
            # quarter of them, in which the mean was still on its way.
            settled = int(np.argmax(np.array(levels) <= levels[-1] + noise.value / 2))
            recent = means[settled + (len(means) - settled) // 4 :]
            center, energy = landscape.evaluate(np.mean(recent, axis=0))
            race.challenge(space.decode(center[None])[0], energy, support=size * len(recent))
        if is_over:
            return


class _Average:
    """An exponential moving average of finite values. It starts afresh after infeasible ones."""

    def __init__(self) -> None:
        self.value = math.inf

    def add(self, value: float) -> None:
        if math.isfinite(value):
            is_first = self.value > FEASIBLE_CEILING
            self.value = value if is_first else self.value + SMOOTHING * (value - self.value)
