"""What a search is asked to do."""

from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

import numpy as np

from skevo.expression.readable import origins_of
from skevo.expression.vertex import FormulaVertex
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Bernoulli
from skevo.fitting.noise import Noise
from skevo.search.constraints.check import Constraints
from skevo.search.objective import Objective
from skevo.search.options import EvolutionOptions, SearchOptions
from skevo.search.scoring.linear_prior import LinearPrior
from skevo.search.scoring.prior import Prior, corpus_frequencies
from skevo.search.scoring.scorer import Scorer
from skevo.search.work import WorkCounter

SAMPLE_ROWS = 4096  # at random; scoring on more would take longer than evolving
LEAST_LABELS = 512  # on an island, since each tells far less than a measurement does


@dataclass(frozen=True)
class Problem:
    """What all islands of one round share.

    The last `n_missed` rows of the sample are there because a champion missed them.
    """

    sample: Dataset
    noise: Noise
    constraints: Constraints
    evolution: EvolutionOptions
    population_size: int
    options: SearchOptions
    chooses_noise: bool = False
    skeleton: FormulaVertex | None = None
    n_missed: int = 0

    def __post_init__(self) -> None:
        if inverse_link := self.noise.likelihood.inverse_link:
            constraints = replace(self.constraints, inverse_link=inverse_link)
            object.__setattr__(self, "constraints", constraints)

    @cached_property
    def origins(self) -> dict[int, float]:
        """Round numbers to count far columns from. With units, a bare number cannot be one."""
        may_shift = self.constraints.space.can_add and not self.constraints.units
        return origins_of(self.sample.X) if may_shift else {}

    def draw_rows(self, n_rows: int, rng: Random, with_missed: bool) -> Dataset:
        """Random rows of the sample, and perhaps up to half as many of the missed ones."""
        n_random = len(self.sample) - self.n_missed
        if isinstance(self.noise.likelihood, Bernoulli):
            shuffled = self.sample[np.array(rng.sample(range(n_random), n_random))]
            return Bernoulli.case_control(shuffled, max(n_rows, LEAST_LABELS))
        rows = np.array(rng.sample(range(n_random), min(n_rows, n_random)))
        if not with_missed:
            return self.sample[rows]
        missed = rng.sample(range(n_random, len(self.sample)), min(n_rows // 2, self.n_missed))
        share = len(rows) / n_random * self.n_missed / len(missed)
        return self.sample.stratified(rows, np.array(missed), share)

    def objective(self, rows: Dataset, counter: WorkCounter) -> Objective:
        return Objective(self.noise.applied(rows), self.noise.likelihood, counter, self.skeleton)

    def prior(self, constraints: Constraints, is_strict: bool = False) -> Prior:
        """A strict one waives nothing: it is for steering a search towards short formulas."""
        kind = LinearPrior if constraints.inverse_link else Prior
        return kind(
            corpus_frequencies(self.options.corpus_counts),
            constraints.space.n_inputs,
            constraints.units,
            # With fewer rows than columns, near equals are so many more chances to fit by luck.
            waives=not is_strict and constraints.space.n_inputs < self.sample.n_measurements,
        )

    def scorer(self, counter: WorkCounter | None = None) -> Scorer:
        objective = self.objective(self.sample, counter or WorkCounter())
        return Scorer(objective, self.constraints, self.prior(self.constraints))
