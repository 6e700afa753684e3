"""The order of the stages: a first cooling, then reheats for as long as they pay.

No one kind of move suits every landscape. Scans and the walk solve separable problems,
populations rotated and rugged ones, and restarts those with a few unrelated basins. So the
reheats take turns, each with a share of the evaluations, and one that pays is charged less.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult

from skevo.annealing.exploration.axis_scan import follow_trend, scan_axes
from skevo.annealing.exploration.cma_es import default_size, run_cma_es
from skevo.annealing.exploration.metropolis import Schedule, walk
from skevo.annealing.problem.objective import Candidate, Stop
from skevo.annealing.search import Search
from skevo.utils.budget import StopReason

Descend = Callable[[Search, Candidate], Candidate]
Stage = Callable[["Portfolio"], None]
Reheats = Mapping[Stage, float]

# The share of its evaluations that a reheat is charged if it finds a new best. A larger discount
# lets hops, which gain a little each time on rugged ground, starve the populations.
PAID_CHARGE = 0.7
# An iteration is charged at least this many evaluations, for the time its bookkeeping takes.
ITERATION_CHARGE = 12
# Scans in the first cooling, at most. Rugged problems reward each with a little, for ever.
FIRST_SCANS = 2
# Rounds for each axis in the first scan. Later scans look harder, up to a limit.
FIRST_ROUNDS = 7
MORE_ROUNDS = 4
MOST_ROUNDS = 40
# Populations in default sizes: a larger one sees past more ripples. Wide ones double each time.
FIRST_WIDE_POPULATION = 3
NARROW_POPULATION = 2
# Fewer members than this cost more in bookkeeping than in evaluations.
SMALLEST_POPULATION = 24
# A wide population starts in the middle part of the window, and two deviations span most of it.
CENTRAL_PART = 0.6
WIDE_SIGMA = 0.2
# The ranges, in windows, from which a narrow population's and a hop's deviation are drawn.
NARROW_SIGMAS = (0.01, 0.1)
HOP_SIGMAS = (0.01, 0.3)
# A restart descends from the best of this many draws.
RESTART_DRAWS = 40
# With no maxfun, the evaluations without pay that end a search: about one population's worth.
PATIENCE_PER_AXIS = 1500
MOST_PATIENCE = 50_000


@dataclass(frozen=True)
class Plan:
    """What a run is made of. `descend` is None for no polish, and `reheats` may be empty."""

    schedule: Schedule
    descend: Descend | None
    reheats: Reheats
    local: bool = False  # The start is in the right basin: only descend.


def anneal(search: Search, plan: Plan) -> OptimizeResult:
    reason = StopReason.STALLED
    # Undefined points have infinite energies, and the stages do arithmetic on them.
    with np.errstate(all="ignore"):
        try:
            Portfolio(search, plan).run()
        except Stop as stop:
            reason = stop.reason
        search.show_progress()
        return search.result(reason)


class Portfolio:
    """Runs a plan to its end, unless the search raises `Stop` first."""

    def __init__(self, search: Search, plan: Plan) -> None:
        self._search, self._plan = search, plan
        self._space, self._objective, self._rng = search.space, search.objective, search.rng
        self._wide_populations = 0
        self._rounds = FIRST_ROUNDS

    def run(self) -> None:
        given = self._space.start
        start = self._objective.evaluate(
            self._space.sample(self._rng, 1)[0] if given is None else given
        )
        self._search.accept(start.energy)
        if not self._space.dim:
            return
        if given is not None:
            self._polish(start)
        if self._plan.local:
            return
        if self._plan.descend is not None:
            self._polish(follow_trend(self._search))
            for _ in range(FIRST_SCANS):
                if not self._pays(Portfolio.scan):
                    break
        self.walk()
        if self._plan.reheats:
            self._reheat()

    def scan(self) -> None:
        start = self._objective.best
        found = scan_axes(self._search, start, self._rounds)
        self._rounds = min(self._rounds + MORE_ROUNDS, MOST_ROUNDS)
        if found.energy < start.energy:
            self._polish(found)

    def walk(self) -> None:
        self._polish(walk(self._search, self._objective.best, self._plan.schedule))

    def wide_population(self) -> None:
        space = self._space
        center = space.window + 0.5 + CENTRAL_PART * (self._rng.random(space.dim) - 0.5)
        size = self._population_size(FIRST_WIDE_POPULATION) * 2**self._wide_populations
        self._wide_populations += 1
        self._polish(run_cma_es(self._search, center, WIDE_SIGMA, size))

    def narrow_population(self) -> None:
        center, sigma = self._objective.best.point, self._log_uniform(*NARROW_SIGMAS)
        size = self._population_size(NARROW_POPULATION)
        self._polish(run_cma_es(self._search, center, sigma, size))

    def hop(self) -> None:
        sigma = np.maximum(self._log_uniform(*HOP_SIGMAS), self._space.grain / 2)
        jump = sigma * self._rng.standard_normal(self._space.dim)
        self._polish(
            self._objective.evaluate(self._space.reflect(self._objective.best.point + jump))
        )

    def restart(self) -> None:
        self._polish(self._objective.best_of(self._space.sample(self._rng, RESTART_DRAWS)))

    def restart_small(self) -> None:
        self._polish(self._objective.best_of(self._space.sample_small(self._rng, RESTART_DRAWS)))

    def _reheat(self) -> None:
        search, objective, shares = self._search, self._objective, self._plan.reheats
        if self._plan.descend is None or not len(self._space.continuous):
            shares = {stage: share for stage, share in shares.items() if stage in NEED_NO_DESCENT}
        if objective.maxfun is None:
            search.wait_for_pay(min(PATIENCE_PER_AXIS * self._space.dim, MOST_PATIENCE))
        charged = {stage: FIRST_CHARGE.get(stage, 0) * objective.nfev for stage in shares}
        while True:
            stage = min(shares, key=lambda stage: charged[stage] / shares[stage])
            nfev, nit = objective.nfev, search.nit
            rate = PAID_CHARGE if self._pays(stage) else 1
            charged[stage] += rate * max(
                objective.nfev - nfev, ITERATION_CHARGE * (search.nit - nit)
            )

    def _pays(self, stage: Stage) -> bool:
        before = self._search.paid_at
        stage(self)
        self._search.end_iteration()
        return self._search.paid_at > before

    def _polish(self, current: Candidate) -> None:
        descend = self._plan.descend
        if descend is not None and len(self._space.continuous) and current.energy < math.inf:
            descend(self._search, current)

    def _population_size(self, multiple: int) -> int:
        return max(multiple * default_size(self._space.dim), SMALLEST_POPULATION)

    def _log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self._rng.random()


# Each kind of reheat, with its share. Populations are the most general, and need the most.
GENERAL_REHEATS: dict[Stage, float] = {
    Portfolio.wide_population: 10,
    Portfolio.restart: 3,
    Portfolio.hop: 1,
    Portfolio.narrow_population: 4,
    Portfolio.scan: 1,
    Portfolio.walk: 0.5,
}
# A descent that knows the residuals or the constraints is strong, and deserves more starts.
CONSTRAINED_REHEATS = GENERAL_REHEATS | {Portfolio.restart: 15, Portfolio.hop: 10}
FITTING_REHEATS = CONSTRAINED_REHEATS | {Portfolio.restart_small: 10}
NEED_NO_DESCENT = (Portfolio.wide_population, Portfolio.narrow_population, Portfolio.walk)
# What a stage is charged before its first turn, as a share of the first cooling. Scans and walks
# have just had one, and on a small budget a population would leave none to the restarts.
FIRST_CHARGE: dict[Stage, float] = {
    Portfolio.scan: 0.5,
    Portfolio.walk: 0.5,
    Portfolio.wide_population: 0.5,
    Portfolio.narrow_population: 0.2,
}
