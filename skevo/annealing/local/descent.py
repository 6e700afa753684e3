"""What every descent keeps track of: where it is, and whether going on is worthwhile."""

import numpy as np

from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.search import Search

# Enough for a curved valley. It only ends descents that crawl, as along a kink.
ITERATIONS_PER_AXIS = 40
# A descent is hopeless after a few gains below this share of its distance to the best so far.
POOR_GAIN = 1e-3
MOST_POOR_GAINS = 2
# A rough descent ends at the first gain below this share of that distance, on either side.
DECIDED = 0.05
# Within this many windows of the best point, and worse than it, it is on known ground.
KNOWN_GROUND = 1e-3
# A step below this share of the point's own size shows the gradient's error, not the slope.
SHORTEST_STEP = 1e-10


class Descent:
    """The current point of one descent, and the rules that end it."""

    def __init__(self, search: Search, current: Evaluation) -> None:
        self._search, self.current = search, current
        self._incumbent = search.landscape.best
        self._iterations_left = ITERATIONS_PER_AXIS * (len(search.space.continuous) + 2)
        self._poor_gains = 0
        self._center = search.space.window + 0.5

    @property
    def deserves_sharper_slopes(self) -> bool:
        return self.current.energy <= self._incumbent.energy and self._iterations_left > 0

    def move(self, found: Evaluation) -> bool:
        """End an iteration at `found`, and say whether another is worth its cost."""
        search, before = self._search, self.current
        self.current, gain = found, before.energy - found.energy
        if gain > 0:
            search.accept(found.energy)
        search.end_iteration()
        self._iterations_left -= 1
        if gain <= search.negligible(found.energy) or self._iterations_left <= 0:
            return False
        if found.energy > self._incumbent.energy:
            return self._may_catch_up(gain)
        sizes = np.minimum(abs(found.point), abs(found.point - self._center))
        return bool((abs(found.point - before.point) > SHORTEST_STEP * sizes).any())

    def _may_catch_up(self, gain: float) -> bool:
        is_poor = gain < POOR_GAIN * (self.current.energy - self._incumbent.energy)
        self._poor_gains = self._poor_gains + 1 if is_poor else 0
        offset = self.current.point - self._incumbent.point
        return self._poor_gains < MOST_POOR_GAINS and np.dot(offset, offset) > KNOWN_GROUND**2


class RoughDescent(Descent):
    """Ends as soon as it is clear whether its basin is deeper than the best."""

    def move(self, found: Evaluation) -> bool:
        gain = self.current.energy - found.energy
        return super().move(found) and gain > DECIDED * abs(found.energy - self._incumbent.energy)
