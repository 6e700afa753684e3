"""Basin hopping (Wales and Doye): a Metropolis walk among local minima."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search

# The deviation of the first jump, in windows.
FIRST_JUMP = 0.03
LONGEST_JUMP = 0.5
# Uniform jumps within this many deviations have no tail to fling one variable far away.
ROOT_3 = math.sqrt(3)
# Jumps lengthen by this factor when they fall back into their basin, and shorten when they land
# too high. The two balance at this many falls for each refusal.
FALLS_PER_REFUSAL = 0.3
ADAPTATION = 1.15
# The temperature, as a share of the median of the latest rises from one minimum to the next.
RISES_KEPT = 20
WARMTH = 0.5
# A descent that ends within this share of a jump from where it began has fallen back.
FALLEN_BACK = 0.5


class BasinHopping:
    """The minimum that the walk stands on, with the jump and the temperature that it has learnt."""

    def __init__(self, search: Search, descend: Callable[[Evaluation], Evaluation]) -> None:
        self._search, self._descend = search, descend
        self._x: Array | None = None  # Not a point, since the scale may change between hops.
        self._energy = self._record = math.inf
        self._jump = FIRST_JUMP
        self._rises: deque[float] = deque(maxlen=RISES_KEPT)

    def hop(self) -> None:
        search = self._search
        space, tally, rng = search.space, search.tally, search.rng
        if self._x is None or tally.best_energy < self._record:  # Another stage has done better.
            self._x, self._energy = tally.best_x, tally.best_energy
        point = space.encode(self._x)
        jump = np.maximum(self._jump, space.grain / 2) * rng.uniform(-ROOT_3, ROOT_3, space.dim)
        found = self._descend(search.landscape.evaluate(space.reflect(point + jump)))
        self._record, rise = tally.best_energy, found.energy - self._energy
        temperature = WARMTH * float(np.median(self._rises)) if self._rises else 0.0
        if np.linalg.norm(found.point - point) < FALLEN_BACK * np.linalg.norm(jump) and rise >= 0:
            self._jump = min(self._jump * ADAPTATION, LONGEST_JUMP)
            return
        if 0 < rise < math.inf:
            self._rises.append(rise)
        if rise < rng.exponential(temperature):
            self._x, self._energy = space.decode(found.point[None])[0], found.energy
            search.accept(found.energy, temperature)
        else:
            self._jump /= ADAPTATION**FALLS_PER_REFUSAL
