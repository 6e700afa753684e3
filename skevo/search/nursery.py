"""From a newly made formula to members of the population: fit it, reduce it, and pass the gate."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from skevo.formula.normal_form import WEIGHT_COMPLEXITY, Sum, with_weights
from skevo.kernels import instructions as op
from skevo.search.gate import Gate
from skevo.search.ranking import Member
from skevo.search.rates import Rates
from skevo.search.sample import Fit, Sample
from skevo.search.snapping import Snapper
from skevo.search.variation import Variation

FIRST_STEPS = 6
FURTHER_STEPS = 24
STEPS_AFTER_SNAPPING = 8
MOST_TRIES = 2  # of one shape, after which it is tried only now and then
RETRY_SHARE = 0.1
SLACK_COMPLEXITY = 70  # Free exponents make a formula longer for a while; snapping takes them out.
PROMISING = 0.8  # of the parent's misfit: worth a longer fit
WORTH_REDUCING = 1.3
# In rows. A wrong shape leaves errors that rows do not average out, so fewer are counted.
ROUGH_EVIDENCES = (12, 4, 1)
LEAST_NEWS = 6.0  # A larger child must remove this many rows' worth of its parent's error.
FREE_POWER_COMPLEXITY = 4
ALL_BUT_EXACT = 1e-20
OVERSIZE = 8  # what snapping coefficients may take off
NICHE_SIZE = 2
SAME_SCORE = 1e-6


@dataclass(frozen=True)
class Thrift:
    """An island's own limits, which only an exact fit may pass.

    A series with many weights fits any smooth curve, and crowds out the short form that is true.
    """

    complexity: float = math.inf
    n_weights: float = math.inf
    parsimony: float = 0.0  # added to the logarithm of the misfit for each unit of complexity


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
        fits = [
            fit
            for start in (starts if parent else [formula, *starts[1:]])
            if (fit := self.fit(start))
        ]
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
        score = self._score(fit) + self.gate.handicap(fit, self.sample.n_rows)
        return Member(fit.formula, fit.misfit, score, score) if score < math.inf else None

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


class GuidedNursery(Nursery):
    """Children inherit their weights, and only those that could win a niche cost more work."""

    def __init__(
        self, sample: Sample, gate: Gate, rates: Rates, rng: Random, thrift: Thrift
    ) -> None:
        super().__init__(sample, gate, rates, rng)
        self.thrift = thrift
        self.tries: Counter[str] = Counter()
        self.niches: dict[int, list[float]] = {}
        self.best_misfits = np.full(gate.space.max_complexity + SLACK_COMPLEXITY + 1, math.inf)

    def begin_generation(self, members: Sequence[Member]) -> None:
        self.niches = {}
        for member in members:
            self.niches.setdefault(member.formula.complexity, []).append(member.score)

    def raise_child(self, formula: Sum, parent: Member | None = None) -> list[Member]:
        if formula.complexity >= len(self.best_misfits):
            return []
        fit = self.fit(formula) if not parent or self._is_worth_fitting(formula) else None
        if fit is None or self.max_steps is None:
            return self._admitted([fit] if fit else [], bool(parent))
        before = parent.misfit if parent else math.inf
        if fit.misfit < PROMISING * before and fit.is_unfinished:
            fit = self.sample.fit(fit.formula, FURTHER_STEPS) or fit
        # What the child would have to beat if all its exponents, and a coefficient, snapped away.
        shortest = formula.complexity - FREE_POWER_COMPLEXITY * fit.assembly.roles.count(
            op.EXPONENT
        )
        rival = self.best_misfits[max(shortest - WEIGHT_COMPLEXITY, 0)]
        is_oversized = shortest - OVERSIZE > self.thrift.complexity
        if is_oversized and fit.misfit > ALL_BUT_EXACT:
            return []
        is_news = fit.misfit < before * (1 - LEAST_NEWS / self.sample.n_rows)
        is_news |= parent is not None and formula.complexity < parent.formula.complexity
        if not is_news and fit.misfit > self.best_misfits[formula.complexity]:
            return []
        fits = [fit]
        if fit.misfit < WORTH_REDUCING * rival and self.rng.random() < self.rates.prob_reduction:
            fits += self._reductions(fit, (self.sample.n_rows, self.rng.choice(ROUGH_EVIDENCES)))
        return self._admitted(fits, bool(parent))

    def _score(self, fit: Fit) -> float:
        return super()._score(fit) + self.thrift.parsimony * fit.start.complexity

    def _is_affordable(self, fit: Fit, is_bred: bool) -> bool:
        formula, thrift = fit.start, self.thrift
        is_small = (
            formula.complexity <= thrift.complexity and len(formula.weights) <= thrift.n_weights
        )
        is_lean = not is_bred or len(formula.weights) <= thrift.n_weights + 1
        return is_small or (fit.misfit < ALL_BUT_EXACT and is_lean)

    def _is_worth_fitting(self, formula: Sum) -> bool:
        self.tries[formula.shape] += 1
        return self.tries[formula.shape] <= MOST_TRIES or self.rng.random() < RETRY_SHARE

    def _admitted(self, fits: list[Fit], must_compete: bool) -> list[Member]:
        members = []
        for fit in fits:
            if not self._is_affordable(fit, must_compete):
                continue
            score, niche = self._score(fit), self.niches.setdefault(fit.start.complexity, [])
            n_better = sum(rival <= score + SAME_SCORE for rival in niche)
            if must_compete and (
                n_better >= NICHE_SIZE or any(abs(rival - score) < SAME_SCORE for rival in niche)
            ):
                continue
            if member := self.member(fit):
                members.append(member)
                niche.append(member.score)
                larger = self.best_misfits[fit.start.complexity :]
                np.minimum(larger, fit.misfit, out=larger)
        return members


def nursery_for(
    sample: Sample, gate: Gate, rates: Rates, rng: Random, thrift: Thrift | None = None
) -> Nursery:
    if rates.guided:
        return GuidedNursery(sample, gate, rates, rng, thrift or Thrift())
    return Nursery(sample, gate, rates, rng)
