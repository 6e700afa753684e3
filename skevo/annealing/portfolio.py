"""The order of the stages: a first cooling, then reheats for as long as they pay.

No one kind of move suits every landscape. Scans and the walk solve separable problems, CMA-ES
rotated and rugged ones, and restarts those with a few unrelated basins. So the reheats take
turns, each with a share of the evaluations, and one that pays is charged less. Nor does one scale
suit every variable, so the reheats also run on a logarithmic one where sizes are in doubt.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from skevo.annealing.exploration.axis_scan import follow_trend, scan_axes
from skevo.annealing.exploration.basin_hopping import BasinHopping
from skevo.annealing.exploration.cma_es import Distribution, default_size, run_cma_es
from skevo.annealing.exploration.metropolis import walk
from skevo.annealing.exploration.noisy_cma_es import run_noisy_cma_es
from skevo.annealing.exploration.shaped_hops import ShapedHops
from skevo.annealing.exploration.sizes import find_sizes
from skevo.annealing.local import trust_region
from skevo.annealing.local.bfgs import descend_bfgs
from skevo.annealing.local.lbfgsb import descend_lbfgsb
from skevo.annealing.noise import Race
from skevo.annealing.problem.landscape import Evaluation
from skevo.annealing.problem.space import PointSpace
from skevo.annealing.problem.variables import Array
from skevo.annealing.search import Search
from skevo.annealing.settings import Settings

Descend = Callable[[Search, Evaluation], Evaluation]
Stage = Callable[["Portfolio"], None]

# The share of its evaluations that a reheat is charged if it finds a new best. A larger discount
# lets hops, which gain a little each time on rugged ground, starve the populations.
PAID_CHARGE = 0.7
# An iteration is charged at least this many evaluations, for the time its bookkeeping takes.
ITERATION_CHARGE = 12
# The scale that did not find the best point is charged this many times over; less in a fit, as a
# model's parameters are often spread over decades.
OTHER_SCALE_CHARGE = 8
FITTING_SCALE_CHARGE = 2
# Scans in the first cooling, at most. Rugged problems reward each with a little, for ever.
FIRST_SCANS = 2
# Rounds for each axis in the first scan. Later scans look harder, up to a limit.
FIRST_ROUNDS = 7
MORE_ROUNDS = 4
MOST_ROUNDS = 40
# Populations in default sizes: a larger one sees past more ripples. Wide ones grow each time.
FIRST_WIDE_POPULATION = 5
POPULATION_GROWTH = 1.5
NARROW_POPULATION = 2
# Fewer members than this cost more in bookkeeping than in evaluations.
SMALLEST_POPULATION = 24
# A wide population starts in the middle part of the window, and two deviations span most of it.
CENTRAL_PART = 0.6
WIDE_SIGMA = 0.2
# The ranges, in windows, from which a narrow population's and a hop's deviation are drawn.
NARROW_SIGMAS = (0.01, 0.1)
HOP_SIGMAS = (0.01, 0.3)
# Under noise, the first cooling has a small population of this deviation, as descents stop early.
NOISY_SIGMA = 0.05
# A restart descends from the best of this many draws.
RESTART_DRAWS = 40
# The restarts that follow a first cooling on a logarithmic scale.
PLATEAU_RESTARTS = 4
# With no maxfun, the evaluations without pay that end a search: about one population's worth.
PATIENCE_PER_AXIS = 1500
MOST_PATIENCE = 50_000
# With no more evaluations a variable than this, finite differences are too dear...
SHORT_BUDGET = 200
# ...and the start is drawn from this middle part of the window, which is nearest to everything.
SHORT_START_PART = 0.05
# With a gradient, the first hops end after this many evaluations a variable without pay, or twice
# as many in all. A search of the axes costs about as much.
HOPPING_PER_AXIS = 100


@dataclass(frozen=True)
class Plan:
    """What is known of a problem beyond its values."""

    descend: Descend | None = None  # A descent that knows its residuals or its constraints.
    is_fit: bool = False  # The variables are a model's parameters, and the objective its loss.
    is_local: bool = False  # The start is in the right basin: only descend.


class Portfolio:
    """Runs the stages to their end, unless the search raises `Stop` first."""

    def __init__(self, search: Search, settings: Settings, plan: Plan) -> None:
        self._search, self._settings, self._plan = search, settings, plan
        self._landscape, self._tally, self._rng = search.landscape, search.tally, search.rng
        self._dim = search.space.dim
        self._race = Race(search)
        self._hopper = BasinHopping(search, self._finish)
        self._shaped_hops = ShapedHops(search)
        self._log_is_best = self._is_smooth = False
        self._wide_populations = 0
        self._rounds = FIRST_ROUNDS
        self._is_plain = not (settings.polish or settings.reheat)
        self._descends = search.must_converge = settings.polish and search.space.continuous.size > 0
        self._is_short = (
            self._tally.calls_left <= SHORT_BUDGET * self._dim and not search.landscape.has_gradient
        )

    @property
    def _space(self) -> PointSpace:
        return self._search.space

    def run(self) -> None:
        search, linear = self._search, self._space
        if linear.spans_decades() and not (self._is_plain or self._plan.is_local):
            self._log_is_best = self._use_scale(is_log=True)
        start = self._start()
        if not self._dim:
            return
        self._detect_noise()
        has_gradient = self._landscape.has_gradient and self._descends
        if linear.variables.x0 is not None or has_gradient or self._is_short:
            self._finish(start)
        if self._plan.is_local:
            return
        if has_gradient and self._settings.reheat:
            self._cool_by_hopping()
        else:
            self._cool()
            if self._log_is_best:
                self._leave_plateaus()
                self._use_scale(is_log=False)  # Bounds such as (1e-9, 10) may only mean "positive".
                self._pays(Portfolio._cool)
        if self._descends and linear.variables.x0 is not None:
            self._check_windows(linear.variables.x0, start.energy)
        if self._settings.reheat:
            if self._tally.maxfun is None:
                search.wait_for_pay(min(PATIENCE_PER_AXIS * self._dim, MOST_PATIENCE))
            self._reheat()

    def scan(self) -> None:
        start = self._landscape.best
        found = scan_axes(self._search, start, self._rounds)
        self._rounds = min(self._rounds + MORE_ROUNDS, MOST_ROUNDS)
        if found.energy < start.energy:
            self._finish(found)

    def walk(self) -> None:
        self._finish(walk(self._search, self._landscape.best, self._settings))

    def wide_population(self) -> None:
        size = (
            self._population_size(FIRST_WIDE_POPULATION) * POPULATION_GROWTH**self._wide_populations
        )
        self._wide_populations += 1
        self._evolve(self._central_point(CENTRAL_PART), WIDE_SIGMA, int(size), self._is_smooth)
        self._check_smoothness()

    def narrow_population(self) -> None:
        size = self._population_size(NARROW_POPULATION)
        self._evolve(self._landscape.best.point, self._log_uniform(*NARROW_SIGMAS), size)

    def hop(self) -> None:
        if self._check_smoothness():
            self._shaped_hops.run()
            if not self._search.has_converged():
                self._finish(self._landscape.best)
            return
        sigma = np.maximum(self._log_uniform(*HOP_SIGMAS), self._space.grain / 2)
        point = self._landscape.best.point + sigma * self._rng.standard_normal(self._dim)
        self._finish(self._landscape.evaluate(self._space.reflect(point)))

    def hop_basins(self) -> None:
        self._hopper.hop()

    def restart(self) -> None:
        draws = self._dim if self._is_short else RESTART_DRAWS
        self._finish(self._landscape.best_of(self._space.sample(self._rng, draws)))

    def _start(self) -> Evaluation:
        x0 = self._space.variables.x0
        if x0 is None:
            part = SHORT_START_PART if self._is_short and self._descends else 1.0
            self._landscape.evaluate(self._central_point(part))
        else:
            self._landscape.change_space(self._space)
            self._landscape.repeat(x0)
        self._search.accept(self._landscape.best.energy)
        return self._landscape.best

    def _cool(self) -> None:
        if self._settings.polish:
            self._search_axes()
        self.walk()

    def _cool_by_hopping(self) -> None:
        """A descent with a gradient costs less than a search of the axes, so hops come first."""
        search, tally = self._search, self._tally
        patience, latest = HOPPING_PER_AXIS * self._dim, tally.nfev + tally.calls_left / 2
        while tally.nfev < min(search.paid_at + patience, 2 * patience, latest):
            self._pays(Portfolio.hop_basins)
        self._pays(Portfolio._search_axes)

    def _leave_plateaus(self) -> None:
        """Over most decades a variable has no effect, and a descent that strays there is stuck."""
        if self._descends and self._settings.reheat:
            for _ in range(PLATEAU_RESTARTS):
                self._pays(Portfolio.restart)

    def _check_windows(self, x0: Array, energy: float) -> None:
        """Widen open windows if the first cooling has left them behind, or found them level."""
        search, tally, linear = self._search, self._tally, self._search.linear_space
        start = Evaluation(linear.encode(x0), energy)
        has_left = abs(linear.encode(tally.best_x) - start.point).max() > 1
        if not (has_left or self._is_level(energy)):
            return
        self._use_scale(is_log=False)
        sizes, valley = find_sizes(search, start)
        if sizes.any():
            x = linear.decode(valley.point[None])[0]
            search.linear_space = wider = PointSpace(linear.variables, sizes)
            self._log_is_best = False
            self._landscape.change_space(wider)
            self._finish(Evaluation(wider.encode(x), valley.energy))

    def _is_level(self, energy: float) -> bool:
        """Whether nothing is below the start's `energy`, and a random point is not above it."""
        if self._search.is_worth_having(energy - self._tally.best_energy):
            return False
        anywhere = self._landscape.best_of(self._space.sample(self._rng, 1))
        return not self._search.is_worth_having(anywhere.energy - energy)

    def _search_axes(self) -> None:
        self._finish(follow_trend(self._search))
        if self._landscape.is_noisy:
            self._evolve(self._landscape.best.point, NOISY_SIGMA, default_size(self._dim))
        for _ in range(FIRST_SCANS):
            if not self._pays(Portfolio.scan):
                break

    def _reheat(self) -> None:
        search, tally, shares = self._search, self._tally, self._shares()
        handicap = FITTING_SCALE_CHARGE if self._plan.is_fit else OTHER_SCALE_CHARGE
        charged = {(stage, True): FIRST_CHARGE.get(stage, 0) * tally.nfev for stage in shares}
        for stage, share in shares.items():
            if stage is not Portfolio.hop_basins:  # One walk among minima is enough.
                wait = tally.nfev * share / sum(shares.values())
                charged[stage, False] = charged[stage, True] + wait
        while True:
            shares = {**shares, **self._shares()}  # They follow what is learnt of the landscape.
            stage, on_best_scale = turn = min(charged, key=lambda t: charged[t] / shares[t[0]])
            has_log = self._use_scale(is_log=self._log_is_best == on_best_scale)
            if not (has_log or on_best_scale):  # There is no other scale: wait a turn.
                charged[turn] = max(charged[stage, True], charged[turn]) + shares[stage]
                continue
            nfev, nit = tally.nfev, search.nit
            rate = PAID_CHARGE if self._pays(stage) else 1 if on_best_scale else handicap
            charged[turn] += rate * max(tally.nfev - nfev, ITERATION_CHARGE * (search.nit - nit))

    def _shares(self) -> Mapping[Stage, float]:
        if not self._descends:
            return {stage: SHARES[stage] for stage in NEED_NO_DESCENT}
        if self._landscape.is_noisy:
            return NOISY_SHARES
        if self._plan.descend is not None or self._plan.is_fit or self._is_short:
            return STRONG_DESCENT_SHARES
        if self._landscape.has_gradient:
            return GRADIENT_SHARES
        # Hops search near the best point, which is worth more once a population has looked about.
        return SMOOTH_SHARES if self._is_smooth and self._wide_populations else SHARES

    def _check_smoothness(self) -> bool:
        """Whether the best basin is a bowl. Only descents on finite differences gain by knowing."""
        is_of_use = self._shares() in (SHARES, SMOOTH_SHARES)
        self._is_smooth = is_of_use and self._shaped_hops.has_shape()
        return self._is_smooth

    def _use_scale(self, is_log: bool) -> bool:
        """Change the space. False if it stays linear, as no variable has use for a logarithm."""
        linear = self._search.linear_space
        space = linear.logarithmic(self._tally.best_x, self._plan.is_fit) if is_log else linear
        if (space or linear) is not self._space:
            self._landscape.change_space(space or linear)
        return space is not None

    def _pays(self, stage: Stage) -> bool:
        search, before = self._search, self._search.paid_at
        stage(self)
        search.end_iteration()
        if has_paid := search.paid_at > before:
            self._log_is_best = self._space is not search.linear_space
        return has_paid

    def _evolve(self, center: Array, sigma: float, size: int, until_bowl: bool = False) -> None:
        # Mirrored members shrink sigma sooner, which under noise is too soon.
        distribution = Distribution(center, sigma, size, mirrored=not self._landscape.is_noisy)
        if self._landscape.is_noisy:
            run_noisy_cma_es(self._search, distribution, self._race)
            self._space.relax_margins(self._landscape.best.point)
        else:
            self._finish(run_cma_es(self._search, distribution, until_bowl))

    def _finish(self, found: Evaluation) -> Evaluation:
        """End a stage: descend from what it found, and on towards any bound that is in the way."""
        landscape = self._landscape
        found = self._descend(found)
        if landscape.is_noisy:
            self._race.challenge(self._space.decode(found.point[None])[0], found.energy)
            self._space.relax_margins(landscape.best.point)
            return found
        if landscape.best.energy < found.energy and not self._search.has_converged():
            self._descend(landscape.best)  # The stage passed a better point than it ended on.
        while self._space.relax_margins(landscape.best.point):
            self._descend(landscape.best)
        self._search.note_convergence()
        self._detect_noise()
        return found

    def _descend(self, start: Evaluation) -> Evaluation:
        search, landscape = self._search, self._landscape
        if not self._descends or start.energy == math.inf:
            return start
        if self._plan.descend is not None and not (self._plan.is_fit and landscape.is_noisy):
            return self._plan.descend(search, start)
        if landscape.has_gradient:
            return descend_lbfgsb(search, start)
        if self._dim <= trust_region.MOST_VARIABLES and (landscape.is_noisy or self._is_short):
            return trust_region.descend_trust_region(search, start, self._race.noise)
        return start if landscape.is_noisy else descend_bfgs(search, start)

    def _detect_noise(self) -> None:
        # A fit is checked once: near an exact one, rounding would pass for noise.
        if not (self._is_plain or (self._plan.is_fit and self._race.has_checked)):
            self._race.detect_noise()

    def _central_point(self, part: float) -> Array:
        offsets = 0.5 + part * (self._rng.random(self._dim) - 0.5)
        return self._space.clip(self._space.window + offsets)

    def _population_size(self, multiple: int) -> int:
        return int(max(multiple * default_size(self._dim), SMALLEST_POPULATION))

    def _log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self._rng.random()


# Each kind of reheat, with its share. Populations are the most general, and need the most.
SHARES: dict[Stage, float] = {
    Portfolio.wide_population: 10,
    Portfolio.restart: 2.5,
    Portfolio.hop: 0.7,
    Portfolio.narrow_population: 2.5,
    Portfolio.scan: 0.7,
    Portfolio.walk: 0.3,
}
# Where the best basin is a smooth bowl, descents are cheap, and populations have less to add.
SMOOTH_SHARES = SHARES | {Portfolio.hop: 20, Portfolio.restart: 7, Portfolio.narrow_population: 0.5}
# A descent that knows the residuals or the constraints is strong, and deserves more starts.
STRONG_DESCENT_SHARES = SHARES | {Portfolio.restart: 15, Portfolio.hop: 10, Portfolio.scan: 3}
# With a gradient, basin hopping takes the place of single hops.
GRADIENT_SHARES = {Portfolio.hop_basins: 30} | {
    stage: share for stage, share in SHARES.items() if stage is not Portfolio.hop
}
# Under noise descents are weak, and a population about the best point refines it.
NOISY_SHARES = SHARES | {Portfolio.restart: 1, Portfolio.narrow_population: 4}
NEED_NO_DESCENT = (Portfolio.wide_population, Portfolio.narrow_population, Portfolio.walk)
# What a stage is charged before its first turn, as a share of the first cooling. Scans and walks
# have just had one, and on a small budget a population would leave none to the restarts.
FIRST_CHARGE: dict[Stage, float] = {
    Portfolio.scan: 0.5,
    Portfolio.walk: 0.5,
    Portfolio.wide_population: 0.5,
    Portfolio.narrow_population: 0.2,
}
