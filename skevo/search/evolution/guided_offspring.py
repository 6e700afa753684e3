"""Guided offspring: children inherit their weights, and work goes only to likely winners."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from skevo.expression.normal_form import WEIGHT_COMPLEXITY, Sum
from skevo.kernels import instructions as op
from skevo.search.constraints.check import Constraints
from skevo.search.evolution.offspring import OffspringEvaluator
from skevo.search.objective import Fit, Objective
from skevo.search.options import EvolutionOptions
from skevo.search.scoring.pareto import Individual
from skevo.search.scoring.prior import description_cost

MOST_TRIES = 2  # of one shape, after which it is tried only now and then
RETRY_SHARE = 0.1
PROMISING = 0.8  # of the parent's misfit: worth a longer fit
FURTHER_STEPS = 24
LEAST_NEWS = 6.0  # A larger child must remove this many rows' worth of its parent's error.
WORTH_REDUCING = 1.3  # times the misfit of the rivals that a reduced child would meet
# In rows. A wrong shape leaves errors that rows do not average out, so fewer are counted.
ROUGH_EVIDENCES = (12, 4, 1)

SLACK_COMPLEXITY = 70  # Free exponents make a formula longer for a while; snapping takes them out.
FREE_POWER_COMPLEXITY = 4  # what goes when an exponent snaps, on average
OVERSIZE = 8  # what snapping coefficients may take off
ALL_BUT_EXACT = 1e-20
NICHE_SIZE = 2  # members of each complexity
SAME_SCORE = 1e-6  # Two formulas this close are one, written differently.


@dataclass(frozen=True)
class Parsimony:
    """An island's own limits, which only an exact fit may pass.

    A series with many weights fits any smooth curve, and crowds out the short form that is true.
    """

    complexity: float = math.inf
    n_weights: float = math.inf
    prior_weight: float = 0.0  # how much the description counts; at 1, as much as for the scorer


class GuidedEvaluator(OffspringEvaluator):
    """Fits each child from its inherited weights, and keeps those that lead their complexity."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        options: EvolutionOptions,
        rng: Random,
        parsimony: Parsimony,
    ) -> None:
        super().__init__(objective, constraints, options, rng)
        self.parsimony = parsimony
        self.tries: Counter[str] = Counter()
        self.niches: dict[int, list[float]] = {}
        self.best_misfits = np.full(
            constraints.space.max_complexity + SLACK_COMPLEXITY + 1, math.inf
        )

    def begin_generation(self, members: Sequence[Individual]) -> None:
        self.niches = {}
        for member in members:
            self.niches.setdefault(member.formula.complexity, []).append(member.score)

    def evaluate(self, formula: Sum, parent: Individual | None = None) -> list[Individual]:
        if formula.complexity >= len(self.best_misfits):
            return []
        fit = self.fit(formula) if not parent or self._is_worth_fitting(formula) else None
        if fit is None or self.max_steps is None:
            return self._admitted([fit] if fit else [], bool(parent))
        before = parent.misfit if parent else math.inf
        if fit.misfit < PROMISING * before and fit.is_unfinished:
            fit = self.objective.fit(fit.formula, FURTHER_STEPS) or fit
        n_exponents = fit.compiled.roles.count(op.EXPONENT)
        shortest = formula.complexity - FREE_POWER_COMPLEXITY * n_exponents
        if shortest - OVERSIZE > self.parsimony.complexity and fit.misfit > ALL_BUT_EXACT:
            return []
        if not self._is_news(fit, parent):
            return []
        # What the child would have to beat if all its exponents, and a coefficient, snapped away.
        rival = self.best_misfits[max(shortest - WEIGHT_COMPLEXITY, 0)]
        fits = [fit]
        if fit.misfit < WORTH_REDUCING * rival and self.rng.random() < self.options.prob_reduction:
            fits += self._reductions(fit, (self.objective.n_rows, self.rng.choice(ROUGH_EVIDENCES)))
        return self._admitted(fits, bool(parent))

    def _score(self, fit: Fit) -> float:
        constraints, n_rows = self.constraints, self.objective.n_rows
        nats = description_cost(
            fit.start, constraints.space.n_inputs, n_rows, fit.misfit, constraints.units
        )
        return math.log(fit.misfit) + self.parsimony.prior_weight * 2 * nats / n_rows

    def _is_news(self, fit: Fit, parent: Individual | None) -> bool:
        complexity = fit.start.complexity
        if parent is None or complexity < parent.formula.complexity:
            return True
        bar = parent.misfit * (1 - LEAST_NEWS / self.objective.n_rows)
        return bool(fit.misfit < bar or fit.misfit <= self.best_misfits[complexity])

    def _is_affordable(self, fit: Fit, is_bred: bool) -> bool:
        n_weights, parsimony = len(fit.start.weights), self.parsimony
        if fit.start.complexity <= parsimony.complexity and n_weights <= parsimony.n_weights:
            return True
        return fit.misfit < ALL_BUT_EXACT and (not is_bred or n_weights <= parsimony.n_weights + 1)

    def _is_worth_fitting(self, formula: Sum) -> bool:
        self.tries[formula.shape] += 1
        return self.tries[formula.shape] <= MOST_TRIES or self.rng.random() < RETRY_SHARE

    def _admitted(self, fits: list[Fit], is_bred: bool) -> list[Individual]:
        members = []
        for fit in fits:
            if not self._is_affordable(fit, is_bred):
                continue
            niche, score = self.niches.setdefault(fit.start.complexity, []), self._score(fit)
            if (not is_bred or _wins(score, niche)) and (member := self._inspected(fit, score)):
                members.append(member)
                niche.append(member.score)
                larger = self.best_misfits[fit.start.complexity :]
                np.minimum(larger, fit.misfit, out=larger)
        return members


def _wins(score: float, niche: list[float]) -> bool:
    is_known = any(abs(rival - score) < SAME_SCORE for rival in niche)
    return not is_known and sum(rival < score for rival in niche) < NICHE_SIZE


def evaluator_for(
    objective: Objective,
    constraints: Constraints,
    options: EvolutionOptions,
    rng: Random,
    parsimony: Parsimony | None = None,
) -> OffspringEvaluator:
    if options.guided:
        return GuidedEvaluator(objective, constraints, options, rng, parsimony or Parsimony())
    return OffspringEvaluator(objective, constraints, options, rng)
