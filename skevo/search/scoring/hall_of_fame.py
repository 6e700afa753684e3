"""The best candidates that any island has found."""

from collections.abc import Iterable

from skevo.expression.normal_form import Sum
from skevo.search.scoring.pareto import pareto_front
from skevo.search.scoring.scorer import SHARP, Candidate

ROUGH_MARGIN = 1.03  # A full fit seldom gains more than this on a rough one.


class HallOfFame:
    """The champion, with the best score, and the most accurate candidate of each complexity."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self.champion, *others = candidates
        self.most_accurate: dict[int, Candidate] = {}
        for candidate in (self.champion, *others):
            self.admit(candidate)

    def copy(self) -> "HallOfFame":
        return HallOfFame([self.champion, *self.most_accurate.values()])

    def admit(self, candidate: Candidate) -> None:
        if candidate.score < self.champion.score:
            self.champion = candidate
        rival = self.most_accurate.get(candidate.formula.complexity)
        if rival is None or (candidate.fitness, candidate.score) < (rival.fitness, rival.score):
            self.most_accurate[candidate.formula.complexity] = candidate

    def might_admit(self, formula: Sum, rough_misfit: float) -> bool:
        """Whether a formula deserves a full fit, in which it may lose some of its weights."""
        shortest = formula.complexity - len(formula.weights) // 2
        rivals = [each for size, each in self.most_accurate.items() if size <= shortest]
        best = min(rivals, key=lambda each: each.fitness, default=self.champion)
        if best.formula.shape == formula.shape:
            return rough_misfit * ROUGH_MARGIN < best.misfit
        return not rivals or rough_misfit < ROUGH_MARGIN * best.misfit + SHARP

    def front(self) -> list[Candidate]:
        candidates = self.most_accurate.values()
        return pareto_front(
            candidates, lambda each: each.formula.complexity, lambda each: each.fitness
        )
