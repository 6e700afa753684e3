"""The genetic algorithm's settings, shared by `FormulaPopulation` and the estimator."""

from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from skevo.utils.checks import check_real


@dataclass(frozen=True)
class EvolutionOptions:
    guided: bool
    weights_popul: int = 3
    prob_func: float = 0.3
    prob_vertex: float = 0.4
    prob_crossover: float = 0.5
    cull_ratio: float = 0.2
    elite_ratio: float = 0.1
    alg_probMoo: float = 0.8
    prob_reduction: float = 0.9

    def __post_init__(self) -> None:
        check_scalar(self.guided, "guided", (bool, np.bool_))
        check_scalar(self.weights_popul, "weights_popul", Integral, min_val=1)
        for field in fields(self)[2:]:
            check_real(getattr(self, field.name), field.name, min_val=0, max_val=1)

    @classmethod
    def of(cls, owner: object) -> "EvolutionOptions":
        """From the attributes of the same names."""
        return cls(*(getattr(owner, field.name) for field in fields(cls)))
