"""Search a finalist's rewritings, most promising first, for the form that a person would write."""

import heapq
from collections.abc import Callable

from skevo.formula.normal_form import Sum
from skevo.search import algebra
from skevo.search.referee import SHARP, Finalist, Referee

DETOUR = 12.0  # nats that a rewrite may add on the way to a shorter form
LEAST_GAIN = 0.01
ROUGH_STEPS = 3
STEPS = 10
MOST_ROUGH_RISE = 1.5
WORK_PER_REWRITTEN_SYMBOL = 10.0


def simplify(start: Finalist, referee: Referee, must_stop: Callable[[], bool]) -> Finalist:
    best, seen = start, {start.formula.shape}
    queue: list[tuple[float, int, Sum]] = []

    def nats(finalist: Finalist) -> float:
        return (finalist.score - start.score) / referee.nat

    def offer(source: Finalist) -> None:
        # Weights count cheaply here, as if the fit were poor: many are about to be snapped.
        base = nats(source) - referee.cost(source.formula, 1.0)
        for formula in algebra.rewritings(source.formula, algebra.REWRITES):
            referee.meter.work += WORK_PER_REWRITTEN_SYMBOL * formula.complexity
            if formula.shape not in seen:
                seen.add(formula.shape)
                heapq.heappush(queue, (base + referee.cost(formula, 1.0), len(seen), formula))

    offer(start)
    while queue and queue[0][0] < nats(best) + DETOUR and not must_stop():
        formula = heapq.heappop(queue)[2]
        rough = referee.absolute.fit(formula, ROUGH_STEPS)
        if rough is None or rough.misfit > MOST_ROUGH_RISE * best.misfit + SHARP:
            continue
        judged = referee.judge(formula, STEPS)
        found = judged and referee.settle(judged, STEPS)
        if found and nats(found) < nats(best) + DETOUR:
            if found.formula.shape == formula.shape or found.formula.shape not in seen:
                seen.add(found.formula.shape)
                offer(found)
            if nats(found) < nats(best) - LEAST_GAIN:
                best = found
    return best
