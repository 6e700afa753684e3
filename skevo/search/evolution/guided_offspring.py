"""Guided offspring: children inherit their weights, and work goes only to likely winners."""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from skevo.expression.complexity import WEIGHT_COMPLEXITY
from skevo.expression.normal_form import Sum
from skevo.kernels import instructions as op
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import DEFAULT_MAX_COMPLEXITY
from skevo.search.evolution.offspring import OffspringEvaluator
from skevo.search.fit import Fit
from skevo.search.objective import FULL_STEPS, Objective
from skevo.search.options import EvolutionOptions, Pressure
from skevo.search.scoring.pareto import Individual
from skevo.search.scoring.prior import Prior

RETRY_SHARE = 0.1  # of the children whose shape has been fitted twice; weights may start better
PROMISING = 0.8  # of the parent's misfit: worth a longer fit
LEAST_GAIN = 6.0  # A larger child must remove this many rows' worth of its parent's error.
WORTH_REDUCING = 1.3  # times the misfit of the rivals that a reduced child would meet
# In rows. A wrong shape leaves errors that rows do not average out, so fewer are counted.
ROUGH_EVIDENCES = (12, 4, 1)
FREE_POWER_COMPLEXITY = 4  # what goes when an exponent snaps, on average
ALL_BUT_EXACT = 1e-20  # A short fit may leave this much of an exact formula's misfit.
NICHE_SIZE = 2  # members of each complexity, so that a second line of descent survives


class GuidedEvaluator(OffspringEvaluator):
    """Fits each child from its inherited weights, and keeps those that lead their complexity."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        options: EvolutionOptions,
        rng: Random,
        pressure: Pressure,
        prior: Prior | None,
    ) -> None:
        super().__init__(objective, constraints, options, rng)
        self.pressure, self.prior = pressure, prior
        self.tries: Counter[str] = Counter()
        self.niches: dict[int, list[float]] = {}
        # Free exponents make a formula longer for a while; snapping takes them out.
        self.best_misfits = np.full(
            constraints.space.max_complexity + DEFAULT_MAX_COMPLEXITY, math.inf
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
            fit = self.objective.fit(fit.formula, FULL_STEPS) or fit
        n_exponents = fit.roles.count(op.EXPONENT)
        shortest = formula.complexity - FREE_POWER_COMPLEXITY * n_exponents
        if (
            shortest - 2 * FREE_POWER_COMPLEXITY > self.pressure.max_complexity
            and fit.misfit > ALL_BUT_EXACT
        ):
            return []
        if not self._is_a_gain(fit, parent):
            return []
        # What the child would have to beat if all its exponents, and a coefficient, snapped away.
        rival = self.best_misfits[max(shortest - WEIGHT_COMPLEXITY, 0)]
        fits = [fit]
        if fit.misfit < WORTH_REDUCING * rival and self.rng.random() < self.options.prob_reduction:
            fits += self._reductions(
                fit, (self.objective.n_measurements, self.rng.choice(ROUGH_EVIDENCES))
            )
        return self._admitted(fits, bool(parent))

    def _score(self, fit: Fit) -> float:
        n_rows, weight = self.objective.n_measurements, self.pressure.prior_weight
        nats = self.prior.description_length(fit.start, fit.misfit, n_rows) if self.prior else 0.0
        return math.log(fit.misfit) + weight * 2 * nats / n_rows

    def _is_a_gain(self, fit: Fit, parent: Individual | None) -> bool:
        complexity = fit.start.complexity
        if parent is None or complexity < parent.formula.complexity:
            return True
        bar = parent.misfit * (1 - LEAST_GAIN / self.objective.n_measurements)
        return bool(fit.misfit < bar or fit.misfit <= self.best_misfits[complexity])

    def _is_affordable(self, fit: Fit, is_bred: bool) -> bool:
        n_weights, pressure = len(fit.start.weights), self.pressure
        if fit.start.complexity <= pressure.max_complexity and n_weights <= pressure.max_weights:
            return True
        return fit.misfit < ALL_BUT_EXACT and (not is_bred or n_weights <= pressure.max_weights + 1)

    def _is_worth_fitting(self, formula: Sum) -> bool:
        self.tries[formula.shape] += 1
        return self.tries[formula.shape] <= 2 or self.rng.random() < RETRY_SHARE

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
    is_known = any(abs(rival - score) < 1e-6 for rival in niche)  # written differently
    return not is_known and sum(rival < score for rival in niche) < NICHE_SIZE
