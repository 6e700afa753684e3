"""The annealing walk: draw neighbours, accept some, cool, and repeat."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from skevo.annealing.problem.objective import Candidate
from skevo.annealing.problem.space import Array
from skevo.annealing.search import Search
from skevo.utils.checks import check_choice, check_real

# With no cooling rate given, the walk ends this much colder than it began.
TOTAL_COOLING = 1e-2
# With no temperature given, it starts at this quantile of the differences between neighbours:
# warm enough to cross low ridges, too cold to forget the basin it starts in.
STARTING_QUANTILE = 0.2
# The plain method draws round(20 * t) neighbours at temperature t.
UNIFORM_DRAWS = 20
# Moves along one axis are drawn together, which spreads the cost of a batch.
AXIS_DRAWS = 8
# The median length of such a move at the starting temperature, in windows.
AXIS_REACH = 0.15


@dataclass(frozen=True)
class Schedule:
    """The walk's settings, as `AnnealingMinimizer` documents them."""

    temperature: float | None
    cooling: float | None
    steps: int
    neighbors: str
    p0: float | None

    def __post_init__(self) -> None:
        if self.temperature is not None:
            check_real(self.temperature, "temperature", min_val=0, include_boundaries="neither")
        if self.cooling is not None:
            check_real(self.cooling, "cooling", min_val=0, max_val=1, include_boundaries="right")
        if self.p0 is not None:
            check_real(self.p0, "p0", min_val=0, max_val=1)
        check_scalar(self.steps, "steps", Integral, min_val=1)
        check_choice(self.neighbors, "neighbors", ("axis", "uniform"))


def walk(search: Search, start: Candidate, schedule: Schedule) -> Candidate:
    """Cool once from `start`, and return where the walk ends."""
    walker = _Walker(search, start, schedule)
    hottest = schedule.temperature or walker.observe_temperature()
    cooling = schedule.cooling or TOTAL_COOLING ** (1 / schedule.steps)
    for step in range(schedule.steps):
        warmth = cooling**step
        for neighbors in walker.neighbors(warmth):
            walker.consider(neighbors, hottest * warmth)
        search.end_iteration()
    return walker.current


class _Walker:
    def __init__(self, search: Search, start: Candidate, schedule: Schedule) -> None:
        self.search, self.current, self.schedule = search, start, schedule
        self.neighbors: Callable[[float], Iterator[Array]] = (
            self._axis_neighbors if schedule.neighbors == "axis" else self._uniform_neighbors
        )

    def observe_temperature(self) -> float:
        """A starting temperature in the objective's own units."""
        objective = self.search.objective
        energies = np.concatenate([objective(batch) for batch in self.neighbors(1.0)])
        differences = np.abs(energies - self.current.energy)
        usable = [gap for gap in differences if gap > 0 and objective.is_feasible(gap)]
        return float(np.quantile(usable, STARTING_QUANTILE)) if usable else 0.0

    def consider(self, neighbors: Array, temperature: float) -> None:
        """Take each neighbour in turn, and move to it or stay."""
        search = self.search
        energies = search.objective(neighbors).tolist()
        allowances = self._allowances(len(energies), temperature).tolist()
        for index, (energy, allowance) in enumerate(zip(energies, allowances, strict=True)):
            if energy < self.current.energy + allowance or self.current.energy == math.inf:
                self.current = Candidate(neighbors[index], energy)
                search.accept(energy, temperature)

    def _allowances(self, count: int, temperature: float) -> Array:
        """How much worse each neighbour may be, and still be accepted."""
        rng, p0 = self.search.rng, self.schedule.p0
        if p0 is None:  # Metropolis: a rise of d is accepted with probability exp(-d / t).
            return rng.exponential(temperature, count)
        return np.where(rng.random(count) < p0, math.inf, 0.0)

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
        has_units = self.schedule.p0 is None
        hottest = 1.0 if has_units else self.schedule.temperature or 1.0
        for left in range(round(UNIFORM_DRAWS * hottest * warmth), 0, -UNIFORM_DRAWS):
            yield self.search.space.sample(self.search.rng, min(left, UNIFORM_DRAWS))
