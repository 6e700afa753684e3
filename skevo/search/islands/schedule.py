"""Which islands run in each round.

Restarts that differ find what one long run misses, so a round mixes an island that refines
the best formulas so far with fresh ones that look at the target in other ways.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from skevo.search.constraints.dimensional_analysis import unit_bearing_weights
from skevo.search.constraints.units import Units
from skevo.search.evolution.guided_offspring import Parsimony
from skevo.search.scoring.scorer import Candidate

ISLANDS_PER_ROUND = 4
FIRST_WORK = 60e3
WORK_GROWTH = 1.35
MOST_WORK = 400e3
FEW_ROWS = 128  # enough to tell shapes apart when the fit is sharp
MOST_ROWS = 1024
# The complexity and the weights that a fresh island allows itself.
SIZE_LIMITS = ((24, 3), (30, 4), (24, 2), (36, 3), (46, 6), (30, 3), (38, 5))
FRESH_PRIOR_WEIGHTS = (0.7, 1.0, 1.4)
REFINING_PRIOR_WEIGHT = 0.55  # so that the front goes on beyond the formula that will be chosen
ROWS_PER_NOISE = 32  # Noise needs rows to average out: a misfit of 1e-3 gets twice the fewest.
SHARP_MISFIT = 1e-5  # Errors this small are no noise, so small rows deserve an equal say.
# While a noisy fit keeps gaining by growth, the table holds a trend to extend rather than a law.
TREND_MISFIT = 2e-3
TREND_GREED = 0.8
TREND_WORK = 1.5  # times the usual; explorers then get half
GROWTH_MEMORY = 2  # rounds
EXPLORING_ROUNDS = 3
ROUNDS_BEFORE_POLISH = 2  # which is dear, and so waits for a champion that lasts


@dataclass(frozen=True)
class IslandPlan:
    """How one island differs from the others."""

    n_rows: int
    work: float
    parsimony: Parsimony
    refines: bool = False  # starts from the migrants
    is_relative: bool = False
    transform: int | None = None  # picks among the transforms of the target that apply
    seeks_symmetry: bool = False
    seeks_algebraic_laws: bool = False
    pursues: bool = False
    polishes: bool = False  # also searches the rewritings of the champion at length
    greed: float = 0.0


class Schedule:
    """Plans each round from what the earlier ones found."""

    def __init__(self, n_rows: int, units: Units | None, rng: Random) -> None:
        self.n_rows, self.units, self.rng = n_rows, units, rng
        # Whether the champion's units balance with no help from its weights, as a law's do.
        self.is_balanced = False
        self.n_rounds, self.work = 0, FIRST_WORK
        self.last_growth = 0
        self.transforms = {False: count(2), True: count()}
        self.rounds_in_lead: Counter[str] = Counter()

    def next_round(self, champion: Candidate, has_grown: bool, guided: bool) -> list[IslandPlan]:
        """`has_grown` says that refining paid in the last round."""
        self.work = min(FIRST_WORK * WORK_GROWTH**self.n_rounds, MOST_WORK)
        self.n_rounds += 1
        self.last_growth = self.n_rounds if has_grown else self.last_growth
        if self.units:
            self.is_balanced = not any(unit_bearing_weights(champion.formula, self.units))
        noise = math.sqrt(min(champion.misfit, 1))
        many = round(min(MOST_ROWS, FEW_ROWS * (1 + ROWS_PER_NOISE * noise)))
        refining = self._refining(many)
        if not guided:
            return [refining] * ISLANDS_PER_ROUND
        if self.n_rounds == 1:
            return [self._fresh(FEW_ROWS, True), self._refining(2 * FEW_ROWS)]
        first, *others = self._plans(champion.misfit, refining, many)
        return [replace(first, polishes=self._is_due_for_polish(champion)), *others]

    def _plans(self, best_misfit: float, refining: IslandPlan, many: int) -> list[IslandPlan]:
        explorers = self._explorers(best_misfit, many)
        is_trend = best_misfit > TREND_MISFIT and self.n_rounds - self.last_growth < GROWTH_MEMORY
        if is_trend and not self.is_balanced and self.n_rounds > EXPLORING_ROUNDS:
            brief = [replace(plan, work=self.work / 2) for plan in self.rng.sample(explorers, 2)]
            ambitious = replace(refining, work=TREND_WORK * self.work, greed=TREND_GREED)
            return [ambitious, ambitious, *brief]
        return [*explorers[:2], refining, explorers[2]]

    def _is_due_for_polish(self, champion: Candidate) -> bool:
        if champion.is_exact or self.n_rounds < EXPLORING_ROUNDS:
            return False
        self.rounds_in_lead[champion.formula.shape] += 1
        return self.rounds_in_lead[champion.formula.shape] == ROUNDS_BEFORE_POLISH

    def _explorers(self, best_misfit: float, many: int) -> list[IslandPlan]:
        is_odd = bool(self.n_rounds % 2)
        some = FEW_ROWS if is_odd else max(FEW_ROWS, many // 2)
        is_relative = is_odd or best_misfit < SHARP_MISFIT
        surveyor = replace(
            self._fresh(some, is_relative, seeks_symmetry=True), seeks_algebraic_laws=True
        )
        transformed = self._fresh(some, is_relative, transformed=True, seeks_symmetry=True)
        if self.n_rounds % 3 == 0:
            third = replace(self._refining(FEW_ROWS), is_relative=True)
        elif self.units:
            third = self._fresh(some, is_relative, seeks_symmetry=True)
        else:
            third = self._fresh(some, is_relative, transformed=self.n_rounds % 3 == 2)
        return [surveyor, transformed, third]

    def _refining(self, n_rows: int) -> IslandPlan:
        is_later = self.n_rounds > 1  # An easy table ends in the first round, which is kept plain.
        return IslandPlan(
            min(n_rows, self.n_rows),
            self.work,
            Parsimony(prior_weight=REFINING_PRIOR_WEIGHT),
            refines=True,
            seeks_symmetry=is_later and self.is_balanced,
            pursues=is_later,
        )

    def _fresh(
        self,
        n_rows: int,
        is_relative: bool,
        transformed: bool = False,
        seeks_symmetry: bool = False,
    ) -> IslandPlan:
        return IslandPlan(
            min(n_rows, self.n_rows),
            self.work,
            Parsimony(*self.rng.choice(SIZE_LIMITS), self.rng.choice(FRESH_PRIOR_WEIGHTS)),
            is_relative=is_relative,
            transform=next(self.transforms[seeks_symmetry]) if transformed else None,
            seeks_symmetry=seeks_symmetry,
        )
