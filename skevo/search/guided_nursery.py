"""The guided nursery: children inherit their weights, and work goes only to likely winners."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from skevo.formula.normal_form import WEIGHT_COMPLEXITY, Sum
from skevo.kernels import instructions as op
from skevo.search.description import description_cost
from skevo.search.gate import Gate
from skevo.search.nursery import Nursery
from skevo.search.ranking import Member
from skevo.search.rates import Rates
from skevo.search.sample import Fit, Sample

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
class Thrift:
    """An island's own limits, which only an exact fit may pass.

    A series with many weights fits any smooth curve, and crowds out the short form that is true.
    """

    complexity: float = math.inf
    n_weights: float = math.inf
    caution: float = 0.0  # how much the description counts; at 1, as much as for the referee


class GuidedNursery(Nursery):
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
        n_exponents = fit.assembly.roles.count(op.EXPONENT)
        shortest = formula.complexity - FREE_POWER_COMPLEXITY * n_exponents
        if shortest - OVERSIZE > self.thrift.complexity and fit.misfit > ALL_BUT_EXACT:
            return []
        if not self._is_news(fit, parent):
            return []
        # What the child would have to beat if all its exponents, and a coefficient, snapped away.
        rival = self.best_misfits[max(shortest - WEIGHT_COMPLEXITY, 0)]
        fits = [fit]
        if fit.misfit < WORTH_REDUCING * rival and self.rng.random() < self.rates.prob_reduction:
            fits += self._reductions(fit, (self.sample.n_rows, self.rng.choice(ROUGH_EVIDENCES)))
        return self._admitted(fits, bool(parent))

    def _score(self, fit: Fit) -> float:
        gate, n_rows = self.gate, self.sample.n_rows
        nats = description_cost(fit.start, gate.space.n_inputs, n_rows, fit.misfit, gate.units)
        return math.log(fit.misfit) + self.thrift.caution * 2 * nats / n_rows

    def _is_news(self, fit: Fit, parent: Member | None) -> bool:
        complexity = fit.start.complexity
        if parent is None or complexity < parent.formula.complexity:
            return True
        bar = parent.misfit * (1 - LEAST_NEWS / self.sample.n_rows)
        return bool(fit.misfit < bar or fit.misfit <= self.best_misfits[complexity])

    def _is_affordable(self, fit: Fit, is_bred: bool) -> bool:
        n_weights, thrift = len(fit.start.weights), self.thrift
        if fit.start.complexity <= thrift.complexity and n_weights <= thrift.n_weights:
            return True
        return fit.misfit < ALL_BUT_EXACT and (not is_bred or n_weights <= thrift.n_weights + 1)

    def _is_worth_fitting(self, formula: Sum) -> bool:
        self.tries[formula.shape] += 1
        return self.tries[formula.shape] <= MOST_TRIES or self.rng.random() < RETRY_SHARE

    def _admitted(self, fits: list[Fit], is_bred: bool) -> list[Member]:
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


def nursery_for(
    sample: Sample, gate: Gate, rates: Rates, rng: Random, thrift: Thrift | None = None
) -> Nursery:
    if rates.guided:
        return GuidedNursery(sample, gate, rates, rng, thrift or Thrift())
    return Nursery(sample, gate, rates, rng)
