"""An island's input and its output, which travel between processes."""

import time
from dataclasses import dataclass

from skevo.expression.normal_form import Sum
from skevo.search.islands.problem import Problem
from skevo.search.islands.schedule import IslandPlan
from skevo.search.scoring.hall_of_fame import HallOfFame
from skevo.search.scoring.scorer import Candidate


@dataclass(frozen=True)
class IslandTask:
    """All that an island needs, so that it can run in any process."""

    problem: Problem
    plan: IslandPlan
    hall_of_fame: HallOfFame
    migrants: list[Sum]  # the good formulas of the last round
    seed: int
    max_generations: float
    deadline: float  # by `time.time`, which means the same in every process

    def is_late(self) -> bool:
        return time.time() > self.deadline


@dataclass(frozen=True)
class IslandResult:
    """Candidates for the hall of fame, migrants for the next round, and what they cost."""

    candidates: list[Candidate]
    rivals: list[Candidate]  # all that came near to the champion
    migrants: list[Sum]
    n_generations: int
    work: float
