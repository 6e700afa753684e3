"""Search a finalist's rewritings, most promising first, for the form that a person would write."""

import heapq
import math
from collections.abc import Callable
from functools import partial
from itertools import count

from skevo.formula.normal_form import Sum
from skevo.search import algebra
from skevo.search.referee import SHARP, Finalist, Referee

DETOUR = 10.0  # nats that a rewrite may add on the way to a shorter form
HEAD_START = 3.0  # nats that snapping may yet save
POOR_MISFIT = 0.05
LEAST_GAIN = 0.01
ROUGH_STEPS = 4
STEPS = 10
WORK_PER_REWRITTEN_SYMBOL = 10.0


def simplify(start: Finalist, referee: Referee, must_stop: Callable[[], bool]) -> Finalist:
    simplifier = _Simplifier(start, referee)
    while simplifier.has_hope() and not must_stop():
        heapq.heappop(simplifier.tasks)[-1]()
    return simplifier.best


class _Simplifier:
    """Each step is dearer than the last, so each waits its turn, by the nats that it may reach."""

    def __init__(self, start: Finalist, referee: Referee) -> None:
        self.best, self.referee = start, referee
        self.tasks: list[tuple[float, int, Callable[[], None]]] = []
        self._seen, self._order = {start.formula.shape}, count()
        self._rewrite(start)

    def has_hope(self) -> bool:
        return bool(self.tasks) and self.tasks[0][0] < self._nats(self.best) + DETOUR

    def _nats(self, finalist: Finalist) -> float:
        return finalist.score / self.referee.nat

    def _plan(self, hope: float, task: Callable[[], None]) -> None:
        heapq.heappush(self.tasks, (hope, next(self._order), task))

    def _rewrite(self, source: Finalist) -> None:
        # Weights count cheaply here, as if the fit were poor: many are about to be snapped.
        base = self._nats(source) - self.referee.cost(source.formula, POOR_MISFIT)
        for formula in algebra.rewritings(source.formula, algebra.REWRITES):
            self.referee.meter.work += WORK_PER_REWRITTEN_SYMBOL * formula.complexity
            if formula.shape not in self._seen:
                self._seen.add(formula.shape)
                hope = base + self.referee.cost(formula, POOR_MISFIT)
                self._plan(hope - HEAD_START, partial(self._try, formula, hope, source.misfit))

    def _try(self, formula: Sum, hope: float, misfit_before: float) -> None:
        rough = self.referee.absolute.fit(formula, ROUGH_STEPS)
        if rough and rough.misfit > SHARP:
            hope += math.log(rough.misfit / misfit_before) / self.referee.nat
            formula = rough.formula
        if rough:
            self._plan(hope - HEAD_START, partial(self._judge, formula))

    def _judge(self, formula: Sum) -> None:
        judged = self.referee.judge(formula, STEPS)
        found = judged and self.referee.settle(judged, STEPS)
        if not found:
            return
        if found.formula.shape == formula.shape or found.formula.shape not in self._seen:
            self._seen.add(found.formula.shape)
            self._plan(self._nats(found), partial(self._rewrite, found))
        if self._nats(found) < self._nats(self.best) - LEAST_GAIN:
            self.best = found
