"""What a search is asked to do."""

from dataclasses import dataclass
from functools import cached_property

from skevo.expression.readable import origins_of
from skevo.expression.vertex import FormulaVertex
from skevo.fitting.dataset import Dataset
from skevo.fitting.noise import Noise
from skevo.search.constraints.check import Constraints
from skevo.search.objective import Objective
from skevo.search.options import EvolutionOptions, SearchOptions
from skevo.search.scoring.prior import Prior, corpus_frequencies
from skevo.search.scoring.scorer import Scorer
from skevo.search.work import WorkCounter

SAMPLE_ROWS = 4096  # Scoring on more would take longer than evolving; the last fit sees the rest.


@dataclass(frozen=True)
class Problem:
    """What all islands of one round share."""

    sample: Dataset
    noise: Noise
    constraints: Constraints
    evolution: EvolutionOptions
    population_size: int
    options: SearchOptions
    chooses_noise: bool = False
    skeleton: FormulaVertex | None = None

    @cached_property
    def origins(self) -> dict[int, float]:
        """Round numbers to count far columns from. With units, a bare number cannot be one."""
        may_shift = self.constraints.space.can_add and not self.constraints.units
        return origins_of(self.sample.X) if may_shift else {}

    def objective(self, rows: Dataset, counter: WorkCounter) -> Objective:
        return Objective(self.noise.applied(rows), self.noise.likelihood, counter, self.skeleton)

    def prior(self, constraints: Constraints) -> Prior:
        return Prior(
            corpus_frequencies(self.options.corpus_counts),
            constraints.space.n_inputs,
            constraints.units,
        )

    def scorer(self, counter: WorkCounter | None = None) -> Scorer:
        objective = self.objective(self.sample, counter or WorkCounter())
        return Scorer(objective, self.constraints, self.prior(self.constraints))
