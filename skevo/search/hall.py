"""The best finalists that any island has brought home."""

from collections.abc import Iterable

from skevo.formula.normal_form import Sum
from skevo.search.ranking import pareto_front
from skevo.search.referee import SHARP, Finalist

ROUGH_MARGIN = 1.03  # A full fit seldom gains more than this on a rough one.


class Hall:
    """The champion, which has the best score, and the most accurate finalist of each complexity."""

    def __init__(self, finalists: Iterable[Finalist]) -> None:
        self.champion, *others = finalists
        self.most_accurate: dict[int, Finalist] = {}
        for finalist in (self.champion, *others):
            self.admit(finalist)

    def copy(self) -> "Hall":
        return Hall([self.champion, *self.most_accurate.values()])

    def admit(self, finalist: Finalist) -> None:
        if finalist.score < self.champion.score:
            self.champion = finalist
        rival = self.most_accurate.get(finalist.formula.complexity)
        if rival is None or (finalist.fitness, finalist.score) < (rival.fitness, rival.score):
            self.most_accurate[finalist.formula.complexity] = finalist

    def might_admit(self, formula: Sum, rough_misfit: float) -> bool:
        """Whether a formula deserves a full hearing, in which it may lose some of its weights."""
        shortest = formula.complexity - len(formula.weights) // 2
        rivals = [each for size, each in self.most_accurate.items() if size <= shortest]
        best = min(rivals, key=lambda each: each.fitness, default=self.champion)
        if best.formula.shape == formula.shape:
            return rough_misfit * ROUGH_MARGIN < best.misfit
        return not rivals or rough_misfit < ROUGH_MARGIN * best.misfit + SHARP

    def front(self) -> list[Finalist]:
        finalists = self.most_accurate.values()
        return pareto_front(
            finalists, lambda each: each.formula.complexity, lambda each: each.fitness
        )
