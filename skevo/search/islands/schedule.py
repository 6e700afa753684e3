"""Which islands run in each round.

Restarts that differ find what one long run misses, so a round mixes an island that refines the
best formulas so far with fresh ones that look at the target in other ways.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from skevo.search.constraints.dimensional_analysis import unit_bearing_weights
from skevo.search.islands.problem import Problem
from skevo.search.options import Pressure
from skevo.search.scoring.scorer import Candidate

# An island's work grows from round to round: easy laws end early, and hard ones need depth.
FIRST_WORK, WORK_GROWTH, MOST_WORK = 60e3, 1.35, 400e3
FEW_ROWS = 128  # enough to tell shapes apart when the fit is sharp
MOST_ROWS = 1024  # Beyond, the kernels would take longer than the moves.
ROWS_PER_NOISE = 32  # Noise needs rows to average out: a misfit of 1e-3 gets twice the fewest.
# The complexity and the weights that a fresh island allows itself, about the sizes of real laws.
SIZE_LIMITS = ((24, 3), (30, 4), (24, 2), (36, 3), (46, 6), (30, 3), (38, 5))
REFINING_PRIOR_WEIGHT = 0.5  # so that the front goes on beyond the formula that will be chosen
POLISHING_SHARE = 2.0  # of an island's work, for a champion that lasts: users will see that one
SHARP_MISFIT = 1e-5  # Errors this small are no noise, so small rows deserve an equal say.
# While a noisier fit keeps gaining by growth, the table holds a trend to extend rather than a law.
TREND_MISFIT = 2e-3
TREND_GREED = 0.8  # Such a trend's next term goes onto the most accurate formulas.
USUAL_ISLANDS = 4  # in a round: one that refines, and one of each kind that explores
EXPLORING_ROUNDS = 3  # One of each kind of island runs before the schedule draws conclusions.


@dataclass(frozen=True)
class IslandPlan:
    """How one island differs from the others."""

    n_rows: int
    work: float
    pressure: Pressure
    refines: bool = False  # starts from the migrants
    is_relative: bool = False
    transform: int | None = None  # picks among the transforms of the target that apply
    seeks_symmetry: bool = False
    seeks_algebraic_laws: bool = False
    enumerates: bool = False
    pursues: bool = False
    is_strict: bool = False  # stops as soon as its work is done, since many others wait for it
    polishes: bool = False  # also searches the rewritings of the champion at length


class Schedule:
    """Plans each round from what the earlier ones found."""

    def __init__(self, problem: Problem, rng: Random) -> None:
        self.units, self.options, self.rng = problem.constraints.units, problem.options, rng
        self.is_guided = problem.evolution.guided
        # Whether the champion's units balance with no help from its weights, as a law's do.
        self.is_balanced = False
        # A turn plans one usual round. A wide round takes several, and a narrow one part of one.
        self.n_rounds, self.n_turns, self.work = 0, 0, FIRST_WORK
        self.waiting: list[IslandPlan] = []
        self.last_growth = 0
        self.transforms = {False: count(2), True: count()}
        self.rounds_in_lead: Counter[str] = Counter()

    def next_round(
        self, champion: Candidate, has_grown: bool, n_islands: int | None = None
    ) -> list[IslandPlan]:
        """`has_grown` says that refining paid in the last round.

        With `n_islands`, there are just so many, and all have the same work.
        """
        self.last_growth = self.n_rounds + 1 if has_grown else self.last_growth
        if n_islands is None or n_islands >= USUAL_ISLANDS or not self.waiting:
            self.work = min(self.work * WORK_GROWTH, MOST_WORK) if self.n_rounds else FIRST_WORK
            self.n_rounds += 1
            if self.units:
                self.is_balanced = not any(unit_bearing_weights(champion.formula, self.units))
            first, *others = self._turn(champion)
            self.waiting = [replace(first, polishes=self._is_due_for_polish(champion)), *others]
        if n_islands is None:
            return self.waiting
        while len(self.waiting) < n_islands:
            self.waiting += self._turn(champion)
        plans, self.waiting = self.waiting[:n_islands], self.waiting[n_islands:]
        return [
            replace(plan, work=self.work / (1 + POLISHING_SHARE * plan.polishes), is_strict=True)
            for plan in plans
        ]

    def _turn(self, champion: Candidate) -> list[IslandPlan]:
        self.n_turns += 1
        noise = math.sqrt(min(champion.misfit, 1))
        many = round(min(MOST_ROWS, FEW_ROWS * (1 + ROWS_PER_NOISE * noise)))
        refining = self._refining(many)
        if not self.is_guided:
            return [refining] * USUAL_ISLANDS
        if self.n_turns == 1:
            return [self._fresh(FEW_ROWS, True), self._refining(2 * FEW_ROWS)]
        return self._plans(champion.misfit, refining, many)

    def _plans(self, best_misfit: float, refining: IslandPlan, many: int) -> list[IslandPlan]:
        explorers = self._explorers(best_misfit, many)
        is_trend = best_misfit > TREND_MISFIT and self.last_growth >= self.n_rounds - 1
        if is_trend and not self.is_balanced and self.n_rounds > EXPLORING_ROUNDS:
            brief = [replace(plan, work=self.work / 2) for plan in self.rng.sample(explorers, 2)]
            pressure = replace(refining.pressure, greed=TREND_GREED)
            greedy = replace(refining, work=self.work * 3 / 2, pressure=pressure)
            return [greedy, greedy, *brief]
        return [*explorers[:2], refining, explorers[2]]

    def _is_due_for_polish(self, champion: Candidate) -> bool:
        """Polishing is dear, so it waits for a champion that leads for a second round."""
        if champion.is_exact or self.n_rounds < EXPLORING_ROUNDS:
            return False
        self.rounds_in_lead[champion.formula.shape] += 1
        return self.rounds_in_lead[champion.formula.shape] == 2

    def _explorers(self, best_misfit: float, many: int) -> list[IslandPlan]:
        is_odd = bool(self.n_turns % 2)
        some = FEW_ROWS if is_odd else max(FEW_ROWS, many // 2)
        is_relative = is_odd or best_misfit < SHARP_MISFIT
        algebraic = self._fresh(some, is_relative, seeks_symmetry=True)
        algebraic = replace(
            algebraic,
            seeks_algebraic_laws=self.options.algebraic_laws,
            enumerates=self.options.enumeration and best_misfit < SHARP_MISFIT,
        )
        transformed = self._fresh(some, is_relative, transformed=True, seeks_symmetry=True)
        if self.n_turns % 3 == 0:
            third = replace(self._refining(FEW_ROWS), is_relative=True)
        elif self.units:
            third = self._fresh(some, is_relative, seeks_symmetry=True)
        else:
            third = self._fresh(some, is_relative, transformed=self.n_turns % 3 == 2)
        return [algebraic, transformed, third]

    def _refining(self, n_rows: int) -> IslandPlan:
        is_later = self.n_turns > 1  # An easy table ends in the first round, which is kept plain.
        return IslandPlan(
            n_rows,
            self.work,
            Pressure(prior_weight=REFINING_PRIOR_WEIGHT),
            refines=True,
            seeks_symmetry=is_later and self.is_balanced and self.options.groups,
            pursues=is_later and self.options.matching_pursuit,
        )

    def _fresh(
        self,
        n_rows: int,
        is_relative: bool,
        transformed: bool = False,
        seeks_symmetry: bool = False,
    ) -> IslandPlan:
        size, k = self.rng.choice(SIZE_LIMITS) if self.options.size_limits else (math.inf, math.inf)
        is_transformed = transformed and self.options.transforms
        return IslandPlan(
            n_rows,
            self.work,
            Pressure(size, k, prior_weight=1.0),
            is_relative=is_relative,
            transform=next(self.transforms[seeks_symmetry]) if is_transformed else None,
            seeks_symmetry=seeks_symmetry and self.options.groups,
        )
