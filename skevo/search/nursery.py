"""From a newly made formula to members of the population: fit it, reduce it, and pass the gate."""

import math
from collections import Counter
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
FURTHER_STEPS = 24
STEPS_AFTER_SNAPPING = 8
MOST_TRIES = 2  # of one shape, after which it is tried only now and then
RETRY_SHARE = 0.1
SLACK_COMPLEXITY = 70  # Free exponents make a formula longer for a while; snapping takes them out.
PROMISING = 0.8  # of the parent's misfit: worth a longer fit
WORTH_REDUCING = 1.3
ROUGH_EVIDENCE = 10  # rows; a wrong shape leaves errors that many rows do not average out
NO_EVIDENCE = 1e-3
NICHE_SIZE = 2
SAME_SCORE = 1e-6


class Nursery:
    """Raises children as the plain method does: each from several random weight vectors."""

    def __init__(
        self, sample: Sample, gate: Gate, rates: Rates, rng: Random, parsimony: float = 0.0
    ) -> None:
        self.sample, self.gate, self.rates, self.rng = sample, gate, rates, rng
        self.parsimony = parsimony
        self.variation = Variation(gate.space, rates, rng)
        self.snapper = Snapper(gate.space, gate.units, thorough=False)
        self.max_steps: int | None = FIRST_STEPS  # None: weights are drawn but not fitted

    def begin_generation(self, members: Sequence[Member]) -> None:
        """The plain method has nothing to prepare."""

    def raise_child(self, formula: Sum, parent: Member | None = None) -> list[Member]:
        """No member, if the formula is undefined or refused. Without a parent, its weights count."""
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
        return math.log(fit.misfit) + self.parsimony * fit.start.complexity

    def _reductions(self, fit: Fit, evidences: Sequence[float]) -> Iterator[Fit]:
        """Ever plainer versions: exponents before coefficients, as they change what those mean."""
        analysis = None
        for evidence in evidences:
            for exponents in (True, False):
                if not any(bool(role & op.EXPONENT) == exponents for role in fit.assembly.roles):
                    continue
                analysis = analysis or self.sample.analyse(fit)
                is_forced = exponents and not self.gate.space.has_free_exponents
                snapped = self.snapper.snapped(
                    analysis, NO_EVIDENCE if is_forced else evidence, exponents
                )
                if snapped and (refit := self.sample.fit(snapped, STEPS_AFTER_SNAPPING)):
                    fit, analysis = refit, None
                    yield fit


class GuidedNursery(Nursery):
    """Children inherit their weights, and only those that could win a niche cost more work."""

    def __init__(
        self, sample: Sample, gate: Gate, rates: Rates, rng: Random, parsimony: float = 0.0
    ) -> None:
        super().__init__(sample, gate, rates, rng, parsimony)
        self.tries: Counter[int] = Counter()
        self.niches: dict[int, list[float]] = {}

    def begin_generation(self, members: Sequence[Member]) -> None:
        self.niches = {}
        for member in members:
            self.niches.setdefault(member.formula.complexity, []).append(member.score)

    def raise_child(self, formula: Sum, parent: Member | None = None) -> list[Member]:
        if formula.complexity > self.gate.space.max_complexity + SLACK_COMPLEXITY:
            return []
        self.tries[shape := hash(formula.shape)] += 1
        if parent and self.tries[shape] > MOST_TRIES and self.rng.random() > RETRY_SHARE:
            return []
        fit = self.fit(formula)
        if fit is None or self.max_steps is None:
            return self._admitted([fit] if fit else [], bool(parent))
        bar = parent.misfit if parent else math.inf
        if fit.misfit < PROMISING * bar and any(
            not role & op.LINEAR for role in fit.assembly.roles
        ):
            fit = self.sample.fit(fit.formula, FURTHER_STEPS) or fit
        fits = [fit]
        if fit.misfit < WORTH_REDUCING * bar and self.rng.random() < self.rates.prob_reduction:
            fits += self._reductions(fit, (self.sample.n_rows, ROUGH_EVIDENCE))
        return self._admitted(fits, bool(parent))

    def _admitted(self, fits: list[Fit], must_compete: bool) -> list[Member]:
        members = []
        for fit in fits:
            if fit.start.complexity > self.gate.space.max_complexity:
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
        return members


def nursery_for(
    sample: Sample, gate: Gate, rates: Rates, rng: Random, parsimony: float = 0.0
) -> Nursery:
    if rates.guided:
        return GuidedNursery(sample, gate, rates, rng, parsimony)
    return Nursery(sample, gate, rates, rng)
