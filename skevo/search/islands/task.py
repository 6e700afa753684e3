"""An island's input and its output, which travel between processes."""

import pickle
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from skevo.expression.normal_form import Sum
from skevo.search.islands.problem import Problem
from skevo.search.islands.schedule import IslandPlan
from skevo.search.scoring.hall_of_fame import HallOfFame
from skevo.search.scoring.scorer import Candidate

Content = TypeVar("Content")


class Packed(Generic[Content]):
    """Pickled once however often it is sent, and unpickled only in a process that reads it.

    Otherwise a coordinator would spend longer on a wide round's formulas than the workers do.
    """

    def __init__(self, content: Content) -> None:
        self.content = content

    @cached_property
    def content(self) -> Content:
        return pickle.loads(self._bytes)

    @cached_property
    def _bytes(self) -> bytes:
        return pickle.dumps(self.content)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_bytes": self._bytes}


@dataclass(frozen=True)
class IslandTask:
    """All that an island needs, so that it can run in any process."""

    problem: Problem
    plan: IslandPlan
    known: Packed[HallOfFame]
    sources: list[Packed[list[Sum]]]  # the fronts of some islands of the last round
    seed: int
    max_generations: float
    deadline: float  # by `time.time`, which means the same in every process

    @property
    def hall_of_fame(self) -> HallOfFame:
        return self.known.content

    @cached_property
    def migrants(self) -> list[Sum]:
        """The good formulas of the last round, and the best of all rounds, each shape once."""
        formulas = [formula for source in self.sources for formula in source.content]
        best = [each.formula for each in (self.hall_of_fame.champion, *self.hall_of_fame.front())]
        return list({each.shape: each for each in (*formulas, *best)}.values())

    def must_stop(self, work: float, share: float = 1.0) -> bool:
        """Whether the time is up, or a strict island has done more than this share of its work."""
        return self.is_late() or (self.plan.is_strict and work > share * self.plan.work)

    def is_late(self) -> bool:
        return time.time() > self.deadline


@dataclass(frozen=True)
class IslandResult:
    """Candidates for the hall of fame, migrants for the next round, and what they cost."""

    candidates: list[Candidate]
    rivals: list[Candidate]  # all that came near to the champion
    migrants: Packed[list[Sum]]
    n_generations: int
    work: float
