"""Everything that an island is sent out with, and everything that it brings home."""

import time
from dataclasses import dataclass

from skevo.formula.normal_form import Sum
from skevo.search.hall import Hall
from skevo.search.problem import Problem
from skevo.search.referee import Finalist
from skevo.search.schedule import Plan


@dataclass(frozen=True)
class Voyage:
    problem: Problem
    plan: Plan
    hall: Hall
    settlers: list[Sum]  # the good formulas of the last round
    seed: int
    max_generations: float
    deadline: float  # by `time.time`, which means the same in every process

    def is_late(self) -> bool:
        return time.time() > self.deadline


@dataclass(frozen=True)
class Harvest:
    finalists: list[Finalist]
    veterans: list[Sum]
    n_generations: int
    work: float
