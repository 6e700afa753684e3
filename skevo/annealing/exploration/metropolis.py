"""The annealing walk: draw neighbours, accept some, cool, and repeat."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search
from skevo.annealing.settings import Settings

# With no temperature given, it starts at this quantile of the differences between neighbours:
# warm enough to cross low ridges, too cold to forget the basin it starts in.
STARTING_QUANTILE = 0.2
# The plain method draws round(20 * t) neighbours at temperature t.
UNIFORM_DRAWS = 20
# Moves along one axis are drawn together, which spreads the cost of a batch.
AXIS_DRAWS = 8
# The median length of such a move at the starting temperature, in windows.
AXIS_REACH = 0.15


def walk(search: Search, start: Evaluation, settings: Settings) -> Evaluation:
    """Cool once from `start`, and return where the walk ends."""
    walker = _Walker(search, start, settings)
    hottest = settings.temperature or walker.observe_temperature()
    for warmth in settings.warmths():
        for neighbors in walker.neighbors(warmth):
            walker.consider(neighbors, hottest * warmth)
        search.end_iteration()
    return walker.current


class _Walker:
    def __init__(self, search: Search, start: Evaluation, settings: Settings) -> None:
        self.search, self.current, self.settings = search, start, settings
        self.neighbors: Callable[[float], Iterator[Array]] = (
            self._axis_neighbors if settings.neighbors == "axis" else self._uniform_neighbors
        )

    def observe_temperature(self) -> float:
        """A starting temperature in the objective's own units."""
        landscape = self.search.landscape
        energies = np.concatenate([landscape(batch) for batch in self.neighbors(1.0)])
        differences = np.abs(energies - self.current.energy)
        usable = [gap for gap in differences if gap > 0 and landscape.tally.is_feasible(gap)]
        return float(np.quantile(usable, STARTING_QUANTILE)) if usable else 0.0

    def consider(self, neighbors: Array, temperature: float) -> None:
        """Take each neighbour in turn, and move to it or stay."""
        search = self.search
        energies = search.landscape(neighbors).tolist()
        allowances = self.settings.allowances(search.rng, len(energies), temperature).tolist()
        for index, (energy, allowance) in enumerate(zip(energies, allowances, strict=True)):
            if energy < self.current.energy + allowance or self.current.energy == math.inf:
                self.current = Evaluation(neighbors[index], energy)
                search.accept(energy, temperature)

    def _axis_neighbors(self, warmth: float) -> Iterator[Array]:
        """For each axis, heavy-tailed moves that shorten as the walk cools."""
        space, rng = self.search.space, self.search.rng
        moves = AXIS_REACH * math.sqrt(warmth) * rng.standard_cauchy((space.dim, AXIS_DRAWS))
        moves = np.copysign(np.maximum(np.abs(moves), space.grain[:, None]), moves)
        positions = space.reflect(self.current.point + moves.T)
        for axis in rng.permutation(space.dim):
            batch = self.current.point[None].repeat(AXIS_DRAWS, axis=0)
            batch[:, axis] = positions[:, axis]
            yield batch

    def _uniform_neighbors(self, warmth: float) -> Iterator[Array]:
        """Draws from the whole window, fewer as the walk cools."""
        # Under Metropolis the temperature has the objective's units, so it cannot be a count.
        has_units = self.settings.p0 is None
        hottest = 1.0 if has_units else self.settings.temperature or 1.0
        for left in range(round(UNIFORM_DRAWS * hottest * warmth), 0, -UNIFORM_DRAWS):
            yield self.search.space.sample(self.search.rng, min(left, UNIFORM_DRAWS))
