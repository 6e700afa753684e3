"""From a new formula to individuals: fit it, reduce it, and check its constraints."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from skevo.expression.normal_form import Sum, with_weights
from skevo.kernels import instructions as op
from skevo.search.constraints.check import Constraints
from skevo.search.fit import Fit
from skevo.search.mutation.blind import BlindVariation
from skevo.search.objective import SHORT_STEPS, Objective
from skevo.search.options import EvolutionOptions
from skevo.search.scoring.pareto import Individual
from skevo.search.scoring.snapping import Snapper


class OffspringEvaluator:
    """Evaluates children as the plain method does: each from several random weight vectors."""

    def __init__(
        self, objective: Objective, constraints: Constraints, options: EvolutionOptions, rng: Random
    ) -> None:
        self.objective, self.constraints = objective, constraints
        self.options, self.rng = options, rng
        self.variation = BlindVariation(constraints.space, options, rng)
        self.snapper = Snapper(constraints.space, constraints.units, thorough=False)
        self.max_steps: int | None = SHORT_STEPS  # None: weights are drawn but not fitted

    def begin_generation(self, members: Sequence[Individual]) -> None:
        """The plain method has nothing to prepare."""

    def evaluate(self, formula: Sum, parent: Individual | None = None) -> list[Individual]:
        """Nothing if it is undefined or refused. Without a parent, its own weights are tried."""
        if not self.constraints.space.contains(formula):
            return []
        n_draws = self.options.weights_popul if formula.weights else 1
        starts = [
            with_weights(formula, [self.variation.random_weight() for _ in formula.weights])
            for _ in range(n_draws)
        ]
        fits = list(filter(None, map(self.fit, starts if parent else [formula, *starts[1:]])))
        if not fits:
            return []
        best = min(fits, key=lambda fit: fit.misfit)
        mean_excess = math.log(sum(fit.misfit for fit in fits) / len(fits) / best.misfit)
        member = self.member(best)
        if member and self.max_steps and parent and self.rng.random() < self.options.prob_reduction:
            member = self.reduced(member)
        if member:
            member.mean_score = member.score + mean_excess
        return [member] if member else []

    def fit(self, formula: Sum) -> Fit | None:
        if self.max_steps is None:
            return self.objective.try_as_is(formula)
        return self.objective.fit(formula, self.max_steps)

    def member(self, fit: Fit) -> Individual | None:
        return self._inspected(fit, self._score(fit))

    def reduced(self, member: Individual) -> Individual:
        """The member with needless weights pruned or snapped, if that costs it next to nothing."""
        fit = self.objective.try_as_is(member.formula)
        for simpler in self._reductions(fit, (self.objective.n_measurements,)) if fit else ():
            candidate = self.member(simpler)
            saved = member.formula.complexity - simpler.start.complexity
            if (
                candidate
                and candidate.score <= member.score + 2 * saved / self.objective.n_measurements
            ):
                member = candidate
        return member

    def _score(self, fit: Fit) -> float:
        return math.log(fit.misfit)

    def _inspected(self, fit: Fit, score: float) -> Individual | None:
        n_rows = self.objective.n_measurements
        score += 2 * self.constraints.penalty(fit, n_rows) / n_rows
        return Individual(fit.formula, fit.misfit, score, score) if score < math.inf else None

    def _reductions(self, fit: Fit, evidences: Sequence[float]) -> Iterator[Fit]:
        """Ever plainer versions: exponents before coefficients, as they change what those mean."""
        linearization = None
        for evidence in evidences:
            for exponents in (True, False):
                if exponents and op.EXPONENT not in fit.roles:
                    continue
                linearization = linearization or self.objective.linearize(fit)
                snapped = self.snapper.snapped(linearization, evidence, exponents)
                if snapped and not self._is_worth_fitting(snapped):
                    return
                if snapped and (refit := self.objective.fit(snapped, SHORT_STEPS)):
                    fit, linearization = refit, None
                    yield fit

    def _is_worth_fitting(self, formula: Sum) -> bool:
        return True
