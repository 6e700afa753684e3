"""Search a candidate's rewritings, most promising first, for the form that a person would write."""

import heapq
import math
from collections.abc import Callable
from functools import partial
from itertools import count

from skevo.expression import rewrites
from skevo.expression.normal_form import Sum
from skevo.search import work
from skevo.search.objective import SHORT_STEPS
from skevo.search.scoring.scorer import RIVAL_NATS, SHARP, Candidate, Scorer

HEAD_START = 3.0  # nats that snapping may yet save
POOR_MISFIT = 0.05  # Weights cost no more than at this misfit, since many are about to be snapped.


def simplify(start: Candidate, scorer: Scorer, must_stop: Callable[[], bool]) -> Candidate:
    simplifier = _Simplifier(start, scorer)
    while simplifier.has_hope() and not must_stop():
        heapq.heappop(simplifier.tasks)[-1]()
    return simplifier.best


class _Simplifier:
    """Each step is dearer than the last, so each waits its turn, by the nats that it may reach."""

    def __init__(self, start: Candidate, scorer: Scorer) -> None:
        self.best, self.scorer = start, scorer
        self.tasks: list[tuple[float, int, Callable[[], None]]] = []
        self._seen, self._order = {start.formula.shape}, count()
        self._rewrite(start)

    def has_hope(self) -> bool:
        return bool(self.tasks) and self.tasks[0][0] < self.best.score + RIVAL_NATS

    def _cost(self, formula: Sum) -> float:
        return self.scorer.prior.description_length(
            formula, POOR_MISFIT, self.scorer.n_measurements
        )

    def _plan(self, hope: float, task: Callable[[], None]) -> None:
        heapq.heappush(self.tasks, (hope, next(self._order), task))

    def _rewrite(self, source: Candidate) -> None:
        """In steps, since all the rewritings of a long formula may cost more than there is."""
        for rewrite in rewrites.REWRITES:
            self._plan(-math.inf, partial(self._rewrite_by, rewrite, source))

    def _rewrite_by(self, rewrite: rewrites.Rewrite, source: Candidate) -> None:
        base = source.score - self._cost(source.formula)
        for formula in rewrites.rewritings(source.formula, [rewrite]):
            self.scorer.counter.work += 3 * work.PER_VERTEX * formula.complexity
            if formula.shape not in self._seen:
                self._seen.add(formula.shape)
                hope = base + self._cost(formula)
                self._plan(hope - HEAD_START, partial(self._try, formula, hope, source.misfit))

    def _try(self, formula: Sum, hope: float, misfit_before: float) -> None:
        rough = self.scorer.objective.fit(formula, SHORT_STEPS)
        if rough and rough.misfit > SHARP:
            hope += math.log(rough.misfit / misfit_before) * self.scorer.n_measurements / 2
            formula = rough.formula
        if rough:
            self._plan(hope - HEAD_START, partial(self._score, formula))

    def _score(self, formula: Sum) -> None:
        scored = self.scorer.score(formula, 2 * SHORT_STEPS)
        found = scored and self.scorer.settle(scored, 2 * SHORT_STEPS)
        if not found:
            return
        if found.formula.shape == formula.shape or found.formula.shape not in self._seen:
            self._seen.add(found.formula.shape)
            self._plan(found.score, partial(self._rewrite, found))
        if found.score < self.best.score:
            self.best = found
