"""From a newly made formula to members of the population: fit it, reduce it, and pass the gate."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from skevo.formula.normal_form import Sum, with_weights
from skevo.kernels import instructions as op
from skevo.search.gate import Gate
from skevo.search.ranking import Member
from skevo.search.rates import Rates
from skevo.search.sample import Fit, Sample
from skevo.search.snapping import Snapper
from skevo.search.variation import Variation

FIRST_STEPS = 6
STEPS_AFTER_SNAPPING = 8


class Nursery:
    """Raises children as the plain method does: each from several random weight vectors."""

    def __init__(self, sample: Sample, gate: Gate, rates: Rates, rng: Random) -> None:
        self.sample, self.gate, self.rates, self.rng = sample, gate, rates, rng
        self.variation = Variation(gate.space, rates, rng)
        self.snapper = Snapper(gate.space, gate.units, thorough=False)
        self.max_steps: int | None = FIRST_STEPS  # None: weights are drawn but not fitted

    def begin_generation(self, members: Sequence[Member]) -> None:
        """The plain method has nothing to prepare."""

    def raise_child(self, formula: Sum, parent: Member | None = None) -> list[Member]:
        """Nothing if it is undefined or refused. Without a parent, its own weights are tried."""
        if not self.gate.space.contains(formula):
            return []
        n_draws = self.rates.weights_popul if formula.weights else 1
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
        if member and self.max_steps and parent and self.rng.random() < self.rates.prob_reduction:
            member = self.reduced(member)
        if member:
            member.mean_score = member.score + mean_excess
        return [member] if member else []

    def fit(self, formula: Sum) -> Fit | None:
        if self.max_steps is None:
            return self.sample.try_as_is(formula)
        return self.sample.fit(formula, self.max_steps)

    def member(self, fit: Fit) -> Member | None:
        return self._inspected(fit, self._score(fit))

    def reduced(self, member: Member) -> Member:
        """The member with needless weights pruned or snapped, if that costs it next to nothing."""
        fit = self.sample.try_as_is(member.formula)
        for simpler in self._reductions(fit, (self.sample.n_rows,)) if fit else ():
            candidate = self.member(simpler)
            saved = member.formula.complexity - simpler.start.complexity
            if candidate and candidate.score <= member.score + 2 * saved / self.sample.n_rows:
                member = candidate
        return member

    def _score(self, fit: Fit) -> float:
        return math.log(fit.misfit)

    def _inspected(self, fit: Fit, score: float) -> Member | None:
        score += self.gate.inspect(fit, self.sample.n_rows).handicap
        return Member(fit.formula, fit.misfit, score, score) if score < math.inf else None

    def _reductions(self, fit: Fit, evidences: Sequence[float]) -> Iterator[Fit]:
        """Ever plainer versions: exponents before coefficients, as they change what those mean."""
        analysis = None
        for evidence in evidences:
            for exponents in (True, False):
                if exponents and op.EXPONENT not in fit.assembly.roles:
                    continue
                analysis = analysis or self.sample.analyse(fit)
                snapped = self.snapper.snapped(analysis, evidence, exponents)
                if snapped and not self._is_worth_fitting(snapped):
                    return
                if snapped and (refit := self.sample.fit(snapped, STEPS_AFTER_SNAPPING)):
                    fit, analysis = refit, None
                    yield fit

    def _is_worth_fitting(self, formula: Sum) -> bool:
        return True
