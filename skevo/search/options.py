"""The settings of a search."""

import math
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from random import Random

import numpy as np
from sklearn.utils import check_scalar

from skevo.utils.checks import check_real


@dataclass(frozen=True)
class EvolutionOptions:
    """The genetic algorithm's rates, as `FormulaPopulation` documents them."""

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


@dataclass(frozen=True)
class SearchOptions:
    """The parts of the guided search, which the screening benchmark switches off one at a time."""

    standard_curves: bool = True
    transforms: bool = True
    groups: bool = True
    algebraic_laws: bool = True
    enumeration: bool = True
    separation: bool = True
    matching_pursuit: bool = True
    size_limits: bool = True
    simplification: bool = True
    n_islands: int | None = None  # in each round
    dropped_moves: frozenset[str] = frozenset()
    corpus_counts: Path | None = None  # for a prior that has not seen the benchmark's formulas


@dataclass(frozen=True)
class Pressure:
    """How hard one guided population is pushed towards short formulas, or towards accurate ones.

    A series with many weights fits any smooth curve, and crowds out the short form that is true.
    So only an exact fit may pass the two limits.
    """

    max_complexity: float = math.inf
    max_weights: float = math.inf
    prior_weight: float = 0.0  # at 1, the description counts about as much as for the scorer
    greed: float = 0.0  # from 0 to 1, turns the choice of parents from small to accurate ones


def coin(rng: Random) -> bool:
    """Two variants get even odds, unless the screening benchmark shows a gain from others."""
    return rng.random() < 0.5
