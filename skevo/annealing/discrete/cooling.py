"""Cooling a chain of discrete states.

As in Lam's schedule, the temperature is steered so that a set share of the neighbours drawn is
accepted uphill, and that share falls. So it has the objective's units with no tuning, and no
time goes on a melt that forgets everything, or on a chain that is frozen.
"""

import math
from collections.abc import Iterator

import numpy as np

from skevo.annealing.discrete.averaging import Averaging
from skevo.annealing.discrete.chain import Chain
from skevo.annealing.discrete.neighbors import Neighborhood, UserNeighborhood
from skevo.annealing.discrete.permutations import Permutations
from skevo.annealing.settings import Settings
from skevo.annealing.tracker import PAYING_GAIN

# The share of neighbours accepted uphill falls by this factor over a cooling.
ACCEPTANCE_FALL = 70
# Level moves carry a chain along without heat. So a cooling's first share is divided by
# 1 + LEVEL_RELIEF * (the share of moves that are level, as a moving average).
LEVEL_RELIEF = 20
LEVEL_SMOOTHING = 0.002
# The temperature changes by this share for each uphill move too many or too few.
GAIN = 0.02
# It starts at this share of the first rise seen, at which such a rise is seldom accepted.
FIRST_WARMTH = 0.1
# Iterations in a cooling. The last few are a quench from the best state, at no temperature.
ITERATIONS = 100
QUENCH_ITERATIONS = 3
# With no maxfun, the first cooling tries each neighbour about this often, up to a limit. Each
# later one is twice as long, until a few in a row have not paid.
FIRST_SWEEPS = 2
LONGEST_FIRST_COOLING = 20_000
IDLE_COOLINGS = 2
MOST_COOLINGS = 6
# Random allowances are drawn this many at a time.
BLOCK = 1024


def anneal_states(chain: Chain, settings: Settings, rng: np.random.Generator) -> None:
    chain.move(chain.state, chain.evaluate(chain.state), 0.0)
    neighborhood: Neighborhood
    if callable(settings.neighbors):
        neighborhood = UserNeighborhood(chain, settings.neighbors, rng)
    elif len(chain.state) > 1:
        neighborhood = Permutations(chain, rng)
    else:
        return
    cooling, tally = _Cooling(chain, neighborhood, settings, rng), chain.tally
    if tally.maxfun is not None:
        cooling.run(tally.maxfun - tally.nfev)
        return
    length, idle = min(FIRST_SWEEPS * neighborhood.size, LONGEST_FIRST_COOLING), 0
    for count in range(MOST_COOLINGS if settings.reheat else 1):
        paid_at = chain.paid_at
        cooling.run(max(length, ITERATIONS) * 2**count)
        idle = idle + 1 if chain.paid_at == paid_at else 0
        if idle == IDLE_COOLINGS:
            return


class _Cooling:
    """The temperature of a chain, and the walks that it makes."""

    def __init__(
        self, chain: Chain, neighborhood: Neighborhood, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._chain, self._neighborhood, self._settings = chain, neighborhood, settings
        self._temperature = self._steepest = self._level_share = 0.0
        self._end = self._length = 0  # Of the present cooling, in evaluations.
        self._averaging = Averaging(chain)
        self._allowances = self._draw_allowances(rng)

    def run(self, length: int) -> None:
        """Cool once, over `length` evaluations."""
        settings, first = self._settings, self._chain.tally.nfev
        self._end, self._length = first + length, length
        self._averaging.watch()
        if settings.temperature is None and settings.cooling is None:
            self._cool_by_acceptance(first + np.linspace(0, length, ITERATIONS + 1)[1:])
        else:
            self._cool_geometrically(first + np.linspace(0, length, settings.steps + 1)[1:])
        if self._chain.is_noisy:
            self._averaging.conclude(self._end)
            self._chain.end_iteration()

    def _cool_by_acceptance(self, ends: np.ndarray) -> None:
        chain, first = self._chain, self._neighborhood.first_acceptance
        last, stages = first / ACCEPTANCE_FALL, np.linspace(1, 0, ITERATIONS - QUENCH_ITERATIONS)
        for end, left in zip(ends, stages.tolist(), strict=False):
            fall = ACCEPTANCE_FALL / (1 + LEVEL_RELIEF * self._level_share)
            self._walk(end, last * fall**left)
        self._temperature = 0.0
        if chain.tally.best_energy < chain.energy and not chain.is_noisy:
            chain.move(chain.tally.best_x, chain.tally.best_energy, 0.0)
        for end in ends[len(stages) :]:
            self._walk(end)

    def _cool_geometrically(self, ends: np.ndarray) -> None:
        hottest = self._settings.temperature
        for end, warmth in zip(ends, self._settings.warmths(), strict=True):
            if hottest is None:  # The first step finds it.
                self._walk(end, self._neighborhood.first_acceptance)
                hottest = self._temperature
            else:
                self._temperature = hottest * warmth
                self._walk(end)

    def _walk(self, end: float, share: float | None = None) -> None:
        """One iteration, until `end` evaluations are made. It steers towards any `share`."""
        chain, averaging = self._chain, self._averaging
        end = min(end, self._end - averaging.reserve(self._length))
        if chain.tally.nfev >= end:
            return
        while chain.tally.nfev < end:
            state, energy, allowance, draws = self._neighborhood.try_neighbor(self._allowances)
            if chain.is_noisy:
                energy, allowance = averaging.refine(state, energy, allowance, self._temperature)
            rise = energy - chain.energy
            self._level_share += LEVEL_SMOOTHING * ((rise == 0) - self._level_share)
            is_uphill = PAYING_GAIN * abs(energy) < rise < math.inf
            is_accepted = chain.energy == math.inf or (rise <= allowance and rise < math.inf)
            if is_accepted:
                chain.move(state, energy, self._temperature)
            if share is not None:
                if is_uphill:
                    self._temperature = self._temperature or FIRST_WARMTH * rise
                    self._steepest = max(self._steepest, rise)
                shortfall = min(share * draws, 1) - (is_accepted and is_uphill)
                # Where few neighbours are uphill, as on a plateau, no heat would be enough.
                steered = self._temperature * math.exp(GAIN * shortfall)
                self._temperature = min(steered, self._steepest)
        chain.end_iteration()
        averaging.watch()

    def _draw_allowances(self, rng: np.random.Generator) -> Iterator[float]:
        scales = self._settings.p0 is None
        while True:
            for allowance in self._settings.allowances(rng, BLOCK, 1.0).tolist():
                yield allowance * self._temperature if scales else allowance
