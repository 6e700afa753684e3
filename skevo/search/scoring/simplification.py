"""Search a candidate's rewritings, most promising first, for the form that a person would write."""

import heapq
import math
from collections.abc import Callable
from functools import partial
from itertools import count

from skevo.expression import rewrites
from skevo.expression.normal_form import Sum
from skevo.search.scoring.scorer import SHARP, Candidate, Scorer

DETOUR = 10.0  # nats that a rewrite may add on the way to a shorter form
HEAD_START = 3.0  # nats that snapping may yet save
POOR_MISFIT = 0.05
LEAST_GAIN = 0.01
ROUGH_STEPS = 4
STEPS = 10
WORK_PER_REWRITTEN_SYMBOL = 10.0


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
        return bool(self.tasks) and self.tasks[0][0] < self._nats(self.best) + DETOUR

    def _nats(self, candidate: Candidate) -> float:
        return candidate.score / self.scorer.nat

    def _plan(self, hope: float, task: Callable[[], None]) -> None:
        heapq.heappush(self.tasks, (hope, next(self._order), task))

    def _rewrite(self, source: Candidate) -> None:
        # Weights count cheaply here, as if the fit were poor: many are about to be snapped.
        base = self._nats(source) - self.scorer.cost(source.formula, POOR_MISFIT)
        for formula in rewrites.rewritings(source.formula, rewrites.REWRITES):
            self.scorer.counter.work += WORK_PER_REWRITTEN_SYMBOL * formula.complexity
            if formula.shape not in self._seen:
                self._seen.add(formula.shape)
                hope = base + self.scorer.cost(formula, POOR_MISFIT)
                self._plan(hope - HEAD_START, partial(self._try, formula, hope, source.misfit))

    def _try(self, formula: Sum, hope: float, misfit_before: float) -> None:
        rough = self.scorer.absolute.fit(formula, ROUGH_STEPS)
        if rough and rough.misfit > SHARP:
            hope += math.log(rough.misfit / misfit_before) / self.scorer.nat
            formula = rough.formula
        if rough:
            self._plan(hope - HEAD_START, partial(self._judge, formula))

    def _judge(self, formula: Sum) -> None:
        judged = self.scorer.judge(formula, STEPS)
        found = judged and self.scorer.settle(judged, STEPS)
        if not found:
            return
        if found.formula.shape == formula.shape or found.formula.shape not in self._seen:
            self._seen.add(found.formula.shape)
            self._plan(self._nats(found), partial(self._rewrite, found))
        if self._nats(found) < self._nats(self.best) - LEAST_GAIN:
            self.best = found
